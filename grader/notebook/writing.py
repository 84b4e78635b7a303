"""Write the autograded notebook so that nothing in it can run as a script.

Formgrader and the feedback pages put a notebook's Markdown and HTML into the page as they are.
"""

import base64
import html
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import nh3
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from grader.notebook.cells import MARKED_CELL_ID
from grader.notebook.outputs import Output, verbatim
from grader.notebook.steps import Step

_MAX_MARKDOWN = 50_000
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]*")
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def write_marked(path: Path, steps: list[Step], notes: list[str]) -> None:
    """Save the steps as a notebook, under the grader's notes if it has any."""
    cells = [_cell(step) for step in steps]
    if notes:
        items = "".join(f"<li>{html.escape(note)}</li>" for note in notes)
        source = _as_block(f"<b>Notes from the grader</b><ul>{items}</ul>")
        cells.insert(0, {"cell_type": "markdown", "metadata": {}, "source": source})
    numbered = [{"id": f"{MARKED_CELL_ID}{number}", **cell} for number, cell in enumerate(cells)]
    notebook = {"cells": numbered, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5}
    # Lone surrogates are legal in JSON, but would stop the page from being saved.
    path.write_bytes(json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="replace"))


def _cell(step: Step) -> dict[str, Any]:
    cell, original = step.cell, step.original
    grading = original.grading if original else {}
    written: dict[str, Any] = {"metadata": {"nbgrader": grading} if grading else {}}
    if cell.kind == "code":
        outputs = [_inert_output(output) for output in step.outputs]
        written |= {"cell_type": "code", "execution_count": None, "outputs": outputs}
        return {**written, "source": cell.source}
    if original and cell.source == original.source:
        source = original.source
        written |= {"attachments": original.attachments} if original.attachments else {}
    elif cell.kind == "markdown":
        source = _inert_markdown(cell.source, cell.attachments)
    else:
        source = verbatim(cell.source)
    return {**written, "cell_type": "markdown", "source": source}


def render_markdown(source: str, attachments: dict[str, Any]) -> str | None:
    """The HTML of a Markdown cell, or None if an attachment is missing or it nests too deeply."""
    renderer = IPythonRenderer(escape=False, attachments=attachments, exclude_anchor_links=True)
    with suppress(Exception):
        return str(MarkdownWithMath(renderer=renderer).render(source))
    return None


def _inert_markdown(source: str, attachments: dict[str, Any]) -> str:
    rendered = render_markdown(source, attachments) if len(source) <= _MAX_MARKDOWN else None
    if rendered is None:
        return verbatim(source)
    cleaned = _clean(rendered)
    return source if cleaned == rendered and not attachments else _as_block(cleaned)


def _inert_output(output: Output) -> Output:
    if "data" not in output:
        return output
    data = output["data"]
    kept = {"text/plain": data.get("text/plain", "")}
    kept |= {
        mime: data[mime]
        for mime in ("image/png", "image/jpeg")
        if mime in data and _BASE64.fullmatch(data[mime])
    }
    if "text/html" in data:
        kept["text/html"] = _clean(data["text/html"])
    elif "text/markdown" in data:
        kept["text/markdown"] = _inert_markdown(data["text/markdown"], {})
    elif "text/latex" in data:
        kept["text/latex"] = data["text/latex"].replace("<", r"\lt ")
    elif "image/svg+xml" in data:
        # Browsers run no script in an SVG that is shown as an image.
        encoded = base64.b64encode(data["image/svg+xml"].encode(errors="replace")).decode()
        kept["text/html"] = f'<img src="data:image/svg+xml;base64,{encoded}">'
    return {**output, "data": kept}


def _clean(markup: str) -> str:
    def only_images_hold_data(tag: str, attribute: str, value: str) -> str | None:
        is_link = attribute in ("href", "cite")
        return value if not is_link or value.startswith(("http", "#", "mailto:")) else None

    return nh3.clean(
        markup.encode(errors="replace").decode(),
        url_schemes={"http", "https", "mailto", "data"},
        attribute_filter=only_images_hold_data,
    )


def _as_block(markup: str) -> str:
    """HTML on one line, which Markdown then passes through without reading it again."""
    return "<div>" + markup.replace("\r", "").replace("\n", "&#10;") + "</div>"
