"""The commands of students and lone readers."""

import json
from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import AsJson, DayFirst, Decimal, PriceColumn


def start(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="Your study folder. By default the one that you are in, or ./calibration-study.",
        ),
    ] = None,
    launch: Annotated[bool, typer.Option(help="Open JupyterLab.")] = True,
) -> None:
    """Copy the lessons and the labs, and open JupyterLab. Your own work is never replaced."""
    from course.student.folder import copy_course, open_jupyterlab, study_folder

    folder = folder or study_folder()
    copied, kept = copy_course(folder)
    typer.echo(f"Copied {copied} notebooks to {folder}; left {kept} that were already there.")
    if launch:
        raise typer.Exit(open_jupyterlab(folder))


def check(
    notebook: Annotated[
        Path, typer.Argument(help="Your notebook, or a lab's name. Its code is run.")
    ],
    as_json: AsJson = False,
) -> None:
    """Mark one notebook as your instructor would. Exits with 1 below full marks."""
    from course.student.folder import find_notebook
    from course.student.self_check import as_text, check_one

    if (found := find_notebook(notebook)) != notebook:
        typer.echo(f"Marking {found}", err=True)
    result = check_one(found)
    typer.echo(json.dumps(result, indent=2) if as_json else as_text(result))
    raise typer.Exit(not result["passed"])


def study(
    prices: Annotated[
        Path | None, typer.Argument(help="A file of daily prices. Default: the bundled SPY.")
    ] = None,
    days: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Use the last N labelled days. Default: 5,344, or all of a file."
        ),
    ] = None,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a reliability diagram.")
    ] = None,
    column: PriceColumn = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Run lab 1's study: the base rate, a raw forest and a calibrated one."""
    from course import data
    from course.student.study import as_text, run_study

    if prices:
        series = data.read_prices(prices, column=column, day_first=day_first, decimal=decimal)
        typer.echo(series.attrs["note"], err=True)
    else:
        series, days = data.load_spy(), data.LAB_DAYS if days is None else days
    result = run_study(*data.labelled_days(series, days), plot)
    typer.echo(json.dumps(result, indent=2) if as_json else as_text(result))
