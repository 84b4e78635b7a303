"""Values as JSON, so that nothing but plain data passes between a check and a student's code."""

import numbers
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

MAX_ITEMS = 1_000_000
_PLAIN_DTYPE = re.compile(r"bool|u?int\d+|float(16|32|64)|datetime64\[\w+\]")


def encode(value: Any, other: Callable[[Any], Any]) -> Any:
    """Convert `value` to JSON's types. `other` converts any object that is not plain data."""
    remaining = MAX_ITEMS

    def count_items(count: int) -> None:
        nonlocal remaining
        remaining -= count
        if remaining < 0:
            raise OverflowError(f"the result holds more than {MAX_ITEMS:,} values")

    def array(values: Any) -> dict[str, Any]:
        values = np.asarray(values)
        count_items(values.size)
        flat, dtype = values.ravel(), values.dtype.name
        if not _PLAIN_DTYPE.fullmatch(dtype):
            items, dtype = [visit(item) for item in flat], "object"
        else:
            items = (flat.astype("int64") if flat.dtype.kind == "M" else flat).tolist()
        return {"array": items, "dtype": dtype, "shape": values.shape}

    def index(labels: pd.Index) -> dict[str, Any]:
        levels = [array(labels.get_level_values(level)) for level in range(labels.nlevels)]
        return {"levels": levels, "names": visit(list(labels.names))}

    def visit(item: Any) -> Any:
        count_items(1)
        if item is None or item is pd.NA:
            return None
        if isinstance(item, bool | np.bool_):
            return bool(item)
        if isinstance(item, numbers.Integral):
            return int(item)
        if isinstance(item, numbers.Real | Decimal):
            return float(item)
        if isinstance(item, str | pd.Interval | pd.Timestamp):
            return str(item)
        if isinstance(item, pd.DataFrame):
            columns = [array(column) for _, column in item.items()]
            return {"frame": columns, "index": index(item.index), "columns": index(item.columns)}
        if isinstance(item, pd.Series):
            return {"series": array(item), "index": index(item.index), "name": visit(item.name)}
        if isinstance(item, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
            return array(item)
        if isinstance(item, Mapping):
            return {"dict": [[visit(key), visit(entry)] for key, entry in item.items()]}
        if isinstance(item, tuple):
            return {"tuple": [visit(entry) for entry in item]}
        if isinstance(item, list | range | set | Iterator):
            return [visit(entry) for entry in islice(item, MAX_ITEMS + 1)]
        return {"other": other(item)}

    return visit(value)


def decode(data: Any, other: Callable[[Any], Any]) -> Any:
    """Invert `encode`. Forged data raises an ordinary exception, and cannot run any code."""

    def array(encoded: dict[str, Any]) -> np.ndarray:
        items, dtype = encoded["array"], encoded["dtype"]
        if _PLAIN_DTYPE.fullmatch(dtype):
            flat = np.array(items, dtype=dtype)
        else:
            flat = np.fromiter(map(visit, items), dtype=object)
        return flat.reshape(encoded["shape"])

    def index(encoded: dict[str, Any]) -> pd.Index:
        levels, names = [array(level) for level in encoded["levels"]], visit(encoded["names"])
        if len(levels) == 1:
            return pd.Index(levels[0], name=names[0])
        return pd.MultiIndex.from_arrays(levels, names=names)

    def visit(item: Any) -> Any:
        if isinstance(item, list):
            return [visit(entry) for entry in item]
        if not isinstance(item, dict):
            return item
        if "frame" in item:
            columns = dict(enumerate(map(array, item["frame"])))
            frame = pd.DataFrame(columns, index=index(item["index"]))
            return frame.set_axis(index(item["columns"]), axis="columns")
        if "series" in item:
            return pd.Series(array(item["series"]), index(item["index"]), name=visit(item["name"]))
        if "array" in item:
            return array(item)
        if "dict" in item:
            return {visit(key): visit(entry) for key, entry in item["dict"]}
        if "tuple" in item:
            return tuple(visit(item["tuple"]))
        return other(item["other"])

    return visit(data)
