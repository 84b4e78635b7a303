"""Writing results into a folder without harming anything that an audit did not put there."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from grader.records import digest

RECORD = "audit.json"
FORMAT = {"format": "calcourse audit", "version": 1}


@contextmanager
def results_folder(out: Path, names: list[str], record: dict[str, Any]) -> Iterator[Path]:
    """A scratch folder whose files, which are `names`, move into `out` once all are written.

    They replace only files that an earlier audit wrote and that nobody has changed since.
    """
    _refuse_to_replace(out, names)
    out.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="unfinished-", dir=out))
    try:
        yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        raise
    files = {name: digest(scratch / name) for name in names}
    text = json.dumps({**FORMAT, **record, "files": files}, indent=2)
    (scratch / RECORD).write_text(text + "\n", encoding="utf-8")
    try:
        _refuse_to_replace(out, names)
    except ValueError as error:
        raise ValueError(f"{error} The new results are in {scratch}.") from error
    for name in [*names, RECORD]:
        (out / name).parent.mkdir(exist_ok=True)
        (scratch / name).replace(out / name)
    shutil.rmtree(scratch)


def _refuse_to_replace(out: Path, names: list[str]) -> None:
    ours = _earlier_files(out / RECORD)
    for name in names:
        path = out / name
        if path.parent.exists() and not path.parent.is_dir():
            raise ValueError(f"{path.parent} is a file, not a folder. Choose another --out.")
        if path.is_symlink() or (
            path.exists() and (path.is_dir() or digest(path) != ours.get(name))
        ):
            raise _in_the_way(path)


def _earlier_files(record: Path) -> dict[str, str]:
    if not record.exists():
        return {}
    try:
        earlier = json.loads(record.read_bytes())
        if earlier["format"] == FORMAT["format"]:
            return dict(earlier["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise _in_the_way(record) from error
    raise _in_the_way(record)


def _in_the_way(path: Path) -> ValueError:
    return ValueError(
        f"{path} was not written by an audit, or has been changed since. "
        "Move it, or choose another --out."
    )
