"""Checks of the two tables.

Each first finds which formulas the student wrote, on rows that all have a forecast. Gaps are then
tested under those formulas, so that a mistake is named and paid for once.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from grader import Exam, StudentError
from grader.leniency import expect_unrounded, tolerance, with_columns
from grader.results import as_table, close, contrast
from grader.rubric import Rubric
from stemflow_ext.metrics import brier_score, expected_calibration_error

_FORM = "uses the given labels, and keeps every digit"


def _draw(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """y, p and four regions of unlike sizes. The first is far too high, the second far too low."""
    sizes = rng.permutation([20, 30, 45, 70]) + rng.integers(5, size=4)
    region = rng.permutation(np.repeat(np.arange(4), sizes))
    p = rng.uniform(np.array([0.5, 0.02, 0.02, 0.02])[region], np.array([1, 0.5, 1, 1])[region])
    y = rng.binomial(1, np.array([0.1, 0.9, 0.5, 0.5])[region])
    return y, p, rng.choice(np.arange(10, 99), 4, replace=False)[region]


def _gaps(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.permutation(rows) < rows // 6


def _by_region(
    y: np.ndarray, p: np.ndarray, regions: np.ndarray, n_bins: int = 10
) -> dict[str, np.ndarray]:
    """The columns of the right table."""
    labels, counts = np.unique(regions[~np.isnan(p)], return_counts=True)
    masks = [(regions == label) & ~np.isnan(p) for label in labels]
    biases = [np.mean(p[here] - y[here]) for here in masks]
    eces = [expected_calibration_error(y[here], p[here], n_bins) for here in masks]
    return {"region": labels, "count": counts, "bias": np.array(biases), "ece": np.array(eces)}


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


def check_regions(exam: Exam) -> None:
    def call(*rows: np.ndarray, **options: int) -> pd.DataFrame:
        result = with_columns(exam.call(*rows, **options), list(right), rubric.label_slips)
        return as_table(result, ["count", "bias", "ece"], label="region")

    def aligned(table: pd.DataFrame) -> pd.DataFrame:
        """The table in the order of the regions. No two are of one size, so counts tell."""
        if close(np.sort(table["count"]), np.sort(right["count"])):
            return table.sort_values("count").iloc[right["count"].argsort().argsort()]
        return table[~table.index.duplicated()].reindex(right["region"])

    def example(column: str, p: Any = (0.25, 0.75, 0.35, 0.15, 0.15), n: int = 10) -> str:
        y, regions = [1, 0, 0, 1, 1], [7, 7, 4, 9, 9]
        small = np.array(y), np.array(p), np.array(regions)
        table = _by_region(*small, n)
        given = f"y={y}, p={list(p)}, regions={regions} and n_bins={n},"
        wanted = dict(zip(table["region"], table[column], strict=True))
        subject = f"`{column}` by region"
        return contrast(given, wanted, lambda: call(*small, n_bins=n)[column].to_dict(), subject)

    def ece_formulas(n_bins: int) -> dict[str, np.ndarray]:
        eces = _by_region(y, p, regions, n_bins)["ece"]
        return {
            "": eces,
            "pooled ECE in every region": np.full(4, expected_calibration_error(y, p, n_bins)),
            "size of the bias for the ECE": abs(right["bias"]),
            "percentages": 100 * eces,
        }

    def as_if_dropped(missing: np.ndarray) -> bool:
        """Whether NaN forecasts give what the student's own code gives without those rows."""
        try:
            got = call(y, np.where(missing, np.nan, p), regions)
        except StudentError:
            return False
        without = call(y[~missing], p[~missing], regions[~missing])
        return close(got.sort_values("bias"), without.sort_values("bias"))

    rng, rubric = exam.rng, Rubric(exam, _REGION_ADVICE, example)
    y, p, regions = _draw(rng)
    right = _by_region(y, p, regions)
    table = aligned(call(y, p, regions))
    rubric.allowed, b = tolerance(table), right["bias"]
    biases = {"": b, "bias reversed": -b, "bias unsigned": abs(b), "percentages": 100 * b}
    bias = rubric.identify(table["bias"], biases, "wrong bias")
    ece = rubric.identify(table["ece"], ece_formulas(10), "wrong ECE")
    counted = close(table["count"], right["count"])
    rubric.expect(counted or not bias or not ece, "wrong counts", "count")
    with exam.award(2, "counts each region's rows"):
        rubric.expect(counted, "wrong counts", "count")
    with exam.award(2, "labels the regions"):
        labels = pd.to_numeric(table.index, errors="coerce")
        rubric.expect(close(labels, right["region"]), "regions mislabelled", "count")
    rubric.award(3, "the bias", bias, "bias")
    rubric.award(5, "the ECE", "" if ece == bias else ece, "ece")  # Percentages are paid for above.
    with exam.award(2, "follows n_bins"):
        rubric.expect(ece != "wrong ECE", ece, "ece")
        finer = aligned(call(y, p, regions, n_bins=23))["ece"]
        follows = close(finer, ece_formulas(23)[ece], rubric.allowed)
        rubric.expect(follows, "n_bins ignored", "ece", n=1)
    scattered = as_if_dropped(_gaps(rng, len(p)))
    with exam.award(3, "leaves out rows without a forecast"):
        rubric.expect(scattered, "NaN not left out", "count", [0.25, np.nan, 0.35, 0.15, 0.15])
    with exam.award(2, "leaves out regions without a forecast"):
        name = "empty region kept" if scattered else "NaN not left out"
        is_left_out = as_if_dropped(regions == rng.choice(regions))
        rubric.expect(is_left_out, name, "count", [0.25, 0.75, 0.35, np.nan, np.nan])
    rubric.award_form(_FORM)


_COLUMNS = ["brier", "ece", "regional_ece"]
_COMPARISON_ADVICE = {
    "wrong Brier score": "It is `brier_score(y, p)`: 0.1875",
    "wrong pooled ECE": "It is `expected_calibration_error(y, p)` of all the rows together: 0",
    "regions unweighted": "Weight each region's ECE by its count. That gives 0.375, not 0.5,",
    "pooled ECE for the regional": "Average the regions' own ECEs. That gives 0.375, not 0,",
    "wrong regional ECE": "It is the mean of the regions' ECEs, weighted by their counts: 0.375",
    "NaN not left out": "Drop the rows that lack a forecast; don't fill them in.",
    "each model on its own rows": "A model could score better by giving no forecast for the "
    "difficult rows.",
}


def _comparison_formulas(y: np.ndarray, models: Any, regions: np.ndarray) -> dict[str, Any]:
    """For each column, every model's score under the right formula and under each slip."""
    known = [(y[~np.isnan(p)], p[~np.isnan(p)]) for p in models]
    pooled = [expected_calibration_error(*rows) for rows in known]
    tables = [_by_region(y, p, regions) for p in models]
    return {
        "brier": {"": [brier_score(*rows) for rows in known]},
        "ece": {"": pooled},
        "regional_ece": {
            "": [np.average(table["ece"], weights=table["count"]) for table in tables],
            "regions unweighted": [table["ece"].mean() for table in tables],
            "pooled ECE for the regional": pooled,
        },
    }


def check_compare(exam: Exam) -> None:
    def call(models: np.ndarray) -> pd.DataFrame:
        result = exam.call(y, dict(zip(names, models, strict=True)), regions)
        return rubric.rows(result, names, _COLUMNS)

    rng, rubric = exam.rng, Rubric(exam, _COMPARISON_ADVICE)
    y, p, regions = _draw(rng)
    names = [f"model {letter}" for letter in rng.choice(list("ABCDEFGH"), 3, replace=False)]
    models = np.array([p**power for power in rng.uniform([0.5, 0.9, 1.5], [0.7, 1.1, 2])])
    table, formulas = call(models), _comparison_formulas(y, models, regions)
    rubric.allowed = tolerance(table)
    unknown = ["wrong Brier score", "wrong pooled ECE", "wrong regional ECE"]
    slips = {
        column: rubric.identify(table[column], formulas[column], otherwise)
        for column, otherwise in zip(_COLUMNS, unknown, strict=True)
    }
    known = {column: slip for column, slip in slips.items() if slip not in unknown}
    if len(known) == 1:  # One rounded column could match by coincidence.
        expect_unrounded(rubric.allowed)
    example = " for y=[1, 0, 0, 0], forecasts of 0.25 and regions=[1, 2, 2, 2]."
    for (column, slip), points in zip(slips.items(), [2, 2, 4], strict=True):
        rubric.award(points, f"the column {column}", slip, example)
    if not known:
        return

    def is_scored_without(missing: ArrayLike) -> bool:
        expected = _comparison_formulas(y, np.where(missing, np.nan, models), regions)
        return all(close(table[key], expected[key][known[key]], rubric.allowed) for key in known)

    with exam.award(6, "scores every model on the rows that all of them forecast"):
        missing = np.array([_gaps(rng, len(y)) for _ in models])
        example = " Of the forecasts [0.2, nan, 0.6] and [nan, 0.5, 0.7], only the last row counts."
        try:
            table = call(np.where(missing, np.nan, models))
        except StudentError as failure:
            raise rubric.mistake("NaN not left out", f"{example}\n{failure.advice}") from None
        if not is_scored_without(missing.any(axis=0)):
            rubric.expect(is_scored_without(missing), "NaN not left out", example)
            raise rubric.mistake("each model on its own rows", example)
    rubric.award_form(_FORM)
