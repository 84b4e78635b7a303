"""Encodings, workbooks and Parquet."""

import sys

import pandas as pd
import pytest

from course.tables import read_sheet, read_table

FRAME = pd.DataFrame(
    {
        "day": pd.to_datetime(["2024-01-02", "2024-01-03", "2024-01-04"]),
        "town": ["Zürich", "NA", "two\nlines"],
        "p": [1.234, None, 2.345],
        "seen": [True, False, True],
    }
)


def assert_is_the_frame(table):
    assert table.dates("day").tolist() == FRAME["day"].tolist()
    assert table.text("town").tolist() == ["Zürich", "NA", "two lines"]
    assert table.numbers("p").fillna(0).tolist() == [1.234, 0, 2.345]
    assert table.outcomes("seen").tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1252", ["Köln", "Kåln", "Besançon"]),
        pytest.param(
            "cp1251",
            ["Пермь", "Тверь", "Казань"],
            marks=pytest.mark.xfail(
                strict=True, reason="Offered Windows-1251, chardet takes Müller for Cyrillic."
            ),
        ),
        ("cp1252", ["Müller"]),
        ("cp1252", ["José García", "Zoë", "Søren", "O’Brien"]),
        ("utf-16", ["Köln", "Тверь", "東京"]),
        ("utf-8", ["é"]),
        ("utf-8", ["北京", "Тверь", "Łódź", "→±", "🎉🎉"]),
    ],
)
@pytest.mark.parametrize("repeats", [1, 100])
def test_names_keep_their_letters(table_of, encoding, towns, repeats):
    rows = "".join(f"2024-01-31,{town},0.25\n" for town in towns * repeats)
    table = table_of(("day,town,p\n" + rows).encode(encoding))
    assert table.text("town").tolist() == towns * repeats
    assert bool(table.notes) == encoding.startswith("cp")


def test_another_code_page_keeps_its_numbers_and_groups_and_says_how_to_keep_its_letters(table_of):
    table = table_of("town,p\nПермь,0.1\nТверь,0.2\nПермь,0.3\n".encode("cp1251"))
    assert table.numbers("p").tolist() == [0.1, 0.2, 0.3]
    assert table.text("town").factorize()[0].tolist() == [0, 1, 0]
    assert "save it as CSV UTF-8" in table.notes[0]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_named_and_never_read(tmp_path, state):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        FRAME.assign(p=9, q=9).to_excel(book, sheet_name="Old", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False)
        book.book.active = 1
        book.sheets["Old"].sheet_state = state
    table = read_table(tmp_path / "t.xlsx", expect=["p", "q"])
    assert_is_the_frame(table)
    assert table.notes == ["The sheet 'Old' is hidden, and was not read."]
    assert read_sheet(tmp_path / "t.xlsx").names == FRAME.columns.tolist()


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Our survey"], "By": ["us"]}).to_excel(book, sheet_name="Read me")
        FRAME.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    table = read_table(tmp_path / "t.xlsx", expect=["p"])
    assert_is_the_frame(table)
    assert table.text("town").index.tolist() == [4, 5, 6]
    assert table.notes == ["Read the sheet 'Data', and not 'Read me'."]


def test_parquet_is_read_with_its_index_and_beside_nested_columns(tmp_path):
    pytest.importorskip("pyarrow")
    frame = FRAME.assign(tags=[[1], [], [2]]).astype({"town": "category", "p": "float32"})
    frame.set_index("day").tz_localize("Asia/Tokyo").to_parquet(tmp_path / "t.parquet")
    assert_is_the_frame(read_table(tmp_path / "t.parquet"))


def test_parquet_keeps_its_own_types(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"id": pd.array([7, None], "Int64"), "p": [0.125, 1.125]})
    frame.assign(seen=pd.array([True, None], "boolean")).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", decimal=",")
    assert table.all_columns == ["id", "p", "seen"]
    assert table.text("id").to_dict() == {2: "7", 3: ""}
    assert table.numbers("p").tolist() == [0.125, 1.125]
    assert table.outcomes("seen").fillna(-1).tolist() == [1, -1]


@pytest.mark.parametrize("name", ["Date", None])
def test_parquet_dates_in_the_index(tmp_path, name):
    pytest.importorskip("pyarrow")
    FRAME.set_index("day").rename_axis(name).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table.dates(table.first_date_column()).tolist() == FRAME["day"].tolist()


def test_parquet_names_its_extra(tmp_path, monkeypatch):
    (tmp_path / "t.parquet").touch()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"calibration-course\[files\]"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.parquet"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=f"{name} cannot be read as"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250"])
def test_a_sheet_is_handed_back_in_its_own_encoding(tmp_path, encoding):
    text = 'Title\r\n\r\nID;Name;Note\r\n007;  Müller Šimek;"a;\nb"\r\n;;\r\n8;=x;1,50\r\n'
    (tmp_path / "s.csv").write_bytes(text.encode(encoding))
    sheet = read_sheet(tmp_path / "s.csv")
    assert (sheet.names, sheet.decimal) == (["ID", "Name", "Note"], ",")
    sheet.rows[-1][2] = "9"
    assert sheet.to_bytes() == text.replace("1,50", "9").encode(encoding)


def test_a_sheet_whose_quotes_would_swallow_students_is_refused(tmp_path):
    (tmp_path / "s.csv").write_text('Name,ID,Lab\n"Al,1,\nBo,2,\nCy",3,\n')
    with pytest.raises(ValueError, match="line 2 has a quote mark with no partner"):
        read_sheet(tmp_path / "s.csv")
