"""Every place where the grader replaces a name in another project, because no setting exists."""

import builtins
import getpass
import glob
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


def take_over_conversion(converter: Any, loop: Callable[[], None]) -> Callable[[], None]:
    """Replace one nbgrader converter's `convert_notebooks` with `loop`, and return the original."""
    original, converter.convert_notebooks = converter.convert_notebooks, loop
    return original


@contextmanager
def replaced(owner: Any, **values: Any) -> Iterator[None]:
    """Like nbgrader's `temp_attrs`, but undone after an error too: Formgrader keeps running."""
    before = {name: getattr(owner, name) for name in values}
    try:
        for name, value in values.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)


def patch_autograde(init_notebooks: Callable[[Any], None]) -> None:
    """If no submission has a notebook, nbgrader stops before it reaches any configurable hook."""
    from nbgrader.converters import Autograde

    Autograde.init_notebooks = init_notebooks


def patch_formgrader(api: type) -> None:
    """Fill Formgrader's lists from `api`, and have each request read the gradebook afresh."""
    from nbgrader.server_extensions.formgrader import base

    def forget_rows(handler: Any) -> None:
        if gradebook := handler.settings["nbgrader_gradebook"]:
            gradebook.db.rollback()

    base.NbGraderAPI, base.BaseHandler.on_finish = api, forget_rows


def patch_input(kernel: Any) -> None:
    """Make `input` and `getpass` raise StdinNotImplementedError, as they do under nbgrader."""
    builtins.input, getpass.getpass = kernel.raw_input, kernel.getpass


@cache  # Formgrader reads its configuration again for each request.
def patch_glob(root: str) -> None:
    """Let nbgrader work in a folder such as `Stats [Fall 2027]`, which it puts into patterns."""
    plain = glob.glob

    def glob_below_root(pathname: Any, **options: Any) -> list[str]:
        if isinstance(pathname, str) and pathname.startswith(root + os.sep):
            pathname = glob.escape(root) + pathname.removeprefix(root)
        return plain(pathname, **options)

    if glob.escape(root) != root:
        glob.glob = glob_below_root  # type: ignore[assignment]
