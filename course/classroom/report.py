"""One page on how a class did."""

from collections import Counter, defaultdict
from statistics import fmean, median

from course.classroom.copies import similar_answers
from course.classroom.folder import CourseFolder
from course.classroom.marks import ClassMarks, StudentMark, format_points
from course.output.page import render

_STUDENTS_SHOWN = 8
_NOTE_LENGTH = 1_000


def report_page(course: CourseFolder, marks: ClassMarks) -> str:
    statuses = Counter(mark.status for mark in marks.marks).most_common()
    return render(
        "classroom/report.html",
        marks=marks,
        statuses=[f"{count:,} {status}" for status, count in statuses],
        waiting=[_student_row(mark) for mark in marks.marks if mark.needs_person],
        spread=_spread(marks),
        mistakes=_mistakes(marks.marks),
        similar=similar_answers(course, marks),
        noted=[_student_row(mark) for mark in marks.marks if mark.notes and not mark.needs_person],
    )


def _student_row(mark: StudentMark) -> list[str]:
    name = f"{mark.student}\n{mark.entry.name}".strip()
    notes = "\n".join(note[:_NOTE_LENGTH] for note in mark.notes)
    return [name, mark.status, format_points(mark.total), notes]


def _spread(marks: ClassMarks) -> list[list[object]]:
    totals = [mark.total for mark in marks.marks if mark.total is not None]
    rows = [
        _spread_row(part, most, [mark.points[part] for mark in marks.marks if part in mark.points])
        for part, most in marks.parts.items()
    ]
    return [*rows, _spread_row("Total", marks.max_points, totals)] if totals else []


def _spread_row(part: str, most: float, points: list[float]) -> list[object]:
    figures = [format_points(f(points)) if points else "" for f in (fmean, median, min)]
    # The histogram's bars are a tenth of the marks wide, and the last is for full marks alone.
    tenths = Counter(min(max(int(10 * one / most + 1e-9), 0), 10) for one in points if most)
    return [part, format_points(most), len(points), *figures, tenths or ""]


def _mistakes(marks: list[StudentMark]) -> list[list[object]]:
    students = defaultdict(list)
    for mark in marks:
        for part, mistakes in mark.mistakes.items():
            for mistake in dict.fromkeys(mistakes):
                students[part, mistake].append(mark.student)
    return [
        [mistake, part, len(who), _some(who)]
        for (part, mistake), who in sorted(students.items(), key=lambda item: -len(item[1]))
    ]


def _some(students: list[str]) -> str:
    more = len(students) - _STUDENTS_SHOWN
    return ", ".join(students[:_STUDENTS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
