"""The ensemble's check. Predictions decide full marks; settings only explain a miss."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.naive_bayes import GaussianNB

from grader import Build, Exam, Mistake, Remote, StudentError
from grader.models import ModelTrial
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


class _EnsembleCase:
    """Rows and settings, and the forecasts of the right ensemble for some new rows."""

    def __init__(self, draw: int) -> None:
        rng, size = np.random.default_rng(draw), _ROWS + _NEW_ROWS
        X = pd.DataFrame(
            {
                "longitude": rng.uniform(-85, -76, size),
                "latitude": rng.uniform(35, 44, size),
                "DOY": rng.integers(140, 160, size),
                "forest_cover": rng.random(size),
            }
        )
        self.X, self.X_new = X[:_ROWS], X[_ROWS:]
        self.y = rng.binomial(1, expit(4 * self.X["forest_cover"] - 2))
        self.var_smoothing = rng.uniform(1e-4, 1e-3)
        self.ridge, self.seed = rng.integers([2, 50], [20, 10_000]).tolist()
        base = CrossValidatedCalibratedClassifier(
            GaussianNB(var_smoothing=self.var_smoothing),
            BetaCalibrator(self.ridge),
            cv=SpatioTemporalKFold(3, random_state=self.seed),
        )
        model = AdaSTEMClassifier(base, random_state=self.seed, **_GRID).fit(self.X, self.y)
        self.forecasts = model.predict_proba(self.X_new)


_case = lru_cache(maxsize=8)(_EnsembleCase)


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
    if isinstance(model, Remote) and model.kind == _WRAPPER:
        raise Mistake("one global calibrator", _NESTING)
    call = f"fit_local(GaussianNB(), X, y, grid, ridge={case.ridge}, seed={case.seed})"
    trial = ModelTrial(model, call, "AdaSTEMClassifier", case.X_new, case.forecasts)

    def expect_wrapper() -> None:
        advice = f"The base model should be a {_WRAPPER} around the classifier."
        trial.expect("base_model", _WRAPPER, "uncalibrated stixels", advice)

    with exam.award(5, "a calibrator inside each stixel"):
        expect_wrapper()
    with exam.award(4, "three blocked folds"):
        expect_wrapper()
        advice = "Other folds leave a held-out row's correlated neighbours in the training rows."
        trial.expect("base_model__cv", "SpatioTemporalKFold", "random folds", advice)
        trial.expect("base_model__cv.n_splits", 3, "wrong number of folds", "Pass `n_splits=3`.")
    with exam.award(3, "follows ridge"):
        expect_wrapper()
        advice = "Pass `calibrator=BetaCalibrator(ridge=ridge)`."
        trial.expect("base_model__calibrator__ridge", case.ridge, "ridge ignored", advice)
    with exam.award(3, "uses the seed"):
        advice = "Pass `random_state=seed` to both the ensemble and the splitter."
        trial.expect("random_state", case.seed, "seed ignored", advice)
        if not trial.is_right and trial.setting("base_model__cv") == "SpatioTemporalKFold":
            trial.expect("base_model__cv.random_state", case.seed, "seed ignored", advice)
    with exam.award(2, "follows grid"):
        for name, value in _GRID.items():
            trial.expect(name, value, "grid ignored", "Pass `**grid` to the ensemble.")
    with exam.award(3, "is fitted to the given rows"):
        trial.expect_fit(exam)
