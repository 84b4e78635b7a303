"""What a cell's Python says, read without running it."""

import ast
import re
import warnings
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from grader.notebook.cells import Cell

_MAGIC = re.compile(r"^([ \t]*)[%!](?=[%A-Za-z]).*", re.MULTILINE)
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@lru_cache(maxsize=256)
def statements(source: str) -> list[ast.stmt]:
    """A cell's top-level Python, without IPython's magics; nothing if it does not parse."""
    for text in (source, _MAGIC.sub(r"\1pass", source)):
        try:
            with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
                return ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return []


def defined_names(source: str) -> set[str]:
    """The functions and classes that a cell defines."""
    return {node.name for node in statements(source) if isinstance(node, _DEFINITIONS)}


def bound_names(source: str) -> set[str]:
    """The names that a cell gives a value, outside its functions."""
    names: set[str] = set()
    nodes: list[ast.AST] = list(statements(source))
    while nodes:
        match node := nodes.pop():
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.Name(name, ast.Store()):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
            case _:
                nodes += ast.iter_child_nodes(node)
    return names


def used_names(source: str) -> set[str]:
    """The names that a cell reads."""
    nodes = (node for statement in statements(source) for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Load}


def imports(source: str) -> list[str]:
    """A cell's top-level import statements."""
    nodes = statements(source)
    return [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def is_stub(source: str, given: str) -> bool:
    """Whether an answer is empty, is still as it was `given`, or only raises the placeholder."""
    lines = [line.strip() for line in source.splitlines()]
    code = "\n".join(line for line in lines if line and not line.startswith("#"))
    unfinished = "raise NotImplementedError" in code and not re.search(r"\breturn\b", code)
    return not code or unfinished or source.strip() == given.strip()


def is_definition(node: ast.stmt) -> bool:
    """Whether a statement imports, defines or sets a constant, and so does no work."""
    if isinstance(node, ast.Assign):
        work = ast.Call | ast.comprehension | ast.BinOp
        lazy = isinstance(node.value, ast.Lambda)
        return lazy or not any(isinstance(inner, work) for inner in ast.walk(node))
    return isinstance(node, ast.Import | ast.ImportFrom | _DEFINITIONS)


def definitions_only(source: str) -> str:
    """A cell's imports, definitions and constants, without the statements that compute."""
    try:
        return "\n".join(ast.unparse(node) for node in statements(source) if is_definition(node))
    except RecursionError:
        return ""


def check_call(source: str) -> tuple[str, str] | None:
    """The lab and part of a cell that ends in `grader.check("lab", "part")`."""
    match statements(source):
        case [*_, ast.Expr(ast.Call(function, [ast.Constant(lab), ast.Constant(part)]))] if (
            ast.unparse(function) == "grader.check"
        ):
            return str(lab), str(part)
    return None


def chosen_case(cells: Iterable[Cell]) -> int | str | None:
    """The number or text that CASE was last given, above the first check."""
    chosen, sources = None, (cell.source for cell in cells if cell.kind == "code")
    for source in takewhile(lambda source: not check_call(source), sources):
        for node in statements(source):
            match node:
                case ast.Assign([ast.Name("CASE")], ast.Constant(int() | str() as value)):
                    chosen = value
    return chosen
