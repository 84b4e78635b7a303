"""A small sketch of a model's training rows, by which diagnostics notice rows not held out."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

_KEPT = 2048
_MOST_COLUMNS = 12


def fingerprint(X: pd.DataFrame, columns: Iterable[Any]) -> dict[str, Any]:
    """The smallest row hashes over the first numeric ``columns``. List the coordinates first.

    X may be any sample of the training rows, but a small one makes the check less sensitive.
    """
    numeric = [name for name in dict.fromkeys(columns) if X[name].dtype.kind in "biuf"]
    hashed = numeric[:_MOST_COLUMNS]
    return {"columns": hashed, "hashes": np.unique(_row_hashes(X, hashed))[:_KEPT].copy()}


def share_seen(sketch: dict[str, Any], X: pd.DataFrame) -> float:
    """The estimated share of X's rows that equal a training row; NaN if it cannot be told."""
    if not set(sketch["columns"]) <= set(X.columns):
        return np.nan
    hashes, kept = _row_hashes(X, sketch["columns"]), sketch["hashes"]
    if len(kept) == _KEPT:
        # The sketch knows every training row up to its largest hash, and none beyond.
        hashes = hashes[hashes <= kept[-1]]
    return float(np.isin(hashes, kept).mean()) if len(hashes) else np.nan


def _row_hashes(X: pd.DataFrame, columns: list[Any]) -> np.ndarray:
    # Single precision lets a row match itself after a trip through a file.
    values = pd.DataFrame(X[columns].to_numpy(dtype=np.float32, na_value=np.nan))
    return pd.util.hash_pandas_object(values, index=False).to_numpy()
