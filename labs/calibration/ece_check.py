"""The ECE's check."""

from typing import Any

import numpy as np

from grader import Exam, Mistake
from grader.leniency import EXACT, expect_unrounded, tolerance
from grader.results import as_number, close
from stemflow_ext.metrics import expected_calibration_error, reliability_table

from .forecasts import BIN_RULE, Columns, Forecasts, binned, call, draw, shown


def _ece_as(table: Columns, n_bins: int, weights: str, gaps: str, aim: str) -> float:
    """The ECE with the given choices, of which "count", "absolute" and "mean" are right."""
    forecast = table["mean_predicted"] if aim == "mean" else (table["bin"] + 0.5) / n_bins
    gap, count = table["observed_rate"] - forecast, table["count"]
    flat = {"equal": 1 / len(count), "per bin": 1 / n_bins, "none": 1}
    weight = flat.get(weights, count / count.sum() if weights == "count" else count)
    total = np.sum(weight * {"absolute": np.abs(gap), "squared": gap**2}.get(gaps, gap))
    return float({"reversed": -total, "absolute last": abs(total)}.get(gaps, total))


_ECE_CHOICES = [
    (weights, gaps, aim)
    for aim in ("mean", "centre")
    for gaps in ("absolute", "signed", "reversed", "absolute last", "squared")
    for weights in ("count", "equal", "per bin", "none", "total")
]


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
    rng = exam.rng
    small = [1, 1, 0, 0], [0.22, 0.24, 0.26, 0.84]

    def mistake(name: str, advice: str, y: Any, p: Any, **options: Any) -> Mistake:
        right = expected_calibration_error(y, p, **options)
        return Mistake(name, advice + shown(exam, as_number, right, y, p, **options))

    def matching(choices: list[Any], got: float, forecasts: Forecasts, n_bins: int) -> list[Any]:
        columns = binned(reliability_table, forecasts, n_bins)
        return [c for c in choices if close(got, _ece_as(columns, n_bins, *c), allowed)]

    def fitting(choices: list[Any], forecasts: Forecasts, n_bins: int = 10) -> list[Any]:
        return matching(
            choices, as_number(call(exam, *forecasts, n_bins=n_bins)), forecasts, n_bins
        )

    # First learn which formula the student uses; the binning is then tested under that formula.
    inputs = _formula_inputs(rng)
    got = [as_number(call(exam, *forecasts)) for forecasts in inputs]
    allowed, choices = tolerance(got), _ECE_CHOICES if got[0] != got[1] else []
    for value, forecasts in zip(got, inputs, strict=True):
        choices = matching(choices, value, forecasts, 10)
    if not choices:
        advice = "Sum count / n times |observed_rate - mean_predicted| over the bins, for n days."
        raise mistake("wrong ECE", advice, *small)
    weights, gaps, aim = choices[0]
    with exam.award(4, "weights each bin by its share of the days"):
        if weights != "count":
            advice = "Multiply each bin's gap by count / n: a bin of 300 days outweighs one of 3."
            raise mistake("ECE unweighted", advice, *small)
    with exam.award(3, "takes the absolute gap in each bin"):
        if gaps == "squared":
            raise mistake("ECE squared", "The ECE takes absolute gaps, not squared ones.", *small)
        if gaps != "absolute":
            advice = "Take the absolute value in each bin, or too high here cancels too low there."
            raise mistake("ECE signed", advice, *small)
    with exam.award(2, "compares with the mean forecast"):
        if aim != "mean":
            advice = "Compare the observed rate with the bin's mean forecast, not its middle."
            raise mistake("bin centres for mean forecasts", advice, *small)
    n_bins, edges = 10, [0.5]
    with exam.award(2, "follows n_bins"):
        # The residuals alternate in sign from bin to bin, so other bins give another ECE.
        if not all(fitting(choices, draw(rng, n), n_bins=n) for n in (8, 23)):
            advice = "Pass `n_bins` on to wherever the bins are made."
            raise mistake("n_bins ignored", advice, [1, 0], [0.15, 0.45], n_bins=2)
        n_bins, edges = 8, [0.125, 0.5, 0.875]
    with exam.award(1, "copes with empty bins"):
        if not fitting(choices, draw(rng, 10, [1, 2, 6, 7])):
            advice = "An empty bin adds nothing, and the edges do not depend on the data."
            raise mistake("empty bins kept", advice, *small)
    with exam.award(2, "bins p = 0, p = 1 and edges as the table does"):
        for values, name, *example in (
            ([0.0], "p = 0 dropped or misplaced", [1, 0], [0.0, 0.05]),
            ([1.0], "p = 1 in a bin of its own, or dropped", [0, 1], [1.0, 0.95]),
            (edges, "edge in the bin above", [1, 0], [0.45, 0.5]),
        ):
            if not fitting(choices, _on_edges(rng, n_bins, values), n_bins):
                raise mistake(name, BIN_RULE, *example)
    if choices[0] != _ECE_CHOICES[0] and allowed > EXACT:
        exam.give(1, "rounds its result, which costs a point only once the formula is right")
    else:
        with exam.award(1, "keeps every digit"):
            expect_unrounded(allowed)
