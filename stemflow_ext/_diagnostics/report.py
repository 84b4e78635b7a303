"""From a fitted model and held-out rows to the three tables."""

import warnings
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

from stemflow_ext._folds.space_time import read_coordinates
from stemflow_ext._groups.tables import GroupScorer
from stemflow_ext._inputs.checks import as_vector, check_aligned
from stemflow_ext._inputs.frames import as_pandas

from .levels import PLACE, cell_widths, read_stixels, regular_groups, stixel_groups
from .summary import summarise

_LABELS = [
    "level",
    "group",
    *PLACE,
    "ensemble_index",
    "DOY_start",
    "partition_n",
    "training_n",
    "training_detections",
]
_FIT_RECORD = ["status", "map_a", "map_b", "map_c"]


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

    Parameters
    ----------
    model : estimator
        A fitted model of `stemflow_ext.model`, or a planar one of stemflow 1.1.6.
    X, y : data frame, array
        Held-out rows and their outcomes, as 0/1 or as the model's two labels.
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
        ``"scores"``, a row per group; ``"bins"``, a row per bin of each group; and ``"summary"``,
        the quartiles of each score at each level.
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
    stixels, members = read_stixels(model, X, coordinates)
    scorer = GroupScorer(
        _outcomes(model, y),
        _predict(model, X) if pred is None else as_vector(pred, "pred"),
        n_bins,
        include_bins,
        min_events=support_min_events,
        min_samples=support_min_samples,
    )
    _warn_unless_held_out(model, X)
    batches = chain(
        regular_groups(coordinates, names, spatial_width, temporal_width),
        stixel_groups(model, stixels, members, coordinates),
    )
    tables = [
        scorer.tables(batch._replace(labels=batch.labels.reindex(columns=_LABELS)))
        for batch in batches
    ]
    scores, bins = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    scores = scores.join(_fit_record(stixels, support_min_events, scores.index))
    return {"scores": scores, "bins": bins, "summary": summarise(scores)}


def _outcomes(model: Any, y: ArrayLike) -> ArrayLike:
    """y with the model's two labels, if it uses them, turned into 0 and 1."""
    classes = np.asarray(getattr(model, "classes_", [])).tolist()
    if len(classes) != 2 or classes == [0, 1]:
        return y
    labels = pd.DataFrame(y).iloc[:, 0]
    strangers = labels[~labels.isin(classes) & labels.notna()]
    if strangers.empty:
        return np.where(labels.isna(), np.nan, labels.isin(classes[1:]))
    if labels.dropna().isin([0, 1]).all():
        return y
    raise ValueError(f"y holds {strangers.tolist()[0]!r}, but the model's labels are {classes}.")


def _predict(model: Any, X: pd.DataFrame) -> np.ndarray:
    if not is_classifier(model) and getattr(model, "task", None) != "classification":
        raise ValueError(
            f"{type(model).__name__} predicts no probabilities. Pass a classifier's as pred."
        )
    return model.predict_proba(X)[:, 1]


def _warn_unless_held_out(model: Any, X: pd.DataFrame) -> None:
    if hasattr(model, "training_overlap") and (share := model.training_overlap(X)) > 0.5:
        warnings.warn(
            f"About {share:.0%} of the rows of X equal rows that this model was trained on. "
            "Forecasts for training rows look better calibrated than they are; pass held-out rows.",
            NotHeldOutWarning,
            stacklevel=3,
        )


def _fit_record(stixels: pd.DataFrame, min_events: int, index: pd.Index) -> pd.DataFrame:
    """What happened in training, for the stixel rows that end the scores."""
    events = stixels["training_detections"].astype(float)
    supported = (events >= min_events) & (stixels["training_n"] - events >= min_events)
    record = pd.concat([supported.astype("boolean"), stixels[_FIT_RECORD]], axis=1)
    record.columns = pd.Index(["training_supported", *_FIT_RECORD])
    return record.set_axis(index[len(index) - len(record) :])
