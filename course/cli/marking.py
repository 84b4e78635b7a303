"""The commands that take a class from its download to its grade sheet."""

from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import Course, Lab


def cases(
    lab: Lab,
    roster: Annotated[
        Path | None,
        typer.Argument(
            help="A Canvas gradebook export, a Moodle grading worksheet, or a CSV file with "
            "nbgrader's column id. By default, the students in nbgrader's gradebook.",
            show_default=False,
        ),
    ] = None,
    course: Course = Path(),
) -> None:
    """Give each student a case, and print the list as CSV. Run it again for late joiners."""
    from course.classroom.cases import assign_cases
    from course.classroom.folder import CourseFolder

    content, notes = assign_cases(CourseFolder(course), lab, roster)
    typer.echo(content, nl=False)
    for note in notes:
        typer.echo(note, err=True)


def collect(
    download: Annotated[
        Path, typer.Argument(metavar="ZIP", help="The submissions, from Canvas or Moodle.")
    ],
    lab: Annotated[str, typer.Option(metavar="NAME", help="The nbgrader assignment.")],
    force: Annotated[
        bool, typer.Option("--force", help="Collect even if the notebooks look like another lab's.")
    ] = False,
    course: Course = Path(),
) -> None:
    """File a Canvas or Moodle download under submitted/."""
    from course.classroom.collect import collect
    from course.classroom.folder import CourseFolder

    collection = collect(download, CourseFolder(course), lab, force=force)
    for note in collection.notes:
        typer.echo(note)
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in collection.outcomes.items())
    typer.echo(f"{collection.platform} submissions: {counts}. Next: nbgrader autograde {lab}")
    if collection.outcomes["failed"]:
        raise typer.Exit(1)


def grades(
    lab: Lab,
    canvas: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fill in this Canvas gradebook export.")
    ] = None,
    moodle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fill in this Moodle grading worksheet.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet's column for the totals.")
    ] = None,
    groups: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A Canvas group set's roster, to mark every member."),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Your time zone in Moodle, such as Europe/Berlin."),
    ] = None,
    submitted: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Your Moodle's wording of 'Submitted for grading'."),
    ] = None,
    course: Course = Path(),
) -> None:
    """Print points per part, or your own sheet filled in, as CSV."""
    from course.classroom.folder import CourseFolder
    from course.classroom.marks import read_marks
    from course.classroom.points import points_csv

    if canvas and moodle:
        raise ValueError("Pass --canvas or --moodle, not both.")
    if groups and not canvas:
        raise ValueError("--groups goes with --canvas. Moodle's worksheet names the groups itself.")
    if (timezone or submitted) and not moodle:
        raise ValueError("--timezone and --submitted go with --moodle.")
    folder = CourseFolder(course)
    marks = read_marks(folder, lab)
    notes = marks.notes()
    if sheet := canvas or moodle:
        from course.classroom.sheets import canvas_form, fill, moodle_form

        if canvas:
            form = canvas_form(sheet, lab, column, folder.labs(), groups)
        else:
            form = moodle_form(sheet, column, timezone, submitted)
        results = [one.submitter for one in marks.marks if one.has_submitted]
        content, sheet_notes = fill(form, results, marks.max_points)
        notes += sheet_notes
    elif column:
        raise ValueError("--column goes with --canvas or --moodle.")
    else:
        content = points_csv(marks)
    typer.echo(content, nl=False)
    for note in notes:
        typer.echo(note, err=True)


def feedback(
    lab: Lab,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The zip; NAME-feedback.zip in the course by default."),
    ] = None,
    student: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this student. May be repeated.")
    ] = None,
    course: Course = Path(),
) -> None:
    """Write the zip of feedback that Canvas or Moodle hands back."""
    from course.classroom.feedback import write_feedback
    from course.classroom.folder import CourseFolder

    out = out or course / f"{lab}-feedback.zip"
    for note in write_feedback(CourseFolder(course), lab, out, student or ()):
        typer.echo(note)


def report(
    lab: Lab,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page; NAME-report.html in the course by default."),
    ] = None,
    course: Course = Path(),
) -> None:
    """Write one HTML page on how the class did."""
    from course.classroom.folder import CourseFolder
    from course.classroom.marks import read_marks
    from course.classroom.report import report_page
    from course.output.own_files import write_own_file

    folder = CourseFolder(course)
    html = report_page(folder, read_marks(folder, lab))
    out = out or course / f"{lab}-report.html"
    write_own_file(out, html.encode(errors="replace"))
    typer.echo(out)
