"""From a wrapper's `cv` argument to checked folds."""

import copy
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from stemflow_ext._folds.space_time import InsufficientSplitError, SpatioTemporalKFold
from stemflow_ext._inputs.checks import check_count, label_codes

Pair = tuple[np.ndarray, np.ndarray]

_DEFAULT_FOLDS, _DEFAULT_SEED = 3, 42  # As in the specification of the wrappers.


class Folds(NamedTuple):
    """The splitter used, its (training, validation) rows, and whether all sides hold all classes.

    `pairs` is empty where the rows allow no split at all.
    """

    cv: Any
    pairs: list[Pair]
    supported: bool


def make_folds(
    cv: Any,
    X: Any,
    y: np.ndarray,
    weights: np.ndarray | None = None,
    groups: Any = None,
    classifier: bool = True,
    inner: bool = False,
) -> Folds:
    """Split the rows, leaving out those of zero weight. A classifier's y is 0, 1, ...

    A number of folds, or None, holds out whole `groups` if there are any, and else shuffled rows.
    `inner` says that the rows are one fold or stixel, where too few groups are not an error.
    """
    if isinstance(cv, str) and cv == "prefit":
        raise ValueError(
            "cv='prefit' is not offered. To calibrate a fitted model, fit a calibrator on rows "
            "that it has not seen: BetaCalibrator().fit(model.predict_proba(X)[:, 1], y)."
        )
    if cv is None or np.isscalar(cv):
        rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        count = check_count(_DEFAULT_FOLDS if cv is None else cv, "cv", 2)
        if groups is None:
            cv, pairs, supported = _shuffled(count, y[rows], classifier)
        else:
            cv, pairs = _grouped(count, np.asarray(groups)[rows], inner)
            supported = True
        pairs = [(rows[train], rows[held]) for train, held in pairs]
    elif hasattr(cv, "split"):
        cv = copy.deepcopy(cv)  # A splitter may record what it did.
        pairs = _split(cv, X, y, groups, classifier, inner)
        supported = getattr(cv, "support_sufficient_", True)
    else:
        cv = pairs = list(cv)
        supported = True
        if not pairs:
            raise ValueError("cv holds no folds. If it is a generator, it has been used up.")

    pairs = _checked(pairs, len(y))
    if weights is not None:
        pairs = [(train[weights[train] > 0], held[weights[held] > 0]) for train, held in pairs]
    usable = [(train, held) for train, held in pairs if len(train) and len(held)]
    supported = bool(supported and usable and len(usable) == len(pairs))
    if supported and classifier:
        validated = np.concatenate([held for _, held in usable])
        sides = [validated, *(train for train, _ in usable)]
        n_classes = max(y.max() + 1, 2)
        supported = all(np.bincount(y[rows], minlength=n_classes).all() for rows in sides)
    return Folds(cv, usable, supported)


def _grouped(count: int, groups: np.ndarray, inner: bool) -> tuple[Any, list[Pair]]:
    """Folds of whole groups. With fewer groups than `count`, each group is a fold."""
    codes = label_codes(groups, "groups")
    if codes.any():
        cv = GroupKFold(min(count, int(codes.max()) + 1))
        return cv, list(cv.split(codes, groups=codes))
    if not inner:
        raise InsufficientSplitError("groups has one value, so no group can be held out.")
    return GroupKFold(count), []


def _shuffled(count: int, y: np.ndarray, classifier: bool) -> tuple[Any, list[Pair], bool]:
    cv = (StratifiedKFold if classifier else KFold)(count, shuffle=True, random_state=_DEFAULT_SEED)
    sizes = np.bincount(y, minlength=2) if classifier else np.array([len(y)])
    if sizes.min() >= count:
        return cv, list(cv.split(y, y)), True
    if sizes.max() < count:
        return cv, [], False
    with warnings.catch_warnings():
        # The wrapper's status reports this.
        warnings.filterwarnings("ignore", "The least populated class")
        return cv, list(cv.split(y, y)), False


def _split(
    cv: Any, X: Any, y: np.ndarray, groups: Any, classifier: bool, inner: bool
) -> list[Pair]:
    if not isinstance(cv, SpatioTemporalKFold):
        try:
            return list(cv.split(X, y, groups))
        except ValueError:
            if inner and groups is not None and len(set(groups)) < getattr(cv, "n_splits", 2):
                return []
            raise
    try:
        # A regression target that happens to be 0 or 1 needs no events in every fold.
        return list(cv.split(X, y if classifier else None))
    except InsufficientSplitError:
        if cv.rare_policy == "raise":
            raise
        return []


def _checked(pairs: list[Pair], n_rows: int) -> list[Pair]:
    positions = np.arange(n_rows)
    validations = np.zeros(n_rows, dtype=int)
    checked = []
    for pair in pairs:
        try:
            train, held = (positions[rows] for rows in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"Each fold of cv must be a pair of lists of row positions below {n_rows}."
            ) from error
        in_fold = np.bincount(held, minlength=n_rows)
        if in_fold[train].any():
            raise ValueError("A fold of cv validates on rows that it also trains on.")
        validations += in_fold
        checked.append((train, held))
    if validations.max() > 1:
        raise ValueError(
            "cv validates some rows more than once, which would count them twice. "
            "Use folds that do not overlap, such as KFold, TimeSeriesSplit or SpatioTemporalKFold."
        )
    return checked
