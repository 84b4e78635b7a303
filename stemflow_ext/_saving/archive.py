"""The archive: `manifest.json` names the format and the class, and `state.skops` holds the model.

A model may add files of its own. Every format that was ever released must keep opening.
"""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import objects
from .names import PUBLIC_MODULE

KIND, FORMAT = "stemflow_ext model", 3
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, json.JSONDecodeError)


@dataclass(frozen=True)
class Archive:
    """An open archive, or the folder in it that holds one model."""

    file: zipfile.ZipFile
    trusted: Sequence[str | type] = ()
    folder: str = ""

    def put_manifest(self, model: object, **more: Any) -> None:
        manifest = {"kind": KIND, "format": FORMAT, "class": type(model).__name__, **more}
        self.file.writestr(f"{self.folder}manifest.json", json.dumps(manifest))

    def manifest(self) -> dict[str, Any]:
        manifest = json.loads(self.file.read(f"{self.folder}manifest.json"))
        if not isinstance(manifest, dict) or manifest.get("kind") != KIND:
            raise KeyError("kind")
        return manifest

    def put(self, name: str, value: Any, check: bool = True) -> None:
        self.file.writestr(f"{self.folder}{name}.skops", objects.dumps(value, check))

    def get(self, name: str) -> Any:
        return objects.loads(self.file.read(f"{self.folder}{name}.skops"), self.trusted)

    def put_model(self, folder: str, model: "Saveable") -> None:
        """Store a model that is a part of another, in a folder of its own."""
        model._write(replace(self, folder=f"{self.folder}{folder}/"))

    def get_model(self, folder: str, kind: "type[Saveable]", lazy_folder: Any) -> Any:
        return kind._read(replace(self, folder=f"{self.folder}{folder}/"), lazy_folder)


class Saveable(BaseEstimator):
    """An estimator with `save` and `load`.

    Its parameters are stored, with every attribute whose name starts or ends with an underscore.
    """

    def save(self, path: str | os.PathLike) -> None:
        """Write the model to one archive. It replaces no file but an earlier archive."""
        check_is_fitted(self)
        path = Path(path).expanduser()
        if not path.parent.is_dir():
            raise FileNotFoundError(f"There is no folder {path.parent} to save the model in.")
        if path.exists() and path.stat().st_size and not _is_saved_model(path):
            raise FileExistsError(f"{path} exists and is not a saved model. Choose another name.")
        draft = path.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
                    self._write(Archive(zipped))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike,
        *,
        trusted: Sequence[str | type] = (),
        new_lazy_loading_path: str | os.PathLike | None = None,
    ) -> Self:
        """Open a saved model without running code from the file.

        Parameters
        ----------
        path : path
            The archive that `save` wrote.
        trusted : list of classes, functions or their full names
            Those from outside scikit-learn, XGBoost and this library are refused until listed.
        new_lazy_loading_path : path, optional
            Where a lazy stixel model unpacks. The default is a temporary folder.
        """
        path = Path(path).expanduser()
        try:
            with zipfile.ZipFile(path) as zipped:
                manifest = Archive(zipped).manifest()
                if manifest["format"] > FORMAT:
                    raise ValueError(
                        f"{path} has format {manifest['format']}, and this release reads up to "
                        f"{FORMAT}. Upgrade calibration-course."
                    )
                kind = cls._kind_named(manifest["class"])
                return kind._read(Archive(zipped, trusted), new_lazy_loading_path)
        except _DAMAGE as error:
            hint = " A model that stemflow saved must be fitted again." * (path.suffix == ".gz")
            message = f"{path} is damaged, or is not a saved model: {error}.{hint}"
            raise ValueError(message) from error

    @classmethod
    def _kind_named(cls, name: str) -> type[Self]:
        """This class, or the subclass of ours that an archive names."""
        if name == cls.__name__:
            return cls
        if name in PUBLIC_MODULE and issubclass(
            kind := getattr(import_module(PUBLIC_MODULE[name]), name), cls
        ):
            return kind
        raise ValueError(f"This archive needs {name}.load, not {cls.__name__}.load.")

    def _write(self, archive: Archive) -> None:
        archive.put_manifest(self)
        archive.put("state", self._state())

    @classmethod
    def _read(cls, archive: Archive, lazy_folder: str | os.PathLike | None) -> Self:
        return cls._from_state(archive.get("state"))

    def _state(self, leave_out: Collection[str] = ()) -> dict[str, Any]:
        fitted = {k: v for k, v in vars(self).items() if _is_fitted(k) and k not in leave_out}
        return {"parameters": self.get_params(deep=False), "fitted": fitted}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["parameters"])
        model.__dict__ |= {k: v for k, v in state["fitted"].items() if _is_fitted(k)}
        return model


def _is_fitted(attribute: str) -> bool:
    """Whether `fit` or a method like it, and not the constructor, sets this attribute."""
    return attribute.endswith("_") or attribute.startswith("_")


def _is_saved_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as zipped:
            return bool(Archive(zipped).manifest())
    except (*_DAMAGE, ValueError):
        return False
