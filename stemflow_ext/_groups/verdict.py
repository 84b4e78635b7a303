"""A calibration report's findings in sentences."""

from typing import Any

import numpy as np
import pandas as pd

from stemflow_ext.metrics._bins import bin_rates

_NAMED_GROUPS = 4
# The verdict warns of low power with fewer independent units than this, or if sampling variation
# alone gives a larger ECE than this or than a third of the rarer outcome's rate.
_FEW_UNITS, _LARGE_ECE = 30, 0.05


def name_fault(table: pd.DataFrame) -> str:
    """The pattern that accounts for most of a reliability table's error, if one does."""
    forecast, observed, weight = bin_rates(table)
    gap = weight * (forecast - observed)
    bias, overconfidence = gap.sum(), gap @ np.sign(forecast - weight @ forecast)
    error, fault = max(
        (bias, "too high"),
        (-bias, "too low"),
        (overconfidence, "overconfident"),
        (-overconfidence, "underconfident"),
        key=lambda pair: round(pair[0], 12),
    )
    return fault if error > np.abs(gap).sum() / 2 else "miscalibrated"


def format_pvalue(pvalue: float) -> str:
    return "p < 0.0001" if pvalue < 0.0001 else f"p = {pvalue:.2g}"


def verdict(report: Any) -> str:
    """Whether the forecasts are calibrated and skilful, and in which groups they are not."""
    faulty: dict[str, list[str]] = {}
    for name, group in sorted(report.group_reports.items(), key=lambda item: item[1].pvalue):
        if group.fault:
            faulty.setdefault(group.fault, []).append(name)
    sentences = [_on_calibration(report, bool(faulty))]
    if count := report.impossible:
        outcomes = "outcome was" if count == 1 else "outcomes were"
        sentences.append(f"{count:,} {outcomes} forecast as impossible, which refutes calibration.")
    if report.group_reports:
        sentences.append(_on_groups(faulty, bool(report.fault)))
        if (faulty or report.fault) and not np.isnan(report.new_groups_pvalue):
            sentences.append(_on_new_groups(report.new_groups_pvalue, 1 - report.confidence))
    return " ".join([*sentences, _on_skill(report.skill)])


def _on_calibration(report: Any, in_groups: bool) -> str:
    pvalue = format_pvalue(report.pvalue)
    if report.fault:
        return f"The forecasts are {report.fault} ({pvalue})."
    subject = "Taken together, the" if in_groups else "The"
    text = f"{subject} forecasts are consistent with calibration ({pvalue})"
    rarer = min(report.mean_forecast, 1 - report.mean_forecast)
    if report.chance_ece > min(_LARGE_ECE, rarer / 3) or report.independent_units < _FEW_UNITS:
        units = "rows" if report.independent_units >= report.rows else "independent cases"
        text += f", though so few {units} could hide a large error"
    return f"{text}."


def _on_groups(faulty: dict[str, list[str]], overall: bool) -> str:
    if not faulty:
        return "No single group is significantly miscalibrated."
    where = "; ".join(f"{fault} for {_some(names)}" for fault, names in faulty.items())
    opposites = ({"too high", "too low"}, {"overconfident", "underconfident"})
    cancel = ", and those errors partly cancel overall" * any(o <= set(faulty) for o in opposites)
    return f"{'By group, they' if overall else 'But they'} are {where}{cancel}."


def _on_new_groups(pvalue: float, level: float) -> str:
    finding = "would carry over" if pvalue < level else "is not shown to carry over"
    return f"The error {finding} to new groups ({format_pvalue(pvalue)}, with groups as blocks)."


def _some(names: list[str]) -> str:
    words = [f"'{name}'" for name in names[:_NAMED_GROUPS]]
    words += [f"{len(names) - len(words)} more"] * (len(names) > len(words))
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _on_skill(skill: float) -> str:
    if np.isnan(skill):
        return "With every outcome the same, skill cannot be judged."
    size = f"{abs(skill):.0%} {'better' if skill > 0 else 'worse'} than"
    comparison = "about the same as" if abs(skill) < 0.005 else size
    return f"The Brier score is {comparison} always forecasting the base rate."
