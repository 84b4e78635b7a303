"""Results as text and as a picture."""

from pathlib import Path

import pandas as pd

from course.output.diagrams import save_reliability_diagrams
from course.scoring.score import Scored
from course.scoring.sentences import Result

_COMPARED = {
    "rows": "rows",
    "brier": "Brier",
    "miscalibration": "miscal.",
    "discrimination": "discrim.",
    "uncertainty": "uncert.",
    "ece": "ECE",
    "chance_ece": "if calib.",
    "pvalue": "p-value",
}


def as_text(scored: dict[str, Scored]) -> str:
    results = {name: one.result for name, one in scored.items()}
    sections = ["\n".join([f"{name}: {one.report}", *one.remarks]) for name, one in scored.items()]
    if len(results) > 1:
        compared = [
            one["comparison"]["sentence"] for one in results.values() if "comparison" in one
        ]
        heading = "Side by side (a lower Brier score is better)"
        sections.append("\n\n".join([heading, _side_by_side(results), "\n".join(compared)]))
    return "\n\n\n".join(sections)


def save_diagram(forecasts: dict[str, Scored], path: Path, counts: bool) -> None:
    """One reliability diagram for each forecast column."""
    panels = {
        name: {
            "y": one.rows["y"],
            "p": one.rows["p"],
            "n_bins": one.report.bins,
            "strategy": one.report.strategy,
            "blocks": one.dependence,
            "sample_weight": one.rows.get("weight"),
            "frequency_weights": counts,
        }
        for name, one in forecasts.items()
    }
    save_reliability_diagrams(panels, path)


def _side_by_side(results: dict[str, Result]) -> str:
    table = pd.DataFrame(results.values(), index=list(results))[list(_COMPARED)]
    return table.rename(columns=_COMPARED).to_string(float_format="{:.4f}".format)
