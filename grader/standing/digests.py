"""Digests that show whether a file, a folder or some facts have changed."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from grader.notebook.cells import MAX_BYTES

# What Python, Jupyter and file browsers leave in a folder that was only looked at.
CLUTTER = ("__pycache__", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db")


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(facts: object) -> str:
    """The digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def files_digest(files: Iterable[Path], folder: Path) -> str:
    """A hash of the names and contents of some files. For a huge file, only its size is hashed."""
    listing = []
    for path in sorted(files):
        size = path.stat().st_size
        name = path.relative_to(folder).as_posix()
        listing.append((name, size if size > MAX_BYTES else digest(path)))
    return digest_of(listing)


def folder_digest(folder: Path, ignore: Collection[str] = CLUTTER) -> str:
    """A hash of the names and contents of all the files in a student's folder."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in ignore]
        files += [Path(parent, name) for name in names if name not in ignore]
    return files_digest(
        (path for path in files if path.is_file() and not path.is_symlink()), folder
    )
