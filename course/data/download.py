"""Current SPY prices from Yahoo Finance."""

import pandas as pd

from course.data.spy import LAB_DAYS, VOLATILITY_DAYS

_FIRST_LABELLED, _LAST_LABELLED = pd.Timestamp("2005-01-03"), pd.Timestamp("2026-03-31")
_SPARE_DAYS = 5
_ALTERNATIVE = "Try again in a few minutes, pass --prices FILE, or use the bundled prices."


def download_spy() -> pd.Series:
    """Adjusted SPY closes whose labelled days run from 2005-01-03 to 2026-03-31.

    The days that warm the features up come before those, and the day that labels the last one
    after. Raises OSError if Yahoo gives nothing, or less than that.
    """
    import yfinance

    # `end` is exclusive. A failure, a rate limit included, is logged and gives an empty frame.
    frame = yfinance.download(
        "SPY", start="2004-11-01", end="2026-04-02", auto_adjust=True, progress=False, threads=False
    )
    if frame is None or frame.empty:
        raise OSError(
            "Yahoo Finance gave no SPY prices: it is out of reach, or is limiting requests. "
            + _ALTERNATIVE
        )
    closes = frame["Close", "SPY"].dropna().sort_index()
    closes = closes[(closes > 0) & ~closes.index.duplicated(keep="last")]
    warm_up = closes[closes.index < _FIRST_LABELLED].tail(VOLATILITY_DAYS)
    labelled = closes[_FIRST_LABELLED:_LAST_LABELLED]
    next_day = closes[closes.index > _LAST_LABELLED].head(1)
    needed = VOLATILITY_DAYS + LAB_DAYS + 1
    prices = pd.concat([warm_up, labelled, next_day])
    # Yahoo drops the odd day, which does no harm; a lost end or stretch does.
    if len(warm_up) < VOLATILITY_DAYS or next_day.empty or len(prices) < needed - _SPARE_DAYS:
        raise OSError(
            f"Yahoo Finance gave {len(prices):,} of the {needed:,} SPY prices that the lab needs. "
            + _ALTERNATIVE
        )
    return prices.rename("close").rename_axis("date")
