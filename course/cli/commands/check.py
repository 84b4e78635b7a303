from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import AsJson


def check(
    notebook: Annotated[
        Path, typer.Argument(help="Your notebook, or a lab's name. Its code is run.")
    ],
    as_json: AsJson = False,
) -> None:
    """Mark one notebook as your instructor would. Exits with 1 below full marks."""
    import json

    from course.student.folder import find_notebook
    from course.student.self_check import as_text, check_one

    if (found := find_notebook(notebook)) != notebook:
        typer.echo(f"Marking {found}", err=True)
    result = check_one(found)
    typer.echo(json.dumps(result, indent=2) if as_json else as_text(result))
    raise typer.Exit(not result["passed"])
