"""Give each student a case of their own, and never change one that has been given."""

import csv
import io
import random
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from course.classroom.folder import CourseFolder
from course.classroom.marks import StudentMark, read_marks
from course.classroom.sheets import read_roster
from course.tables import read_sheet
from grader.checks import course_seed
from grader.checks.cases import CASES_FILE, count_cases
from grader.standing import Standings, Status, as_text
from grader.standing.case_list import CaseList

# Those of a file for `nbgrader db student import`.
_NBGRADER_COLUMNS = {"id", "first_name", "last_name", "email", "lms_user_id", ""}


def assign_cases(course: CourseFolder, lab: str, roster: Path | None) -> tuple[bytes, list[str]]:
    """Add the students who have no case to the course's list. Returns it as CSV, and notes."""
    if CASES_FILE not in course.files(lab):
        raise ValueError(f"{lab} has no cases. If it should, run `nbgrader generate_assignment`.")
    count, listed = count_cases(course.path("source", ".", lab)), CaseList(course.root, lab)
    listed.require_within(count)
    known = read_marks(course, lab).marks
    people = _people_in(roster, known, listed) if roster else [[one.student] for one in known]
    new = {} if listed.exists else _already_marked(course, lab)
    if not (people or new or listed.exists):
        raise ValueError(
            "The course has no students yet. Pass a Canvas export, a Moodle worksheet, "
            "or a CSV file with one column, id."
        )

    # In a random order, so that a student's place in the class list says nothing about their case.
    order = random.Random(f"{course_seed(course.root)} {lab}").sample(range(1, count + 1), count)
    taken = {*listed.cases.values(), *new.values()}
    free = (case for case in order if case not in taken)
    for ids in people:
        given = [new.get(id) or listed.of(id) for id in ids if id in new or id in listed]
        case = given[0] if given else next(free, None)
        if not (given or case):
            raise ValueError(f"{lab} has only {count} cases, which is too few for this class.")
        new |= {id: case for id in ids if id not in new and id not in listed}
    _append(listed, new)
    listed = CaseList(course.root, lab)

    text = io.StringIO()
    rows = [(as_text(student), case) for student, case in listed.cases.items()]
    csv.writer(text, lineterminator="\n").writerows([("student", "case"), *rows])
    notes = listed.notes_on_sharing(listed.cases)
    if blank := [student for student, case in listed.cases.items() if not case]:
        notes.append(f"Enter the case that you gave to {', '.join(blank)}.")
    notes.append(f"Added {len(new):,} to {listed.path}, which lists {len(rows):,} students.")
    return text.getvalue().encode(), notes


def _people_in(path: Path, known: list[StudentMark], listed: CaseList) -> list[list[str]]:
    """For each person in a roster, the ids under which they are or will be known in the course."""
    sheet = read_sheet(path, expect=["id", "Identifier"])
    if {name.lower() for name in sheet.names} <= _NBGRADER_COLUMNS:
        return [[id] for row in sheet.body if (id := sheet.cell(row, sheet.find("id")))]
    roster = read_roster(path)
    matched, _ = roster.match([one.submitter for one in known])
    # Canvas's id stays with a person whose name changes.
    renamed = defaultdict(list)
    for student in listed.cases if roster.platform == "Canvas" else []:
        renamed[student.rpartition("_")[2]].append(student)
    people = []
    for row in roster.students:
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", row.name))
        as_collected = "_".join([*words, row.platform_id])
        ids = [*renamed[row.platform_id], *(one.student for one in matched.get(row, []))]
        people.append(ids or [as_collected])
    return people


def _already_marked(course: CourseFolder, lab: str) -> dict[str, int | None]:
    """Work that was marked before there was a list keeps its case, unless it is held."""
    with course.gradebook() as connection:
        standings = Standings(course, connection, lab)
    cases = {}
    for student in sorted(standings.rows):
        marked_on = [one.record.case for one in standings.notebooks(student)]
        is_held = standings.of(student).status == Status.HELD
        cases[student] = None if is_held else next(filter(None, marked_on), None)
    return cases


def _append(listed: CaseList, cases: dict[str, int | None]) -> None:
    """Add rows at the end, which leaves the instructor's edits as they are."""
    ends_a_line = not listed.exists or listed.path.read_bytes().endswith((b"\n", b"\r"))
    with listed.path.open("a", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, listed.header, delimiter=listed.separator)
        file.write("" if ends_a_line else "\r\n")
        if not listed.exists:
            writer.writeheader()
        writer.writerows({"student": as_text(who), "case": case} for who, case in cases.items())
