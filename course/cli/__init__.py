"""The `calcourse` command. Each subcommand imports its work when called, so `--help` is quick."""

import sys

import typer

from course.cli.analysis import audit, score
from course.cli.learning import check, start, study
from course.cli.marking import cases, collect, feedback, grades, report
from course.cli.teaching import demo, exam, init, new_lab, site, slides

app = typer.Typer(
    help="Learn, teach and apply probability calibration.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    *(start, check, study),
    *(score, audit),
    *(demo, init, new_lab, slides, exam, site),
    *(cases, collect, grades, feedback, report),
):
    app.command()(_command)


def main() -> None:
    """Run the command; bad input ends in a message, not a traceback."""
    try:
        app()
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"Error: {error}")
