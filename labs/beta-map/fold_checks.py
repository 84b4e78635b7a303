"""Checks of the two parts that fit a model. Both are marked by their forecasts alone."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from grader import Build, Exam
from grader.leniency import EXACT, tolerance
from grader.results import as_array, close, contrast
from grader.rubric import Rubric
from stemflow_ext.calibration import beta_map, fit_beta

_Slips = tuple[str, str, str]
_ROWS, _NEW_ROWS, _COLUMNS = 60, 40, 12
# The mean gap allowed between two calibrated forecasts. It leaves room for any optimiser.
_TOLERANCE = 0.01
_ADVICE = {
    "wrong forecasts": "For each k, fit the given model where `folds != k`, and forecast "
    "`folds == k`.",
    "trained on the held-out rows": "Fit on the rows where `folds != k`, and no others.",
    "trained on one fold": "Fold k is the one to forecast. Fit on all the others.",
    "folds ignored": "Use the given `folds`: they may keep a storm's rows together.",
    "folds left out": "Loop over `np.unique(folds)`, and return after the loop, not inside it.",
    "forecasts in fold order": "Put each fold's forecasts back in their rows' places, or they "
    "won't match y.",
    "number of folds fixed": "folds=[0, 1, 2, 3] has four. Use `np.unique`.",
    "hard labels": "`predict` turns a forecast of 0.55 into 1. Use `predict_proba(X)[:, 1]`.",
    "wrong column": "`predict_proba` gives [P(0), P(1)], as in [0.45, 0.55]. Take column 1.",
    "both columns": "`predict_proba` gives [P(0), P(1)], as in [0.45, 0.55]. Take column 1.",
    "map fitted on the training forecasts": "In-sample forecasts look too good, so the map "
    "keeps them. If it recalls y=[0, 1] as p=[0.1, 0.9], the map even pushes those further out. "
    "Fit the map to `out_of_fold(...)`.",
    "map not applied": "Return `beta_map(raw, theta)`: under theta=(2, 1, 0), a raw forecast of "
    "0.5 should come back as 0.333.",
    "ridge ignored": "Pass `ridge` on: whatever it is, you give the forecasts of ridge=100.",
    "other forecasts than expected": "Fit one map to all the out-of-fold forecasts, and apply it "
    "to a model fitted on all the rows. With folds=[0, 1, 0, 1], the final model learns from four "
    "rows, not two.",
}


def _forms(p: np.ndarray) -> dict[str, np.ndarray]:
    return {"": p, "hard labels": 1.0 * (p > 0.5), "wrong column": 1 - p}


def _read(result: Any, rows: int) -> tuple[np.ndarray, str]:
    """The forecasts, and the name of the slip if they came with their complements."""
    if getattr(result, "shape", None) == (rows, 2):
        return as_array(result, (rows, 2))[:, 1], "both columns"
    return as_array(result, (rows,)), ""


class _FoldCase:
    """Few rows and many columns, so that naive Bayes overfits and any leak shows."""

    def __init__(self, rng: np.random.Generator, n_folds: int) -> None:
        self.X, self.X_new = np.split(rng.normal(size=(_ROWS + _NEW_ROWS, _COLUMNS)), [_ROWS])
        rank = np.argsort(expit(2 * self.X[:, 0]) + rng.random(_ROWS)).argsort()
        # Dealt in the order of the outcomes, every fold holds both.
        self.y, self.folds = (rank >= _ROWS // 2).astype(int), rank % n_folds
        self.splits = list(PredefinedSplit(self.folds).split())
        self.var_smoothing = rng.uniform(0.01, 0.05)
        model = Build("sklearn.naive_bayes.GaussianNB", var_smoothing=self.var_smoothing)
        self.arguments = model, self.X, self.y, self.folds

    def forecast(self, train: np.ndarray | slice, X: np.ndarray) -> np.ndarray:
        model = GaussianNB(var_smoothing=self.var_smoothing).fit(self.X[train], self.y[train])
        return np.asarray(model.predict_proba(X)[:, 1])

    def out_of_fold(self, splits: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        p = np.empty(_ROWS)
        for train, held in splits:
            p[held] = self.forecast(train, self.X[held])
        return p


@lru_cache(maxsize=8)
def _fold_case(seed: int, n_folds: int) -> tuple[_FoldCase, list[tuple[_Slips, np.ndarray]]]:
    """A case, and its forecasts after each mix of slips in training, form and order."""
    case = _FoldCase(np.random.default_rng(seed), n_folds)
    ways = [
        ("", case.out_of_fold(case.splits)),
        ("trained on the held-out rows", case.forecast(slice(None), case.X)),
        ("trained on one fold", case.out_of_fold((held, held) for _, held in case.splits)),
        ("folds ignored", case.out_of_fold(KFold(n_folds).split(case.X))),
        ("folds ignored", case.out_of_fold(StratifiedKFold(n_folds).split(case.X, case.y))),
    ]
    orders = {"": slice(None), "forecasts in fold order": np.argsort(case.folds, kind="stable")}
    return case, [
        ((training, form, order), formed[orders[order]])
        for training, p in ways
        for (form, formed), order in product(_forms(p).items(), orders)
    ]


def _fold_slips(exam: Exam, n_folds: int) -> tuple[np.ndarray, str, _Slips | None, list[int]]:
    """`_read`'s result, its slips in training, form and order, and the folds that are right."""
    case, results = _fold_case(int(exam.rng.integers(2**32)), n_folds)
    got, columns = _read(exam.call(*case.arguments), _ROWS)
    allowed, right = tolerance(got), results[0][1]
    slips = next((slips for slips, p in results if close(got, p, allowed)), None)
    done = [k for k, (_, held) in enumerate(case.splits) if close(got[held], right[held])]
    return got, columns, slips, done


def _example(exam: Exam) -> str:
    y, folds = [1, 0, 1, 0, 1, 0, 0, 0], [0, 1, 0, 0, 1, 1, 0, 1]
    small = Build("sklearn.dummy.DummyClassifier"), np.zeros((8, 1)), np.array(y), np.array(folds)
    given = f"a model that says its base rate, y={y} and folds={folds}"
    return contrast(given, np.where(folds, 0.5, 0.25), lambda: _read(exam.call(*small), 8)[0])


def check_folds(exam: Exam) -> None:
    rubric = Rubric(exam, _ADVICE, lambda found="": found + _example(exam))
    got, columns, slips, done = _fold_slips(exam, 3)
    if slips is None:
        rubric.expect(done, "wrong forecasts")
        exam.give(4, "trains on the other folds")
        exam.give(2, "gives probabilities of class 1")
        found = f" Of the folds [0, 1, 2], only {done} came out right."
        return rubric.award(9, "forecasts every fold", "folds left out", found)
    training, form, order = slips
    rubric.allowed = EXACT if form == "hard labels" else tolerance(got)
    rubric.award(6, "trains on the other folds", training)
    rubric.award(3, "gives probabilities of class 1", form or columns)
    rubric.award(3, "keeps the order of the rows", order)
    with exam.award(2, "takes any number of folds"):
        takes_four = _fold_slips(exam, 4)[2] is not None
        rubric.expect(takes_four or training == "folds ignored", "number of folds fixed")
    rubric.award_form()


@lru_cache(maxsize=8)
def _calibration_case(seed: int) -> tuple[_FoldCase, int, dict[_Slips, np.ndarray]]:
    """A case, its ridge, and the forecasts after each mix of slips. Single slips lie far apart."""
    rng = np.random.default_rng(seed)
    while True:
        case, ridge = _FoldCase(rng, 3), int(rng.integers(2, 6))
        seen, raw = np.split(case.forecast(slice(None), np.r_[case.X, case.X_new]), [_ROWS])
        sources = {"": case.out_of_fold(case.splits), "map fitted on the training forecasts": seen}
        results = {("map not applied", "", form): p for form, p in _forms(raw).items()}
        for source, strength in product(sources, ["", "ridge ignored"]):
            theta = fit_beta(sources[source], case.y, ridge=100 if strength else ridge).theta
            for form, p in _forms(raw).items():
                results[source, strength, form] = beta_map(p, theta)
        plain = [p for slips, p in results.items() if sum(map(bool, slips)) < 2]
        if min(np.abs(p - q).mean() for p, q in combinations(plain, 2)) > 2 * _TOLERANCE:
            return case, ridge, results


def check_calibrated(exam: Exam) -> None:
    rubric = Rubric(exam, _ADVICE)
    case, ridge, results = _calibration_case(int(exam.rng.integers(2**32)))
    got, columns = _read(exam.call(*case.arguments, case.X_new, ridge=ridge), _NEW_ROWS)
    gaps = {slips: float(np.abs(got - p).mean()) for slips, p in results.items()}
    near = [slips for slips, gap in gaps.items() if gap < _TOLERANCE]
    found = f" Your forecasts are off by {gaps['', '', '']:.3f} on average."
    rubric.expect(near, "other forecasts than expected", found)
    source, strength, form = min(near, key=lambda slips: sum(map(bool, slips)))
    exam.give(2, "forecasts with a model fitted on all the rows")
    rubric.award(7, "fits the map out of fold", source)
    rubric.award(3, "follows ridge", source if source == "map not applied" else strength)
    rubric.award(3, "maps probabilities of class 1", form or columns)
