"""A user's table, whose columns are read as text, numbers, outcomes or dates on request."""

import copy
import csv
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from course.tables.body import Body, parquet_body, text_body
from course.tables.dates import is_date, parse_dates
from course.tables.layout import find_column, open_table
from course.tables.numbers import OUTCOME_WORDS, CellError, is_missing, is_number, parse_numbers
from course.tables.source import read_parquet

MAX_MEGABYTES = 250
_SAMPLE_CELLS = 50  # This many cells are sampled to infer a column's type.


def read_table(
    path: str | Path,
    *,
    expect: Iterable[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    max_megabytes: int = MAX_MEGABYTES,
) -> "Table":
    """Read text with any usual separator (also as .gz, .bz2 or .xz), a workbook or Parquet.

    Titles above the header, labels below it and closing rows are skipped, and named in the
    table's `notes`. `expect` holds names that the header may have, to tell it from a preamble
    and its sheet from others. `decimal` and `day_first` settle what the cells leave open.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal takes . or , and not {decimal!r}.")
    path = Path(path)
    if path.suffix.lower() in (".parquet", ".pq"):
        body = parquet_body(read_parquet(path, max_megabytes), path.name)
        return Table(path.name, body, decimal, day_first)
    source, layout, notes = open_table(path, expect, max_megabytes)
    try:
        body = text_body(source.text, layout, notes, decimal, path.name)
    except csv.Error as error:
        raise ValueError(f"{path.name} cannot be read as a table: {error}") from error
    return Table(path.name, body, decimal, day_first)


class Table:
    """The rows below a file's header. Every Series that it gives is indexed by line number.

    Attributes
    ----------
    columns : list of str
        The names in the header. `all_columns` also has the unnamed ones, as "column 1".
    notes : list of str
        Sentences for the user: which lines are not rows of the table, and what was assumed.
    """

    def __init__(
        self, file_name: str, body: Body, decimal: str | None, day_first: bool | None
    ) -> None:
        self.file_name, self.notes = file_name, body.notes
        self.columns = [name for name in body.names if name]
        self.all_columns = [name or f"column {n}" for n, name in enumerate(body.names, 1)]
        self._body, self._decimal, self._day_first = body, decimal, day_first
        self._cells = body.cells

    def __len__(self) -> int:
        return len(self._cells)

    def rows(self, keep: pd.Series | np.ndarray) -> Self:
        """The table of the rows where `keep` is true."""
        table = copy.copy(self)
        table._cells = self._cells[np.asarray(keep)]
        return table

    def find(self, *names: str) -> str | None:
        """The first of these columns that exists, whatever its case, spaces and punctuation."""
        place = find_column(self.all_columns, names, self.file_name)
        return None if place is None else self.all_columns[place]

    def column(self, name: str) -> str:
        """The column's name as the file writes it."""
        return self.all_columns[self._place(name)]

    def list_columns(self) -> str:
        """A sentence for error messages, and the notes, which may explain a strange header."""
        names = ", ".join(name[:40] for name in self.columns[:30])
        more = ", ..." if len(self.columns) > 30 else "."
        return " ".join([f"Its columns are {names}{more}", *self.notes])

    def error_at(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.file_name}, line {line} {problem}")

    def text(self, name: str) -> pd.Series:
        """The cells as written, trimmed."""
        codes, cells = self._distinct(name)
        return self._series(pd.Series(cells, dtype=str).array.take(codes), name)

    def is_numeric(self, name: str) -> bool:
        """Whether most of the filled cells are numbers."""
        return _mostly(is_number, self._cells[self._place(name)])

    def first_date_column(self) -> str | None:
        """The first column, named or not, that spells out dates."""
        for name, (_, cells) in zip(self.all_columns, self._cells.items(), strict=True):
            if not _mostly(is_number, cells) and _mostly(is_date, cells):
                return name
        return None

    def numbers(self, name: str) -> pd.Series:
        """Floats, NaN where missing. Currency signs are dropped, and 45% is 0.45."""
        cells = self._cells[self._place(name)]
        if cells.dtype.kind in "iuf":
            values = self._series(cells.to_numpy(float, copy=True, na_value=np.nan), name)
        else:
            values = self._convert(name, parse_numbers, self._decimal, self._body.usual_decimal)
        if (infinite := np.isinf(values)).any():
            raise self.error_at(infinite.idxmax(), f"has an infinite '{self.column(name)}'.")
        return values

    def outcomes(self, name: str) -> pd.Series:
        """0.0 or 1.0, NaN where missing, from 0/1, TRUE/FALSE, yes/no or present/absent."""
        cells = self._cells[self._place(name)]
        if cells.dtype.kind in "biuf" and cells.dropna().isin([0, 1]).all():
            return self._series(cells.to_numpy(float, copy=True, na_value=np.nan), name)
        return self._convert(name, _parse_outcomes)

    def times(self, name: str) -> pd.Series:
        """The day and the time of day as written, to the minute; NaT where missing."""
        return self._convert(name, parse_dates, self._day_first)

    def dates(self, name: str) -> pd.Series:
        """The day as written, at midnight; NaT where missing."""
        return self.times(name).dt.normalize()

    def _place(self, name: str) -> int:
        place = find_column(self.all_columns, [name], self.file_name)
        if place is None:
            raise ValueError(f"{self.file_name} has no column '{name}'. {self.list_columns()}")
        return place

    def _series(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, self._cells.index, name=self.column(name), copy=False)

    def _distinct(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Which of the column's distinct cells each row holds, and those cells as trimmed text."""
        cells = self._cells[place := self._place(name)]
        if cells.hasnans or pd.api.types.infer_dtype(cells) != "string":
            cells = self._body.as_written(place).reindex(cells.index)
        codes, distinct = pd.factorize(cells)
        # A no-break space must not make a new category.
        trimmed = (one.strip().replace("\n", " ").replace("\xa0", " ") for one in distinct.tolist())
        return codes, [unicodedata.normalize("NFC", cell) for cell in trimmed]

    def _convert(self, name: str, parse: Callable[..., np.ndarray], *options: Any) -> pd.Series:
        codes, cells = self._distinct(name)
        try:
            return self._series(parse(cells, *options)[codes], name)
        except CellError as error:
            raise self.error_at(
                self._cells.index[(codes == error.place).argmax()],
                f"has {cells[error.place][:40]!r} under '{self.column(name)}', which {error}",
            ) from None


def _mostly(test: Callable[[str], bool], cells: pd.Series) -> bool:
    cells = cells.dropna()
    sample = map(str, cells.iloc[:: len(cells) // _SAMPLE_CELLS + 1].tolist())
    filled = [cell for cell in sample if not is_missing(cell)]
    if not filled:
        filled = [cell for cell in map(str, cells.unique()) if not is_missing(cell)]
    return 2 * sum(map(test, filled)) > len(filled)


def _parse_outcomes(cells: list[str]) -> np.ndarray:
    values = np.full(len(cells), np.nan)
    for place, cell in enumerate(cells):
        if re.fullmatch(r"[01](?:[.,]0*)?(?:[eE][-+]?0+)?", cell):
            values[place] = float(cell[0])
        elif cell.lower() in OUTCOME_WORDS:
            values[place] = OUTCOME_WORDS[cell.lower()]
        elif not is_missing(cell):
            raise CellError(place, "is not an outcome. Use 0 and 1, TRUE and FALSE, or yes and no.")
    return values
