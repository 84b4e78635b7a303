"""A user's table, whose columns are read as text, numbers, outcomes or dates on request."""

import copy
import io
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from course.tables._dates import is_date, parse_dates
from course.tables._layout import SHIFTED_CELLS, Layout, find_column, find_layout, read_bytes
from course.tables._margins import count_rows_above_data, drop_empty_rows_and_footnotes, is_cut_off
from course.tables._numbers import (
    OUTCOME_WORDS,
    CellError,
    decimal_marks,
    is_missing,
    is_number,
    parse_numbers,
)

MAX_MEGABYTES = 250
MAX_CELLS = 50_000_000


def read_table(
    path: str | Path,
    *,
    expect: Iterable[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    max_megabytes: int = MAX_MEGABYTES,
) -> "Table":
    """Read a CSV file with any usual separator, plain or packed as .gz, .bz2 or .xz.

    Titles above the header, units below it, empty rows and footnotes are passed over. `expect`
    holds names that the header may have, to tell it from a preamble. `decimal` and `day_first`
    settle what the cells themselves leave open.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal takes . or , and not {decimal!r}.")
    path = Path(path)
    content = read_bytes(path, max_megabytes).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return Table(path.name, content, find_layout(content, expect, path.name), decimal, day_first)


def list_lines(lines: Sequence[int]) -> str:
    """'line 4' or 'lines 4, 9', cut short after five."""
    shown = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
    return f"line {shown}" if len(lines) == 1 else f"lines {shown}"


class Table:
    """The rows below a file's header. Every Series that it gives is indexed by line number."""

    def __init__(
        self,
        file_name: str,
        content: bytes,
        layout: Layout,
        decimal: str | None,
        day_first: bool | None,
    ) -> None:
        self.file_name = file_name
        self.columns = [name for name in layout.names if name]
        self._names = [name or f"column {n}" for n, name in enumerate(layout.names, 1)]
        self._content, self._layout = content, layout
        self._decimal, self._day_first = decimal, day_first
        self._rows_above = count_rows_above_data(layout)
        self._width = max(map(len, layout.rows[layout.header :]))
        if content.count(b"\n") * self._width > MAX_CELLS:
            raise ValueError(f"{file_name} has more than {MAX_CELLS:,} cells, the limit.")
        self._cells = self._data_rows(self._parse())

    def __len__(self) -> int:
        return len(self._cells)

    def rows(self, keep: pd.Series) -> Self:
        """The table of the rows where `keep` is true."""
        table = copy.copy(self)
        table._cells = self._cells[keep]
        return table

    def find(self, *names: str) -> str | None:
        """The first of these columns that exists, whatever its case, spaces and punctuation."""
        place = find_column(self._names, names, self.file_name)
        return None if place is None else self._names[place]

    def column(self, name: str) -> str:
        """The column's name as the file writes it."""
        found = self.find(name)
        if found is None:
            raise ValueError(f"{self.file_name} has no column '{name}'. {self.list_columns()}")
        return found

    def list_columns(self) -> str:
        """A sentence for error messages."""
        more = ", ..." if len(self.columns) > 30 else "."
        return "Its columns are " + ", ".join(name[:40] for name in self.columns[:30]) + more

    def error_at(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.file_name}, line {line} {problem}")

    def text(self, name: str) -> pd.Series:
        """The cells as written, trimmed."""
        cells = self._column(name)
        if pd.api.types.infer_dtype(cells) != "string":
            cells = self._parse(usecols=[cells.name], dtype=str).loc[cells.index, cells.name]
        return cells.fillna("").str.strip().rename(self.column(name))

    def is_numeric(self, name: str) -> bool:
        """Whether most of the filled cells are numbers."""
        return self._mostly(is_number, self._column(name))

    def first_date_column(self) -> str | None:
        """The first column, named or not, that spells out dates."""
        for name, (_, cells) in zip(self._names, self._cells.items(), strict=False):
            if cells.dtype.kind not in "iuf" and self._mostly(is_date, cells):
                return name
        return None

    def numbers(self, name: str) -> pd.Series:
        """Floats, NaN where missing. Currency signs are dropped, and 45% is 0.45."""
        cells = self._column(name)
        if cells.dtype.kind in "iu" or (cells.dtype.kind == "f" and self._usual_decimal == "."):
            values = cells.astype(float).rename(self.column(name))
        else:
            values = self._convert(name, self._parse_numbers, float)
        if np.isinf(values).any():
            raise self.error_at(np.isinf(values).idxmax(), f"has an infinite '{values.name}'.")
        return values

    def outcomes(self, name: str) -> pd.Series:
        """0.0 or 1.0, NaN where missing, from 0/1, TRUE/FALSE, yes/no or present/absent."""
        cells = self._column(name)
        if cells.dtype.kind in "biuf" and cells.dropna().isin([0, 1]).all():
            return cells.astype(float).rename(self.column(name))
        return self._convert(name, lambda cells: list(map(_outcome, cells)), float)

    def dates(self, name: str) -> pd.Series:
        """The day as written, at midnight; NaT where missing."""
        return self._convert(name, self._parse_dates, "M8[us]")

    def _column(self, name: str) -> pd.Series:
        return self._cells[self._names.index(self.column(name))]

    def _parse(self, **options: Any) -> pd.DataFrame:
        try:
            cells = pd.read_csv(
                io.BytesIO(self._content),
                sep=self._layout.separator,
                names=range(self._width),
                skiprows=self._rows_above,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                encoding_errors="replace",
                low_memory=False,
                **options,
            )
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise self.error_at(int(line[1]), SHIFTED_CELLS) from error
            if row := re.search(r"inside string starting at row (\d+)", str(error)):
                raise self.error_at(int(row[1]) + 1, "opens a quote that never closes.") from error
            raise ValueError(f"{self.file_name} cannot be read as a table: {error}") from error
        cells.index += self._rows_above + 1
        return cells

    def _data_rows(self, cells: pd.DataFrame) -> pd.DataFrame:
        rows = drop_empty_rows_and_footnotes(cells)
        if rows.empty:
            raise ValueError(f"{self.file_name} has a header but no rows.")
        beyond_header = rows.iloc[:, len(self._names) :].notna().any(axis=1)
        if beyond_header.any():
            raise self.error_at(beyond_header.idxmax(), SHIFTED_CELLS)
        if rows.index[-1] == cells.index[-1] and is_cut_off(self._content, self._layout):
            raise self.error_at(
                rows.index[-1], "stops in the middle of a row. Complete it, or delete it."
            )
        return rows

    def _convert(self, name: str, parse: Callable[[list[str]], Any], dtype: Any) -> pd.Series:
        """Parse each distinct cell once."""
        text = self.text(name)
        codes, distinct = pd.factorize(text)
        cells = distinct.to_numpy(dtype=object)
        filled = np.array([not is_missing(cell) for cell in cells], dtype=bool)
        values = np.full(len(cells), None, dtype=dtype)
        try:
            values[filled] = parse(cells[filled].tolist())
        except CellError as error:
            problem = f"has {error.cell[:40]!r} under '{text.name}', which {error}"
            raise self.error_at((text == error.cell).idxmax(), problem) from None
        return pd.Series(values[codes], index=text.index, name=text.name)

    def _parse_numbers(self, cells: list[str]) -> list[float]:
        return parse_numbers(cells, self._decimal, self._usual_decimal)

    def _parse_dates(self, cells: list[str]) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(parse_dates(cells, self._day_first))

    @cached_property
    def _usual_decimal(self) -> str | None:
        """The mark that the first rows prove; failing proof, the point that goes with commas."""
        if self._decimal:
            return self._decimal
        cells = {cell for row in self._layout.rows[self._rows_above :] for cell in row}
        marks = decimal_marks(cells)
        if not marks and self._layout.separator == ",":
            return None if any("," in cell and is_number(cell) for cell in cells) else "."
        return marks.pop() if len(marks) == 1 else None

    @staticmethod
    def _mostly(test: Callable[[str], bool], cells: pd.Series) -> bool:
        cells = cells.dropna()
        sample = cells.iloc[:: len(cells) // 200 + 1].astype(str)
        filled = [cell for cell in sample if not is_missing(cell)]
        return 2 * sum(map(test, filled)) > len(filled)


def _outcome(cell: str) -> float:
    if re.fullmatch(r"[01](?:[.,]0*)?(?:[eE][-+]?0+)?", cell):
        return float(cell[0])
    if cell.lower() not in OUTCOME_WORDS:
        raise CellError(cell, "is not an outcome. Use 0 and 1, TRUE and FALSE, or yes and no.")
    return OUTCOME_WORDS[cell.lower()]
