"""The day of the year and the year, however a table gives them."""

import pandas as pd

from course.tables import Table

_DAY_NAMES = ("DOY", "day of year", "yday", "julian day")
_DATE_NAMES = ("date", "observation date", "event date")
_LAST_DAY = 366


def read_time(
    table: Table, day: str | None, year: str | None
) -> tuple[pd.Series, pd.Series | None, list[str]]:
    """The day of the year, the year if it is known, and the columns that tell the time.

    `day` and `year` are the columns that the user named, if any.
    """
    year = table.column(year) if year else table.find("year", "yr")
    years = None if year is None else table.numbers(year)
    if years is not None and (fractional := years % 1 > 0).any():
        raise table.error_at(fractional.idxmax(), f"has a '{year}' that is not a whole number.")
    date = table.find(*_DATE_NAMES) or table.first_date_column()
    month, plain_day = table.find("month"), table.find("day")
    day = table.column(day) if day else table.find(*_DAY_NAMES) or date or plain_day
    if day is None:
        raise ValueError(
            f"Name the column of {table.file_name} that holds the day of the year, or the date, "
            f"with --day. {table.list_columns()}"
        )
    used = [day, date, year]
    if day == plain_day and month and table.is_numeric(day) and table.numbers(day).max() <= 31:
        days = _compose_dates(table, years, month, day).dt.day_of_year
        used.insert(1, month)
    elif table.is_numeric(day) and table.numbers(day).median() <= _LAST_DAY:
        days = table.numbers(day)
        if (outside := (days < 0) | (days >= _LAST_DAY + 1)).any():
            raise table.error_at(outside.idxmax(), f"has a '{day}' outside the year's 366 days.")
    else:
        date, used = day, [day, year]
        days = table.dates(day).dt.day_of_year
    if years is None and date is not None:
        years = table.dates(date).dt.year
    return days.astype(float), years, list(dict.fromkeys(filter(None, used)))


def _compose_dates(table: Table, years: pd.Series | None, month: str, day: str) -> pd.Series:
    parts = pd.DataFrame({"month": table.numbers(month), "day": table.numbers(day)})
    parts["year"] = 2000 if years is None else years  # A leap year, so that every day exists.
    dates = pd.to_datetime(parts, errors="coerce")
    if (impossible := dates.isna() & parts.notna().all(axis=1)).any():
        raise table.error_at(impossible.idxmax(), f"has a '{month}' and '{day}' that are no date.")
    return dates
