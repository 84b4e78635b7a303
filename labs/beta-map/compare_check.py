"""The comparison's check. Each row is traced to the map and the rows that would explain it."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from grader import Exam, Mistake, StudentError
from grader.leniency import EXACT, as_named_rows, tolerance
from grader.results import close
from grader.rubric import Rubric
from stemflow_ext.calibration import beta_map, fit_beta
from stemflow_ext.metrics import brier_score, log_loss

from .formula_checks import Forecasts, draw_forecasts

_COLUMNS = ["brier", "log_loss"]
_POINTS = {"raw": 1, "sigmoid": 2, "isotonic": 2, "beta": 2}
# The sigmoid and the beta map come from an optimiser, so their tolerance is wider.
_TOLERANCE = {"raw": 1e-4, "sigmoid": 1e-3, "isotonic": 1e-4, "beta": 3e-3}
_ADVICE = {
    "maps fitted on the test rows": "A map looks good on rows that it has seen: given p=[0.2, 0.7] "
    "and y=[0, 1], the isotonic map scores a perfect 0 on them. Fit on p and y only.",
    "scored on the fitting rows": "A map looks good on rows that it has seen: given p=[0.2, 0.7] "
    "and y=[0, 1], the isotonic map scores a perfect 0 on them. Score on p_test and y_test.",
    "penalised sigmoid": "The default C=1 flattens the curve: on the example above it sends 0.9 "
    "to 0.56, not 0.75. Pass `C=1e6`.",
    "sigmoid on the log-odds": "That is a beta map with a = b. The sigmoid's input is p itself: "
    "0.9, not logit(0.9) = 2.2.",
    "hard labels": "`predict` turns a forecast of 0.55 into 1. Use `predict_proba(...)[:, 1]`.",
    "ridge ignored": "Pass `ridge` on to `fit_beta`. On the example above, ridge=0 sends 0.9 to "
    "0.75, and the default of 100 to 0.897.",
    "wrong brier": "It is a mean over the test rows. For y=[1, 1] and p=[0.1, 0.9] it is 0.41.",
    "wrong log_loss": "It is a mean over the test rows. For y=[1, 1] and p=[0.1, 0.9] it is 1.204.",
    "NaN outside the range": "Fitted on p=[0.2, 0.7], `IsotonicRegression()` maps 0.9 to NaN. Pass "
    '`out_of_bounds="clip"`.',
}
# Under the name of a row: the slip in its map, the slip in its rows, and the scores that follow.
_Explanations = dict[str, list[tuple[str, str, np.ndarray]]]


def _mapped(
    fitting: Forecasts, new: np.ndarray, ridge: float
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each row's forecasts for `new`: first the right ones, then those after a slip."""
    p, y = fitting

    def sigmoid(x: np.ndarray, at: np.ndarray, target: np.ndarray, C: float) -> np.ndarray:
        model = LogisticRegression(C=C)
        model.fit(np.r_[x, x][:, None], np.repeat([1, 0], len(x)), np.r_[target, 1 - target])
        return np.asarray(model.predict_proba(at[:, None])[:, 1])

    plain = sigmoid(p, new, y, 1e6)
    # Platt's own sigmoid, which scikit-learn's calibrator fits, softens the outcomes a little.
    softened = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / (len(y) - y.sum() + 2))
    yield "raw", "", new
    yield "sigmoid", "", plain
    yield "sigmoid", "", sigmoid(p, new, softened, 1e6)
    yield "sigmoid", "penalised sigmoid", sigmoid(p, new, y, 1)
    yield "sigmoid", "sigmoid on the log-odds", sigmoid(logit(p), logit(new), y, 1e6)
    yield "sigmoid", "hard labels", 1.0 * (plain > 0.5)
    yield "isotonic", "", IsotonicRegression(out_of_bounds="clip").fit(p, y).predict(new)
    yield "beta", "", beta_map(new, fit_beta(p, y, ridge=ridge).theta)
    yield "beta", "ridge ignored", beta_map(new, fit_beta(p, y).theta)


def _explanations(fitting: Forecasts, test: Forecasts, ridge: int) -> _Explanations:
    found: _Explanations = {row: [] for row in _POINTS}
    for leak, fitted_on, (p, y) in (
        ("", fitting, test),
        ("maps fitted on the test rows", test, test),
        ("scored on the fitting rows", fitting, fitting),
    ):
        for row, slip, g in _mapped(fitted_on, p, ridge):
            found[row].append((slip, leak, np.array([brier_score(y, g), log_loss(y, g)])))
    return found


@lru_cache(maxsize=8)
def _discriminating_case(seed: int) -> tuple[Forecasts, Forecasts, int, _Explanations]:
    """Fitting rows, test rows and a ridge on which no slip in a map comes near the right scores."""
    rng = np.random.default_rng(seed)
    while True:
        shift = rng.uniform(0.8, 1.4) * rng.choice([-1, 1])
        fitting, test = (draw_forecasts(rng, n, 1, shift) for n in (60, 80))
        # The widest forecasts were wrong, so the isotonic map never says 0 or 1, where log losses
        # depend on their clip.
        for p, y in fitting, test:
            p[:2], y[:2] = [0.04, 0.96], [1, 0]
        ridge = int(rng.integers(2, 6))
        found = _explanations(fitting, test, ridge)
        if not any(
            close(wrong, right, 2 * _TOLERANCE[row])
            for row, options in found.items()
            for slip, leak, right in options
            if not slip and not leak
            for slip, leak, wrong in options
            if slip and not leak
        ):
            return fitting, test, ridge, found


def _trace(
    table: pd.DataFrame, explanations: _Explanations, columns: np.ndarray, allowed: float
) -> dict[str, tuple[str, str]]:
    """The fewest slips that explain each row, going by the chosen columns."""
    traced = {}
    for row, options in explanations.items():
        got, slack = table.loc[row].to_numpy()[columns], _TOLERANCE[row] + allowed
        fitting = [(s, leak) for s, leak, scores in options if close(got, scores[columns], slack)]
        if fitting:
            traced[row] = min(fitting, key=lambda slips: sum(map(bool, slips)))
    return traced


def check_compare(exam: Exam) -> None:
    def call(fitting: Forecasts, test: Forecasts) -> pd.DataFrame:
        result = exam.call(*fitting, *test, ridge=ridge)
        table = as_named_rows(result, list(_POINTS), _COLUMNS, rubric.label_slips)
        return table[~table.index.duplicated()].reindex(list(_POINTS))

    rubric = Rubric(exam, _ADVICE)
    fitting, test, ridge, explanations = _discriminating_case(int(exam.rng.integers(2**32)))
    table = call(fitting, test)
    rubric.allowed = allowed = tolerance(table)
    # One wrong column should not hide four right maps.
    choices = np.array([[True, True], [True, False], [False, True]])
    traces = [(_trace(table, explanations, columns, allowed), columns) for columns in choices]
    traced, columns = next((trace for trace in traces if len(trace[0]) >= 3), traces[0])

    def unexplained(row: str) -> Mistake:
        if table.loc[row].isna().all():
            return Mistake("wrong row labels", f"Label the rows {list(_POINTS)}; {row} is missing.")
        yours, right = table.loc[row].round(4).tolist(), explanations[row][0][2].round(4).tolist()
        advice = (
            "Compare your code with that row of the task, and try the example above.\n"
            f"On the check's rows, {_COLUMNS} should be {right}; you give {yours}."
        )
        return Mistake(f"wrong {row} row", advice)

    if allowed > EXACT or not columns.all():
        # A guess could come this near, but not also when every outcome is reversed.
        opposite = (fitting[0], 1 - fitting[1]), (test[0], 1 - test[1])
        again = _trace(call(*opposite), _explanations(*opposite, ridge), columns, allowed)
        verified = "raw" in traced and "raw" in again
    else:
        verified = "raw" in traced or "isotonic" in traced  # These two need no optimiser.
    if not verified:
        raise unexplained("raw")
    for row, points in _POINTS.items():
        with exam.award(points, f"the {row} row"):
            if row not in traced:
                raise unexplained(row)
            if slip := traced[row][0]:
                raise rubric.mistake(slip)
    if traced.keys() == {"raw"}:
        return
    with exam.award(2, "both scores"):
        rubric.expect(columns.all(), f"wrong {_COLUMNS[columns.argmin()]}")
    leak = max(leak for _, leak in traced.values())
    rubric.award(3, "fits on p and y, and scores on the test rows", leak)
    with exam.award(2, "maps forecasts outside the range of p"):
        wider = np.r_[exam.rng.uniform([0.001, 0.97], [0.03, 0.999]), test[0][2:]]
        try:
            gaps = call(fitting, (wider, test[1])).isna() & table.notna()
        except StudentError as failure:
            raise rubric.mistake("NaN outside the range", f"\n{failure.advice}") from None
        rubric.expect(not gaps.any(axis=None), "NaN outside the range")
    rubric.award_form("uses the given labels, and keeps every digit")
