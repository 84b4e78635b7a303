"""The reliability table's check."""

from typing import Any

import numpy as np
import pandas as pd

from grader import Exam, Mistake
from grader.results import as_table, close
from stemflow_ext.metrics import reliability_table

from .forecasts import Forecasts, call, draw, shown

_VALUES = ["count", "mean_predicted", "observed_rate"]


def _read_table(value: Any) -> pd.DataFrame:
    """The rows in the order of their bins. Labels that are not numbers become NaN."""
    table = as_table(value, _VALUES, label="bin")
    labels = pd.to_numeric(pd.Series(table.index.to_flat_index()), errors="coerce")
    table = table.reset_index(drop=True).assign(bin=labels)
    return table.sort_values("mean_predicted" if labels.isna().any() else "bin")


def _filled(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["count"] > 0]


def check_table(exam: Exam) -> None:
    rng = exam.rng

    def tables(forecasts: Forecasts, **options: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        got = _read_table(call(exam, *forecasts, **options))
        return got, reliability_table(*forecasts, **options)

    def counts_agree(forecasts: Forecasts, **options: Any) -> bool:
        got, right = tables(forecasts, **options)
        return close(_filled(got)["count"], right["count"])

    def mistake(name: str, advice: str, column: str, y: Any, p: Any, **options: Any) -> Mistake:
        right = reliability_table(y, p, **options)[column]
        example = shown(exam, lambda value: _read_table(value)[column], right, y, p, **options)
        return Mistake(name, f"{advice}\nThe column `{column}`: {example[0].lower()}{example[1:]}")

    small = [0, 1, 1], [0.12, 0.14, 0.83]
    full, right = tables(draw(rng, 10))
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
        sparse, expected = tables(draw(rng, 10, some))
        if len(sparse) > len(_filled(sparse)):
            advice = "A bin with no forecasts gets no row. With `groupby`, pass `observed=True`."
            raise mistake("empty bins kept", advice, "count", *small)
        if not close(sparse["count"], expected["count"]):
            advice = "The edges are 0, 0.1, ..., 1 whatever the data; `pd.cut` must be given them."
            raise mistake("wrong bins", advice, "count", *small)
    with exam.award(2, "numbers the bins from 0"):
        sparse, expected = tables(draw(rng, 10, some))
        if not close(_filled(sparse)["bin"], expected["bin"]):
            advice = (
                "`bin` is the bin's own number, from 0 to n_bins - 1, in a column or the index."
            )
            raise mistake("bins numbered wrongly", advice, "bin", *small)

    # Floats hold eighths exactly, so no rounding can move a forecast across such an edge.
    options, edges = {"n_bins": 10}, [0.5]
    with exam.award(4, "follows n_bins"):
        sizes = [8, int(rng.integers(11, 16))]
        if not all(counts_agree(draw(rng, size), n_bins=size) for size in sizes):
            advice = "Look for a 10 or a 0.1 in your code where `n_bins` belongs."
            raise mistake("n_bins ignored", advice, "count", *small[:1], [0.1, 0.3, 0.8], n_bins=2)
        options, edges = {"n_bins": 8}, [0.125, 0.5, 0.75]

    def with_exact(values: list[float]) -> bool:
        return counts_agree(draw(rng, options["n_bins"], extra=values), **options)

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
