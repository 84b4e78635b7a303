"""The audit's results in words: a summary for the terminal, and one HTML page."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

import pandas as pd
from markupsafe import Markup

from course.audit.compare import CONFIDENCE
from course.audit.design import HoldOut
from course.audit.figures import N_BINS
from course.audit.models import MODELS, STIXEL_MODELS, title
from course.audit.verdict import AuditAnswer, AuditVerdict
from course.output.page import callout, entries, heading, image, links, page, paragraph, table

# Each score's title and printed decimals.
_SCORES = {
    "log_loss": ("Log loss", 4),
    "Brier": ("Brier", 4),
    "ECE_pp": ("ECE", 1),
    "AUC": ("AUC", 3),
}
_TERMS = [
    (
        "Calibration map",
        "A function that turns each forecast into the rate at which such forecasts came true. "
        "A global map serves all rows; local maps differ by place and season.",
    ),
    ("Stixel", "One cell of the region during one part of the year."),
    ("AdaSTEM", "A model for each stixel, averaged over several randomly placed grids."),
]
_FILES = {
    "scores.csv": "The scores above, and a few more.",
    "differences.csv": "Every comparison, in log loss and in the Brier score.",
    "predictions.csv": "Every model's probability for every held-out row.",
    "audit.json": "The columns, models, held-out years and grid settings.",
}
_DIAGNOSTICS = {
    "calibration_diagnostics.png": "errors by place and season",
    "stixel_calibration_overlay.png": "each stixel's curve",
    "calibration_scores.csv": "scores",
    "calibration_bins.csv": "bins",
    "calibration_summary.csv": "summary",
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
    scores, models = _formatted(results.scores), [MODELS[name] for name in results.scores.index]
    files: list[tuple[str, str]] = [(links({name: name}), text) for name, text in _FILES.items()]
    for model in results.scores.index.intersection(list(STIXEL_MODELS)):
        named = {f"{model}/{name}": text for name, text in _DIAGNOSTICS.items()}
        files.append((title(model), links(named)))
    return page(
        f"Calibration audit: {results.name}",
        callout(*results.verdict.sentences),
        paragraph(results.hold_out.scope()),
        heading("The recommended model"),
        Markup('<pre style="overflow-x: auto; font-size: .85rem">{}</pre>').format(results.code),
        heading("The models compared"),
        entries((m.title, m.summary[0].upper() + m.summary[1:]) for m in models),
        paragraph("They are listed from the cheapest, and have fixed settings."),
        *_questions(results, folder),
        heading("Scores"),
        paragraph(_rows(results)),
        table(["Model", *scores.columns], scores.itertuples()),
        entries(
            [
                ("Log loss, Brier", "Two measures of a forecast's whole error. Lower is better."),
                (
                    "ECE",
                    "Expected calibration error: the mean gap, in percentage points, between "
                    f"forecasts and observed rates in {N_BINS} bins. Sampling variation keeps "
                    "it above 0, so small differences mean little.",
                ),
                ("AUC", "How often an event got a higher forecast than a non-event. 1 is best."),
            ]
        ),
        heading("Reliability"),
        paragraph("Each point is a tenth of the rows. A calibrated model follows the diagonal."),
        image((folder / "reliability.png").read_bytes(), "A reliability diagram for each model"),
        *_year_by_year(results),
        heading("The data"),
        *map(paragraph, results.notes),
        heading("Terms"),
        entries(_TERMS),
        heading("Files beside this page"),
        entries(files),
    )


def _questions(results: Results, folder: Path) -> list[str]:
    if not results.answers:
        return []
    return [
        heading("Questions"),
        paragraph(
            f"Each answer gives the change in log loss, with its {CONFIDENCE:.0%} interval. Below "
            "zero is better. The intervals are not adjusted for multiple comparisons."
        ),
        entries((answer.question.text, answer.text) for answer in results.answers),
        image((folder / "differences.png").read_bytes(), "The changes in log loss, as above"),
    ]


def _rows(results: Results) -> str:
    scored, held = results.scores["n"].iloc[0], results.hold_out.is_test.sum()
    covered = f" that every model covers, of {held:,}" if scored < held else ""
    return f"Scores are for the {scored:,} held-out rows{covered}."


def _year_by_year(results: Results) -> list[str]:
    years, model = results.years, results.verdict.model
    if years is None or len(years) < 2:
        return []
    rates = years[["observed", model]].map("{:.1%}".format)
    rates.insert(0, "n", years["n"].map("{:,}".format))
    return [
        heading("Year by year"),
        paragraph(
            f"The observed rate of events, and the mean forecast of {title(model)}. A year far "
            "from its forecast differed from the training rows in a way that the predictors miss."
        ),
        table(["Year", "Rows", "Observed", "Forecast"], rates.itertuples()),
    ]


def _formatted(scores: pd.DataFrame) -> pd.DataFrame:
    cells = {label: scores[name].map(f"{{:.{n}f}}".format) for name, (label, n) in _SCORES.items()}
    return pd.DataFrame(cells).rename(index=title)
