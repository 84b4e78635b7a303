"""Checks of the two models. Predictions earn the marks; settings can only cost some."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from course.lab_data import lab_days
from grader import Exam, Mistake, Remote, StudentError
from grader.results import as_array, close, describe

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


@dataclass
class _Trial:
    """One call of the student's function. `settings` is empty if its forecasts were right."""

    call: str
    settings: dict[str, Any]
    fitted: bool
    growth_limits: str = ""

    def expect(self, setting: str, right: Any, name: str, advice: str) -> None:
        if self.settings and (got := self.settings.get(setting)) != right:
            short = setting.removeprefix("estimator__")
            shown = f"{self.call} has {short}={got!r}; it should have {short}={right!r}."
            raise Mistake(name, f"{advice}\n{shown}")

    def expect_fit(self, explained: bool) -> None:
        if not self.fitted:
            shown = f"{self.call}.predict_proba(X) raises NotFittedError."
            raise Mistake("unfitted model", f"Call `.fit(X, y)` before you return it.\n{shown}")
        if self.growth_limits:
            advice = (
                f"{self.call} has {self.growth_limits}. On more days that changes the forecasts. "
                "Leave every other setting at its default."
            )
            raise Mistake("an extra setting", advice)
        if self.settings and not explained:
            advice = (
                "Fit on all of X and y, in their order, and leave every other setting at its "
                f"default.\n{self.call} gives other forecasts than a model built that way."
            )
            raise Mistake("other forecasts than expected", advice)


def _try(exam: Exam, case: Case, function: str, kind: str, method: str | None) -> _Trial:
    options = case.options | ({"method": method} if method == "isotonic" else {})
    try:
        model = exam.call(*case.days(0, _TRAINING_DAYS), **options)
    except StudentError as failure:
        if "only works for partitions" in failure.advice:
            raise Mistake("frozen forest", _UNFROZEN) from None
        raise
    call = f"{function}(X, y, {', '.join(f'{key}={value!r}' for key, value in options.items())})"
    wrong_kind = Mistake("not the model asked for", f"Return a {kind}, not {describe(model)}.")
    if not isinstance(model, Remote):
        raise wrong_kind
    fitted = True
    try:
        forecasts = model.call("predict_proba", case.days(_TRAINING_DAYS, _NEW_DAYS)[0])
        if close(as_array(forecasts, (_NEW_DAYS, 2)), _right_forecasts(case, method)):
            return _Trial(call, {}, fitted, _growth_limits(model, kind))
    except StudentError as failure:
        fitted = failure.error != "NotFittedError"
    settings = model.call("get_params") if model.kind == kind else None
    if not isinstance(settings, dict) or not settings:
        raise wrong_kind
    return _Trial(call, settings, fitted)


def _growth_limits(model: Remote, kind: str) -> str:
    """Limits on the trees' size, which the check's few days may never reach."""
    settings = model.call("get_params") if model.kind == kind else None
    named = settings.items() if isinstance(settings, dict) else []
    return ", ".join(
        f"{name.removeprefix('estimator__')}={value!r}"
        for name, value in named
        if str(name).endswith(("max_depth", "max_leaf_nodes")) and value is not None
    )


def _award_forest(exam: Exam, case: Case, trial: _Trial, prefix: str) -> None:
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
        trial.expect_fit(explained=any(mistake for _, mistake in exam.outcomes))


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
    trial = sigmoid if sigmoid.settings else isotonic
    with exam.award(6, "calibrates on later days than it trains on"):
        _expect_folds_in_time(trial)
    with exam.award(4, "follows method"):
        advice = "Pass the argument `method` on to CalibratedClassifierCV."
        sigmoid.expect("method", "sigmoid", "method ignored", advice)
        isotonic.expect("method", "isotonic", "method ignored", advice)
    _award_forest(exam, case, trial, "estimator__")


def _expect_folds_in_time(trial: _Trial) -> None:
    if not trial.settings:
        return
    folds, inner = trial.settings.get("cv"), trial.settings.get("estimator")
    if isinstance(inner, Remote) and inner.kind == "FrozenEstimator":
        raise Mistake("frozen forest", _UNFROZEN)
    if isinstance(folds, list):  # A list of folds is judged by the forecasts alone.
        return
    kind = folds.kind if isinstance(folds, Remote) else repr(folds)
    if not isinstance(folds, Remote) or kind != "TimeSeriesSplit":
        advice = (
            "Such folds train on later days and calibrate on earlier ones. Pass "
            f"`cv=TimeSeriesSplit(3)`.\n{trial.call} has cv={kind}: of days 1 to 8, it could train "
            "on 3 to 8 to forecast 1 and 2."
        )
        raise Mistake("ordinary or shuffled folds", advice)
    if (count := folds.get("n_splits")) != 3:
        raise Mistake("wrong number of folds", f"{trial.call} has {count} folds; it should have 3.")
