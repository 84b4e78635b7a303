"""`calcourse feedback`, on the marked course that `released/README.md` describes."""

import io
import json
import re
import sqlite3
import zipfile
from contextlib import closing

import nbformat
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from course.cli import app


def run(released, *arguments):
    arguments = [*map(str, arguments), "--course", str(released / "course")]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def feedback(released, lab, *options):
    printed = run(released, "feedback", lab, *options).stdout
    with zipfile.ZipFile(released / "course" / f"{lab}-feedback.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}, printed


def text_of(notebook):
    cells = json.loads(notebook)["cells"]
    html = "\n".join("".join(cell["source"]) for cell in cells)
    return " ".join(BeautifulSoup(html, "html.parser").get_text(" ").split())


def edit_receipt(released, student, lab, **fields):
    run(released, "collect", released / "downloads" / f"{lab}.zip", "--lab", lab)
    path = released / "course" / "submitted" / student / f".{lab}.receipt"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_canvas_gets_a_notebook_for_each_final_mark(released):
    files, printed = feedback(released, "squares")
    assert sorted(files) == [
        "overridden_15_605_feedback.ipynb",
        "perfect_11_601_feedback.ipynb",
        "repaired_13_603_feedback.ipynb",
    ]
    assert "late_12 is left out: needs manual marks" in printed
    assert "unreadable_14 is left out: unreadable" in printed
    for content in files.values():
        nbformat.validate(json.loads(content))
    overridden, perfect, repaired = (text_of(files[name]) for name in sorted(files))
    assert overridden.startswith("squares: 5.5 of 10 points")
    assert "negative: 1 of 3. Set by hand, in place of the automatic 0." in overridden
    assert "Say what happens at zero." in overridden
    assert "why: 6 of 5. Marked by hand. Includes 1 of extra credit." in perfect
    assert "at zero" not in perfect
    assert "was put back" in repaired


def test_moodle_gets_a_page_in_each_students_folder(released):
    files, _ = feedback(released, "median")
    folders = ["Partial_22_assignsubmission_file_", "Perfect_21_assignsubmission_file_"]
    assert sorted(files) == [f"{folder}/median-feedback.html" for folder in folders]
    page = BeautifulSoup(files[min(files)], "html.parser")
    assert page.h1.string == "median: 3 of 5 points"
    assert "[1, 2, 4, 9] should give 3." in page.get_text()
    assert page.find(id=page.table.a["href"][1:]).b.string == "median: 3 of 5."


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"name": "team_7"}, "team7_11_601_feedback.ipynb"),
        ({"name": "7"}, "group7_11_601_feedback.ipynb"),
        ({"name": "", "platform_id": "anon_a1B2c"}, "anon_a1B2c_601_feedback.ipynb"),
        ({"upload_ids": {"linked.ipynb": 5, "util.py": 6}}, "perfect_11_5_feedback.ipynb"),
        ({"upload_ids": {"a.pdf": 5, "work.zip": 6}}, "perfect_11_6_feedback.zip"),
        ({"upload_ids": {"a.pdf": 5}}, "perfect_11_5_feedback.html"),
    ],
)
def test_canvas_can_read_the_ids_and_the_student_can_open_the_file(released, fields, expected):
    edit_receipt(released, "perfect_11", "squares", **fields)
    files, printed = feedback(released, "squares", "--student", "perfect_11")
    assert list(files) == [expected]
    assert ("rename" in printed) == expected.endswith(".html")
    if expected.endswith(".zip"):
        assert zipfile.ZipFile(io.BytesIO(files[expected])).namelist() == ["squares-feedback.html"]


def test_feedback_follows_the_gradebook_and_stops_for_a_stale_mark(released):
    feedback(released, "median")
    with closing(sqlite3.connect(released / "course/gradebook.db")) as database, database:
        database.execute(
            "UPDATE grade SET manual_score = 4, needs_manual_grade = 0 WHERE auto_score = 3"
        )
    (released / "course/submitted/Perfect_21/median/median.ipynb").write_text("changed")
    files, printed = feedback(released, "median")
    assert [re.findall(rb"<h1>(.*?)</h1>", page) for page in files.values()] == [
        [b"median: 4 of 5 points"]
    ]
    assert "Perfect_21 is left out: not marked" in printed
    class_zip = (released / "course/median-feedback.zip").read_bytes()
    with pytest.raises(ValueError, match=r"(?s)no feedback to send.*left as it was"):
        run(released, "feedback", "median", "--student", "Perfect_21")
    assert (released / "course/median-feedback.zip").read_bytes() == class_zip


def test_the_courses_own_preprocessors_still_hide_what_they_hid(released):
    with (released / "course/nbgrader_config.py").open("a") as config:
        config.write(
            "c.GenerateFeedback.preprocessors = "
            "['nbgrader.preprocessors.GetGrades', 'nbgrader.preprocessors.ClearOutput']\n"
        )
    files, _ = feedback(released, "median")
    assert b"3 of 5" in files[min(files)]
    assert b"should give 3" not in files[min(files)]


def test_no_other_file_is_overwritten_and_ctrl_c_leaves_nothing(released, monkeypatch):
    download = released / "downloads/median.zip"
    with pytest.raises(ValueError, match="was not written by"):
        run(released, "feedback", "median", "--out", download)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    before = set(released.rglob("*"))
    monkeypatch.setattr(zipfile.ZipFile, "writestr", interrupt)
    assert run(released, "feedback", "median").exit_code == 130
    assert set(released.rglob("*")) == before
