"""Users' tables as matrices of floats, handed over a few rows at a time.

Whatever the source, a value reaches the engine as a float64: categories as their codes and gaps
as NaN. That is what lets frames, files and shared arrays take one path and give one result.
"""

import os
import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_complex_dtype, is_numeric_dtype, is_object_dtype, is_string_dtype

COPY_BYTES = 2**27


@dataclass(frozen=True)
class Schema:
    """The columns of a matrix, and what the codes in its categorical columns stand for."""

    names: list[Hashable]
    categories: dict[Hashable, pd.CategoricalDtype]

    @cached_property
    def labels(self) -> pd.Index:
        return pd.Index(self.names)

    def select(self, columns: np.ndarray) -> pd.Index:
        """The names that a mask picks."""
        return self.labels if columns.all() else self.labels[columns]

    def encode(self, name: Hashable, column: pd.Series) -> np.ndarray:
        """One column as floats. A category that training never saw is a gap."""
        if name in self.categories:
            codes = self.categories[name].categories.get_indexer(column)
            return np.where(codes < 0, np.nan, codes)
        if column.dtype.kind in "mMc":
            raise _unusable(name, column.dtype)
        try:
            return column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The column {name!r} must hold numbers: {error}.") from None

    def frame(self, values: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> pd.DataFrame:
        """The frame that a model sees, from `values` of the columns that the mask selects."""
        names = self.select(columns)
        frame = pd.DataFrame(values, index=rows, columns=names, copy=False)
        for name, dtype in self.categories.items():
            if name in names:
                codes = np.nan_to_num(frame[name].to_numpy(), nan=-1).astype(int)
                frame[name] = pd.Categorical.from_codes(codes, dtype=dtype)
        return frame


Reader = Callable[[np.ndarray], ArrayLike]
"""From ascending, distinct row positions to the matrix of those rows."""


class Table(Protocol):
    """A source of rows."""

    columns: list[Hashable]

    def __len__(self) -> int: ...

    def index(self) -> pd.Index | None:
        """The rows' labels, if they have any."""

    def categories(self, name: Hashable) -> pd.CategoricalDtype | None:
        """The column's categories, or None for numbers."""

    def read(self, schema: Schema, rows: np.ndarray | None = None) -> np.ndarray:
        """The matrix of some rows (ascending and distinct), or of all."""


class FrameTable:
    """A frame in memory."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if not frame.columns.is_unique:
            repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
            raise ValueError(f"X has more than one column named {repeated}.")
        self.frame = frame
        self.columns = frame.columns.tolist()

    def __len__(self) -> int:
        return len(self.frame)

    def index(self) -> pd.Index | None:
        return self.frame.index

    def categories(self, name: Hashable) -> pd.CategoricalDtype | None:
        return categories_of(name, self.frame[name])

    def read(self, schema: Schema, rows: np.ndarray | None = None) -> np.ndarray:
        matrix = np.empty((len(self) if rows is None else len(rows), len(schema.names)))
        for position, name in enumerate(schema.names):
            column = self.frame[name]
            if rows is not None:
                column = pd.Series(column.array.take(rows), copy=False)
            matrix[:, position] = schema.encode(name, column)
        return matrix


def categories_of(name: Hashable, column: pd.Series) -> pd.CategoricalDtype | None:
    """Text becomes categories, numbers give None, and anything else is refused."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype
    if is_object_dtype(column.dtype):
        column = column.dropna().infer_objects()
    if column.empty or (is_numeric_dtype(column.dtype) and not is_complex_dtype(column.dtype)):
        return None
    if is_string_dtype(column):
        return pd.CategoricalDtype(sorted(column.dropna().unique()))
    raise _unusable(name, column.dtype)


def _unusable(name: Hashable, dtype: Any) -> ValueError:
    return ValueError(
        f"The column {name!r} holds {dtype} values, which are neither all numbers nor all text. "
        "Drop it or convert it (for dates: .dt.dayofyear)."
    )


@contextmanager
def open_table(X: Any, max_mem: str) -> Iterator[Table]:
    """Open a frame, or a Parquet or DuckDB file."""
    if isinstance(X, pd.DataFrame):
        yield FrameTable(X)
    elif isinstance(X, str | os.PathLike):
        from stemflow_ext.model._files import open_file

        with open_file(X, max_mem) as table:
            yield table
    else:
        raise TypeError(
            "X must be a DataFrame with named coordinate columns, or the path of a .parquet or "
            f".duckdb file, not {type(X).__name__}."
        )


def require_columns(table: Table, names: Sequence[Hashable], hint: str) -> None:
    present = set(table.columns)
    if missing := [name for name in names if name not in present]:
        raise ValueError(f"X lacks the columns {missing}. {hint}")


def infer_schema(table: Table, names: list[Hashable]) -> Schema:
    found = {name: table.categories(name) for name in names}
    return Schema(names, {name: dtype for name, dtype in found.items() if dtype is not None})


def read_coordinates(table: Table, names: list[Hashable]) -> np.ndarray:
    """The two spatial columns and time, as a (3, n) array."""
    require_columns(table, names, "Spatio1, Spatio2 and Temporal1 name the coordinate columns.")
    coordinates = np.ascontiguousarray(table.read(Schema(names, {})).T)
    for name, known in zip(names, np.isfinite(coordinates), strict=True):
        if not known.all():
            raise ValueError(
                f"The coordinate {name!r} is missing or infinite in {(~known).sum():,} rows, "
                f"first at position {known.argmin()}. Drop those rows or fill them in."
            )
    return coordinates


def native_reader(
    table: Table, schema: Schema, max_bytes: int, batch: np.ndarray | None = None
) -> Reader:
    """Fetch each window from the table, unless all of it is small enough to fetch once.

    With `batch`, the reader sees only those rows, numbered from 0.
    """
    among = np.arange(len(table)) if batch is None else batch
    if 8 * len(among) * len(schema.names) > max_bytes:
        return lambda rows: table.read(schema, among[rows])
    matrix = table.read(schema, None if len(among) == len(table) else among)
    return lambda rows: matrix.take(rows, axis=0)


@dataclass(frozen=True)
class MappedRows:
    """Rows of a matrix on disk, which only the process that needs them reads."""

    path: str
    width: int
    rows: np.ndarray

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        matrix = np.memmap(self.path, dtype=float, mode="r").reshape(-1, self.width)
        values = np.empty((len(self.rows), self.width))
        matrix.take(self.rows, axis=0, out=values, mode="clip")
        return values


@contextmanager
def memmap_reader(table: Table, schema: Schema) -> Iterator[Reader]:
    """Copy the table once into a temporary file that every local worker can map."""
    width = len(schema.names)
    with tempfile.TemporaryDirectory(prefix="stixel-rows-") as folder:
        path = os.path.join(folder, "rows.f8")
        with open(path, "wb") as file:
            for rows in batches(len(table), max(1, COPY_BYTES // (8 * width))):
                table.read(schema, rows).tofile(file)
        yield lambda rows: MappedRows(path, width, rows)


def batches(n_rows: int, size: int) -> Iterator[np.ndarray]:
    for start in range(0, n_rows, size):
        yield np.arange(start, min(start + size, n_rows))
