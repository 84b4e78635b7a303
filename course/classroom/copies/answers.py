"""A notebook's answers, as token n-grams that renaming, comments and reordering do not change."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from grader.notebook.cells import cells_if_readable

_FRAGMENT_LENGTH = 4
_MAX_CHARACTERS = 20_000
_SOLUTION_MARK = re.compile(r"^.*(?:###|===) (?:BEGIN|END) SOLUTION.*\n?", re.MULTILINE)
_DEFINES = re.compile(r"^(?:def|class) ", re.MULTILINE)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_COSMETIC = ("ctx", "annotation", "returns", "type_comment", "decorator_list")

Fragment = tuple[str, ...]


@dataclass(frozen=True)
class Answer:
    text: str
    is_code: bool = True

    @property
    def fragments(self) -> frozenset[Fragment]:
        return _fragments(self.text[:_MAX_CHARACTERS], self.is_code)


Answers = dict[str, Answer]


def read_answers(folder: Path) -> Answers:
    """The answer cells of a folder's notebooks, each with the helpers defined below it."""
    answers: Answers = {}
    notebooks = sorted(folder.glob("*.ipynb"))
    for path in notebooks:
        name = ""
        for cell in cells_if_readable(path):
            text, is_code = _SOLUTION_MARK.sub("", cell.source), cell.kind == "code"
            if cell.is_answer:
                name = f"{path.stem}/" * (len(notebooks) > 1) + cell.name
                answers[name] = Answer(text, is_code)
            elif name and is_code and not cell.grading and _DEFINES.search(text):
                answers[name] = Answer(f"{answers[name].text}\n\n{text}", answers[name].is_code)
    return answers


@lru_cache(maxsize=256)
def _fragments(text: str, is_code: bool) -> frozenset[Fragment]:
    """Every run of a few tokens within one statement, or of a few words of prose."""
    lines = (_statements(text) if is_code else None) or [re.findall(r"\w+", text.casefold())]
    return frozenset(
        tuple(tokens[start : start + _FRAGMENT_LENGTH])
        for tokens in lines
        for start in range(len(tokens) - _FRAGMENT_LENGTH + 1)
    )


def _statements(code: str) -> list[list[str]] | None:
    """The tokens of each statement, or None if the code does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(re.sub(r"^[%!].*", "", code, flags=re.MULTILINE))
        own_names: set[str] = set()
        statements = [list(_tokens(node, own_names)) for node in _walk(tree)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return [["name" if word in own_names else word for word in one] for one in statements or [[]]]


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement, at any depth."""
    for block in _BLOCKS:
        for statement in getattr(node, block, []):
            yield statement
            yield from _walk(statement)


def _tokens(node: ast.AST, own_names: set[str]) -> Iterator[str]:
    """A statement without its blocks. The names that it binds are added to `own_names`."""
    if isinstance(node, ast.Name | ast.arg | ast.FunctionDef | ast.ClassDef):
        name = "$" + (getattr(node, "id", "") or getattr(node, "arg", "") or node.name)  # type: ignore[union-attr]
        if not isinstance(getattr(node, "ctx", None), ast.Load):
            own_names.add(name)
        yield name
    elif isinstance(node, ast.Attribute):
        yield f".{node.attr}"
    elif isinstance(node, ast.keyword):
        yield f"{node.arg}="
    elif isinstance(node, ast.Constant):
        yield repr(node.value)
    else:
        yield "Assign" if isinstance(node, ast.AnnAssign) else type(node).__name__
    skipped = _COSMETIC if isinstance(node, ast.expr) else _COSMETIC + _BLOCKS
    for field in node._fields:
        value = None if field in skipped else getattr(node, field, None)
        children = value if isinstance(value, list) else [value]
        if field == "keywords":
            children = sorted(children, key=lambda keyword: keyword.arg or "")
        for child in children:
            if isinstance(child, ast.AST):
                yield from _tokens(child, own_names)
