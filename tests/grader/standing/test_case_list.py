"""The list of cases as an instructor may have edited and saved it."""

import pytest

from grader.standing.case_list import CaseList


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "grading/cases/lab.csv"
        path.parent.mkdir(parents=True)
        path.write_bytes(text.encode(encoding))
        return CaseList(tmp_path, "lab")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "student,case\nzoë,3\nbob,12\ncy,\n",
        "\ufeffstudent,case\r\nzoë,3\r\nbob,12\r\ncy\r\n,\r\n\r\n",
        "student;case\nzoë;3,0\nbob;12,00\ncy;",
        "Case\tNote\t Student \n3.0\tlate\tzoë\n 12 \t\t bob\n\t\tcy",
        'sep=,\nstudent,case\n"zoë","3"\nbob,12\nbob,12\ncy,',
    ],
)
def test_a_list_as_spreadsheets_save_it(read, text):
    cases = read(text)
    assert cases.exists
    assert cases.cases == {"zoë": 3, "bob": 12, "cy": None}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,case\nann,3", "needs a header"),
        ("student,case\nann,3\nann,4", "ann two cases"),
        ("student,case\n,3", "the case '3'"),
        *((f"student,case\nann,{x}", f"'ann' the case '{x}'") for x in ("0", "-1", "3.5", "x")),
    ],
)
def test_an_ambiguous_list_is_refused(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_another_encoding_is_refused(read):
    with pytest.raises(ValueError, match="not UTF-8"):
        read("student,case\nzoë,3", "cp1252")


def test_a_folder_finds_its_student_however_the_name_is_punctuated(read):
    cases = read("student,case\nDoe_Jane_11,1\nzoë,2\nli_na,3\nlin_a,4\nx_1_2,5")
    expected = {"doejane_11": 1, "ZOE\u0308": 2, "li_na": 3, "lin_a": 4}
    strangers = {"lina": None, "doejane_12": None, "zoe": None, "x_12": None}
    assert {name: cases.of(name) for name in expected | strangers} == expected | strangers
    assert [name for name in expected | strangers if name in cases] == list(expected)


def test_a_case_must_be_one_that_was_dealt(read):
    cases = read("student,case\ncy,\nann,500")
    cases.require_within(500)
    with pytest.raises(ValueError, match="ann case 500, of only 499"):
        cases.require_within(499)


def test_without_a_list_nobody_has_a_case(tmp_path):
    cases = CaseList(tmp_path, "lab")
    assert (cases.exists, cases.of("ann")) == (False, None)
    assert (cases.header, cases.separator) == (["student", "case"], ",")
