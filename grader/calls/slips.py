"""Try one-line corrections of a student's function, to tell a careless error from a wrong idea."""

import ast
import copy
import inspect
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice, pairwise
from types import FunctionType
from typing import Any, NamedTuple

MOST_REPAIRS = 20
_ARRAYS_LIKE = ("zeros_like", "empty_like", "ones_like", "full_like")
_CLONE = ast.parse("__import__('sklearn.base').base.clone", mode="eval").body
# New pieces for a syntax tree, by the `id` of the piece that each replaces.
Replacements = dict[int, Any]


class Correction(NamedTuple):
    """The slip's name, the line that holds it, and the function without it."""

    slip: str
    line: str
    function: Callable[..., Any]


def repairs_of(function: Any) -> list[Correction]:
    """Each version of a plain function that has one likely slip corrected."""
    is_plain = isinstance(function, FunctionType) and not function.__closure__
    return _repairs_of(function) if is_plain else []


@lru_cache(maxsize=1)
def _repairs_of(function: FunctionType) -> list[Correction]:
    try:
        source = inspect.getsource(function)
        (tree,) = ast.parse(source).body
    except (OSError, SyntaxError, ValueError):
        return []
    if not isinstance(tree, ast.FunctionDef):
        return []
    repairs = []
    for slip, line, replacements in islice(_candidates(tree), MOST_REPAIRS):
        # `deepcopy` uses whatever its memo holds for a piece, instead of copying that piece.
        corrected = copy.deepcopy(tree, memo=replacements)
        defined: dict[str, Any] = {}
        exec(ast.unparse(corrected), function.__globals__, defined)
        repairs.append(Correction(slip, source.splitlines()[line - 1].strip(), defined[tree.name]))
    return repairs


def _candidates(tree: ast.FunctionDef) -> Iterator[tuple[str, int, Replacements]]:
    """Each possible slip's name and line, and the replacements that correct it."""
    if not any(isinstance(node, ast.Return) and node.value for node in tree.body):
        last = tree.body[-1]
        kept = tree.body[:-1] if isinstance(last, ast.Expr) else tree.body
        for result in _likely_results(last):
            yield "no return", last.lineno, {id(tree.body): [*kept, ast.Return(result)]}
    swaps = []
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(attr=name), keywords=[]) if name in _ARRAYS_LIKE:
                as_floats = [ast.keyword("dtype", ast.Name("float"))]
                yield "array of whole numbers", node.lineno, {id(node.keywords): as_floats}
            case ast.Call(ast.Call(ast.Name("type"), [model]) | ast.Attribute(model, "__class__")):
                yield "settings not copied", node.lineno, {id(node): ast.Call(_CLONE, [model], [])}
            case ast.Call(args=items) | ast.keyword(value=ast.Tuple(items)):
                swaps += [
                    ("arguments swapped", first.lineno, {id(first): second, id(second): first})
                    for first, second in pairwise(items)
                    if {type(first), type(second)}.isdisjoint([ast.Constant, ast.Starred])
                ]
    yield from swaps


def _likely_results(last: ast.stmt) -> list[ast.expr]:
    """What a function that ends in this statement was probably meant to return."""
    match last:
        case ast.Expr(ast.Call(ast.Name("print" | "display"), shown)):
            return shown[-1:]
        case ast.Expr(value):
            return [value]
    stored = [
        node.value if isinstance(node, ast.Subscript) else node
        for node in ast.walk(last)
        if isinstance(node, ast.Name | ast.Subscript) and isinstance(node.ctx, ast.Store)
    ]
    return list({ast.unparse(node): node for node in stored}.values())
