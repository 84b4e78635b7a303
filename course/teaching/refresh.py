"""Run lessons and store their outputs: `python -m course.teaching.refresh [NOTEBOOK ...]`."""

import argparse
import copy
import hashlib
import re
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from course.bundled import LESSONS

# A Python block in a Markdown cell, and the text block after it that holds what it prints.
SOLUTION = re.compile(
    r"(```python\n(?P<code>.*?)\n```)"
    r"((\n\n<blockquote>)?\n\n\*Output:\*\n\n```text\n.*?\n```(\n\n</blockquote>)?)?",
    re.DOTALL,
)
# JupyterLab draws no box around code in Markdown. A quotation sets the output apart everywhere.
_OUTPUT = "\n\n<blockquote>\n\n*Output:*\n\n```text\n{}\n```\n\n</blockquote>"


def code_digest(lesson: NotebookNode) -> str:
    """A short hash of the code cells, which ties stored outputs to the code that made them."""
    code = "\n".join(cell.source for cell in lesson.cells if cell.cell_type == "code")
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def run_lesson(stored: NotebookNode) -> NotebookNode:
    """Give a copy of the lesson with fresh outputs, its folded solutions' included.

    Solutions run after the last cell, in order, so they cannot disturb the lesson.
    """
    lesson = copy.deepcopy(stored)
    prose = [cell for cell in lesson.cells if cell.cell_type == "markdown"]
    solutions = [
        nbformat.v4.new_code_cell(match["code"])
        for cell in prose
        for match in SOLUTION.finditer(cell.source)
    ]
    everything = nbformat.v4.new_notebook(cells=lesson.cells + solutions)
    NotebookClient(
        everything,
        kernel_name="python3",
        record_timing=False,
        coalesce_streams=True,
    ).execute()
    for cell in everything.cells:
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                raise ValueError(f"This cell warned:\n{cell.source}\n\n{output.text}")

    printed = map(_text_block, everything.cells[len(lesson.cells) :])
    lesson.cells = everything.cells[: len(lesson.cells)]
    for cell in lesson.cells:
        if cell.cell_type == "markdown":
            cell.source = SOLUTION.sub(lambda match: match[1] + next(printed), cell.source)
        else:
            cell.metadata = nbformat.from_dict(_folding(cell.source))
    lesson.metadata = nbformat.from_dict(
        {
            "code_digest": code_digest(lesson),
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python", "pygments_lexer": "ipython3"},
        }
    )
    return lesson


def _folding(code: str) -> dict[str, Any]:
    """The metadata by which JupyterLab and the site hide a cell's code."""
    if code.startswith("# Figure"):
        return {"jupyter": {"source_hidden": True}, "tags": ["hide-input"]}
    if re.search(r'^check\("', code, re.MULTILINE):
        return {"tags": ["remove-input"]}
    return {}


def _text_block(solution: NotebookNode) -> str:
    text = "".join(output.get("text", "") for output in solution.outputs).rstrip()
    return _OUTPUT.format(text) if text else ""


def main() -> None:
    """Refresh the notebooks named on the command line, or else every lesson."""
    parser = argparse.ArgumentParser(description="Run lessons and store their outputs.")
    parser.add_argument("notebooks", nargs="*", type=Path, help="default: every lesson")
    for path in parser.parse_args().notebooks or sorted(LESSONS.glob("*.ipynb")):
        nbformat.write(run_lesson(nbformat.read(path, as_version=4)), path)
        print(f"Refreshed {path.name}")


if __name__ == "__main__":
    main()
