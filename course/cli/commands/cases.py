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
