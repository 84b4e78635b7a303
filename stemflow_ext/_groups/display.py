"""A calibration report as text and as HTML, from the same tables."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from .verdict import format_pvalue

_SHOWN_GROUPS = 60
_STYLE = """<style>
.calibration-report table {border-collapse: collapse; margin: 0.8em 0; table-layout: auto}
.calibration-report th, .calibration-report td {padding: 0.2em 0.7em; text-align: right}
.calibration-report th:first-child, .calibration-report td:first-child,
.calibration-report .figures td:last-child {text-align: left}
</style>"""


def as_text(report: Any) -> str:
    figures = "\n".join(
        f"{name:<21}{value:>10}  {note}".rstrip() for name, value, note in _figures(report)
    )
    tables = [table.to_string(index=False) for table in _tables(report)]
    return "\n\n".join([_heading(report), figures, *tables, _notes(report), report.verdict])


def as_html(report: Any) -> str:
    figures = pd.DataFrame(_figures(report))
    parts = [
        f"<p><strong>{escape(report.verdict)}</strong></p>",
        f"<p>{escape(_heading(report))}. {escape(_notes(report))}</p>",
        figures.to_html(index=False, header=False, border=0, classes="figures"),
        *(table.to_html(index=False, border=0) for table in _tables(report)),
    ]
    # The last two classes keep a notebook from reading dollar signs in labels as mathematics.
    classes = "calibration-report tex2jax_ignore mathjax_ignore"
    return f'{_STYLE}<div class="{classes}">{"".join(parts)}</div>'


def _heading(report: Any) -> str:
    places = _decimals(report) - 2
    return (
        f"{report.rows:,} forecast{'s' * (report.rows > 1)}, averaging "
        f"{report.mean_forecast:.{places}%}; the event happened {report.base_rate:.{places}%} "
        "of the time"
    )


def _notes(report: Any) -> str:
    notes = [report.assumption, "These are quantile bins." * (report.strategy == "quantile")]
    if len(report.groups) > _SHOWN_GROUPS:
        notes.append(f"Of {len(report.groups):,} groups, those with the lowest p-values are shown.")
    return " ".join(filter(None, notes))


def _figures(report: Any) -> list[tuple[str, str, str]]:
    def score(value: float) -> str:
        return f"{value:.{_decimals(report) + 1}f}"

    def estimate(name: str, found: Any, ideal: int) -> tuple[str, str, str]:
        limits = f"{100 * report.confidence:g}% interval {found.low:.3f} to {found.high:.3f}; "
        return (
            name,
            _number(found.estimate, 3),
            f"{limits * (found.low <= found.high)}ideally {ideal}",
        )

    return [
        ("Calibration test", format_pvalue(report.pvalue), ""),
        estimate("Intercept", report.intercept, 0),
        estimate("Slope", report.slope, 1),
        estimate("Observed / expected", report.observed_over_expected, 1),
        (
            "ECE",
            score(report.ece),
            f"{score(report.chance_ece)} if calibrated, usually {score(report.chance_ece_low)} "
            f"to {score(report.chance_ece_high)}",
        ),
        ("Log loss", score(report.log_loss), ""),
        ("Brier score", score(report.brier), ""),
        ("= miscalibration", score(report.miscalibration), "removed by recalibration, in-sample"),
        ("- discrimination", score(report.discrimination), "gained by separating the outcomes"),
        ("+ uncertainty", score(report.uncertainty), "the score of the base rate"),
    ]


def _tables(report: Any) -> list[pd.DataFrame]:
    """The reliability table and, if there are groups, theirs, with every cell as text."""

    def cells(values: pd.Series, decimals: int = _decimals(report)) -> list[str]:
        return [_number(value, decimals) for value in values]

    table, n = report.table, report.bins
    ranges = [f"{k / n:.2f} to {(k + 1) / n:.2f}" for k in table["bin"]]
    bins = {
        "bin": ranges if report.strategy == "uniform" else table["bin"] + 1,
        "rows": cells(table["count"], 0),
        "mean forecast": cells(table["mean_predicted"]),
        "observed rate": cells(table["observed_rate"]),
    }
    if "weight" in table:
        bins["fraction of weight"] = cells(table["weight"] / table["weight"].sum(), 3)
    if report.groups.empty:
        return [pd.DataFrame(bins)]
    table = report.groups.set_axis(list(report.group_reports))
    table = table[table["pvalue"].rank(method="first") <= _SHOWN_GROUPS]
    groups = {
        "group": table.index,
        "rows": cells(table["rows"], 0),
        "forecast": cells(table["mean_forecast"]),
        "observed": cells(table["base_rate"]),
        "std. error": cells(table["standard_error"]),
        "slope": cells(table["slope"], 2),
        "ECE": cells(table["ece"]),
        "p-value": [format_pvalue(p).lstrip("p= ") for p in table["pvalue"]],
        "verdict": table["verdict"].to_numpy(),
    }
    return [pd.DataFrame(bins), pd.DataFrame(groups)]


def _decimals(report: Any) -> int:
    """Three decimals, and up to three more for rare events."""
    return int(np.clip(1 - np.floor(np.log10(max(report.mean_forecast, 1e-9))), 3, 6))


def _number(value: float, decimals: int) -> str:
    return f"{value:,.{decimals}f}" if np.isfinite(value) else "n/a"
