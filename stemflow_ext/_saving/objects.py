"""Objects as skops files. They name our classes by public names, so private modules can move."""

import io
import pickle
import re
import zipfile
from collections.abc import Sequence
from typing import Any

from .names import PUBLIC_MODULE, is_trusted

# How a skops file refers to a class or function. Parsing its JSON would slow loading by a third.
_REFERENCE = re.compile(r'"__class__": "(\w+)",\s*"__module__": "([\w.]+)"')
_OURS = re.compile(r'("__class__": "(\w+)",\s*"__module__": ")(stemflow_ext\.[\w.]+)')


def dumps(value: Any, check: bool) -> bytes:
    """With `check`, fail now rather than leave an archive that can never be opened."""
    import skops.io

    try:
        try:
            data = skops.io.dumps(value)
        except RecursionError:
            data = skops.io.dumps(_without_request_owners(value))
        data, _ = _with_public_names(data)
        if check:
            skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    except Exception as error:
        raise ValueError(
            f"The model cannot be saved without code ({error}). Define its classes and functions "
            "at the top level of a module, or use pickle, which opens by running code."
        ) from error
    return data


def loads(data: bytes, trusted: Sequence[Any]) -> Any:
    import skops.io

    data, schema = _with_public_names(data)  # Format 1 named the first release's private modules.
    names = (f"{module}.{name}" for name, module in set(_REFERENCE.findall(schema)))
    listed = [x if isinstance(x, str) else f"{x.__module__}.{x.__name__}" for x in trusted]
    try:
        return skops.io.loads(data, trusted=[*filter(is_trusted, names), *listed])
    except skops.io.exceptions.UntrustedTypesFoundException as error:
        raise ValueError(
            f"The model was not opened. {error} If you trust the file's author, list those names "
            "in load(..., trusted=[...])."
        ) from None


def _without_request_owners(value: Any) -> Any:
    """A copy without the cycles that ``set_fit_request`` makes, which skops cannot write.

    scikit-learn's metadata requests refer to their estimator, only to name it in messages.
    """

    class Copier(pickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if type(obj).__name__ not in ("MetadataRequest", "MethodMetadataRequest"):
                return NotImplemented
            owner = obj.owner if isinstance(obj.owner, str) else type(obj.owner).__name__
            return object.__new__, (type(obj),), vars(obj) | {"owner": owner}

    copy = io.BytesIO()
    Copier(copy).dump(value)
    return pickle.loads(copy.getvalue())


def _with_public_names(data: bytes) -> tuple[bytes, str]:
    """A skops file with our classes renamed, and its schema."""
    with zipfile.ZipFile(io.BytesIO(data)) as old:
        stored = old.read("schema.json").decode()
        schema = _OURS.sub(lambda found: found[1] + PUBLIC_MODULE.get(found[2], found[3]), stored)
        if schema == stored:
            return data, schema
        renamed = io.BytesIO()
        with zipfile.ZipFile(renamed, "w") as new:
            for entry in old.namelist():
                new.writestr(entry, schema if entry == "schema.json" else old.read(entry))
    return renamed.getvalue(), schema
