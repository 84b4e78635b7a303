"""The one module that knows the tables of nbgrader's gradebook.

nbgrader's own API takes seconds to import, and cannot save a submission in one transaction.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, DateTime, Interval, bindparam, column, insert, table, text

from grader.notebook.cells import Cell

_CELLS = """
SELECT notebook.id, base_cell.id, base_cell.name, base_cell.type,
       COALESCE(grade_cells.max_score, task_cells.max_score)
FROM notebook JOIN base_cell ON base_cell.notebook_id = notebook.id
LEFT JOIN grade_cells ON grade_cells.id = base_cell.id
LEFT JOIN task_cells ON task_cells.id = base_cell.id
WHERE notebook.assignment_id = :lab
"""
_SOURCES = """
SELECT notebook.id, source_cell.name, cell_type, source, locked, checksum
FROM notebook JOIN source_cell ON source_cell.notebook_id = notebook.id
WHERE notebook.assignment_id = :lab ORDER BY source_cell.name
"""
# The joins name both columns of nbgrader's unique keys, which are its only indexes.
_SUBMITTED = """
FROM submitted_assignment handed
JOIN assignment ON assignment.id = handed.assignment_id
JOIN notebook ON notebook.assignment_id = handed.assignment_id
JOIN submitted_notebook marked ON marked.notebook_id = notebook.id
    AND marked.assignment_id = handed.id
"""
_NOTEBOOKS = f"""
SELECT student_id, notebook.name, marked.id, flagged, late_submission_penalty,
       timestamp, duedate, extension {_SUBMITTED}
"""
_GRADES = f"""
SELECT marked.id, cell_id, auto_score, manual_score, extra_credit, needs_manual_grade, grade.id
{_SUBMITTED}JOIN base_cell ON base_cell.notebook_id = notebook.id
JOIN grade ON grade.cell_id = base_cell.id AND grade.notebook_id = marked.id
"""
_COMMENTS = """
SELECT comment.notebook_id, base_cell.name, COALESCE(manual_comment, auto_comment)
FROM comment JOIN base_cell ON base_cell.id = comment.cell_id
JOIN notebook ON notebook.id = base_cell.notebook_id
WHERE notebook.assignment_id = :lab AND COALESCE(manual_comment, auto_comment) != ''
"""
_SET_TIME = text(
    "UPDATE submitted_assignment SET timestamp = COALESCE(:time, timestamp) "
    "WHERE assignment_id = :lab AND student_id = :student"
).bindparams(bindparam("time", type_=DateTime))
_SET_NOTEBOOK = text(
    "UPDATE submitted_notebook SET flagged = :flagged, late_submission_penalty = :penalty "
    "WHERE id = :row"
)
_SET_GRADE = text(
    "UPDATE grade SET id = :id, auto_score = :automatic, needs_manual_grade = :highlighted "
    "WHERE cell_id = :cell AND notebook_id = :row"
)
_SET_COMMENT = text(
    "UPDATE comment SET auto_comment = :comment WHERE cell_id = :cell AND notebook_id = :row"
)
_SET_NAME = text(
    "UPDATE student SET last_name = :name, first_name = '' "
    "WHERE id = :id AND last_name IS NULL AND first_name IS NULL"
)


@dataclass(frozen=True)
class GradedCell:
    id: str
    name: str
    max_points: float


@dataclass
class NotebookRow:
    """A notebook of the lab as last released. `cells` has those that carry an nbgrader id."""

    id: str
    name: str
    cells: dict[str, Cell] = field(default_factory=dict)
    parts: list[GradedCell] = field(default_factory=list)
    commented: dict[str, str] = field(default_factory=dict)  # Ids of cells with a comment box.


@dataclass
class GradeRow:
    automatic: float | None = None
    manual: float | None = None
    extra_credit: float | None = None
    highlighted: bool = True  # nbgrader's `needs_manual_grade`; saving in Formgrader clears it.
    id: str = ""

    @property
    def is_by_hand(self) -> bool:
        return self.manual is not None or bool(self.extra_credit)

    @property
    def points(self) -> float | None:
        score = self.automatic if self.manual is None else self.manual
        return None if score is None else score + (self.extra_credit or 0.0)


@dataclass
class SubmittedRow:
    """A student's notebook. `grades` goes by the key of the cell, and `id` is empty if it is new."""

    id: str = ""
    flagged: bool = False
    penalty: float | None = None
    seconds_late: float = 0.0
    grades: dict[str, GradeRow] = field(default_factory=lambda: defaultdict(GradeRow))

    @property
    def score(self) -> float:
        return round(sum(grade.points or 0.0 for grade in self.grades.values()), 9)

    @property
    def lateness(self) -> list[float]:
        """All that a rule for late work is told."""
        return [self.seconds_late, self.score if self.seconds_late else 0.0]


@dataclass(frozen=True)
class StudentRow:
    name: str = ""
    email: str = ""
    lms_user_id: str = ""


def find_lab(connection: Connection, lab: str) -> str:
    """The lab's id."""
    labs = {row.name: row.id for row in connection.execute(text("SELECT name, id FROM assignment"))}
    if lab not in labs:
        raise ValueError(
            f"The gradebook has no lab '{lab}'. It has: {', '.join(labs) or 'none'}. "
            "`nbgrader generate_assignment` adds one."
        )
    return str(labs[lab])


def read_notebooks(connection: Connection, lab_id: str) -> list[NotebookRow]:
    lab = {"lab": lab_id}
    listing = text("SELECT id, name FROM notebook WHERE assignment_id = :lab ORDER BY name")
    notebooks = {row.id: NotebookRow(row.id, row.name) for row in connection.execute(listing, lab)}
    # SQLite keeps cells in the order in which they were first released.
    order = "ORDER BY base_cell." + ("rowid" if connection.dialect.name == "sqlite" else "name")
    roles, max_points = defaultdict(set), {}
    for notebook, cell, name, role, points in connection.execute(text(_CELLS + order), lab):
        roles[notebook, name].add(role)
        if role != "SolutionCell":
            notebooks[notebook].parts.append(GradedCell(cell, name, points))
            max_points[notebook, name] = points
        if role != "GradeCell":
            notebooks[notebook].commented[name] = cell
    for notebook, name, kind, source, locked, checksum in connection.execute(text(_SOURCES), lab):
        grading = {
            "schema_version": 3,
            "grade_id": name,
            "grade": "GradeCell" in roles[notebook, name],
            "solution": "SolutionCell" in roles[notebook, name],
            "task": "TaskCell" in roles[notebook, name],
            "locked": bool(locked),
            "cell_type": kind,
            "checksum": checksum,
        }
        if (notebook, name) in max_points:
            grading["points"] = max_points[notebook, name]
        notebooks[notebook].cells[name] = Cell(kind, source, grading=grading)
    return list(notebooks.values())


def read_submissions(
    connection: Connection, lab_id: str, student: str | None = None
) -> dict[str, dict[str, SubmittedRow]]:
    """The rows of the whole class or of one student, by student and notebook."""
    where = "WHERE handed.assignment_id = :lab" + (" AND student_id = :student" if student else "")
    values = {"lab": lab_id, "student": student}
    dated = text(_NOTEBOOKS + where).columns(
        timestamp=DateTime, duedate=DateTime, extension=Interval
    )
    students: dict[str, dict[str, SubmittedRow]] = {}
    rows = {}
    for who, name, id, flagged, penalty, time, due, extension in connection.execute(dated, values):
        late = (time - due - (extension or timedelta())).total_seconds() if time and due else 0.0
        rows[id] = SubmittedRow(id, bool(flagged), penalty, max(late, 0.0))
        students.setdefault(who, {})[name] = rows[id]
    for id, cell, *marks, highlighted, key in connection.execute(text(_GRADES + where), values):
        if id in rows:  # Another process may have added it since the first query.
            automatic, manual, extra = marks
            rows[id].grades[cell] = GradeRow(automatic, manual, extra, bool(highlighted), key)
    return students


def read_comments(connection: Connection, lab_id: str) -> dict[str, dict[str, str]]:
    """The comments, by the id of the student's notebook and the name of the cell."""
    comments: dict[str, dict[str, str]] = defaultdict(dict)
    for notebook, cell, comment in connection.execute(text(_COMMENTS), {"lab": lab_id}):
        comments[notebook][cell] = comment
    return comments


def read_students(connection: Connection) -> dict[str, StudentRow]:
    listing = text("SELECT id, first_name, last_name, email, lms_user_id FROM student")
    return {
        id: StudentRow(" ".join(filter(None, [first, last])), email or "", lms_user_id or "")
        for id, first, last, email, lms_user_id in connection.execute(listing)
    }


def name_students(connection: Connection, names: dict[str, str], *, create: bool) -> None:
    """Name the students who have no name yet. With `create`, add those who are not there."""
    new = names.keys() - read_students(connection).keys() if create else set()
    _insert(connection, "student", [{"id": student} for student in sorted(new)])
    connection.execute(_SET_NAME, [{"id": id, "name": name} for id, name in names.items()])


def enter_submission(
    connection: Connection,
    lab_id: str,
    notebooks: list[NotebookRow],
    student: str,
    time: datetime | None,
    *,
    create_student: bool,
) -> None:
    """Set a submission's time, and add the rows of nbgrader's `add_submission` if they are absent.

    It always writes, so that no marker can change the rows before the transaction ends.
    """
    values = {"time": time, "lab": lab_id, "student": student}
    if connection.execute(_SET_TIME, values).rowcount:
        return
    if not connection.scalar(text("SELECT id FROM student WHERE id = :student"), values):
        if not create_student:
            raise ValueError("The gradebook has no such student, and create_student is off.")
        _insert(connection, "student", [{"id": student}])
    submission = _new(assignment_id=lab_id, student_id=student)
    _insert(connection, "submitted_assignment", [submission])
    connection.execute(_SET_TIME, values)
    for notebook in notebooks:
        row = _new(assignment_id=submission["id"], notebook_id=notebook.id, flagged=False)
        _insert(connection, "submitted_notebook", [row])
        grades = [
            _new(notebook_id=row["id"], cell_id=part.id, needs_manual_grade=True)
            for part in notebook.parts
        ]
        _insert(connection, "grade", grades)
        comments = [_new(notebook_id=row["id"], cell_id=id) for id in notebook.commented.values()]
        _insert(connection, "comment", comments)


def write_row(connection: Connection, row: SubmittedRow) -> None:
    """Set the automatic marks, the penalty and the flags. Hand marks are never written."""
    connection.execute(
        _SET_NOTEBOOK, {"row": row.id, "flagged": row.flagged, "penalty": row.penalty}
    )
    if grades := [{"row": row.id, "cell": cell, **vars(one)} for cell, one in row.grades.items()]:
        connection.execute(_SET_GRADE, grades)


def write_comments(
    connection: Connection, notebook: NotebookRow, row: SubmittedRow, unanswered: Collection[str]
) -> None:
    for name, cell in notebook.commented.items():
        comment = "No response." if name in unanswered else None
        connection.execute(_SET_COMMENT, {"row": row.id, "cell": cell, "comment": comment})


def _new(**values: Any) -> dict[str, Any]:
    return {"id": uuid4().hex, **values}


def _insert(connection: Connection, name: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(insert(table(name, *map(column, rows[0]))), rows)
