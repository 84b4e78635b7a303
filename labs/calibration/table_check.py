"""The reliability table's check."""

from typing import Any

import numpy as np
import pandas as pd

from grader import Exam, Mistake
from grader.leniency import expect_labels, expect_unrounded, tolerance, with_columns
from grader.results import as_table, close
from grader.rubric import Rubric
from stemflow_ext.metrics import reliability_table

from .forecasts import BIN_RULE, Binning, Columns, Forecasts, binned, call, draw, shown

_VALUES = ["count", "mean_predicted", "observed_rate"]
_SMALL = [0, 1, 1], [0.12, 0.14, 0.83]
_SPREAD = [0, 1, 1, 1, 1], [0.31, 0.33, 0.38, 0.52, 0.95]
_ADVICE = {
    "edges taken from the data": "The edges are 0, 0.1, ..., 1 whatever the data. Give them to "
    "`pd.cut` yourself.",
    "bins of equal count": "The bins are of equal width: their edges are 0, 0.1, ..., 1.",
    "one edge too few": "Ten bins have eleven edges: `np.linspace(0, 1, n_bins + 1)`.",
    "last bin left out": "The bins are numbered 0 to n_bins - 1, which is `range(n_bins)`.",
    "wrong counts": "It is the number of rows in the bin: of a mask, its sum and not its length.",
    "bin centres for mean forecasts": "Report the mean of the bin's forecasts, not its middle.",
    "wrong mean forecasts": "It is the mean of p over the bin's rows.",
    "wrong observed rates": "It is the mean of y over the bin's rows.",
    "empty bins kept": "A bin with no forecasts gets no row. With `groupby`, pass `observed=True`.",
    "bins numbered wrongly": "`bin` is the bin's own number, 0 to n_bins - 1, in a column or the "
    "index.",
    "n_bins ignored": "Look for a 10 or a 0.1 in your code where `n_bins` belongs.",
    "p = 0 dropped or misplaced": "0 belongs in the first bin. With `pd.cut`, pass "
    "`include_lowest=True`.",
    "p = 1 in a bin of its own, or dropped": "1 belongs in the last bin. `int(p * n_bins)` and "
    "`np.digitize` overshoot it.",
    "edge in the bin above": BIN_RULE,
}


def _grouped(y: np.ndarray, p: np.ndarray, bins: np.ndarray) -> pd.DataFrame:
    rows = pd.DataFrame({"bin": bins, "y": y, "p": p}).groupby("bin", as_index=False)
    return rows.agg(count=("y", "size"), mean_predicted=("p", "mean"), observed_rate=("y", "mean"))


_BINNINGS: dict[str, Binning] = {
    "": reliability_table,
    "edges taken from the data": lambda y, p, n: _grouped(y, p, pd.cut(p, n, labels=False)),
    "bins of equal count": lambda y, p, n: _grouped(y, p, pd.qcut(p, n, False, duplicates="drop")),
    "one edge too few": lambda y, p, n: reliability_table(y, p, n - 1),
    "last bin left out": lambda y, p, n: reliability_table(y, p, n).query(f"bin < {n - 1}"),
}


def _filled(table: Columns) -> Columns:
    count, *means = (table[name] for name in _VALUES)
    filled = (count > 0) & ~np.isnan(means).any(axis=0)
    return {name: column[filled] for name, column in table.items()}


def check_table(exam: Exam) -> None:
    def read(value: Any) -> Columns:
        """The rows in the order of their bins. Labels that are not numbers become NaN."""
        table = as_table(with_columns(value, _VALUES, rubric.label_slips), _VALUES, label="bin")
        labels = np.asarray(pd.to_numeric(table.index.to_flat_index(), errors="coerce"), float)
        rows = np.column_stack([table.to_numpy(), labels])
        order = rows[:, _VALUES.index("mean_predicted")] if np.isnan(labels).any() else labels
        return dict(zip([*_VALUES, "bin"], rows[np.argsort(order)].T, strict=True))

    def example(column: str = "count", small: Any = _SMALL, **options: Any) -> str:
        y, p = small
        right = reliability_table(y, p, **options)[column]
        return shown(exam, lambda v: read(v)[column], right, y, p, f"`{column}`", **options)

    def agreeing(got: Columns, slip: str, forecasts: Forecasts, n_bins: int = 10) -> list[str]:
        """The columns that are right, apart from the `slip` in the way of binning."""
        got, right = _filled(got), binned(_BINNINGS[slip], forecasts, n_bins)
        return [name for name in _VALUES if close(got[name], right[name], rubric.allowed)]

    def holds(n_bins: int, *extra: float) -> bool:
        forecasts = draw(rng, n_bins, extra=extra)
        got = read(call(exam, *forecasts, n_bins=n_bins))
        return set(agreeing(got, slip, forecasts, n_bins)) >= set(right_columns)

    # First learn how the student bins; everything else is then tested on those bins.
    rng, rubric = exam.rng, Rubric(exam, _ADVICE, example)
    forecasts = draw(rng, 10)
    got = read(call(exam, *forecasts))
    rubric.allowed = tolerance([got[name] for name in _VALUES[1:]])
    for slip in _BINNINGS:
        if right_columns := agreeing(got, slip, forecasts):
            break
    else:
        rows = len(got["bin"])
        advice = f"Forecasts in all ten bins gave a table of {rows} rows that fits none of them. "
        advice += "Is your `return` inside the loop?" if rows == 1 else BIN_RULE
        raise Mistake("wrong bins", advice + example("count", _SPREAD))
    rubric.award(5, "cuts 0 to 1 into equal bins", slip, "count", _SPREAD)
    with exam.award(2, "count"):
        rubric.expect("count" in right_columns, "wrong counts")
    with exam.award(3, "mean_predicted"):
        are_centres = close(_filled(got)["mean_predicted"], (np.arange(10) + 0.5) / 10)
        rubric.expect(not are_centres, "bin centres for mean forecasts", "mean_predicted")
        rubric.expect("mean_predicted" in right_columns, "wrong mean forecasts", "mean_predicted")
    with exam.award(2, "observed_rate"):
        rubric.expect("observed_rate" in right_columns, "wrong observed rates", "observed_rate")

    # Bin 1 is always empty, so that rows numbered afresh show.
    few = draw(rng, 10, sorted(rng.choice(np.arange(2, 9), 4, replace=False).tolist()))
    sparse = None
    with exam.award(2, "leaves empty bins out"):
        sparse = read(call(exam, *few))
        are_filled = len(sparse["bin"]) == len(_filled(sparse)["bin"])
        rubric.expect(are_filled and agreeing(sparse, slip, few), "empty bins kept")
    with exam.award(1, "numbers the bins from 0"):
        sparse, right = sparse or read(call(exam, *few)), binned(_BINNINGS[slip], few, 10)
        rubric.expect(close(_filled(sparse)["bin"], right["bin"]), "bins numbered wrongly", "bin")

    # Floats hold eighths exactly, so no rounding can move a forecast across such an edge.
    n_bins, edges = 10, [0.5]
    with exam.award(3, "follows n_bins"):
        follows = all(holds(size) for size in (8, int(rng.integers(11, 16))))
        rubric.expect(follows, "n_bins ignored", "count", ([0, 1, 1], [0.1, 0.3, 0.8]), n_bins=2)
        n_bins, edges = 8, [0.125, 0.5, 0.75]
    with exam.award(2, "p = 0 is in the first bin"):
        rubric.expect(holds(n_bins, 0), "p = 0 dropped or misplaced", small=([0, 1], [0.0, 0.05]))
    with exam.award(2, "p = 1 is in the last bin"):
        name = "p = 1 in a bin of its own, or dropped"
        rubric.expect(holds(n_bins, 1), name, small=([0, 1], [0.95, 1.0]))
    with exam.award(1, "a forecast on an edge goes to the bin below"):
        rubric.expect(holds(n_bins, *edges), "edge in the bin above", small=([0, 1], [0.45, 0.5]))
    with exam.award(1, "names the columns as asked"):
        expect_labels(rubric.label_slips)
    with exam.award(1, "keeps every digit"):
        if "mean_predicted" in right_columns:
            expect_unrounded(rubric.allowed)
