"""Checks of the Brier score and the ECE."""

from itertools import product
from typing import Any

import numpy as np

from grader import Exam
from grader.leniency import EXACT, tolerance
from grader.results import as_number, close
from grader.rubric import Rubric
from stemflow_ext.metrics import brier_score, expected_calibration_error, reliability_table

from .forecasts import BIN_RULE, Columns, Forecasts, binned, call, draw, shown

_BRIER_ADVICE = {
    "wrong Brier score": "Square each gap p - y, then take the mean.",
    "hard labels": "Score the probabilities themselves, not rounded to 0 or 1.",
    "absolute error": "You take |p - y|. The Brier score squares the gap.",
    "sum instead of mean": "Divide the total by the number of days.",
    "not the plain mean": "No root, no factor and no n - 1: just the mean.",
}


def check_brier(exam: Exam) -> None:
    def example() -> str:
        return shown(exam, as_number, 0.1, [1, 0], [0.8, 0.4], "it")

    def is_one_of(*candidates: Any) -> bool:
        return any(close(got, candidate, rubric.allowed) for candidate in candidates)

    poor, p = draw(exam.rng, 5)
    # Two scores far apart, so that no one number can pass for both.
    outcomes, n = [poor, (p > 0.5).astype(int)], len(p)
    got = [as_number(call(exam, y, p)) for y in outcomes]
    rubric = Rubric(exam, _BRIER_ADVICE, example, tolerance(got))
    squared = np.array([brier_score(y, p) for y in outcomes])
    absolute = np.array([np.abs(p - y).mean() for y in outcomes])
    rubric.expect(not is_one_of([brier_score(y, p > 0.5) for y in outcomes]), "hard labels")
    is_squared = is_one_of(squared, squared * n, squared * n / (n - 1), squared**0.5, 2 * squared)
    rubric.expect(is_squared or is_one_of(absolute, absolute * n), "wrong Brier score")
    with exam.award(5, "squares each gap"):
        rubric.expect(is_squared, "absolute error")
    with exam.award(4, "averages over the days"):
        rubric.expect(not is_one_of(squared * n, absolute * n), "sum instead of mean")
        rubric.expect(is_one_of(squared, absolute), "not the plain mean")
    rubric.award_form()


_ECE_ADVICE = {
    "wrong ECE": "Sum count / n times |observed_rate - mean_predicted| over the bins, for n days.",
    "ECE unweighted": "Multiply each bin's gap by count / n: a bin of 300 days outweighs one of 3.",
    "ECE squared": "The ECE takes absolute gaps, not squared ones.",
    "ECE signed": "Take the absolute value in each bin, or too high here cancels too low there.",
    "bin centres for mean forecasts": "Compare the observed rate with the bin's mean forecast, not "
    "its middle.",
    "n_bins ignored": "Pass `n_bins` on to wherever the bins are made.",
    "empty bins kept": "An empty bin adds nothing, and the edges do not depend on the data.",
    "p = 0 dropped or misplaced": BIN_RULE,
    "p = 1 in a bin of its own, or dropped": BIN_RULE,
    "edge in the bin above": BIN_RULE,
}
# What an ECE's formula compares with, its gaps and its weights. The first of each is right.
_AIMS = "mean", "centre"
_GAPS = "absolute", "signed", "reversed", "absolute last", "squared"
_WEIGHTS = "count", "equal", "per bin", "none", "total"


def _ece_as(table: Columns, n_bins: int, aim: str, gaps: str, weights: str) -> float:
    forecast = table["mean_predicted"] if aim == "mean" else (table["bin"] + 0.5) / n_bins
    gap, count = table["observed_rate"] - forecast, table["count"]
    flat = {"equal": 1 / len(count), "per bin": 1 / n_bins, "none": 1}
    weight = flat.get(weights, count / count.sum() if weights == "count" else count)
    total = np.sum(weight * {"absolute": np.abs(gap), "squared": gap**2}.get(gaps, gap))
    return float({"reversed": -total, "absolute last": abs(total)}.get(gaps, total))


def _formula_inputs(rng: np.random.Generator) -> list[Forecasts]:
    """Two inputs on which each choice changes the ECE by more than rounding could, for any seed.

    The forecasts lie near the top of their bins. In the first input, large bins have large gaps
    of both signs; in the second, every bin's forecast is too high.
    """
    is_large = np.arange(10) % 3 == 0
    bins = np.repeat(np.arange(10), 2 * rng.integers(2, 5, 10) * (1 + 3 * is_large))
    p = (bins + rng.uniform(0.8, 0.98, len(bins))) / 10
    is_high = bins >= 5
    is_alternate = np.arange(len(bins)) % 2 == 1
    order, outcomes = rng.permutation(len(p)), [is_high != is_large[bins], is_high & is_alternate]
    return [(y.astype(int)[order], p[order]) for y in outcomes]


def _on_edges(rng: np.random.Generator, n_bins: int, values: list[float]) -> Forecasts:
    """Forecasts at `values` that were wrong, each in a bin whose other days err the other way.

    The two errors cancel only if they share a bin, so any other binning changes the ECE.
    """
    y, p = [], []
    for value in values:
        own_bin = max(0, int(value * n_bins) - 1)
        others = (own_bin + rng.uniform(0.3, 0.7, rng.integers(3, 7))) / n_bins
        p += [value, *others]
        y += [int(value < 0.5), *[int(value >= 0.5)] * len(others)]
    return np.array(y), np.array(p)


def check_ece(exam: Exam) -> None:
    def example(y: Any = (1, 1, 0, 0), p: Any = (0.22, 0.24, 0.26, 0.84), **options: Any) -> str:
        right = expected_calibration_error(y, p, **options)
        return shown(exam, as_number, right, list(y), list(p), "it", **options)

    def matching(got: float, forecasts: Forecasts, n_bins: int = 10) -> list[tuple[str, str, str]]:
        table = binned(reliability_table, forecasts, n_bins)
        return [f for f in formulas if abs(got - _ece_as(table, n_bins, *f)) <= rubric.allowed]

    def holds(forecasts: Forecasts, n_bins: int = 10) -> bool:
        return bool(matching(as_number(call(exam, *forecasts, n_bins=n_bins)), forecasts, n_bins))

    # First learn which formula the student uses; the binning is then tested under that formula.
    rng, formulas = exam.rng, list(product(_AIMS, _GAPS, _WEIGHTS))
    inputs = _formula_inputs(rng)
    got = [as_number(call(exam, *forecasts)) for forecasts in inputs]
    rubric = Rubric(exam, _ECE_ADVICE, example, tolerance(got))
    for value, forecasts in zip(got, inputs, strict=True):
        formulas = matching(value, forecasts)
    rubric.expect(formulas and got[0] != got[1], "wrong ECE")
    aim, gaps, weights = formulas[0]
    with exam.award(4, "weights each bin by its share of the days"):
        rubric.expect(weights == "count", "ECE unweighted")
    with exam.award(3, "takes the absolute gap in each bin"):
        rubric.expect(gaps != "squared", "ECE squared")
        rubric.expect(gaps == "absolute", "ECE signed")
    with exam.award(2, "compares with the mean forecast"):
        rubric.expect(aim == "mean", "bin centres for mean forecasts")
    n_bins, edges = 10, [0.5]
    with exam.award(2, "follows n_bins"):
        # The residuals alternate in sign from bin to bin, so other bins give another ECE.
        follows = all(holds(draw(rng, size), size) for size in (8, 23))
        rubric.expect(follows, "n_bins ignored", [1, 0], [0.15, 0.45], n_bins=2)
        n_bins, edges = 8, [0.125, 0.5, 0.875]
    with exam.award(1, "copes with empty bins"):
        rubric.expect(holds(draw(rng, 10, [1, 2, 6, 7])), "empty bins kept")
    with exam.award(2, "bins p = 0, p = 1 and edges as the table does"):
        for values, name, *small in (
            ([0.0], "p = 0 dropped or misplaced", [1, 0], [0.0, 0.05]),
            ([1.0], "p = 1 in a bin of its own, or dropped", [0, 1], [1.0, 0.95]),
            (edges, "edge in the bin above", [1, 0], [0.45, 0.5]),
        ):
            rubric.expect(holds(_on_edges(rng, n_bins, values), n_bins), name, *small)
    if formulas[0] != ("mean", "absolute", "count") and rubric.allowed > EXACT:
        exam.give(1, "rounds its result, which costs a point only once the formula is right")
    else:
        rubric.award_form()
