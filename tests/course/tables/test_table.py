import bz2
import gzip
import lzma
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from course.tables import read_table

CLEAN = "site,day,p,seen\nA,2024-01-30,0.25,1\nB,2024-01-31,0.5,0\n"


def one_column(cells, separator=";"):
    return f"id{separator}x\n" + "".join(f'7{separator}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.strip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,\n  \n\t\n"),
        CLEAN.replace("site,day,p,seen", "SITE ,Day, P,Seen?"),
        CLEAN.replace("seen\n", "seen\n,(date),(share),(0 or 1)\n"),
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",false\n"),
        CLEAN.replace("0.25", "25%").replace("0.5", "50 %"),
        "sep=,\n" + CLEAN,
        "Survey of 2024\n\nExported by,Field team\n" + CLEAN + "\nSource: own counts\n",
        'A "title, with a comma\n' + CLEAN,
        "Where,,What,\n" + CLEAN + "Total,,0.75,1\n",
        "```csv\n" + CLEAN + "```\n",
        ",site,day,p,seen\n0,A,2024-01-30,0.25,1\n1,B,2024-01-31,0.5,0\n",
        b"Z\xfcrich\n" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-32"),
        CLEAN + "Grand Total,,0.75,1\nAverage,,0.375,0.5\n",
        CLEAN + ",,0.75,1\n",
        CLEAN.replace("B,", "site,day,p,seen\nB,"),
        '"site" "day" "p" "seen"\n"1" "A" 2024-01-30 0.25 TRUE\n"2" "B" 2024-01-31 0.5 FALSE\n',
        "site\tday\tp\tseen\n1\tA\t2024-01-30\t0.25\t1\n2\tB\t2024-01-31\t0.5\t0\n",
    ],
)
@pytest.mark.parametrize("expect", [[], ["seen"]])
def test_a_file_as_people_save_it_reads_like_a_clean_one(table_of, content, expect):
    table = table_of(content, expect=expect)
    assert len(table.columns) == 4
    assert table.text("site").tolist() == ["A", "B"]
    assert table.dates("day").dt.day_of_year.tolist() == [30, 31]
    assert table.numbers("p").tolist() == [0.25, 0.5]
    assert table.outcomes("seen").tolist() == [1, 0]
    assert [table.is_numeric(name) for name in ("site", "day", "p")] == [False, False, True]


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".XZ", lzma)])
def test_packed_files_are_read_and_damaged_ones_named(tmp_path, suffix, module):
    path = tmp_path / f"t.csv{suffix}"
    path.write_bytes(module.compress(CLEAN.encode()))
    assert read_table(path).numbers("p").tolist() == [0.25, 0.5]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="is damaged"):
        read_table(path)


def test_rows_are_indexed_by_their_line(table_of):
    table = table_of("Title\n\nid,x\n007,1\n\n008,\n")
    assert table.text("id").to_dict() == {4: "007", 6: "008"}


def test_a_no_break_space_makes_no_new_category(table_of):
    assert set(table_of("town,p\nNew York,0.1\nNew\xa0York,0.2\n").text("town")) == {"New York"}


def test_a_category_called_average_is_not_a_summary(table_of):
    assert len(table_of("risk,p\nlow,0.1\naverage,0.4\naverage,0.5\n")) == 3


def test_an_exact_name_wins_over_a_loose_one(table_of):
    table = table_of("p+,p-\n1,2\n")
    assert table.numbers("p-").tolist() == [2]
    with pytest.raises(ValueError, match="several columns named 'p'"):
        table.numbers("p")
    with pytest.raises(ValueError, match=r"no column 'q'. Its columns are p\+, p-"):
        table.numbers("q")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\u00a0234,5", "12"], [1234.5, 12]),
        (["1'234.5", "1,23,456.5"], [1234.5, 123456.5]),
        (["$1.5", "-$2.5", "3.5 €", "USD 4.5", "R$ 5.5"], [1.5, -2.5, 3.5, 4.5, 5.5]),
        (["−1,5", "+2,5", "1,5E+02", "１２"], [-1.5, 2.5, 150, 12]),
        (["1,5 zł", "2 zł"], [1.5, 2]),
        (["1,5 руб.", "-2,25 руб."], [1.5, -2.25]),
        (["EUR 1.5e3", "2.5 EUR", "45%"], [1500, 2.5, 0.45]),
        (
            ["", "€ 1.5", "NA", "2.5  €", "€ 3.5", "12 %", "34 %"],
            [np.nan, 1.5, np.nan, 2.5, 3.5, 0.12, 0.34],
        ),
        (["0,125", "1,125"], [0.125, 1.125]),
        (["NA", "#N/A", "null", "-", ".", "", "1"], [np.nan] * 6 + [1]),
    ],
)
def test_numbers(table_of, cells, values):
    np.testing.assert_array_equal(table_of(one_column(cells)).numbers("x"), values)


def test_an_open_decimal_mark_is_settled_by_another_column_or_the_option(table_of):
    assert table_of("x;y\n1.234;0,5\n").numbers("x").tolist() == [1234]
    assert table_of("x;y\n1.234;0.5\n").numbers("x").tolist() == [1.234]
    assert table_of("x,y\n1.234,5\n").numbers("x").tolist() == [1.234]
    assert table_of("x,y\n1.234,5\n", decimal=",").numbers("x").tolist() == [1234]
    assert table_of("x;y\n1,234;5\n", decimal=",").numbers("x").tolist() == [1.234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n1.234;5\n", r"line 2 .* Pass --decimal"),
        ('x,y\n"1,234",5\n', r"line 2 .* Pass --decimal"),
        (one_column(["1.5", "2,5"]), "line 3 .* does not fit the decimal mark"),
        (one_column(["1", "about 2"]), "line 3 has 'about 2' under 'x', which is not a number"),
        (one_column(["1", "#DIV/0!"]), "line 3 .* not a number"),
        (one_column(["1.5", "inf"]), "line 3 has an infinite"),
        ("id,x\na,999.5\nb,1,000.5\n", "line 3 has more cells than the header"),
        ("id,x\n" + "a,1\n" * 400 + "b,1,000.5\n", "line 402 has more cells than the header"),
        ('id,x\na,1\nb,"2\nc,3\n', "line 3 has a quote mark with no partner"),
        ('id,x,y\na,1,1\nb,"2\nc,3,3\n', "line 3 has a quote mark with no partner"),
        ("x,seen\nlow,yes\nhigh,no\n0.3,no\n", "line 2 has 'low' under 'x'"),
        ("id,x\n1,0,5\n2,0,7\n", "line 2 has more cells than the header"),
        (one_column(["9000", "3万"]), "line 3 .* another unit"),
        ("id,x,y\na,125,5\nb,12", "line 3 stops in the middle"),
        ("", "is empty"),
        ("id,x\n\n", "a header but no rows"),
        ("1,2\n3,4\n", "has no header"),
        ("<!DOCTYPE html><p>Sign in, please", "web page"),
        (b"id,x\n\x81\x8d,1\n", "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0), "not text"),
        ("x" + ",y" * 5000 + "\n1\n", "more than 5,000 columns"),
        ("x" + ",y" * 4000 + "\n1" * 13_000, "more than 50,000,000 cells"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_could_be_misread_is_refused(table_of, content, message):
    with pytest.raises(ValueError, match=message):
        table_of(content).numbers("x")


def test_the_size_limit_counts_unpacked_bytes(tmp_path):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"x,y\n" + b"1,2\n" * 300_000))
    with pytest.raises(ValueError, match="more than 1 MB"):
        read_table(path, max_megabytes=1)


def test_outcomes(table_of):
    cells = ["1", "0,0", "Yes", "n", "WAHR", "absent", "NA"]
    np.testing.assert_array_equal(
        table_of(one_column(cells)).outcomes("x"), [1, 0, 1, 0, 1, 0, np.nan]
    )
    with pytest.raises(ValueError, match=r"line 3 has '2' .* not an outcome"):
        table_of(one_column(["1", "2"])).outcomes("x")


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-01-31", "2024/1/31", "2024. 01. 31.", "2024年1月31日", "20240131", "31.01.2024"],
        *["1/31/2024", "01/31/24", "31-Jan-24", "31JAN2024", "Jan 31, 2024", "2024-Jan-31"],
        *["Wednesday, January 31st, 2024", "1/31/2024 4:00 PM", "2024-01-31T23:59:59.999Z"],
        *["2024-01-31 00:00:00+09:00", "2024-01-31 23:00:00-05:00", "45322", "45322.67"],
        *["1706711400", "1706711400000"],
    ],
)
def test_a_date_is_the_day_as_written(table_of, cell):
    assert table_of(one_column([cell])).dates("x").tolist() == [pd.Timestamp("2024-01-31")]


@pytest.mark.parametrize("cell", ["today", "now", "3 marraskuuta 2024", "0001-01-01", "2024-01"])
def test_what_is_no_english_date_is_refused(table_of, cell):
    with pytest.raises(ValueError, match=r"line 3 .* not a date"):
        table_of(one_column(["2024-01-31", cell])).dates("x")


def test_one_order_of_day_and_month_holds_for_the_column(table_of):
    def first(cells, **options):
        return str(table_of(one_column(cells), **options).dates("x").iloc[0].date())

    assert first(["01/02/2024", "13/02/2024"]) == "2024-02-01"
    assert first(["01/02/2024", "01/13/2024"]) == "2024-01-02"
    assert first(["01/02/2024"], day_first=True) == "2024-02-01"
    assert first(["01/02/2024"], day_first=False) == "2024-01-02"
    assert first(["12/30/99", "01/03/00"]) == "1999-12-30"
    with pytest.raises(ValueError, match="may start with its year"):
        first(["13/01/30", "13/01/31", "13/02/01", "13/02/04"])
    with pytest.raises(ValueError, match=r"line 2 .* Pass --day-first or --month-first"):
        first(["01/02/2024", "01/03/2024"])
    with pytest.raises(ValueError, match="does not fit the order of day and month"):
        first(["13/02/2024", "02/14/2024"])
    with pytest.raises(ValueError, match="line 3 has '2024-02-30' under 'x', which is not a date"):
        first(["2024-02-28", "2024-02-30"])


@given(
    st.lists(st.dates(date(1970, 1, 1), date(2025, 12, 31)), min_size=1, max_size=6),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%d-%b-%y", "%Y%m%d"]),
)
def test_dates_are_read_rightly_or_refused(table_of, days, spelling):
    days = sorted(days)
    try:
        read = table_of(one_column(day.strftime(spelling) for day in days)).dates("x")
    except ValueError as error:
        assert "--day-first" in str(error)
        assert all(day.day <= 12 for day in days) or "%y" in spelling
    else:
        assert read.dt.date.tolist() == days


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6), st.booleans())
def test_grouped_numbers_read_back_in_either_convention(table_of, cents, continental):
    cells = [f"{cent / 100:,.2f}" for cent in cents]
    if continental:
        cells = [cell.translate(str.maketrans(".,", ",.")) for cell in cells]
    assert table_of(one_column(cells)).numbers("x").tolist() == [cent / 100 for cent in cents]


@given(st.text(alphabet='ax1,;."\n\r\t -/%é', max_size=40))
def test_any_text_is_read_or_refused_by_name(table_of, text):
    try:
        table = table_of("a,x\n" + text)
        for read in (table.text, table.numbers, table.dates):
            assert len(read(table.columns[-1])) == len(table)
    except ValueError as error:
        assert str(error).startswith("t.csv")


@pytest.mark.parametrize(
    "cell", ["2024-01-31T23:05:59+01:00", "1/31/2024 11:05\u202fPM", "31 Jan 2024 23:05"]
)
def test_the_time_of_day_is_kept_on_request(table_of, cell):
    assert table_of(one_column([cell])).times("x").tolist() == [pd.Timestamp("2024-01-31 23:05")]
