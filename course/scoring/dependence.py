"""Which rows of a file are correlated."""

from contextlib import suppress

import numpy as np
import pandas as pd

from course.scoring.read import ForecastFile
from course.tables import name_key
from stemflow_ext.metrics import Dependence, find_dependence

MAX_COLUMNS = 60
_TIME_NAMES = "date day doy dayofyear hour month period round step t time timestamp week year"


class OtherColumns:
    """The columns that the user did not name, as labels and as times."""

    def __init__(self, file: ForecastFile) -> None:
        self._file, table, named = file, file.table, file.columns
        used = {table.column(name) for name in (named.outcome, named.weight) if name}
        names = [name for name in table.all_columns if name not in {*used, *file.forecasts}]
        labels, times = {}, {}
        for name in [] if named.blocks else names[:MAX_COLUMNS]:
            # A column that nobody asked for must not stop the scoring.
            with suppress(ValueError):
                if not table.is_numeric(name):
                    labels[name] = (text := table.text(name)).where(text != "")
                    if text.head(1000).str.contains(r"\d").any():
                        times[name] = table.times(name)
                        del labels[name]
                else:
                    is_time = name_key(name) in _TIME_NAMES.split()
                    (times if is_time else labels)[name] = table.numbers(name)
        self._labels = pd.DataFrame(labels, file.rows.index, copy=False)
        self._times = pd.DataFrame(times, file.rows.index, copy=False)

    def dependence(self, rows: pd.DataFrame) -> Dependence:
        """The dependence among these rows of `y` and `p`, as given by the user or as found."""
        if "block" in rows:
            blocks, distinct = pd.factorize(rows["block"])
            kind = "none" if len(distinct) == len(rows) else "clusters"
            return Dependence(kind, blocks, self._file.table.find(self._file.columns.blocks or ""))
        if self._file.columns.frequency_weights:
            return Dependence("none", np.arange(len(rows)))
        # Sorting by one forecast, scored or not, puts a trend in the residuals of all the others.
        numbers = [*self._file.forecasts.items(), *self._labels.select_dtypes("number").items()]
        return find_dependence(
            rows["y"],
            rows["p"],
            labels=self._labels.loc[rows.index],
            times=self._times.loc[rows.index],
            groups=rows.get("group"),
            ordered=not any(_is_sorted_forecast(column.dropna()) for _, column in numbers),
        )


def _is_sorted_forecast(values: pd.Series) -> bool:
    ordered = values.is_monotonic_increasing != values.is_monotonic_decreasing
    return bool(ordered and values.between(0, 1).all() and (values % 1).any())
