"""Tell whether a notebook's kernel holds what its cells say. If not, a check would mislead."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from grader.notebook.cells import Cell
from grader.notebook.source import bound_names


def failed_definition(name: str, namespace: dict[str, Any]) -> str | None:
    """Describe the error, if the latest cell that sets `name` ended in one.

    The kernel then still holds an earlier value, which is not the student's answer.
    """
    looks_like_definition = re.compile(rf"^\s*def\s+{name}\b|^([\w, ]*, *)?{name}\b[\w, ]*=", re.M)
    history = getattr(getattr(namespace.get("get_ipython"), "__self__", None), "history_manager", 0)
    errors = getattr(history, "exceptions", {})  # IPython records them from version 9 on.
    for count, source in reversed(list(enumerate(namespace.get("In", [])))):
        if not looks_like_definition.search(source):
            continue
        try:
            ast.parse(source)
        except SyntaxError as error:
            problem = f"{error.msg}, in line {error.lineno}:\n    {(error.text or '').strip()}"
        else:
            if name not in bound_names(source):
                continue
            if count not in errors:
                return None
            problem = "{ename}: {evalue}".format_map(errors[count])
        return f"The cell that sets {name} did not run: {problem}\nFix it, run it, and check again."
    return None


def names_not_yet_run(cells: Iterable[Cell], namespace: dict[str, Any]) -> set[str]:
    """The names that `cells` set, but that no cell run in this kernel has set."""
    written = set().union(*(bound_names(cell.source) for cell in cells if cell.kind == "code"))
    return written.difference(namespace, *map(bound_names, namespace.get("In", [])))
