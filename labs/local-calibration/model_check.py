"""The ensemble's check. Predictions decide full marks; settings only explain a miss."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.naive_bayes import GaussianNB

from grader import Build, Exam, Mistake, Remote, StudentError
from grader.results import as_array, close, describe
from stemflow_ext.calibration import (
    BetaCalibrator,
    CrossValidatedCalibratedClassifier,
    SpatioTemporalKFold,
)
from stemflow_ext.model import AdaSTEMClassifier

_ROWS, _NEW_ROWS = 240, 40
_WRAPPER = "CrossValidatedCalibratedClassifier"
_NESTING = (
    "With the wrapper outside, all the stixels share one calibrator. Nest them as "
    f"`AdaSTEMClassifier({_WRAPPER}(classifier, ...), ...)`."
)
# Few stixels, so that the check is quick; two random angles, so that no other seed gives the same.
_GRID: dict[str, Any] = {
    "ensemble_fold": 2,
    "completely_random_rotation": True,
    "min_ensemble_required": 1,
    "grid_len_upper_threshold": 8,
    "grid_len_lower_threshold": 4,
    "points_lower_threshold": 40,
    "temporal_step": 366,
    "temporal_bin_interval": 366,
    "temporal_period": 366,
}


@dataclass(frozen=True)
class _EnsembleCase:
    X: pd.DataFrame
    y: np.ndarray
    X_new: pd.DataFrame
    var_smoothing: float
    ridge: int
    seed: int
    forecasts: np.ndarray


@lru_cache(maxsize=8)
def _case(draw: int) -> _EnsembleCase:
    rng = np.random.default_rng(draw)
    size = _ROWS + _NEW_ROWS
    X = pd.DataFrame(
        {
            "longitude": rng.uniform(-85, -76, size),
            "latitude": rng.uniform(35, 44, size),
            "DOY": rng.integers(140, 160, size),
            "forest_cover": rng.random(size),
        }
    )
    y = rng.binomial(1, expit(4 * X["forest_cover"][:_ROWS] - 2))
    X, X_new = X[:_ROWS], X[_ROWS:]
    smoothing, ridge, seed = rng.uniform(1e-4, 1e-3), *map(int, rng.integers([2, 50], [20, 10_000]))
    base = CrossValidatedCalibratedClassifier(
        GaussianNB(var_smoothing=smoothing),
        BetaCalibrator(ridge),
        cv=SpatioTemporalKFold(3, random_state=seed),
    )
    model = AdaSTEMClassifier(base, random_state=seed, **_GRID).fit(X, y)
    return _EnsembleCase(X, y, X_new, smoothing, ridge, seed, model.predict_proba(X_new))


def _kind(value: Any) -> str:
    return value.kind if isinstance(value, Remote) else repr(value)


def _settings(model: Any) -> dict[str, Any]:
    if _kind(model) == _WRAPPER:
        raise Mistake("one global calibrator", _NESTING)
    settings = model.call("get_params") if _kind(model) == "AdaSTEMClassifier" else None
    if not isinstance(settings, dict) or not settings:
        advice = f"Return an AdaSTEMClassifier, not {describe(model)}."
        raise Mistake("not the model asked for", advice)
    return settings


def check_local(exam: Exam) -> None:
    case = _case(int(exam.rng.integers(2**32)))
    classifier = Build("sklearn.naive_bayes.GaussianNB", var_smoothing=case.var_smoothing)
    try:
        model = exam.call(classifier, case.X, case.y, _GRID, ridge=case.ridge, seed=case.seed)
    except StudentError as failure:
        # Inside a wrapper, the ensemble either misses its coordinates or gives the calibrator NaN.
        if any(sign in failure.advice for sign in ("['longitude', 'latitude']", "missing (NaN)")):
            advice = f"{failure.advice}\nIs the ensemble inside the wrapper? {_NESTING}"
            raise Mistake("one global calibrator", advice) from None
        raise
    right, fitted = False, True
    if isinstance(model, Remote):
        try:
            got = as_array(model.call("predict_proba", case.X_new), (_NEW_ROWS, 2))
            right = close(np.nan_to_num(got, nan=-1), np.nan_to_num(case.forecasts, nan=-1))
        except StudentError as failure:
            fitted = failure.error != "NotFittedError"
    settings = {} if right else _settings(model)
    call = f"fit_local(GaussianNB(), X, y, grid, ridge={case.ridge}, seed={case.seed})"
    splitter: Any = settings.get("base_model__cv")
    if blocked := _kind(splitter) == "SpatioTemporalKFold":
        settings |= {f"cv.{name}": splitter.get(name) for name in ("n_splits", "random_state")}
    calibrated = right or _kind(settings.get("base_model")) == _WRAPPER

    def expect(setting: str, wanted: Any, name: str, advice: str) -> None:
        if not right and _kind(got := settings.get(setting)) not in (wanted, repr(wanted)):
            short = setting.rpartition("__")[2]
            shown = f"{call} has {short}={_kind(got)}; it should have {short}={wanted}."
            raise Mistake(name, f"{advice}\n{shown}")

    def expect_wrapper() -> None:
        if not calibrated:
            advice = f"The base model of {call} should be a {_WRAPPER} around the classifier."
            raise Mistake("uncalibrated stixels", advice)

    with exam.award(5, "a calibrator inside each stixel"):
        expect_wrapper()
    with exam.award(4, "three blocked folds"):
        expect_wrapper()
        advice = "Other folds leave a held-out row's correlated neighbours in the training rows."
        expect("base_model__cv", "SpatioTemporalKFold", "random folds", advice)
        expect("cv.n_splits", 3, "wrong number of folds", "Pass `n_splits=3`.")
    with exam.award(3, "follows ridge"):
        expect_wrapper()
        advice = "Pass `calibrator=BetaCalibrator(ridge=ridge)`."
        expect("base_model__calibrator__ridge", case.ridge, "ridge ignored", advice)
    with exam.award(3, "uses the seed"):
        advice = "Pass `random_state=seed` to both the ensemble and the splitter."
        expect("random_state", case.seed, "seed ignored", advice)
        if blocked:
            expect("cv.random_state", case.seed, "seed ignored", advice)
    with exam.award(2, "follows grid"):
        for name, value in _GRID.items():
            expect(name, value, "grid ignored", "Pass `**grid` to the ensemble.")
    with exam.award(3, "is fitted to the given rows"):
        if not fitted:
            advice = f"Call `.fit(X, y)` first: {call}.predict_proba(X) raises NotFittedError."
            raise Mistake("unfitted model", advice)
        if not right and not any(mistake for _, mistake in exam.outcomes):
            advice = (
                "Use the given classifier, fit on all of X and y, and leave every other setting "
                f"at its default.\n{call} gives other forecasts than a model built that way."
            )
            raise Mistake("other forecasts than expected", advice)
