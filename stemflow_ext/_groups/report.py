"""One report on the calibration of a set of forecasts, overall and by group."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import as_vector
from stemflow_ext.metrics import brier_decomposition, log_loss, reliability_table
from stemflow_ext.metrics._calibration_test import N_DRAWS, ece_test
from stemflow_ext.metrics._dependence.blocks import FEWEST_TESTABLE_BLOCKS, MIN_BLOCKS
from stemflow_ext.metrics._dependence.find import read_blocks
from stemflow_ext.metrics._dependence.measures import renumber
from stemflow_ext.metrics._sample import Sample, read_sample
from stemflow_ext.metrics._score_test import calibration_pvalue, count_impossible, least_pvalue

from .display import as_html, as_text
from .logistic import Estimate, logistic_calibration
from .membership import read_groups
from .tables import labelled
from .verdict import name_fault, verdict

MAX_GROUPS = 5000  # Each group gets a whole report, so this bounds the time.
_GROUP_ECE_DRAWS = 400  # Enough for the mean ECE within about 2%. No verdict depends on them.
_GROUP_COLUMNS = (
    "rows mean_forecast base_rate bias standard_error intercept slope brier ece chance_ece pvalue"
)


class CalibrationReport:
    """What `calibration_report` found. Print it, or end a notebook's cell with it.

    Attributes
    ----------
    verdict : str
        The findings in a few sentences.
    pvalue : float
        The p-value of `calibration_test`.
    fault : str or None
        None unless the test rejects. Then "too high", "too low", "overconfident" or
        "underconfident" if that pattern makes up over half of the ECE, and else "miscalibrated".
    intercept, slope, observed_over_expected : Estimate
        Each has ``estimate``, ``low`` and ``high``, and is ideally 0, 1 and 1. The intercept is
        fitted with the slope held at 1 (calibration-in-the-large): above 0, the forecasts are
        too low. A slope below 1 means overconfidence. Both leave out forecasts of exactly 0 or 1.
    rows, independent_units, impossible : int
        The number of rows, of independent rows or blocks, and of outcomes forecast as impossible.
    mean_forecast, base_rate, bias, standard_error : float
        The means of p and y, the first minus the second, and its standard error under calibration.
    brier, miscalibration, discrimination, uncertainty, log_loss : float
        As in `brier_decomposition` and `log_loss`.
    skill : float
        ``1 - brier / uncertainty``, or NaN if every outcome is the same.
    ece, chance_ece, chance_ece_low, chance_ece_high, ece_pvalue : float
        The ECE, the mean and central range of that of calibrated forecasts, and its own p-value.
    table, bins, strategy : DataFrame, int, str
        The reliability table, and the number and kind of its bins.
    assumption : str
        What was taken as independent, and whether the weights were taken to undo a sampling.
    groups : DataFrame
        A row per group, with its labels, main figures and ``verdict``. Empty without ``by``.
    group_reports : dict
        The whole report of each group, under its name as text.
    new_groups_pvalue : float
        The test with each group as one block: whether the forecasts would also be miscalibrated
        on average over new groups. NaN for fewer than six groups, or for overlapping ones.
    """

    def __init__(
        self,
        sample: Sample,
        n_bins: int,
        strategy: str,
        confidence: float,
        level: float,
        draws: int,
    ) -> None:
        y, p, weight = sample.y, sample.p, sample.unequal_weight
        self.rows, self.independent_units = len(y), sample.n_units
        self.impossible = count_impossible(sample)
        self.mean_forecast = float(np.average(p, weights=weight))
        self.base_rate = float(np.average(y, weights=weight))
        self.bias = self.mean_forecast - self.base_rate
        variance = sample.variance.sum()
        if sample.blocks is not None:
            variance = np.max(sample.covariances(np.zeros(len(y), dtype=np.intp)))
        self.standard_error = float(variance**0.5 / sample.weight.sum())
        estimates = logistic_calibration(sample, confidence)
        self.intercept, self.slope, self.observed_over_expected = estimates

        parts = brier_decomposition(y, p, sample_weight=weight)
        self.brier, self.miscalibration = parts.brier, parts.miscalibration
        self.discrimination, self.uncertainty = parts.discrimination, parts.uncertainty
        self.skill = 1 - parts.brier / parts.uncertainty if y.any() != y.all() else np.nan
        self.log_loss = log_loss(y, p, sample_weight=weight)

        test = ece_test(sample, n_bins, strategy, confidence, draws, 0)
        self.ece, self.chance_ece = test.ece, test.expected
        self.chance_ece_low, self.chance_ece_high = test.low, test.high
        self.ece_pvalue, self.pvalue = test.ece_pvalue, calibration_pvalue(sample, N_DRAWS, 0)
        self.bins, self.strategy, self.confidence = n_bins, test.strategy, confidence
        self.table = reliability_table(y, p, n_bins, strategy=test.strategy, sample_weight=weight)
        self.fault = name_fault(self.table) if self.pvalue < level else None

        # `calibration_report` fills these in for the report on all rows.
        self.assumption, self.new_groups_pvalue, self.groups = "", np.nan, pd.DataFrame()
        self.group_reports: dict[str, CalibrationReport] = {}

    @property
    def verdict(self) -> str:
        return verdict(self)

    def to_dict(self) -> dict[str, Any]:
        """The report as data for JSON, with None for NaN and each group's report in ``groups``."""
        names = [name for name in vars(self) if not name.startswith("group")]
        data = {name: _plain(getattr(self, name)) for name in [*names, "verdict"]}
        groups = {name: report.to_dict() for name, report in self.group_reports.items()}
        return data | ({"groups": groups} if groups else {})

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def calibration_report(
    y: ArrayLike,
    p: ArrayLike,
    *,
    by: Any = None,
    blocks: Any = None,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    n_bins: int = 10,
    strategy: str = "auto",
    confidence: float = 0.95,
) -> CalibrationReport:
    """Report whether forecasts are calibrated, how large the error is, and in which groups.

    Parameters
    ----------
    y, p : array-like
        Outcomes, each 0 or 1, and the probability that each is 1.
    by : array-like, data frame or mapping, optional
        Up to 5,000 groups to judge, as in `calibration_by_group`. For months, pass
        ``dates.dt.to_period("M")``. A group is miscalibrated if its p-value is below
        ``1 - confidence`` divided by twice the number of groups.
    blocks, sample_weight, frequency_weights, n_bins, strategy
        As in `calibration_test`.
    confidence : float
        The level of the intervals. The test rejects below ``1 - confidence``.

    Examples
    --------
    >>> y, region = [1, 0] * 100 + [1, 0, 0, 0] * 50, ["east"] * 200 + ["west"] * 200
    >>> report = calibration_report(y, [0.5] * 400, by=region)
    >>> report.fault, round(report.observed_over_expected.estimate, 2)
    ('too high', 0.75)
    >>> report.groups[["group", "bias", "verdict"]]
      group  bias          verdict
    0  east  0.00  not significant
    1  west  0.25         too high
    """
    dependence = read_blocks(blocks, y, [p], MIN_BLOCKS)
    sample = read_sample(y, p, dependence, sample_weight, frequency_weights)
    report = CalibrationReport(sample, n_bins, strategy, confidence, 1 - confidence, N_DRAWS)
    report.assumption = dependence.describe()
    if not np.array_equal(sample.null_p, sample.p):
        report.assumption += " The weights depend on the outcome, so were taken to undo a sampling."
    if by is None:
        return report

    labels, groups, rows = read_groups(by, y, p)
    if sample_weight is not None:
        counted = as_vector(sample_weight, "sample_weight") > 0
        groups, rows = groups[counted[rows]], (counted.cumsum() - 1)[rows[counted[rows]]]
    if not len(rows) or len(labels := labels.iloc[np.unique(groups)]) > MAX_GROUPS:
        raise ValueError(
            f"by must make from 1 to {MAX_GROUPS:,} groups that hold rows. "
            "calibration_by_group scores any number."
        )
    order = np.argsort(groups := renumber(groups), kind="stable")
    members = np.split(rows[order], np.bincount(groups).cumsum()[:-1])
    # Bonferroni's correction, at half the level because all rows have also been tested together.
    level = (1 - confidence) / 2 / len(members)
    settings = n_bins, report.strategy, confidence, level, _GROUP_ECE_DRAWS
    reports = [CalibrationReport(sample.take(mine), *settings) for mine in members]
    names = [", ".join(map(str, row)) for row in labels.itertuples(index=False)]
    if len(set(names)) < len(names):
        raise ValueError("Two groups have labels that print the same. Use labels of one type.")
    report.groups = _group_table(labels, reports, sample.blocks is not None, level)
    report.group_reports = dict(zip(names, reports, strict=True))
    if len(members) >= FEWEST_TESTABLE_BLOCKS and np.bincount(rows).max() == 1:
        clustered = replace(sample.take(rows), blocks=groups)
        report.new_groups_pvalue = calibration_pvalue(clustered, N_DRAWS, 0)
    return report


def _group_table(
    labels: pd.DataFrame, reports: list[CalibrationReport], in_blocks: bool, level: float
) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for name in _GROUP_COLUMNS.split():
        values = (getattr(report, name) for report in reports)
        columns[name] = [getattr(value, "estimate", value) for value in values]
    untestable = [in_blocks and least_pvalue(one.independent_units) >= level for one in reports]
    columns["verdict"] = [
        report.fault or ("too few blocks" if few else "not significant")
        for report, few in zip(reports, untestable, strict=True)
    ]
    return labelled(labels, columns)


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.to_dict("records")
    if isinstance(value, Estimate):
        return {name: _plain(each) for name, each in vars(value).items()}
    return None if isinstance(value, float) and not np.isfinite(value) else value
