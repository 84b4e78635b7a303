"""Each student's own case: dealt once, checked for form at home, and marked against the truth."""

import json
import re
import shutil
from io import StringIO

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import grader
from course.bundled import DOCS, LABS
from course.lab_data.mystery import case_tables
from grader.checks import lab_module
from grader.notebook.cells import read_cells
from grader.samples import Edit, answers, filled_in
from tests.grader.verdicts import read_verdicts

SOURCE = LABS / "mystery" / "mystery.ipynb"
RUBRIC = {"events": 5, "fault": 25, "where": 15, "size": 20, "repair": 20}
MISTAKES = lab_module(LABS / "mystery", "samples").MISTAKES
PRACTICE = 'CASE = "practice 1"'


@pytest.fixture
def run_all(tmp_path, monkeypatch, capsys):
    """Run the lab on the solution after some edits. Gives {part: (points, feedback)}."""
    monkeypatch.chdir(tmp_path)

    def run(*edits, case='"practice 1"'):
        solved, namespace, marks = answers(SOURCE, edits), {}, {}
        for cell in (cell for cell in read_cells(SOURCE) if cell.kind == "code"):
            source = solved.get(cell.name, cell.source).replace(PRACTICE, f"CASE = {case}")
            if cell.is_test:
                capsys.readouterr()
                marks[cell.name] = eval(source.splitlines()[-1], namespace), capsys.readouterr().out
            else:
                exec(source, namespace)
        return marks

    return run


def true_answers(course, case):
    """Answers worked out from the course's stored truth, by the formula that the guide gives."""
    [stored] = (course.root / "grading" / "cases").glob("*.json")
    truth = json.loads(stored.read_text())["truths"][case - 1]
    kind, where = truth["kind"], truth["where"]
    rows = {
        "region": "t.region == where",
        "season": "t.season == where",
        "drift": "t.year >= where",
    }
    setup = f"""
where, once = {where!r}, past.drop_duplicates(["date", "station"])
touched = lambda t: {rows.get(kind, "t.year > 0")}
odds = lambda t: (t.forecast / (1 - t.forecast)) ** {truth["slope"]} * np.exp({truth["shift"]})
events = len(once)
"""
    size = (
        truth["slope"]
        if kind == "overconfident"
        else "(once.forecast - once.outcome)[touched(once)].mean()"
    )
    return [
        Edit("events", None, setup),
        Edit("fault", None, f"fault = {kind!r}"),
        Edit("where", None, ""),
        Edit("size", None, f"size = {size}"),
        Edit(
            "repair",
            None,
            "repaired = np.where(touched(future), 1 - 1 / (1 + odds(future)), future.forecast)",
        ),
    ]


def hand_in(course, student, case, edits=()):
    notebook = filled_in(course.blank("mystery"), answers(SOURCE, edits))
    chosen = re.sub(rb'CASE = \\"practice 1\\"  #[^"]*', f"CASE = {case}".encode(), notebook)
    return course.hand_in(student, chosen if case else notebook, lab="mystery")


def test_the_solution_answers_the_first_practice_case(run_all):
    assert {part: points for part, (points, _) in run_all().items()} == RUBRIC


@pytest.mark.parametrize("name", MISTAKES)
def test_a_practice_case_names_the_mistake(run_all, name):
    edit = MISTAKES[name]
    points, feedback = run_all(edit)[edit.part]
    assert points < RUBRIC[edit.part]
    assert edit.mistake in feedback


@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        ("1 - repaired", "dry day"),
        ("repaired[::-1]", "their order"),
        ("repaired > 0.5", "not verdicts"),
        ("future.forecast / 2", "wrong way"),
        ("future.forecast + 0.17", "stays inside"),
        ("np.c_[1 - repaired, repaired]", "[:, 1]"),
        ("pd.DataFrame(repaired)", "20 of 20"),
    ],
)
def test_a_slip_in_the_repair_is_named(run_all, slip, hint):
    edit = Edit("repair", 'future["forecast"])', f'future["forecast"])\nrepaired = {slip}')
    assert hint in " ".join(run_all(edit)["repair"][1].split())


def test_a_year_too_late_costs_only_its_own_part(run_all):
    marks = run_all(Edit("where", "2024", "2025"), Edit("size", "2024", "2025"))
    assert {part: points for part, (points, _) in marks.items()} == RUBRIC | {"where": 0}


def test_a_check_refuses_a_case_that_was_not_loaded(run_all):
    run_all()
    with pytest.raises(Exception, match="CASE has changed"):
        eval('grader.check("mystery", "fault")', {"grader": grader, "CASE": "practice 2"})


def test_a_released_file_of_cases_keeps_its_meaning():
    """Students' files hold only these two values, so the tables that they give must never change."""
    past, future = case_tables({"layout": np.array(7), "outcomes": np.full(2000, 170, np.uint8)})
    assert (len(past), len(future), past["forecast"].sum(), past["outcome"].sum()) == pytest.approx(
        (40954, 2305, 15387.97, 20492)
    )
    assert future["date"].dt.year.eq(2026).all()
    months = past.groupby("season")["date"].agg(lambda dates: set(dates.dt.month))
    assert (months["winter"], months["summer"]) == ({12, 1, 2}, {6, 7, 8})


def test_at_home_a_real_case_shows_only_the_form(run_all, course, tmp_path):
    with pytest.raises(Exception, match=r"cases\.npz beside this notebook"):
        run_all(case=3)
    shutil.copy(course.root / "release" / "mystery" / "cases.npz", tmp_path)
    right = run_all(*true_answers(course, 3), case=3)
    assert right == run_all(
        Edit("fault", None, "fault = 'season'"), Edit("where", None, "where = 'Winter'"), case=3
    )
    assert all(points is None and "Only the form" in said for points, said in right.values())
    assert "does not go with" in run_all(Edit("where", "2024", "'coast'"), case=3)["where"][1]
    with pytest.raises(Exception, match="from 1 to 500"):
        grader.open_case("mystery", 501)


def test_the_release_holds_no_truth_and_is_dealt_once(course):
    release = course.root / "release" / "mystery"
    assert sorted(path.name for path in release.iterdir()) == ["cases.npz", "mystery.ipynb"]
    with np.load(release / "cases.npz") as cases:
        kinds = {name.rpartition("/")[2] for name in cases}
        assert kinds == {"layout", "outcomes", "count", "truths"}
        assert cases["truths"].size == 1  # The name of the instructor's file.
    before = (release / "cases.npz").read_bytes()
    course.nbgrader("generate_assignment", "mystery", "--force")
    assert (release / "cases.npz").read_bytes() == before


def assign(course, cases, lab="mystery"):
    rows = [f"{student},{case}" for student, case in cases.items()]
    (course.root / "grading/cases" / f"{lab}.csv").write_text("\n".join(["student,case", *rows]))


def test_validate_says_that_only_the_form_was_checked(run_all, course, tmp_path, monkeypatch):
    shutil.copy(course.root / "release" / "mystery" / "cases.npz", tmp_path)
    monkeypatch.setenv("NBGRADER_EXECUTION", "validate")
    assert {part: points for part, (points, _) in run_all().items()} == RUBRIC
    with pytest.raises(Exception, match="Validate checks only the form"):
        run_all(*true_answers(course, 3), case=3)


def test_a_class_is_marked_against_the_truth_of_the_assigned_cases(course, calcourse):
    def sheet():
        printed = calcourse("grades", "mystery", cwd=course.root).stdout
        return pd.read_csv(StringIO(printed), index_col="student")

    assign(course, {f"s{case}": case for case in range(1, 9)} | {"pasted": 9, "copier": 10})
    for case in range(1, 9):
        path = hand_in(course, f"s{case}", case, true_answers(course, case))
    hand_in(course, "pasted", None)
    shutil.copy(course.root / "release" / "mystery" / "cases.npz", path.parent)
    at_home = calcourse("check", path, "--json")
    assert (at_home.returncode, json.loads(at_home.stdout)["max_score"]) == (0, 0)

    course.autograde(lab="mystery")
    notes = {name: one.notes for name, one in read_verdicts(course.root, "mystery").items()}
    assert notes["s1"] == []
    assert notes["pasted"] == ["CASE is 'practice 1', but it was marked on the assigned case, 9."]
    scores = course.scores("mystery")
    del scores["pasted"]
    assert list(scores.values()) == [RUBRIC | {"case": None}] * 8
    course.sql(
        "UPDATE grade SET manual_score = 15, needs_manual_grade = 0 WHERE auto_score IS NULL"
    )

    hand_in(course, "copier", 2, true_answers(course, 2))
    assert "9 unchanged" in course.autograde(lab="mystery")
    marks = sheet()
    assert list(marks.index[marks["status"] == "held"]) == ["copier", "pasted"]
    assert marks.loc["s2", "total"] == 100

    course.unplug()
    course.nbgrader("autograde", "mystery", "--student=s1", "--force")
    assert course.scores("mystery")["s1"] == RUBRIC | {"case": None}


def test_the_guides_own_lab_deals_cases_too(new_course):
    guide = (DOCS / "mystery.md").read_text(encoding="utf-8")
    checks, opening = re.findall(r":caption: .*?\n\n(.*?)```", guide, re.DOTALL)
    flags = {"schema_version": 3, "grade": True, "solution": False, "locked": True}
    graded = {"nbgrader": flags | {"grade_id": "mean", "points": 5}}
    cells = [new_code_cell(opening), new_code_cell("estimate = sample.mean()")]
    cells.append(new_code_cell('grader.check("checks.py", "mean")', metadata=graded))
    course = new_course()
    (source := course.root / "source" / "own").mkdir()
    (source / "checks.py").write_text(checks)
    nbformat.write(new_notebook(cells=cells), source / "own.ipynb")
    assert "your own solution" not in course.nbgrader("generate_assignment", "own")
    mine = course.blank("own").replace(json.dumps('"practice 1"')[1:-1].encode(), b"200")
    course.hand_in("sound", mine, lab="own")
    guess = mine.replace(b"CASE = 200", b"CASE = 7").replace(b"sample.mean()", b"-1")
    course.hand_in("guess", guess, lab="own")
    assign(course, {"sound": 200, "guess": 7}, "own")
    course.autograde(lab="own")
    assert course.scores("own") == {"sound": {"mean": 5}, "guess": {"mean": 0}}
