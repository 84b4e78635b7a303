"""The one module that knows the tables of nbgrader's gradebook.

nbgrader's own API takes seconds to import, and cannot save a submission in one transaction. Its
classes are used only to add and remove rows, which happens inside nbgrader's own commands.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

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
_SUBMISSIONS = """
SELECT student_id, notebook.name AS notebook, marked.id, flagged, late_submission_penalty,
       timestamp, duedate, extension, base_cell.id AS cell_id, base_cell.name AS cell_name,
       grade.id AS grade_id, auto_score, manual_score, extra_credit,
       needs_manual_grade AS highlighted, COALESCE(manual_comment, auto_comment) AS comment
FROM submitted_assignment handed
JOIN assignment ON assignment.id = handed.assignment_id
JOIN notebook ON notebook.assignment_id = handed.assignment_id
JOIN submitted_notebook marked ON marked.notebook_id = notebook.id
    AND marked.assignment_id = handed.id
LEFT JOIN base_cell ON base_cell.notebook_id = notebook.id
LEFT JOIN grade ON grade.cell_id = base_cell.id AND grade.notebook_id = marked.id
LEFT JOIN comment ON comment.cell_id = base_cell.id AND comment.notebook_id = marked.id
WHERE handed.assignment_id = :lab
"""
_SET_NAME = text("UPDATE student SET last_name = :name, first_name = '' WHERE id = :id")
_SET_FLAG_AND_PENALTY = text(
    "UPDATE submitted_notebook SET flagged = :flagged, late_submission_penalty = :penalty "
    "WHERE id = :id"
)
_SET_GRADE = text(
    "UPDATE grade SET id = :id, auto_score = :automatic, needs_manual_grade = :highlighted "
    "WHERE cell_id = :cell AND notebook_id = :row"
)
_SET_TIME = text(
    "UPDATE submitted_assignment SET timestamp = COALESCE(:time, timestamp) "
    "WHERE assignment_id = :lab AND student_id = :student"
).bindparams(bindparam("time", type_=DateTime))
_SET_NO_RESPONSE = text(
    "UPDATE comment SET auto_comment = (SELECT 'No response.' FROM base_cell "
    "WHERE base_cell.id = cell_id AND name IN :names) WHERE notebook_id = :row"
).bindparams(bindparam("names", expanding=True))
# Each flag in a cell's metadata, and the kind of row that it gives.
_ROLES = {"grade": "GradeCell", "solution": "SolutionCell", "task": "TaskCell"}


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
    language: str = "python"  # That of its kernel.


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
    """A student's notebook, with grades by cell id and comments by cell name. `id` may be empty."""

    id: str = ""
    flagged: bool = False
    penalty: float | None = None
    seconds_late: float = 0.0
    grades: dict[str, GradeRow] = field(default_factory=lambda: defaultdict(GradeRow))
    comments: dict[str, str] = field(default_factory=dict)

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
    lab, notebooks = {"lab": lab_id}, {}
    listing = "SELECT id, name, kernelspec FROM notebook WHERE assignment_id = :lab ORDER BY name"
    for id, name, kernelspec in connection.execute(text(listing), lab):
        language = json.loads(kernelspec or "{}").get("language", "python")
        notebooks[id] = NotebookRow(id, name, language=language.lower())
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
            **{flag: role in roles[notebook, name] for flag, role in _ROLES.items()},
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
    query = text(_SUBMISSIONS + ("AND student_id = :student" if student else ""))
    dated = query.columns(timestamp=DateTime, duedate=DateTime, extension=Interval)
    students: dict[str, dict[str, SubmittedRow]] = {}
    for line in connection.execute(dated, {"lab": lab_id, "student": student}):
        time, due, extension = line.timestamp, line.duedate, line.extension or timedelta()
        late = max((time - due - extension).total_seconds(), 0.0) if time and due else 0.0
        empty = SubmittedRow(line.id, bool(line.flagged), line.late_submission_penalty, late)
        row = students.setdefault(line.student_id, {}).setdefault(line.notebook, empty)
        if line.grade_id:
            marks = line.auto_score, line.manual_score, line.extra_credit
            row.grades[line.cell_id] = GradeRow(*marks, bool(line.highlighted), line.grade_id)
        if line.comment:
            row.comments[line.cell_name] = line.comment
    return students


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
            connection.execute(text("INSERT INTO student (id) VALUES (:id)"), {"id": student})
        if not known.get(student, StudentRow()).name:
            connection.execute(_SET_NAME, {"id": student, "name": name})


def enter_submission(
    connection: Connection, lab_id: str, student: str, time: datetime | None, *, create: bool
) -> None:
    """Set a submission's time, and add its rows if they are absent.

    `create` allows a new student. It always writes, so that no marker can change the rows before
    the transaction ends.
    """
    from nbgrader import api
    from sqlalchemy.orm import Session

    if connection.execute(_SET_TIME, {"time": time, "lab": lab_id, "student": student}).rowcount:
        return
    with Session(connection) as session:
        if not (create or session.get(api.Student, student)):
            raise ValueError("The gradebook has no such student, and create_student is off.")
        session.merge(api.Student(id=student))
        handed = api.SubmittedAssignment(assignment_id=lab_id, student_id=student, timestamp=time)
        for notebook in session.query(api.Notebook).filter_by(assignment_id=lab_id):
            session.add(marked := api.SubmittedNotebook(assignment=handed, notebook=notebook))
            session.add_all(_mark_rows([marked], notebook._base_cells))
        session.flush()


def write_row(connection: Connection, row: SubmittedRow) -> None:
    """Set the automatic marks, the penalty and the flags. Hand marks are never written."""
    connection.execute(_SET_FLAG_AND_PENALTY, vars(row))
    for cell, grade in row.grades.items():
        connection.execute(_SET_GRADE, vars(grade) | {"cell": cell, "row": row.id})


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
    from nbgrader import api
    from sqlalchemy.orm import Session

    with Session(connection) as session:
        lab = session.query(api.Assignment).filter_by(id=lab_id).one()
        if not (notebook := next((one for one in lab.notebooks if one.name == name), None)):
            session.add(notebook := api.Notebook(name=name, assignment=lab))
            for handed in lab.submissions:
                session.add(api.SubmittedNotebook(assignment=handed, notebook=notebook))
        notebook.kernelspec = kernelspec
        gone = {(row.type, renamed.get(row.name, row.name)): row for row in notebook._base_cells}
        session.query(api.SourceCell).filter_by(notebook=notebook).delete()
        for cell in cells:
            # The gradebook has no raw cells, though a locked cell may be one.
            kind = "code" if cell.kind == "code" else "markdown"
            if cell.is_locked or cell.is_answer or cell.grading.get("task"):
                own = {"name": cell.name, "cell_type": kind, "source": cell.source}
                guard = {"locked": cell.is_locked, "checksum": cell.grading.get("checksum")}
                session.add(api.SourceCell(notebook=notebook, **own, **guard))
            for role in (role for flag, role in _ROLES.items() if cell.grading.get(flag)):
                row = gone.pop((role, cell.name), None) or getattr(api, role)(notebook=notebook)
                row.name, row.max_score, row.cell_type = cell.name, cell.points, kind
                if row not in session:
                    session.add(row)
                    session.add_all(_mark_rows(notebook.submissions, [row]))
        grades = [grade for row in gone.values() for grade in row.grades]
        comments = [comment for row in gone.values() for comment in row.comments]
        lost = [(g.student.id, g.name, g.manual_score, g.extra_credit, None) for g in grades]
        lost += [(c.student.id, c.name, None, None, c.manual_comment) for c in comments]
        emptied = [] if cells else [*notebook.submissions, notebook]
        for row in [*grades, *comments, *gone.values(), *emptied]:
            session.delete(row)
        session.flush()
    return [marks for marks in lost if marks[2:] != (None, None, None)]


def _mark_rows(notebooks: list[Any], cells: list[Any]) -> list[Any]:
    """The empty grades and comments that nbgrader expects submitted notebooks to have for cells."""
    from nbgrader import api

    pairs = [{"notebook": notebook, "cell": cell} for notebook in notebooks for cell in cells]
    grades = [api.Grade(**pair) for pair in pairs if pair["cell"].type != "SolutionCell"]
    return grades + [api.Comment(**pair) for pair in pairs if pair["cell"].type != "GradeCell"]
