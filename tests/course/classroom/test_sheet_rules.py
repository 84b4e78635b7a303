"""Which number goes into which row, as tables of plain data."""

import csv
import io
from datetime import UTC, datetime

import pytest

from course.classroom.marks import Submitter
from course.classroom.receipts import Receipt
from course.classroom.sheets import canvas_form, fill, moodle_form, read_roster

DOWNLOADED = datetime(2020, 12, 7, 12, tzinfo=UTC)
EARLIER = "Tuesday, 1 December 2020, 9:00 AM"
WORKSHEET = (
    "Identifier,Full name,Status,Grade,Maximum grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade)"
)


def collected(platform, name, number, total, upload=1, at=DOWNLOADED):
    receipt = Receipt(platform, str(number), name, False, upload, {}, "", at.timestamp())
    status = "held" if total is None else "marked"
    return Submitter(f"{name}_{number}", receipt, total=total, status=status)


def canvas(*arguments, **more):
    return collected("Canvas", *arguments, **more)


def moodle(*arguments, **more):
    return collected("Moodle", *arguments, **more)


def by_hand(student, total, **known_as):
    return Submitter(student, **known_as, total=total, status="marked")


class Filled:
    def __init__(self, form, marks, out_of):
        content, notes = fill(form, marks, out_of)
        self.text, self.notes = content.decode(), "\n".join(notes)
        rows = csv.DictReader(io.StringIO(self.text))
        name = form.roster.sheet.names[form.column]
        self.cells = [row[name] for row in rows if row.get("Student") != "Points Possible"]


@pytest.fixture
def write(tmp_path):
    def lines(*lines, name="sheet.csv"):
        (tmp_path / name).write_text("\n".join([*lines, ""]), encoding="utf-8")
        return tmp_path / name

    return lines


@pytest.fixture
def gradebook(write):
    def filled(rows, marks, header="Student,ID,hw (7)", groups=None, column=None, out_of=10):
        roster = groups and write("canvas_user_id,group_name", *groups, name="groups.csv")
        return Filled(canvas_form(write(header, *rows), "hw", column, [], roster), marks, out_of)

    return filled


@pytest.fixture
def worksheet(write):
    def filled(rows, marks, header="Identifier,Full name,Grade,Max", out_of=10, **options):
        lines = [f"Participant {number},{row}" for number, row in enumerate(rows, 1)]
        return Filled(moodle_form(write(header, *lines), **options), marks, out_of)

    return filled


@pytest.mark.parametrize(
    ("before", "marks", "after", "note"),
    [
        ("", [canvas("al", 1, 7.5)], "7.5", "Filled in 2 of 2 rows"),
        ("", [canvas("al", 1, 0)], "0", "Filled in 2 of 2 rows"),
        ("", [canvas("al", 1, 12)], "12", "Filled in 2 of 2 rows"),
        ("7.00", [canvas("al", 1, 7)], "7", "Filled in 2 of 2 rows"),
        ("3", [canvas("al", 1, 7)], "7", "Al: 3 was replaced by 7."),
        ("", [canvas("al", 1, None)], "", "Al: left blank (held).\nFilled in 1 of 2 rows"),
        ("3", [canvas("al", 1, None)], "", "removes the earlier 3 from Canvas"),
        ("3", [], "3", "Al: left '3' (missing)."),
        ("ex", [canvas("al", 1, 7)], "ex", "(excused)"),
        ("EX", [canvas("al", 1, None)], "EX", "(excused)"),
        ("N/A", [canvas("al", 1, 7)], "N/A", "(not assigned)"),
        ("3", [canvas("al", 1, 7), by_hand("1", 8)], "", "(matches al_1 and 1)"),
        ("", [canvas("al", 1, 7), by_hand("1", 7), by_hand("x", 7, lms_user_id="1")], "", "and x"),
        ("", [moodle("Al", 1, 7)], "", "Al_1 has 7 points, but no row."),
        ("", [by_hand("Al", 7)], "", "Al has 7 points, but no row."),
    ],
)
def test_what_one_row_gets(gradebook, before, marks, after, note):
    rows = ["Points Possible,,10", f"Al,1,{before}", "Bo,2,"]
    filled = gradebook(rows, [*marks, canvas("bo", 2, 5)])
    assert filled.cells == [after, "5"]
    assert note in filled.notes
    assert ("replaced" in filled.notes) == ("replaced" in note)


@pytest.mark.parametrize(
    ("mark", "cells"),
    [
        (by_hand("S1", 7), ["7", "", "", ""]),
        (by_hand("AL", 7), ["7", "", "", ""]),
        (by_hand("x", 7, email="Bo@a.edu"), ["", "7", "", ""]),
        (by_hand("al", 7, lms_user_id="2"), ["", "7", "", ""]),
        (by_hand("al", 7, email="bo@a.edu"), ["7", "", "", ""]),
        (by_hand("bo", 7), ["", "", "", ""]),
        (by_hand("", 7), ["", "", "", ""]),
    ],
)
def test_work_filed_by_hand_is_found_by_one_id_or_address(gradebook, mark, cells):
    rows = ["Al,1,s1,al@a.edu,", "Bo,2,,bo@a.edu,", "Bob,3,,bo@b.edu,", "Cy,4,,,", "Di,5,,,"]
    header = "Student,ID,SIS User ID,SIS Login ID,hw (7)"
    assert gradebook(rows, [mark, canvas("di", 5, 1)], header).cells == [*cells, "1"]


@pytest.mark.parametrize(
    ("most", "out_of", "total", "in_canvas", "in_moodle"),
    [
        ("10", 10, 10, "10", "10"),
        ("10", 10, 10.006, "10.01", "10"),
        ("20", 10, 3.5, "7", "7"),
        ("10", 3, 1, "3.33", "3.33"),
        ("5", 10, 12, "6", "5"),
        ("", 10, 12, "12", "12"),
        ("10", 0, 2, "2", "2"),
    ],
)
def test_totals_are_scaled_and_only_moodle_caps_them(
    gradebook, worksheet, most, out_of, total, in_canvas, in_moodle
):
    rows = [f"Points Possible,,{most}", "Al,1,4"]
    assert gradebook(rows, [canvas("al", 1, total)], out_of=out_of).cells == [in_canvas]
    filled = worksheet([f"Al,,{most}"], [moodle("Al", 1, total)], out_of=out_of)
    assert filled.cells == [in_moodle]
    assert ("was cut" in filled.notes) == (in_canvas != in_moodle)


def test_a_students_mark_is_not_taken_for_the_points_possible(gradebook):
    assert gradebook(["Al,1,5", "Bo,2,4"], [canvas("bo", 2, 8)]).cells == ["5", "8"]


@pytest.mark.parametrize(
    "identity",
    [
        "Student,ID,Section",
        "Student,ID,SIS User ID,SIS Login ID,Integration ID,Root Account,Section",
        "LastName,FirstName,ID,SIS Login ID,Section",
    ],
)
def test_canvas_gets_back_the_identity_columns_and_the_labs(gradebook, identity):
    student = ",".join("1.0" if name == "ID" else "x" for name in identity.split(","))
    header = f"{identity},Notes,Essay (6),hw (7),Quiz (8),Final Score,Override Score"
    filled = gradebook([f"{student},ill,12,,13,90,95"], [canvas("x", 1, 7)], header)
    assert filled.text == f"{identity},hw (7)\n{student},7\n"


def test_short_rows_are_filled_in_the_right_column(gradebook, worksheet):
    rows, header = ["Al,1", "", "Bo,2", "Cy,3,A,9,"], "Student,ID,Section,Quiz (6),hw (7)"
    filled = gradebook(rows, [canvas("al", 1, 7)], header)
    assert filled.text == "Student,ID,Section,hw (7)\nAl,1,,7\nBo,2,,\nCy,3,A,\n"
    filled = worksheet(["Al", "Bo,,,10"], [moodle("Al", 1, 7)], "ID,Name,Status,Grade,Max")
    assert filled.text.splitlines()[1:] == ["Participant 1,Al,,7", "Participant 2,Bo,,,10"]


def test_moodle_gets_back_every_other_cell_with_the_sheets_decimal_mark(write):
    text = "ID;Name;Bewertung;Bestwertung;Kommentar\nTeilnehmer/in1;Al;{};10,00;Gut\n"
    form = moodle_form(write(text.format("").strip()))
    for total, written in [(7.5, "7,5"), (None, "")]:
        assert fill(form, [moodle("Al", 1, total)], 10)[0].decode() == text.format(written)


RED = ["1,Red", "2,RED.", "3,Blue", "4,", "9,"]


@pytest.mark.parametrize(
    ("marks", "groups", "cells"),
    [
        ([canvas("red", 1, 7)], RED, ["7", "7", "", ""]),
        ([canvas("red", 1, 7)], None, ["7", "", "", ""]),
        ([canvas("al", 1, 7)], RED, ["7", "", "", ""]),
        ([canvas("red", 1, 7), canvas("bo", 2, 8)], RED, ["7", "", "", ""]),
        ([canvas("red", 1, 7, 5), canvas("red", 2, 8, 6)], RED, ["8", "8", "", ""]),
        ([canvas("red", 1, 7, 6), canvas("red", 2, 8, 5)], RED, ["7", "7", "", ""]),
        ([canvas("red", 1, 7, 5), canvas("red", 2, None, 6)], RED, ["", "", "", ""]),
        ([canvas("red", 1, 7, 5), canvas("red", 2, 8, 5)], RED, ["", "", "", ""]),
        ([canvas("red", 1, 7, 5), canvas("red", 2, 8, 6)], None, ["", "8", "", ""]),
        ([canvas("red", 1, 7, 5), canvas("blue", 3, 8, 6)], RED, ["7", "7", "8", ""]),
        ([canvas("leesam", 3, 7, 5), canvas("leesam", 4, 8, 6)], RED, ["", "", "7", "8"]),
        ([canvas("leesam", 1, 7, 5), canvas("leesam", 4, 8, 6)], None, ["7", "", "", "8"]),
        ([canvas("leesam", 3, 7, 5), canvas("leesam", 1, 8, 6)], None, ["8", "", "7", ""]),
        ([canvas("al", 1, 7, 5), canvas("al", 2, 8, 6)], ["1,Al", "2,Al"], ["8", "8", "", ""]),
        (
            [canvas("red", 1, 7, 5), canvas("red", 8, 8, 6), canvas("bo", 2, 1)],
            None,
            ["", "1", "", ""],
        ),
        ([canvas("samlee", 3, 7, 5), canvas("samlee", 4, 8, 6)], None, ["", "", "7", "8"]),
        ([canvas("", 4, 7)], RED, ["", "", "", "7"]),
    ],
)
def test_canvas_groups(gradebook, marks, groups, cells):
    rows = ["Al,1,", "Bo,2,", '"Lee, Sam",3,', '"Lee, Sam",4,']
    assert gradebook(rows, marks, groups=groups).cells == cells


def test_a_group_named_after_a_members_family_is_still_a_group(gradebook):
    marks = [canvas("lee", 1, 7, 5), canvas("lee", 2, 8, 6)]
    filled = gradebook(["Lee,Al,1,", "Lee,Bo,2,"], marks, "LastName,FirstName,ID,hw (7)")
    assert filled.cells == ["", "8"]
    assert "lee_1 has 7 points, but the group has a later submission" in filled.notes
    assert "Work handed in as 'lee' went to one student" in filled.notes


@pytest.mark.parametrize(
    ("column", "chosen"),
    [("Essay (8)", 3), ("essay 9", 4), ("hw", 2), ("Quiz 1", 5), ("quiz1", 6), ("Essay", None)],
)
def test_the_column_that_is_named_is_the_one_filled(write, column, chosen):
    path = write("Student,ID,HW (7),Essay (8),Essay (9),Quiz 1,quiz1", "Al,1,,,,,")
    if chosen is None:
        with pytest.raises(ValueError, match=r"one of: Essay \(8\); Essay \(9\)\."):
            canvas_form(path, "hw", column, [], None)
    else:
        assert canvas_form(path, "hw", column, [], None).column == chosen


def test_a_title_as_wide_as_the_sheet_is_not_taken_for_its_header(write):
    groups = write("Term,Autumn", "canvas_user_id,group_name", "1,Red", "2,Red", name="g.csv")
    path = write("Course,Term,Room", "LastName,ID,hw (7)", "Al,1,", "Bo,2,")
    marks = [canvas("red", 1, 7)]
    assert Filled(canvas_form(path, "hw", None, [], groups), marks, 10).cells == ["7", "7"]
    assert len(read_roster(path, groups).match(marks)[0]) == 2
    path = write("Course,Term", "Identifier,Grade", "Participant 1,")
    assert fill(moodle_form(path), [moodle("Al", 1, 7)], 10)[0].endswith(b"Participant 1,7\n")
    with pytest.raises(ValueError, match="no canvas_user_id and group_name"):
        read_roster(write("Student,ID", "Al,1"), write("canvas_user_id,x", "1,A", name="g.csv"))


def test_moodle_columns_are_found_by_name_before_position(worksheet):
    header = "Identifier,Status,Full name,Grade,Last modified (submission),Maximum grade"
    rows = [f'Submitted,Al,,"{EARLIER}",20', 'Submitted,Bo,,"1 May 2099, 9:00",20']
    rows += [f'Submitted,Cy,,"{EARLIER}",20']
    marks = [moodle("Al", 1, 7), moodle("Bo", 2, 7), moodle("Di", 3, 7)]
    filled = worksheet(rows, marks, header)
    assert filled.cells == ["14", "", ""]
    assert "after your download" in filled.notes
    assert worksheet(["Submitted,"], marks[:1], "Identifier,Status,Grade").cells == ["7"]
    rows = ['Al,Submitted,,10,"1 May 2099, 9:00",-']
    assert worksheet(rows, marks[:1], "ID,Name,Status,Grade,Max,Changed,Marked").cells == [""]


def test_a_roster_of_two_group_sets_is_refused(gradebook):
    with pytest.raises(ValueError, match="user 1 in both 'red' and 'blue'"):
        gradebook(["Al,1,"], [], groups=["1,Red", "1,Blue"])


@pytest.mark.parametrize("group_header", ["Group", "Gruppe", "Ryhmä"])
def test_every_member_of_a_moodle_group_gets_its_mark_and_nobody_else(worksheet, group_header):
    marks = [moodle("A", 1, 1), moodle("Default group", 0, 2), moodle("Ramp;D 2", 6, 3)]
    marks += [moodle("Team Red", 3, 4), moodle("🦉", 20, 5)]
    rows = ["Ada A,,Team Red", "Ben B,,Team Red", "Cy C,,A", "Di D,,R&D_2", "Ed E,,Default group"]
    rows += ["Flo F,,Team Idle", "Gil G,,🦉", "Hal H,,🦊"]
    header = f"Identifier,Full name,Status,{group_header},Grade,Max"
    filled = worksheet([f"{row},,10" for row in rows], marks, header)
    assert filled.cells == ["4", "4", "1", "3", "2", "", "5", ""]


@pytest.mark.parametrize(
    ("header", "rows", "folder", "cells"),
    [
        ("Full name,Group", ["Ada A,Renamed"], ("Team Red", 1), [""]),
        ("Status,Group", [",Renamed"], ("Team Red", 1), [""]),
        ("Group", ["Renamed"], ("Team Red", 1), [""]),
        ("Full name", ["Ada A"], ("Team Red", 1), [""]),
        ("Full name", ["Ada A"], ("Ada A", 9), [""]),
        ("Full name", ["Ada Lee"], ("Bo Chen", 1), [""]),
        ("Full name", ["Ada Lee"], ("Ada Chen", 1), [""]),
        ("Full name", ["Ada Lee"], ("Ada", 1), [""]),
        ("Full name", ["Al Li"], ("Alice Lindgren", 1), [""]),
        ("Name", ["Ada Lee"], ("Bo Chen", 1), [""]),
        ("Full name,Group", ["Ada,A", "Ben,A:"], ("A", 7), ["", ""]),
        ("Full name,Group", ["Red,Blue", "Ben,Red"], ("Red", 1), ["6", ""]),
        ("Name,Ryhmä", ["Red,Blue", "Ben,Red"], ("Red", 7), ["", "6"]),
        ("Name,Status,Ryhmä,Arvioija", ["Ada,,Red,Max", "Ben,,Blue,Max"], ("Red", 7), ["6", ""]),
        ("Name,Laitos,Status,Ryhmä", ["Ada,Red,,Blue", "Ben,X,,Red"], ("Red", 7), ["", "6"]),
        ("Full name,Group,Marker", ["Ada,Blue,Red", "Ben,Red,X"], ("Red", 7), ["", "6"]),
        # Older versions copy a group's work to each member, and marking may be anonymous.
        ("Full name,Group", ["Ada O'Neil,Red"], ("Red-Ada ONeil", 1), ["6"]),
        ("Full name,Group", ["Sam J. Lee,Red"], ("Sam Lee", 1), ["6"]),
        ("Full name,Group", ["Sam Lee (*),Red"], ("Red-Sam Lee", 1), ["6"]),
        ("Full name", ["Ada Lee"], ("Ada -", 1), [""]),
        ("Full name,Group", ["Cy C,Red"], ("Participant", 1), ["6"]),
        ("Status", [""], ("Cy C", 1), ["6"]),
        ("Email address", ["cy@a.edu"], ("Di D", 1), ["6"]),
    ],
)
def test_a_moodle_folder_needs_its_number_and_its_name(worksheet, header, rows, folder, cells):
    lines = [f"{row},,10" for row in [*rows, "," * header.count(",")]]
    other = moodle("Participant", len(lines), 1)
    filled = worksheet(lines, [moodle(*folder, 6), other], f"Identifier,{header},Grade,Max")
    assert filled.cells == [*cells, "1"]
    assert ("has 6 points, but" in filled.notes) == ("6" not in cells)


def test_moodle_work_filed_by_hand_is_found_by_its_address_whatever_its_status(worksheet):
    header = "Identifier,Full name,Email address,Status,Grade,Max"
    assert worksheet(["Al,al@a.edu,No submission,,10"], [by_hand("al", 7)], header).cells == ["7"]


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("Grade,Maximum grade,Grade can be changed", "Yes", "No"),
        ("Grade,Maximum grade,Grade can be changed,Online text", "Yes,No", "No,Yes"),
        ("Bewertung,Bestwertung,Bewertung kann geändert werden", "Ja", "Nein"),
        (
            "Note,Note maximale,État,La note peut être modifiée,Commentaire",
            "Publié,Oui,",
            "Publié,Non,",
        ),
    ],
)
def test_locked_moodle_rows_stay_as_they_are(worksheet, header, yes, no):
    marks = [moodle("Sam", 1, 7), moodle("Sam", 2, 7)]
    filled = worksheet([f"Sam,,10,{yes}", f"Sam,3,10,{no}"], marks, f"ID,Name,{header}")
    assert filled.cells == ["7", "3"]
    assert "left '3' (locked)" in filled.notes


@pytest.mark.parametrize(
    ("status", "cell", "note"),
    [
        ("Submitted for grading", "7", "Al: 3 was replaced by 7."),
        ("Submitted for grading – Graded -  -", "7", "Filled in 1"),
        ("Submitted for grading - 2 days 3 hours late - Graded", "7", "late (2 days 3 hours late)"),
        ("Zur Bewertung abgegeben - 5 Minuten zu spät -  - ", "7", "late (5 Minuten zu spät)"),
        ("Submitted for grading - Extension granted until: 1 May 2020, 9:00", "7", "Filled in 1"),
        ("Draft (not submitted)", "", "(Moodle's status is 'Draft (not submitted)')"),
        ("Entwurf (nicht abgegeben)", "", "Entwurf"),
        ("Reopened - Graded", "", "the earlier 3 stays there until you remove it"),
        ("No submission - Assignment is overdue by: 2 days", "", "'No submission'"),
    ],
)
def test_only_submitted_work_gets_a_mark_in_moodle(worksheet, status, cell, note):
    filled = worksheet([f'Al,"{status}",3,10,Yes,"{EARLIER}",-'], [moodle("Al", 1, 7)], WORKSHEET)
    assert filled.cells == [cell]
    assert note in filled.notes
    assert ("as late" in filled.notes) == ("late" in note)
    assert "before you upload the feedback" in filled.notes
    assert "tick 'Allow updating records" in filled.notes


@pytest.mark.parametrize(
    ("date", "zone", "reason"),
    [
        ("Monday, 7 December 2020, 11:59 AM", "UTC", None),
        ("Monday, 7 December 2020, 12:00 PM", "UTC", "may be after your download; collect"),
        ("Monday, 7 December 2020, 12:01 PM", "UTC", "PM, after your download"),
        ("Monday, 7 December 2020, 12:30 AM", "UTC", None),
        ("Monday, 7 December 2020, 1:00 PM", "UTC", "PM, after your download"),
        ("Monday, 7 December 2020, 12:59 PM", "Europe/Berlin", None),
        ("Monday, 7 December 2020, 1:01 PM", "Europe/Berlin", "after your download"),
        ("Monday, 7 December 2020, 7:01 AM", "America/New_York", "after your download"),
        # With no zone, a date decides only if it does so in every zone.
        ("Sunday, 6 December 2020, 11:59 PM", None, None),
        ("Monday, 7 December 2020, 12:00 AM", None, "pass --timezone"),
        ("Tuesday, 8 December 2020, 2:00 AM", None, "pass --timezone"),
        ("Tuesday, 8 December 2020, 2:01 AM", None, "AM, after your download"),
        ("Montag, 7. Dezember 2020, 11:59", "UTC", None),
        ("Montag, 7. Dezember 2020, 12:01", "UTC", "01, after your download"),
        ("Montag, 7. Dezember 2020, 13:00 Uhr", "Europe/Helsinki", None),
        ("lundi 7 décembre 2020, 11:59", "UTC", None),
        ("lunes, 7 de diciembre de 2020, 1:00 p. m.", "UTC", "after your download"),
        ("понедельник, 7 декабря 2020, 11:59", "UTC", None),
        ("poniedziałek, 30 listopada 2020, 11:59", "UTC", None),
        ("2020. december 7., hétfő, 11:59", "UTC", None),
        ("2020年 12月 7日(月曜日) 11:59", "UTC", None),
        ("1 December 2020 11:59", "UTC", None),
        ("2020-07-12 11:59:30", "UTC", None),
        ("2020-08-12 11:59", "UTC", None),
        ("2020-12-08 11:59", "UTC", "59, after your download"),
        ("30/11/2020 11:59", "UTC", None),
        ("11/30/2020 11:59", "UTC", None),
        ("12/08/2020 11:59", "UTC", "may be after"),
        ("Δευτέρα, 7 Δεκεμβρίου 2020, 1:00 μμ", "UTC", "may be after"),
        ("7 Frimaire 2020, 11:59", "UTC", "cannot be read"),
        ("31 November 2020, 11:59", "UTC", "cannot be read"),
        ("December 2020, 11:59", "UTC", "cannot be read"),
        ("44172.5", "UTC", "cannot be read"),
        ("-", None, None),
    ],
)
def test_work_changed_since_the_download_gets_no_mark(worksheet, date, zone, reason):
    rows = [f'Al,Submitted for grading,,10,Yes,"{date}",-']
    filled = worksheet(rows, [moodle("Al", 1, 7)], WORKSHEET, timezone=zone)
    assert filled.cells == ["" if reason else "7"]
    assert (reason or "Filled in 1") in filled.notes


@pytest.mark.parametrize(
    ("date", "zone", "downloaded"),
    [
        ("Sunday, 25 October 2020, 2:30 AM", "Europe/Berlin", "2020-10-25T01:00Z"),
        ("Monday, 7 December 2020, 11:59 AM", "UTC", "2020-12-07T11:59:59Z"),
        ("poniedziałek, 2 listopada 2020, 9:00", "UTC", "2020-10-20T00:00Z"),
    ],
    ids=["an hour that occurs twice", "the same minute", "October in Croatian"],
)
def test_a_date_counts_at_its_latest(worksheet, date, zone, downloaded):
    rows = [f'Al,Submitted for grading,,10,Yes,"{date}",-']
    mark = moodle("Al", 1, 7, at=datetime.fromisoformat(downloaded))
    assert worksheet(rows, [mark], WORKSHEET, timezone=zone).cells == [""]


@pytest.mark.parametrize("workflow", [("", ""), (",Vaihe", ",Julkaistu")])
def test_a_language_that_is_not_known_needs_its_status_named(worksheet, workflow):
    header = "Tunniste,Nimi,Tila,Arvosana,Enintään{},Muutettavissa,Palautus,Arviointi"
    rows = [
        f'{name},{status},,10{workflow[1]},Kyllä,"maanantai, 7. joulukuuta 2020, {time}",-'
        for name, status, time in [
            ("Al", "Lähetetty", "09.00"),
            ("Bo", "Luonnos", "09.00"),
            ("Cy", "Lähetetty", "15.00"),
        ]
    ]
    marks = [moodle("Al", 1, 7), moodle("Bo", 2, 7), moodle("Cy", 3, 7)]
    options = {"header": header.format(workflow[0]), "column": "Arvosana", "timezone": "UTC"}
    unaided = worksheet(rows, marks, **options)
    assert unaided.cells == ["", "", ""]
    assert "pass --submitted" in unaided.notes
    assert worksheet(rows, marks, submitted="Lähetetty", **options).cells == ["7", "", ""]


def test_the_date_of_a_grade_is_not_taken_for_the_submissions(worksheet):
    header = "Identifier,Full name,Grade,Maximum grade,Last modified (grade)"
    filled = worksheet(['Al,,10,"1 May 2099, 9:00 AM"'], [moodle("Al", 1, 7)], header)
    assert filled.cells == ["7"]
    assert "later changes went unchecked" in filled.notes


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Student,ID,hw (7)\nAl,1,", {}, "no identifiers like"),
        ("Identifier,Grade\nParticipant 2,", {}, "No student .* matches"),
        ("Identifier,Betyg\nDeltagare 1,", {}, "--column with one of"),
        ("Identifier,Grade,Scale\nParticipant 1,,Pass", {}, "on a scale"),
        ("ID,Bewertung,Skala\nTeilnehmer/in1,,bestanden", {}, "on a scale"),
        ('ID,Bewertung,Σ\nTeilnehmer/in1,,"1\n2\n3"', {}, "on a scale"),
        ("Identifier,Grade,Maximum grade\nParticipant 1,,0.00", {}, "takes no points"),
        ("Identifier,Grade\nParticipant 1,", {"timezone": "Berlin"}, "not a time zone"),
    ],
)
def test_the_wrong_worksheet_is_refused(write, text, options, message):
    with pytest.raises(ValueError, match=message):
        fill(moodle_form(write(text), **options), [moodle("Al", 1, 7)], 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Identifier,Grade\nParticipant 11,", "no Student and ID columns"),
        ("Student,hw (1)\nDoe,", "no Student and ID columns"),
        ("Student,ID,hw (1)\nDoe, Jane,11,5", "line 2 has more cells"),
        ('Student,ID,hw (1)\n"Doe,11,', "check its quotes"),
        ("Student,ID\nDoe,11", "Create the assignment"),
    ],
)
def test_the_wrong_gradebook_is_refused(write, text, message):
    with pytest.raises(ValueError, match=message):
        canvas_form(write(text), "hw", None, [], None)


@pytest.mark.parametrize(
    ("text", "platform"),
    [
        ("Student,ID,Section\n  Points Possible,,\nAl Lee,1,A\nBo,2,A", "Canvas"),
        (
            "Identifier,Full name,Grade,Scale\nParticipant 1,Al Lee,,x\nParticipant 2,Bo,,x",
            "Moodle",
        ),
    ],
)
def test_either_sheet_serves_as_a_roster(write, text, platform):
    roster = read_roster(write(text))
    assert roster.platform == platform
    assert [(row.platform_id, row.name) for row in roster.students] == [
        ("1", "Al Lee"),
        ("2", "Bo"),
    ]
    bo = Submitter("Bo_2", collected(platform, "Bo", 2, None).receipt)
    assert roster.match([bo, Submitter("cy")]) == ({roster.students[1]: [bo]}, {"cy": "no row"})


@pytest.mark.parametrize(
    ("lab", "titles", "chosen"),
    [
        ("calibration", ["Lab 1", "Lab 3: Local calibration"], None),
        ("calibration", ["Lab 3: Local calibration", "Lab 1: Calibration"], 1),
        ("local-calibration", ["Lab 1: Calibration", "Lab 3 - Local Calibration"], 1),
        ("calibration", ["Calibration quiz"], None),
        ("calibration", ["Calibration 2"], None),
        ("calibration", ["Calibration", "Lab 1: Calibration"], None),
        ("calibration", ["Quiz", "1. Calibration (week 2)"], 1),
        ("calibration", ["Calibration lab"], None),  # The course has a lab of that name too.
        ("lab1", ["Lab 10", "Lab 1.2", "Lab 1 quiz", "Lab 01"], 3),
        ("lab11", ["Lab 1.1"], None),
        ("lab1", ["Lab 2: lab1", "Week lab1"], 1),
        ("calibration-lab", ["Quiz", "Calibration lab"], 1),
    ],
)
def test_a_canvas_column_is_never_guessed(tmp_path, lab, titles, chosen):
    header = ",".join(f"{title} ({number})" for number, title in enumerate(titles))
    (tmp_path / "sheet.csv").write_text(f"Student,ID,{header}\nDoe,11{',' * len(titles)}\n")
    arguments = (
        tmp_path / "sheet.csv",
        lab,
        None,
        ["calibration", "local-calibration", "calibration-lab"],
        None,
    )
    if chosen is None:
        with pytest.raises(ValueError, match="Pass --column with one of"):
            canvas_form(*arguments)
    else:
        assert canvas_form(*arguments).column == 2 + chosen
