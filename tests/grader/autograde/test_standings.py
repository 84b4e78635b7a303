"""A mark belongs to one submission under one version of the lab."""

import json
import re
import shutil
from pathlib import Path

import pytest

WRONG = "def double(x): return x"
STALE, HELD, DONE = ("not marked", None), ("held", None), ("marked", 8.5)


def test_a_written_answer_waits_and_its_hand_mark_reaches_the_sheet(term):
    term.hand_in()
    assert term.standing() == STALE
    assert "1 needs manual marks" in term.autograde()
    assert (term.standing(), term.formgrader()) == (("needs manual marks", None), (False, {"why"}))
    term.mark_by_hand("why", 2.5)
    assert term.standing() == DONE


def test_lowered_points_leave_a_blank_until_the_lab_is_marked_again(marked):
    marked.set_points("doubles", 1)
    marked.release()
    assert marked.standing() == STALE
    assert "points have changed since marking. Run `nbgrader autograde hw`" in marked.notes
    marked.autograde()
    assert marked.standing() == ("marked", 5.5)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda term: term.write("source/hw/data.csv", "1"), "files have changed"),
        (lambda term: term.write("grading/seed", "1"), "seed has changed"),
        (
            lambda term: (term.cells.insert(0, term.cell("", "x = 1")), term.release()),
            "notebook has",
        ),
        (
            lambda term: term.write("submitted/ann_11/hw/hw.ipynb", term.notebook() + " "),
            "It has changed",
        ),
        (lambda term: shutil.rmtree(term.root / "autograded"), "are gone"),
        (lambda term: term.sql("UPDATE grade SET auto_score = 1"), "no longer holds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_whatever_could_change_a_mark_makes_it_stale_and_spares_the_hand_mark(
    marked, change, reason
):
    change(marked)
    assert marked.standing() == STALE
    assert reason in marked.notes
    marked.autograde()
    assert marked.standing()[1] == 8.5


def test_what_cannot_change_a_mark_leaves_it_alone(marked):
    marked.release()
    marked.write("submitted/ann_11/hw/.ipynb_checkpoints/hw-checkpoint.ipynb", "{}")
    marked.write("source/hw/.DS_Store", "")
    marked.sql("UPDATE assignment SET duedate = '2027-01-01 00:00:00.000000'")
    marked.root = Path(shutil.move(marked.root, marked.root.with_name("moved")))
    assert marked.standing() == DONE
    assert "1 unchanged" in marked.autograde()


def test_other_limits_are_a_reason_to_mark_again_but_not_to_withhold(marked):
    marked.configure("c.Grader.call_seconds = 7")
    assert marked.standing() == DONE
    assert "1 marked" in marked.autograde()


def test_an_edit_that_was_not_released_does_not_count_and_is_pointed_out(marked):
    marked.set_points("doubles", 1)
    marked.find("halves")["source"] = "assert False"
    marked.save_source()
    assert "edits that do not count yet (doubles, halves)" in marked.autograde()
    assert marked.standing() == DONE
    assert "nbgrader generate_assignment hw --force" in marked.notes


@pytest.mark.parametrize(("points", "confirmed"), [(2, 2), (8, 3)])
def test_an_override_is_held_when_its_parts_points_change(marked, points, confirmed):
    marked.mark_by_hand("doubles", 3)
    marked.set_points("doubles", points)
    marked.release()
    assert "ann_11, held: doubles: 3 was given by hand, but that was out of 4" in marked.autograde()
    assert (marked.standing(), marked.formgrader()) == (HELD, (True, {"doubles"}))
    marked.mark_by_hand("doubles", confirmed)
    assert marked.standing() == ("marked", 4.5 + confirmed)
    assert "1 unchanged" in marked.autograde()
    assert marked.formgrader() == (False, set())


def test_a_hand_mark_above_the_maximum_is_held_but_extra_credit_counts(marked):
    marked.mark_by_hand("doubles", 7)
    assert marked.standing() == HELD
    marked.mark_by_hand("doubles", 4, extra=3)
    assert marked.standing() == ("marked", 11.5)


@pytest.mark.parametrize(
    ("answers", "held"),
    [
        ({"double": WRONG, "why": None}, {"why"}),
        ({"double": WRONG, "why": "For another reason."}, {"why"}),
        ({}, {"doubles"}),
        ({"double": "def double(x): return 0"}, {"doubles"}),
        ({"double": WRONG, "half": "def half(x): return 0.5 * x"}, set()),
    ],
)
def test_a_resubmission_holds_the_hand_marks_of_the_answers_that_changed(term, answers, held):
    term.hand_in(double=WRONG)
    term.autograde()
    term.mark_by_hand("why", 2.5)
    term.mark_by_hand("doubles", 1)
    term.hand_in(**answers)
    assert term.standing() == STALE
    for force in (False, True):
        term.autograde(force)
        assert term.standing() == (HELD if held else ("marked", 5.5))
        assert term.formgrader() == (bool(held), held)
    assert term.column("manual_score") == {"doubles": 1, "halves": None, "why": 2.5}
    term.mark_by_hand("why", 2.5)
    term.mark_by_hand("doubles", 1)
    term.autograde(force=True)
    assert (term.standing(), term.formgrader()) == (("marked", 5.5), (False, set()))


def test_an_answer_includes_the_cells_added_below_it_and_the_students_other_files(marked):
    marked.hand_in("ann_11", marked.cell("", "No, not because.", "markdown"))
    marked.autograde()
    assert marked.standing() == HELD
    marked.hand_in()
    marked.autograde()
    assert marked.standing() == DONE
    marked.write("submitted/ann_11/hw/figure.svg", "<svg/>")
    marked.autograde()
    assert marked.standing() == HELD


def test_code_that_is_marked_by_hand_includes_what_it_shows(term):
    term.cells[4] = term.cell("why", "", solution=True, points=3)
    term.release()
    term.hand_in(why="print(double(3))")
    term.autograde()
    term.mark_by_hand("why", 2.5)
    for double, standing in [("def double(x): return x + x", DONE), ("double = lambda x: 4", HELD)]:
        term.hand_in(why="print(double(3))", double=double)
        term.autograde()
        assert term.standing() == standing


def test_an_override_is_held_when_a_mended_test_gives_another_mark(marked):
    marked.mark_by_hand("halves", 1)
    marked.find("halves")["source"] = "assert half(4) == 3"
    marked.release()
    assert "its automatic mark has since become 0" in marked.autograde()
    marked.mark_by_hand("halves", None)
    assert marked.standing() == ("marked", 6.5)


def test_extra_credit_alone_is_a_hand_mark_too(marked):
    marked.mark_by_hand("doubles", None, extra=1)
    marked.hand_in(double=WRONG)
    assert "doubles: 1 extra credit was given by hand" in marked.autograde()
    assert marked.standing() == HELD


def test_a_script_that_changes_a_held_mark_confirms_it(marked):
    marked.hand_in(why="Otherwise.")
    marked.autograde()
    marked.sql("UPDATE grade SET manual_score = 1 WHERE manual_score = 2.5")
    assert marked.standing() == ("marked", 7)


def test_force_with_nothing_changed_leaves_hand_marked_work_done(marked):
    marked.mark_by_hand("doubles", 3)
    assert "1 marked" in marked.autograde(force=True)
    assert (marked.standing(), marked.formgrader()) == (("marked", 7.5), (False, set()))


@pytest.mark.parametrize(("name", "status"), [("hw.ipynb", "unreadable"), ("hw.pdf", "missing")])
def test_work_that_cannot_be_run_has_no_number_until_it_is_marked_wholly_by_hand(
    term, name, status
):
    term.collect("ann_11", "%PDF", name)
    assert "need a person to look: ann_11" in term.autograde(student_id="ann_11")
    assert term.standing() == (status, None)
    assert term.formgrader() == (True, {"doubles", "halves", "why"})
    term.mark_by_hand("doubles", 4)
    assert term.standing() == (status, None)
    assert "partly marked by hand. Mark these in Formgrader: halves, why." in term.notes
    term.mark_by_hand("halves", 0)
    term.mark_by_hand("why", 1)
    assert term.standing() == ("marked by hand", 5)
    term.autograde(force=True)
    assert (term.standing(), term.formgrader()) == (("marked by hand", 5), (False, set()))
    term.collect("ann_11", "%PDF, improved", name)
    term.autograde()
    assert term.standing() == HELD


def test_a_damaged_resubmission_points_to_the_earlier_work_and_its_mark(marked):
    for damaged in ("{", "{{"):
        marked.collect("ann_11", damaged)
        assert "An earlier submission had 8.5 of 9 points" in marked.autograde()
    assert marked.standing() == ("unreadable", None)
    notebook, files = re.search(
        r"notebook is (\S+)\. Its files are in (\S+)\.", marked.notes
    ).groups()
    assert "Because." in (marked.root / notebook).read_text()
    shutil.copy(marked.root / files / "hw.ipynb", marked.root / "submitted/ann_11/hw")
    marked.autograde()
    assert (marked.standing(), marked.formgrader()) == (DONE, (False, set()))
    assert "earlier" not in marked.notes


@pytest.fixture
def doubtful(term):
    """`halves` ends in more than its points, so the grader cannot be sure of its mark."""
    term.find("halves")["source"] = "half(40)"
    term.release()
    term.hand_in(why=None)
    term.autograde()
    return term


def test_a_doubtful_mark_is_blank_and_flagged_until_a_person_gives_it(doubtful):
    assert doubtful.standing() == HELD
    flagged, highlighted = doubtful.formgrader()
    assert flagged
    assert "halves" in highlighted
    assert "doubles" not in highlighted
    for part in highlighted:
        doubtful.mark_by_hand(part, 1 if part == "halves" else None)
    assert doubtful.standing() == ("marked", 5)
    doubtful.autograde(force=True)
    assert (doubtful.standing(), doubtful.formgrader()) == (("marked", 5), (False, set()))


def test_marking_an_unreadable_notebook_by_hand_settles_no_doubt_about_another(doubtful):
    doubtful.save_source("second", [doubtful.cell("two", "assert True", points=1)])
    doubtful.release()
    doubtful.write("submitted/ann_11/hw/second.ipynb", "{")
    doubtful.autograde()
    assert doubtful.standing() == ("unreadable", None)
    doubtful.mark_by_hand("two", 1)
    assert doubtful.standing() == HELD


def test_lifting_the_flag_accepts_doubtful_marks_for_that_submission_alone(term):
    term.save_source("second", [term.cell("two", "assert True", points=1)])
    term.release()
    term.hand_in(why=None)
    term.autograde()
    assert term.standing() == HELD
    assert "No file is or resembles second.ipynb" in term.notes
    term.sql("UPDATE submitted_notebook SET flagged = 0")
    assert term.standing() == ("marked", 6)
    term.autograde(force=True)
    assert (term.standing(), term.formgrader()) == (("marked", 6), (False, set()))
    term.hand_in(why=None, double=WRONG)
    term.autograde()
    assert term.standing() == HELD


def test_a_persons_own_flag_holds_the_mark_and_outlasts_marking(marked):
    marked.sql("UPDATE submitted_notebook SET flagged = 1")
    for force in (False, True):
        marked.autograde(force)
        assert (marked.standing(), marked.formgrader()) == (HELD, (True, set()))
    marked.sql("UPDATE submitted_notebook SET flagged = 0")
    assert marked.standing() == DONE


@pytest.mark.parametrize(
    "folders", [["submitted"], ["submitted", "autograded", "grading/records/hw"]]
)
def test_a_removed_folder_is_missing_and_its_marks_return_with_it(marked, folders):
    marked.hand_in("bob_12")
    for folder in folders:
        (marked.root / folder / "ann_11").rename(marked.root / folder / ".ann")
    marked.autograde()
    assert marked.standing() == ("missing", None)
    assert "folder of submitted files is gone" in marked.notes
    for folder in folders:
        (marked.root / folder / ".ann").rename(marked.root / folder / "ann_11")
    assert marked.standing() == DONE


@pytest.mark.parametrize("step", range(5))
def test_a_run_killed_at_any_step_of_saving_leaves_a_true_status(marked, step):
    marked.hand_in(why="Otherwise.")
    marked.collect("bob_12", "{")
    for student in marked.students:
        with marked.killed_at(step - (student == "bob_12")):
            marked.autograde(succeeds=False, student_id=student)
        assert marked.standing(student) == STALE
    marked.autograde()
    assert (marked.standing(), marked.formgrader()) == (HELD, (True, {"why"}))
    assert marked.standing("bob_12") == ("unreadable", None)


@pytest.mark.parametrize("step", range(1, 6))
def test_a_killed_forced_run_costs_no_hand_mark(marked, step):
    with marked.killed_at(step):
        marked.autograde(force=True, succeeds=False)
    assert marked.standing() in (DONE, STALE)
    assert "1 marked" in marked.autograde()
    assert marked.standing() == DONE


def test_marking_one_student_leaves_the_others_stale(marked):
    marked.hand_in("bob_12", why=None)
    marked.autograde()
    marked.set_points("halves", 1)
    marked.release()
    marked.autograde(student_id="bob_12")
    assert marked.sheet() == {"ann_11": None, "bob_12": 5}


def test_the_late_penalty_follows_due_date_extension_and_hand_marks(term):
    term.configure("c.LateSubmissionPlugin.penalty_method = 'zero'")
    term.hand_in()
    term.write("submitted/ann_11/hw/timestamp.txt", "2027-01-02 10:00:00 UTC")
    term.autograde()
    term.mark_by_hand("why", 2.5)
    assert term.standing() == DONE
    for change, total in [
        (lambda: term.sql("UPDATE assignment SET duedate = '2027-01-01 00:00:00.000000'"), 0),
        (lambda: term.mark_by_hand("why", 3), 0),
        (
            lambda: term.sql(
                "UPDATE submitted_assignment SET extension = '1970-01-03 00:00:00.000000'"
            ),
            9,
        ),
    ]:
        change()
        assert term.standing() == STALE
        assert "late penalty" in term.notes
        term.autograde()
        assert term.standing() == ("marked", total)


def test_what_a_person_has_set_survives_new_points(term):
    term.configure("c.LateSubmissionPlugin.penalty_method = 'zero'")
    term.sql("UPDATE assignment SET duedate = '2027-01-01 00:00:00.000000'")
    term.hand_in()
    term.write("submitted/ann_11/hw/timestamp.txt", "2027-01-02 10:00:00 UTC")
    term.autograde()
    term.sql("UPDATE submitted_notebook SET late_submission_penalty = 1")
    term.sql("UPDATE comment SET manual_comment = 'Well put.'")
    term.mark_by_hand("why", 2, extra=1)
    assert term.standing() == ("marked", 8)
    term.set_points("doubles", 8)
    term.release()
    term.autograde()
    assert term.standing() == ("marked", 12)
    assert set(term.sql("SELECT manual_comment FROM comment")) == {("Well put.",)}


def test_plain_nbgrader_in_between(marked):
    marked.hand_in(why="Otherwise.", double=WRONG)
    marked.autograde(force=True, plain=True)
    assert marked.standing() == HELD
    marked.autograde()
    assert marked.standing() == HELD
    marked.autograde(force=True, plain=True)
    marked.mark_by_hand("why", 1)
    marked.sql("UPDATE submitted_notebook SET flagged = 0")
    assert marked.standing() == ("marked", 3)

    marked.set_points("halves", 1)
    marked.release()
    assert marked.standing() == STALE
    marked.set_points("halves", 2)
    marked.release()
    assert marked.standing() == ("marked", 3)
    marked.hand_in(why="Otherwise.")
    assert marked.standing() == STALE
    assert "autograde hw --force" in marked.notes
    marked.autograde()
    assert marked.standing() == ("marked", 7)


def test_the_export_keeps_nbgraders_columns_and_its_zero_for_no_submission(marked):
    marked.sql("INSERT INTO student (id, last_name, first_name) VALUES ('cy', 'Doe, Jr', '=1')")
    rows = marked.export()
    assert ",".join(rows["cy"]) == (
        "assignment,duedate,timestamp,student_id,last_name,first_name,email,"
        "raw_score,late_submission_penalty,score,max_score,status"
    )
    assert list(rows["cy"].values())[4:] == [
        "Doe, Jr",
        "'=1",
        "",
        "0.0",
        "0.0",
        "0.0",
        "9.0",
        "missing",
    ]
    assert list(rows["ann_11"].values())[7:] == ["8.5", "0.0", "8.5", "9.0", "marked"]


def test_the_report_shows_the_same_standing(marked):
    marked.hand_in(why=None)
    marked.autograde()
    page = Path(marked.calcourse("report", "hw").stdout.strip()).read_text()
    assert "why: 2.5 was given by hand, but the answer has changed since" in page
    assert "8.5" not in re.sub(r"<(style|svg).*?</\1>", "", page, flags=re.DOTALL)


def test_a_marked_notebook_with_a_panel_is_a_valid_notebook(marked):
    import nbformat

    marked.collect("ann_11", "{")
    marked.autograde()
    nbformat.validate(json.loads((marked.root / "autograded/ann_11/hw/hw.ipynb").read_bytes()))


def test_in_a_shared_course_a_colleague_can_write_the_records(term):
    term.configure("c.CourseDirectory.groupshared = True")
    shutil.rmtree(term.root / "grading")
    term.release()
    term.hand_in()
    term.autograde()
    assert all(path.stat().st_mode & 0o020 for path in (term.root / "grading").rglob("*"))


@pytest.mark.parametrize("records", ["kept", "lost"])
@pytest.mark.parametrize("backed_up", ["before the resubmission", "while held"])
def test_an_old_gradebook_passes_no_hand_mark_on_to_a_new_answer(marked, records, backed_up):
    gradebook, backup = marked.root / "gradebook.db", marked.root / "backup.db"
    shutil.copy(gradebook, backup)
    marked.hand_in(why="Otherwise.")
    marked.autograde()
    if backed_up == "while held":
        shutil.copy(gradebook, backup)
    marked.mark_by_hand("why", 1)
    marked.autograde(force=True)
    shutil.copy(backup, gradebook)
    if records == "lost":
        shutil.rmtree(marked.root / "grading")
    assert marked.standing() == STALE
    marked.autograde()
    assert marked.standing() == HELD
    assert "why: 2.5 was given by hand, but it may be for an earlier submission" in marked.notes


def test_a_note_that_most_of_the_class_shares_is_given_once(term):
    for number in range(4):
        notebook = json.loads(term.notebook(why=None))
        notebook["cells"][1]["source"] = "# Edited"
        notebook["cells"][:0] = [term.cell("", "exit()" if number == 3 else "pass")] * number
        term.write(f"submitted/s{number}/hw/hw.ipynb", json.dumps(notebook))
    report = Path(term.root, "hw-report.html")
    said = [term.autograde(), term.calcourse("grades", "hw").stderr]
    term.calcourse("report", "hw")
    for text in [*said, report.read_text()]:
        assert text.count("had been changed") == 1
        assert "4 of 4 submissions: The cell (doubles) had been changed" in text
        assert "calls exit()" in text
    assert not any(f"s{number}" in text for number in range(3) for text in said)
