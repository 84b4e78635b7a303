"""The commands that make a course and its materials."""

from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import Course, DayFirst, Decimal, PriceColumn


def demo(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where to make the course.")
    ] = Path("demo-course"),
) -> None:
    """Mark a small sample class with nbgrader autograde, and print the points."""
    from course.classroom.demo import run_demo

    run_demo(folder)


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


def new_lab(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new nbgrader assignment.")],
    original: Annotated[
        str | None, typer.Option("--from", metavar="LAB", help="Copy this lab, with its checks.")
    ] = None,
    course: Course = Path(),
) -> None:
    """Write a small working lab into the course, or an editable copy of one of ours."""
    from course.classroom.folder import CourseFolder
    from course.classroom.new_lab import create_lab

    folder = create_lab(CourseFolder(course), name, original)
    typer.echo(
        f"Wrote {folder}. Edit {name}.ipynb and checks.py; students receive every file there."
    )
    typer.echo(f"Next: nbgrader generate_assignment {name}")


def slides(
    lesson: Annotated[
        int | None, typer.Argument(metavar="[LESSON]", help="A lesson's number. By default, all.")
    ] = None,
    folder: Annotated[
        Path, typer.Option(metavar="DIR", help="Where your copies of the decks are kept.")
    ] = Path("slides"),
    launch: Annotated[bool, typer.Option(help="Open the lesson's deck in a browser.")] = True,
) -> None:
    """Copy a lesson's slides for you to edit, and build them. Your edits are never replaced."""
    import webbrowser

    from course.site import build_slides

    for page in build_slides(folder, lesson):
        typer.echo(f"Built {page} from {page.stem}.md")
        if launch and lesson is not None:
            webbrowser.open(page.resolve().as_uri())


def exam(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the papers and the key.")],
    lessons: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="The lessons to examine, as in 1-9,17. By default, all."),
    ] = None,
    versions: Annotated[
        int, typer.Option(metavar="N", min=1, max=999, help="Papers that differ in their numbers.")
    ] = 1,
    seed: Annotated[
        int, typer.Option(metavar="S", help="Another number gives another exam, as for a resit.")
    ] = 0,
) -> None:
    """Write printable exam papers, their key, the notes and the project brief.

    A paper has one problem of about twelve minutes for each lesson, or two if there are at most
    four lessons. In a course folder the numbers come from its secret seed, and the templates from
    exam-problems/. Anywhere else the papers are for practice.
    """
    from course.exams import write_exam

    typer.echo(write_exam(out, lessons, versions, seed))


def site(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to put the site, or an earlier site.")
    ],
) -> None:
    """Build the lessons, labs and guides as a website that works offline."""
    from course.site import build_site

    typer.echo(f"Open {build_site(folder)}")
