"""Formgrader's page of one submission, with a panel that says why its mark is withheld."""

from importlib.resources import files
from typing import Any
from urllib.parse import quote

from nbconvert.preprocessors import Preprocessor
from nbformat.v4 import new_markdown_cell


class AddPanel(Preprocessor):
    """The panel asks the server for the standing, so it follows every change that is saved."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        if "submission_id" in resources:
            style, script = (files(__package__).joinpath(f"page.{end}") for end in ("css", "js"))
            submission = quote(f"{resources['assignment_id']}/{resources['student']}")
            cell = new_markdown_cell(
                f"<style>{style.read_text()}</style>\n\n"
                f'<script data-submission="{submission}">{script.read_text()}</script>'
            )
            if nb.nbformat_minor < 5:  # Older notebooks may not have cell ids.
                del cell["id"]
            # Release 0.2.0 stored a panel of its own in the notebook.
            nb.cells = [one for one in nb.cells if one.get("id") != "for-markers"] + [cell]
        return nb, resources
