"""Checks of the two models. Predictions earn the marks; settings can only cost some."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from course.lab_data import lab_days
from grader import Exam, Mistake, StudentError
from grader.models import ModelTrial

from . import reference

_TRAINING_DAYS, _NEW_DAYS = 200, 60
_UNFROZEN = (
    "Leave out FrozenEstimator and `ensemble=False`. Given a plain forest, CalibratedClassifierCV "
    "fits a copy on each fold's earlier days, and calibrates it on the later ones."
)
course_days = cache(lab_days)


@dataclass(frozen=True)
class Case:
    """A stretch of the course's days, and a forest small enough to fit at once."""

    folder: Path
    start: int
    n_estimators: int
    seed: int

    @classmethod
    def draw(cls, exam: Exam, days: int, trees: int) -> "Case":
        start = exam.rng.integers(len(course_days(exam.folder)[1]) - days + 1)
        # The seed is small, so that a forest still fits quickly if it is passed as n_estimators.
        return cls(exam.folder, int(start), trees, int(exam.rng.integers(43, 100)))

    @lru_cache(maxsize=64)  # noqa: B019
    def days(self, skip: int, count: int) -> tuple[pd.DataFrame, pd.Series]:
        X, y = course_days(self.folder)
        rows = slice(self.start + skip, self.start + skip + count)
        return X.iloc[rows], y.iloc[rows]

    @property
    def options(self) -> dict[str, Any]:
        return {"n_estimators": self.n_estimators, "seed": self.seed}


@lru_cache(maxsize=32)
def _right_forecasts(case: Case, method: str | None) -> np.ndarray:
    size = case.n_estimators, case.seed
    model = reference.calibrated(*size, method) if method else reference.forest(*size)
    model.fit(*case.days(0, _TRAINING_DAYS))
    return np.asarray(model.predict_proba(case.days(_TRAINING_DAYS, _NEW_DAYS)[0]))


def _try(exam: Exam, case: Case, function: str, kind: str, method: str | None) -> ModelTrial:
    options = case.options | ({"method": method} if method == "isotonic" else {})
    try:
        model = exam.call(*case.days(0, _TRAINING_DAYS), **options)
    except StudentError as failure:
        if "only works for partitions" in failure.advice:
            raise Mistake("frozen forest", _UNFROZEN) from None
        raise
    call = f"{function}(X, y, {', '.join(f'{key}={value!r}' for key, value in options.items())})"
    X_new, _ = case.days(_TRAINING_DAYS, _NEW_DAYS)
    return ModelTrial(model, call, kind, X_new, _right_forecasts(case, method))


def _award_forest(exam: Exam, case: Case, trial: ModelTrial, prefix: str) -> None:
    with exam.award(2, "as many trees as asked for"):
        advice = "Pass the argument `n_estimators` on to the forest."
        trial.expect(f"{prefix}n_estimators", case.n_estimators, "n_estimators ignored", advice)
    with exam.award(2, "uses the seed"):
        advice = "Pass `random_state=seed`, or nobody can repeat your result."
        trial.expect(f"{prefix}random_state", case.seed, "seed ignored", advice)
    with exam.award(2, "at least five days in a leaf"):
        advice = "A leaf of one day forecasts 0 or 1."
        trial.expect(f"{prefix}min_samples_leaf", reference.LEAF_SIZE, "wrong leaf size", advice)
    with exam.award(4, "is fitted to the given days"):
        trial.expect_fit(exam)
        # The check's few days may never reach a limit on the trees' size.
        for limit in ("max_depth", "max_leaf_nodes"):
            if trial.is_right and (value := trial.setting(prefix + limit)) is not None:
                advice = (
                    f"{trial.call} has {limit}={value!r}. On more days that changes the forecasts. "
                    "Leave every other setting at its default."
                )
                raise Mistake("an extra setting", advice)


def check_forest(exam: Exam) -> None:
    case = Case.draw(exam, _TRAINING_DAYS + _NEW_DAYS, trees=int(exam.rng.integers(2, 5)))
    trial = _try(exam, case, "fit_forest", "RandomForestClassifier", None)
    _award_forest(exam, case, trial, "")


def check_calibrated(exam: Exam) -> None:
    case = Case.draw(exam, _TRAINING_DAYS + _NEW_DAYS, trees=1)  # Each call fits three forests.
    sigmoid, isotonic = (
        _try(exam, case, "fit_calibrated_forest", "CalibratedClassifierCV", method)
        for method in ("sigmoid", "isotonic")
    )
    trial = isotonic if sigmoid.is_right else sigmoid
    with exam.award(6, "calibrates on later days than it trains on"):
        if not trial.is_right and trial.setting("estimator") == "FrozenEstimator":
            raise Mistake("frozen forest", _UNFROZEN)
        if not isinstance(trial.setting("cv"), list):  # A list is judged by the forecasts alone.
            advice = (
                "Such folds train on later days and calibrate on earlier ones: of days 1 to 8, "
                "they could train on 3 to 8 to forecast 1 and 2. Pass `cv=TimeSeriesSplit(3)`."
            )
            trial.expect("cv", "TimeSeriesSplit", "ordinary or shuffled folds", advice)
            trial.expect("cv.n_splits", 3, "wrong number of folds", "Pass `TimeSeriesSplit(3)`.")
    with exam.award(4, "follows method"):
        advice = "Pass the argument `method` on to CalibratedClassifierCV."
        sigmoid.expect("method", "sigmoid", "method ignored", advice)
        isotonic.expect("method", "isotonic", "method ignored", advice)
    _award_forest(exam, case, trial, "estimator__")
