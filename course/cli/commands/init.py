from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import DayFirst, Decimal, PriceColumn


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    prices: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run lab 1 on this file of daily prices.")
    ] = None,
    download: Annotated[
        bool, typer.Option("--download", help="Run lab 1 on SPY up to March 2026, from Yahoo.")
    ] = False,
    column: PriceColumn = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Make an nbgrader course folder with the labs, exam problems and teaching materials."""
    from course import data
    from course.classroom.new_course import create_course, require_empty

    if prices and download:
        raise ValueError("Pass --prices or --download, not both.")
    require_empty(folder)
    if prices:
        series = data.read_prices(prices, column=column, day_first=day_first, decimal=decimal)
        typer.echo(series.attrs["note"], err=True)
    else:
        series = data.download_spy() if download else data.load_spy()
    labs, folder = create_course(folder, series), folder.resolve()
    typer.echo(f"Made a course in {folder}, with the labs {', '.join(labs)}.")
    typer.echo(f"Students' copies are in {folder / 'release'}. Run nbgrader from {folder}.")
    typer.echo(
        f"Teaching notes, lecture notes and a project brief are in {folder / 'materials'}. In the "
        "course, `calcourse exam --out exam` writes an exam, its key and the handouts for printing."
    )
