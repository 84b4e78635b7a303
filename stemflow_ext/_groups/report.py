"""One report on the calibration of a set of forecasts, overall and by group."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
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


@dataclass(frozen=True, eq=False, repr=False)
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
        A sentence on what was taken as independent.
    groups : DataFrame
        A row per group, with its labels, main figures and ``verdict``. Empty without ``by``.
    group_reports : dict
        The whole report of each group, under its name as text.
    new_groups_pvalue : float
        The test with each group as one block: whether the forecasts would also be miscalibrated
        on average over new groups. NaN for fewer than six groups, or for overlapping ones.
    """

    rows: int
    independent_units: int
    impossible: int
    mean_forecast: float
    base_rate: float
    bias: float
    standard_error: float
    intercept: Estimate
    slope: Estimate
    observed_over_expected: Estimate
    brier: float
    miscalibration: float
    discrimination: float
    uncertainty: float
    skill: float
    log_loss: float
    ece: float
    chance_ece: float
    chance_ece_low: float
    chance_ece_high: float
    ece_pvalue: float
    pvalue: float
    fault: str | None
    bins: int
    strategy: str
    table: pd.DataFrame
    confidence: float
    assumption: str = ""
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    group_reports: dict[str, "CalibrationReport"] = field(default_factory=dict)
    new_groups_pvalue: float = np.nan

    @property
    def verdict(self) -> str:
        return verdict(self)

    def to_dict(self) -> dict[str, Any]:
        """The report as data for JSON, with None for NaN and each group's report in ``groups``."""
        names = [each.name for each in fields(self) if not each.name.startswith("group")]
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
    report = _summarise(sample, n_bins, strategy, confidence, 1 - confidence, N_DRAWS)
    assumption = dependence.describe() if dependence else "Rows were taken as independent."
    report = replace(report, assumption=assumption)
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
    judge = partial(_summarise, n_bins=n_bins, strategy=report.strategy, confidence=confidence)
    reports = [
        judge(sample.take(mine), level=level, ece_draws=_GROUP_ECE_DRAWS) for mine in members
    ]
    names = [", ".join(map(str, row)) for row in labels.itertuples(index=False)]
    if len(set(names)) < len(names):
        raise ValueError("Two groups have labels that print the same. Use labels of one type.")
    table = _group_table(labels, reports, sample.blocks is not None, level)
    report = replace(report, groups=table, group_reports=dict(zip(names, reports, strict=True)))
    if len(members) >= FEWEST_TESTABLE_BLOCKS and np.bincount(rows).max() == 1:
        clustered = replace(sample.take(rows), blocks=groups)
        report = replace(report, new_groups_pvalue=calibration_pvalue(clustered, N_DRAWS, 0))
    return report


def _summarise(
    sample: Sample, n_bins: int, strategy: str, confidence: float, level: float, ece_draws: int
) -> CalibrationReport:
    y, p, weight = sample.y, sample.p, sample.unequal_weight
    test = ece_test(sample, n_bins, strategy, confidence, ece_draws, 0)
    pvalue = calibration_pvalue(sample, N_DRAWS, 0)
    parts = brier_decomposition(y, p, sample_weight=weight)
    table = reliability_table(y, p, n_bins, strategy=test.strategy, sample_weight=weight)
    intercept, slope, ratio = logistic_calibration(sample, confidence)
    mean_forecast, base_rate = (float(np.average(each, weights=weight)) for each in (p, y))
    variance = sample.variance.sum()
    if sample.blocks is not None:
        variance = np.max(sample.covariances(np.zeros(len(y), dtype=np.intp)))
    return CalibrationReport(
        rows=len(y),
        independent_units=sample.n_units,
        impossible=count_impossible(sample),
        mean_forecast=mean_forecast,
        base_rate=base_rate,
        bias=mean_forecast - base_rate,
        standard_error=float(variance**0.5 / sample.weight.sum()),
        intercept=intercept,
        slope=slope,
        observed_over_expected=ratio,
        **vars(parts),
        skill=1 - parts.brier / parts.uncertainty if y.any() != y.all() else np.nan,
        log_loss=log_loss(y, p, sample_weight=weight),
        ece=test.ece,
        chance_ece=test.expected,
        chance_ece_low=test.low,
        chance_ece_high=test.high,
        ece_pvalue=test.ece_pvalue,
        pvalue=pvalue,
        fault=name_fault(table) if pvalue < level else None,
        bins=n_bins,
        strategy=test.strategy,
        table=table,
        confidence=confidence,
    )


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
