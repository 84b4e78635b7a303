"""Everything that `calcourse score` finds out about a file."""

from dataclasses import asdict, dataclass

import pandas as pd

from course.scoring import _sentences
from course.scoring._dependence import OtherColumns, describe
from course.scoring._figures import LEVEL, Binning, Result, figures, group_figures
from course.scoring._read import ForecastFile
from course.scoring._repair import Repair, try_repairs
from stemflow_ext.metrics import Dependence, brier_score, compare_forecasts


@dataclass(frozen=True)
class Scored:
    """One forecast column: its scored rows, with `p`, and the `result` that is printed."""

    rows: pd.DataFrame
    dependence: Dependence
    repair: Repair | None
    result: Result


def score_forecasts(
    file: ForecastFile, bins: int = 10, quantile: bool = False
) -> dict[str, Scored]:
    clues, binning = OtherColumns(file), Binning(bins, "quantile" if quantile else "uniform")
    scored = {
        name: _score(file.rows.assign(p=p).dropna(subset=["y", "p"]), clues, binning)
        for name, p in file.forecasts.items()
    }
    if len(scored) > 1:
        _compare_with_best(file, scored)
    return scored


def _score(rows: pd.DataFrame, clues: OtherColumns, binning: Binning) -> Scored:
    n_groups = rows["group"].nunique() if "group" in rows else 0
    dependence = clues.dependence(rows)
    result = figures(rows, dependence, binning)
    result["dependence"] = {
        "kind": dependence.kind,
        "column": dependence.column,
        "sentence": describe(dependence),
    }
    groups = group_figures(rows, dependence, binning) if n_groups else {}
    for group in groups.values():
        group["verdict"] = _sentences.verdict(group)
    if groups:
        result["groups"] = groups
    by_group = n_groups > 1 and any(group["fault"] for group in groups.values())
    repair = try_repairs(rows, dependence, by_group)
    result["repair"] = repair and repair.result
    if repair:
        repair.result["sentence"] = _sentences.on_repair(result)
    result["verdict"] = _sentences.verdict(result)
    return Scored(rows, dependence, repair, result)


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
    confidence = 1 - LEVEL / (len(scored) * (len(scored) - 1) / 2)
    for name in others:
        comparison = _compare(scored[name], scored[best], confidence)
        sentence = _sentences.on_comparison(name, best, comparison)
        scored[name].result["comparison"] = {
            "with": best,
            **(comparison or {}),
            "sentence": sentence,
        }


def _compare(first: Scored, second: Scored, confidence: float) -> Result | None:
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
    compared = compare_forecasts(
        rows["y"], a, b, blocks=blocks, sample_weight=rows.get("weight"), confidence=confidence
    )
    return {"rows": len(rows), **asdict(compared)}
