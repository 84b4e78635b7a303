"""Dates, as people write them. One order of day, month and year holds for a whole column."""

import contextlib
import re
import unicodedata
from datetime import date, timedelta
from itertools import takewhile

from course.tables._numbers import CellError

Fields = tuple[str, ...]

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_WEEKDAY_OR_TIME = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:t|\s)\d{1,2}:\d\d.*|(?<=\d)(?:st|nd|rd|th)\b"
)
_ISO = re.compile(r"(?:1[89]|2[01])\d\d-\d\d-\d\d(?:$|[ T]\d\d:)")
_FIELD = re.compile(r"\d+|[a-z]+")
_COMPACT = re.compile(r"((?:1[89]|2\d)\d\d)(\d\d)(\d\d)(?:\.0+|[ t]\d{6}z?)?")
_COUNT = re.compile(r"(\d{5}|\d{9,10}|\d{12,13})(?:[.,]\d+)?")
_SPREADSHEET_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)


def is_date(cell: str) -> bool:
    fields = _fields(cell)
    return any(_date(fields, order) for order in ("ymd", "dmy", "mdy"))


def parse_dates(cells: list[str], day_first: bool | None) -> list[date]:
    """The day as written in each cell, whatever its time of day and time zone."""
    if all(map(_ISO.match, cells)):
        with contextlib.suppress(ValueError):
            return [date.fromisoformat(cell[:10]) for cell in cells]
    fields = [_fields(cell) for cell in cells]
    if all(_own_order(one) for one in fields):
        day_first = True  # Either order gives the same days, so one reading is enough.
    orders = {None: ["dmy", "mdy"], True: ["dmy"], False: ["mdy"]}[day_first]
    readings = [[_date(one, order) for one in fields] for order in orders]
    whole = [list(filter(None, days)) for days in readings if all(days)]
    if day_first is None and _looks_year_first(fields, whole):
        raise CellError(
            cells[0],
            "may start with its year. Write years in full, or pass --day-first or --month-first.",
        )
    if not whole:
        days = min(readings, key=lambda days: days.count(None))
        cell = cells[days.index(None)]
        if not is_date(cell):
            raise CellError(cell, "is not a date. Write it like 2024-01-31.")
        source = "the other rows" if day_first is None else "--day-first or --month-first"
        raise CellError(cell, f"does not fit the order of day and month given by {source}.")
    first, *others = whole
    for other in others:
        for cell, one, another in zip(cells, first, other, strict=True):
            if one != another:
                raise CellError(
                    cell,
                    f"may be {one} or {another}, and no row tells day and month apart. "
                    "Pass --day-first or --month-first.",
                )
    return first


def _fields(cell: str) -> Fields:
    text = unicodedata.normalize("NFKC", cell).strip().lower()
    text = _WEEKDAY_OR_TIME.sub("", text)
    if compact := _COMPACT.fullmatch(text):
        return compact.groups()
    if count := _COUNT.fullmatch(text):
        digits, number = len(count[1]), int(count[1])
        if digits == 5:
            day = _SPREADSHEET_EPOCH + timedelta(days=number)
        else:
            day = _UNIX_EPOCH + timedelta(seconds=number if digits <= 10 else number // 1000)
        return tuple(day.isoformat().split("-"))
    return tuple(_FIELD.findall(text))


def _own_order(fields: Fields) -> str | None:
    """The order that a date shows by itself, with its long year or its month's name."""
    if len(fields) != 3:
        return None
    if fields[0] in _MONTHS:
        return "mdy"
    if len(fields[0]) == 4:
        return "ymd"
    return "dmy" if fields[1] in _MONTHS else None


def _date(fields: Fields, order: str) -> date | None:
    try:
        part = dict(zip(_own_order(fields) or order, fields, strict=True))
        year = int(part["y"])
        if len(part["y"]) == 2:
            year += 2000 if 2000 + year <= date.today().year + 1 else 1900
        if not 1678 <= year <= 2261:  # What every version of pandas can hold.
            return None
        return date(year, _MONTHS.get(part["m"]) or int(part["m"]), int(part["d"]))
    except (ValueError, OverflowError):
        return None


def _looks_year_first(fields: list[Fields], readings: list[list[date]]) -> bool:
    """Whether dates like 24/01/31 lie in order, and closest together, with the year first."""
    days = list(takewhile(bool, (_date(one, "ymd") for one in fields)))
    ordered = sorted(filter(None, days))
    if len(days) < len(fields) or ordered not in (days, days[::-1]):
        return False
    return all(ordered[-1] - ordered[0] < max(other) - min(other) for other in readings)
