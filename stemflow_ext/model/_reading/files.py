"""Parquet and DuckDB files, queried without loading them whole."""

import glob
import json
import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from .schema import Schema, categories_of

try:
    import duckdb
    import pyarrow
except ImportError as error:
    raise ImportError(
        "Reading Parquet and DuckDB files needs the `files` extra: "
        "pip install 'calibration-course[files]'"
    ) from error

_PANDAS_INDEX = "__index_level_0__"
_CHUNK_VALUES = 2**21  # Bounds the memory of each fetch.


def _quote(name: Hashable) -> str:
    return '"' + str(name).replace('"', '""') + '"'


class FileTable:
    """The one table of a file. Its rows keep the file's order."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path) -> None:
        self._connection = connection
        saved_index = []  # pandas notes the names of its index's columns, or else its range
        if path.suffix.lower() == ".duckdb":
            self._source, self._row_id = self._only_table(path), "rowid"
            stored = connection.table(self._source)
        else:
            pattern = glob.escape(str(path))  # DuckDB expands wildcards in paths
            stored = connection.read_parquet(pattern, hive_partitioning=False)
            self._source, self._row_id = "source", "file_row_number"
            numbered = connection.read_parquet(
                pattern, hive_partitioning=False, file_row_number=True
            )
            numbered.create_view(self._source)
            saved_index = self._pandas_index(pattern)
        index = [_PANDAS_INDEX, *saved_index]
        self._ranges = [level for level in saved_index if isinstance(level, dict)]
        self._types: dict[Hashable, str] = dict(
            zip(stored.columns, map(str, stored.types), strict=True)
        )
        self._index_columns = [name for name in stored.columns if name in index]
        self.columns: list[Hashable] = [name for name in stored.columns if name not in index]
        if self._row_id in map(str.lower, stored.columns):
            raise ValueError(
                f"Rename the column {self._row_id!r} of {path}: DuckDB uses that name."
            )
        # Row ids ascend, but have gaps where rows were deleted from a database.
        self._ids = connection.sql(f"SELECT {self._row_id} FROM {self._source}").fetchnumpy()[
            self._row_id
        ]

    def _only_table(self, path: Path) -> str:
        tables = self._connection.sql("SELECT schema_name, table_name FROM duckdb_tables()")
        found = tables.fetchall()
        if len(found) != 1:
            names = [name for _, name in found]
            raise ValueError(f"{path} must hold exactly one table, but holds {names}.")
        return ".".join(map(_quote, found[0]))

    def _pandas_index(self, pattern: str) -> list[str | dict]:
        query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
        found = self._connection.execute(query, [pattern]).fetchall()
        return json.loads(found[0][0])["index_columns"] if found else []

    def __len__(self) -> int:
        return len(self._ids)

    def index(self) -> pd.Index | None:
        if not self._index_columns:
            ranges = (pd.RangeIndex(r["start"], r["stop"], r["step"]) for r in self._ranges)
            return next((index for index in ranges if len(index) == len(self)), None)
        levels = pd.DataFrame({name: self.column(name) for name in self._index_columns})
        return levels.set_index(self._index_columns).index

    def column(self, name: Hashable) -> pd.Series:
        return self._connection.sql(f"SELECT {_quote(name)} FROM {self._source}").df().iloc[:, 0]

    def categories(self, name: Hashable) -> pd.CategoricalDtype | None:
        if self._types[name] in ("DOUBLE", "FLOAT", "BIGINT", "INTEGER"):
            return None
        query = f"SELECT DISTINCT {_quote(name)} FROM {self._source}"
        found = categories_of(name, self._connection.sql(query).df().iloc[:, 0])
        # DuckDB calls every ENUM ordered, whatever the frame that it came from said.
        return None if found is None else pd.CategoricalDtype(found.categories)

    def read(self, schema: Schema, rows: np.ndarray | None = None) -> np.ndarray:
        ids = self._ids if rows is None else self._ids[rows]
        matrix = np.empty((len(ids), len(schema.names)))
        if not len(ids):
            return matrix
        selected = ", ".join([*map(_quote, schema.names), self._row_id])
        # The range lets DuckDB skip whole row groups of a file that is sorted by time.
        query = (
            f"SELECT {selected} FROM {self._source} "
            f"WHERE {self._row_id} BETWEEN {ids[0]} AND {ids[-1]}"
        )
        if ids[-1] - ids[0] >= len(ids):
            self._connection.register("wanted_rows", pyarrow.table({"id": ids}))
            query += f" AND {self._row_id} IN (SELECT id FROM wanted_rows)"
        result = self._connection.execute(query)
        vectors = max(1, _CHUNK_VALUES // (duckdb.__standard_vector_size__ * len(schema.names)))
        while len(chunk := result.fetch_df_chunk(vectors)):
            columns = [
                schema.encode(name, chunk.iloc[:, position])
                for position, name in enumerate(schema.names)
            ]
            matrix[ids.searchsorted(chunk.iloc[:, -1].to_numpy())] = np.transpose(columns)
        return matrix


@contextmanager
def open_file(location: str | os.PathLike, max_mem: str) -> Iterator[FileTable]:
    path = Path(location).expanduser().absolute()
    kind = path.suffix.lower()
    if kind not in (".parquet", ".pq", ".duckdb"):
        raise ValueError(
            f"{path} is neither a .parquet nor a .duckdb file. Read it with pandas and pass the "
            "frame."
        )
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET memory_limit = ?", [max_mem])
            connection.execute("SET temp_directory = ''; SET enable_progress_bar = false")
            # Prefetching holds a whole row group, which for pandas' files is a million rows.
            connection.execute("SET disable_parquet_prefetching = true")
            if kind == ".duckdb":
                literal = str(path).replace("'", "''")
                connection.execute(f"ATTACH '{literal}' AS stored (READ_ONLY); USE stored")
            yield FileTable(connection, path)
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(f"Reading {path} needs more than max_mem={max_mem!r}.") from error
    except duckdb.Error as error:
        hint = " If a connection has it open for writing, close that." * (kind == ".duckdb")
        raise ValueError(f"Cannot read {path}: {error}.{hint}") from error
