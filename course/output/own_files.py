"""Write a command's results, replacing only files that calcourse wrote earlier.

A JSON record in the folder holds the SHA-256 digest of each file written. A file whose digest is
not on record, because somebody else made or changed it, is never replaced or deleted.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_VERSION = 2
# Release 0.2.0 kept no record of a report or a feedback zip, but signed their start or end.
_PAGE_SIGNATURE = b'<meta name="generator" content="calcourse">'
_ZIP_SIGNATURE = b"calcourse feedback"


def write_own_file(path: Path, content: bytes) -> None:
    """Write one file, with its record hidden beside it. Every FILE option writes through this."""
    record = path.parent / f".{path.name}.calcourse"
    if path.is_file() and not path.is_symlink() and _nothing_is_lost(path, content):
        path.unlink()
    with replace_own_files(record, "calcourse", [path.name]) as scratch:
        (scratch / path.name).write_bytes(content)


def _nothing_is_lost(path: Path, content: bytes) -> bool:
    """Whether a file is empty, has this content already, or is signed by release 0.2.0."""
    with path.open("rb") as file:
        start = file.read(max(len(content) + 1, 500))
        file.seek(max(0, path.stat().st_size - len(_ZIP_SIGNATURE)))
        end = file.read()
    return start in (b"", content) or _PAGE_SIGNATURE in start[:500] or end == _ZIP_SIGNATURE


@contextmanager
def replace_own_files(
    record: Path, command: str, expected: Iterable[str], about: Mapping[str, Any] | None = None
) -> Iterator[Path]:
    """Give a scratch folder, whose files move in beside `record` once all are written.

    Parameters
    ----------
    record : Path
        The record's file, in the folder that is to be filled.
    command : str
        The command's name, such as "calcourse audit".
    expected : iterable of str
        Files that will be written. If one is in the way, that is said before the work starts.
    about : mapping, optional
        More to keep in the record.
    """
    folder = record.parent
    _refuse_foreign(record, command, expected)
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="unfinished-", dir=folder))
    try:
        yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        raise
    files = sorted(path for path in scratch.rglob("*") if path.is_file())
    new = {path.relative_to(scratch).as_posix(): [_digest(path)] for path in files}
    try:
        old = _refuse_foreign(record, command, new)
    except ValueError as error:
        raise ValueError(f"{error} The new results are in {scratch}.") from error

    def write_record(digests: dict[str, list[str]]) -> None:
        content = {"format": command, "version": _VERSION, **(about or {}), "files": digests}
        (scratch / record.name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
        (scratch / record.name).replace(record)

    # The record lists both the old and the new files during the move, so it can be interrupted.
    write_record({name: old.get(name, []) + new.get(name, []) for name in old | new})
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(folder / name)
    for name in old.keys() - new.keys():
        if _is_ours(folder, name, old):
            (folder / name).unlink()
    write_record(new)
    shutil.rmtree(scratch)


def _refuse_foreign(record: Path, command: str, names: Iterable[str]) -> dict[str, list[str]]:
    """Raise if any of these files may not be written. Returns the digests on record."""
    written = _read_record(record, command)
    for name in names:
        path = record.parent / name
        for parent in path.parents:
            if os.path.lexists(parent) and not parent.is_dir():
                raise ValueError(f"{parent} is not a folder. Move it, or choose another name.")
        if os.path.lexists(path) and not _is_ours(record.parent, name, written):
            cause = (
                f"has been changed since `{command}` wrote it"
                if name in written
                else f"was not written by `{command}`"
            )
            raise ValueError(
                f"{path} {cause}, and would be overwritten. Move it, or choose another name."
            )
    return written


def _read_record(record: Path, command: str) -> dict[str, list[str]]:
    if not os.path.lexists(record):
        return {}
    try:
        content = json.loads(record.read_bytes())
        # In version 1 a site's record had no format, and an audit's had one digest for each file.
        if content["version"] in (1, _VERSION) and content.get("format", command) == command:
            files = content["files"].items()
            return {name: [held] if isinstance(held, str) else list(held) for name, held in files}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise ValueError(
        f"{record} was not written by `{command}`, is damaged, or is from a later release. "
        "Move it, or choose another name."
    )


def _is_ours(folder: Path, name: str, written: dict[str, list[str]]) -> bool:
    path = folder / name
    inside = path.resolve().is_relative_to(folder.resolve()) and not path.is_symlink()
    return inside and path.is_file() and _digest(path) in written.get(name, [])


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
