"""Opening X, whether it is a frame or a file, and reading its rows a window at a time."""

import os
import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Union

import numpy as np
import pandas as pd

from stemflow_ext._inputs.frames import as_pandas

from .schema import Schema, categories_of

if TYPE_CHECKING:
    from .files import FileTable

COPY_BYTES = 2**27  # Bounds the memory of a pass through the whole table.

InputTable = Union["FrameTable", "FileTable"]

Reader = Callable[[np.ndarray], np.ndarray]
"""From ascending, distinct row positions to the matrix of those rows."""


class FrameTable:
    """A frame in memory. `FileTable` has the same methods."""

    def __init__(self, frame: pd.DataFrame, has_index: bool) -> None:
        if not frame.columns.is_unique:
            repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
            raise ValueError(f"X has more than one column named {repeated}.")
        self.frame, self._has_index = frame, has_index
        self.columns = frame.columns.tolist()

    def __len__(self) -> int:
        return len(self.frame)

    def index(self) -> pd.Index | None:
        """The rows' labels, if they have any."""
        return self.frame.index if self._has_index else None

    def column(self, name: Hashable) -> pd.Series:
        return self.frame[name]

    def categories(self, name: Hashable) -> pd.CategoricalDtype | None:
        return categories_of(name, self.frame[name])

    def read(self, schema: Schema, rows: np.ndarray | None = None) -> np.ndarray:
        """The matrix of some rows (ascending and distinct), or of all."""
        matrix = np.empty((len(self) if rows is None else len(rows), len(schema.names)))
        for position, name in enumerate(schema.names):
            column = self.frame[name]
            if rows is not None:
                column = pd.Series(column.array.take(rows), copy=False)
            matrix[:, position] = schema.encode(name, column)
        return matrix


@contextmanager
def open_table(X: Any, max_mem: str) -> Iterator[InputTable]:
    """Open any data frame, or a Parquet or DuckDB file."""
    if isinstance(X, str | os.PathLike):
        from .files import open_file

        with open_file(X, max_mem) as table:
            yield table
    elif isinstance(frame := as_pandas(X), pd.DataFrame):
        yield FrameTable(frame, has_index=frame is X)
    else:
        raise TypeError(
            "X must be a DataFrame with named coordinate columns, or the path of a .parquet or "
            f".duckdb file, not {type(X).__name__}."
        )


def require_columns(table: InputTable, names: Sequence[Hashable], hint: str) -> None:
    present = set(table.columns)
    if missing := [name for name in names if name not in present]:
        raise ValueError(f"X lacks the columns {missing}. {hint}")


def infer_schema(table: InputTable, names: list[Hashable]) -> Schema:
    found = {name: table.categories(name) for name in names}
    return Schema(names, {name: dtype for name, dtype in found.items() if dtype is not None})


def read_coordinates(table: InputTable, names: list[Hashable]) -> np.ndarray:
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


def native_reader(table: InputTable, schema: Schema, max_bytes: int, among: np.ndarray) -> Reader:
    """Fetch each window from the table, unless all of it is small enough to fetch once.

    The reader sees only the rows `among`, numbered from 0.
    """
    if 8 * len(among) * len(schema.names) > max_bytes:
        return lambda rows: table.read(schema, among[rows])
    matrix = table.read(schema, None if len(among) == len(table) else among)
    return lambda rows: matrix.take(rows, axis=0)


@contextmanager
def memmap_reader(table: InputTable, schema: Schema, among: np.ndarray) -> Iterator[Reader]:
    """Copy the rows `among` once into a temporary file, and read each window from there."""
    width = len(schema.names)
    with tempfile.TemporaryDirectory(prefix="stixel-rows-") as folder:
        path = os.path.join(folder, "rows.f8")
        with open(path, "wb") as file:
            for rows in batches(len(among), max(1, COPY_BYTES // (8 * width))):
                table.read(schema, among[rows]).tofile(file)
        # Each window maps the file anew, so that its pages do not stay in this process's memory.
        yield lambda rows: np.asarray(np.memmap(path, float, "r").reshape(-1, width)[rows])


def batches(n_rows: int, size: int) -> Iterator[np.ndarray]:
    for start in range(0, n_rows, size):
        yield np.arange(start, min(start + size, n_rows))
