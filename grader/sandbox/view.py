"""Decide which files confined code can see."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

_PREFIX_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
_SYSTEM = (
    *("/bin", "/sbin", "/lib", "/lib64"),
    *("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/localtime"),
)


def visible_files(readable: Iterable[Path], private: Iterable[Path]) -> list[tuple[str, str]]:
    """Paths with what to do about each, outermost first: "show", "hide" or "link".

    Programs and installed packages are shown, and `readable`. The `private` folders are hidden
    even where they lie inside something shown.
    """
    private = [*private, Path.home()]
    prefixes = [Path(prefix) for prefix in {"/usr", "/usr/local", sys.prefix, sys.base_prefix}]
    interpreter = Path(sys.executable)
    wanted = [
        *map(Path, _SYSTEM),
        *(prefix / part for prefix in prefixes for part in _PREFIX_PARTS),
        *importable(private),
        *readable,
        interpreter,
        interpreter.parent / os.readlink(interpreter) if interpreter.is_symlink() else interpreter,
    ]
    wanted = [Path(os.path.abspath(path)) for path in wanted if path.exists()]
    shown = {path.resolve() for path in wanted}
    secret = [
        *private,
        *(prefix / "share" / "nbgrader" for prefix in prefixes),  # The default exchange.
        # Another environment's packages may include another copy of the labs.
        *(
            folder
            for prefix in prefixes
            for folder in prefix.glob("lib*/python*/*-packages")
            if folder.resolve() not in shown
        ),
    ]
    hidden = {path.resolve() for path in secret if path.is_dir()}
    actions = dict.fromkeys(shown, "show") | dict.fromkeys(hidden, "hide")

    def inherited(path: Path) -> str:
        return next((actions[parent] for parent in path.parents if parent in actions), "hide")

    plan = {path: action for path, action in actions.items() if action != inherited(path)}
    for path in wanted:
        if path != path.resolve() and inherited(path) == "hide":
            plan[path] = "link"
    return [(str(path), plan[path]) for path in sorted(plan)]


def import_path() -> list[str]:
    """Where this process finds packages, without the folder that it happens to run in."""
    return [entry for entry in sys.path if os.path.isabs(entry) and os.path.exists(entry)]


def importable(private: list[Path]) -> Iterator[Path]:
    """The standard library, the folders of installed packages, and editable packages."""
    for entry in map(Path, import_path()):
        if any(entry.resolve() == folder.resolve() for folder in private):
            continue
        standard = entry.is_relative_to(sys.base_prefix) and entry.name.startswith(("py", "lib-"))
        if standard or entry.name.endswith("-packages") or entry.is_file():
            yield entry
        else:
            # A checkout installed in editable mode: its packages, not its tests or history.
            yield from (init.parent for init in entry.glob("*/__init__.py"))
