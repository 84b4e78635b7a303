"""Checks of the two parts that fit a model. Both are marked by their forecasts alone."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from grader import Build, Exam, Mistake
from grader.leniency import EXACT, expect_unrounded, tolerance
from grader.results import as_array, close, contrast
from stemflow_ext.calibration import beta_map, fit_beta

_Slips = tuple[str, str, str]
_ROWS, _NEW_ROWS, _COLUMNS = 60, 40, 12
# The mean gap allowed between two calibrated forecasts. It leaves room for any optimiser.
_TOLERANCE = 0.01
_FORMS = {
    "hard labels": "`predict` turns a forecast of 0.55 into 1. Use `predict_proba(X)[:, 1]`.",
    "wrong column": "`predict_proba` gives [P(0), P(1)], as in [0.45, 0.55]. Take column 1.",
}
_TRAINING = {
    "trained on the held-out rows": "Fit on the rows where `folds != k`, and no others.",
    "trained on one fold": "Fold k is the one to forecast. Fit on all the others.",
    "folds ignored": "Use the given `folds`: they may keep a storm's rows together.",
}


def _in_form(p: np.ndarray, form: str) -> np.ndarray:
    return {"hard labels": 1.0 * (p > 0.5), "wrong column": 1 - p}.get(form, p)


def _read(result: Any, rows: int) -> tuple[np.ndarray, bool]:
    """The forecasts, and whether they came with their complements."""
    if getattr(result, "shape", None) == (rows, 2):
        return as_array(result, (rows, 2))[:, 1], True
    return as_array(result, (rows,)), False


def _expect_probabilities(form: str, both_columns: bool) -> None:
    if form:
        raise Mistake(form, _FORMS[form])
    if both_columns:
        raise Mistake("both columns", _FORMS["wrong column"])


@dataclass(frozen=True, eq=False)
class _FoldCase:
    """Few rows and many columns, so that naive Bayes overfits and any leak shows."""

    X: np.ndarray
    y: np.ndarray
    folds: np.ndarray
    X_new: np.ndarray
    var_smoothing: float

    @classmethod
    def draw(cls, rng: np.random.Generator, n_folds: int) -> "_FoldCase":
        X = rng.normal(size=(_ROWS + _NEW_ROWS, _COLUMNS))
        order = np.argsort(expit(2 * X[:_ROWS, 0]) + rng.random(_ROWS))
        y, folds = np.empty((2, _ROWS), dtype=int)
        # Dealt in the order of the outcomes, every fold holds both.
        y[order], folds[order] = np.arange(_ROWS) >= _ROWS // 2, np.arange(_ROWS) % n_folds
        return cls(X[:_ROWS], y, folds, X[_ROWS:], rng.uniform(0.01, 0.05))

    @property
    def arguments(self) -> tuple[Build, np.ndarray, np.ndarray, np.ndarray]:
        model = Build("sklearn.naive_bayes.GaussianNB", var_smoothing=self.var_smoothing)
        return model, self.X, self.y, self.folds

    def forecast(self, train: np.ndarray | slice, X: np.ndarray) -> np.ndarray:
        model = GaussianNB(var_smoothing=self.var_smoothing).fit(self.X[train], self.y[train])
        return np.asarray(model.predict_proba(X)[:, 1])

    def out_of_fold(self, held_out: list[np.ndarray] | None = None) -> np.ndarray:
        p = np.empty(_ROWS)
        for held in held_out or self.held_out:
            p[held] = self.forecast(np.delete(np.arange(_ROWS), held), self.X[held])
        return p

    @property
    def held_out(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.folds == k) for k in np.unique(self.folds)]


@lru_cache(maxsize=8)
def _fold_case(seed: int, n_folds: int) -> tuple[_FoldCase, list[tuple[str, np.ndarray]]]:
    """A case, and its forecasts under each way of choosing the training rows."""
    case = _FoldCase.draw(np.random.default_rng(seed), n_folds)
    own_fold = np.empty(_ROWS)
    for held in case.held_out:
        own_fold[held] = case.forecast(held, case.X[held])
    ways = [
        ("", case.out_of_fold()),
        ("trained on the held-out rows", case.forecast(slice(None), case.X)),
        ("trained on one fold", own_fold),
    ]
    for splitter in KFold(n_folds), StratifiedKFold(n_folds):
        held_out = [held for _, held in splitter.split(case.X, case.y)]
        ways.append(("folds ignored", case.out_of_fold(held_out)))
    return case, ways


def _fold_slips(exam: Exam, n_folds: int) -> tuple[np.ndarray, bool, _Slips | None, list[int]]:
    """`_read`'s result, its slips in training, form and order, and the folds that are right."""
    case, ways = _fold_case(int(exam.rng.integers(2**32)), n_folds)
    got, both_columns = _read(exam.call(*case.arguments), _ROWS)
    orders = {"": np.arange(_ROWS), "forecasts in fold order": np.concatenate(case.held_out)}
    allowed = tolerance(got)
    fitting = (
        (training, form, order)
        for (training, p), form, order in product(ways, ["", *_FORMS], orders)
        if close(got, _in_form(p[orders[order]], form), allowed)
    )
    right = dict(ways)[""]
    done = [k for k, held in enumerate(case.held_out) if close(got[held], right[held])]
    return got, both_columns, next(fitting, None), done


def check_folds(exam: Exam) -> None:
    def mistake(name: str, advice: str) -> Mistake:
        y, folds = [1, 0, 1, 0, 1, 0, 0, 0], [0, 1, 0, 0, 1, 1, 0, 1]
        small = Build("sklearn.dummy.DummyClassifier"), np.zeros((8, 1)), *map(np.array, (y, folds))
        given = f"a model that says its base rate, y={y} and folds={folds}"
        right = np.where(folds, 0.5, 0.25)
        shown = contrast(given, right, lambda: _read(exam.call(*small), 8)[0])
        return Mistake(name, advice + shown)

    got, both_columns, slips, done = _fold_slips(exam, 3)
    if slips is None and done:
        exam.give(4, "trains on the other folds")
        exam.give(2, "gives probabilities of class 1")
        with exam.award(9, "forecasts every fold"):
            advice = (
                f"Of the folds [0, 1, 2], only {done} came out right. Loop over "
                "`np.unique(folds)`, and return after the loop, not inside it."
            )
            raise mistake("folds left out", advice)
        return
    if slips is None:
        advice = "For each k, fit the given model where `folds != k`, and forecast `folds == k`."
        raise mistake("wrong forecasts", advice)
    training, form, order = slips
    with exam.award(6, "trains on the other folds"):
        if training:
            raise mistake(training, _TRAINING[training])
    with exam.award(3, "gives probabilities of class 1"):
        _expect_probabilities(form, both_columns)
    with exam.award(3, "keeps the order of the rows"):
        if order:
            advice = "Put each fold's forecasts back in their rows' places, or they won't match y."
            raise mistake(order, advice)
    with exam.award(2, "takes any number of folds"):
        if _fold_slips(exam, 4)[2] is None and training != "folds ignored":
            raise Mistake("number of folds fixed", "folds=[0, 1, 2, 3] has four. Use `np.unique`.")
    with exam.award(1, "keeps every digit"):
        expect_unrounded(EXACT if form == "hard labels" else tolerance(got))


_MAPS = {
    "map fitted on the training forecasts": "In-sample forecasts look too good, so the map "
    "keeps them. If it recalls y=[0, 1] as p=[0.1, 0.9], the map even pushes those further out. "
    "Fit the map to `out_of_fold(...)`.",
    "map not applied": "Return `beta_map(raw, theta)`: under theta=(2, 1, 0), a raw forecast of "
    "0.5 should come back as 0.333.",
}


@lru_cache(maxsize=8)
def _calibration_case(seed: int) -> tuple[_FoldCase, int, dict[_Slips, np.ndarray]]:
    """A case, its ridge, and the forecasts after each mix of slips. Single slips lie far apart."""
    rng = np.random.default_rng(seed)
    while True:
        case, ridge = _FoldCase.draw(rng, 3), int(rng.integers(2, 6))
        seen, raw = np.split(case.forecast(slice(None), np.r_[case.X, case.X_new]), [_ROWS])
        sources = {"": case.out_of_fold(), "map fitted on the training forecasts": seen}
        results = {("map not applied", "", form): _in_form(raw, form) for form in ["", *_FORMS]}
        for source, strength in product(sources, ["", "ridge ignored"]):
            theta = fit_beta(sources[source], case.y, ridge=100 if strength else ridge).theta
            for form in ["", *_FORMS]:
                results[source, strength, form] = beta_map(_in_form(raw, form), theta)
        plain = [p for slips, p in results.items() if sum(map(bool, slips)) < 2]
        gaps = [np.abs(p - q).mean() for i, p in enumerate(plain) for q in plain[:i]]
        if min(gaps) > 2 * _TOLERANCE:
            return case, ridge, results


def check_calibrated(exam: Exam) -> None:
    case, ridge, results = _calibration_case(int(exam.rng.integers(2**32)))
    got, both_columns = _read(exam.call(*case.arguments, case.X_new, ridge=ridge), _NEW_ROWS)
    gaps = {slips: float(np.abs(got - p).mean()) for slips, p in results.items()}
    near = [slips for slips, gap in gaps.items() if gap < _TOLERANCE]
    if not near:
        advice = (
            "Fit one map to all the out-of-fold forecasts, and apply it to a model fitted on all "
            "the rows. With folds=[0, 1, 0, 1], the final model learns from four rows, not two. "
            f"Your forecasts are off by {gaps['', '', '']:.3f} on average."
        )
        raise Mistake("other forecasts than expected", advice)
    source, strength, form = min(near, key=lambda slips: sum(map(bool, slips)))
    exam.give(2, "forecasts with a model fitted on all the rows")
    with exam.award(7, "fits the map out of fold"):
        if source:
            raise Mistake(source, _MAPS[source])
    with exam.award(3, "follows ridge"):
        if source == "map not applied":
            raise Mistake(source, _MAPS[source])
        if strength:
            advice = f"Pass `ridge` on: for ridge={ridge} you give the forecasts of ridge=100."
            raise Mistake(strength, advice)
    with exam.award(3, "maps probabilities of class 1"):
        _expect_probabilities(form, both_columns)
