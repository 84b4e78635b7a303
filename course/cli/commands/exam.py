from pathlib import Path
from typing import Annotated

import typer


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
