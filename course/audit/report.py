"""The audit's results in words: a summary for the terminal, and one HTML page."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

import pandas as pd

from course.audit.compare import CONFIDENCE
from course.audit.design import HoldOut
from course.audit.figures import N_BINS
from course.audit.models import MODELS, STIXEL_MODELS, title
from course.audit.verdict import AuditAnswer, AuditVerdict
from course.output.page import render

# Each score's title and printed decimals.
_SCORES = {
    "log_loss": ("Log loss", 4),
    "Brier": ("Brier", 4),
    "ECE_pp": ("ECE", 1),
    "AUC": ("AUC", 3),
}


@dataclass(frozen=True)
class Results:
    name: str
    notes: list[str]
    hold_out: HoldOut
    verdict: AuditVerdict
    code: str
    answers: list[AuditAnswer]
    scores: pd.DataFrame
    years: pd.DataFrame | None


def as_text(results: Results) -> str:
    scores = _formatted(results.scores).rename_axis(None).to_string()
    questions = [f"{answer.question.text} {answer.text}" for answer in results.answers]
    key = f"Each answer is a change in log loss; below zero is better. {results.hold_out.scope()}"
    code = indent(results.code, "    ")
    parts = [results.verdict.sentences, [code], [key, *questions], [_rows(results), scores]]
    return "\n\n".join(map("\n".join, parts))


def as_html(results: Results, folder: Path) -> str:
    """The page, with the figures that have been saved in the folder."""
    return render(
        "audit/report.html",
        results=results,
        models={name: MODELS[name] for name in results.scores.index},
        with_stixels=STIXEL_MODELS,
        confidence=CONFIDENCE,
        n_bins=N_BINS,
        rows=_rows(results),
        scores=_formatted(results.scores),
        years=None if results.years is None else _by_year(results.years, results.verdict.model),
        figures={path.stem: b64encode(path.read_bytes()).decode() for path in folder.glob("*.png")},
    )


def _rows(results: Results) -> str:
    scored, held = results.scores["n"].iloc[0], results.hold_out.is_test.sum()
    covered = f" that every model covers, of {held:,}" if scored < held else ""
    return f"Scores are for the {scored:,} held-out rows{covered}."


def _by_year(years: pd.DataFrame, model: str) -> pd.DataFrame:
    rates = years[["observed", model]].map("{:.1%}".format)
    rates.insert(0, "n", years["n"].map("{:,}".format))
    return rates.set_axis(["Rows", "Observed", "Forecast"], axis=1)


def _formatted(scores: pd.DataFrame) -> pd.DataFrame:
    cells = {label: scores[name].map(f"{{:.{n}f}}".format) for name, (label, n) in _SCORES.items()}
    return pd.DataFrame(cells).rename(index=title)
