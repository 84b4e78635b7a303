"""The days that lab 1 runs on: the course's frozen prices, or the bundled ones."""

import re
from pathlib import Path

import pandas as pd

from course.data import LAB_DAYS, labelled_days, load_spy, read_prices

PRICES_FILE = "prices.csv"
MAX_STUDY_DAYS = 100_000
_AS_INIT_WRITES = re.compile(rb"date,close(\s+\d{4}-\d\d-\d\d,[\d.]+)+\s*")


def lab_days(folder: Path | str = ".") -> tuple[pd.DataFrame, pd.Series]:
    """Features and labels of the last 5,344 days of the folder's `prices.csv`, or of SPY."""
    path = Path(folder, PRICES_FILE)
    if not path.is_file():
        prices = load_spy()
    elif _AS_INIT_WRITES.fullmatch(path.read_bytes()):  # Colab lacks what `read_prices` needs.
        prices = pd.read_csv(path, index_col="date", parse_dates=True)["close"].sort_index()
    else:
        prices = read_prices(path)
    X, y = labelled_days(prices)
    return X.tail(LAB_DAYS), y.tail(LAB_DAYS)


def require_usable(y: pd.Series, *, least: int, shortest_fold: int) -> None:
    """Refuse days on which the study's folds could not all be fitted."""
    if len(y) < least:
        raise ValueError(f"Too few days: {len(y):,} are labelled, and at least {least} are needed.")
    if len(y) > MAX_STUDY_DAYS:
        raise ValueError(f"Too many days: {len(y):,}. Pass --days {MAX_STUDY_DAYS} or fewer.")
    one_way = y.rolling(shortest_fold).mean().isin([0, 1])
    if one_way.any():
        raise ValueError(
            f"In the weeks up to {one_way.idxmax():%Y-%m-%d} the price rises every day or never. "
            "A forecaster needs both kinds of day; are these traded prices?"
        )
