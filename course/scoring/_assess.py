"""The figures for one forecaster, and what they mean."""

from typing import Any

import numpy as np
import pandas as pd

from stemflow_ext.metrics import brier_decomposition, calibration_test, reliability_table

Result = dict[str, Any]

_SIGNIFICANCE = 0.05
_FEW_ROWS_ECE = 0.05


def assess(rows: pd.DataFrame, bins: int, blocks: int | None) -> Result:
    """Plain data on the forecasts `p` of the outcomes `y`, and on each `group` if there is one."""
    result = _assess(rows, bins, blocks)
    if "group" in rows:
        result["groups"] = {}
        for name, group in rows.groupby("group", sort=False):
            try:
                result["groups"][name] = _assess(group, bins, blocks)
            except ValueError as error:
                raise ValueError(f"In the group {name!r}: {error}") from error
    return result


def _assess(rows: pd.DataFrame, bins: int, blocks: int | None) -> Result:
    y, p = rows["y"].to_numpy(), rows["p"].to_numpy()
    parts = brier_decomposition(y, p)
    chance = calibration_test(y, p, bins, blocks=blocks)
    table = reliability_table(y, p, bins)
    result = {
        "rows": len(y),
        "base_rate": float(y.mean()),
        "mean_forecast": float(p.mean()),
        "brier": parts.brier,
        "skill": 1 - parts.brier / parts.uncertainty if parts.uncertainty > 0 else None,
        "miscalibration": parts.miscalibration,
        "discrimination": parts.discrimination,
        "uncertainty": parts.uncertainty,
        "ece": chance.ece,
        "chance_ece": chance.expected,
        "chance_ece_low": chance.low,
        "chance_ece_high": chance.high,
        "pvalue": chance.pvalue,
        "bins": bins,
        "table": table.to_dict("records"),
    }
    result["verdict"] = f"{_on_calibration(result, table)}; {_on_skill(result['skill'])}."
    return result


def _on_calibration(result: Result, table: pd.DataFrame) -> str:
    if result["pvalue"] >= _SIGNIFICANCE:
        few = ", though so few rows could hide a large error"
        return "These forecasts miss by no more than chance would explain" + (
            few if result["chance_ece"] > _FEW_ROWS_ECE or result["rows"] < 30 else ""
        )
    return (
        f"These forecasts are {_fault(result, table)}, missing by {100 * result['ece']:.1f} "
        f"percentage points where chance would explain {100 * result['chance_ece']:.1f}"
    )


def _fault(result: Result, table: pd.DataFrame) -> str:
    """Name the pattern that accounts for most of the error, if one does."""
    gap = table["mean_predicted"] - table["observed_rate"]
    outward = np.sign(table["mean_predicted"] - result["mean_forecast"])
    upward_error = np.average(gap, weights=table["count"])
    outward_error = np.average(gap * outward, weights=table["count"])
    error, fault = max(
        (upward_error, "too high"),
        (-upward_error, "too low"),
        (outward_error, "overconfident"),
        (-outward_error, "underconfident"),
        key=lambda pair: round(pair[0], 12),
    )
    return fault if error > result["ece"] / 2 else "miscalibrated"


def _on_skill(skill: float | None) -> str:
    if skill is None:
        return "with every outcome the same, their skill cannot be judged"
    if abs(skill) < 0.005:
        return "they score about the same as always forecasting the base rate"
    better = "better" if skill > 0 else "worse"
    return f"they score {abs(skill):.0%} {better} than always forecasting the base rate"
