"""The study's check.

The base-rate row gives away which days were used for what. The two forest rows are then marked
on those same days, so that one wrong split is paid for once.
"""

from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from grader import Exam, Mistake
from grader.leniency import (
    EXACT,
    as_named_rows,
    expect_labels,
    expect_unrounded,
    tolerance,
)
from grader.results import close

from .forest_checks import Case
from .reference import COLUMNS
from .study_plans import (
    DAYS,
    ROWS,
    TEST_SIZES,
    TREES,
    Explanation,
    Plan,
    base_rows,
    best_plan,
    forest_rows,
)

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


_ROW_ADVICE = {
    "base_rate": "Forecast the mean of y over the training rows for every test row, as in "
    "`np.full(len(y_test), rate)`. (`np.full_like` of whole numbers would make it 0.)",
    "raw": "Fit the forest of part 4 on the training rows, and forecast the test rows.",
    "calibrated": "Fit part 5's model on the training rows with n_estimators, seed and sigmoid.",
}
_COLUMN_ADVICE = {
    "brier": "Call `brier_score(y_test, p)`.",
    "ece": "Call `expected_calibration_error(y_test, p)`: outcomes first, and 10 bins.",
    "p_min": "It is the smallest forecast for a test row.",
    "p_max": "It is the largest forecast for a test row.",
}
Explained = dict[str, Explanation]
# Otherwise each of the judge's threads fits the same forests before any is cached.
_fitting = Lock()


def _read(result: Any, slips: list[str]) -> pd.DataFrame:
    table = as_named_rows(result, ROWS, COLUMNS, slips)
    labels = list(table.index)
    if any(labels.count(row) != 1 for row in ROWS):
        raise Mistake("wrong labels", f"Label the rows {ROWS}, once each. Yours are {labels[:6]}.")
    return table.loc[ROWS]


def _explain_forests(table: pd.DataFrame, plan: Plan, allowed: float, large: bool) -> Explained:
    explained: Explained = {}
    for row in ROWS[1:]:
        got = table.loc[row].to_numpy()
        raw_slips = explained["raw"][0] if "raw" in explained else set()
        ignores_size = row == "raw" or any("n_estimators" in slip for slip in raw_slips)
        for slips, expected in forest_rows(plan, row, large and ignores_size):
            brier, _, low, high = np.abs(got - expected) <= allowed
            # One wrong column should not hide a right forecast, if two other columns agree.
            enough = 3 if allowed > EXACT or "hard labels" in slips else 2
            if sum([brier, low, high]) >= enough:
                explained[row] = slips, expected
                break
    return explained


def _explain(table: pd.DataFrame, right: Plan, allowed: float) -> tuple[Plan | None, Explained]:
    """The plan that the student followed; None stands for a shuffle."""
    base, bases = table.loc["base_rate"], base_rows(right)
    brier_and_rate = base[["brier", "p_min"]].to_numpy()
    fitting = [
        plan
        for plan, (brier, _, rate, _) in bases.items()
        if close(brier_and_rate, [brier, rate], allowed)
    ]
    # Under any shuffle, the up days of the training and test rows add up to the known total.
    rate, ups = base["p_min"], base["p_min"] * len(right.rows("train"))
    later = (right.outcomes("all").sum() - ups) / len(right.rows("test"))
    is_shuffled = (
        allowed == EXACT
        and right not in fitting
        and close(ups, np.round(ups), 1e-4)
        and close(base["brier"], rate**2 + later * (1 - 2 * rate))
    )
    for plan in [*fitting, right]:
        if explained := _explain_forests(
            table, plan, allowed, large=plan in fitting or not is_shuffled
        ):
            if plan in fitting or close(base["p_min"], bases[plan][2], allowed):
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
        right = best_plan(candidates, float(exam.rng.choice(TEST_SIZES)))
    label_slips: list[str] = []
    options = {"test_size": right.test_size, **right.case.options}
    table = _read(exam.call(*right.case.days(0, DAYS), **options), label_slips)
    allowed = tolerance(table)
    with _fitting:
        plan, explained = _explain(table, right, allowed)
    days = f"[{right.case.start}:{right.case.start + DAYS}]"
    call = (
        f"calibration_study(X{days}, y{days}, {', '.join(f'{k}={v}' for k, v in options.items())})"
    )

    def wrong(name: str, advice: str, row: str, column: str, expected: list[float]) -> Mistake:
        got, wanted = table.loc[row, column], expected[COLUMNS.index(column)]
        shown = f"In {call}, {column} of {row} should be {wanted:.6f}; you give {got:.6f}."
        return Mistake(name, f"{advice}\n{shown}")

    def expect_row(row: str) -> None:
        # Nobody can refit a shuffled study's forests, so they need only look like forests.
        varies = row == "base_rate" or 0 <= table.loc[row, "p_min"] <= table.loc[row, "p_max"] <= 1
        if row not in explained and (plan or not varies):
            used = plan or right
            expected = used.base_row() if row == "base_rate" else next(forest_rows(used, row))[1]
            raise wrong(f"wrong {row} row", _ROW_ADVICE[row], row, "p_max", expected)

    def expect_columns(*columns: str) -> None:
        for row, (_, expected) in explained.items():
            for column in columns:
                wanted = expected[COLUMNS.index(column)]
                if not np.isnan(wanted) and not close(table.loc[row, column], wanted, allowed):
                    raise wrong(f"wrong {column}", _COLUMN_ADVICE[column], row, column, expected)

    if plan and not explained:
        expect_unrounded(allowed)
        expect_row("base_rate")
    made = set().union(*(slips for slips, _ in explained.values()))
    if plan and plan.scored_on != "test":
        made.add("scored on the training days")
    if list(table.loc["raw", ["p_min", "p_max"]]) == [0, 1]:
        made.add("hard labels")

    def refuse(*names: str) -> None:
        for name in sorted(made.intersection(names)):
            raise Mistake(name, _SLIPS[name])

    with exam.award(5, "trains on the earlier days"):
        if not plan or plan.split != "in order":
            raise Mistake(*_ADVICE[plan.split if plan else "shuffled"])
    with exam.award(3, "tests on days that the models never saw"):
        refuse("scored on the training days", "trained on the test days")
    with exam.award(2, "the base_rate row"):
        if plan and plan.base_from != "train":
            advice = (
                "Nobody knows the test days' share of ups in advance. With y = [1, 1, 1, 0, 0] and "
                "test_size=0.4 the forecast is 1.0, the mean of the first three."
            )
            raise Mistake("base rate taken from the test days", advice)
        expect_row("base_rate")
    for row in ROWS[1:]:
        with exam.award(2, f"the {row} row"):
            expect_row(row)
    if not plan or explained.keys() - {"base_rate"}:
        with exam.award(2, "scores probabilities of an up day"):
            refuse("hard labels", "wrong column")
        with exam.award(1, "passes n_estimators and seed on"):
            refuse("seed ignored", "n_estimators ignored", "n_estimators and seed ignored")
    with exam.award(2, "fills the four columns"):
        expect_columns(*COLUMNS)
    with exam.award(1, "uses the given labels, and keeps every digit"):
        expect_labels(label_slips)
        expect_unrounded(allowed)
