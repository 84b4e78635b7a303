"""Reading the rows of one time window: from memory, from the source or from a temporary file."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from .schema import Schema
from .tables import InputTable

COPY_BYTES = 2**27  # Bounds the memory of a pass through the whole table.

Reader = Callable[[np.ndarray], np.ndarray]
"""From ascending, distinct row positions to the matrix of those rows."""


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
