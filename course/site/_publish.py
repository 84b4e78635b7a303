"""Copy a built site into a folder, replacing only what an earlier build left there."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from grader.records import digest

RECORD = ".calcourse-site.json"
_VERSION = 1

# For each file of the site, the digests of what a build may have left in it.
Digests = dict[str, list[str]]


def refuse_foreign(folder: Path, names: Iterable[str]) -> None:
    """Raise if writing these files would replace anything but an earlier build's own work."""
    written = _read_record(folder)
    for name in names:
        path = folder / name
        for parent in path.parents:
            if _exists(parent) and not parent.is_dir():
                raise ValueError(f"{parent} is not a folder. Move it, or choose another DIR.")
        if _exists(path) and not _is_ours(folder, name, written):
            cause = "has been changed since" if name in written else "was not written by"
            raise ValueError(
                f"{path} {cause} `calcourse site`, and would be overwritten. "
                "Move it, or choose another DIR."
            )


def publish(pages: Path, folder: Path) -> None:
    """Make `folder` hold these pages, and none of an earlier build's that are now gone."""
    files = sorted(path for path in pages.rglob("*") if path.is_file())
    new = {path.relative_to(pages).as_posix(): [digest(path)] for path in files}
    refuse_foreign(folder, new)
    old = _read_record(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Both builds are on record meanwhile, so that an interrupted copy can be run again.
    _write_record(folder, {name: old.get(name, []) + new.get(name, []) for name in old | new})
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(pages / name, folder / name)
    for name in old.keys() - new.keys():
        if _is_ours(folder, name, old):
            (folder / name).unlink()
    _write_record(folder, new)


def _exists(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _is_ours(folder: Path, name: str, written: Digests) -> bool:
    path = folder / name
    inside = path.resolve().is_relative_to(folder.resolve()) and not path.is_symlink()
    return inside and path.is_file() and digest(path) in written.get(name, [])


def _read_record(folder: Path) -> Digests:
    path = folder / RECORD
    if not path.exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        if record["version"] == _VERSION:
            return dict(record["files"])
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError(f"{path} is damaged, or from a later release. Choose another DIR.")


def _write_record(folder: Path, files: Digests) -> None:
    record = json.dumps({"version": _VERSION, "files": files}, indent=1)
    (folder / RECORD).write_text(record, encoding="utf-8")
