"""Checks of the two tables.

Each first finds which formulas the student wrote, on rows that all have a forecast. Gaps are then
tested under those formulas, so that a mistake is named and paid for once.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from grader import Exam, Mistake, StudentError
from grader.leniency import (
    EXACT,
    as_named_rows,
    expect_labels,
    expect_unrounded,
    tolerance,
    with_columns,
)
from grader.results import as_table, close
from stemflow_ext.metrics import brier_score, expected_calibration_error


class _Rows(NamedTuple):
    y: np.ndarray
    p: np.ndarray
    regions: np.ndarray

    def where(self, kept: np.ndarray) -> "_Rows":
        return _Rows(self.y[kept], self.p[kept], self.regions[kept])

    def by_region(self, score: Callable[[np.ndarray, np.ndarray], float]) -> np.ndarray:
        masks = (self.regions == region for region in np.unique(self.regions))
        return np.array([score(self.y[here], self.p[here]) for here in masks])

    @property
    def counts(self) -> np.ndarray:
        return np.unique(self.regions, return_counts=True)[1]

    def eces(self, n_bins: int = 10) -> np.ndarray:
        return self.by_region(lambda y, p: expected_calibration_error(y, p, n_bins))

    def biases(self) -> np.ndarray:
        return self.by_region(lambda y, p: float(np.mean(p - y)))


def _draw(rng: np.random.Generator) -> _Rows:
    """Four regions of unlike sizes. The first is far too high, and the second far too low."""
    sizes = rng.permutation([20, 30, 45, 70]) + rng.integers(5, size=4)
    region = rng.permutation(np.repeat(np.arange(4), sizes))
    p = rng.uniform(np.array([0.5, 0.02, 0.02, 0.02])[region], np.array([1, 0.5, 1, 1])[region])
    y = rng.binomial(1, np.array([0.1, 0.9, 0.5, 0.5])[region])
    return _Rows(y, p, rng.choice(np.arange(10, 99), 4, replace=False)[region])


def _with_gaps(rng: np.random.Generator, p: np.ndarray) -> np.ndarray:
    return np.where(rng.permutation(len(p)) < len(p) // 6, np.nan, p)


def _slip(got: Any, formulas: dict[str, Any], otherwise: str, allowed: float) -> str:
    """The name of the first formula that gives `got`. The right one's name is empty."""
    return next((name for name, value in formulas.items() if close(got, value, allowed)), otherwise)


def _award_form(exam: Exam, label_slips: list[str], allowed: float) -> None:
    with exam.award(1, "uses the given labels, and keeps every digit"):
        expect_labels(label_slips)
        expect_unrounded(allowed)


def _by_label(values: pd.Series) -> str:
    return "{" + ", ".join(f"{key}: {round(x, 4) + 0:g}" for key, x in values.items()) + "}"


def _bias_formulas(rows: _Rows) -> dict[str, np.ndarray]:
    bias = rows.biases()
    return {"": bias, "bias reversed": -bias, "bias unsigned": abs(bias), "percentages": 100 * bias}


def _ece_formulas(rows: _Rows, n_bins: int) -> dict[str, np.ndarray]:
    eces = rows.eces(n_bins)
    pooled = expected_calibration_error(rows.y, rows.p, n_bins)
    return {
        "": eces,
        "pooled ECE in every region": np.full(len(eces), pooled),
        "size of the bias for the ECE": abs(rows.biases()),
        "percentages": 100 * eces,
    }


_REGION_ADVICE = {
    "bias reversed": "The bias is forecast minus outcome, so that positive means too high.",
    "bias unsigned": "Keep the sign: it says whether the forecasts are too high or too low.",
    "wrong bias": "It is the mean of p minus the mean of y over the region's rows.",
    "percentages": "Give fractions: 0.35, not 35.",
    "pooled ECE in every region": "Give the ECE only the rows of the region.",
    "size of the bias for the ECE": "Errors in different bins cancel in the bias, not in the ECE.",
    "wrong ECE": "It is `expected_calibration_error` of the region's rows.",
    "wrong counts": "Give each region one row, and count its rows with a forecast. If regions are "
    "missing, see that `return` comes after your loop, not inside it.",
    "regions mislabelled": "`region` holds each region's own label, in a column or the index.",
    "n_bins ignored": "Pass `n_bins` on to `expected_calibration_error`.",
    "NaN not left out": "Drop the rows where `np.isnan(p)` first. Don't count or fill them.",
    "empty region kept": "A region in which every forecast is NaN gets no row.",
}
_SMALL = [1, 0, 0, 1, 1], [0.25, 0.75, 0.35, 0.15, 0.15], [7, 7, 4, 9, 9]


def check_regions(exam: Exam) -> None:
    rng, columns = exam.rng, ["count", "bias", "ece"]
    label_slips: list[str] = []

    def call(rows: _Rows, **options: int) -> pd.DataFrame:
        result = with_columns(exam.call(*rows, **options), ["region", *columns], label_slips)
        return as_table(result, columns, label="region")

    def aligned(table: pd.DataFrame, rows: _Rows) -> pd.DataFrame:
        """The table in the order of the regions. No two are of one size, so counts tell."""
        if close(np.sort(table["count"]), np.sort(rows.counts)):
            return table.sort_values("count").iloc[rows.counts.argsort().argsort()]
        return table[~table.index.duplicated()].reindex(np.unique(rows.regions))

    def mistake(name: str, column: str, p: list[float] = _SMALL[1], n_bins: int = 10) -> Mistake:
        small = _Rows(*map(np.array, (_SMALL[0], p, _SMALL[2])))
        kept = small.where(~np.isnan(small.p))
        right = {"count": kept.counts, "bias": kept.biases(), "ece": kept.eces(n_bins)}[column]
        try:
            yours = f"you give {_by_label(call(small, n_bins=n_bins)[column])}"
        except Mistake as failure:
            yours = f"yours fails ({failure.name})"
        expected = _by_label(pd.Series(right, np.unique(kept.regions)))
        if yours == f"you give {expected}":
            return Mistake(name, _REGION_ADVICE[name])
        return Mistake(
            name,
            f"{_REGION_ADVICE[name]}\nWith y={_SMALL[0]}, p={p}, regions={_SMALL[2]} and "
            f"n_bins={n_bins}, `{column}` by region should be {expected}; {yours}.",
        )

    rows = _draw(rng)
    table = aligned(call(rows), rows)
    counted = close(table["count"], rows.counts)
    allowed = tolerance(table)
    bias = _slip(table["bias"], _bias_formulas(rows), "wrong bias", allowed)
    ece = _slip(table["ece"], _ece_formulas(rows, 10), "wrong ECE", allowed)
    if not counted and bias and ece:
        raise mistake("wrong counts", "count")
    with exam.award(2, "counts each region's rows"):
        if not counted:
            raise mistake("wrong counts", "count")
    with exam.award(2, "labels the regions"):
        if not close(pd.to_numeric(table.index, errors="coerce"), np.unique(rows.regions)):
            raise mistake("regions mislabelled", "count")
    with exam.award(3, "the bias"):
        if bias:
            raise mistake(bias, "bias")
    with exam.award(5, "the ECE"):
        if ece not in ("", bias):  # Percentages are paid for above.
            raise mistake(ece, "ece")
    with exam.award(2, "follows n_bins"):
        if ece == "wrong ECE":
            raise mistake(ece, "ece")
        finer = aligned(call(rows, n_bins=23), rows)["ece"]
        if not close(finer, _ece_formulas(rows, 23)[ece], allowed):
            raise mistake("n_bins ignored", "ece", n_bins=1)

    def as_if_dropped(missing: np.ndarray) -> bool:
        """Whether NaN forecasts give what the student's own code gives without those rows."""
        try:
            got = call(rows._replace(p=np.where(missing, np.nan, rows.p)))
        except StudentError:
            return False
        return close(got.sort_values("bias"), call(rows.where(~missing)).sort_values("bias"))

    scattered = as_if_dropped(np.isnan(_with_gaps(rng, rows.p)))
    with exam.award(3, "leaves out rows without a forecast"):
        if not scattered:
            raise mistake("NaN not left out", "count", [0.25, np.nan, 0.35, 0.15, 0.15])
    with exam.award(2, "leaves out regions without a forecast"):
        if not as_if_dropped(rows.regions == rng.choice(rows.regions)):
            name = "empty region kept" if scattered else "NaN not left out"
            raise mistake(name, "count", [0.25, 0.75, 0.35, np.nan, np.nan])
    _award_form(exam, label_slips, allowed)


_COLUMNS = ["brier", "ece", "regional_ece"]
_COMPARISON_ADVICE = {
    "wrong Brier score": "It is `brier_score(y, p)`: 0.1875",
    "wrong pooled ECE": "It is `expected_calibration_error(y, p)` of all the rows together: 0",
    "regions unweighted": "Weight each region's ECE by its count. That gives 0.375, not 0.5,",
    "pooled ECE for the regional": "Average the regions' own ECEs. That gives 0.375, not 0,",
    "wrong regional ECE": "It is the mean of the regions' ECEs, weighted by their counts: 0.375",
}


def _comparison_formulas(models: list[_Rows]) -> dict[str, dict[str, Any]]:
    """For each column, every model's score under the right formula and under each slip."""
    pooled = [expected_calibration_error(rows.y, rows.p) for rows in models]
    regional = [(rows.eces(), rows.counts) for rows in models]
    return {
        "brier": {"": [brier_score(rows.y, rows.p) for rows in models]},
        "ece": {"": pooled},
        "regional_ece": {
            "": [np.average(eces, weights=counts) for eces, counts in regional],
            "regions unweighted": [eces.mean() for eces, _ in regional],
            "pooled ECE for the regional": pooled,
        },
    }


def check_compare(exam: Exam) -> None:
    rng = exam.rng
    rows = _draw(rng)
    names = [f"model {letter}" for letter in rng.choice(list("ABCDEFGH"), 3, replace=False)]
    label_slips: list[str] = []

    def call(forecasts: list[np.ndarray]) -> pd.DataFrame:
        by_name = dict(zip(names, forecasts, strict=True))
        result = exam.call(rows.y, by_name, rows.regions)
        table = as_named_rows(result, list(by_name), _COLUMNS, label_slips)
        if any(list(table.index).count(name) != 1 for name in names):
            advice = f"Label the rows {names}, once each. Yours are {list(table.index)[:6]}."
            raise Mistake("wrong row labels", advice)
        return table.loc[names]

    forecasts = [rows.p**power for power in rng.uniform([0.5, 0.9, 1.5], [0.7, 1.1, 2])]
    table = call(forecasts)
    allowed = tolerance(table)
    formulas = _comparison_formulas([rows._replace(p=p) for p in forecasts])
    unknown = ["wrong Brier score", "wrong pooled ECE", "wrong regional ECE"]
    slips = {
        column: _slip(table[column], formulas[column], otherwise, allowed)
        for column, otherwise in zip(_COLUMNS, unknown, strict=True)
    }
    known = {column: slip for column, slip in slips.items() if slip not in unknown}
    if allowed > EXACT and len(known) == 1:  # One rounded column could match by coincidence.
        expect_unrounded(allowed)
    for (column, slip), points in zip(slips.items(), [2, 2, 4], strict=True):
        with exam.award(points, f"the column {column}"):
            if slip:
                example = "for y=[1, 0, 0, 0], forecasts of 0.25 and regions=[1, 2, 2, 2]."
                raise Mistake(slip, f"{_COMPARISON_ADVICE[slip]} {example}")
    if not known:
        return

    def scored_as(got: pd.DataFrame, models: list[_Rows]) -> bool:
        expected = _comparison_formulas(models)
        return all(
            close(got[column], expected[column][slip], allowed) for column, slip in known.items()
        )

    with exam.award(6, "scores every model on the rows that all of them forecast"):
        models = [rows._replace(p=_with_gaps(rng, p)) for p in forecasts]
        common = ~np.isnan(np.sum([model.p for model in models], axis=0))
        example = "Of the forecasts [0.2, nan, 0.6] and [nan, 0.5, 0.7], only the last row counts."
        try:
            table = call([model.p for model in models])
        except StudentError as failure:
            raise Mistake("NaN not left out", f"{example}\n{failure.advice}") from None
        if not scored_as(table, [model.where(common) for model in models]):
            if scored_as(table, [model.where(~np.isnan(model.p)) for model in models]):
                advice = "A model could score better by giving no forecast for the difficult rows."
                raise Mistake("each model on its own rows", f"{advice} {example}")
            raise Mistake("NaN not left out", f"Drop such rows; don't fill them in. {example}")
    _award_form(exam, label_slips, allowed)
