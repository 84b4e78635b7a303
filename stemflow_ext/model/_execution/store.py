"""Where fitted stixel models are kept: in memory, or one file each.

A model on disk is handed out as the bytes of its file, so workers need no common disk.
"""

import contextlib
import os
import pickle
import tempfile
import uuid
import weakref
from pathlib import Path
from typing import Any

import cloudpickle


def unpack(stored: Any) -> Any:
    return pickle.loads(stored) if isinstance(stored, bytes) else stored


class DiskStore:
    """Pickled models in a private folder, which is deleted with the store."""

    def __init__(self, parent: str | os.PathLike | None) -> None:
        if parent is not None:
            parent = Path(parent).expanduser().absolute()
            parent.mkdir(parents=True, exist_ok=True)
        self._folder = Path(tempfile.mkdtemp(prefix="stixel-models-", dir=parent))
        self._paths: dict[int, Path] = {}
        weakref.finalize(self, _remove, self._folder, self._paths, os.getpid())

    def __getitem__(self, stixel: int) -> bytes:
        return self._paths[stixel].read_bytes()

    def __setitem__(self, stixel: int, model: Any) -> None:
        draft = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            draft.write_bytes(model if isinstance(model, bytes) else cloudpickle.dumps(model))
            self._paths[stixel] = draft.replace(self._folder / f"{stixel}.pkl")
        finally:
            draft.unlink(missing_ok=True)

    def __reduce__(self) -> tuple:
        # A copy takes the models along, as the folder may not outlive the original. It may also
        # be opened on another machine, so it uses the temporary folder there.
        return DiskStore, (None,), None, None, ((stixel, self[stixel]) for stixel in self._paths)


Store = dict[int, Any] | DiskStore


def _remove(folder: Path, paths: dict[int, Path], owner: int) -> None:
    if os.getpid() != owner:  # A forked child must not delete its parent's files.
        return
    for path in paths.values():
        path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # The folder stays if it holds someone else's file.
        folder.rmdir()
