"""From a user's table to coordinates, days, outcomes and predictors."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from course.audit.leaks import refuse_leaks
from course.audit.time import read_time
from course.data import load_storms
from course.tables import Table, list_lines, read_table

MAX_ROWS = 1_000_000
MAX_PREDICTORS = 500
MAX_CATEGORIES = 30
COORDINATES = ["longitude", "latitude", "DOY"]

_USUAL_NAMES = {
    "longitude": ("longitude", "lon", "long", "lng", "decimal longitude", "lon dd"),
    "latitude": ("latitude", "lat", "decimal latitude", "lat dd"),
    "outcome": (
        "outcome",
        "y",
        "detected",
        "detection",
        "presence",
        "present",
        "occurrence",
        "observed",
        "species observed",
    ),
}
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|identifier|index|row))$|[a-z](ID|Id)$")


@dataclass(frozen=True)
class Columns:
    """The columns that the user named. The rest are found by their usual names."""

    outcome: str | None = None
    longitude: str | None = None
    latitude: str | None = None
    day: str | None = None
    year: str | None = None
    predictors: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    month: str | None = None


@dataclass(frozen=True)
class Survey:
    """Complete observations. `X` holds `COORDINATES`, then the predictors as x1, x2 and so on."""

    name: str
    X: pd.DataFrame
    y: np.ndarray
    years: np.ndarray | None
    outcome: str
    predictors: list[str]
    notes: list[str]


def storm_survey() -> Survey:
    storms = load_storms().rename_axis("row")
    predictors = storms.drop(columns=["name", "year", "intensifies", *COORDINATES])
    notes = ["The data are NOAA's HURDAT2 tracks. The outcome is a higher wind 24 hours later."]
    return _survey(
        "Atlantic storms",
        storms[COORDINATES],
        storms["intensifies"],
        storms["year"],
        predictors,
        notes,
    )


def read_survey(
    path: Path, columns: Columns, decimal: str | None = None, day_first: bool | None = None
) -> Survey:
    """Read a table, dropping rows that lack a place, a day or an outcome, and saying so."""
    expected = [columns.longitude or "", columns.latitude or "", *_USUAL_NAMES["latitude"]]
    table = read_table(path, expect=filter(None, expected), decimal=decimal, day_first=day_first)
    if len(table) > MAX_ROWS:
        raise ValueError(f"{path.name} has {len(table):,} rows; an audit takes {MAX_ROWS:,}.")
    longitude, latitude, outcome = (
        _required(table, role, getattr(columns, role))
        for role in ("longitude", "latitude", "outcome")
    )
    days, years, time_columns = read_time(table, columns.day, columns.month, columns.year)
    used = [longitude, latitude, outcome, *time_columns]
    if twice := [name for name in used if used.count(name) > 1]:
        raise ValueError(f"The column '{twice[0]}' is named for two roles. Name another for one.")
    place = pd.concat([table.numbers(longitude), table.numbers(latitude), days], axis=1)
    y = table.outcomes(outcome)
    # Coordinates that the user named may be in any units; those found by name are degrees.
    for name, given, limit in (
        (longitude, columns.longitude, 360),
        (latitude, columns.latitude, 90),
    ):
        if given is None and (outside := place[name].abs() > limit).any():
            raise table.error_at(
                outside.idxmax(),
                f"has a '{name}' beyond {limit} degrees. Leave unknown places empty. "
                "For other units, name the columns with --longitude and --latitude.",
            )

    notes = [f"Place is '{longitude}' and '{latitude}'; time is {_quoted(time_columns)}."]
    complete = pd.concat([place, y, years], axis=1).notna().all(axis=1)
    if not complete.any():
        raise ValueError(f"No row of {path.name} has a value in each of {_quoted(used)}.")
    if not complete.all():
        lines = complete.index[~complete].tolist()
        notes.append(
            f"Dropped because they lack a place, a time or an outcome: {len(lines):,} of "
            f"{len(table):,} rows ({list_lines(lines)})."
        )
    place = place[complete].set_axis(COORDINATES, axis=1).rename_axis("line")
    if _straddles_the_antimeridian(place["longitude"]):
        place["longitude"] %= 360
        notes.append("Longitudes lie on both sides of 180°, so they were counted from 0 to 360.")
    predictors = _read_predictors(table.rows(complete), columns, used, notes)
    if not columns.predictors:
        refuse_leaks(predictors, y[complete].to_numpy() == 1)
    years = None if years is None else years[complete]
    return _survey(path.name, place, y[complete], years, predictors, [*table.notes, *notes])


def _survey(
    name: str,
    place: pd.DataFrame,
    y: pd.Series,
    years: pd.Series | None,
    predictors: pd.DataFrame,
    notes: list[str],
) -> Survey:
    # Plain names cannot clash with the coordinates, nor hold characters that XGBoost refuses.
    plain = [f"x{number}" for number in range(1, predictors.shape[1] + 1)]
    return Survey(
        name,
        place.join(predictors.set_axis(plain, axis=1)).rename_axis(place.index.name),
        y.to_numpy(dtype=int),
        None if years is None else years.to_numpy(dtype=int),
        str(y.name),
        predictors.columns.tolist(),
        notes,
    )


def _required(table: Table, role: str, given: str | None) -> str:
    if given is not None:
        return table.column(given)
    found = list(dict.fromkeys(filter(None, map(table.find, _USUAL_NAMES[role]))))
    if len(found) > 1:
        raise ValueError(f"The {role} could be {_quoted(found, 'or')}. Choose with --{role}.")
    if not found:
        raise ValueError(
            f"Name the {role} column of {table.file_name} with --{role}. {table.list_columns()}"
        )
    return found[0]


def _straddles_the_antimeridian(longitudes: pd.Series) -> bool:
    in_degrees = longitudes.abs().max() <= 180
    return bool(in_degrees and np.ptp(longitudes % 360) < 180 < np.ptp(longitudes))


def _read_predictors(
    table: Table, columns: Columns, used: list[str], notes: list[str]
) -> pd.DataFrame:
    chosen = list(dict.fromkeys(map(table.column, columns.predictors)))
    if taken := [name for name in chosen if name in used]:
        raise ValueError(f"'{taken[0]}' is the outcome, a coordinate or a time, not a --predictor.")
    ignored = [*used, *map(table.column, columns.ignored)]
    names = [name for name in chosen or table.columns if name not in ignored]
    if len(names) > MAX_PREDICTORS:
        raise ValueError(
            f"{table.file_name} has {len(names):,} predictors; an audit takes {MAX_PREDICTORS}. "
            "Choose some with --predictor."
        )
    predictors, left_out = {}, []
    for name in names:
        values = None if not chosen and _IDENTIFIER.search(name) else _read_values(table, name)
        if values is None or (not chosen and not _is_informative(values)):
            left_out.append(name)
        else:
            predictors[name] = values
    if left_out:
        notes.append(
            f"Left out as identifiers, constants or text of over {MAX_CATEGORIES} values: "
            f"{_quoted(left_out)}."
        )
    return pd.DataFrame(predictors, index=table.text(used[0]).index)


def _read_values(table: Table, name: str) -> pd.Series:
    if table.is_numeric(name):
        try:
            return table.numbers(name)
        except ValueError as error:
            raise ValueError(f"{error} To leave the column out, use --ignore.") from None
    with suppress(ValueError):
        return table.outcomes(name)
    return table.text(name).str.normalize("NFC").str.casefold().replace("", None).astype("category")


def _is_informative(values: pd.Series) -> bool:
    if values.dtype == "category":
        is_identifier = values.nunique() > MAX_CATEGORIES
    else:
        is_identifier = values.is_unique and (values % 1 == 0).all()
    return values.nunique(dropna=False) > 1 and not is_identifier


def _quoted(names: list[str], last: str = "and") -> str:
    *first, final = (f"'{name}'" for name in names)
    return f"{', '.join(first)} {last} {final}" if first else final
