"""Daily prices from a vendor's export. What could be misread is refused."""

import re
from pathlib import Path

import pandas as pd

from course.data.daily import daily_prices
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


def read_prices(
    path: str | Path,
    *,
    column: str | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> pd.Series:
    """One ticker's daily prices by date, oldest first.

    Parameters
    ----------
    path : str or Path
        A text file, a workbook or a Parquet file, as the vendor exported it.
    column : str, optional
        The prices. By default the adjusted close, or else the close, the last price or the price.
    day_first : bool, optional
        How to read dates like 01/02/2024, where no row tells.
    decimal : {".", ","}, optional
        The decimal mark, where no cell tells.

    Returns
    -------
    pandas.Series
        `attrs["note"]` says what was read, which lines were not, and what looks doubtful, such
        as a split. `attrs["column"]` and `attrs["dropped_lines"]` are for programs.

    Raises
    ------
    ValueError
        If the file could be misread. The message names the cause.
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
    closes = table.numbers(column)
    dropped = closes.index[closes.isna()].tolist()
    if closes.isna().all():
        raise ValueError(f"{table.file_name} has no prices under '{column}'.")
    priced = table.rows(closes.notna())
    _refuse_several_tickers(priced)
    prices, remarks = daily_prices(priced, date_column, closes.dropna())
    first, last = prices.index[[0, -1]].date
    notes = [f"Read {len(prices):,} prices, {first} to {last}, from the column '{column}'."]
    if dropped:
        rows = "row" if len(dropped) == 1 else "rows"
        notes.append(f"Dropped {len(dropped):,} {rows} without a price ({list_lines(dropped)}).")
    note = " ".join([*notes, *table.notes, *remarks])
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
