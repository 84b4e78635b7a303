"""What marking again does to hand marks, flags and late penalties, by docs/standings.md."""

import shutil
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pytest

from grader.standing.hand_marks import is_same_answer
from grader.standing.records import MarkedAnswer
from grader.standing.status import Verdict
from tests.grader.standing.term import ANSWER, SETUP, TEST, WHY, cell, unread, work, write

HELD, STALE, FINAL = ("held", None), ("not marked", None), ("marked", 6)
LONG_LAB = [
    cell("# Before any question."),
    cell("one = 1", "one", solution=True),
    cell("assert one", "first", grade=True, points=1),
    cell("helper = 1"),
    cell("table = []", "given", locked=True),
    cell("two = 2", "two", solution=True),
    cell("A remark.", kind="markdown"),
    cell("assert two", "second", grade=True, points=1),
    cell("assert two > 1", "third", grade=True, points=1),
    cell("Because.", "written", "markdown", grade=True, solution=True, points=1),
    cell("And also.", kind="markdown"),
    cell("And lastly.", kind="markdown"),
    cell("No more.", kind="markdown"),
    cell("scratch = 1"),
    cell("YOUR ANSWER HERE", "blank", "markdown", grade=True, solution=True, points=1),
    cell("Draw it.", "task", "markdown", task=True, locked=True, points=1),
    cell("plot()", "plot", grade=True, solution=True, points=1),
    cell("legend()"),
]
SCORES = {"first": 0, "second": 0, "third": 0, "blank": 0}
PARTS = {one.name for one in LONG_LAB if one.points}
ANYWHERE = {"blank", "task"}


def edit(source, new="changed"):
    cells = [replace(one, source=new) if one.source == source else one for one in LONG_LAB]
    assert cells != LONG_LAB
    return cells


def held_after(term, cells=LONG_LAB, file=None, outputs=(None, None)):
    term.release(LONG_LAB)
    term.hand_in(LONG_LAB)
    term.autograde(outputs=outputs[0], **SCORES)
    for part in PARTS:
        term.give(part, 1)
    term.hand_in(cells)
    term.hand_in("Monday", "timestamp.txt")
    if file:
        term.hand_in("new", file)
    term.autograde(outputs=outputs[1], **SCORES)
    return PARTS - set(term.standing().points)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (edit("# Before any question."), {"first", *ANYWHERE}),
        (edit("one = 1"), {"first", *ANYWHERE}),
        (edit("helper = 1"), {"second", "third", *ANYWHERE}),
        (edit("two = 2"), {"second", "third", *ANYWHERE}),
        (edit("A remark."), ANYWHERE),
        (edit("Because."), {"written", *ANYWHERE}),
        (edit("And also."), {"written", *ANYWHERE}),
        (edit("And lastly."), {"written", *ANYWHERE}),
        (edit("scratch = 1"), ANYWHERE),
        (edit("legend()"), {"plot", *ANYWHERE}),
        (edit("table = []"), set()),
        (edit("two = 2", "\ntwo = 2\n"), set()),
        ([*LONG_LAB, cell(" ")], set()),
    ],
)
def test_an_edit_holds_the_parts_whose_answer_it_is_in(term, cells, expected):
    assert held_after(term, cells) == expected


@pytest.mark.parametrize(("file", "expected"), [("helper.py", PARTS), ("Thumbs.db", set())])
def test_the_students_other_files_belong_to_every_answer(term, file, expected):
    assert held_after(term, file=file) == expected


@pytest.mark.parametrize(
    ("part", "key", "expected"),
    [
        ("plot", "text", {"plot"}),
        ("plot", "data", {"plot"}),
        ("plot", "evalue", {"plot"}),
        ("plot", "execution_count", set()),
        ("second", "text", set()),
    ],
)
def test_output_belongs_to_an_answer_that_is_marked_by_hand(term, part, key, expected):
    assert held_after(term, outputs=[{part: [{key: shown}]} for shown in "12"]) == expected


@pytest.mark.parametrize(
    ("cells", "place", "expected"),
    [
        ([cell("x = 1"), TEST, work()[1]], 0, HELD),
        ([cell("x = 1"), TEST, work()[1]], 2, ("marked", 1)),
        ([WHY, work()[1], TEST], 1, HELD),
        ([replace(WHY, kind="code"), work()[1], TEST], 0, ("marked", 1)),
    ],
)
def test_the_answer_to_a_test_near_the_top_of_a_notebook(term, cells, place, expected):
    term.release(cells)
    term.hand_in(cells)
    term.autograde(doubles=0, why=0)
    term.give("doubles", 1)
    term.hand_in([replace(c, source="new") if c is cells[place] else c for c in cells])
    term.autograde(doubles=0, why=0)
    assert term.outcome() == expected


def test_code_below_a_written_answer_is_no_part_of_it(marked):
    marked.hand_in([*work(), cell("scratch = 1")])
    marked.autograde(doubles=4)
    assert marked.outcome() == FINAL


def test_an_unknown_answer_is_the_same_as_no_other():
    unknown = MarkedAnswer("", "", 3, None)
    assert not is_same_answer(unknown, unknown)


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize(("why", "expected"), [("Because.", FINAL), ("Other.", HELD)])
def test_a_hand_mark_from_an_earlier_release_of_the_grader(marked, number, why, expected):
    marked.store_in_format(number)
    assert marked.outcome() == FINAL
    resubmit(marked, why)
    assert marked.outcome() == expected


def test_a_part_that_was_removed_since_plain_nbgrader_marked_is_passed_over(term):
    term.plain_autograde(doubles=4)
    term.give("doubles", 3)
    term.release(work()[:3])
    term.hand_in(work()[:3])
    del term.row.grades["key-why"]
    term.autograde(doubles=4)
    assert term.outcome() == ("marked", 3)


@pytest.mark.parametrize("is_ours", [True, False])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("{")])
def test_without_the_marked_notebook_a_mark_for_another_answer_is_held(term, is_ours, damage):
    (term.autograde if is_ours else term.plain_autograde)(doubles=4)
    term.give("why", 2)
    damage(term.output / "hw.ipynb")
    assert term.outcome() == STALE
    resubmit(term, "Other.")
    assert (term.outcome(), term.standing().earlier_answers) == (HELD, {})


def test_the_instructors_files_belong_to_no_answer(marked):
    write(marked.source / "data.csv", "1,2")
    marked.hand_in("Monday", "timestamp.txt")
    marked.autograde(doubles=4)
    assert marked.outcome() == FINAL


@pytest.mark.parametrize(
    ("mark", "extra", "automatic", "expected"),
    [
        (3, None, 1, ("marked", 5)),
        (3, None, 2, HELD),
        (0, None, 2, HELD),
        (3, None, 3, ("marked", 5)),
        (3, None, None, ("marked", 5)),
        (None, 1, 1, ("marked", 4)),
        (None, 1, 2, HELD),
        (None, None, 2, ("marked", 4)),
    ],
)
def test_a_hand_mark_after_a_new_automatic_mark(marked, mark, extra, automatic, expected):
    marked.autograde(doubles=1)
    marked.give("doubles", mark, extra)
    marked.autograde(doubles=automatic)
    assert marked.outcome() == expected
    assert (marked.grade("doubles").manual, marked.grade("doubles").extra_credit) == (mark, extra)


@pytest.mark.parametrize(("points", "resolved"), [(5, FINAL), (2, FINAL), (1, HELD)])
def test_new_points_hold_a_mark_and_one_above_them_cannot_be_resolved(marked, points, resolved):
    why = cell(WHY.source, "why", "markdown", grade=True, solution=True, points=points)
    marked.release([SETUP, ANSWER, TEST, why])
    marked.hand_in([*work()[:3], replace(why, source="Because.")])
    marked.autograde(doubles=4)
    assert marked.outcome() == HELD
    assert f"out of 3, and now it is worth {points}" in marked.notes()
    marked.resolve("why")
    assert marked.outcome() == resolved


def resubmit(term, why, **options):
    term.hand_in(work(why=why))
    term.autograde(doubles=4, **options)


def test_a_hold_lasts_until_the_earlier_answer_is_back(marked):
    for why in ("Other.", "Other.", "A third."):
        resubmit(marked, why)
        assert (marked.outcome(), marked.row.flagged, marked.highlighted()) == (HELD, True, ["why"])
        assert marked.standing().earlier_answers == {"why": "Because."}
        assert "the answer has changed" in marked.notes()
    resubmit(marked, "Because.")
    assert (marked.outcome(), marked.row.flagged, marked.highlighted()) == (FINAL, False, [])


@pytest.mark.parametrize(("text", "expected"), [("Because.", FINAL), ("Other.", HELD)])
def test_a_hand_mark_follows_a_renamed_cell(marked, text, expected):
    why = cell(WHY.source, "WHY", "markdown", grade=True, solution=True, points=3)
    marked.release([SETUP, ANSWER, TEST, why])
    marked.hand_in([*work()[:3], replace(why, source=text)])
    marked.autograde(doubles=4)
    assert marked.outcome() == expected


def test_a_resolved_mark_is_for_the_new_answer(marked):
    resubmit(marked, "Other.")
    marked.resolve("why")
    resubmit(marked, "Other.")
    assert marked.outcome() == FINAL
    resubmit(marked, "Because.")
    assert marked.outcome() == HELD


def test_a_row_gets_a_new_id_only_when_what_a_person_sees_changes(marked):
    def renewed(why, doubles):
        before = {part: marked.grade(part).id for part in ("doubles", "why")}
        marked.hand_in(work(why=why))
        marked.autograde(doubles=doubles)
        return [part for part in before if marked.grade(part).id != before[part]]

    assert renewed("Because.", 4) == []
    assert renewed("Because.", 3) == ["doubles"]
    assert renewed("Other.", 3) == ["why"]
    assert renewed("Other.", 3) == []


@pytest.mark.parametrize("is_resolved", [False, True])
def test_an_old_gradebook_cannot_pass_for_the_new_one(marked, is_resolved):
    """Its mark is for an answer that was replaced, or it is from before the hold was settled."""
    backup = deepcopy(marked.rows)
    resubmit(marked, "Other.")
    if is_resolved:
        backup = deepcopy(marked.rows)
        marked.give("why", 1)
        resubmit(marked, "Other.")
    marked.rows = backup
    assert marked.outcome() == STALE
    for _ in range(2):
        marked.autograde(doubles=4)
        assert marked.outcome() == HELD
        assert "may be for an earlier submission" in marked.notes()


def test_without_the_records_a_hand_mark_is_held(marked):
    shutil.rmtree(marked.root / "grading")
    marked.autograde(doubles=4)
    assert marked.outcome() == HELD


@pytest.mark.parametrize("dies", ["gradebook", "files", "record"])
@pytest.mark.parametrize(("why", "expected"), [("Because.", FINAL), ("Other.", HELD)])
def test_a_run_that_died_changes_no_outcome(marked, dies, why, expected):
    resubmit(marked, why, dies=dies)
    assert marked.outcome() == STALE
    resubmit(marked, why)
    assert marked.outcome() == expected
    marked.resolve("why")
    assert marked.outcome() == FINAL


@pytest.mark.parametrize("dies", ["gradebook", "files", "record"])
def test_a_hold_outlives_a_run_that_died(marked, dies):
    resubmit(marked, "Other.")
    resubmit(marked, "Other.", dies=dies)
    resubmit(marked, "Other.")
    assert marked.outcome() == HELD


@pytest.mark.parametrize(("why", "expected"), [("Because.", FINAL), ("Other.", HELD)])
def test_a_hand_mark_given_under_plain_nbgrader(term, why, expected):
    write(term.source / "data.csv", "1,2")
    term.plain_autograde(doubles=1)
    term.give("doubles", 4)
    term.give("why", 2)
    assert term.outcome() == FINAL
    resubmit(term, why)
    assert term.outcome() == expected


def test_plain_nbgrader_holds_every_hand_mark_when_it_marks_again(marked):
    marked.give("why", 2, extra=1)
    marked.plain_autograde(doubles=4)
    assert marked.outcome() == HELD
    assert "plain nbgrader has marked" in marked.notes()
    marked.resolve("why")
    assert marked.outcome() == ("marked", 7)


def test_the_graders_flag_stays_its_own_after_plain_nbgrader(marked):
    resubmit(marked, "Other.")
    marked.plain_autograde(doubles=4)
    marked.resolve("why")
    assert marked.outcome() == FINAL


def test_hand_marks_on_an_unreadable_file_are_for_those_files(term):
    term.hand_in("{")
    for _ in range(2):
        term.autograde(unread())
        assert (term.outcome(), term.row.flagged) == (("unreadable", None), True)
        assert "earlier" not in term.notes()
        term.row.flagged = False
    term.give("doubles", 3)
    term.give("why", 2)
    term.autograde(unread())
    assert (term.outcome(), term.row.flagged) == (("marked by hand", 5), False)
    term.hand_in("{{")
    term.autograde(unread())
    assert (term.outcome(), term.standing().earlier_answers) == (HELD, {})


def test_a_damaged_submission_names_the_earlier_work(marked):
    shutil.copytree(marked.folder, marked.folder.with_name(".hw.1"))
    write(marked.folder.with_name(".hw.0") / "hw.ipynb", "older")
    earlier = (marked.output / "hw.ipynb").read_text()
    marked.hand_in("{")
    for dies in ("files", None, None):
        marked.autograde(unread(), dies=dies)
    kept = "grading/records/hw/ann/hw.earlier.ipynb"
    assert marked.outcome() == ("unreadable", None)
    assert (
        f"had 6 of 7 points; its marked notebook is {kept}. Its files are in submitted/ann/.hw.1."
    ) in marked.notes()
    assert (marked.root / kept).read_text() == earlier


def test_earlier_work_that_plain_nbgrader_marked_is_kept_too(term):
    term.plain_autograde(doubles=4)
    term.hand_in("{")
    term.autograde(unread())
    assert term.outcome() == ("unreadable", None)
    assert "had 4 of 7 points with 1 of its parts unmarked" in term.notes()


def doubt(term, *doubts, score=1):
    term.autograde(Verdict(doubts=list(doubts), scores={"doubles": score, "why": 0}))


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        (lambda term: doubt(term, "doubles"), ("marked", 1)),
        (lambda term: doubt(term, "doubles", score=2), HELD),
        (lambda term: doubt(term, "doubles", "why"), HELD),
        (lambda term: (term.hand_in(work(code="double = abs")), doubt(term, "doubles")), HELD),
    ],
)
def test_a_doubt_that_was_accepted_returns_only_with_a_change(term, again, expected):
    for _ in range(2):
        doubt(term, "doubles")
        assert (term.outcome(), term.highlighted()) == (HELD, ["doubles"])
    term.row.flagged = False
    again(term)
    assert term.outcome() == expected


def test_a_written_answer_is_highlighted_but_not_flagged(term):
    term.autograde(doubles=4)
    assert (term.highlighted(), term.row.flagged) == (["why"], False)


@pytest.mark.parametrize("why", ["Because.", "Other."])
def test_a_persons_flag_is_never_lifted_for_them(marked, why):
    marked.row.flagged = True
    resubmit(marked, why)
    marked.resolve("why")
    assert marked.outcome() == HELD
    marked.row.flagged = False
    assert marked.outcome() == FINAL


@pytest.fixture
def late(marked):
    """A rule takes off 1 point for each hour."""

    def rule(student, row):
        assert student == "ann"
        return [row.seconds_late / 3600] if row.seconds_late else []

    marked.late_rule = rule
    marked.row.seconds_late = 3600
    marked.autograde(doubles=4)
    return marked


@pytest.mark.parametrize(("hours", "mark", "total"), [(2, 2, 4), (0, 2, 6), (1, 3, 6)])
def test_a_penalty_follows_the_due_date_and_the_marks(late, hours, mark, total):
    assert late.outcome() == ("marked", 5)
    late.row.seconds_late = hours * 3600
    late.give("why", mark)
    assert late.outcome() == STALE
    late.autograde(doubles=4)
    assert late.outcome() == ("marked", total)


@pytest.mark.parametrize(("seconds", "expected"), [(3600, ("marked", 5)), (0, STALE)])
def test_a_penalty_of_format_1_is_stale_once_the_work_is_on_time(late, seconds, expected):
    late.store_in_format(1)
    late.row.seconds_late = seconds
    assert late.outcome() == expected


def test_work_that_becomes_late_is_stale(late):
    late.row.seconds_late = 0
    late.autograde(doubles=4)
    late.row.seconds_late = 3600
    assert late.outcome() == STALE


@pytest.mark.parametrize("penalty", [0, 3])
def test_a_penalty_set_by_hand_stands(late, penalty):
    late.row.penalty, late.row.seconds_late = penalty, 7200
    assert late.outcome() == ("marked", 6 - penalty)
    late.autograde(doubles=4)
    assert late.outcome() == ("marked", 6 - penalty)


@pytest.mark.parametrize("dies", ["gradebook", "record"])
def test_a_rules_penalty_is_still_the_rules_after_a_run_died(late, dies):
    late.row.seconds_late = 7200
    late.autograde(doubles=4, dies=dies)
    late.row.seconds_late = 10_800
    late.autograde(doubles=4)
    assert late.outcome() == ("marked", 3)


@pytest.mark.parametrize(("has_rule", "total"), [(True, 3), (False, 1)])
def test_plain_nbgraders_penalty_is_the_rules_if_there_is_one(term, has_rule, total):
    term.plain_autograde(doubles=4, why=0)
    term.row.penalty, term.row.seconds_late = 3, 3600
    term.late_rule = (lambda who, row: [1]) if has_rule else None
    term.autograde(doubles=4, why=0)
    assert term.outcome() == ("marked", total)


def test_a_waived_penalty_outlives_the_records(late):
    late.row.penalty = 0.0
    shutil.rmtree(late.root / "grading")
    late.autograde(doubles=4)
    assert late.row.penalty == 0


def test_a_test_below_a_written_answer_belongs_to_the_code_above_both(term):
    last = cell("assert double(3) == 6", "more", grade=True, points=2)
    term.release([SETUP, ANSWER, TEST, WHY, last])
    term.hand_in([*work(), last])
    term.autograde(doubles=0, more=0, why=0)
    term.give("more", 2)
    term.hand_in([*work(code="pass"), last])
    term.autograde(doubles=0, more=0, why=0)
    assert term.outcome() == HELD


def test_a_hand_mark_is_held_when_new_data_change_the_output(term):
    plot = cell("plot()", "plot", grade=True, solution=True, points=3)
    term.release([plot])
    term.hand_in([plot])
    write(term.source / "data.csv", "1")
    term.autograde(outputs={"plot": [{"text": "0.1"}]})
    term.give("plot", 3)
    write(term.source / "data.csv", "2")
    term.autograde(outputs={"plot": [{"evalue": "KeyError"}]})
    assert term.outcome() == HELD
