"""Notice an upgrade of the code that marks."""

from collections.abc import Collection
from pathlib import Path

from grader.sandbox.view import importable


def installed_code(labs: Collection[Path]) -> list[str]:
    """Facts that change with the installed packages' versions, and with the files of `labs`.

    A checkout in editable mode changes without a new version, so its files count too.
    """
    folders = [*labs, *importable([])]
    facts = [path.name for folder in folders for path in folder.glob("*.dist-info")]
    for folder in (one for one in folders if (one / "__init__.py").is_file() or one in labs):
        files = [*folder.rglob("*.py"), *folder.glob("*.ipynb")]
        facts += [f"{path.name} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in files]
    return sorted(facts)
