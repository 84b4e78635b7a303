"""What recalibrating would gain on rows that the repair has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold

from course.scoring.sentences import Result
from stemflow_ext import calibration
from stemflow_ext.metrics import Dependence, brier_score, compare_forecasts

_FOLDS = 5
_FEWEST_UNITS = 6
# More rows would hardly change a map, and only make the user wait.
_MOST_ROWS = 50_000

Predict = Callable[[pd.DataFrame], np.ndarray]


@dataclass(frozen=True)
class Recalibration:
    """`held_out` has each scored row's repaired forecast, cross-validated."""

    result: Result
    held_out: np.ndarray
    refit: Callable[[], Predict]


def try_recalibration(
    rows: pd.DataFrame, dependence: Dependence, by_group: bool, counts: bool
) -> Recalibration | None:
    """The global map or, if it is clearly better, a local one. None if the rows are too few."""
    y, p, weight = rows["y"].to_numpy(dtype=bool), rows["p"].to_numpy(), rows.get("weight")
    compare = partial(
        compare_forecasts, y, blocks=dependence, sample_weight=weight, frequency_weights=counts
    )
    clustered, rows = dependence.kind != "none", rows.assign(block=dependence.blocks)
    if counts and not clustered:
        # The counts of events and of non-events at one forecast must stay in one fold.
        clustered, rows = True, rows.assign(block=pd.factorize(p)[0])
    if rows["block"].nunique() < _FEWEST_UNITS:
        return None
    # Shuffled from a sorted order, the rows get the same folds however the file was sorted.
    shuffled = rows.iloc[np.argsort(p + 2 * y)].sample(frac=1, random_state=0)

    def cross_predict(fit: Callable[[pd.DataFrame], Predict]) -> np.ndarray:
        splitter = GroupKFold(_FOLDS) if clustered else KFold(_FOLDS)
        held_out = pd.Series(np.nan, shuffled.index)
        for train, test in splitter.split(p, groups=shuffled["block"] if clustered else None):
            held_out.iloc[test] = fit(shuffled.iloc[train[:_MOST_ROWS]])(shuffled.iloc[test])
        return held_out.loc[rows.index].to_numpy()

    method, fit = "global", partial(_fit_global, counts=counts)
    held_out = cross_predict(fit)
    if by_group or "longitude" in rows:
        fit_local = partial(_fit_local, by_group=by_group, counts=counts)
        local = cross_predict(fit_local)
        if compare(held_out, local).low > 0:
            method, fit, held_out = "local", fit_local, local
    gain = compare(p, held_out)
    result = {
        "method": method,
        "brier": brier_score(y, held_out, sample_weight=weight),
        "gain": gain.difference,
        "gain_low": gain.low,
        "gain_high": gain.high,
    }
    return Recalibration(result, held_out, partial(fit, shuffled.head(_MOST_ROWS)))


def _fit_global(rows: pd.DataFrame, *, counts: bool) -> Predict:
    fitted = calibration.BetaCalibrator(frequency_weights=counts)
    fitted.fit(rows["p"], rows["y"], rows.get("weight"))
    return lambda new: fitted.predict(new["p"])


def _fit_local(rows: pd.DataFrame, *, by_group: bool, counts: bool) -> Predict:
    fitted = calibration.LocalCalibrator(categories=["group"] * by_group, frequency_weights=counts)
    fitted.fit(rows["p"], rows["y"], rows, rows["block"], rows.get("weight"))
    return lambda new: fitted.predict(new["p"], new)
