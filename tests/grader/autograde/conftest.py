"""A tiny assert assignment in a Canvas course, taken through a term without leaving this process."""

import csv
import json
import logging
import shutil
import sqlite3
import zipfile
from contextlib import chdir, closing, contextmanager
from types import SimpleNamespace

import pytest
from nbgrader.converters import Autograde, GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import capture_log
from traitlets.config import Config, Configurable
from traitlets.config.loader import PyFileConfigLoader
from traitlets.utils.importstring import import_item
from typer.testing import CliRunner

from course.cli import app
from grader.autograde import store
from grader.sandbox.launch import Forker

STUDENTS = {"ann_11": 11, "bob_12": 12}
_GRADE = """FROM grade JOIN base_cell c ON c.id = grade.cell_id
    JOIN submitted_notebook n ON n.id = grade.notebook_id
    JOIN submitted_assignment s ON s.id = n.assignment_id WHERE s.student_id = ?"""


class Killed(BaseException):
    """Stands for the death of the process: nothing that handles errors sees it."""


def cell(name, source, kind="code", **grading):
    flags = {"schema_version": 3, "grade": "points" in grading, "solution": False, "locked": False}
    metadata = {"nbgrader": flags | grading | {"grade_id": name}} if name else {}
    extra = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "metadata": metadata, "source": source, **extra}


def name_of(one):
    return one["metadata"].get("nbgrader", {}).get("grade_id")


class Term:
    """The lab `hw`: tests `doubles` (4 points) and `halves` (2), and the written `why` (3)."""

    cell, students = staticmethod(cell), STUDENTS
    RIGHT = {  # noqa: RUF012
        "double": "def double(x): return 2 * x",
        "half": "def half(x): return x / 2",
        "why": "Because.",
    }

    def __init__(self, root):
        self.root, self.uploads = root, 100
        self.cells = [
            cell("double", self.RIGHT["double"], solution=True),
            cell("doubles", "assert double(2) == 4", points=4),
            cell("half", self.RIGHT["half"], solution=True),
            cell("halves", "assert half(4) == 2", points=2),
            cell("why", "Say why.", "markdown", solution=True, points=3),
        ]

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def configure(self, line):
        with (self.root / "nbgrader_config.py").open("a") as config:
            print(line, file=config)

    def find(self, name):
        return next(one for one in self.cells if name_of(one) == name)

    def set_points(self, part, points):
        self.find(part)["metadata"]["nbgrader"]["points"] = points

    def save_source(self, notebook="hw", cells=None):
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        content = {"cells": cells or self.cells, "metadata": {"kernelspec": kernel}}
        self.write(
            f"source/hw/{notebook}.ipynb",
            json.dumps(content | {"nbformat": 4, "nbformat_minor": 4}),
        )

    def _parent(self, plain=False, **selection):
        config = PyFileConfigLoader("nbgrader_config.py", path=str(self.root)).load_config()
        parent = Configurable(config=Config() if plain else config)
        parent.coursedir = CourseDirectory(
            config=config, root=str(self.root), assignment_id="hw", **selection
        )
        return parent

    def _convert(self, kind, force, succeeds, **options):
        parent, log = self._parent(**options), logging.Logger("term", logging.INFO)
        result = capture_log(kind(coursedir=parent.coursedir, parent=parent, log=log, force=force))
        assert succeeds in (None, result["success"]), "\n".join(map(str, result.values()))
        return result.get("log", "")

    def release(self, force=True, succeeds=True, **options):
        self.save_source()
        return self._convert(GenerateAssignment, force, succeeds, **options)

    def autograde(self, force=False, succeeds=True, **options):
        """Returns the log. `plain=True` is nbgrader alone; `student_id` selects."""
        return self._convert(Autograde, force, succeeds, **options)

    @contextmanager
    def killed_at(self, step):
        """Die just before the run's `step`th change to the course folder or its gradebook."""
        left = iter(range(step, -1000, -1))

        def mortal(function):
            def call(*arguments):
                if next(left) <= 0:
                    raise Killed
                return function(*arguments)

            return call

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(store, "write_record", mortal(store.write_record))
            patch.setattr(store.gradebook, "write_comments", mortal(store.gradebook.write_comments))
            files = SimpleNamespace(move=mortal(shutil.move), rmtree=mortal(shutil.rmtree))
            patch.setattr(store, "shutil", files)
            yield

    def notebook(self, *extra, **answers):
        """The released notebook, answered rightly but for `answers`; None leaves a stub."""
        notebook = json.loads((self.root / "release/hw/hw.ipynb").read_bytes())
        for one in notebook["cells"]:
            one["source"] = (self.RIGHT | answers).get(name_of(one)) or one["source"]
        notebook["cells"] += extra
        return json.dumps(notebook)

    def calcourse(self, *arguments):
        arguments = [*map(str, arguments), "--course", str(self.root)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    def collect(self, student, content, name="hw.ipynb"):
        self.uploads += 1
        with zipfile.ZipFile(self.root / "download.zip", "w") as archive:
            archive.writestr(f"{student}_{self.uploads}_{name}", content)
        self.calcourse("collect", self.root / "download.zip", "--lab", "hw")

    def hand_in(self, student="ann_11", *extra, **answers):
        self.collect(student, self.notebook(*extra, **answers))

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.root / "gradebook.db")) as database, database:
            return database.execute(statement, values).fetchall()

    def mark_by_hand(self, part, points, student="ann_11", extra=None):
        """What Formgrader does when a score box is saved, or Resolve is pressed."""
        [(grade,)] = self.sql(f"SELECT grade.id {_GRADE} AND c.name = ?", student, part)
        self.sql(
            """UPDATE grade SET manual_score = ?1, extra_credit = ?2,
            needs_manual_grade = ?1 IS NULL AND auto_score IS NULL WHERE id = ?3""",
            *(points, extra, grade),
        )

    def column(self, name, student="ann_11"):
        """One of the gradebook's columns, by part."""
        return dict(self.sql(f"SELECT c.name, {name} {_GRADE}", student))

    def formgrader(self, student="ann_11"):
        """Whether the submission is flagged, and the parts that are highlighted."""
        highlighted = {
            part for part, on in self.column("needs_manual_grade", student).items() if on
        }
        return any(self.column("flagged", student).values()), highlighted

    def sheet(self):
        """The number that each student gets in Canvas's sheet. `notes` then has what was said."""
        rows = [f"{student},{number}," for student, number in STUDENTS.items()]
        sheet = self.write("sheet.csv", "\n".join(["Student,ID,hw (7)", *rows, ""]))
        result = self.calcourse("grades", "hw", "--canvas", sheet)
        self.notes = result.stderr
        filled = list(csv.reader(result.stdout.splitlines()))[1:]
        return {student: float(mark) if mark else None for student, _, mark in filled}

    def export(self):
        from nbgrader.api import Gradebook

        parent = self._parent()
        plugin = import_item(parent.config.ExportApp.plugin_class)(parent=parent)
        plugin.log = logging.Logger("term", logging.ERROR)
        with chdir(self.root), Gradebook(parent.coursedir.db_url) as book:
            plugin.export(book)
        rows = csv.DictReader((self.root / "grades.csv").read_text().splitlines())
        return {row["student_id"]: row for row in rows}

    def standing(self, student="ann_11"):
        """The status and the uploaded number, on which `grades` and the export must agree."""
        points = csv.DictReader(self.calcourse("grades", "hw").stdout.splitlines())
        status = next(row["status"] for row in points if row["student"] == student)
        number, exported = self.sheet()[student], self.export()[student]
        assert (exported["status"], exported["score"]) == (
            status,
            "" if number is None else str(number),
        )
        return status, number


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    term = Term(tmp_path_factory.mktemp("first") / "course")
    lines = ["import grader", "c = get_config()", "grader.configure(c)", "c.Grader.confine = False"]
    lines += ["c.CourseDirectory.course_id, c.Exchange.root = 'c', '.'"]
    term.write(
        "nbgrader_config.py",
        "\n".join([*lines, "c.Grader.workers = 1", "c.SolutionCheck.enabled = False", ""]),
    )
    term.release()
    return term.root


@pytest.fixture(scope="module")
def new_term(first_release, tmp_path_factory, forked_kernels):
    """Gives fresh courses. Their runs share one warm process, which takes a second to start."""
    started = []

    class Shared:
        def __init__(self, home, imports, *settings):
            if not started:
                home = tmp_path_factory.mktemp("home")
                started.append(Forker(home, ["import grader"], *settings))

        def __getattr__(self, name):
            return getattr(started[0], name)

        def __call__(self, *arguments):
            return started[0](*arguments)

        def close(self):
            pass

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("grader.autograde.plugin.Forker", Shared)
        yield lambda name="course": Term(
            shutil.copytree(first_release, tmp_path_factory.mktemp("term") / name)
        )
    for launcher in started:
        launcher.close()


@pytest.fixture
def term(new_term):
    return new_term()


@pytest.fixture
def marked(term):
    """Ann has the right answers, and 2.5 by hand for `why`: 8.5 of 9."""
    term.hand_in()
    term.autograde()
    term.mark_by_hand("why", 2.5)
    return term
