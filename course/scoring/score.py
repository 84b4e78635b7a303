"""Everything that `calcourse score` finds out about a file."""

from dataclasses import asdict, dataclass
from functools import partial

import pandas as pd

from course.scoring import sentences
from course.scoring.dependence import OtherColumns
from course.scoring.read import MAX_GROUPS, ForecastFile, group_labels
from course.scoring.recalibration import Recalibration, try_recalibration
from course.scoring.sentences import Result
from stemflow_ext.calibration import CalibrationReport, calibration_report
from stemflow_ext.metrics import Dependence, brier_score, compare_forecasts

_LEVEL = 0.05


@dataclass(frozen=True)
class Scored:
    """One forecast column's scored rows, with `p`, and what was found.

    The `remarks` are printed below the `report`, and `result` holds both for JSON.
    """

    rows: pd.DataFrame
    dependence: Dependence
    report: CalibrationReport
    repair: Recalibration | None
    remarks: list[str]
    result: Result


def score_forecasts(
    file: ForecastFile, bins: int = 10, strategy: str = "auto"
) -> dict[str, Scored]:
    others = OtherColumns(file)
    scored = {
        name: _score(file, file.rows.assign(p=p).dropna(subset=["y", "p"]), others, bins, strategy)
        for name, p in file.forecasts.items()
    }
    if len(scored) > 1:
        _compare_with_best(file, scored)
    return scored


def _score(
    file: ForecastFile, rows: pd.DataFrame, others: OtherColumns, bins: int, strategy: str
) -> Scored:
    dependence, counts = others.dependence(rows), file.columns.frequency_weights
    judge = partial(calibration_report, rows["y"], rows["p"], blocks=dependence)
    judge = partial(judge, sample_weight=rows.get("weight"), frequency_weights=counts)
    groups, found, remarks = rows.get("group"), dependence.group_column, []
    if found and (groups is None or found != file.table.column(file.columns.by or "")):
        remarks.append(
            f"Calibration differs between the groups in '{found}', which matters if they are "
            f"known when a forecast is made. To judge new groups, pass --blocks '{found}'."
        )
        labels = group_labels(file.table, found)
        if groups is None and len(labels.cat.categories) <= MAX_GROUPS:
            groups = labels.loc[rows.index]
    report = judge(by=groups, n_bins=bins, strategy=strategy)
    faulty = any(group.fault for group in report.group_reports.values())
    # Only a column that the user named may feed a repair: any other may hold part of the outcome.
    repair = try_recalibration(rows, dependence, "group" in rows and faulty, counts)
    result = report.to_dict() | {"repair": repair and repair.result}
    result["dependence"] = {
        "kind": dependence.kind,
        "column": dependence.column,
        "group_column": found,
        "sentence": dependence.describe(),
    }
    remarks.append(sentences.on_repair(repair.result if repair else None, report.brier))
    if repair:
        repair.result["sentence"] = remarks[-1]
        if repair.result["gain_low"] > 0 and not (report.fault or faulty):
            where = "from place to place" if repair.result["method"] == "local" else "after all"
            remarks.append(f"That gain shows that the forecasts are miscalibrated {where}.")
            result["verdict"] = " ".join([report.verdict, *remarks[-2:]])
    return Scored(rows, dependence, report, repair, remarks, result)


def _compare_with_best(file: ForecastFile, scored: dict[str, Scored]) -> None:
    """Compare the column that scores best, on the rows that all share, with each of the others."""
    everywhere = file.forecasts.notna().all(axis=1)

    def brier(name: str) -> float:
        rows = scored[name].rows
        if (shared := everywhere.loc[rows.index]).any():
            rows = rows[shared]
        return brier_score(rows["y"], rows["p"], sample_weight=rows.get("weight"))

    best, *others = sorted(scored, key=brier)
    # The best was picked after the fact, so every pair that might have been compared counts.
    confidence = 1 - _LEVEL / (len(scored) * (len(scored) - 1) / 2)
    for name in others:
        comparison = _compare(
            scored[name], scored[best], confidence, file.columns.frequency_weights
        )
        sentence = sentences.on_comparison(name, best, comparison)
        scored[name].result["comparison"] = {
            "with": best,
            **(comparison or {}),
            "sentence": sentence,
        }


def _compare(first: Scored, second: Scored, confidence: float, counts: bool) -> Result | None:
    # Dependence belongs to the outcomes, so what either forecast revealed holds for both.
    known, other = sorted([first, second], key=lambda one: one.dependence.n_blocks / len(one.rows))
    shared = known.rows.index.isin(other.rows.index)
    rows = known.rows[shared]
    if rows.empty:
        return None
    blocks = known.dependence.take(shared)
    if blocks.n_blocks < 2:
        return None
    a, b = (one.rows["p"].loc[rows.index] for one in (first, second))
    compare = partial(compare_forecasts, sample_weight=rows.get("weight"), frequency_weights=counts)
    compared = compare(rows["y"], a, b, blocks=blocks, confidence=confidence)
    return {"rows": len(rows), **asdict(compared)}
