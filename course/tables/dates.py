"""Dates, as people write them. One order of day, month and year holds for a whole column."""

import re
import unicodedata
from functools import lru_cache

import numpy as np
import pandas as pd

from course.tables.numbers import CellError, is_missing

_CLOCK = re.compile(r"[t\s](\d\d?):(\d\d)(?:[:.\d]*\s?([ap])\.?m)?")
_WEEKDAY_OR_ORDINAL = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b"
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\.0+|[ t]?\d{6}z?)?")
# Days as spreadsheets count them, or Unix seconds with any number of thousandths.
_COUNT = re.compile(r"(?:(\d{5})|(\d{9,10})(?:\d{3}){0,3})(?:[.,]\d+)?")
_MONTHS = "january february march april may june july august september october november december"
_ABBREVIATIONS = {name[:n]: name[:3] for name in _MONTHS.split() for n in (3, 4, len(name))}
_MONTH = rf"(?:\d\d?|{'|'.join(_ABBREVIATIONS)})"
_THREE_FIELDS = re.compile(rf"\d{{4}}-{_MONTH}-\d\d?|{_MONTH}-{_MONTH}-(?:\d\d){{1,2}}")
_PLAIN_FORMATS = ["%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%b-%d-%Y", "%d-%b-%y", "%b-%d-%y"]
_FORMATS_BY_ORDER = {
    "dmy": ["%d-%m-%Y", "%d-%m-%y"],
    "mdy": ["%m-%d-%Y", "%m-%d-%y"],
    "ymd": ["%y-%m-%d"],
}
_LAST_MINUTE = 24 * 60 - 1


def is_date(cell: str) -> bool:
    """Whether the cell has the shape of a date."""
    return _split(cell)[0] is not None


def parse_dates(cells: list[str], day_first: bool | None) -> np.ndarray:
    """The day and time as written in each cell, whatever its zone; NaT if missing."""
    parts = pd.DataFrame(map(_split, cells), columns=["day", "minute"])
    filled = np.array([not is_missing(cell) for cell in cells], dtype=bool)
    codes, days = pd.factorize(parts["day"].fillna(""))
    readings = {
        order: _read(pd.Series(days, dtype=str), order)[codes] for order in _FORMATS_BY_ORDER
    }
    orders = {None: ["dmy", "mdy"], True: ["dmy"], False: ["mdy"]}[day_first]
    failures = {order: filled & np.isnat(readings[order]) for order in orders}
    whole = [readings[order] for order in orders if not failures[order].any()]
    if day_first is None and _looks_year_first(readings["ymd"][filled], [w[filled] for w in whole]):
        raise CellError(
            int(filled.argmax()),
            "may start with its year. Write years in full, or pass --day-first or --month-first.",
        )
    if not whole:
        place = int(min(failures.values(), key=np.sum).argmax())
        if all(np.isnat(reading[place]) for reading in readings.values()):
            raise CellError(place, "is not a date. Write it like 2024-01-31.")
        source = "the other rows" if day_first is None else "--day-first or --month-first"
        raise CellError(place, f"does not fit the order of day and month given by {source}.")
    if (differ := filled & (whole[0] != whole[-1])).any():
        place = int(differ.argmax())
        one, another = (reading[place].astype("M8[D]") for reading in whole)
        raise CellError(
            place,
            f"may be {one} or {another}, and no row tells day and month apart. "
            "Pass --day-first or --month-first.",
        )
    return whole[0] + parts["minute"].to_numpy(int).astype("m8[m]")


def _split(cell: str) -> tuple[str | None, int]:
    """The cell's day in a standard spelling, if it has one, and the minute of that day."""
    text = unicodedata.normalize("NFKC", cell).lower()
    if not (clock := _CLOCK.search(text)):
        return _standard_day(text), 0
    hour = int(clock[1]) % 12 + 12 * (clock[3] == "p") if clock[3] else int(clock[1])
    # 24:00 ends its own day.
    return _standard_day(text[: clock.start()]), min(60 * hour + int(clock[2]), _LAST_MINUTE)


@lru_cache(maxsize=10_000)
def _standard_day(text: str) -> str | None:
    """Three fields between hyphens, such as 31-jan-24, or a count such as 45322D or 1706711400s."""
    text = _WEEKDAY_OR_ORDINAL.sub(" ", text).strip()
    if count := _COUNT.fullmatch(text):
        return f"{count[1]}D" if count[1] else f"{count[2]}s"
    if compact := _COMPACT.fullmatch(text):
        return "-".join(compact.groups())
    fields = re.findall(r"[0-9]+|[a-z]+", text)
    day = "-".join(_ABBREVIATIONS.get(field, field) for field in fields)
    return day if _THREE_FIELDS.fullmatch(day) else None


def _read(days: pd.Series, order: str) -> np.ndarray:
    """Standard spellings as times, with `order` for those that leave it open; NaT if none fits."""
    times = pd.Series(pd.NaT, days.index, "M8[us]")
    for unit, origin in [("D", "1899-12-30"), ("s", "unix")]:
        counts = days.str.extract(rf"^(\d+){unit}$")[0].dropna().astype("int64")
        times = times.fillna(pd.to_datetime(counts, unit=unit, origin=origin, errors="coerce"))
    for spelling in [*_PLAIN_FORMATS, *_FORMATS_BY_ORDER[order]]:
        if (unread := days[times.isna()]).empty:
            break
        found = pd.to_datetime(unread, format=spelling, errors="coerce")
        if "%y" in spelling:  # The latest year with these two digits that is at most a year ahead.
            too_late = found.dt.year > pd.Timestamp.now().year + 1
            found = found.mask(too_late, found - pd.DateOffset(years=100))
        times = times.fillna(found)
    return times.where(times.between(pd.Timestamp.min, pd.Timestamp.max)).to_numpy("M8[us]")


def _looks_year_first(days: np.ndarray, readings: list[np.ndarray]) -> bool:
    """Whether dates like 24/01/31 lie in order, and closest together, with the year first."""
    if not len(days) or np.isnat(days).any():
        return False
    steps = np.diff(days.view("i8"))
    in_order = bool((steps >= 0).all() or (steps <= 0).all())
    return in_order and all(np.ptp(days) < np.ptp(other) for other in readings)
