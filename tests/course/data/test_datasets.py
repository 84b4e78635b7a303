import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from course.data import (
    LAB_DAYS,
    download_spy,
    labelled_days,
    load_spy,
    load_storms,
    read_prices,
    simulate_checklists,
)
from stemflow_ext.metrics import calibration_test


def test_importing_loads_nothing_heavy():
    code = "import sys, course.data; sys.exit(bool({'yfinance', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_spy_holds_the_best_known_days():
    returns = load_spy().pct_change()
    assert returns["2008-10-13"] == pytest.approx(0.1452, abs=5e-4)
    assert returns["2008-10-15"] == pytest.approx(-0.0984, abs=5e-4)


def test_spy_labels_differ_from_yahoos_on_under_one_day_in_a_hundred(reference_data):
    ours = labelled_days(load_spy())[1]
    yahoo = labelled_days(read_prices(reference_data / "spy_2003_2026.csv"))[1]
    ours, yahoo = ours.align(yahoo, join="inner")
    assert len(ours) > 3000
    assert (ours != yahoo).mean() < 0.01


def test_features_look_back_and_the_label_looks_ahead():
    prices = pd.Series([100.0] * 20 + [110, 110, 99, 100], pd.bdate_range("2024", periods=24))
    X, y = labelled_days(prices)
    assert X.index.equals(prices.index[20:23])
    assert y.index.equals(X.index)
    assert (y.name, y.tolist()) == ("up", [0, 0, 1])
    assert X["return_1d"].tolist() == pytest.approx([0.1, 0, -0.1])
    assert X["return_5d"].tolist() == pytest.approx([0.1, 0.1, -0.01])
    assert X["volatility_20d"].iloc[0] == pytest.approx(np.std([0] * 19 + [0.1], ddof=1))
    pd.testing.assert_frame_equal(labelled_days(prices, 2)[0], X.tail(2))


@pytest.mark.parametrize(
    ("change", "days", "message"),
    [
        (lambda p: p.head(100), 80, "Too few days: 100 prices give 79 labelled days, not 80"),
        (lambda p: p.head(21), None, "Too few days"),
        (lambda p: p, 0, "at least 1"),
        (lambda p: p[::-1], None, "from the oldest day to the newest"),
        (lambda p: p.where(p > 100), None, "must be positive"),
    ],
)
def test_prices_that_cannot_be_labelled_are_refused(change, days, message):
    with pytest.raises(ValueError, match=message):
        labelled_days(change(load_spy()), days)


def test_storms():
    storms = load_storms()
    assert len(storms) == 16_402
    assert not storms.isna().any().any()
    katrina = storms.query("name == 'Katrina' and year == 2005")
    peak = katrina.loc[katrina["wind"].idxmax()]
    assert peak[["DOY", "wind", "pressure", "intensifies"]].tolist() == [240, 150, 902, 0]
    assert peak["wind_change_12h"] == 25
    assert katrina.iloc[0][["wind_change_12h", "intensifies"]].tolist() == [0, 1]


def test_checklists_are_drawn_from_their_true_probabilities():
    birds = simulate_checklists(seed=1)
    assert birds.attrs["simulated"]
    assert birds.equals(simulate_checklists(seed=1))
    assert not birds.equals(simulate_checklists(seed=2))
    assert calibration_test(birds["detected"], birds["true_probability"]).pvalue > 0.01


def test_the_bird_migrates_and_its_observers_cluster():
    birds = simulate_checklists()
    seen = birds.query("detected == 1")
    assert seen.query("160 < DOY < 220")["latitude"].mean() > 35
    assert seen.query("DOY < 60")["latitude"].mean() < 21
    per_degree = birds[["longitude", "latitude"]].round().value_counts()
    assert per_degree.max() > 20 * per_degree.median()


@pytest.fixture
def yahoo(monkeypatch):
    """Stands in for `yfinance.download`; `yahoo.closes` is all that Yahoo would know."""
    import yfinance

    signature = inspect.signature(yfinance.download)

    def download(*args, **kwargs):
        asked = signature.bind(*args, **kwargs).arguments
        assert asked["auto_adjust"]
        closes = download.closes
        closes = closes[(closes.index >= asked["start"]) & (closes.index < asked["end"])]
        columns = {("Close", asked["tickers"]): closes, ("Open", asked["tickers"]): closes + 1}
        return pd.DataFrame(columns).rename_axis(index="Date", columns=["Price", "Ticker"])

    days = pd.bdate_range("2004-01-01", "2026-06-30")
    during = days[(days > "2005-01-03") & (days < "2026-03-31")]
    holidays = during[::25][: len(during) + 2 - LAB_DAYS]
    days = days.difference(holidays)
    download.closes = pd.Series(100.0 + np.arange(len(days)), days)
    monkeypatch.setattr(yfinance, "download", download)
    return download


def test_the_download_covers_exactly_the_labs_days(yahoo):
    prices = download_spy()
    X, _ = labelled_days(prices)
    assert (len(X), f"{X.index[0]:%F}", f"{X.index[-1]:%F}") == (5344, "2005-01-03", "2026-03-31")
    assert prices.tolist() == yahoo.closes[prices.index].tolist()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda closes: closes.head(0), "out of reach, or is limiting requests"),
        (lambda closes: closes[:"2026-03-31"], "gave 5,364 of the 5,365"),
        (lambda closes: closes.mask(closes.between(2000, 2019)), "gave 5,345 of the 5,365"),
    ],
)
def test_an_empty_or_partial_download_is_an_error(yahoo, damage, message):
    yahoo.closes = damage(yahoo.closes)
    with pytest.raises(OSError, match=message):
        download_spy()


def test_the_download_accepts_the_real_trading_calendar(yahoo, reference_data):
    yahoo.closes = read_prices(reference_data / "spy_2003_2026.csv")
    assert len(labelled_days(download_spy())[0]) == LAB_DAYS
