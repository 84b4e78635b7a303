"""Find answers that are more alike than independent correct answers would be."""

from typing import Any

from course.classroom.copies.answers import Answer, Answers, read_answers
from course.classroom.copies.matching import MAX_SUBMISSIONS, Match, find_matches
from course.classroom.folder import CourseFolder
from course.classroom.marks import ClassMarks

__all__ = ["Answer", "Answers", "Match", "find_matches", "read_answers", "similar_answers"]


def similar_answers(course: CourseFolder, marks: ClassMarks) -> dict[str, Any]:
    """For the report: the matching pairs and their answers as marked, or why there are none."""
    students = [mark.student for mark in marks.marks if mark.has_submitted]
    if len(students) > MAX_SUBMISSIONS:
        return {"why_none": f"Over {MAX_SUBMISSIONS:,} submissions are not compared."}
    solution, blank = (read_answers(course.path(s, ".", marks.lab)) for s in ("source", "release"))
    if not blank:
        return {"why_none": "Nothing was compared, as the release has no answer cells."}
    submissions = {one: read_answers(course.path("autograded", one, marks.lab)) for one in students}
    pairs: dict[frozenset[str | None], Match] = {}
    for match in find_matches(submissions, solution, blank):
        pairs.setdefault(frozenset([match.student, match.other]), match)
    if not pairs:
        return {"why_none": "None are more alike than independent answers would be."}
    answers = submissions | {None: solution}
    return {"matches": list(pairs.values()), "answers": answers, "parts": len(blank)}
