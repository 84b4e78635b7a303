"""Find a table's sheet, its separator and its header."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from course.tables.dates import is_date
from course.tables.source import MEGABYTE, TableText, read_texts

MAX_COLUMNS = 5_000
SHIFTED_CELLS = "has more cells than the header. A cell that holds the separator needs quotes."
SAMPLE_ROWS = 300  # The rows from which the layout and the decimal mark are found.
_FIGURES = re.compile(r"\W*\d[\d\W]*(?:[eET][\d\W]+Z?)?")


@dataclass(frozen=True)
class Layout:
    """How a text is arranged. Rows and lines count from 0."""

    separator: str
    header: int  # The row that names the columns.
    header_lines: range
    names: list[str]
    expected_names: int  # How many of the names were expected.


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
    return _FIGURES.fullmatch(cell) is not None or is_date(cell)


def csv_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def open_table(
    path: Path, expect: Iterable[str], max_megabytes: int
) -> tuple[TableText, Layout, list[str]]:
    """The file's text, its layout, and notes on both. Of sheets, the first that fits best."""
    expected = set(map(name_key, expect))
    texts = [one for one in read_texts(path, max_megabytes) if one.text and not one.text.isspace()]
    found, problems = [], []
    for source in texts:
        try:
            found.append((source, _find_layout(source.text, expected, path.name)))
        except ValueError as problem:
            problems.append(problem)
    if not found:
        raise problems[0] if problems else ValueError(f"{path.name} is empty.")
    source, layout = max(found, key=lambda pair: (pair[1].expected_names, len(pair[1].names) > 1))
    notes = list(source.notes)
    if others := ", ".join(f"'{one.sheet}'" for one in texts if one is not source):
        notes.append(f"Read the sheet '{source.sheet}', and not {others}.")
    return source, layout, notes


def _find_layout(text: str, expected: set[str], file_name: str) -> Layout:
    """Choose the separator and row that give the most expected names, then the most names."""
    if text[:1000].lstrip().lower().startswith(("<!doctype", "<html", "<?xml", "{", "[{")):
        raise ValueError(f"{file_name} holds a web page, XML or JSON, not a table. Export a CSV.")
    layout = _best_layout(text[:MEGABYTE], ",;\t|", expected)
    if not layout or len(layout.names) == 1:
        spaced = _best_layout(text[:MEGABYTE], " ", expected)
        layout = spaced if spaced and (spaced.expected_names or '" "' in text[:4000]) else layout
    if not layout:
        raise ValueError(f"{file_name} is empty, or holds no table.")
    names = [name for name in layout.names if name]
    if not layout.expected_names and 2 * sum(map(is_figures, names)) >= len(names):
        raise ValueError(f"{file_name} has no header. Add a first line that names the columns.")
    if len(layout.names) > MAX_COLUMNS:
        raise ValueError(f"{file_name} has more than {MAX_COLUMNS:,} columns, the limit.")
    return layout


def _best_layout(head: str, separators: str, expected: set[str]) -> Layout | None:
    ranked = []
    # A separator that never occurs gives one column, and one try at that is enough.
    for separator in [one for one in separators if one in head] or separators[0]:
        reader = csv_reader(io.StringIO(head, newline=""), separator)
        rows, ends = [], [0]
        with suppress(csv.Error):  # A quote that never closes is reported later, with its line.
            for row in islice(reader, SAMPLE_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
        widths = Counter(len(row) for row in rows if "".join(row).strip())
        if widths:
            width = max(widths, key=lambda width: (widths[width], width))
            ranks = [_rank_as_header(row, width, expected) for row in rows]
            header = ranks.index(rank := max(ranks))
            names = [" ".join(cell.split()) for cell in rows[header]]
            lines = range(ends[header], ends[header + 1])
            ranked.append(((rank, -header), Layout(separator, header, lines, names, rank[0])))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _rank_as_header(row: list[str], width: int, expected: set[str]) -> tuple[int, int, bool]:
    filled = [cell for cell in row if cell.strip()]
    names = [cell for cell in filled if not is_figures(cell)]
    # Under the wrong separator, or in a title, a whole line is one cell.
    if len(filled) < 2:
        return 0, 0, bool(names)
    matches = len(expected.intersection(map(name_key, names)))
    return matches, min(len(names), width), len(row) == width
