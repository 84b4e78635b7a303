from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import Course, Lab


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
