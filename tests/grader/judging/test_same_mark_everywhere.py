"""Run All, Validate, `calcourse check` and `autograde` agree, also after an instructor's edit."""

import json

import nbformat
import pytest
from nbclient import NotebookClient

from grader.checks import lab_module
from grader.samples import Edit
from tests.grader.verdicts import read_verdicts

pytestmark = pytest.mark.usefixtures("forked_kernels")

CHECKS = """
from grader import Lab

lab = Lab()

@lab.part("double", function="double", points=4)
def check_double(exam):
    with exam.award(4, "doubles"):
        assert exam.call(3) == 6

@lab.part("quadruple", function="quadruple", points=4)
def check_quadruple(exam):
    result = exam.call(3)
    with exam.award(4, "quadruples"):
        assert 12 / result == 1
"""
QUADRUPLE = "def quadruple(x): return double(double(x))"


def run_all(path):
    """What each graded cell gives in a real kernel."""
    notebook = nbformat.read(path, 4)
    where = {"metadata": {"path": path.parent}}
    NotebookClient(notebook, allow_errors=True, resources=where).execute()
    return {
        cell.metadata.nbgrader.grade_id: float(cell.outputs[-1].data["text/plain"])
        for cell in notebook.cells
        if "grader.check" in cell.source
    }


@pytest.fixture
def checked(new_homework):
    """An assignment with checks of its own, whose second part builds on the first."""
    homework = new_homework()
    source = homework.course.root / "source" / "hw"
    source.mkdir()
    (source / "checks.py").write_text(CHECKS)
    homework.cells[2:4] = [
        homework.cell(
            f'import grader\ngrader.check("checks.py", "{part}", points=4)',
            f"{part}_check",
            grade=True,
            points=4,
        )
        for part in ("double", "quadruple")
    ]
    homework.release()
    return homework


def test_one_edit_changes_the_points_everywhere(checked, calcourse):
    course = checked.course
    checked.hand_in("early", QUADRUPLE)
    checked.cells[2]["metadata"]["nbgrader"]["points"] = 3
    checked.cells[3]["metadata"]["nbgrader"]["points"] = 7
    checked.cells[3]["source"] = checked.cells[3]["source"].replace("=4", "=7")
    checked.release()
    path = checked.hand_in("later", QUADRUPLE)
    path.with_name("checks.py").write_text(CHECKS)
    expected = {"double_check": 3, "quadruple_check": 7}
    assert run_all(path) == expected
    assert "Success" in course.nbgrader("validate", path)
    at_home = json.loads(calcourse("check", path, "--json").stdout)["parts"]
    assert {name: part["score"] for name, part in at_home.items()} == expected
    course.autograde(lab="hw")
    assert course.scores("hw") == dict.fromkeys(["early", "later"], expected | {"why": None})
    assert not read_verdicts(course.root, "hw")["early"].notes


def test_check_takes_a_built_in_labs_points_from_the_release(course, calcourse):
    source = course.root / "source" / "calibration" / "calibration.ipynb"
    source.write_text(source.read_text().replace('"points": 25', '"points": 5'))
    course.nbgrader("generate_assignment", "calibration", "--force")
    result = calcourse("check", course.hand_in("student", course.solved()), "--json")
    at_home = json.loads(result.stdout)
    assert (at_home["score"], at_home["max_score"], at_home["notes"]) == (80, 80, [])
    assert at_home["parts"]["table"]["feedback"].startswith("5 of 5 points")


def test_an_earlier_mistake_is_forgiven_only_with_solutions_that_students_have_too(checked):
    course = checked.course
    path = checked.hand_in("student", QUADRUPLE, answer="def double(x): return x")
    path.with_name("checks.py").write_text(CHECKS)
    for points in (0, 4):
        course.autograde(lab="hw")
        expected = {"double_check": 0, "quadruple_check": points}
        assert course.scores("hw")["student"] == expected | {"why": None}
        assert run_all(path) == expected
        for folder in (path.parent, course.root / "source" / "hw"):
            (folder / "solutions.py").write_text("def double(x): return 2 * x")


def test_a_check_that_crashes_gives_no_mark(checked):
    course = checked.course
    checked.hand_in("student", "def quadruple(x): return 0")
    course.autograde(lab="hw")
    assert course.scores("hw")["student"]["quadruple_check"] is None
    assert read_verdicts(course.root, "hw")["student"].doubts == ["quadruple_check"]
    (course.root / "source" / "hw" / "checks.py").write_text("def broken(:")
    printed = course.autograde(lab="hw", exits=1)
    assert "checks.py cannot be loaded. SyntaxError" in printed
    assert "Traceback" not in printed


def test_a_display_cell_runs_when_an_answer_uses_its_names(course):
    lab = "local-calibration"
    peek = Edit("blocks", "def block_ids", "print(X.columns)\ndef block_ids")
    course.hand_in("student", course.solved(peek, lab=lab), lab=lab)
    course.autograde(lab=lab)
    assert sum(filter(None, course.scores(lab)["student"].values())) == 85
    assert not read_verdicts(course.root, lab)["student"].notes


def test_displays_below_the_last_test_run_only_for_a_cell_that_needs_them(new_homework):
    homework = new_homework()
    shows = ["slow = 1; print('first')", "other = 2; print('second')"]
    homework.cells += [
        homework.cell(source) | {"metadata": {"tags": ["display"]}} for source in shows
    ]
    homework.release()
    notebook = json.loads(homework.hand_in("student").read_bytes())
    notebook["cells"].append(homework.cell("slow + 41"))
    homework.course.hand_in("student", notebook, lab="hw")
    homework.course.autograde(lab="hw")
    outputs = homework.outputs("student")
    assert "42" in outputs["slow + 41"]
    assert outputs[shows[1]] == "[]"


def test_a_process_that_lives_on_sees_edited_checks(tmp_path):
    for points in (1, 22):
        (tmp_path / "checks.py").write_text(f"POINTS = {points}")
        assert points == lab_module(tmp_path, "checks").POINTS
