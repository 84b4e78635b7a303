import pandas as pd
import pytest

from course.data import load_spy, read_prices

DAYS = pd.bdate_range("2024-01-10", periods=12)
CLOSES = [995.25 + 2 * n for n in range(len(DAYS))]


def export(header, row, days=DAYS):
    """Rows from a template, where `d` is the day, `p` the right price and `q` a wrong one."""
    rows = [row.format(d=d, p=p, q=p + 7) for d, p in zip(days, CLOSES, strict=False)]
    return "\n".join([header, *rows]) + "\n"


PLAIN = export("Date,Close", "{d:%F},{p}")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "prices.csv").write_text(text, encoding="utf-8")
        return read_prices(tmp_path / "prices.csv", **options)

    return read


def test_thirteen_vendors_real_exports(reference_data):
    expected = pd.read_csv(reference_data / "prices_expected.csv", parse_dates=["first", "last"])
    assert len(expected) == 13
    for case in expected.itertuples():
        path = reference_data / "prices" / case.file
        if case.outcome != "read":
            with pytest.raises(ValueError, match=case.outcome.removeprefix("refused: ")):
                read_prices(path)
            continue
        prices = read_prices(path)
        assert (len(prices), *prices.index[[0, -1]]) == (case.days, case.first, case.last)
        assert prices.iloc[-1] == pytest.approx(case.last_price, rel=1e-12)


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        ("Date,Close,Adj Close", "{d:%F},{q},{p}", "Adj Close"),
        ("Date,Close,Adj Close", "{d:%F},{p},", "Close"),
        ("Date\tClose*\tAdj Close**", "{d:%b %d, %Y}\t{q:,}\t{p:,}", "Adj Close**"),
        ("date,close,unadjustedClose", "{d:%F},{p},{q}", "close"),
        ("date,close,closeadj,closeunadj", "{d:%F},{q},{p},{q}", "closeadj"),
        ("date,4. close,5. adjusted close", "{d:%F},{q},{p}", "5. adjusted close"),
        ('"","SPY.Close","SPY.Adjusted"', '"{d:%F}",{q},{p}', "SPY.Adjusted"),
        ("Price,Close,High\nTicker,7203.T,7203.T\nDate,,", "{d:%F},{p},{q}", "Close"),
        ("Ticker,SPY,SPY\nPrice,Open,Close\nDate,,", "{d:%F},{q},{p}", "Close"),
        ("Date,Close,High\n,SPY,SPY", "{d:%F},{p},{q}", "Close"),
        ("Date,SPY", "{d:%F},{p}", "SPY"),
        (",close", "{d:%F} 00:00:00.000Z,{p}", "close"),
        (",close", "{d:%d-%b-%Y},{p}", "close"),
        ("Date,LOW", "{d:%F},{p}", None),
        ("observation_date,SP500", "{d:%F},{p}", "SP500"),
        ("Effective date ,S&P 500", "{d:%m/%d/%Y},{p}", "S&P 500"),
        ("<TICKER>,<DATE>,<TIME>,<CLOSE>", "SPY.US,{d:%Y%m%d},000000,{p}", "<CLOSE>"),
        ("<DATE>\t<OPEN>\t<CLOSE>", "{d:%Y.%m.%d}\t{q}\t{p}", "<CLOSE>"),
        ("Security,SPX\nStart Date,1/1/2024\n\nDate,PX_LAST", "{d:%m/%d/%Y},{p}", "PX_LAST"),
        ('"Date ","PREV. CLOSE ","ltp ","close "', '{d:%d-%b-%Y},{q},{q},"{p:,}"', "close"),
        ("Date,Close Price,Spread Close-Open", "{d:%d-%B-%Y},{p},{q}", "Close Price"),
        ("timeOpen;timeClose;name;close", "{d:%F}T00:00:00Z;{d:%F}T23:59:59Z;2781;{p}", "close"),
        ("Open time,Close,Close time", "{d:%F},{p},{q}", "Close"),
        ("https://a.example\nunix,date,symbol,close", "1,{d:%F} 00:00:00,BTC/USD,{p}", "close"),
        ("snapped_at,price,market_cap,total_volume", "{d:%F} 00:00:00 UTC,{p},{q},{q}", "price"),
        ("Symbol,Time,Open,Latest,%Change", "SPY,{d:%m/%d/%Y},{q},{p},1%", "Latest"),
        ("PERMNO,date,TICKER,PRC,RET", "84398,{d:%Y%m%d},SPY,{p},0.01", "PRC"),
        ("ts_code,trade_date,close,pre_close", "000001.SZ,{d:%Y%m%d},{p},{q}", "close"),
        ("Date,Close,Bid,Ask", "{d:%F},{p},{q},{q}", "Close"),
        ("Datum;Erster;Schlusskurs", "{d:%d.%m.%y};{q};{p}", "Schlusskurs"),
        ("Date;Ouverture;Clôture", "{d:%d/%m/%Y};{q};{p}", "Clôture"),
        ("Tarih,Şimdi,Açılış", "{d:%d.%m.%Y},{p},{q}", "Şimdi"),
        ("日期,收盘价,前收盘", "{d:%Y年%m月%d日},{p},{q}", "收盘价"),
        ("날짜,종가,시가", "{d:%Y- %m- %d},{p},{q}", "종가"),
        ("As Of,NAV per Share,Ex-Dividends,Shares", '"{d:%b %d, %Y}",{p},--,{q}', "NAV per Share"),
        ("Date,Value", "{d:%F},{p}", "Value"),
        ("Date,Volume", "{d:%F},{p}", None),
        ("Date,Open,Kapanis", "{d:%F},{q},{p}", None),
    ],
)
def test_the_close_is_found_or_asked_for(read, header, row, column):
    if column is None:
        with pytest.raises(ValueError, match="name it with --column"):
            read(export(header, row))
        column = header.split(",")[-1]
        prices = read(export(header, row), column=column.lower())
    else:
        prices = read(export(header, row))
    assert prices.to_dict() == dict(zip(DAYS, CLOSES, strict=True))
    assert prices.attrs["column"] == column
    assert f"'{column}'" in prices.attrs["note"]


def test_order_repeats_and_footnotes_change_nothing(read):
    header, *rows = PLAIN.splitlines()
    prices = read("\n".join([header, *rows[::-1], rows[3], '"Downloaded as of 01-26-2024"']))
    assert prices.to_dict() == dict(zip(DAYS, CLOSES, strict=True))
    assert (
        "remarks (line 15). Rows that repeat another were read once (line 14)"
        in prices.attrs["note"]
    )


def test_rows_without_a_price_are_reported(read):
    prices = read(PLAIN.replace("995.25", "null").replace("999.25", ""))
    assert len(prices) == 10
    assert prices.attrs["dropped_lines"] == [2, 4]
    assert "Dropped 2 rows without a price (lines 2, 4)." in prices.attrs["note"]


def test_a_hole_and_a_likely_split_are_reported(read):
    note = read(PLAIN + "2024-06-03,250\n").attrs["note"]
    assert "gap of 130 days before 2024-06-03" in note
    assert "jump of -75% on 2024-06-03 (line 14) may be a split" in note


@pytest.mark.parametrize("factor", [2 / 3, 1.08 / 2, 0.8, 10])
def test_a_split_is_named(read, factor):
    prices = load_spy().iloc[:400].copy()
    prices.iloc[200:] *= factor
    note = read(prices.to_csv()).attrs["note"]
    assert f"{prices.index[200]:%F} (line 202) may be a split" in note


def test_a_real_history_draws_no_remark(read):
    assert read(load_spy().to_csv()).attrs["note"].endswith("from the column 'close'.")


@pytest.mark.parametrize(
    "zone",
    [
        "Europe/Berlin",
        "Europe/London",
        "Asia/Kolkata",
        "Asia/Tokyo",
        "Pacific/Auckland",
        "America/New_York",
    ],
)
@pytest.mark.parametrize("as_unix", [False, True])
def test_local_midnights_saved_in_utc_keep_their_days(read, zone, as_unix):
    prices = load_spy().iloc[-300:]
    stamps = prices.index.tz_localize(zone).tz_convert("UTC").as_unit("ms")
    saved = prices.set_axis(stamps.astype("int64") if as_unix else stamps)
    assert read(saved.to_csv()).index.tolist() == prices.index.tolist()


@pytest.mark.parametrize(("frequency", "hour"), [("B", 21), ("D", 23)])
def test_a_late_close_stays_on_its_day(read, frequency, hour):
    days = pd.date_range("2024-01-01", periods=60, freq=frequency, name="date")
    saved = pd.Series(5.0, days + pd.Timedelta(hours=hour), name="close").tz_localize("UTC")
    assert read(saved.to_csv()).index.tolist() == days.tolist()


@pytest.mark.parametrize("name", ["Close ajusté", "Clôture ajustée"])
def test_an_accent_in_a_windows_header(tmp_path, name):
    prices = load_spy().iloc[:300].round(2)
    pd.DataFrame({"Close": prices * 2, name: prices}).to_csv(tmp_path / "p.csv", encoding="cp1252")
    assert read_prices(tmp_path / "p.csv").attrs["column"] == name


def test_a_week_from_sunday_to_thursday_is_remarked_on(read):
    prices = load_spy().iloc[-50:].shift(-1, freq="D")
    assert "Sundays and none is a Friday" in read(prices.to_csv()).attrs["note"]


@pytest.mark.parametrize("cell", ["{} €", "€{}", "£{}"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_currency_signs_in_any_encoding(tmp_path, cell, encoding):
    prices = load_spy().iloc[:300].round(2)
    cells = prices.map(lambda price: cell.format(price).replace(".", ","))
    cells.to_csv(tmp_path / "p.csv", sep=";", encoding=encoding)
    assert read_prices(tmp_path / "p.csv").tolist() == prices.tolist()


def test_a_saved_copy_reads_back(read):
    prices = load_spy()
    pd.testing.assert_series_equal(read(prices.to_csv()), prices, check_index_type=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (export("Date,Close", "{d:%F},{p}", pd.date_range("2024", periods=9, freq="W")), "weekly"),
        (export("Date,Close", "{d:%F},{p}", pd.date_range("2024", periods=9, freq="MS")), "month"),
        (PLAIN + "".join(f"2023-{m:02}-28,990\n" for m in range(8, 13)), "stretch of weekly"),
        (export("Date,Close", "{d},{p}", pd.date_range("2024", periods=9, freq="h")), "intraday"),
        ("Date,Time,Close\n2024-01-10,0930,5\n2024-01-10,0931,6\n", "lines 2, 3 are intraday"),
        (PLAIN + "2024-01-11,5\n", "lines 3, 14 give two prices for one day, 2024-01-11"),
        ("Date,Symbol,Close\n2024-01-10,A,5\n2024-01-11,B,6\n", "line 3 .* several tickers"),
        (export("Price,Close,Close\nTicker,A,B\nDate,,", "{d:%F},{p},{q}"), "several tickers"),
        (export("Date,SPY,QQQ", "{d:%F},{p},{q}"), "several tickers .* --column"),
        (export("Date,Close,Date,Close", "{d:%F},{p},{d:%F},{q}"), "several"),
        (PLAIN.replace("997.25", "0"), "line 3 has the price 0, which is not positive"),
        (PLAIN.replace("997.25", "-997.25"), "line 3 .* not positive"),
        (PLAIN.replace("997.25", "99725"), "line 3 .* decimal mark"),
        (PLAIN.replace("2024-01-11", ""), "line 3 has a price but no date"),
        (export("Date,Close", "{d:%d/%m/%Y},{p}", DAYS[:3]), "--day-first or --month-first"),
        (export("Open,Close", "{q},{p}"), "no column of dates"),
        (export("Date,Close", "{d:%F},"), "no prices under 'Close'"),
        (export("2024-01-09,990", "{d:%F},{p}"), "no header"),
        (export("SPY,D,09-Jan-2024,990", "SPY,D,{d:%d-%b-%Y},{p}"), "no header"),
    ],
    ids=lambda value: value[:30],
)
def test_what_could_be_misread_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
