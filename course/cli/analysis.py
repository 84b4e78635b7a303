"""The commands that analyse a user's own forecasts or observations."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import AsJson, DayFirst, Decimal

_MODELS = (
    "Fit this model. Repeatable. The default is one_model, shared, shared_global_map and "
    "shared_local_maps. The slower AdaSTEM models are raw, global_map, local_beta and "
    "local_beta_tuned. 'all' fits all eight."
)


class HoldOutUnit(StrEnum):
    years = "years"
    blocks = "blocks"


def _column(meaning: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COL", help=meaning)


def score(
    file: Annotated[Path, typer.Argument(help="A table with one row for each forecast.")],
    outcome: Annotated[str, _column("What happened: 0/1, TRUE/FALSE or yes/no.")],
    forecast: Annotated[list[str], _column("Probabilities. Repeat it to compare several.")],
    by: Annotated[str | None, _column("Also score each group in this column.")] = None,
    weight: Annotated[str | None, _column("How much each row matters. Only ratios count.")] = None,
    frequency_weights: Annotated[
        bool,
        typer.Option("--frequency-weights", help="Each weight is a count of independent rows."),
    ] = False,
    bins: Annotated[int, typer.Option(min=1, max=100, help="The number of bins.")] = 10,
    quantile: Annotated[
        bool | None,
        typer.Option(
            "--quantile/--uniform",
            help="Bins of equal counts (the default for rare events), or of equal width.",
        ),
    ] = None,
    blocks: Annotated[
        str | None,
        typer.Option(
            metavar="COL|ROWS",
            help="Correlated rows, by label or in runs. By default, repeated events or times.",
        ),
    ] = None,
    drop_ties: Annotated[
        bool, typer.Option("--drop-ties", help="Leave out rows whose outcome is 0.5.")
    ] = False,
    percent: Annotated[
        bool, typer.Option("--percent", help="Forecasts run from 0 to 100, with no % sign.")
    ] = False,
    decimal: Decimal = None,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a reliability diagram.")
    ] = None,
    repaired: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the table as CSV, with repaired forecasts."),
    ] = None,
    longitude: Annotated[str | None, _column("For a local repair, with --latitude.")] = None,
    latitude: Annotated[str | None, _column("For a local repair, with --longitude.")] = None,
) -> None:
    """Find out whether your own forecasts are calibrated."""
    from course import scoring

    columns = scoring.ForecastColumns(
        outcome, forecast, by, weight, blocks, longitude, latitude, frequency_weights
    )
    read = scoring.read_forecasts(
        file, columns, percent=percent, drop_ties=drop_ties, decimal=decimal
    )
    for note in read.notes:
        typer.echo(note, err=True)
    strategy = {None: "auto", True: "quantile", False: "uniform"}[quantile]
    scored = scoring.score_forecasts(read, bins, strategy)
    if repaired is not None:
        typer.echo(scoring.write_repaired(read, scored, repaired, percent), err=True)
    if plot is not None:
        scoring.save_diagram(scored, plot, frequency_weights)
    results = {name: one.result for name, one in scored.items()}
    typer.echo(json.dumps(results, indent=2) if as_json else scoring.as_text(scored))


def audit(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    table: Annotated[
        Path | None,
        typer.Argument(help="A table of observations. By default, the bundled storms."),
    ] = None,
    outcome: Annotated[str | None, _column("What happened: 0/1, TRUE/FALSE or yes/no.")] = None,
    longitude: Annotated[str | None, _column("The first coordinate.")] = None,
    latitude: Annotated[str | None, _column("The second coordinate, in the same units.")] = None,
    day: Annotated[str | None, _column("The date, or the day of the year or month.")] = None,
    month: Annotated[str | None, _column("The month, if the day is that of the month.")] = None,
    year: Annotated[str | None, _column("The year, if the day is not a date.")] = None,
    predictor: Annotated[list[str] | None, _column("Use only these. Repeat it for each.")] = None,
    ignore: Annotated[list[str] | None, _column("Not a predictor. Repeat it for each.")] = None,
    hold_out: Annotated[
        HoldOutUnit | None, typer.Option(help="By default, years if there are at least four.")
    ] = None,
    test_year: Annotated[
        list[int] | None, typer.Option(metavar="YEAR", help="Hold out this year. Repeatable.")
    ] = None,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_MODELS)] = None,
    members: Annotated[int, typer.Option(min=1, max=100, help="Partitions in an AdaSTEM.")] = 10,
    cell_size: Annotated[
        float | None, typer.Option(help="A stixel's largest side, in coordinate units.")
    ] = None,
    window: Annotated[
        int | None, typer.Option(min=5, max=366, metavar="DAYS", help="A stixel's length in time.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Seeds hold-out and grids.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Worker processes. By default, one a core.")
    ] = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Compare raw, globally and locally calibrated models on one held-out set."""
    from course.audit import AuditSettings, Columns, read_survey, run_audit, storm_survey

    columns = Columns(outcome, longitude, latitude, day, year, predictor or [], ignore or [], month)
    if table is None and columns != Columns():
        raise ValueError("Options that name columns need a TABLE to name them in.")
    survey = storm_survey() if table is None else read_survey(table, columns, decimal, day_first)
    settings = AuditSettings(
        hold_out, test_year or [], members, cell_size, window, seed, jobs or -1, model or []
    )
    typer.echo(run_audit(survey, settings, out, lambda news: typer.echo(news, err=True)))
