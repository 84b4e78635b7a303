"""From a table's dated prices to one price for each trading day, with warnings about odd values."""

import numpy as np
import pandas as pd

from course.tables import Table, list_lines

_LONGEST_WEEKEND = 4
_LONGEST_HOLIDAY = 14
_FRIDAY, _SUNDAY = 4, 6
# Midnight from Greenwich to New Zealand, and in India, as minutes of the day in UTC.
_MIDNIGHTS_IN_UTC = [0, *range(11 * 60, 24 * 60, 60), 18 * 60 + 30]


def daily_prices(table: Table, date_column: str, closes: pd.Series) -> tuple[pd.Series, list[str]]:
    """The table's closes by date, oldest first, and remarks on them."""
    times = table.times(date_column)
    if times.hasnans:
        raise table.error_at(times.isna().idxmax(), "has a price but no date.")
    if closes.min() <= 0:
        line = (closes <= 0).idxmax()
        raise table.error_at(
            line,
            f"has the price {closes[line]:g}, which is not positive. "
            "Correct it, or leave the cell empty to drop that day.",
        )
    days, remarks = _trading_days(times)
    quotes = pd.DataFrame({"date": days, "close": closes}).sort_values("date", kind="stable")
    if len(repeats := quotes.index[quotes.duplicated()]):
        remarks.append(f"Rows that repeat another were read once ({list_lines(sorted(repeats))}).")
        quotes = quotes.drop(repeats)
    _refuse_two_prices_a_day(table, date_column, quotes["date"])
    if len(quotes) > 1:
        remarks += _check_gaps(table, quotes["date"]) + _check_moves(table, quotes)
    return quotes.set_index("date")["close"], remarks


def _trading_days(times: pd.Series) -> tuple[pd.Series, list[str]]:
    """The days as written, unless they are eastern midnights that were saved in UTC.

    Such days come one early, so that the week runs from Sunday to Thursday.
    """
    days, next_midnight = times.dt.normalize(), times.dt.ceil("D")
    sundays = (days.dt.day_of_week == _SUNDAY).sum()
    are_midnights = (60 * times.dt.hour + times.dt.minute).isin(_MIDNIGHTS_IN_UTC).all()
    if are_midnights and 10 * (next_midnight.dt.day_of_week > _FRIDAY).sum() < sundays:
        return next_midnight, [
            f"The times are local midnights saved in another time zone ({sundays:,} "
            "fell on Sundays), so each was read as the day that it opens."
        ]
    if sundays > 3 and not (days.dt.day_of_week == _FRIDAY).any():
        return days, [
            f"{sundays:,} days are Sundays and none is a Friday. Unless this market "
            "trades so, a time zone has made every date a day early."
        ]
    return days, []


def _refuse_two_prices_a_day(table: Table, date_column: str, days: pd.Series) -> None:
    if lines := days.index[days.duplicated(keep=False)][:2].tolist():
        where, day = f"{table.file_name}, {list_lines(lines)}", days[lines[0]].date()
        clocks = {date_column, table.find("time", "hour") or date_column}
        if any(table.text(clock)[lines].nunique() > 1 for clock in clocks):
            raise ValueError(f"{where} are intraday rows of {day}. Export daily prices.")
        raise ValueError(f"{where} give two prices for one day, {day}. Keep one row for each day.")


def _check_gaps(table: Table, days: pd.Series) -> list[str]:
    gaps = days.diff().dt.days.dropna()
    is_long = gaps > _LONGEST_WEEKEND
    if is_long.mean() > 0.5:
        raise ValueError(
            f"{table.file_name} has {'weekly' if gaps.median() < 20 else 'monthly or rarer'} rows, "
            f"typically {gaps.median():.0f} days apart. Export daily prices."
        )
    if len(fourth_in_a_row := gaps.index[is_long.rolling(4).sum() == 4]):
        line = fourth_in_a_row[-1]
        problem = "ends a stretch of weekly or rarer rows. Keep only the daily part."
        raise table.error_at(line, f"({days[line].date()}) {problem}")
    if gaps.max() <= _LONGEST_HOLIDAY:
        return []
    return [f"There is a gap of {gaps.max():.0f} days before {days[gaps.idxmax()].date()}."]


def _check_moves(table: Table, quotes: pd.DataFrame) -> list[str]:
    closes, before = quotes["close"], quotes["close"].shift()
    ratios = (closes / before).dropna()
    sizes = np.maximum(ratios, 1 / ratios)
    if sizes.max() > 80:
        line = (sizes > 80).idxmax()
        raise table.error_at(
            line,
            f"has the price {closes[line]:g} a day after {before[line]:g}. "
            "Check its decimal mark and its unit, or pass --decimal.",
        )
    # A split stands out from the days around it, as a move in a panic or a bubble does not.
    usual = sizes.rolling(21, min_periods=1, center=True).median()
    jumps = sizes[sizes > (usual**10).clip(1.2, 1.8)]
    remarks = [
        f"The jump of {ratios[line] - 1:+.0%} on {quotes['date'][line].date()} (line {line}) "
        "may be a split that was not adjusted for."
        for line in sorted(jumps.nlargest(3).index)
    ]
    if len(jumps) > 3:
        remarks.append(f"There are {len(jumps):,} such jumps in all.")
    return remarks
