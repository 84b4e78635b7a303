"""The day of the year and the year, however a table gives them."""

import pandas as pd

from course.tables import Table

_DAY_NAMES = ("DOY", "day of year", "yday", "julian day")
_DATE_NAMES = ("date", "observation date", "event date")
_MONTH_NAMES = ("month", "mo", "mon", "mm", "mth", "mnth")
_DAY_OF_MONTH_NAMES = ("day", "day of month", "dd", "dy")
_MONTHS = {pd.Timestamp(2000, n, 1).month_name()[:3].lower(): n for n in range(1, 13)}
_LAST_DAY = 366


def read_time(
    table: Table, day: str | None, month: str | None, year: str | None
) -> tuple[pd.Series, pd.Series | None, list[str]]:
    """The day of the year, the year if it is known, and the columns that tell the time.

    `day`, `month` and `year` are the columns that the user named, if any.
    """
    year = table.column(year) if year else table.find("year", "yr", "yyyy")
    years = None if year is None else table.numbers(year)
    if years is not None and (fractional := years % 1 > 0).any():
        raise table.error_at(fractional.idxmax(), f"has a '{year}' that is not a whole number.")
    date = table.find(*_DATE_NAMES) or table.first_date_column()
    day_of_year, plain_day = table.find(*_DAY_NAMES), table.find(*_DAY_OF_MONTH_NAMES)
    day = table.column(day) if day else (month and plain_day) or day_of_year or date or plain_day
    month = table.column(month) if month else table.find(*_MONTH_NAMES)
    if day is None:
        raise ValueError(
            f"Name the column of {table.file_name} that holds the day of the year, or the date, "
            f"with --day. {table.list_columns()}"
        )
    used = [day, date, year]
    if day != day_of_year and table.is_numeric(day) and table.numbers(day).max() <= 31:
        if month is None:
            raise ValueError(
                f"'{day}' is never above 31, so it looks like the day of the month. Name the "
                "month's column with --month, or rename it DOY if these are days of the year."
            )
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
    parts = pd.DataFrame({"month": _read_months(table, month), "day": table.numbers(day)})
    parts["year"] = 2000 if years is None else years  # A leap year, so that every day exists.
    dates = pd.to_datetime(parts, errors="coerce")
    if (impossible := dates.isna() & parts.notna().all(axis=1)).any():
        raise table.error_at(impossible.idxmax(), f"has a '{month}' and '{day}' that are no date.")
    return dates


def _read_months(table: Table, name: str) -> pd.Series:
    """From numbers or English names. Any other word becomes 0, which makes no date."""
    if table.is_numeric(name):
        return table.numbers(name)
    starts = table.text(name).str[:3].str.lower()
    return starts.map(_MONTHS).fillna(0).where(starts != "")
