"""Each student's own case: dealt once, checked for form at home, and marked against its data."""

import json
import re
import shutil
import tarfile
from io import StringIO
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from scipy.special import expit, logit

import grader
from course.bundled import DOCS, LABS
from course.lab_data.mystery import case_tables, read_case
from grader.calls.responder import Responder
from grader.checks import lab_module
from grader.checks.cases import CASES_FOLDER, CaseChoice, deal_cases, practice_case
from grader.checks.part_result import Examiner
from grader.notebook.cells import read_cells
from grader.samples import Edit, answers, filled_in
from tests.grader.verdicts import read_verdicts

SOURCE = LABS / "mystery" / "mystery.ipynb"
ARCHIVES = Path(__file__).parents[1] / "course" / "classroom" / "released"
RUBRIC = {"events": 5, "fault": 15, "where": 10, "size": 10, "interval": 20, "repair": 15}
CHECKS = lab_module(LABS / "mystery", "checks")
MISTAKES = lab_module(LABS / "mystery", "samples").MISTAKES
PRACTICE = 'CASE = "practice 1"'


@pytest.fixture
def run_all(tmp_path, monkeypatch, capsys):
    """Run the lab on the solution after some edits. Gives {part: (points, feedback)}."""
    monkeypatch.chdir(tmp_path)

    def run(*edits, case='"practice 1"', parts=RUBRIC):
        solved, namespace, marks = answers(SOURCE, edits), {}, {}
        for cell in (cell for cell in read_cells(SOURCE) if cell.kind == "code"):
            source = solved.get(cell.name, cell.source).replace(PRACTICE, f"CASE = {case}")
            if cell.is_test and cell.name in parts:
                capsys.readouterr()
                marks[cell.name] = eval(source.splitlines()[-1], namespace), capsys.readouterr().out
            elif not cell.is_test:
                exec(source, namespace)
        return marks

    return run


def true_answers(course, case):
    """The fault that the course's stored truth names, with its size estimated from the data."""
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
affected = lambda t: {rows.get(kind, "t.year > 0")}
report = calibration_report(once.outcome[affected(once)], once.forecast[affected(once)])
events = len(once)
"""
    size, interval = "report.bias", "size + report.standard_error * np.array([-2, 2])"
    if kind == "overconfident":
        size, interval = "report.slope.estimate", "report.slope.low, report.slope.high"
    moved = f"expit({truth['slope']} * logit(future.forecast) + {truth['shift']})"
    return [
        Edit("events", None, setup),
        Edit("fault", None, f"fault = {kind!r}"),
        Edit("where", None, ""),
        Edit("size", None, f"size = {size}"),
        Edit("interval", None, f"interval = {interval}"),
        Edit("repair", None, f"repaired = np.where(affected(future), {moved}, future.forecast)"),
    ]


def store(root, cases):
    """Save cases as a course does. Gives a function that marks one part of one of them."""
    arrays, truths = cases
    (root / CASES_FOLDER).mkdir(parents=True)
    (root / CASES_FOLDER / f"{arrays['truths']}.json").write_text(truths)
    (root / "source").mkdir()
    np.savez(root / "source" / "cases.npz", **arrays)

    def mark(case, part, lab=CHECKS.lab, **said):
        examiner = Examiner(Responder(said), 0, root / "source", CaseChoice(case, with_truth=True))
        result = examiner.check(lab, lab.parts[part], {})
        assert not result.check_failure
        return result

    return mark


def hand_in(course, student, case, edits=()):
    notebook = filled_in(course.blank("mystery"), answers(SOURCE, edits))
    chosen = re.sub(rb'CASE = \\"practice 1\\"  #[^"]*', f"CASE = {case}".encode(), notebook)
    return course.hand_in(student, chosen if case else notebook, lab="mystery")


def test_the_solution_answers_the_first_practice_case(run_all):
    assert {part: points for part, (points, _) in run_all().items()} == RUBRIC


@pytest.mark.parametrize("name", MISTAKES)
def test_a_practice_case_names_the_mistake(run_all, name):
    edit = MISTAKES[name]
    points, feedback = run_all(edit, parts=[edit.part])[edit.part]
    assert points < RUBRIC[edit.part]
    assert edit.mistake in feedback


@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        ("1 - repaired", "dry day"),
        ("repaired[::-1]", "their order"),
        ("repaired > 0.5", "not verdicts"),
        ("future.forecast / 2", "repair does harm"),
        ("future.forecast + 0.17", "Shift the log-odds"),
        ("np.c_[1 - repaired, repaired]", "[:, 1]"),
        ("pd.DataFrame(repaired)", "15 of 15"),
    ],
)
def test_a_slip_in_the_repair_is_named(run_all, slip, hint):
    edit = Edit("repair", 'future["forecast"])', f'future["forecast"])\nrepaired = {slip}')
    assert hint in " ".join(run_all(edit, parts=["repair"])["repair"][1].split())


def test_a_year_too_late_costs_only_its_own_part(run_all):
    marks = run_all(Edit("where", "2024", "2025"), Edit("size", "2024", "2025"))
    assert {part: points for part, (points, _) in marks.items()} == RUBRIC | {"where": 0}


def test_a_reversed_sign_costs_only_half_of_its_own_part(run_all):
    marks = run_all(MISTAKES["sign reversed"])
    assert {part: points for part, (points, _) in marks.items()} == RUBRIC | {"size": 5}
    assert "-0.016 ± 0.009" in marks["interval"][1]


@pytest.mark.parametrize("word", ["underconfident", "not overconfident", "no region", ""])
def test_an_opposite_is_not_read_as_a_misspelt_choice(run_all, word):
    marks = run_all(Edit("fault", '"drift"', repr(word)), parts=["fault"])
    assert "not one of the choices" in marks["fault"][1]


def test_a_slope_that_is_significant_only_with_an_intercept_is_supported():
    """This calibrated case has a slope of 0.68 with a standard error of 0.107, so z is 2.99."""
    given, truth = CHECKS.deal(np.random.default_rng([777, 237]))
    evidence = CHECKS.Evidence(*read_case(given), CHECKS.Fault(**truth))
    assert CHECKS.Fault("overconfident", "everywhere") in evidence.supported


@pytest.mark.parametrize(("fault", "where"), [("nothing", "nowhere"), ("region", "coast")])
def test_a_wrong_guess_does_not_reveal_a_practice_case(run_all, fault, where):
    guesses = {"events": 1, "fault": fault, "where": where, "size": 0.5, "interval": (0, 1)}
    edits = [Edit(part, None, f"{part} = {guess!r}") for part, guess in guesses.items()]
    marks = run_all(*edits, Edit("repair", None, "repaired = future.forecast"))
    assert {points for points, _ in marks.values()} == {0}
    assert not re.search(r"drift|202\d|20,?622|0\.0\d", str(list(marks.values())))


def test_the_listed_points_are_those_of_the_cells():
    cells = read_cells(SOURCE)
    listed = re.findall(r"^\| \d \|.*\| (\d+) \|$", cells[0].source, re.MULTILINE)
    assert list(map(int, listed)) == [c.points for c in cells if c.points] == [*RUBRIC.values(), 25]


@pytest.mark.parametrize(
    ("truth", "data", "shares"),
    [
        ("nothing", "nothing", {"nothing": 1, "drift": 0}),
        ("drift", "drift", {"nothing": 0, "drift": 1}),
        ("nothing", "drift", {"nothing": 1, "drift": 1}),  # Sampling variation imitates a fault.
        ("drift", "nothing", {"nothing": 1, "drift": 1}),  # It hides one.
    ],
)
def test_what_the_data_support_earns_the_marks_whatever_the_truth(tmp_path, truth, data, shares):
    given = practice_case(CHECKS.deal, "practice 8").given
    events, outcomes = read_case(given)
    p, year = events.forecast[: len(outcomes)], events.year[: len(outcomes)]
    q = expit(logit(p) + 2 * (year >= 2024) * (data == "drift"))
    given["outcomes"] = np.packbits(np.random.default_rng(0).random(len(q)) < q)
    where = 2024 if truth == "drift" else "nowhere"
    mark = store(tmp_path, deal_cases(lambda _: (given, {"kind": truth, "where": where}), 1, "", 0))
    assert {kind: mark(1, "fault", fault=kind).share for kind in shares} == shares
    wrong = mark(1, "fault", fault="overconfident")
    assert wrong.share == 0
    assert f"simulated fault is '{truth}'" in " ".join(wrong.feedback(15).split())


@pytest.mark.parametrize("kind", ["overconfident", "region"])
def test_the_evidence_agrees_with_statsmodels(kind):
    import statsmodels.api as sm

    events, y = read_case(practice_case(CHECKS.deal, "practice 3").given)
    fault = CHECKS.Fault(kind, "lakes" if kind == "region" else "everywhere")
    y = y * (np.arange(len(y)) % 9 > 0) | (np.arange(len(y)) % 18 == 0)  # Overconfident too.
    evidence, rows = CHECKS.Evidence(events, y, fault), fault.affects(events)[: len(y)]
    y, x = y[rows].astype(float), logit(events.forecast[: len(rows)][rows])
    term = x if kind == "overconfident" else np.ones_like(x)
    model = sm.GLM(y, term, sm.families.Binomial(), offset=x)
    gain = model.fit().llf - model.loglike(np.zeros(1), scale=1)
    assert evidence.statistic(fault) == pytest.approx(2 * gain)
    if kind == "overconfident":
        fitted = sm.Logit(y, sm.add_constant(x)).fit(disp=0)
        assert evidence.size(fault) == pytest.approx((fitted.params[1], fitted.bse[1]), rel=1e-5)


def test_a_check_refuses_a_case_that_was_not_loaded(run_all):
    run_all(parts=[])
    with pytest.raises(Exception, match="CASE has changed"):
        eval('grader.check("mystery", "fault")', {"grader": grader, "CASE": "practice 2"})


def test_a_released_file_of_cases_keeps_its_meaning():
    """Students' files hold only these two values, so the tables that they give must never change."""
    past, future = case_tables({"layout": np.array(7), "outcomes": np.full(2000, 170, np.uint8)})
    assert (len(past), len(future), past["forecast"].sum(), past["outcome"].sum()) == pytest.approx(
        (40954, 2305, 15387.97, 20492)
    )
    assert future["date"].dt.year.eq(2026).all()
    with tarfile.open(ARCHIVES / "mystery-2.tar.xz") as archive:
        stored = json.load(archive.extractfile("truths.json"))
        arrays = dict(np.load(archive.extractfile("cases.npz")))
    again, truths = deal_cases(CHECKS.deal, 12, "mystery", 2027, format=2)
    assert json.loads(truths)["truths"] == [pytest.approx(one) for one in stored["truths"]]
    assert all(np.array_equal(arrays[key], again[key]) for key in again if key != "truths")
    new, _ = case_tables({name: arrays[f"1/{name}"] for name in ("design", "outcomes")})
    assert (len(new), new["forecast"].sum(), new["outcome"].sum()) == pytest.approx(
        (431, 162.42, 193)
    )
    months = past.groupby("season")["date"].agg(lambda dates: set(dates.dt.month))
    assert (months["winter"], months["summer"]) == ({12, 1, 2}, {6, 7, 8})


def test_the_cases_of_release_020_are_dealt_and_marked_as_its_own_checks_do(tmp_path):
    with tarfile.open(ARCHIVES / "mystery-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = lab_module(tmp_path / "course" / "source" / "copy", "checks")
    arrays, truths = deal_cases(old.deal, 6, "mystery", 175)
    again = deal_cases(*CHECKS.lab.earlier_deals, 6, "mystery", 175)[0]
    assert all(np.array_equal(arrays[key], again[key]) for key in arrays)
    mark, faults = store(tmp_path, (arrays, truths)), json.loads(truths)["truths"]
    assert len({fault["kind"] for fault in faults}) == 6
    for case, fault in enumerate((old.Fault(**one) for one in faults), 1):
        events = old.case_events(int(arrays[f"{case}/layout"]))
        raw, true = (p[events.year == 2026] for p in (events.forecast, fault.probabilities(events)))
        for kind, where, error, step in [
            (fault.kind, fault.where, 0.02, 0.8),
            (fault.kind, "hills", 0.04, 0.5),
            ("season", fault.where, 0.1, 0.1),
        ]:
            said = {"events": int(sum(events.year < 2026)), "fault": kind, "where": where}
            said |= {"size": fault.size(events) - error, "repaired": raw + step * (true - raw)}
            for part in old.lab.parts:
                assert mark(case, part, **said).share == mark(case, part, old.lab, **said).share


def test_at_home_a_real_case_shows_only_the_form(run_all, course, tmp_path):
    with pytest.raises(Exception, match=r"cases\.npz beside this notebook"):
        run_all(case=3)
    shutil.copy(course.root / "release" / "mystery" / "cases.npz", tmp_path)
    right = run_all(*true_answers(course, 3), case=3)
    guesses = Edit("fault", None, "fault = 'season'"), Edit("where", None, "where = 'Winter'")
    assert right == run_all(*guesses, case=3)
    assert all(points is None and "Only the form" in said for points, said in right.values())
    assert (
        "does not go with"
        in run_all(Edit("where", "2024", "'coast'"), case=3, parts=["where"])["where"][1]
    )
    with pytest.raises(Exception, match="from 1 to 500"):
        grader.open_case("mystery", 501)


def test_the_release_holds_no_truth_and_is_dealt_once(course):
    release = course.root / "release" / "mystery"
    assert sorted(path.name for path in release.iterdir()) == ["cases.npz", "mystery.ipynb"]
    with np.load(release / "cases.npz") as cases:
        kinds = {name.rpartition("/")[2] for name in cases}
        assert kinds == {"design", "outcomes", "count", "truths"}
        assert cases["truths"].size == 1  # The name of the instructor's file.
    [stored] = (course.root / CASES_FOLDER).glob("*.json")
    assert json.loads(stored.read_text())["format"] == 2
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


def test_every_kind_of_fault_can_earn_full_marks(run_all, course, monkeypatch):
    [stored] = (course.root / CASES_FOLDER).glob("*.json")
    kinds = [truth["kind"] for truth in json.loads(stored.read_text())["truths"]]
    monkeypatch.chdir(course.root / "source" / "mystery")
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")  # As plain nbgrader sets it.
    for case in (kinds.index(kind) + 1 for kind in CHECKS.PLACES):
        marks = run_all(*true_answers(course, case), case=case)
        assert {part: points for part, (points, _) in marks.items()} == RUBRIC


def test_a_class_is_marked_on_the_assigned_cases(course, calcourse, tmp_path):
    def sheet():
        printed = calcourse("grades", "mystery", cwd=course.root).stdout
        return pd.read_csv(StringIO(printed), index_col="student")

    assign(course, {"s1": 1, "s2": 2, "pasted": 9, "copier": 10})
    for case in (1, 2):
        path = hand_in(course, f"s{case}", case, true_answers(course, case))
    hand_in(course, "pasted", None)
    shutil.copy(course.root / "release" / "mystery" / "cases.npz", tmp_path)
    unwritten = filled_in(path.read_bytes(), {"case": "YOUR ANSWER HERE"})
    (tmp_path / path.name).write_bytes(unwritten)
    at_home = calcourse("check", tmp_path / path.name, "--json")
    assert "Your written answer to part 'case' (25 points) is still blank." in at_home.stdout
    assert (at_home.returncode, json.loads(at_home.stdout)["max_score"]) == (0, 0)

    course.autograde(lab="mystery")
    notes = {name: one.notes for name, one in read_verdicts(course.root, "mystery").items()}
    assert notes["s1"] == []
    assert notes["pasted"] == ["CASE is 'practice 1', but it was marked on the assigned case, 9."]
    scores = course.scores("mystery")
    del scores["pasted"]
    assert list(scores.values()) == [RUBRIC | {"case": None}] * 2
    course.sql(
        "UPDATE grade SET manual_score = 25, needs_manual_grade = 0 WHERE auto_score IS NULL"
    )

    hand_in(course, "copier", 2, true_answers(course, 2))
    assert "3 unchanged" in course.autograde(lab="mystery")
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
