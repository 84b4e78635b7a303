"""Open a table's file, and find its separator and its header."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from course.tables._dates import is_date

MEGABYTE = 1_000_000
MAX_COLUMNS = 5_000
SHIFTED_CELLS = "has more cells than the header. A cell that holds the separator needs quotes."
_SAMPLE_ROWS = 300
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_FIGURES = re.compile(r"\W*\d[\d\W]*(?:[eET][\d\W]+Z?)?")


@dataclass(frozen=True)
class Layout:
    """How a file is arranged. `rows` are its first rows, and `rows[header]` names the columns."""

    separator: str
    rows: list[list[str]]
    header: int

    @property
    def names(self) -> list[str]:
        return [" ".join(cell.split()) for cell in self.rows[self.header]]


@lru_cache(maxsize=2 * MAX_COLUMNS)
def name_key(name: str) -> str:
    """A name without its case, accents, spaces and punctuation."""
    letters = filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold())
    return unicodedata.normalize("NFC", "".join(letters))


def find_column(columns: list[str], names: Iterable[str], file_name: str) -> int | None:
    """The place of the first of `names` among `columns`, exactly or else by `name_key`."""
    keys = [name_key(column) for column in columns]
    for name in names:
        among, wanted = (columns, name) if name in columns else (keys, name_key(name))
        if among.count(wanted) > 1:
            raise ValueError(f"{file_name} has several columns named '{name}'. Keep one of them.")
        if wanted and wanted in among:
            return among.index(wanted)
    return None


def is_figures(cell: str) -> bool:
    """Whether a cell looks like a number or a date, not like a name."""
    return _FIGURES.fullmatch(cell) is not None


def read_bytes(path: Path, max_megabytes: int) -> bytes:
    """The file's content, unpacked if need be."""
    too_large = ValueError(
        f"{path.name} holds more than {max_megabytes} MB, the limit. "
        "Keep only the rows and columns that you need."
    )
    if path.stat().st_size > max_megabytes * MEGABYTE:
        raise too_large
    content = io.BytesIO()
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            while chunk := file.read(MEGABYTE):
                if b"\0" in chunk:
                    raise ValueError(
                        f"{path.name} is not UTF-8 text. "
                        "If it is a workbook or UTF-16, save it as CSV UTF-8; if a zip, unpack it."
                    )
                content.write(chunk)
                if content.tell() > max_megabytes * MEGABYTE:
                    raise too_large
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{path.name} is damaged: {error}") from error
    return content.getvalue()


def find_layout(content: bytes, expect: Iterable[str], file_name: str) -> Layout:
    """Choose the separator and row that give the most expected names, then the most names."""
    head = content[:MEGABYTE].decode("utf-8-sig", errors="replace")
    if head.lstrip().lower().startswith(("<!doctype", "<html", "<?xml", "{", "[{")):
        raise ValueError(f"{file_name} holds a web page, XML or JSON, not a table. Export a CSV.")
    expected = {name_key(name) for name in expect}
    ranked = []
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True
        )
        try:
            rows = list(islice(reader, _SAMPLE_ROWS))
        except csv.Error:
            continue
        widths = Counter(len(row) for row in rows if "".join(row).strip())
        if widths:
            width = max(widths, key=lambda width: (widths[width], width))
            ranks = [_rank_as_header(row, width, expected) for row in rows]
            ranked.append((max(ranks), Layout(separator, rows, ranks.index(max(ranks)))))
    if not ranked:
        raise ValueError(f"{file_name} is empty, or holds no table.")
    (matches, *_), layout = max(ranked, key=lambda pair: (pair[0], -pair[1].header))
    names = [name for name in layout.names if name]
    if not matches and 2 * sum(is_figures(one) or is_date(one) for one in names) >= len(names):
        raise ValueError(f"{file_name} has no header. Add a first line that names the columns.")
    if max(map(len, layout.rows)) > MAX_COLUMNS:
        raise ValueError(f"{file_name} has more than {MAX_COLUMNS:,} columns, the limit.")
    return layout


def _rank_as_header(row: list[str], width: int, expected: set[str]) -> tuple[int, int, bool]:
    filled = [cell for cell in row if cell.strip()]
    # Under the wrong separator, or in a title, a whole line is one cell.
    if len(filled) < 2:
        return 0, 0, bool(filled) and not is_figures(filled[0])
    names = [cell for cell in filled if not is_figures(cell)]
    matches = len(expected.intersection(map(name_key, names)))
    return matches, min(len(names), width), len(row) == width
