"""What earlier releases stored opens whole. `released/README.md` describes the archives."""

import csv
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from course.cli import app

LABS = ["calibration", "median", "squares"]


def run(released, *arguments):
    arguments = [*map(str, arguments), "--course", str(released / "course")]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def assert_grades_as_released(released, lab):
    def handed_in(text):
        return [row for row in csv.DictReader(text.splitlines()) if row["status"] != "missing"]

    then = (released / "grades" / f"{lab}.csv").read_text()
    assert handed_in(run(released, "grades", lab)) == handed_in(then)


@pytest.mark.parametrize("lab", LABS)
def test_grades_stay_when_the_same_zip_is_collected_again(released, lab):
    assert_grades_as_released(released, lab)
    printed = run(released, "collect", released / "downloads" / f"{lab}.zip", "--lab", lab)
    count = {"calibration": 3, "median": 2, "squares": 5}[lab]
    assert f"submissions: {count} unchanged." in printed
    assert_grades_as_released(released, lab)


def test_receipts_lead_to_the_rows_of_a_sheet(released):
    canvas = "Student,ID,calibration (7)\nA,11,{}\nB,12,{}\nC,14,\n"
    moodle = "Identifier,Grade,Maximum grade\nParticipant 21,{},5\nParticipant 22,{},5\n"
    sheet = released / "sheet.csv"
    sheet.write_text(canvas.format("", ""))
    assert run(released, "grades", "calibration", "--canvas", sheet) == canvas.format(100, 97)
    sheet.write_text(moodle.format("", ""))
    assert run(released, "grades", "median", "--moodle", sheet) == moodle.format(5, 3)


def test_the_report_has_the_stored_notes_and_mistakes(released):
    pages = "".join(Path(run(released, "report", lab).strip()).read_text() for lab in LABS)
    for stored in ["sum instead of mean", "no mean of the middle two", "was put back", "as late"]:
        assert stored in pages


def test_marking_again_keeps_the_marks_made_by_hand(released, nbgrader, can_confine):
    nbgrader(released / "course", "autograde", "*", "--force", f"--Grader.confine={can_confine}")
    for lab in LABS:
        assert_grades_as_released(released, lab)
    with closing(sqlite3.connect(released / "course" / "gradebook.db")) as database:
        comments = database.execute("SELECT manual_comment FROM comment").fetchall()
        highlighted = database.execute("SELECT manual_score FROM grade WHERE needs_manual_grade")
        assert {score for (score,) in highlighted} == {None}
    assert ("Say what happens at zero.",) in comments


def statuses(released, lab):
    rows = csv.DictReader(run(released, "grades", lab).splitlines())
    return {row["student"]: row["status"] for row in rows if row["status"] != "missing"}


def edit(path, old, new):
    path.chmod(0o644)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_marks_of_format_1_go_stale_and_its_hand_marks_are_held(released, nbgrader, can_confine):
    course = released / "course"
    edit(course / "source/median/checks.py", "import ", "import  ")
    assert set(statuses(released, "median").values()) == {"not marked"}

    edit(course / "source/squares/squares.ipynb", '"points": 3', '"points": 2')
    nbgrader(course, "generate_assignment", "squares", "-f")
    assert set(statuses(released, "squares").values()) == {"not marked"}

    path = course / "submitted/perfect_11/squares/squares.ipynb"
    notebook = json.loads(path.read_bytes())
    notebook["cells"][-1]["source"] = "Another answer."
    path.write_text(json.dumps(notebook))
    with (course / "submitted/repaired_13/squares/squares.ipynb").open("a") as same_answers:
        same_answers.write("\n")
    nbgrader(course, "autograde", "squares", f"--Grader.confine={can_confine}")
    assert statuses(released, "squares") == {
        "late_12": "needs manual marks",
        "overridden_15": "held",
        "perfect_11": "held",
        "repaired_13": "repaired",
        "unreadable_14": "unreadable",
    }


def test_a_students_own_notebook_is_checked(released, calcourse):
    result = json.loads(calcourse("check", released / "study/calibration.ipynb", "--json").stdout)
    assert (result["score"], result["max_score"]) == (96, 100)


def test_records_of_format_2_keep_their_marks_holds_and_notes(tmp_path, nbgrader):
    with tarfile.open(Path(__file__).with_name("released") / "format-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for is_marked_again in (False, True):
        if is_marked_again:
            nbgrader(tmp_path / "course", "autograde", "hw", "--force")
        assert run(tmp_path, "grades", "hw").splitlines()[1:] == [
            "damaged_13,,,,,unreadable",
            "done_11,4,2,2.5,8.5,marked",
            "held_12,4,2,,,held",
            "late_14,4,2,0,0,marked",
            "pdf_15,1,1,1,3,marked by hand",
        ]
        assert "had 8.5 of 9 points" in Path(run(tmp_path, "report", "hw").strip()).read_text()


def test_a_course_marked_on_self_chosen_cases_keeps_its_cases_and_marks(tmp_path, run_installed):
    with tarfile.open(Path(__file__).with_name("released") / "cases-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")

    def nbgrader(*arguments):
        return run_installed("nbgrader", *arguments, cwd=tmp_path / "course").returncode

    def totals():
        rows = csv.DictReader(run(tmp_path, "grades", "mean").splitlines())
        return {row["student"]: row["total"] for row in rows}

    as_released = {"copier": "", "first": "", "right": "7", "wrong": "2"}
    cases = (tmp_path / "course/release/mean/cases.npz").read_bytes()
    assert (nbgrader("autograde", "mean"), totals()) == (1, as_released)
    assert run(tmp_path, "cases", "mean") == "student,case\ncopier,\nfirst,\nright,3\nwrong,7\n"
    assert totals() == as_released
    edit(tmp_path / "course/grading/cases/mean.csv", "first,", "first,9")
    assert nbgrader("generate_assignment", "mean", "--force") == nbgrader("autograde", "mean") == 0
    assert totals() == as_released | {"first": "7"}
    assert (tmp_path / "course/release/mean/cases.npz").read_bytes() == cases


def test_the_lab_mystery_of_release_020_keeps_its_cases_and_marks(tmp_path, nbgrader, can_confine):
    with tarfile.open(Path(__file__).with_name("released") / "mystery-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert run(tmp_path, "cases", "mystery") == "student,case\npartial,2\nright,5\n"
    nbgrader(tmp_path / "course", "autograde", "mystery", "-f", f"--Grader.confine={can_confine}")
    assert_grades_as_released(tmp_path, "mystery")
