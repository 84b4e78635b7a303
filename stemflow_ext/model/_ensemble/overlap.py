"""Recognising training rows, from a small sample of their hashes.

A row is in the sample if the hash of its coordinates lies below a threshold. The same rule picks
rows of any other table, and the fraction of those found in the sample estimates the overlap.
"""

import numpy as np
import pandas as pd

from .._reading.schema import Schema
from .._reading.tables import InputTable, Reader

_SAMPLE_ROWS = 2048  # The estimated fraction then has a standard error of about 0.01.
_HASHED_COLUMNS = 12  # Saved models hold hashes of so many predictors, so this must not change.
_FEWEST_TO_JUDGE = 10  # With fewer sampled rows, the overlap is reported as unknown.


def fingerprint(coordinates: np.ndarray, reader: Reader) -> np.ndarray:
    """The threshold, followed by the sampled rows' hashes."""
    places = _hash(coordinates)
    rank = min(_SAMPLE_ROWS, len(places)) - 1
    threshold = np.partition(places, rank)[rank]
    rows = np.flatnonzero(places <= threshold)
    values = np.asarray(reader(rows))[:, :_HASHED_COLUMNS]
    return np.append(threshold, places[rows] ^ _hash(values.T))


def overlap(known: np.ndarray, table: InputTable, schema: Schema, coordinates: np.ndarray) -> float:
    """The fraction of the table's sampled rows that the fingerprint `known` holds, or NaN."""
    hashed = Schema(schema.names[:_HASHED_COLUMNS], schema.categories)
    if not set(hashed.names) <= set(table.columns):
        return np.nan
    places = _hash(coordinates)
    rows = np.flatnonzero(places <= known[0])
    sample = places[rows] ^ _hash(table.read(hashed, rows).T)
    return float(np.isin(sample, known[1:]).mean()) if len(sample) >= _FEWEST_TO_JUDGE else np.nan


def _hash(columns: np.ndarray) -> np.ndarray:
    hashes = np.zeros(columns.shape[1], dtype=np.uint64)
    for column in columns:
        hashes = pd.util.hash_array(hashes ^ np.nan_to_num(column, nan=-1.0).view(np.uint64))
    return hashes
