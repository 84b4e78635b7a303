"""How each score is spread over the groups of a level."""

import numpy as np
import pandas as pd

_METRICS = [
    "ECE_pp",
    "quantile_ECE_pp",
    "ECE_relative",
    "quantile_ECE_relative",
    "quantile_relative_floor_1e8",
    "quantile_zero_event_mass",
    "bias_pp",
    "rate_ratio",
    "AUC",
    "average_precision",
    "Brier",
    "log_loss",
    "coverage",
]
_QUANTILES = {"q25": 0.25, "median": 0.5, "q75": 0.75, "p90": 0.9}


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Quantiles of every metric, over all groups of a level and over the supported ones."""
    parts = []
    for scope in ("all", "supported", "training_supported"):
        for level, groups in scores.groupby("level", sort=False):
            if scope == "training_supported" and level != "stixel":
                continue
            values = (groups if scope == "all" else groups[groups[scope]])[_METRICS].to_numpy()
            for metric, column in zip(_METRICS, values.T, strict=True):
                finite = column[np.isfinite(column)]
                spread = np.quantile(finite if len(finite) else np.nan, list(_QUANTILES.values()))
                parts.append((scope, level, metric, len(finite), *spread))
    return pd.DataFrame(parts, columns=["scope", "level", "metric", "n_groups", *_QUANTILES])
