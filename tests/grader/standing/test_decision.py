"""The table of statuses in docs/standings.md, from rows and records that are built directly."""

import pytest

from grader.standing.decision import decide
from grader.standing.gradebook import GradedCell, GradeRow, NotebookRow, SubmittedRow
from grader.standing.records import Hold, Record, Version
from grader.standing.status import WHOLE_NOTEBOOK, Status, Verdict
from grader.standing.submitted import SubmittedNotebook

VERSION = Version("points", "cells", "files", "seed", [])
LABELS = {f"key-{name}": name for name in "abcz"}


def auto(points):
    return GradeRow(points, highlighted=False)


def hand(points, automatic=None, extra=None):
    return GradeRow(automatic, points, extra, highlighted=False)


def red(automatic=None, manual=None, extra=None):
    return GradeRow(automatic, manual, extra, highlighted=True)


def notebook(status="marked", doubts=(), holds=None, flag=None, penalty=None, **grades):
    """Each part is worth 4, but `z` nothing. `flag` says who set it: "grader" or "person"."""
    parts = [GradedCell(f"key-{name}", name, 0 if name == "z" else 4) for name in grades]
    by_key = {f"key-{name}": grade for name, grade in grades.items()}
    holds = {f"key-{name}": Hold(*marks, None, "it changed") for name, marks in holds or []}
    verdict = Verdict(Status(status), doubts=list(doubts))
    return SubmittedNotebook(
        NotebookRow("id", "".join(grades), parts=parts),
        SubmittedRow("id", bool(flag), penalty, grades=by_key),
        Record(verdict, version=VERSION, holds=holds, raised_flag=flag == "grader"),
    )


def doubted(*doubts, flag="grader", **grades):
    return notebook(doubts=doubts, flag=flag, **grades)


def held(mark, extra=None, **grades):
    return notebook(holds=[("a", (mark, extra))], flag="grader", **grades)


def unread(status="unreadable", flag="grader", **grades):
    return notebook(status, [WHOLE_NOTEBOOK], flag=flag, **grades)


# What happened: the notebooks, the status, and the total.
DECISIONS = {
    "automatic marks": ([notebook(a=auto(4), b=auto(1.5))], "marked", 5.5),
    "no points": ([notebook(a=auto(0))], "marked", 0),
    "repaired": ([notebook("repaired", a=auto(4))], "repaired", 4),
    "timed out": ([notebook("timed out", a=auto(1))], "timed out", 1),
    "hand mark over automatic": ([notebook(a=hand(0, automatic=4))], "marked", 0),
    "extra credit": ([notebook(a=hand(4, extra=2))], "marked", 6),
    "written answer waits": ([notebook(a=auto(4), b=red())], "needs manual marks", 4),
    "extra credit is no mark": ([notebook(a=red(extra=1))], "needs manual marks", 0),
    "a part worth nothing": ([notebook(a=auto(4), z=red())], "marked", 4),
    "late": ([notebook(a=auto(4), penalty=1.5)], "marked", 2.5),
    "penalty above the marks": ([notebook(a=auto(1), penalty=3)], "marked", 0),
    "flagged by a person": ([notebook(a=auto(4), flag="person")], "held", None),
    "the grader's flag alone": ([notebook(a=auto(4), flag="grader")], "marked", 4),
    "above the points": ([notebook(a=hand(4.001))], "held", None),
    "above them by rounding": ([notebook(a=hand(4.0004))], "marked", 4.0004),
    "hold": ([held(2, a=red(manual=2))], "held", None),
    "hold before waiting": ([held(2, a=red(manual=2), b=red())], "held", None),
    "hold on extra credit": ([held(None, 1, a=red(4, extra=1))], "held", None),
    "hold resolved": ([held(2, a=hand(2))], "marked", 2),
    "hold, another mark": ([held(2, a=red(manual=3))], "marked", 3),
    "hold, other extra credit": ([held(2, a=red(manual=2, extra=1))], "marked", 3),
    "hold, box emptied": ([held(2, a=red(1))], "marked", 1),
    "doubt": ([doubted("a", a=red(0))], "held", None),
    "doubt on full marks": ([doubted("a", a=red(4))], "held", None),
    "doubt with no mark": ([doubted("a", a=red())], "held", None),
    "doubt, mark entered": ([doubted("a", a=red(0, 3))], "marked", 3),
    "doubt, part saved": ([doubted("a", a=auto(1), b=red(2))], "marked", 3),
    "doubt, flag lifted": ([doubted("a", a=red(1), flag=None)], "marked", 1),
    "doubt lifted, no mark": ([doubted("a", a=red(), flag=None)], "needs manual marks", 0),
    "doubt worth nothing": ([doubted("z", a=auto(4), z=red(0))], "marked", 4),
    "unreadable": ([unread(a=red())], "unreadable", None),
    "unreadable, flag lifted": ([unread(a=red(), flag=None)], "unreadable", None),
    "unreadable, no points": ([unread(z=red(), flag=None)], "unreadable", None),
    "missing": ([unread("missing", a=red())], "missing", None),
    "partly by hand": ([unread(a=hand(3), b=red())], "unreadable", None),
    "all by hand": ([unread(a=hand(3), b=hand(0))], "marked by hand", 3),
    "missing, by hand": ([unread("missing", a=hand(3))], "marked by hand", 3),
    "by hand, flagged": ([unread(a=hand(3), flag="person")], "held", None),
    "two notebooks": ([notebook("timed out", a=auto(1)), notebook("repaired", b=auto(2))], "timed out", 3),
    "two penalties": ([notebook(a=auto(4), penalty=1), notebook(b=auto(4), penalty=2)], "marked", 5),
    "first held": ([notebook(a=hand(5)), notebook(b=auto(4))], "held", None),
    "first waits": ([notebook(a=red()), notebook(b=auto(4))], "needs manual marks", 4),
    "one unreadable": ([unread(a=red()), notebook(b=hand(4))], "unreadable", None),
    "one unreadable, no hand marks": ([unread(a=red()), notebook(b=auto(4))], "unreadable", None),
    "one absent": ([unread("missing", a=red(0)), notebook(b=auto(4))], "held", None),
    "one absent, accepted": ([unread("missing", None, a=red(0)), notebook(b=auto(4))], "marked", 4),
    "both absent": ([unread("missing", a=red()), unread("missing", b=red())], "missing", None),
}  # fmt: skip
FINAL = ["marked", "repaired", "timed out", "marked by hand"]


@pytest.mark.parametrize(("notebooks", "status", "total"), DECISIONS.values(), ids=DECISIONS)
def test_status_and_total(notebooks, status, total):
    standing = decide(notebooks, LABELS)
    assert (standing.status, standing.total) == (status, total)
    assert standing.final_total == (total if status in FINAL else None)
    assert standing.needs_person == (status not in FINAL)


@pytest.mark.parametrize("points", [2.5, 2 / 3])
def test_full_marks_are_not_above_a_fraction_of_a_point(points):
    one = notebook(a=hand(points))
    one.notebook.parts = [GradedCell("key-a", "a", points)]
    assert decide([one], LABELS).final_total == points


def test_only_valid_marks_are_listed():
    one = held(2, a=red(manual=2), b=red(1), c=hand(3, extra=2), z=red(), doubts=["b"])
    assert decide([one], LABELS).points == {"c": 5}


@pytest.mark.parametrize(
    ("doubts", "grades", "expected"),
    [
        (["a"], {"a": red(0), "b": red(0)}, "a"),
        ([WHOLE_NOTEBOOK], {"a": red(4), "b": red(3), "c": red()}, "bc"),
        ([WHOLE_NOTEBOOK, "a"], {"a": red(4), "b": red(3), "c": red(4)}, "ab"),
        ([WHOLE_NOTEBOOK], {"a": red(4), "b": red(4), "z": red()}, "ab"),
    ],
)
def test_parts_in_doubt(doubts, grades, expected):
    assert [part.name for part in doubted(*doubts, **grades).doubted()] == list(expected)


@pytest.mark.parametrize(("grade", "expected"), [(red(), True), (hand(3), False)])
def test_an_unreadable_notebook_deserves_a_flag_until_it_is_marked_by_hand(grade, expected):
    assert unread(a=grade, flag=None).deserves_flag() == expected


def test_a_doubt_of_format_1_needs_no_highlight():
    one = doubted(WHOLE_NOTEBOOK, a=auto(0))
    one.record.version = None
    assert decide([one], LABELS).status == "held"


ADVICE = ["Resolve", "Enter a new mark", "Check these", "is flagged", "Mark these", "partly", "Fix its", "late"]  # fmt: skip


@pytest.mark.parametrize(
    ("decision", "phrases"),
    [
        ("automatic marks", []),
        ("late", ["late penalty of 1.5 "]),
        ("hold", ["a: 2 was given by hand, but it changed.", "Resolve"]),
        ("hold on extra credit", ["a: 1 extra credit was given", "Resolve"]),
        ("above the points", ["the part is worth 4. Enter a new mark"]),
        ("doubt with no mark", ["Check these in Formgrader: a."]),
        ("flagged by a person", ["is flagged"]),
        ("written answer waits", ["Mark these in Formgrader: b."]),
        ("unreadable", ["Fix its"]),
        ("partly by hand", ["partly marked by hand. Mark these in Formgrader: b."]),
        ("one unreadable, no hand marks", ["Fix its"]),
        ("all by hand", []),
    ],
)
def test_notes_give_the_advice_that_applies_and_no_other(decision, phrases):
    notes = " ".join(decide(DECISIONS[decision][0], LABELS).notes)
    assert all(phrase in notes for phrase in phrases), notes
    assert [one for one in ADVICE if one in notes] == [one for one in ADVICE if one in str(phrases)]


def test_notes_name_their_notebook_only_among_several():
    notebooks = [notebook(a=auto(4)), notebook(b=auto(4))]
    for one in notebooks:
        one.record.verdict.notes, one.record.verdict.mistakes = ["Odd."], {one.notebook.name: ["x"]}
    assert decide(notebooks[:1], LABELS).notes == ["Odd."]
    standing = decide(notebooks, LABELS)
    assert (standing.notes, standing.mistakes) == (["a: Odd.", "b: Odd."], {"a": ["x"], "b": ["x"]})


def test_a_verdict_only_becomes_more_serious_and_repeats_nothing():
    verdict = Verdict()
    verdict.note("One.", Status.TIMED_OUT, doubt="a")
    verdict.note("Two.", Status.REPAIRED, doubt="a")
    verdict.note("One.")
    assert (verdict.status, verdict.notes, verdict.doubts) == ("timed out", ["One.", "Two."], ["a"])
    verdict.note("Three.", Status.MISSING)
    assert verdict.status == "missing"
