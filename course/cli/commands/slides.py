from pathlib import Path
from typing import Annotated

import typer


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
