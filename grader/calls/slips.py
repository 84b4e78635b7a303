"""Try one-line corrections of a student's function, to tell a careless error from a wrong idea."""

import ast
import copy
import inspect
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import islice
from types import FunctionType
from typing import Any, NamedTuple

MOST_REPAIRS = 20
_ARRAYS_LIKE = ("zeros_like", "empty_like", "ones_like", "full_like")
_CLONE = "__import__('sklearn.base').base.clone"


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
    for slip, line, correct in islice(_candidates(tree), MOST_REPAIRS):
        corrected = copy.deepcopy(tree)
        correct(list(ast.walk(corrected)))
        defined: dict[str, Any] = {}
        exec(ast.unparse(corrected), function.__globals__, defined)
        repairs.append(Correction(slip, source.splitlines()[line - 1].strip(), defined[tree.name]))
    return repairs


def _candidates(tree: ast.FunctionDef) -> Iterator[tuple[str, int, Callable[[list], None]]]:
    """Each possible slip's name and line, and a function that corrects it in a copy of the tree."""
    if not any(isinstance(node, ast.Return) and node.value for node in tree.body):
        for result in _likely_results(tree.body[-1]):
            yield "no return", tree.body[-1].lineno, partial(_add_return, result)
    swaps = []
    for place, node in enumerate(ast.walk(tree)):
        match node:
            case ast.Call(ast.Attribute(attr=name), keywords=[]) if name in _ARRAYS_LIKE:
                yield "array of whole numbers", node.lineno, partial(_hold_floats, place)
            case ast.Call(ast.Call(ast.Name("type"), [model]) | ast.Attribute(model, "__class__")):
                yield "settings not copied", node.lineno, partial(_use_clone, place, model)
            case ast.Call(args=items) | ast.keyword(value=ast.Tuple(items)):
                is_fixed = [isinstance(item, ast.Constant | ast.Starred) for item in items]
                swaps += [
                    ("arguments swapped", items[n].lineno, partial(_swap, place, n))
                    for n in range(len(items) - 1)
                    if not any(is_fixed[n : n + 2])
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


def _add_return(result: ast.expr, nodes: list) -> None:
    body = nodes[0].body
    if isinstance(body[-1], ast.Expr):
        body.pop()
    body.append(ast.Return(result))


def _hold_floats(place: int, nodes: list) -> None:
    nodes[place].keywords = [ast.keyword("dtype", ast.Name("float"))]


def _use_clone(place: int, model: ast.expr, nodes: list) -> None:
    call = nodes[place]
    call.func, call.args, call.keywords = ast.parse(_CLONE, mode="eval").body, [model], []


def _swap(place: int, first: int, nodes: list) -> None:
    node = nodes[place]
    items = node.args if isinstance(node, ast.Call) else node.value.elts
    items[first], items[first + 1] = items[first + 1], items[first]
