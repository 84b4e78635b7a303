"""The study's check.

The base-rate row gives away which days were used for what. The two forest rows are then marked
on those same days, so that one wrong split is paid for once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from threading import Lock

import numpy as np
import pandas as pd

from grader import Exam
from grader.leniency import EXACT, expect_unrounded, tolerance
from grader.results import close
from grader.rubric import Rubric

from . import reference
from .forest_checks import Case
from .reference import COLUMNS

# At 240 days every usual split formula gives the same rows, for these sizes and for 0.3.
DAYS, TEST_SIZES = 240, (0.25, 0.375)
TREES = 3  # With fewer, most stretches have a forecast on the edge of a bin.
ROWS = ["base_rate", "raw", "calibrated"]
_SPLITS = "", "test_size ignored", "test_size taken for the training share"
_ADVICE = {
    "shuffled train/test split": "Your training days are scattered in time, so the model sees its "
    "test days' future. Of days 1 to 10 with test_size=0.3, train on 1 to 7 and test on 8 to 10. "
    "(`train_test_split` shuffles unless told not to.)",
    "test_size ignored": "You always test on 30%. Use the argument `test_size`.",
    "test_size taken for the training share": "Of 10 days with test_size=0.3, the first 7 are for "
    "training, not the first 3.",
    "scored on the training days": "A model looks good on days that it has seen. Of days 1 to 10 "
    "with test_size=0.3, all three rows are scored on 8 to 10 only.",
    "trained on the test days": "Of days 1 to 10 with test_size=0.3, fit on 1 to 7 only.",
    "base rate taken from the test days": "Nobody knows the test days' share of ups in advance. "
    "With y = [1, 1, 1, 0, 0] and test_size=0.4 the forecast is 1.0, the mean of the first three.",
    "hard labels": "`predict` turns a forecast of 0.55 into 1. Use `predict_proba(X)[:, 1]`.",
    "wrong column": "`predict_proba` gives [P(down), P(up)], as in [0.45, 0.55]. Take column 1.",
    "seed ignored": "Pass `seed` on to both of your fitting functions.",
    "n_estimators ignored": "Pass `n_estimators` on to both of your fitting functions.",
    "n_estimators and seed ignored": "Pass both on to each of your fitting functions.",
    "wrong base_rate row": "Forecast the mean of y over the training rows for every test row, as "
    "in `np.full(len(y_test), rate)`. (`np.full_like` of whole numbers would make it 0.)",
    "wrong raw row": "Fit the forest of part 4 on the training rows, and forecast the test rows.",
    "wrong calibrated row": "Fit part 5's model on the training rows with n_estimators, seed and "
    "sigmoid.",
    "wrong brier": "Call `brier_score(y_test, p)`.",
    "wrong ece": "Call `expected_calibration_error(y_test, p)`: outcomes first, and 10 bins.",
    "wrong p_min": "It is the smallest forecast for a test row.",
    "wrong p_max": "It is the largest forecast for a test row.",
}
# Some slips, and the row that they would give.
Explanation = tuple[set[str], list[float]]
Explained = dict[str, Explanation]
# Otherwise each of the judge's threads fits the same forests before any is cached.
_fitting = Lock()


@dataclass(frozen=True)
class Plan:
    """Which days a study used for what. The defaults are right."""

    case: Case
    test_size: float
    split: str = ""  # The name of a mistake in the size of the split.
    scored_on: str = "test"
    base_from: str = "train"

    def rows(self, role: str) -> np.ndarray:
        days = np.arange(DAYS)
        sizes = dict(zip(_SPLITS, [self.test_size, 0.3, 1 - self.test_size], strict=True))
        train, test = np.split(days, [reference.training_days(DAYS, sizes[self.split])])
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


def _forest_rows(plan: Plan, row: str, large: bool = False) -> Iterator[Explanation]:
    """The row as it should be, and then as each combination of usual slips would make it.

    Only with `large` do they include forests of the default size, which are slow to fit.
    """
    trees, seed = plan.case.n_estimators, plan.case.seed
    fits = {
        "": ("train", trees, seed),
        "seed ignored": ("train", trees, 0),
        "trained on the test days": ("all", trees, seed),
    }
    if large:
        fits["n_estimators ignored"] = "train", 100, seed
        fits["n_estimators and seed ignored"] = "train", 100, 0
    for slip, role in product(fits, dict.fromkeys([plan.scored_on, "test", "train"])):
        every_day = _forecasts(Plan(plan.case, plan.test_size, plan.split), row, *fits[slip])
        p, y = every_day[plan.rows(role)], plan.outcomes(role)
        slips = {slip, "" if role == "test" else "scored on the training days"}
        for form, q in (("", p), ("hard labels", 1.0 * (p > 0.5)), ("wrong column", 1 - p)):
            brier, ece, *extremes = reference.scores(y, q)
            yield (slips | {form}) - {""}, [brier, np.nan if _on_an_edge(q) else ece, *extremes]


@lru_cache(maxsize=8)
def _best_plan(candidates: tuple[Case, ...], test_size: float) -> Plan:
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
def _base_rows(right: Plan) -> dict[Plan, list[float]]:
    choices = product(_SPLITS, ("test", "train", "all"), ("train", "test", "all"))
    plans = [Plan(right.case, right.test_size, *choice) for choice in choices]
    return {plan: plan.base_row() for plan in plans}


def _explain_forests(table: pd.DataFrame, plan: Plan, allowed: float, large: bool) -> Explained:
    explained: Explained = {}
    for row in ROWS[1:]:
        got = table.loc[row].to_numpy()
        raw_slips = explained["raw"][0] if "raw" in explained else set()
        ignores_size = row == "raw" or any("n_estimators" in slip for slip in raw_slips)
        for slips, expected in _forest_rows(plan, row, large and ignores_size):
            brier, _, low, high = np.abs(got - expected) <= allowed
            # One wrong column should not hide a right forecast, if two other columns agree.
            enough = 3 if allowed > EXACT or "hard labels" in slips else 2
            if sum([brier, low, high]) >= enough:
                explained[row] = slips, expected
                break
    return explained


def _explain(table: pd.DataFrame, right: Plan, allowed: float) -> tuple[Plan | None, Explained]:
    """The plan that the student followed; None stands for a shuffle."""
    (brier, _, rate, _), bases = table.loc["base_rate"], _base_rows(right)
    # Of a base_rate row, every second column is compared: the Brier score and the rate.
    fitting = [plan for plan, row in bases.items() if close([brier, rate], row[::2], allowed)]
    # Under any shuffle, the up days of the training and test rows add up to the known total.
    ups = rate * len(right.rows("train"))
    later = (right.outcomes("all").sum() - ups) / len(right.rows("test"))
    is_shuffled = (
        allowed == EXACT
        and right not in fitting
        and close(ups, np.round(ups), 1e-4)
        and close(brier, rate**2 + later * (1 - 2 * rate))
    )
    for plan in [*fitting, right]:
        large = plan in fitting or not is_shuffled
        if explained := _explain_forests(table, plan, allowed, large):
            if close(rate, bases[plan][2], allowed):
                explained["base_rate"] = set(), bases[plan]
            return plan, explained
    if is_shuffled:
        return None, {}
    if allowed > EXACT:
        return right, {}  # A rounded base rate alone could match by coincidence.
    return (fitting[0], {"base_rate": (set(), bases[fitting[0]])}) if fitting else (right, {})


def check_study(exam: Exam) -> None:
    candidates = tuple(Case.draw(exam, DAYS, TREES) for _ in range(24))
    with _fitting:
        right = _best_plan(candidates, float(exam.rng.choice(TEST_SIZES)))
    rubric, options = Rubric(exam, _ADVICE), {"test_size": right.test_size, **right.case.options}
    table = rubric.rows(exam.call(*right.case.days(0, DAYS), **options), ROWS, COLUMNS)
    rubric.allowed = tolerance(table)
    with _fitting:
        plan, explained = _explain(table, right, rubric.allowed)

    def shown(row: str, column: str, wanted: float) -> str:
        days = f"[{right.case.start}:{right.case.start + DAYS}]"
        given = ", ".join(f"{key}={value}" for key, value in options.items())
        return (
            f"\nIn calibration_study(X{days}, y{days}, {given}), {column} of {row} should be "
            f"{wanted:.6f}; you give {table.loc[row, column]:.6f}."
        )

    def expect_row(row: str) -> None:
        # Nobody can refit a shuffled study's forests, so they need only look like forests.
        varies = row == "base_rate" or 0 <= table.loc[row, "p_min"] <= table.loc[row, "p_max"] <= 1
        if row not in explained and (plan or not varies):
            used = plan or right
            expected = used.base_row() if row == "base_rate" else next(_forest_rows(used, row))[1]
            raise rubric.mistake(f"wrong {row} row", shown(row, "p_max", expected[-1]))

    if plan and not explained:
        expect_unrounded(rubric.allowed)
        expect_row("base_rate")
    made = set().union(*(slips for slips, _ in explained.values()))
    if plan and plan.scored_on != "test":
        made.add("scored on the training days")
    if list(table.loc["raw", ["p_min", "p_max"]]) == [0, 1]:
        made.add("hard labels")

    def award_unless(points: int, title: str, *names: str) -> None:
        rubric.award(points, title, min(made.intersection(names), default=""))

    split = plan.split if plan else "shuffled train/test split"
    rubric.award(5, "trains on the earlier days", split)
    leaks = "scored on the training days", "trained on the test days"
    award_unless(3, "tests on days that the models never saw", *leaks)
    with exam.award(2, "the base_rate row"):
        rubric.expect(not plan or plan.base_from == "train", "base rate taken from the test days")
        expect_row("base_rate")
    for row in ROWS[1:]:
        with exam.award(2, f"the {row} row"):
            expect_row(row)
    if not plan or explained.keys() - {"base_rate"}:
        award_unless(2, "scores probabilities of an up day", "hard labels", "wrong column")
        ignored = "seed ignored", "n_estimators ignored", "n_estimators and seed ignored"
        award_unless(1, "passes n_estimators and seed on", *ignored)
    with exam.award(2, "fills the four columns"):
        for row, (_, expected) in explained.items():
            for column, got, wanted in zip(COLUMNS, table.loc[row], expected, strict=True):
                if not np.isnan(wanted) and not close(got, wanted, rubric.allowed):
                    raise rubric.mistake(f"wrong {column}", shown(row, column, wanted))
    rubric.award_form("uses the given labels, and keeps every digit")
