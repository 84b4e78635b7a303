"""The stixels of a model fitted by stemflow 1.1.6, in the form that our own models give."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

_BOUNDS = [
    f"stixel_calibration_point_transformed_{side}_bound"
    for side in ("left", "right", "lower", "upper")
]
_RECORD = ["status", "training_n", "training_detections", "map_a", "map_b", "map_c"]


def stemflow_stixels(model: Any) -> pd.DataFrame:
    """The stixels that have a model, with whatever that model recorded about its training."""
    table = model.ensemble_df
    if not set(_BOUNDS) <= set(table.columns):
        raise ValueError(
            f"{type(model).__name__} has no square stixels; only planar models can be diagnosed. "
            "calibration_by_group scores any groups that you supply."
        )
    table = table[(table["unique_stixel_id"] + "_model").isin(list(model.model_dict))]
    records = [_record(model.model_dict[f"{name}_model"]) for name in table["unique_stixel_id"]]
    return table.reset_index(drop=True).join(pd.DataFrame(records, columns=_RECORD))


def _record(fitted: Any) -> tuple[Any, ...]:
    """The values of `_RECORD`. Only our wrappers have a status; stemflow's constant is "dummy"."""
    status = getattr(fitted, "status_", None)
    if status is None:
        return ("dummy" if hasattr(fitted, "the_value") else "fitted", *[np.nan] * 5)
    theta = getattr(getattr(fitted, "calibrator_", None), "theta_", ())
    counts = (getattr(fitted, name, np.nan) for name in ("n_train_", "events_"))
    return (status, *counts, *(theta if len(theta) == 3 else [np.nan] * 3))


def stemflow_membership(
    model: Any, stixels: pd.DataFrame, coordinates: np.ndarray
) -> Iterator[tuple[Any, tuple[np.ndarray, np.ndarray]]]:
    """Each member's number and pairs (label in ``stixels``, row position), sorted by stixel."""
    x, y, time = coordinates.T
    for number, member in stixels.groupby("ensemble_index"):
        grid = member.iloc[0]
        angle = np.radians(grid["rotation"])
        u = x * np.cos(angle) + y * np.sin(angle) + grid["calibration_point_x_jitter"]
        v = y * np.cos(angle) - x * np.sin(angle) + grid["calibration_point_y_jitter"]
        order = np.argsort(u)
        times = time[order]
        held = {}
        for start, window in member.groupby(f"{model.Temporal1}_start"):
            rows = order[(times >= start) & (times < start + model.temporal_bin_interval)]
            across, up = u[rows], v[rows]
            for stixel, left, right, lower, upper in window[_BOUNDS].itertuples():
                column = slice(*across.searchsorted([left, right]))
                held[stixel] = rows[column][(up[column] >= lower) & (up[column] < upper)]
        found = [held[stixel] for stixel in member.index]
        yield number, (member.index.to_numpy().repeat([*map(len, found)]), np.concatenate(found))
