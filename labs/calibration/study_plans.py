"""The study as it should be done, and as each usual mistake would do it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from . import reference
from .forest_checks import Case

# At 240 days every usual split formula gives the same rows, for these sizes and for 0.3.
DAYS, TEST_SIZES = 240, (0.25, 0.375)
TREES = 3  # With fewer, most stretches have a forecast on the edge of a bin.
ROWS = ["base_rate", "raw", "calibrated"]
# Some slips, and the row that they would give.
Explanation = tuple[set[str], list[float]]


@dataclass(frozen=True)
class Plan:
    """Which days a study used for what. The defaults are right."""

    case: Case
    test_size: float
    split: str = "in order"
    scored_on: str = "test"
    base_from: str = "train"

    def rows(self, role: str) -> np.ndarray:
        days = np.arange(DAYS)
        size = {"default size": 0.3, "swapped": 1 - self.test_size}.get(self.split, self.test_size)
        train, test = np.split(days, [reference.training_days(DAYS, size)])
        return np.asarray({"train": train, "test": test, "all": days}[role])

    def outcomes(self, role: str) -> np.ndarray:
        return np.asarray(self.case.days(0, DAYS)[1])[self.rows(role)]

    def base_row(self) -> list[float]:
        y = self.outcomes(self.scored_on)
        return reference.scores(y, np.full(len(y), self.outcomes(self.base_from).mean()))


@lru_cache(maxsize=256)
def _forecasts(plan: Plan, row: str, trained_on: str, n_estimators: int, seed: int) -> np.ndarray:
    """Forecasts for all the days, from the model of one row."""
    X, y = plan.case.days(0, DAYS)
    train = plan.rows(trained_on)
    model = (reference.forest if row == "raw" else reference.calibrated)(n_estimators, seed)
    return np.asarray(model.fit(X.iloc[train], y.iloc[train]).predict_proba(X)[:, 1])


def _on_an_edge(p: np.ndarray) -> bool:
    """Whether float noise could decide a forecast's bin. The ECE is then not compared."""
    return bool(np.abs(p * 10 - np.round(p * 10)).min() < 1e-5)


def forest_rows(plan: Plan, row: str, large: bool = False) -> Iterator[Explanation]:
    """The row as it should be, and then as each combination of usual slips would make it.

    Only with `large` do they include forests of the default size, which are slow to fit.
    """
    trees, seed = plan.case.n_estimators, plan.case.seed
    yield from _scored(plan, row, "", "train", trees, seed)
    yield from _scored(plan, row, "seed ignored", "train", trees, 0)
    yield from _scored(plan, row, "trained on the test days", "all", trees, seed)
    if large:
        yield from _scored(plan, row, "n_estimators ignored", "train", 100, seed)
        yield from _scored(plan, row, "n_estimators and seed ignored", "train", 100, 0)


@lru_cache(maxsize=256)
def _scored(plan: Plan, row: str, slip: str, *fit: str | int) -> list[Explanation]:
    every_day = _forecasts(Plan(plan.case, plan.test_size, plan.split), row, *fit)
    explanations = []
    for role in dict.fromkeys([plan.scored_on, "test", "train"]):
        p, y = every_day[plan.rows(role)], plan.outcomes(role)
        slips = {slip, "" if role == "test" else "scored on the training days"}
        for form, q in (("", p), ("hard labels", 1.0 * (p > 0.5)), ("wrong column", 1 - p)):
            brier, ece, *extremes = reference.scores(y, q)
            scores = [brier, np.nan if _on_an_edge(q) else ece, *extremes]
            explanations.append(((slips | {form}) - {""}, scores))
    return explanations


@lru_cache(maxsize=8)
def best_plan(candidates: tuple[Case, ...], test_size: float) -> Plan:
    """A stretch on which mistakes show clearly and rounding cannot."""

    def drift(plan: Plan) -> float:
        return float(abs(plan.outcomes("train").mean() - plan.outcomes("test").mean()))

    def is_clear(plan: Plan) -> bool:
        size = plan.case.n_estimators, plan.case.seed
        p = np.r_[*(_forecasts(plan, row, "train", *size)[plan.rows("test")] for row in ROWS[1:])]
        # A base rate of one half would score the same on any days, and so give nothing away.
        return not _on_an_edge(p) and plan.outcomes("train").mean() != 0.5

    plans = sorted((Plan(case, test_size) for case in candidates), key=drift, reverse=True)
    return next(filter(is_clear, plans), plans[0])


@lru_cache(maxsize=8)
def base_rows(right: Plan) -> dict[Plan, list[float]]:
    splits = ("in order", "default size", "swapped")
    choices = product(splits, ("test", "train", "all"), ("train", "test", "all"))
    plans = [Plan(right.case, right.test_size, *choice) for choice in choices]
    return {plan: plan.base_row() for plan in plans}
