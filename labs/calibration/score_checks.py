"""Checks of the Brier score, the reliability table and the ECE.

Each input isolates one thing that can go wrong, so that a mistake is named and paid for once.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from grader import Exam, Mistake, StudentError
from grader.results import as_number, as_table, close
from stemflow_ext.metrics import brier_score, expected_calibration_error, reliability_table

Forecasts = tuple[np.ndarray, np.ndarray]
Table = pd.DataFrame
_VALUES = ["count", "mean_predicted", "observed_rate"]


def _call(exam: Exam, y: Sequence[int] | np.ndarray, p: Any, **options: int) -> Any:
    """Send arrays, as the lab says; code that was written for Series gets those instead."""
    try:
        return exam.call(np.asarray(y), np.asarray(p), **options)
    except StudentError as first:
        try:
            return exam.call(pd.Series(y), pd.Series(p), **options)
        except StudentError:
            raise first from None


def _forecasts(
    rng: np.random.Generator, n_bins: int, bins: Sequence[int] = (), extra: Sequence[float] = ()
) -> Forecasts:
    """Forecasts well inside `bins` (default: all), too high in some and too low in others.

    `extra` holds exact values to add. No two bins hold equally many.
    """
    used = np.array(bins or range(n_bins))
    bin_of_row = np.repeat(used, 5 + rng.permutation(len(used)))
    p = (bin_of_row + rng.uniform(0.05, 0.95, len(bin_of_row))) / n_bins
    leans_up = np.isin(bin_of_row, used[::2])
    y = rng.random(len(p)) < np.where(leans_up, 0.8, 0.2)
    # The lowest bin is too low and the highest too high, so that signed gaps do cancel.
    y[bin_of_row == used[0]], y[bin_of_row == used[-1]] = True, False
    repeated = np.repeat(extra, rng.integers(2, 5, len(extra)))
    order = rng.permutation(len(p) + len(repeated))
    return np.r_[y, repeated > 0.5].astype(int)[order], np.r_[p, repeated][order]


def _shown(
    exam: Exam, read: Callable[[Any], Any], right: Any, y: list[int], p: list[float], **options: int
) -> str:
    """What the student's function makes of a small input, beside the right answer."""
    given = ", ".join([f"y={y}", f"p={p}", *(f"{key}={value}" for key, value in options.items())])
    try:
        yours = f"you give {np.round(read(_call(exam, y, p, **options)), 4).tolist()}"
    except Mistake as failure:
        yours = f"yours {failure.name}"
    return f"With {given} it should be {np.round(right, 4).tolist()}; {yours}."


def check_brier(exam: Exam) -> None:
    y, p = _forecasts(exam.rng, 5)
    got, right = as_number(_call(exam, y, p)), brier_score(y, p)
    absolute, n = float(np.abs(p - y).mean()), len(y)

    def mistake(name: str, advice: str) -> Mistake:
        return Mistake(name, f"{advice}\n{_shown(exam, as_number, 0.1, [1, 0], [0.8, 0.4])}")

    if close(got, brier_score(y, p > 0.5)):
        raise mistake("hard labels", "Score the probabilities themselves, not rounded to 0 or 1.")
    squared = [right, right * n, right * n / (n - 1), right**0.5, 2 * right]
    if not any(close(got, value) for value in [*squared, absolute, absolute * n]):
        if abs(got - right) <= 0.005:
            raise mistake("rounded result", "Return the score as it is, without rounding it.")
        raise mistake("wrong Brier score", "Square each gap p - y, then take the mean.")
    with exam.award(5, "squares each gap"):
        if close(got, absolute) or close(got, absolute * n):
            raise mistake("absolute error", "You take |p - y|. The Brier score squares the gap.")
    with exam.award(5, "averages over the days"):
        if close(got, right * n) or close(got, absolute * n):
            raise mistake("sum instead of mean", "Divide the total by the number of days.")
        if not close(got, right) and not close(got, absolute):
            raise mistake("not the plain mean", "No root, no factor and no n - 1: just the mean.")


def _read_table(value: Any) -> Table:
    """The rows in the order of their bins. Labels that are not numbers become NaN."""
    table = as_table(value, _VALUES, label="bin")
    labels = pd.to_numeric(pd.Series(table.index.to_flat_index()), errors="coerce")
    table = table.reset_index(drop=True).assign(bin=labels)
    return table.sort_values("mean_predicted" if labels.isna().any() else "bin")


def _filled(table: Table) -> Table:
    return table[table["count"] > 0]


def check_table(exam: Exam) -> None:
    rng = exam.rng

    def tables(forecasts: Forecasts, **options: int) -> tuple[Table, Table]:
        got = _read_table(_call(exam, *forecasts, **options))
        return got, reliability_table(*forecasts, **options)

    def counts_agree(forecasts: Forecasts, **options: int) -> bool:
        got, right = tables(forecasts, **options)
        return close(_filled(got)["count"], right["count"])

    def mistake(name: str, advice: str, column: str, y: Any, p: Any, **options: int) -> Mistake:
        right = reliability_table(y, p, **options)[column]
        shown = _shown(exam, lambda value: _read_table(value)[column], right, y, p, **options)
        return Mistake(name, f"{advice}\nThe column `{column}`: {shown[0].lower()}{shown[1:]}")

    small = [0, 1, 1], [0.12, 0.14, 0.83]
    full, right = tables(_forecasts(rng, 10))
    got = _filled(full)
    if not close(got["count"], right["count"]):
        advice = (
            "The bins are ten equal slices of 0 to 1, whatever the data. `pd.cut(p, 10)` and "
            "`pd.qcut` take their edges from the data, so give `pd.cut` the edges yourself."
        )
        raise mistake("wrong bins", advice, "count", [0, 1, 1, 1], [0.31, 0.33, 0.38, 0.52])
    exam.give(5, "counts the forecasts in each bin")
    with exam.award(3, "mean_predicted"):
        if close(got["mean_predicted"], (right["bin"] + 0.5) / 10):
            advice = "Report the mean of the forecasts in the bin, not the middle of the bin."
            raise mistake("bin centres for mean forecasts", advice, "mean_predicted", *small)
        if not close(got["mean_predicted"], right["mean_predicted"]):
            advice = "It is the mean of p over the bin's rows, not rounded."
            raise mistake("wrong mean forecasts", advice, "mean_predicted", *small)
    with exam.award(3, "observed_rate"):
        if not close(got["observed_rate"], right["observed_rate"]):
            advice = "It is the mean of y over the bin's rows, not rounded."
            raise mistake("wrong observed rates", advice, "observed_rate", *small)

    some = sorted(rng.choice(np.arange(1, 9), 4, replace=False).tolist())
    with exam.award(2, "leaves empty bins out"):
        sparse, expected = tables(_forecasts(rng, 10, some))
        if len(sparse) > len(_filled(sparse)):
            advice = "A bin with no forecasts gets no row. With `groupby`, pass `observed=True`."
            raise mistake("empty bins kept", advice, "count", *small)
        if not close(sparse["count"], expected["count"]):
            advice = "The edges are 0, 0.1, ..., 1 whatever the data; `pd.cut` must be given them."
            raise mistake("wrong bins", advice, "count", *small)
    with exam.award(2, "numbers the bins from 0"):
        sparse, expected = tables(_forecasts(rng, 10, some))
        if not close(_filled(sparse)["bin"], expected["bin"]):
            advice = (
                "`bin` is the bin's own number, from 0 to n_bins - 1, in a column or the index."
            )
            raise mistake("bins numbered wrongly", advice, "bin", *small)

    # Floats hold eighths exactly, so no rounding can move a forecast across such an edge.
    options, edges = {"n_bins": 10}, [0.5]
    with exam.award(4, "follows n_bins"):
        sizes = [8, int(rng.integers(11, 16))]
        if not all(counts_agree(_forecasts(rng, size), n_bins=size) for size in sizes):
            advice = "Look for a 10 or a 0.1 in your code where `n_bins` belongs."
            raise mistake("n_bins ignored", advice, "count", *small[:1], [0.1, 0.3, 0.8], n_bins=2)
        options, edges = {"n_bins": 8}, [0.125, 0.5, 0.75]

    def with_exact(values: list[float]) -> bool:
        return counts_agree(_forecasts(rng, options["n_bins"], extra=values), **options)

    with exam.award(2, "p = 0 is in the first bin"):
        if not with_exact([0.0]):
            advice = "0 belongs in the first bin. With `pd.cut`, pass `include_lowest=True`."
            raise mistake("p = 0 dropped or misplaced", advice, "count", [0, 1], [0.0, 0.05])
    with exam.award(2, "p = 1 is in the last bin"):
        if not with_exact([1.0]):
            advice = "1 belongs in the last bin. `int(p * n_bins)` and `np.digitize` overshoot it."
            name = "p = 1 in a bin of its own, or dropped"
            raise mistake(name, advice, "count", [0, 1], [0.95, 1.0])
    with exam.award(2, "a forecast on an edge goes to the bin below"):
        if not with_exact(edges):
            advice = "Bin k holds k/n < p <= (k+1)/n, so an edge belongs to the bin below it."
            raise mistake("edge in the bin above", advice, "count", [0, 1], [0.45, 0.5])


def _ece_as(y: np.ndarray, p: np.ndarray, n_bins: int, weights: str, gaps: str, aim: str) -> float:
    """The ECE with the given choices, of which "count", "absolute" and "mean" are right."""
    table = reliability_table(y, p, n_bins)
    forecast = table["mean_predicted"] if aim == "mean" else (table["bin"] + 0.5) / n_bins
    gap = (table["observed_rate"] - forecast).to_numpy()
    weight = {
        "count": table["count"].to_numpy() / len(y),
        "total": table["count"].to_numpy(),
        "equal": 1 / len(table),
        "per bin": 1 / n_bins,
        "none": 1,
    }[weights]
    total = np.sum(weight * {"absolute": np.abs(gap), "squared": gap**2}.get(gaps, gap))
    return float({"reversed": -total, "absolute last": abs(total)}.get(gaps, total))


_ECE_CHOICES = [
    (weights, gaps, aim)
    for aim in ("mean", "centre")
    for gaps in ("absolute", "signed", "reversed", "absolute last", "squared")
    for weights in ("count", "equal", "per bin", "none", "total")
]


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

    def mistake(name: str, advice: str, y: Any, p: Any, **options: int) -> Mistake:
        right = expected_calibration_error(y, p, **options)
        return Mistake(name, f"{advice}\n{_shown(exam, as_number, right, y, p, **options)}")

    def fitting(choices: list[Any], forecasts: Forecasts, **options: int) -> list[Any]:
        got, n_bins = as_number(_call(exam, *forecasts, **options)), options.get("n_bins", 10)
        if choices[0] == _ECE_CHOICES[0] and close(got, _ece_as(*forecasts, n_bins, *choices[0])):
            return choices[:1]
        return [choice for choice in choices if close(got, _ece_as(*forecasts, n_bins, *choice))]

    # First learn which formula the student uses; the binning is then tested under that formula.
    choices = fitting(_ECE_CHOICES, _forecasts(rng, 10))
    if not choices:
        advice = "Sum count / n times |observed_rate - mean_predicted| over the bins. Don't round."
        raise mistake("wrong ECE", advice, *small)
    weights, gaps, aim = choices[0]
    with exam.award(4, "weights each bin by its share of the days"):
        if weights != "count":
            advice = "Multiply each bin's gap by count / n: a bin of 300 days outweighs one of 3."
            raise mistake("ECE unweighted", advice, *small)
    with exam.award(4, "takes the absolute gap in each bin"):
        if gaps == "squared":
            raise mistake("ECE squared", "The ECE takes absolute gaps, not squared ones.", *small)
        if gaps != "absolute":
            advice = "Take the absolute value in each bin, or too high here cancels too low there."
            raise mistake("ECE signed", advice, *small)
    with exam.award(2, "compares with the mean forecast"):
        if aim != "mean":
            advice = "Compare the observed rate with the bin's mean forecast, not its middle."
            raise mistake("bin centres for mean forecasts", advice, *small)
    options, edges = {"n_bins": 10}, [0.5]
    with exam.award(2, "follows n_bins"):
        # Fine bins alternate in lean, so coarser or finer ones give another ECE.
        if not all(fitting(choices, _forecasts(rng, n), n_bins=n) for n in (8, 23)):
            advice = "Pass `n_bins` on to wherever the bins are made."
            raise mistake("n_bins ignored", advice, [1, 0], [0.15, 0.45], n_bins=2)
        options, edges = {"n_bins": 8}, [0.125, 0.5, 0.875]
    with exam.award(1, "copes with empty bins"):
        if not fitting(choices, _forecasts(rng, 10, [1, 2, 6, 7])):
            advice = "An empty bin adds nothing, and the edges do not depend on the data."
            raise mistake("empty bins kept", advice, *small)
    with exam.award(2, "bins p = 0, p = 1 and edges as the table does"):
        for values, name, y, p in (
            ([0.0], "p = 0 dropped or misplaced", [1, 0], [0.0, 0.05]),
            ([1.0], "p = 1 in a bin of its own, or dropped", [0, 1], [1.0, 0.95]),
            (edges, "edge in the bin above", [1, 0], [0.45, 0.5]),
        ):
            if not fitting(choices, _on_edges(rng, options["n_bins"], values), **options):
                raise mistake(name, "Bin k holds k/n < p <= (k+1)/n, and 0 is in the first.", y, p)
