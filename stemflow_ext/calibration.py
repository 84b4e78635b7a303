"""Calibrators, calibrated wrappers, blocked folds and diagnostics. Each loads on first use."""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

# The stub lists the names once, for type checkers and for this module, as in Scientific Python's
# SPEC 1 (lazy loading).
_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
_MODULE_OF = {
    name.name: line.module
    for line in _STUB.body
    if isinstance(line, ast.ImportFrom)
    for name in line.names
}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"stemflow_ext.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
