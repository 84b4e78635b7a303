"""The instructor assigns each case, and a mark depends on nobody else's work."""

import csv
import json
import shutil

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

CHECKS = """
from grader import Lab

def deal(rng):
    secret = int(rng.integers(10**9))
    return {"secret": [secret]}, secret

lab = Lab(deal=deal, cases=5)

@lab.part("found", function="secret", points=5)
def check(exam):
    with exam.award(5, "is the secret"):
        assert exam.read() == exam.case.truth
"""
LOAD = 'import grader\nCASE = {}\ngiven = grader.open_case("checks.py", CASE)'
LIST, ROSTER = "grading/cases/hw.csv", 'Student,ID,hw (7)\n"Ann",11,\n"Bob",12,\n'


@pytest.fixture
def new_lab(new_term):
    def make():
        term = new_term()
        term.write("source/hw/checks.py", CHECKS)
        term.cells = [
            term.cell("load", LOAD.format('"practice 1"'), solution=True),
            term.cell("find", "secret = given['secret'][0]", solution=True),
            term.cell("found", 'grader.check("checks.py", "found")', points=5),
        ]
        term.release()
        return term

    return make


@pytest.fixture
def lab(new_lab):
    term = new_lab()
    term.write(LIST, "student,case\nann_11,1\nbob_12,2\n")
    return term


def hand_in(term, student, case, find="secret = given['secret'][0]"):
    term.hand_in(student, load=LOAD.format(case), find=find)


def assign(term, roster=None):
    result = term.calcourse("cases", "hw", *[term.write("roster.csv", roster)] if roster else [])
    header, *rows = csv.reader(result.stdout.splitlines())
    assert header == ["student", "case"]
    return {student: int(case) if case else None for student, case in rows}


def test_each_student_gets_another_case_and_late_joiners_change_nobodys(new_lab):
    term = new_lab()
    first = assign(term, ROSTER)
    assert list(first) == ["Ann_11", "Bob_12"]
    second = assign(term, 'Student,ID\nCy,13\n"Bob, Renamed",12\nAnn,11\n')
    assert second == first | {"Cy_13": second["Cy_13"]}
    assert len(set(second.values())) == 3
    assert assign(term) == second
    hand_in(term, "ann_11", first["Ann_11"])
    term.autograde()
    assert term.standing() == ("marked", 5)
    assert assign(term, ROSTER) == assign(term) == second
    with pytest.raises(ValueError, match="only 5 cases"):
        assign(term, "id,first_name\nx,\ny,\nz,\n")
    assert assign(term) == second


@pytest.mark.parametrize(
    ("roster", "students"),
    [
        ("Identifier,Full name,Grade\nParticipant 7,Jo O'Neil,\n", ["Jo_O_Neil_7"]),
        ("id,first_name,last_name\nbit,Ben,Bitdiddle\nhacker,,\n", ["bit", "hacker"]),
        ('Student,ID\nPoints Possible,\n"Doe, Jane",5\n', ["Doe_Jane_5"]),
        (None, ["known"]),
    ],
    ids=["Moodle", "nbgrader's file", "Canvas", "nbgrader's gradebook"],
)
def test_every_kind_of_roster_is_read(new_lab, roster, students):
    term = new_lab()
    term.sql("INSERT INTO student (id) VALUES ('known')")
    assert list(assign(term, roster)) == students


def test_the_instructors_edits_to_the_list_stay(lab):
    edited = "My class\n\nCase;Student;Room\n4;ann_11;B2\n;;\n4;bob_12;B3"
    lab.write(LIST, edited)
    cases = assign(lab, ROSTER + "Cy,13,\n")
    assert (cases["ann_11"], cases["bob_12"]) == (4, 4)
    assert (lab.root / LIST).read_text() == f"{edited}\n{cases['Cy_13']};Cy_13;\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "Run `calcourse cases hw`"),
        ("student,case\nann_11,501\n", "ann_11 case 501, of only 5"),
        ("student,case\nann_11,three\n", "the case 'three'"),
        ("student,case\nann_11,1\nann_11,2\n", "two cases"),
    ],
)
def test_nothing_is_marked_without_a_sound_list(lab, text, cause):
    hand_in(lab, "ann_11", 1)
    lab.write(LIST, text) if text else (lab.root / LIST).unlink()
    assert cause in lab.autograde(succeeds=False)
    assert not (lab.root / "autograded").exists()


@pytest.mark.parametrize("written", ["3", "501", "'practice 1'"])
def test_another_case_is_marked_on_the_assigned_one_and_held(lab, written):
    hand_in(lab, "ann_11", written)
    lab.autograde()
    assert lab.standing() == ("held", None)
    assert f"CASE is {written}, but it was marked on the assigned case, 1." in lab.notes
    lab.sql("UPDATE submitted_notebook SET flagged = 0")
    assert lab.standing() == ("marked", 5)


def test_a_student_with_no_case_has_no_mark_until_the_list_gives_one(lab):
    lab.write(LIST, "student,case\nbob_12,2\n")
    hand_in(lab, "ann_11", 3)
    lab.autograde()
    assert (lab.standing(), lab.column("auto_score")) == (("held", None), {"found": None})
    lab.write(LIST, "student,case\nann_11,3\n")
    assert lab.standing() == ("not marked", None)
    lab.autograde()
    assert (lab.standing(), lab.formgrader()) == (("marked", 5), (False, set()))


def test_grades_names_a_shared_case_and_one_with_no_submission(lab):
    lab.write(LIST, "student,case\nann_11,1\nbob_12,1\ncy_13,2\n")
    for student in ("ann_11", "bob_12"):
        hand_in(lab, student, 1)
    notes = lab.calcourse("grades", "hw").stderr
    assert "Case 1 is listed for ann_11 and bob_12" in notes
    assert "Nothing was handed in for the cases of cy_13." in notes


def cases_in(term):
    return [(term.root / step / "hw/cases.npz").read_bytes() for step in ("source", "release")]


@pytest.mark.parametrize("lost", ["source/hw/cases.npz", "grading/cases/*.json", "*/hw/cases.npz"])
def test_releasing_again_restores_the_same_cases(lab, lost):
    hand_in(lab, "ann_11", 1)
    [truths] = lab.root.glob("grading/cases/*.json")
    before = truths.read_text()
    for path in lab.root.glob(lost):
        path.unlink()
    lab.release()
    lab.autograde()
    assert [path.read_text() for path in lab.root.glob("grading/cases/*.json")] == [before]
    assert lab.standing() == ("marked", 5)


@pytest.mark.parametrize("delete", [False, True])
def test_a_clone_without_the_seed_never_replaces_the_cases(lab, delete):
    before = cases_in(lab)
    hand_in(lab, "ann_11", 1)
    shutil.rmtree(lab.root / "grading")
    if delete:
        (lab.root / "source/hw/cases.npz").unlink()
    assert "restore the original grading/" in lab.release(succeeds=False)
    assert cases_in(lab) == before
    assert "truths of the cases" in lab.autograde(succeeds=False)


def test_assigned_cases_are_not_replaced_by_those_of_other_checks(lab):
    for path in lab.root.glob("*/hw/cases.npz"):
        path.unlink()
    lab.write("source/hw/checks.py", CHECKS.replace("10**9", "10"))
    assert "may have been handed out" in lab.release(succeeds=False)
    (lab.root / LIST).unlink()
    lab.release()


def test_an_earlier_deal_restores_its_own_cases(lab):
    before = cases_in(lab)
    for path in [*lab.root.glob("grading/cases/*.json"), lab.root / "source/hw/cases.npz"]:
        path.unlink()
    newer = "deal=lambda rng: ({}, 0), earlier_deals=[deal]"
    lab.write("source/hw/checks.py", CHECKS.replace("deal=deal", newer))
    lab.release()
    [truths] = lab.root.glob("grading/cases/*.json")
    assert (cases_in(lab), json.loads(truths.read_text())["format"]) == (before, 1)


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")  # nbgrader's own.
def test_plain_nbgraders_mark_on_another_case_reaches_no_sheet(lab):
    hand_in(lab, "ann_11", 3)
    lab.autograde(plain=True)
    assert lab.standing() == ("not marked", None)
    assert "marked on case 3, but 1 is assigned" in lab.notes


STUDENTS, CASES = st.sampled_from(["ann_11", "bob_12"]), st.integers(1, 3)


class AnyCases(RuleBasedStateMachine):
    """A student's number is known from their own last submission and their own line in the list."""

    def __init__(self, term, seen):
        super().__init__()
        self.term, self.seen = term, seen
        [truths] = term.root.glob("grading/cases/*.json")
        self.secrets = json.loads(truths.read_text())["truths"]
        self.assigned, self.work, self.marked = {}, {}, {}

    @initialize(other=CASES)
    def begin(self, other):
        for student, case in {"ann_11": 1, "bob_12": 2}.items():
            self.edit_the_list(student, case)
        self.hand_in("ann_11", 1, 1)
        self.hand_in("bob_12", other, other)
        self.mark_all(force=False)

    @rule(student=STUDENTS, case=CASES)
    def edit_the_list(self, student, case):
        self.assigned[student] = case
        rows = [f"{who},{number}" for who, number in self.assigned.items()]
        self.term.write(LIST, "\n".join(["student,case", *rows]))

    @rule()
    def assign_and_release_again(self):
        assert assign(self.term, ROSTER) == self.assigned
        self.term.release()

    @rule(student=STUDENTS, written=CASES, solved=CASES)
    def hand_in(self, student, written, solved):
        hand_in(self.term, student, written, f"secret = {self.secrets[solved - 1]}")
        self.work[student] = written, solved

    @rule(student=STUDENTS, force=st.booleans())
    def mark_one(self, student, force):
        self.term.autograde(force, student_id=student)
        self._note_marking(student)

    @rule(force=st.booleans())
    def mark_all(self, force):
        self.term.autograde(force)
        for student in self.work:
            self._note_marking(student)

    def _note_marking(self, student):
        self.marked[student] = self.work[student], self.assigned[student]

    @invariant()
    def each_mark_is_for_the_students_own_work_on_their_own_case(self):
        for student, (written, solved) in self.work.items():
            case = self.assigned[student]
            if self.marked[student] != ((written, solved), case):
                right = "not marked", None
            else:
                right = ("marked", 5 * (solved == case)) if written == case else ("held", None)
            assert self.term.standing(student) == right
            self.seen.add(right)


def test_whatever_happens_a_mark_is_for_the_assigned_case_alone(new_lab):
    seen = set()
    run_state_machine_as_test(
        lambda: AnyCases(new_lab(), seen),
        settings=settings(max_examples=6, stateful_step_count=15),
    )
    assert seen == {("marked", 5), ("marked", 0), ("held", None), ("not marked", None)}
