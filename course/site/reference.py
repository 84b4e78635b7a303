"""The full API reference: a page for each module that docs/api.md has a section on."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from typing import Any

_MODULE_HEADING = re.compile(r"^## `([\w.]+)`$", re.MULTILINE)
_NAME_IN_TABLE = re.compile(r"^\| `(\w+)([^`]*)`", re.MULTILINE)
# Methods that scikit-learn adds to every estimator's own class.
_ROUTING = re.compile(r"set_\w+_request")


def modules_of(summary: str) -> list[str]:
    """The modules that the summary page covers."""
    return _MODULE_HEADING.findall(summary)


def link_names(summary: str) -> str:
    """The summary page, with the name that opens each table row linked to its full entry."""
    opening, *parts = _MODULE_HEADING.split(summary)
    for module, text in zip(parts[::2], parts[1::2], strict=True):
        linked = _NAME_IN_TABLE.sub(rf"| {{py:obj}}`\1\2 <{module}.\1>`", text)
        opening += f"## `{module}`{linked}"
    return opening


def module_page(name: str) -> str:
    """reStructuredText that documents everything in the module's `__all__`."""
    module = import_module(name)
    blocks = [f"{name}\n{'=' * len(name)}", f".. automodule:: {name}"]
    for public in sorted(module.__all__, key=str.lower):
        value = getattr(module, public)
        if inspect.isclass(value):
            # Users do not construct a class that has private parameters, so it shows none.
            parameters = inspect.signature(value.__init__).parameters
            signature = "()" if any(name.startswith("_") for name in parameters) else ""
            blocks.append(f".. autoclass:: {public}{signature}")
            blocks += [f"   .. {kind}:: {member}" for member, kind in _members(value)]
        elif callable(value):
            blocks.append(f".. autofunction:: {public}")
        else:
            blocks.append(f".. py:data:: {public}\n\n   ``{value!r}``")
    return "\n\n".join(blocks) + "\n"


def _members(owner: type) -> list[tuple[str, str]]:
    """The public methods and properties that a class has from its own package."""
    package = owner.__module__.partition(".")[0]
    members = []
    for name, _, home, value in inspect.classify_class_attrs(owner):
        ours = home.__module__.partition(".")[0] == package
        if ours and not name.startswith("_") and not _ROUTING.fullmatch(name):
            if isinstance(value, property | cached_property):
                members.append((name, "autoproperty"))
            elif inspect.isroutine(value):
                members.append((name, "automethod"))
    return members


def set_dashes(_app: Any, _kind: str, _name: str, _value: Any, _options: Any, lines: list) -> None:
    """Napoleon separates a name from its description with two hyphens, which would show as such."""
    lines[:] = [re.sub(r"(?<=[*)]) --(?= |$)", " –", line) for line in lines]
