"""A user's file as text, or as a data frame if it is Parquet. A workbook's sheets become CSV."""

import bz2
import csv
import gzip
import io
import lzma
import math
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

MEGABYTE = 1_000_000
MAX_CELLS = 50_000_000
# Workbooks are compressed, and take about a hundred times their size to read.
_MAX_WORKBOOK_MEGABYTES = 40
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# One code page only: a table of numbers holds too few letters to tell two of them apart.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
_CODE_PAGE_NOTE = (
    "The file was read as Western European Windows text. "
    "If letters look wrong, save it as CSV UTF-8."
)


class TableText(NamedTuple):
    """The text of a file or of a workbook's sheet, and the encoding in which to write it back."""

    text: str
    encoding: str
    notes: list[str]
    sheet: str | None = None


def read_texts(path: Path, max_megabytes: int) -> list[TableText]:
    """The file's text, or that of each visible sheet of a workbook."""
    import chardet  # The lessons and labs import this module where chardet is absent, as in Colab.

    if path.suffix.lower() in _WORKBOOKS:
        return _workbook(path, _read_bytes(path, min(max_megabytes, _MAX_WORKBOOK_MEGABYTES)))
    content = _read_bytes(path, max_megabytes)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    # ASCII is written back as UTF-8, so that a filled-in sheet can take any letter.
    encoding = "utf-8" if found["encoding"] == "ascii" else found["encoding"]
    with suppress(UnicodeDecodeError):
        if encoding and "\0" not in (text := content.decode(encoding)):
            return [TableText(text, encoding, [_CODE_PAGE_NOTE] if "1252" in encoding else [])]
    raise ValueError(
        f"{path.name} is not text in a usual encoding. Save it as CSV UTF-8. If it is a "
        "workbook or Parquet, end its name in .xlsx or .parquet; if a zip, unpack it."
    )


def check_cell_count(count: int, file_name: str) -> None:
    if count > MAX_CELLS:
        raise ValueError(f"{file_name} has more than {MAX_CELLS:,} cells, the limit.")


def _workbook(path: Path, content: bytes) -> list[TableText]:
    from python_calamine import CalamineError, SheetTypeEnum, SheetVisibleEnum, load_workbook

    texts = []
    try:
        book = load_workbook(io.BytesIO(content))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]
        notes = [f"The sheet '{name}' is hidden, and was not read." for name in hidden]
        for name in (sheet.name for sheet in sheets if sheet.name not in hidden):
            sheet, text = book.get_sheet_by_name(name, load_merged_cells=False), io.StringIO()
            check_cell_count(math.prod(sheet.end or [0]), path.name)
            rows = sheet.to_python(skip_empty_area=False)
            csv.writer(text).writerows(map(_as_written, row) for row in rows)
            texts.append(TableText(text.getvalue(), "utf-8-sig", notes, name))
    except CalamineError as error:
        raise ValueError(
            f"{path.name} cannot be read as a workbook ({error}). If it has a password, remove "
            "that; if it is really text, end its name in .csv."
        ) from error
    return texts


def _as_written(cell: Any) -> Any:
    """A workbook's cell without a needless .0, and on one line, so that lines count as its rows."""
    if isinstance(cell, str):
        return " ".join(cell.splitlines())
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def read_parquet(path: Path, max_megabytes: int) -> pd.DataFrame:
    """The file's plain columns, after any index that pandas stored."""
    try:
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise ImportError(
            "Reading Parquet needs PyArrow: pip install 'calibration-course[files]'."
        ) from error

    content = io.BytesIO(_read_bytes(path, max_megabytes))
    try:
        file = ParquetFile(content)
        check_cell_count(file.metadata.num_rows * file.metadata.num_columns, path.name)
        plain = [
            field.name
            for field in file.schema_arrow
            if not (pa.types.is_nested(field.type) or "binary" in str(field.type))
        ]
        frame = pd.read_parquet(content, columns=plain, dtype_backend="numpy_nullable")
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path.name} cannot be read as Parquet: {error}") from error
    for name in frame.select_dtypes("Float32"):  # Widened directly, 0.3 would be 0.30000001.
        frame[name] = frame[name].astype("string").astype("Float64")
    names = [name or "" for name in frame.index.names]
    is_row_number = isinstance(frame.index, pd.RangeIndex) and not any(names)
    return frame.reset_index(drop=is_row_number, names=names, allow_duplicates=True)


def _read_bytes(path: Path, max_megabytes: int) -> bytes:
    """The file's content, unpacked if need be."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            content = file.read(max_megabytes * MEGABYTE + 1)
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{path.name} is damaged: {error}") from error
    if len(content) > max_megabytes * MEGABYTE:
        raise ValueError(
            f"{path.name} holds more than {max_megabytes} MB, the limit. "
            "Keep only the rows and columns that you need."
        )
    return content
