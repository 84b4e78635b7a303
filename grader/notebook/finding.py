"""Find the notebooks in a student's folder, and copy the files that go with them."""

import os
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from grader.notebook.cells import MAX_BYTES, Cell, Unreadable, read_cells
from grader.notebook.template import Template

MAX_FILES = 2_000
MAX_NOTEBOOKS = 50
RESEMBLES = 0.1  # A file with this fraction of the assignment's cells counts as a renamed copy.
# nbgrader's exchange writes these anew each time, even for the same work.
EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")


class Missing(Exception):
    """The folder holds nothing that could be the notebook."""


def list_files(folder: Path, ignore: Sequence[str], follow_links: bool = False) -> Iterator[Path]:
    """Regular files below `folder`. Links are skipped, as one could point to the solutions."""

    def wanted(name: str) -> bool:
        return not any(fnmatch(name, pattern) for pattern in (*ignore, "__MACOSX", "._*"))

    for parent, folders, names in os.walk(folder, followlinks=follow_links):
        folders[:] = sorted(filter(wanted, folders))
        paths = (Path(parent, name) for name in sorted(filter(wanted, names)))
        yield from (
            path for path in paths if path.is_file() and (follow_links or not path.is_symlink())
        )


def is_notebook(path: Path) -> bool:
    # Browsers and mail programs add .json or .txt.
    return path.name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))


def check_size(files: list[Path]) -> None:
    if len(files) > MAX_FILES or sum(map(is_notebook, files)) > MAX_NOTEBOOKS:
        raise Unreadable(f"It has over {MAX_FILES:,} files or {MAX_NOTEBOOKS} notebooks.")
    if sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise Unreadable(f"Its files take more than {MAX_BYTES >> 20} MB.")


def find_notebook(
    template: Template, siblings: list[Template], files: list[Path]
) -> tuple[Path, list[Cell]]:
    """The one file that is this notebook, whatever it is called."""
    others = [sibling for sibling in siblings if sibling is not template]
    readable: dict[Path, list[Cell]] = {}
    damaged: dict[Path, Unreadable] = {}
    for path in filter(is_notebook, files):
        if any(path.name == f"{other.name}.ipynb" for other in others):
            continue
        try:
            cells = read_cells(path)
        except Unreadable as error:
            damaged[path] = error
            continue
        similarity = template.similarity(cells)
        fits = similarity >= RESEMBLES and all(
            similarity > other.similarity(cells) for other in others
        )
        if fits or path.name == f"{template.name}.ipynb":
            readable[path] = cells
    # A damaged file may be the notebook if its name fits, or if no other file can be read.
    suspects = [path for path in damaged if template.name.lower() in path.name.lower()]
    if damaged and not readable:
        suspects = suspects or ([] if others else list(damaged))
    versions = {tuple(cell.source for cell in cells) for cells in readable.values()}
    if len(versions) + len(suspects) > 1:
        names = ", ".join(path.name for path in [*readable, *suspects])
        raise Unreadable(f"More than one file could be the notebook: {names}. Keep only one.")
    if suspects:
        raise damaged[suspects[0]]
    if not readable:
        names = ", ".join(path.name for path in files[:10]) or "no files"
        raise Missing(f"No file is or resembles {template.name}.ipynb. Handed in: {names}.")
    path = min(readable, key=lambda path: path.name != f"{template.name}.ipynb")
    return path, readable[path]


def copy_files(files: list[Path], origin: Path, destination: Path) -> None:
    """Copy all but the notebooks, in place of anything that has the same name."""
    for path in files:
        if is_notebook(path) or not path.is_relative_to(origin):
            continue
        relative = path.relative_to(origin)
        target = destination / relative
        for folder in relative.parents:
            if (destination / folder).is_file():
                (destination / folder).unlink()
        if target.is_dir():
            shutil.rmtree(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copyfile(path, target)
