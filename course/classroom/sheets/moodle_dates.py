"""Read a date in a Moodle worksheet as a range of possible times.

Moodle writes it in the instructor's language and time zone, to the minute, and names neither. So a
cell gives a range of instants, which covers every way to read it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache

from babel import Locale, localedata

from course.tables import name_key

_TIME = re.compile(r"(.*)\b(\d\d?)[:.h](\d\d)(\D*)")
_YEAR = re.compile(r"20\d\d")
_EXTREME_ZONES = [timezone(timedelta(hours=14)), timezone(timedelta(hours=-12))]
_MINUTE = 60


def time_range(cell: str, zone: tzinfo | None) -> tuple[float, float] | None:
    """The earliest and latest Unix time that a cell can mean, or None if it cannot be read."""
    if not (match := _TIME.fullmatch(re.sub(r"(:\d\d):\d\d", r"\1", cell))):
        return None
    date, hour, minute, suffix = match.groups()
    instants = []
    for day in _days(date):
        for one in _hours(int(hour), name_key(suffix)):
            with suppress(ValueError):  # This reading is not in the calendar.
                instants += [
                    # An hour occurs twice when the clocks go back.
                    datetime(*day, one, int(minute), tzinfo=where, fold=fold).timestamp()
                    for where in ([zone] if zone else _EXTREME_ZONES)
                    for fold in (0, 1)
                ]
    return (min(instants), max(instants) + _MINUTE) if instants else None


def _hours(hour: int, suffix: str) -> list[int]:
    if hour > 12 or not suffix:
        return [hour]
    morning, afternoon = hour % 12, hour % 12 + 12
    return {"am": [morning], "pm": [afternoon]}.get(suffix, [morning, afternoon])


def _days(date: str) -> list[tuple[int, int, int]]:
    """Each year, month and day that the text can mean."""
    years = [int(year) for year in _YEAR.findall(date)]
    numbers = [int(number) for number in re.findall(r"\d+", date)]
    match years, [number for number in numbers if number not in years]:
        case [year], [day]:
            month = _month(frozenset(map(name_key, re.split(r"[\s\d,.'’]+", date))))
            return [(year, month, day)] if month else []
        case [year], [first, second]:
            swapped = [] if numbers[0] == year else [(year, second, first)]
            return [(year, first, second), *swapped]
    return []


@cache
def _month(words: frozenset[str]) -> int | None:
    """The month that the words name. The weekday identifies the language, unless it is English."""
    for language in [
        "en",
        *sorted(one for one in localedata.locale_identifiers() if one.isalpha()),
    ]:
        locale = Locale(language)
        if language == "en" or any(name in words for name, _ in _names(locale, "days")):
            for name, number in _names(locale, "months"):
                if name in words:
                    return number
    return None


def _names(locale: Locale, kind: str) -> Iterator[tuple[str, int]]:
    """The full names of the days or the months, as they are spelt in a date and alone."""
    for context in ("format", "stand-alone"):
        for number, name in getattr(locale, kind)[context]["wide"].items():
            yield name_key(name), number
