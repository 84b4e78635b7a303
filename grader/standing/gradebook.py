"""The one module that knows the tables of nbgrader's gradebook.

nbgrader's own API takes seconds to import, and cannot save a submission in one transaction.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import product
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, DateTime, Interval, bindparam, text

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
_HAND_MARKS = f"""
SELECT student_id, base_cell.name, manual_score, extra_credit, manual_comment {_SUBMITTED}
JOIN base_cell ON base_cell.notebook_id = notebook.id
LEFT JOIN grade ON grade.cell_id = base_cell.id AND grade.notebook_id = marked.id
LEFT JOIN comment ON comment.cell_id = base_cell.id AND comment.notebook_id = marked.id
WHERE base_cell.id = :cell
    AND (COALESCE(manual_score, extra_credit) IS NOT NULL OR manual_comment IS NOT NULL)
"""
_SET_TIME = text(
    "UPDATE submitted_assignment SET timestamp = COALESCE(:time, timestamp) "
    "WHERE assignment_id = :lab AND student_id = :student"
).bindparams(bindparam("time", type_=DateTime))
_SET_NO_RESPONSE = text(
    "UPDATE comment SET auto_comment = (SELECT 'No response.' FROM base_cell "
    "WHERE base_cell.id = cell_id AND name IN :names) WHERE notebook_id = :row"
).bindparams(bindparam("names", expanding=True))
# For each kind of cell, its flag in a notebook's metadata and its table.
_ROLES = {
    "GradeCell": ("grade", "grade_cells"),
    "SolutionCell": ("solution", "solution_cells"),
    "TaskCell": ("task", "task_cells"),
}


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
    """A student's notebook. `grades` is keyed by cell id. `id` is empty if it has no row."""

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
        """The inputs of the late-penalty rule: the seconds late, and the score."""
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
    for notebook, name, kind, source, locked, checksum in connection.execute(text(_SOURCES), lab):
        grading = {
            "schema_version": 3,
            "grade_id": name,
            **{flag: role in roles[notebook, name] for role, (flag, _) in _ROLES.items()},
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
    known = read_students(connection)
    for student, name in names.items():
        if student not in known and create:
            _insert(connection, "student", id=student)
        if not known.get(student, StudentRow()).name:
            _update(connection, "student", {"id": student}, last_name=name, first_name="")


def enter_submission(
    connection: Connection, lab_id: str, student: str, time: datetime | None, *, create: bool
) -> None:
    """Set a submission's time, and add its rows if they are absent.

    `create` allows a new student. It always writes, so that no marker can change the rows before
    the transaction ends.
    """
    if connection.execute(_SET_TIME, {"time": time, "lab": lab_id, "student": student}).rowcount:
        return
    if not _find(connection, "student", id=student):
        if not create:
            raise ValueError("The gradebook has no such student, and create_student is off.")
        _insert(connection, "student", id=student)
    handed = _insert(connection, "submitted_assignment", assignment_id=lab_id, student_id=student)
    connection.execute(_SET_TIME, {"time": time, "lab": lab_id, "student": student})
    for notebook in _find(connection, "notebook", assignment_id=lab_id):
        marked = _add_submitted_notebook(connection, handed, notebook)
        for role in _ROLES:
            cells = _find(connection, "base_cell", notebook_id=notebook, type=role)
            _add_mark_rows(connection, [marked], cells, role)


def write_row(connection: Connection, row: SubmittedRow) -> None:
    """Set the automatic marks, the penalty and the flags. Hand marks are never written."""
    values = {"flagged": row.flagged, "late_submission_penalty": row.penalty}
    _update(connection, "submitted_notebook", {"id": row.id}, **values)
    for cell, one in row.grades.items():
        marks = {"id": one.id, "auto_score": one.automatic, "needs_manual_grade": one.highlighted}
        _update(connection, "grade", {"cell_id": cell, "notebook_id": row.id}, **marks)


def write_comments(connection: Connection, row: SubmittedRow, unanswered: list[str]) -> None:
    connection.execute(_SET_NO_RESPONSE, {"row": row.id, "names": unanswered})


def write_notebook(
    connection: Connection,
    lab_id: str,
    name: str,
    kernelspec: str,
    cells: list[Cell],
    renamed: dict[str, str],
) -> list[Any]:
    """Store a released notebook, or remove one with no `cells`.

    Returns the student, cell, score, extra credit and comment of each hand mark that is removed.
    """
    if not _find(connection, "notebook", assignment_id=lab_id, name=name):
        added = _insert(connection, "notebook", assignment_id=lab_id, name=name)
        for handed in _find(connection, "submitted_assignment", assignment_id=lab_id):
            _add_submitted_notebook(connection, handed, added)
    [notebook] = _find(connection, "notebook", assignment_id=lab_id, name=name)
    own, lost = {"notebook_id": notebook}, list[Any]()
    marked = _find(connection, "submitted_notebook", **own)
    _update(connection, "notebook", {"id": notebook}, kernelspec=kernelspec)
    for old_name, new_name in renamed.items():
        _update(connection, "base_cell", own | {"name": old_name}, name=new_name)
    _delete(connection, "source_cell", **own)
    for cell in cells:
        if cell.is_locked or cell.is_answer or cell.grading.get("task"):
            row = {"name": cell.name, "cell_type": cell.kind, "source": cell.source, **own}
            checksum = cell.grading.get("checksum")
            _insert(connection, "source_cell", **row, locked=cell.is_locked, checksum=checksum)
    for role, (flag, details) in _ROLES.items():
        gone = set(_find(connection, "base_cell", **own, type=role))
        for cell in (cell for cell in cells if cell.grading.get(flag)):
            keys = _find(connection, "base_cell", **own, type=role, name=cell.name)
            if not keys:
                keys = [_insert(connection, "base_cell", **own, type=role, name=cell.name)]
                _add_mark_rows(connection, marked, keys, role)
            points = {"max_score": cell.points, "cell_type": cell.kind}
            _delete(connection, details, id=keys[0])
            _insert(connection, details, id=keys[0], **({} if flag == "solution" else points))
            gone -= set(keys)
        for key in gone:
            lost += connection.execute(text(_HAND_MARKS), {"cell": key})
            for table in ("grade", "comment"):
                _delete(connection, table, cell_id=key)
            for table in (details, "base_cell"):
                _delete(connection, table, id=key)
    if not cells:
        _delete(connection, "submitted_notebook", **own)
        _delete(connection, "notebook", id=notebook)
    return lost


def _add_submitted_notebook(connection: Connection, handed: str, notebook: str) -> str:
    row = {"assignment_id": handed, "notebook_id": notebook, "flagged": False}
    return _insert(connection, "submitted_notebook", **row)


def _add_mark_rows(connection: Connection, marked: list[str], cells: list[str], role: str) -> None:
    for notebook, cell in product(marked, cells):
        key = {"notebook_id": notebook, "cell_id": cell}
        if role != "SolutionCell":
            _insert(connection, "grade", **key, needs_manual_grade=True)
        if role != "GradeCell":
            _insert(connection, "comment", **key)


def _where(values: dict[str, Any]) -> str:
    return " AND ".join(f"{name} = :{name}" for name in values)


def _find(connection: Connection, table: str, /, **where: Any) -> list[str]:
    return list(connection.scalars(text(f"SELECT id FROM {table} WHERE {_where(where)}"), where))


def _insert(connection: Connection, table: str, /, **values: Any) -> str:
    """Returns the new row's id."""
    values, names = {"id": uuid4().hex} | values, list({"id", *values})
    statement = f"INSERT INTO {table} ({', '.join(names)}) VALUES (:{', :'.join(names)})"
    connection.execute(text(statement), values)
    return str(values["id"])


def _update(connection: Connection, table: str, where: dict[str, Any], /, **values: Any) -> None:
    changes = ", ".join(f"{name} = :new_{name}" for name in values)
    statement = text(f"UPDATE {table} SET {changes} WHERE {_where(where)}")
    connection.execute(statement, where | {f"new_{name}": one for name, one in values.items()})


def _delete(connection: Connection, table: str, /, **where: Any) -> None:
    connection.execute(text(f"DELETE FROM {table} WHERE {_where(where)}"), where)
