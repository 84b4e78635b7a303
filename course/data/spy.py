"""The bundled SPY prices, and the features and label that the lab makes of any prices."""

import pandas as pd

from course.bundled import DATA

LAB_DAYS = 5344
VOLATILITY_DAYS = 20


def load_spy() -> pd.Series:
    """Daily SPY prices from 1993 to 2018, as an index that starts at 100, oldest first.

    The series is spliced: it leaves dividends out until early 2013 and includes them after.
    It is compounded from the returns that zipline ships (Quantopian, Inc., Apache-2.0).
    """
    return pd.read_csv(DATA / "spy.csv", index_col="date", parse_dates=True)["close"]


def labelled_days(prices: pd.Series, days: int | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """The lab's features `X` and label `y` for the last `days` labelled days (default: all).

    `X` has the columns `return_1d`, `return_5d` and `volatility_20d` (the standard deviation of
    the last 20 daily returns). `y`, named `up`, is 1 where the next price is higher. The first 20
    prices only warm the features up, and the last has no next day.
    """
    if not (prices.index.is_monotonic_increasing and prices.index.is_unique):
        raise ValueError("Prices must run from the oldest day to the newest, one for each day.")
    if not prices.between(0, float("inf"), inclusive="neither").all(skipna=False):
        raise ValueError("Prices must be positive numbers; drop the days that have none.")
    if days is not None and days < 1:
        raise ValueError(f"The number of days must be at least 1, not {days}.")
    available = max(len(prices) - VOLATILITY_DAYS - 1, 0)
    needed = days or 1
    if available < needed:
        raise ValueError(
            f"Too few days: {len(prices):,} prices give {available:,} labelled days, not "
            f"{needed:,}. That takes {needed + VOLATILITY_DAYS + 1:,} prices, as the first "
            f"{VOLATILITY_DAYS} warm the features up and the last has no next day."
        )
    returns = prices.pct_change()
    X = pd.DataFrame(
        {
            "return_1d": returns,
            "return_5d": prices.pct_change(5),
            "volatility_20d": returns.rolling(VOLATILITY_DAYS).std(),
        }
    )
    y = (prices.shift(-1) > prices).iloc[:-1].astype("int64").rename("up")
    kept = days or available
    return X.iloc[:-1].tail(kept), y.tail(kept)
