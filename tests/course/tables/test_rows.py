"""Every row of a file is used, or reported by its line."""

import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course.tables import list_lines


@pytest.mark.parametrize(
    ("cities", "line"),
    [
        (["Oslo", '"', '"', '"', '"', "Bern"], 3),
        (["Oslo", '"', "Bern", "Riga"], 3),
        (['"damp', "dry", "dry", '3" of snow', "dry"], 2),
        (['"damp', "dry", 'wet"'], 2),
    ],
)
def test_a_quote_that_would_swallow_rows_is_refused_by_line(table_of, cities, line):
    with pytest.raises(ValueError, match=f"line {line} has a quote mark with no partner"):
        table_of("city,p\n" + "".join(f"{city},0.{n}\n" for n, city in enumerate(cities, 1)))


@pytest.mark.parametrize(
    "row", ['",",B,0.2', 'CH,",",0.2', '",",",0.2', '",Biel,B,"', 'CH,Biel,","']
)
def test_ditto_marks_shift_no_cell(table_of, row):
    with pytest.raises(ValueError, match="line 3 has a quote mark with no partner"):
        table_of(f"land,town,street,p\nCH,Bern,A,0.1\n{row}\nCH,Biel,C,0.4\n")


def test_inch_marks_and_a_quoted_separator_are_text(table_of):
    table = table_of('note,p\n3" of snow,0.1\n",",0.2\n5" of snow,0.3\n')
    assert table.text("note").tolist() == ['3" of snow', ",", '5" of snow']
    assert table.notes == []


def test_a_cell_of_several_lines_is_one_cell_and_later_lines_keep_their_numbers(table_of):
    table = table_of('p,"long\nnote"\n0.1,"rain, then\nsun, then\n\nrain"\n0.2,dry\n')
    assert table.numbers("p").to_dict() == {3: 0.1, 7: 0.2}
    assert table.text("long note")[3] == "rain, then sun, then  rain"
    assert "lines 4, 5, 6" in table.notes[0]


def test_each_line_that_is_passed_over_is_named(table_of):
    table = table_of(
        "Rain\n\nday,p\n(date),(share)\n2024-01-01,0.2\nday,p\n2024-01-02,0.3\nTotal,0.5\nSource: us\n"
    )
    assert table.numbers("p").index.tolist() == [5, 7]
    assert sorted(re.findall(r"\d+", " ".join(table.notes))) == ["1", "4", "6", "8", "9"]


@pytest.mark.parametrize("place", [0, 1])
def test_a_row_of_words_is_treated_alike_in_first_place_and_later(table_of, place):
    rows = ["B,0.2,1", "C,0.4,0"]
    rows.insert(place, "A,pending,tbd")
    table = table_of("\n".join(["site,p,seen", *rows]))
    assert len(table) == 3
    with pytest.raises(ValueError, match=f"line {place + 2} has 'pending' under 'p'"):
        table.numbers("p")


@pytest.mark.parametrize("row", ["UTC,degrees_east", "pending,tbd"])
def test_a_first_row_that_may_be_units_or_data_is_quoted(table_of, row):
    table = table_of(f"time,x\n{row}\n2024-01-31,0.2\n")
    assert table.numbers("x").to_dict() == {3: 0.2}
    assert table.notes == [f"Left out line 2, which holds no number or date: '{row}'."]


def test_many_lines_are_listed_as_runs():
    assert list_lines([2, 3, 4, 5, 6, 9]) == "lines 2 to 6, 9"
    assert list_lines(range(2, 100, 2)).endswith("38, 40 and 29 more")


def test_a_clean_file_has_no_notes(table_of):
    assert table_of("day,p\n\n2024-01-01,0.2\n,\n").notes == []


@pytest.mark.parametrize(
    ("last", "is_data"),
    [
        ("Total,0.55,1", True),
        ("Total,0.9,0", True),
        ("Total,1.8,2", False),
        ("Mean,0.6,0.67", False),
        ("Total,,1", False),
    ],
)
def test_a_last_row_is_a_summary_only_if_it_reads_like_one(table_of, last, is_data):
    table = table_of(f"bet,p,won\nSpread,0.5,1\nMoneyline,0.6,0\nParlay,0.7,1\n{last}\n")
    assert len(table) == 3 + is_data
    assert "line 5" in table.notes[0]


def test_the_total_of_a_long_table(table_of):
    assert len(table_of("team,p,won\n" + "a,0.5,1\nb,0.5,0\n" * 500 + "TOTAL:,500,500\n")) == 1000


@given(st.lists(st.text('a1 ,;"\n', max_size=6), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_writes_keeps_its_rows(table_of, remarks, separator):
    text = io.StringIO()
    rows = [[n + 0.5, remark, "x"] for n, remark in enumerate(remarks)]
    csv.writer(text, delimiter=separator).writerows([["p", "remark", "z"], *rows])
    table = table_of(text.getvalue(), expect=["p", "z"])
    assert table.numbers("p").tolist() == [row[0] for row in rows]
    assert table.text("remark").tolist() == [one.replace("\n", " ").strip() for one in remarks]
