"""The reliability table's check."""

from typing import Any

import numpy as np
import pandas as pd

from grader import Exam, Mistake
from grader.leniency import expect_labels, expect_unrounded, tolerance, with_columns
from grader.results import as_table, close
from stemflow_ext.metrics import reliability_table

from .forecasts import BIN_RULE, Binning, Columns, Forecasts, binned, call, draw, shown

_VALUES = ["count", "mean_predicted", "observed_rate"]


def _grouped(y: np.ndarray, p: np.ndarray, bins: np.ndarray) -> pd.DataFrame:
    rows = pd.DataFrame({"bin": bins, "y": y, "p": p}).groupby("bin", as_index=False)
    return rows.agg(count=("y", "size"), mean_predicted=("p", "mean"), observed_rate=("y", "mean"))


_WRONG_BINNINGS: dict[str, tuple[Binning, str]] = {
    "edges taken from the data": (
        lambda y, p, n: _grouped(y, p, pd.cut(p, n, labels=False)),
        "The edges are 0, 0.1, ..., 1 whatever the data. Give them to `pd.cut` yourself.",
    ),
    "bins of equal count": (
        lambda y, p, n: _grouped(y, p, pd.qcut(p, n, labels=False, duplicates="drop")),
        "The bins are of equal width: their edges are 0, 0.1, ..., 1.",
    ),
    "one edge too few": (
        lambda y, p, n: reliability_table(y, p, n - 1),
        "Ten bins have eleven edges: `np.linspace(0, 1, n_bins + 1)`.",
    ),
    "last bin left out": (
        lambda y, p, n: reliability_table(y, p, n).query(f"bin < {n - 1}"),
        "The bins are numbered 0 to n_bins - 1, which is `range(n_bins)`.",
    ),
}


class _Tables:
    """The student's tables, beside what their way of binning should give."""

    def __init__(self, exam: Exam) -> None:
        self.exam = exam
        self.slips: list[str] = []
        self.binning: Binning = reliability_table
        self.allowed = 0.0

    def read(self, value: Any) -> Columns:
        """The rows in the order of their bins. Labels that are not numbers become NaN."""
        table = as_table(with_columns(value, _VALUES, self.slips), _VALUES, label="bin")
        labels = np.asarray(pd.to_numeric(table.index.to_flat_index(), errors="coerce"), float)
        rows = np.column_stack([table.to_numpy(), labels])
        order = rows[:, _VALUES.index("mean_predicted")] if np.isnan(labels).any() else labels
        return dict(zip([*_VALUES, "bin"], rows[np.argsort(order)].T, strict=True))

    def get(self, forecasts: Forecasts, **options: Any) -> Columns:
        return self.read(call(self.exam, *forecasts, **options))

    def agreeing(self, got: Columns, forecasts: Forecasts, n_bins: int = 10) -> list[str]:
        got, right = _filled(got), binned(self.binning, forecasts, n_bins)
        return [name for name in _VALUES if close(got[name], right[name], self.allowed)]

    def mistake(self, name: str, advice: str, column: str, y: Any, p: Any, **more: Any) -> Mistake:
        right = reliability_table(y, p, **more)[column]
        example = shown(self.exam, lambda v: self.read(v)[column], right, y, p, column, **more)
        return Mistake(name, advice + example)


def _filled(table: Columns) -> Columns:
    count, *means = (table[name] for name in _VALUES)
    filled = (count > 0) & ~np.isnan(means).any(axis=0)
    return {name: column[filled] for name, column in table.items()}


def check_table(exam: Exam) -> None:
    rng, tables = exam.rng, _Tables(exam)
    mistake = tables.mistake
    small = [0, 1, 1], [0.12, 0.14, 0.83]
    spread = [0, 1, 1, 1, 1], [0.31, 0.33, 0.38, 0.52, 0.95]

    # First learn how the student bins; everything else is then tested on those bins.
    forecasts = draw(rng, 10)
    got = tables.get(forecasts)
    tables.allowed = tolerance([got[name] for name in _VALUES[1:]])
    for wrong_binning in [None, *_WRONG_BINNINGS]:
        if wrong_binning:
            tables.binning = _WRONG_BINNINGS[wrong_binning][0]
        if right_columns := tables.agreeing(got, forecasts):
            break
    else:
        rows = len(got["bin"])
        advice = f"Forecasts in all ten bins gave a table of {rows} rows that fits none of them. "
        advice += "Is your `return` inside the loop?" if rows == 1 else BIN_RULE
        raise mistake("wrong bins", advice, "count", *spread)

    def holds(forecasts: Forecasts, n_bins: int) -> bool:
        agreeing = tables.agreeing(tables.get(forecasts, n_bins=n_bins), forecasts, n_bins)
        return set(agreeing) >= set(right_columns)

    with exam.award(5, "cuts 0 to 1 into equal bins"):
        if wrong_binning:
            raise mistake(wrong_binning, _WRONG_BINNINGS[wrong_binning][1], "count", *spread)
    with exam.award(2, "count"):
        if "count" not in right_columns:
            advice = "It is the number of rows in the bin: of a mask, its sum and not its length."
            raise mistake("wrong counts", advice, "count", *small)
    with exam.award(3, "mean_predicted"):
        if close(_filled(got)["mean_predicted"], (np.arange(10) + 0.5) / 10):
            advice = "Report the mean of the forecasts in the bin, not the middle of the bin."
            raise mistake("bin centres for mean forecasts", advice, "mean_predicted", *small)
        if "mean_predicted" not in right_columns:
            advice = "It is the mean of p over the bin's rows."
            raise mistake("wrong mean forecasts", advice, "mean_predicted", *small)
    with exam.award(2, "observed_rate"):
        if "observed_rate" not in right_columns:
            advice = "It is the mean of y over the bin's rows."
            raise mistake("wrong observed rates", advice, "observed_rate", *small)

    # Bin 1 is always empty, so that rows numbered afresh show.
    few = draw(rng, 10, sorted(rng.choice(np.arange(2, 9), 4, replace=False).tolist()))
    sparse = None
    with exam.award(2, "leaves empty bins out"):
        sparse = tables.get(few)
        if len(sparse["bin"]) > len(_filled(sparse)["bin"]) or not tables.agreeing(sparse, few):
            advice = "A bin with no forecasts gets no row. With `groupby`, pass `observed=True`."
            raise mistake("empty bins kept", advice, "count", *small)
    with exam.award(1, "numbers the bins from 0"):
        sparse, expected = sparse or tables.get(few), binned(tables.binning, few, 10)
        if not close(_filled(sparse)["bin"], expected["bin"]):
            advice = "`bin` is the bin's own number, 0 to n_bins - 1, in a column or the index."
            raise mistake("bins numbered wrongly", advice, "bin", *small)

    # Floats hold eighths exactly, so no rounding can move a forecast across such an edge.
    n_bins, edges = 10, [0.5]
    with exam.award(3, "follows n_bins"):
        if not all(holds(draw(rng, size), size) for size in (8, int(rng.integers(11, 16)))):
            advice = "Look for a 10 or a 0.1 in your code where `n_bins` belongs."
            raise mistake("n_bins ignored", advice, "count", small[0], [0.1, 0.3, 0.8], n_bins=2)
        n_bins, edges = 8, [0.125, 0.5, 0.75]
    with exam.award(2, "p = 0 is in the first bin"):
        if not holds(draw(rng, n_bins, extra=[0.0]), n_bins):
            advice = "0 belongs in the first bin. With `pd.cut`, pass `include_lowest=True`."
            raise mistake("p = 0 dropped or misplaced", advice, "count", [0, 1], [0.0, 0.05])
    with exam.award(2, "p = 1 is in the last bin"):
        if not holds(draw(rng, n_bins, extra=[1.0]), n_bins):
            advice = "1 belongs in the last bin. `int(p * n_bins)` and `np.digitize` overshoot it."
            name = "p = 1 in a bin of its own, or dropped"
            raise mistake(name, advice, "count", [0, 1], [0.95, 1.0])
    with exam.award(1, "a forecast on an edge goes to the bin below"):
        if not holds(draw(rng, n_bins, extra=edges), n_bins):
            raise mistake("edge in the bin above", BIN_RULE, "count", [0, 1], [0.45, 0.5])
    with exam.award(1, "names the columns as asked"):
        expect_labels(tables.slips)
    with exam.award(1, "keeps every digit"):
        if "mean_predicted" in right_columns:
            expect_unrounded(tables.allowed)
