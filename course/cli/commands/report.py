from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import Course, Lab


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
