"""Daily prices from a vendor's export. What could be misread is refused."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from course.tables import Table, list_lines, name_key, read_table

MAX_MEGABYTES = 50

_DATE_NAMES = [
    *["date", "dates", "trade date", "trading date", "exchange date", "observation date"],
    *["datadate", "dlycaldt", "as of", "as of date", "effective date", "datum", "data", "fecha"],
    *["tarih", "дата", "日期", "日付", "날짜", "datetime", "timestamp", "time", "open time"],
]
_TICKER_NAMES = ["ticker", "symbol", "tic", "permno", "ric", "isin", "code", "ts code", "name"]
_CLOSE = "clos(?:e|ing)|schluss|cierre|cloture|fechamento|chiusura|zamkniecie|收盘|終値|종가"
# Best first. Each is searched for in a column's name without its case and punctuation.
_PRICE_PATTERNS = [
    f"(?:adj(?:usted)?|調整後)(?:{_CLOSE}|price|last)"
    f"|(?:{_CLOSE}|price)(?:adj|adjusted|ajustado|ajuste|ajustee)$|adjusted$",
    _CLOSE,
    "^(?:px|trade)?last(?:price|trade|sale)?$|^(?:ultimo|dernier|zuletzt|simdi|latest|ltp|settle)$",
    "^(?:price(?:usd|eur|gbp)?|prc|dlyprc|prccd|nav|navpershare|navusd|kurs|cours|precio|preco|цена)$",
]
_NOT_A_CLOSE = re.compile(
    "prev|^pre(?![cç][io])|prior|yesterday|vortag|前|time|date|change|chg|pct|percent|return"
    "|open|high|low|volume|vol$|^ret$|factor|bid|ask|^dividend|rate$|yield|^index$|^unnamed"
    "|unadj|nonadj|notadj"
)
_HEADER_NAMES = [*_DATE_NAMES, "open", "close", "adj close", "price", "last", "px last"]
_LONGEST_WEEKEND = 4
_LONGEST_HOLIDAY = 14


def read_prices(
    path: str | Path,
    *,
    column: str | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> pd.Series:
    """One ticker's daily prices by date, oldest first.

    The adjusted close is preferred, then the close, the last price and the price; `column` names
    another. `day_first` and `decimal` ("." or ",") settle what the file leaves open.

    `attrs["note"]` says what was read and what was dropped; `attrs["column"]` and
    `attrs["dropped_lines"]` hold the same for a program. A file that could be misread raises a
    ValueError that names the cause.
    """
    table = read_table(
        path,
        expect=[*_HEADER_NAMES, column] if column else _HEADER_NAMES,
        decimal=decimal,
        day_first=day_first,
        max_megabytes=MAX_MEGABYTES,
    )
    date_column = table.find(*_DATE_NAMES) or table.first_date_column()
    if date_column is None:
        raise ValueError(
            f"{table.file_name} has no column of dates; name one 'Date'. {table.list_columns()}"
        )
    column = table.column(column) if column else _price_column(table, date_column)
    values = table.numbers(column)
    dropped = values.index[values.isna()].tolist()
    if len(dropped) == len(values):
        raise ValueError(f"{table.file_name} has no prices under '{column}'.")
    table = table.rows(values.notna())
    _refuse_several_tickers(table)
    rows = pd.DataFrame({"date": table.dates(date_column), "close": values.dropna()})
    _refuse_impossible_rows(table, rows)
    days = rows.drop_duplicates().sort_values("date", kind="stable")
    _refuse_repeated_days(table, days, date_column)
    _refuse_sparse_days(table, days)
    _refuse_slipped_decimal(table, days)
    prices = days.set_index("date")["close"]
    note = _describe(prices, column, dropped, repeats=len(rows) - len(days))
    prices.attrs = {"column": column, "dropped_lines": dropped, "note": note}
    return prices


def _price_column(table: Table, date_column: str) -> str:
    keys = [(name, name_key(name)) for name in table.columns if name != date_column]
    keys = [(name, key) for name, key in keys if not _NOT_A_CLOSE.search(key) and "%" not in name]
    if len(keys) == 1 and len(table.columns) <= 2:
        return keys[0][0]  # A lone column is often named after its ticker.
    for pattern in [*_PRICE_PATTERNS, ""]:
        found = [name for name, key in keys if re.search(pattern, key)]
        if len(set(found)) < len(found):
            raise ValueError(
                f"{table.file_name} has {len(found)} columns named '{found[0]}', so it holds "
                "several tickers. Export one ticker alone."
            )
        found = [name for name in found if table.is_numeric(name)]
        # The empty pattern only serves to list the choices: an unknown name is never a close.
        if len(found) == 1 and pattern:
            return found[0]
        if len(found) > 1:
            raise ValueError(
                f"{table.file_name} may hold several tickers or prices: {', '.join(found[:10])}. "
                "Choose the closing price with --column."
            )
    raise ValueError(
        f"{table.file_name} has no column that is clearly the closing price; name it with "
        f"--column. {table.list_columns()}"
    )


def _refuse_several_tickers(table: Table) -> None:
    column = table.find(*_TICKER_NAMES)
    if column is not None:
        tickers = table.text(column)
        tickers = tickers[tickers != ""].drop_duplicates()
        if len(tickers) > 1:
            raise table.error_at(
                tickers.index[1],
                f"is for {tickers.iloc[1]!r}, after {tickers.iloc[0]!r}: the file holds several "
                "tickers. Keep the rows of one.",
            )


def _refuse_impossible_rows(table: Table, rows: pd.DataFrame) -> None:
    if rows["date"].isna().any():
        raise table.error_at(rows["date"].isna().idxmax(), "has a price but no date.")
    if (rows["close"] <= 0).any():
        line = (rows["close"] <= 0).idxmax()
        raise table.error_at(
            line,
            f"has the price {rows['close'][line]:g}, which is not positive. "
            "Correct it, or leave the cell empty to drop that day.",
        )


def _refuse_repeated_days(table: Table, days: pd.DataFrame, date_column: str) -> None:
    lines = days.index[days["date"].duplicated(keep=False)][:2]
    if lines.empty:
        return
    where = f"{table.file_name}, {list_lines(lines.tolist())}"
    day = f"{days['date'][lines[0]]:%Y-%m-%d}"
    clocks = {date_column, table.find("time", "hour") or date_column}
    if any(table.text(clock)[lines].nunique() > 1 for clock in clocks):
        raise ValueError(f"{where} are intraday rows of {day}. Export daily prices.")
    raise ValueError(f"{where} give two prices for one day, {day}. Keep one row for each day.")


def _refuse_sparse_days(table: Table, days: pd.DataFrame) -> None:
    gaps = days["date"].diff().dt.days
    if gaps.count() and gaps.median() > _LONGEST_WEEKEND:
        kind = "weekly" if gaps.median() < 20 else "monthly or rarer"
        raise ValueError(
            f"{table.file_name} has {kind} rows, typically {gaps.median():.0f} days apart. "
            "Export daily prices."
        )
    sparse = gaps.rolling(4).min() > _LONGEST_WEEKEND
    if sparse.any():
        line = sparse.index[sparse][-1]
        raise table.error_at(
            line,
            f"({days['date'][line]:%Y-%m-%d}) ends a stretch of weekly or rarer rows. "
            "Keep only the daily part.",
        )


def _refuse_slipped_decimal(table: Table, days: pd.DataFrame) -> None:
    slipped = np.log10(days["close"]).diff().abs() > np.log10(80)
    if slipped.any():
        line = slipped.idxmax()
        raise table.error_at(
            line,
            f"has the price {days['close'][line]:g} a day after {days['close'].shift()[line]:g}. "
            "Check its decimal mark and its unit, or pass --decimal.",
        )


def _describe(prices: pd.Series, column: str, dropped: list[int], repeats: int) -> str:
    first, last = prices.index[[0, -1]]
    note = (
        f"Read {len(prices):,} prices, {first:%Y-%m-%d} to {last:%Y-%m-%d}, "
        f"from the column '{column}'."
    )
    if dropped:
        rows = "row" if len(dropped) == 1 else "rows"
        note += f" Dropped {len(dropped):,} {rows} without a price ({list_lines(dropped)})."
    if repeats:
        note += f" Rows that repeat another were read once ({repeats:,})."
    gaps = prices.index.to_series().diff().dt.days
    if gaps.max() > _LONGEST_HOLIDAY:
        note += f" There is a gap of {gaps.max():.0f} days before {gaps.idxmax():%Y-%m-%d}."
    moves = np.log2(prices).diff().abs()
    if moves.max() > 0.9:
        note += f" The jump on {moves.idxmax():%Y-%m-%d} may be a split that was not adjusted for."
    return note
