from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import AsJson, Decimal


def score(
    file: Annotated[Path, typer.Argument(help="A table with one row for each forecast.")],
    outcome: Annotated[
        str, typer.Option(metavar="COL", help="What happened: 0/1, TRUE/FALSE or yes/no.")
    ],
    forecast: Annotated[
        list[str], typer.Option(metavar="COL", help="Probabilities. Repeat it to compare several.")
    ],
    by: Annotated[
        str | None, typer.Option(metavar="COL", help="Also score each group in this column.")
    ] = None,
    weight: Annotated[
        str | None,
        typer.Option(metavar="COL", help="How much each row matters. Only ratios count."),
    ] = None,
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
    longitude: Annotated[
        str | None, typer.Option(metavar="COL", help="For a local repair, with --latitude.")
    ] = None,
    latitude: Annotated[
        str | None, typer.Option(metavar="COL", help="For a local repair, with --longitude.")
    ] = None,
) -> None:
    """Find out whether your own forecasts are calibrated."""
    import json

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
