import csv
import io
import os
from datetime import UTC, datetime

import pytest

from grader.standing.status import Verdict

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Trees quiz (7),Lab 2: Trees (8),Final Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,10.00,(read only)
"Doe, Jane",11,0012,jdoe,A,4.50,{},90
=Roe,12,0011,roe,A,,,
"Poe, Al",13,,apoe,A,,EX,
"Lee, Sam",14,,slee@example.edu,A,,{},
"Away, Far",15,,,A,,,
"""
UPLOAD = """\
Student,ID,SIS User ID,SIS Login ID,Section,Lab 2: Trees (8)
,,,,,Manual Posting
    Points Possible,,,,,10.00
"Doe, Jane",11,0012,jdoe,A,{}
=Roe,12,0011,roe,A,
"Poe, Al",13,,apoe,A,EX
"Lee, Sam",14,,slee@example.edu,A,{}
"Away, Far",15,,,A,
"""


@pytest.fixture
def canvas_class(course):
    course.collect({f"{who}_9_trees.ipynb": "" for who in ["doe_LATE_11", "roe_12", "poe_13"]})
    course.mark("doe_11", 4, 3.5)
    course.mark("roe_12", 0, 0, Verdict("unreadable"))
    course.mark("poe_13", 4, 6)
    course.mark("slee", 0, 0)
    course.mark("stranger", 1, 1)
    return course


def test_canvas_sheet_holds_the_students_and_the_labs_marks_alone(canvas_class):
    sheet = canvas_class.write("sheet.csv", CANVAS.format("2.00", ""))
    result = canvas_class.run("grades", "trees", "--canvas", sheet)
    assert result.stdout == UPLOAD.format("7.5", "0")
    for note in [
        "Canvas flags it as late",
        "Doe, Jane: 2.00 was replaced by 7.5.",
        "=Roe: left blank (unreadable).",
        "Poe, Al: left 'EX' (excused).",
        "Away, Far: left blank (missing).",
        "stranger has 2 points, but no row.",
        "Filled in 2 of 5 rows under 'Lab 2: Trees (8)'.",
    ]:
        assert note in result.stderr


def test_canvas_sheet_saved_by_a_continental_spreadsheet(canvas_class):
    def saved(sheet, title):
        text = io.StringIO()
        lines = sheet.lower().replace("10.00", "5.00").replace("points", "punkte").splitlines()
        table = [[c if "@" in c else c.replace(".", ",") for c in row] for row in csv.reader(lines)]
        csv.writer(text, delimiter=";").writerows([*title, *table, [""] * len(table[0])])
        return "\ufeff" + text.getvalue()

    sheet = canvas_class.write("sheet.csv", saved(CANVAS.format("", ""), [["Autumn"], []]))
    result = canvas_class.run("grades", "trees", "--canvas", sheet)
    # Canvas takes the first row for the header.
    assert result.stdout_bytes == saved(UPLOAD.format("3.75", "0"), []).encode()
    assert "scaled to the sheet's 5" in result.stderr


def test_a_doubtful_canvas_column_is_asked_for(canvas_class):
    text = CANVAS.replace("Lab 2: Trees", "Forestry")
    sheet = canvas_class.write("sheet.csv", text.format("", ""))
    with pytest.raises(ValueError, match=r"--column with one of: Trees quiz \(7\); Forestry"):
        canvas_class.run("grades", "trees", "--canvas", sheet)
    result = canvas_class.run("grades", "trees", "--canvas", sheet, "--column", "forestry")
    assert result.stdout == UPLOAD.replace("Lab 2: Trees", "Forestry").format("7.5", "0")


@pytest.mark.parametrize(
    ("header", "participant", "most", "filled"),
    [
        ("Identifier,Full name,Grade,Maximum Grade", "Participant ", "10.00", ("7.5", "10")),
        ("ID,Name,Bewertung,Bestwertung", "Teilnehmer/in", '"5,00"', ('"3,75"', "5")),
    ],
)
def test_moodle_worksheet(course, header, participant, most, filled):
    course.collect({f"Sam Lee_{n}_assignsubmission_file_/t.ipynb": "" for n in (7, 8, 9)})
    course.mark("Sam_Lee_7", 4, 3.5)
    course.mark("Sam_Lee_8", 4, 8)
    course.mark("Sam_Lee_9", 4, None)
    course.mark("10", 4, 6)

    def worksheet(*marks):
        lines = [f"{participant}{n},Sam Lee,{mark},{most}" for n, mark in enumerate(marks, 7)]
        return "\n".join([header, *lines, ""])

    sheet = course.write("sheet.csv", worksheet("", "", "", ""))
    result = course.run("grades", "trees", "--moodle", sheet)
    assert result.stdout == worksheet(*filled, "", "")
    assert "cut to Moodle's maximum" in result.stderr
    assert "left blank (needs manual marks)" in result.stderr


def column(result, name):
    return [row[name] for row in csv.DictReader(io.StringIO(result.stdout))]


ROSTER = "name,canvas_user_id,login_id,group_name\nA,21,a,{0}\nB,7,b,{1}\nC,22,c,{0}\nD,23,d,{0}\n"
GROUP_SHEET = "Student,ID,trees (1)\nAl,21,\nBo,7,\nCy,22,\nDi,23,EX\n"


@pytest.mark.parametrize(("in_zip", "group"), [("team_7", "Team_7"), ("rd", "R & D"), ("", "🦉")])
def test_every_member_of_a_canvas_group_gets_its_mark(course, in_zip, group):
    course.collect({f"{in_zip}_21_511_trees.ipynb": ""})
    course.mark(f"{in_zip}_21".lstrip("_"), 4, 5)
    grades = ["grades", "trees", "--canvas", course.write("sheet.csv", GROUP_SHEET)]
    alone = course.run(*grades)
    assert column(alone, "trees (1)") == ["9", "", "", "EX"]
    assert "pass --groups" in alone.stderr
    roster = ROSTER.format(group, "Other").replace(f"c,{group}", f"c,{group.upper()}")
    together = course.run(*grades, "--groups", course.write("g.csv", roster))
    assert column(together, "trees (1)") == ["9", "", "9", "EX"]
    assert "--groups" not in together.stderr


def test_a_students_own_work_is_not_shared_with_their_canvas_group(course):
    course.collect({"al_21_511_trees.ipynb": ""})
    course.mark("al_21", 4, 5)
    sheet, roster = course.write("s.csv", GROUP_SHEET), course.write("g.csv", ROSTER.format(1, 2))
    result = course.run("grades", "trees", "--canvas", sheet, "--groups", roster)
    assert column(result, "trees (1)") == ["9", "", "", "EX"]
    with pytest.raises(ValueError, match="no canvas_user_id and group_name"):
        course.run("grades", "trees", "--canvas", sheet, "--groups", sheet)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_filled_in_sheet_keeps_its_encoding(course, encoding):
    course.collect({"Jörg Müller_1_assignsubmission_file/t.ipynb": ""})
    course.mark("Jörg_Müller_1", 4, 3.5)
    text = "ID;Vollständiger Name;Bewertung;Bestwertung\r\nTeilnehmer/in1;Jörg Müller;{};10,00\r\n"
    sheet = course.root / "sheet.csv"
    sheet.write_bytes(text.format("").encode(encoding))
    result = course.run("grades", "trees", "--moodle", sheet)
    assert result.stdout_bytes == text.format("7,5").encode(encoding)


def test_moodle_work_is_dated_by_its_download_and_a_new_download_frees_it(course):
    def collect(hour):
        path = course.zip({"Sam_1_assignsubmission_file/t.ipynb": ""})
        os.utime(path, (0, datetime(2020, 12, 7, hour, tzinfo=UTC).timestamp()))
        course.run("collect", path, "--lab", "trees")

    def grade(*options):
        return column(course.run("grades", "trees", "--moodle", sheet, *options), "Grade")

    sheet = course.write(
        "sheet.csv",
        "Identifier,Full name,Status,Grade,Maximum grade,Last modified (submission)\n"
        'Participant 1,Sam,Handed in,,10,"Monday, 7 December 2020, 9:00 AM"\n',
    )
    options = ["--timezone", "America/New_York", "--submitted", "Handed in"]
    collect(13)
    course.mark("Sam_1", 4, 5)
    assert grade(*options) == [""]
    collect(15)
    assert [grade(*options), grade(*options[:2]), grade(*options[2:])] == [["9"], [""], [""]]
    collect(13)
    assert grade(*options) == ["9"]
    with pytest.raises(ValueError, match="go with --moodle"):
        course.run("grades", "trees", *options)
