"""Where fitted stixel models are kept: in memory, or one file each."""

import contextlib
import os
import pickle
import tempfile
import weakref
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle


class PackedModel(NamedTuple):
    """A model as the bytes of its file. Workers exchange these, so they need no common disk."""

    data: bytes


def pack(model: Any) -> PackedModel:
    return PackedModel(cloudpickle.dumps(model))


def unpack(stored: Any) -> Any:
    return pickle.loads(stored.data) if isinstance(stored, PackedModel) else stored


class DiskStore:
    """Pickled models in a private folder, which is deleted with the store."""

    def __init__(self, parent: str | os.PathLike | None) -> None:
        if parent is not None:
            parent = Path(parent).expanduser().absolute()
            parent.mkdir(parents=True, exist_ok=True)
        self._folder = Path(tempfile.mkdtemp(prefix="stixel-models-", dir=parent))
        self._paths: dict[int, Path] = {}
        weakref.finalize(self, _remove, self._folder, self._paths, os.getpid())

    def __getitem__(self, stixel: int) -> PackedModel:
        return PackedModel(self._paths[stixel].read_bytes())

    def __setitem__(self, stixel: int, model: Any) -> None:
        packed = model if isinstance(model, PackedModel) else pack(model)
        descriptor, draft = tempfile.mkstemp(dir=self._folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(packed.data)
            self._paths[stixel] = Path(draft).replace(self._folder / f"{stixel}.pkl")
        except BaseException:
            Path(draft).unlink(missing_ok=True)
            raise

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
