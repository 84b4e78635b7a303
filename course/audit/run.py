"""The audit from start to finish."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from course.audit.code import model_code
from course.audit.compare import HeldOutForecasts
from course.audit.design import AuditSettings, choose_hold_out
from course.audit.figures import N_BINS, save_figures
from course.audit.grid import choose_grid, describe_grid
from course.audit.models import BASE_RATE, MODELS, STIXEL_MODELS, choose_models, forecasts, title
from course.audit.report import Results, as_html, as_text
from course.audit.survey import COORDINATES, Survey
from course.audit.verdict import answers, reach_verdict
from course.output.own_files import replace_own_files
from stemflow_ext.calibration import calibration_scores, plot_calibration_diagnostics

_FIGURES = ("calibration_diagnostics", "stixel_calibration_overlay")
_DIAGNOSTIC_FILES = [
    *(f"calibration_{table}.csv" for table in ("scores", "bins", "summary")),
    *(f"{figure}.{kind}" for figure in _FIGURES for kind in ("png", "pdf")),
]
FILES = [
    "index.html",
    "scores.csv",
    "differences.csv",
    "predictions.csv",
    "differences.png",
    "reliability.png",
]
_SCORES = ["log_loss", "Brier", "ECE_pp", "quantile_ECE_pp", "quantile_ECE_relative"]
_SCORES += ["chance_ECE_pp", "AUC", "average_precision", "observed_rate", "predicted_rate"]


def run_audit(
    survey: Survey, settings: AuditSettings, out: Path, progress: Callable[[str], None]
) -> str:
    """Fit and compare the models, write the results into `out`, and return a summary."""
    names = choose_models(settings.models)
    with_stixels = [name for name in names if name in STIXEL_MODELS]
    hold_out = choose_hold_out(survey, settings)
    test = hold_out.is_test
    X, X_test, y_test = survey.X[~test], survey.X[test], survey.y[test]
    # The stixel models share one partition, so the rows that they cover are known already.
    grid, common = (
        choose_grid(X, X_test, settings) if with_stixels else ({}, np.ones_like(y_test, bool))
    )
    held_out = HeldOutForecasts(y_test[common], hold_out.test_units[common])
    if len(np.unique(held_out.units)) < 2:
        raise ValueError(
            "The stixels cover only one of the held-out years or blocks. Raise --cell-size or "
            "--window, or hold out other rows."
        )
    held_out.p[BASE_RATE] = np.full(common.sum(), survey.y[~test].mean())
    notes = [
        f"The outcome '{survey.outcome}' is true in {survey.y.mean():.1%} of {len(test):,} rows.",
        f"Predictors: {', '.join([*survey.predictors, 'the day of the year'])}.",
        *survey.notes,
        hold_out.describe(),
        describe_grid(grid) if grid else "No AdaSTEM model was chosen, so no grid was used.",
    ]
    if others := [name for name in MODELS if name not in names]:
        notes.append(f"Not fitted: {', '.join(others)}. Choose models with --model.")
    record = {
        "table": survey.name,
        "outcome": survey.outcome,
        "predictors": survey.predictors,
        "held_out_years": hold_out.years,
        "models": names,
        "grid": grid,
    }
    files = FILES + [f"{model}/{name}" for model in with_stixels for name in _DIAGNOSTIC_FILES]
    with replace_own_files(out / "audit.json", "calcourse audit", files, record) as folder:
        progress("\n".join(notes))
        p, scores, diagnostics = {}, [], {}
        training = X, survey.y[~test], hold_out.training_units
        for name, forecast, fitted in forecasts(names, training, X_test, grid, settings, progress):
            p[name], held_out.p[name] = forecast, forecast[common]
            found = calibration_scores(held_out.y, held_out.p[name], n_bins=N_BINS)[0]
            counts = {"model": name, "coverage": np.isfinite(p[name]).mean(), "n": common.sum()}
            scores.append(counts | {score: found[score] for score in _SCORES})
            if name in with_stixels:
                scored = np.where(common, p[name], np.nan)
                diagnostics[name] = fitted.calibration_diagnostics(
                    X_test, y_test, scored, n_bins=N_BINS
                )
                statuses = fitted.ensemble_df["status"].value_counts()
                tally = ", ".join(f"{n:,} {status}" for status, n in statuses.items())
                notes.append(f"Stixels of '{title(name)}' by status: {tally}.")

        progress("Drawing the figures")
        years = None if survey.years is None else survey.years[test]
        verdict = reach_verdict(held_out)
        results = Results(
            name=survey.name,
            notes=notes,
            hold_out=hold_out,
            verdict=verdict,
            code=model_code(verdict.model, grid, hold_out.training_units_code),
            answers=answers(held_out),
            scores=pd.DataFrame(scores).set_index("model"),
            years=None if years is None else held_out.by_year(years[common]),
        )
        pairs = [(q.model, reference) for q, _ in results.answers for reference in q.references]
        pairs += [(found.model, found.reference) for found in results.verdict.evidence]
        results.scores.to_csv(folder / "scores.csv")
        held_out.table(pairs).to_csv(folder / "differences.csv", index=False)
        predictions = X_test[COORDINATES].assign(outcome=y_test, **p)
        if years is not None:
            predictions.insert(len(COORDINATES), "year", years)
        predictions.to_csv(folder / "predictions.csv")
        save_figures(held_out, [answer.difference for answer in results.answers], folder)
        if diagnostics:
            write = delayed(_write_diagnostics)
            Parallel(settings.jobs)(write(tables, folder / m) for m, tables in diagnostics.items())
        (folder / "index.html").write_text(as_html(results, folder), encoding="utf-8")
    return f"{as_text(results)}\n\nThe full report is {out / 'index.html'}"


def _write_diagnostics(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    plot_calibration_diagnostics(tables, folder)
    # The bins of every stixel and space-time cell would run to hundreds of megabytes.
    bins = tables["bins"].query("level in ['overall', 'spatial', 'temporal']")
    for name, table in {**tables, "bins": bins}.items():
        table.to_csv(folder / f"calibration_{name}.csv", index=False, float_format="%.6g")
