"""Values as JSON, so that nothing but plain data passes between a check and a student's code."""

import numbers
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import partial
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
    visit = partial(decode, other=other)
    match data:
        case list():
            return [visit(entry) for entry in data]
        case {"array": items, "dtype": dtype, "shape": shape} if _PLAIN_DTYPE.fullmatch(dtype):
            return np.array(items, dtype=dtype).reshape(shape)
        case {"array": items, "shape": shape}:
            return np.fromiter(map(visit, items), dtype=object).reshape(shape)
        case {"levels": [level], "names": [name]}:
            return pd.Index(visit(level), name=visit(name))
        case {"levels": levels, "names": names}:
            return pd.MultiIndex.from_arrays(visit(levels), names=visit(names))
        case {"frame": columns, "index": index, "columns": labels}:
            rows = visit(index)
            # pandas would repeat a forged single value in every row, without a limit on memory.
            whole = (np.reshape(column, len(rows)) for column in visit(columns))
            return pd.DataFrame(dict(enumerate(whole)), rows).set_axis(visit(labels), axis=1)
        case {"series": values, "index": index, "name": name}:
            return pd.Series(visit(values), visit(index), name=visit(name))
        case {"dict": pairs}:
            return dict(visit(pairs))
        case {"tuple": entries}:
            return tuple(visit(entries))
        case dict():
            return other(data["other"])
    return data
