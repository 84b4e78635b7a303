"""The study's check.

The base-rate row gives away which days were used for what. The two forest rows are then marked
on those same days, so that one wrong split is paid for once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from grader import Exam, Mistake
from grader.results import as_table, close

from . import reference
from .forest_checks import Case

# At 240 days every usual split formula gives the same rows, for these sizes and for 0.3.
_DAYS, _TEST_SIZES = 240, (0.25, 0.375)
_ROWS = ["base_rate", "raw", "calibrated"]


@dataclass(frozen=True)
class _Plan:
    """Which days a study used for what. The defaults are right."""

    case: Case
    test_size: float
    split: str = "in order"
    scored_on: str = "test"
    base_from: str = "train"

    def rows(self, role: str) -> np.ndarray:
        days = np.arange(_DAYS)
        size = {"default size": 0.3, "swapped": 1 - self.test_size}.get(self.split, self.test_size)
        train, test = np.split(days, [reference.training_days(_DAYS, size)])
        if self.split == "shuffled":
            train, test = train_test_split(days, test_size=size, random_state=self.case.seed)
        return np.asarray({"train": train, "test": test, "all": days}[role])

    def outcomes(self, role: str) -> np.ndarray:
        return np.asarray(self.case.days(0, _DAYS)[1])[self.rows(role)]

    def base_row(self) -> list[float]:
        y = self.outcomes(self.scored_on)
        return reference.scores(y, np.full(len(y), self.outcomes(self.base_from).mean()))


@lru_cache(maxsize=256)
def _forecasts(plan: _Plan, row: str, trained_on: str, n_estimators: int, seed: int) -> np.ndarray:
    """Forecasts for all the days, from the model of one row."""
    X, y = plan.case.days(0, _DAYS)
    train = plan.rows(trained_on)
    model = (reference.forest if row == "raw" else reference.calibrated)(n_estimators, seed)
    return np.asarray(model.fit(X.iloc[train], y.iloc[train]).predict_proba(X)[:, 1])


def _forest_rows(plan: _Plan, row: str) -> Iterator[tuple[set[str], list[float]]]:
    """The row as it should be, and then as each combination of usual slips would make it."""
    case, fitting = plan.case, _Plan(plan.case, plan.test_size, plan.split)
    fits = [
        ("", "train", case.n_estimators, case.seed),
        ("seed ignored", "train", case.n_estimators, 0),
        ("trained on the test days", "all", case.n_estimators, case.seed),
        ("n_estimators ignored", "train", 100, case.seed),
        ("n_estimators and seed ignored", "train", 100, 0),
    ]
    for slip, *fit in fits:
        every_day = _forecasts(fitting, row, *fit)
        for role in dict.fromkeys([plan.scored_on, "test", "train"]):
            p, y = every_day[plan.rows(role)], plan.outcomes(role)
            slips = {slip, "" if role == "test" else "scored on the training days"}
            for form, q in (("", p), ("hard labels", 1.0 * (p > 0.5)), ("wrong column", 1 - p)):
                yield (slips | {form}) - {""}, reference.scores(y, q)


@lru_cache(maxsize=8)
def _best_plan(candidates: tuple[Case, ...], test_size: float) -> _Plan:
    """A stretch on which mistakes show clearly and rounding cannot."""

    def drift(plan: _Plan) -> float:
        return float(abs(plan.outcomes("train").mean() - plan.outcomes("test").mean()))

    def is_clear(plan: _Plan) -> bool:
        size = plan.case.n_estimators, plan.case.seed
        p = np.r_[*(_forecasts(plan, row, "train", *size)[plan.rows("test")] for row in _ROWS[1:])]
        return bool(np.abs(p * 10 - np.round(p * 10)).min() > 1e-5)  # None sits on a bin's edge.

    plans = sorted((_Plan(case, test_size) for case in candidates), key=drift, reverse=True)
    return next(filter(is_clear, plans), plans[0])


@lru_cache(maxsize=8)
def _base_rows(right: _Plan) -> dict[_Plan, list[float]]:
    splits = ("in order", "default size", "swapped", "shuffled")
    choices = product(splits, ("test", "train", "all"), ("train", "test", "all"))
    plans = [_Plan(right.case, right.test_size, *choice) for choice in choices]
    return {plan: plan.base_row() for plan in plans}


def _recognise(right: _Plan, got: pd.Series) -> _Plan | None:
    """The plan behind a base-rate row, going by its Brier score alone."""
    for plan, row in _base_rows(right).items():
        if close(got["brier"], row[0], 1e-7):
            return plan
    # An unknown shuffle still deals out the same up days between the same numbers of rows.
    base, total = got["p_min"], right.outcomes("all").sum()
    ups = base * len(right.rows("train"))
    rate = (total - ups) / len(right.rows("test"))
    if close(ups, np.round(ups)) and close(got["brier"], base**2 - 2 * base * rate + rate):
        return _Plan(right.case, right.test_size, "shuffled")
    return None


_ADVICE = {
    "shuffled": (
        "shuffled train/test split",
        "Your training days are scattered in time, so the model sees its test days' future. Of "
        "days 1 to 10 with test_size=0.3, train on 1 to 7 and test on 8 to 10. "
        "(`train_test_split` shuffles unless told not to.)",
    ),
    "default size": ("test_size ignored", "You always test on 30%. Use the argument `test_size`."),
    "swapped": (
        "test_size taken for the training share",
        "Of 10 days with test_size=0.3, the first 7 are for training, not the first 3.",
    ),
}
_SLIPS = {
    "scored on the training days": "A model looks good on days that it has seen. Of days 1 to 10 "
    "with test_size=0.3, all three rows are scored on 8 to 10 only.",
    "trained on the test days": "Of days 1 to 10 with test_size=0.3, fit on 1 to 7 only.",
    "hard labels": "`predict` turns a forecast of 0.55 into 1. Use `predict_proba(X)[:, 1]`.",
    "wrong column": "`predict_proba` gives [P(down), P(up)], as in [0.45, 0.55]. Take column 1.",
    "seed ignored": "Pass `seed` on to both of your fitting functions.",
    "n_estimators ignored": "Pass `n_estimators` on to both of your fitting functions.",
    "n_estimators and seed ignored": "Pass both on to each of your fitting functions.",
}


def check_study(exam: Exam) -> None:
    candidates = tuple(Case.draw(exam, _DAYS) for _ in range(24))
    right = _best_plan(candidates, float(exam.rng.choice(_TEST_SIZES)))
    result = exam.call(*right.case.days(0, _DAYS), test_size=right.test_size, **right.case.options)
    table = as_table(result, reference.COLUMNS)
    if any(list(table.index).count(row) != 1 for row in _ROWS):
        advice = f"Label the rows {_ROWS}, once each. Yours are {list(table.index)[:6]}."
        raise Mistake("wrong row labels", advice)

    recognised = _recognise(right, table.loc["base_rate"])
    plan = recognised or right
    slips: dict[str, set[str]] = {}  # Of the forest rows that could be explained.
    for row in _ROWS[1:]:
        for found, expected in _forest_rows(plan, row):
            if close(table.loc[row, "brier"], expected[0]):
                slips[row] = found
                break
    if not recognised and not slips:
        raise _wrong_row(table, "base_rate", right.base_row(), right)
    made = set().union(*slips.values())
    if plan.scored_on != "test":
        made.add("scored on the training days")

    def refuse(*names: str) -> None:
        for name in made.intersection(names):
            raise Mistake(name, _SLIPS[name])

    with exam.award(5, "trains on the earlier days"):
        if plan.split != "in order":
            raise Mistake(*_ADVICE[plan.split])
    with exam.award(4, "tests on days that the models never saw"):
        refuse("scored on the training days", "trained on the test days")
    with exam.award(3, "the base_rate row"):
        if plan.base_from != "train":
            advice = (
                "Nobody knows the test days' share of ups in advance. With y = [1, 1, 1, 0, 0] and "
                "test_size=0.4 the forecast is 1.0, the mean of the first three."
            )
            raise Mistake("base rate taken from the test days", advice)
        # The base-rate row of an unknown shuffle has been vouched for by its own arithmetic.
        if plan.split != "shuffled" and not close(table.loc["base_rate"], plan.base_row()):
            raise _wrong_row(table, "base_rate", plan.base_row(), right)
    for row in _ROWS[1:]:
        with exam.award(2, f"the {row} row"):
            if row not in slips and plan.split == "shuffled":
                raise Mistake(*_ADVICE["shuffled"])
            wanted = slips.get(row, set())
            options = (scores for found, scores in _forest_rows(plan, row) if found == wanted)
            expected = next(options, []) or next(_forest_rows(plan, row))[1]
            if not close(table.loc[row], expected):
                raise _wrong_row(table, row, expected, right)
    if slips or plan.split == "shuffled":
        with exam.award(2, "scores probabilities of an up day"):
            refuse("hard labels", "wrong column")
            if table.loc["raw", "p_max"] - table.loc["raw", "p_min"] == 1:
                raise Mistake("hard labels", _SLIPS["hard labels"])
        with exam.award(2, "passes n_estimators and seed on"):
            refuse("seed ignored", "n_estimators ignored", "n_estimators and seed ignored")


def _wrong_row(table: pd.DataFrame, row: str, expected: list[float], right: _Plan) -> Mistake:
    gaps = [
        f"{column} is {got:.6f} and should be {value:.6f}"
        for (column, got), value in zip(table.loc[row].items(), expected, strict=True)
        if not close(got, value)
    ]
    options = f"test_size={right.test_size}, n_estimators={right.case.n_estimators}"
    rows = f"{right.case.start}:{right.case.start + _DAYS}"
    call = f"calibration_study(X[{rows}], y[{rows}], {options}, seed={right.case.seed})"
    advice = "Use the sigmoid and 10 bins, and round nothing."
    return Mistake(f"wrong {row} row", f"{advice}\nIn {call}, {'; '.join(gaps)}.")
