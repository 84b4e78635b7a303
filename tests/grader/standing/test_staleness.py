"""When a mark goes stale, by docs/standings.md, whether this grader or plain nbgrader made it."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from grader.standing.status import Status
from tests.grader.standing.term import ANSWER, LAB, SETUP, TEST, WHY, cell, unread, work, write

STALE, FINAL = ("not marked", None), ("marked", 6)
OTHER_TEST = cell("assert double(3) == 6", "doubles", grade=True, points=4)
MORE_POINTS = cell(TEST.source, "doubles", grade=True, points=5)
SECOND = [cell("assert half(2) == 1", "halves", grade=True, points=1)]


def mark_as(term, marker):
    """Give a final 6, as "ours", "format 1" or "plain"."""
    write(term.source / "data.csv", "1,2")
    term.hand_in("x = 1", "helper.py")
    (term.plain_autograde if marker == "plain" else term.autograde)(doubles=4)
    term.give("why", 2)
    if marker == "format 1":
        term.store_in_format(1)


# A change, and a phrase of the note that explains it.
CHANGES = {
    "code": (lambda term: term.hand_in(work(code="double = abs")), "It has changed"),
    "answer removed": (lambda term: term.hand_in(work(why=WHY.source)), "It has changed"),
    "answer deleted": (lambda term: term.hand_in(work()[:3]), "It has changed"),
    "cell added": (lambda term: term.hand_in([*work(), cell("x = 2")]), "It has changed"),
    "notebook damaged": (lambda term: term.hand_in("{"), "It has changed"),
    "own file edited": (lambda term: term.hand_in("x = 2", "helper.py"), "It has changed"),
    "own file added": (lambda term: term.hand_in("x = 2", "more.py"), "It has changed"),
    "points": (lambda term: term.release([SETUP, ANSWER, MORE_POINTS, WHY]), "The lab's"),
    "test": (lambda term: term.release([SETUP, ANSWER, OTHER_TEST, WHY]), "lab's notebook"),
    "cell removed": (lambda term: term.release(LAB[1:]), "lab's notebook"),
    "lab's file": (lambda term: write(term.source / "data.csv", "3,4"), "lab's files"),
}


@pytest.mark.parametrize("marker", ["ours", "format 1", "plain"])
@pytest.mark.parametrize(("change", "phrase"), CHANGES.values(), ids=CHANGES)
def test_a_change_withholds_the_mark(term, marker, change, phrase):
    mark_as(term, marker)
    change(term)
    standing = term.standing()
    [note] = standing.notes
    assert (standing.status, standing.total) == STALE
    assert phrase in note
    assert ("autograde hw --force`" if marker == "plain" else "autograde hw`") in note


@pytest.mark.parametrize("marker", ["ours", "format 1", "plain"])
def test_looking_at_the_files_changes_nothing(term, marker):
    mark_as(term, marker)
    for name in (".DS_Store", "Thumbs.db", "__pycache__/helper.pyc"):
        term.hand_in("clutter", name)
        write(term.source / name, "clutter")
    assert term.outcome() == FINAL


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (lambda term: write(term.root / "grading/seed", "7"), "seed"),
        (lambda term: (term.output / "hw.ipynb").unlink(), "are gone"),
        (lambda term: term.rows.clear(), "are gone"),
        (lambda term: shutil.rmtree(term.root / "grading"), "record in grading/ is gone"),
        (lambda term: term.autograde(doubles=4, dies="record"), "interrupted"),
        (lambda term: setattr(term.grade("doubles"), "automatic", 3.999), "automatic marks"),
        (lambda term: setattr(term.grade("why"), "id", "older"), "another marking"),
    ],
)
def test_a_mark_needs_its_seed_notebook_rows_and_record(marked, change, phrase):
    change(marked)
    assert marked.outcome() == STALE
    assert phrase in marked.notes()


def test_a_score_in_single_precision_is_the_same_score(term):
    term.autograde(doubles=1.23455, why=0)
    term.grade("doubles").automatic = float(np.float32(1.23455))
    assert term.outcome() == ("marked", pytest.approx(1.23455))


def test_a_notebook_of_one_cell_needs_its_record_too(term):
    term.release([TEST])
    term.hand_in([TEST])
    term.autograde(doubles=4)
    shutil.rmtree(term.root / "grading")
    assert term.outcome() == STALE


def test_plain_nbgraders_marking_of_a_notebook_with_no_locked_cell(term):
    term.release([WHY])
    term.hand_in(work()[3:])
    term.plain_autograde()
    assert term.outcome() == ("needs manual marks", None)


@pytest.mark.parametrize("marker", ["format 1", "plain"])
def test_only_this_grader_must_have_put_back_a_graded_cell(term, marker):
    term.hand_in(work()[:3])
    term.release(LAB[:3])
    mark_as(term, marker)
    term.release(LAB)
    assert term.outcome() == (FINAL if marker == "plain" else STALE)


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        ("ann,3", "ann,3\nbob,4", FINAL),
        ("ann,3", "ann,4", STALE),
        ("ann,3", "bob,3", STALE),
        ("bob,3", "ann,3", STALE),
    ],
)
def test_a_mark_is_for_the_assigned_case(term, then, now, expected):
    write(term.root / "grading/cases/hw.csv", f"student,case\n{then}")
    mark_as(term, "ours")
    write(term.root / "grading/cases/hw.csv", f"student,case\n{now}")
    assert term.outcome() == expected
    assert ("on case 3, but 4 is assigned" in term.notes()) == (now == "ann,4")


@pytest.mark.parametrize(("listed", "expected"), [(None, FINAL), (3, FINAL), (4, STALE)])
def test_plain_nbgrader_marks_on_the_case_in_the_notebook(term, listed, expected):
    write(term.source / "cases.npz", "arrays")
    term.hand_in([cell("CASE = 3"), *work()])
    mark_as(term, "plain")
    if listed:
        write(term.root / "grading/cases/hw.csv", f"student,case\nann,{listed}")
    assert term.outcome() == expected


def test_what_plain_nbgrader_itself_changes_is_no_resubmission(term):
    """It restores locked cells and the lab's files, and takes the id from a second copy."""
    edited = [replace(SETUP, source="import os"), *work()[1:3], replace(ANSWER, source="y = 1")]
    term.hand_in(edited)
    term.hand_in("my own", "data.csv")
    for name in (".hidden", "old.pyc", "notes.ipynb"):
        term.hand_in("not copied", name)
    write(term.source / "data.csv", "1,2")
    put_back = replace(WHY, source=f"This cell was missing.\n{WHY.source}")
    term.plain_autograde(cells=[*work()[:3], cell("y = 1"), put_back], doubles=4, why=0)
    for name in (".hidden", "old.pyc"):
        (term.output / name).unlink()
    assert term.outcome() == ("marked", 4)


@pytest.mark.parametrize(("age", "expected"), [(100, FINAL), (0, FINAL), (-100, STALE)])
def test_a_students_own_version_of_a_file_counts_unless_the_labs_is_newer(term, age, expected):
    mark_as(term, "plain")
    for folder in (term.folder, term.output):
        write(folder / "data.csv", "my own")
    os.utime(term.output / "data.csv", (1000, 1000))
    os.utime(term.source / "data.csv", (1000 - age, 1000 - age))
    assert term.outcome() == expected


def test_a_file_of_the_lab_that_is_replaced_by_an_older_one_has_changed(term):
    mark_as(term, "plain")
    write(term.source / "data.csv", "3,4")
    os.utime(term.source / "data.csv", (0, 0))
    assert term.outcome() == STALE


@pytest.mark.parametrize(
    ("name", "content", "has_rows", "status"),
    [
        ("hw.ipynb", work(), False, "not marked"),
        ("hw.ipynb", work(), True, "not marked"),
        ("hw.ipynb", "{", False, "not marked"),
        ("hw.ipynb", "{", True, "unreadable"),
        ("hw.pdf", "%PDF", False, "missing"),
        (".ipynb_checkpoints/hw.ipynb", work(), False, "missing"),
    ],
)
def test_work_with_no_marked_notebook(term, name, content, has_rows, status):
    shutil.rmtree(term.folder)
    term.hand_in(content, name)
    term.rows = {"ann": {}} if has_rows else {}
    assert term.outcome() == (status, None)
    assert (
        "JSON is damaged" if status == "unreadable" else "nbgrader autograde hw"
    ) in term.notes()


def test_a_folder_that_is_gone_has_no_mark(marked):
    shutil.rmtree(marked.folder)
    standings = marked.standings()
    assert (standings.submitters, standings.parts) == ({"ann"}, {"doubles": 4, "why": 3})
    assert marked.outcome() == ("missing", None)
    assert "is gone" in marked.notes()
    assert (standings.of("bob").status, standings.of("bob").notes) == ("missing", [])


def test_a_student_is_listed_before_any_marking(term):
    assert term.standings().submitters == {"ann"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda term: None, FINAL),
        (lambda term: term.hand_in(SECOND, "more.ipynb"), STALE),
        (lambda term: term.rows["ann"].pop("more"), STALE),
        (lambda term: setattr(term.grade("halves", "more"), "automatic", 1), STALE),
        (lambda term: write(term.output / "more.ipynb", SECOND + [cell("x = 1")]), STALE),  # noqa: RUF005
    ],
)
def test_plain_nbgrader_gives_0_for_one_absent_notebook(term, change, expected):
    term.release(SECOND, "more")
    mark_as(term, "plain")
    term.plain_autograde("more", halves=0)
    change(term)
    assert term.outcome() == expected


def test_our_0_for_an_absent_notebook_is_held_and_can_go_stale(term):
    term.release(SECOND, "more")
    mark_as(term, "ours")
    term.autograde(unread(Status.MISSING, halves=0), "more")
    assert term.outcome() == ("held", None)
    term.rows["ann"]["more"].flagged = False
    assert term.outcome() == FINAL
    (term.output / "more.ipynb").unlink()
    assert term.outcome() == STALE


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (work(why=f"Yes.\n{WHY.source}"), work(why=f"No.\n{WHY.source}")),
        ([SETUP, TEST, work()[1], work()[3]], work()),
    ],
    ids=["answer above the placeholder", "cells reordered"],
)
def test_a_small_resubmission_is_noticed_after_plain_nbgrader(term, first, second):
    term.hand_in(first)
    term.plain_autograde(doubles=4, why=2)
    assert term.outcome() == FINAL
    term.hand_in(second)
    assert term.outcome() == STALE
