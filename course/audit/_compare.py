"""Differences between models, with intervals that allow for dependent rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from course.audit._models import COMPARISONS
from stemflow_ext.calibration import calibration_by_group

N_BINS = 10
CONFIDENCE = 0.95
# Each metric's title and printed decimals.
METRICS = {
    "log_loss": ("Log loss", 4),
    "Brier": ("Brier", 4),
    "ECE_pp": ("ECE, points", 2),
    "AUC": ("AUC", 3),
}


def by_year(y: np.ndarray, p: Mapping[str, np.ndarray], years: np.ndarray) -> pd.DataFrame:
    """Each year's rows and observed rate, and each model's mean forecast for it."""
    grouped = pd.DataFrame({"observed": y, **p}).groupby(years)
    return grouped.mean().assign(n=grouped.size())


def differences(y: np.ndarray, p: Mapping[str, np.ndarray], units: np.ndarray) -> pd.DataFrame:
    """Each comparison's difference in each metric, with a jackknife interval over the units.

    There may be only five units. Student's t allows for that, as bootstrap percentiles would not.
    """
    labels = np.unique(units)
    groups = {"all": np.arange(len(y))}
    groups |= {f"without {label}": np.flatnonzero(units != label) for label in labels}
    scores = {
        name: calibration_by_group(y, forecast, groups, N_BINS, include_bins=False)[0]
        .set_index("group")
        .loc[list(groups), list(METRICS)]
        for name, forecast in p.items()
    }
    rows = []
    for _, model, reference in COMPARISONS:
        for metric in METRICS:
            whole, *without = (scores[model][metric] - scores[reference][metric]).tolist()
            error = np.sqrt((len(labels) - 1) * np.var(without))
            margin = error * stats.t.ppf((1 + CONFIDENCE) / 2, len(labels) - 1)
            low, high = whole - margin, whole + margin
            better, worse = (low > 0, high < 0) if metric == "AUC" else (high < 0, low > 0)
            verdict = "better" if better else "worse" if worse else "unclear"
            if whole == margin == 0:
                verdict = "equal"
            rows.append((model, reference, metric, whole, low, high, verdict))
    columns = ["model", "reference", "metric", "difference", "low", "high", "verdict"]
    return pd.DataFrame(rows, columns=columns)
