"""From a fitted model and held-out rows to the three tables."""

import warnings
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from stemflow_ext._folds.space_time import read_coordinates
from stemflow_ext._groups.sorted_rows import Forecasts
from stemflow_ext._groups.tables import COMMON_EDGES, score_groups
from stemflow_ext._inputs.checks import as_vector, check_aligned
from stemflow_ext._inputs.frames import as_pandas

from .levels import cell_widths, regular_groups, stixel_groups
from .stemflow import stemflow_membership, stemflow_stixels

_FIT_RECORD = ["status", "map_a", "map_b", "map_c"]
_MOST_OVERLAP = 0.5  # Repeated visits can make a minority of held-out rows equal training rows.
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


class NotHeldOutWarning(UserWarning):
    """Most of the rows being diagnosed equal rows that the model was trained on."""


def stixel_calibration_diagnostics(
    model: Any,
    X: Any,
    y: ArrayLike,
    pred: ArrayLike | None = None,
    n_bins: int = 8,
    spatial_bin_width: float | str = "auto",
    temporal_bin_width: float | str = "auto",
    include_bins: bool = True,
    support_min_events: int = 20,
    support_min_samples: int = 200,
) -> dict[str, pd.DataFrame]:
    """Score held-out forecasts overall, by place, by season, by both, and in every stixel.

    A group's ``level`` is "overall", "spatial" (a square), "temporal" (a season, counted from day
    1), "spatiotemporal" or "stixel". Cells include their low edges only. A stixel is scored on the
    ensemble's final forecasts for its rows. Stixels overlap, so they are not independent.

    Parameters
    ----------
    model : estimator
        A fitted model of `stemflow_ext.model`, or a planar one of stemflow 1.1.6. The latter gives
        no `NotHeldOutWarning`, and training counts only for stixels that hold one of our wrappers.
    X, y : data frame, array
        Held-out rows and their outcomes, as 0/1 or as the model's two labels. If over half equal
        training rows, a `NotHeldOutWarning` is given.
    pred : array, optional
        The probability of the event in each row, NaN where there is none. By default the model's
        own. Otherwise the model only supplies the stixels, and X needs only its coordinates.
    n_bins, include_bins : int, bool
        As in `calibration_by_group`.
    spatial_bin_width, temporal_bin_width : float or "auto"
        The sides of the regular cells, in X's units. "auto" picks round numbers that give about
        ten seasons, and from 30 to 200 occupied squares according to the number of rows.
    support_min_events, support_min_samples : int
        A group is ``supported`` with that many held-out rows of each outcome, and in all. A stixel
        is ``training_supported`` with ``support_min_events`` training rows of each outcome.

    Returns
    -------
    dict of DataFrame
        ``"summary"`` has ``q25``, ``median``, ``q75`` and ``p90`` of each score at each level, in
        the scopes "all", "supported" and "training_supported". ``"scores"`` and ``"bins"`` are as
        in `calibration_by_group`, with these further columns:

        - ``longitude``, ``latitude``, ``DOY``: means over the group's rows, whatever X calls them.
        - ``ensemble_index``, ``DOY_start``, ``partition_n``: a stixel's member, the start of its
          window, and its rows when the grid was drawn.
        - ``training_n``, ``training_detections``: its training rows and events, after a bootstrap.
        - ``status``, ``map_a``, ``map_b``, ``map_c`` (scores only): as in `ensemble_df`.
          The status of stemflow's constant models is "dummy".
    """
    if not hasattr(model, "Temporal1"):
        raise TypeError(
            f"model must be a stixel model such as AdaSTEMClassifier, not {type(model).__name__}. "
            "calibration_by_group scores the forecasts of any other."
        )
    if not hasattr(model, "model_dict"):
        raise NotFittedError(f"This {type(model).__name__} has no stixels yet. Call fit first.")
    names = [model.Spatio1, model.Spatio2, model.Temporal1]
    X, given = as_pandas(X), X
    coordinates = read_coordinates(X, names)
    check_aligned(X=X if X is given else coordinates, y=y, pred=pred)
    spatial_width, temporal_width = cell_widths(coordinates, spatial_bin_width, temporal_bin_width)
    if hasattr(model, "stixel_membership"):
        stixels = model.ensemble_df.query("has_model")
        members: Iterable = enumerate(model.stixel_membership(X))
    else:
        stixels = stemflow_stixels(model)
        members = stemflow_membership(model, stixels, coordinates)
    p = _predict(model, X) if pred is None else as_vector(pred, "pred")
    forecasts = Forecasts(_outcomes(model, y), p)
    if hasattr(model, "training_overlap") and (seen := model.training_overlap(X)) > _MOST_OVERLAP:
        warnings.warn(
            f"About {seen:.0%} of the rows of X equal rows that this model was trained on. "
            "Scores on training rows are optimistic, so pass held-out rows.",
            NotHeldOutWarning,
            stacklevel=2,
        )
    batches = chain(
        regular_groups(coordinates, names, spatial_width, temporal_width),
        stixel_groups(model, stixels, members, coordinates),
    )
    edges = COMMON_EDGES if include_bins else None
    support = support_min_events, support_min_samples
    tables = [score_groups(forecasts, batch, n_bins, edges, *support) for batch in batches]
    scores, bins = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    scores = scores.join(_fit_record(stixels, support_min_events, scores.index))
    return {"scores": scores, "bins": bins, "summary": _summarise(scores)}


def _outcomes(model: Any, y: ArrayLike) -> ArrayLike:
    """y with the model's two labels, if it uses them, turned into 0 and 1."""
    classes = np.asarray(getattr(model, "classes_", [])).tolist()
    if len(classes) != 2 or classes == [0, 1]:
        return y
    labels = pd.DataFrame(y).iloc[:, 0]
    unknown = labels[~labels.isin(classes) & labels.notna()]
    if unknown.empty:
        return np.where(labels.isna(), np.nan, labels.isin(classes[1:]))
    if labels.dropna().isin([0, 1]).all():
        return y
    raise ValueError(f"y holds {unknown.tolist()[0]!r}, but the model's labels are {classes}.")


def _predict(model: Any, X: pd.DataFrame) -> np.ndarray:
    if not hasattr(model, "classes_") and getattr(model, "task", None) != "classification":
        raise ValueError(
            f"{type(model).__name__} predicts no probabilities. Pass a classifier's as pred."
        )
    return model.predict_proba(X)[:, 1]


def _fit_record(stixels: pd.DataFrame, min_events: int, index: pd.Index) -> pd.DataFrame:
    """What happened in training, for the stixel rows that end the scores."""
    events = stixels["training_detections"].astype(float)
    supported = (events >= min_events) & (stixels["training_n"] - events >= min_events)
    record = pd.concat([supported.astype("boolean"), stixels[_FIT_RECORD]], axis=1)
    record.columns = pd.Index(["training_supported", *_FIT_RECORD])
    return record.set_axis(index[len(index) - len(record) :])


def _summarise(scores: pd.DataFrame) -> pd.DataFrame:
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
