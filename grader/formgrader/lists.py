"""The data behind Formgrader's lists, with each submission's standing as it is now."""

from functools import cache
from typing import Any

from nbgrader.apps import NbGraderAPI

from grader.standing import CourseLayout, Standing, Standings, Status

Row = dict[str, Any]
_SCORES = ("score", "code_score", "written_score", "task_score")


class StandingAPI(NbGraderAPI):
    """What waits for a person is flagged, and a mark that the sheet withholds has no number."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # nbgrader's methods call one another, and only the outermost needs the standings.
        self._plain = NbGraderAPI(*args, **kwargs)
        self._standings = cache(self._read_standings)  # Each request gets a new instance.

    def get_submission(self, assignment_id: str, student_id: str, **known: Any) -> Row:
        row = self._plain.get_submission(assignment_id, student_id, **known)
        return _named(self._with_standing(assignment_id, row), "student")

    def get_submissions(self, assignment_id: str) -> list[Row]:
        rows = self._plain.get_submissions(assignment_id)
        return [_named(self._with_standing(assignment_id, row), "student") for row in rows]

    def get_notebook_submissions(self, assignment_id: str, notebook_id: str) -> list[Row]:
        rows = self._plain.get_notebook_submissions(assignment_id, notebook_id)
        return [self._with_standing(assignment_id, row) for row in rows]

    def get_student_notebook_submissions(self, student_id: str, assignment_id: str) -> list[Row]:
        rows = self._plain.get_student_notebook_submissions(student_id, assignment_id)
        return [self._with_standing(assignment_id, row) for row in rows]

    def get_students(self) -> list[Row]:
        return [self._with_total(row) for row in self._plain.get_students()]

    def get_student(self, student_id: str, submitted: set[str] | None = None) -> Row | None:
        row = self._plain.get_student(student_id, submitted)
        return row and self._with_total(row)

    def _read_standings(self, lab: str) -> Standings:
        layout = CourseLayout.of(self.coursedir)
        with layout.gradebook() as connection:
            return Standings(layout, connection, lab)

    def _standing(self, lab: str, student: str) -> Standing:
        try:
            return self._standings(lab).of(student)
        except ValueError as damage:  # The list must still open.
            return Standing(Status.NOT_MARKED, [str(damage)])

    def _with_standing(self, lab: str, row: Row) -> Row:
        standing = self._standing(lab, row["student"])
        is_withheld = standing.total is None and row.get("submitted", True)
        row["standing"] = {"is_withheld": is_withheld, **vars(standing)}
        if is_withheld and row.get("autograded", True):
            row |= dict.fromkeys(_SCORES, "none")  # The page shows this as NaN.
            row |= {"flagged": True, "autograded": standing.status != Status.NOT_MARKED}
        return row

    def _with_total(self, row: Row) -> Row:
        labs = CourseLayout.of(self.coursedir).labs()
        row["score"] = sum(self._standing(lab, row["id"]).final_total or 0.0 for lab in labs)
        return _named(row, "id")


def _named(row: Row, id: str) -> Row:
    """Formgrader writes "None" for a name that is not set."""
    first, last = row["first_name"], row["last_name"]
    return row | {"first_name": first or "", "last_name": last or ("" if first else row[id])}
