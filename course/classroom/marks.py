"""A class's marks for one lab: each submission's standing, with who handed it in."""

from dataclasses import dataclass, field

from course.classroom.folder import CourseFolder
from course.classroom.receipts import Receipt, came_from_moodle, read_receipts
from grader.standing import Standing, Standings, separate_shared_notes
from grader.standing.gradebook import StudentRow, read_students


@dataclass(frozen=True)
class Submitter:
    """A student or a group, for a sheet. `total` is None unless it is final; `status` says why."""

    student: str
    receipt: Receipt | None = None
    lms_user_id: str = ""
    email: str = ""
    total: float | None = None
    status: str = ""


@dataclass(kw_only=True)
class StudentMark(Standing):
    student: str
    entry: StudentRow
    has_submitted: bool
    receipt: Receipt | None

    @property
    def submitter(self) -> Submitter:
        ids = self.entry.lms_user_id, self.entry.email
        return Submitter(self.student, self.receipt, *ids, self.final_total, self.status)


@dataclass(frozen=True)
class ClassMarks:
    lab: str
    parts: dict[str, float]
    marks: list[StudentMark]
    warnings: list[str] = field(default_factory=list)

    @property
    def max_points(self) -> float:
        return sum(self.parts.values())

    def notes(self) -> list[str]:
        """A line for each student whose number is absent, or needs explaining, and the warnings."""
        lines = [
            f"{mark.student}: {mark.status}. {' '.join(mark.notes)}".strip()
            for mark in self.marks
            if mark.needs_person or mark.notes
        ]
        return lines + self.warnings


def read_marks(course: CourseFolder, lab: str) -> ClassMarks:
    with course.gradebook() as connection:
        standings = Standings(course, connection, lab)
        entries = dict.fromkeys(standings.submitters, StudentRow()) | read_students(connection)
    receipts, marks = read_receipts(course, lab), []
    for student, entry in sorted(entries.items()):
        has_submitted = student in standings.submitters
        if not has_submitted and came_from_moodle(course.path("submitted", student, lab)):
            # Moodle numbers its students afresh for each lab: this id is another lab's.
            continue
        standing, receipt = standings.of(student), receipts.get(student)
        if receipt and receipt.late:
            standing.notes.insert(0, f"{receipt.platform} flags it as late.")
        marks.append(
            StudentMark(
                **vars(standing),
                student=student,
                entry=entry,
                has_submitted=has_submitted,
                receipt=receipt,
            )
        )
    shared, own = separate_shared_notes({m.student: m.notes for m in marks if m.has_submitted})
    for mark in marks:
        mark.notes = own.get(mark.student, mark.notes)
    warnings = [*shared, *standings.lab.unreleased_edits(), *_notes_on_cases(standings)]
    return ClassMarks(lab, standings.parts, marks, warnings)


def _notes_on_cases(standings: Standings) -> list[str]:
    """Who shares a case, and who has one but has handed in nothing."""
    listed, students = standings.lab.cases, sorted(standings.submitters)
    notes, used = listed.notes_on_sharing(students), {None, *map(listed.of, students)}
    absent = [student for student, case in listed.cases.items() if case not in used]
    if absent:
        notes.append(f"Nothing was handed in for the cases of {', '.join(absent)}.")
    return notes


def format_points(points: float | None) -> str:
    return "" if points is None else f"{points:z.2f}".rstrip("0").rstrip(".")
