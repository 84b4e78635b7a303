import shutil
import tarfile
import warnings
import zipfile
from pathlib import Path

import pytest
from sqlalchemy.exc import SAWarning
from typer.testing import CliRunner

from course.cli import app
from grader.standing.digests import digest, folder_digest
from grader.standing.records import Record, records_folder, write_record


class Course:
    """A course with one lab, `trees`: the parts `zeta` (4 points) and `alpha` (6)."""

    def __init__(self, root):
        self.root = root

    def gradebook(self):
        from nbgrader.api import Gradebook

        return Gradebook(f"sqlite:///{self.root}/gradebook.db")

    def run(self, *arguments):
        arguments = [*map(str, arguments), "--course", str(self.root)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def zip(self, files):
        path = self.root.parent / "download.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path

    def collect(self, files):
        return self.run("collect", self.zip(files), "--lab", "trees")

    def submitted(self):
        """The text of every file that nbgrader will see."""
        folder = self.root / "submitted"
        files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
        return {name: path.read_text() for name, path in files.items() if "/." not in name}

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def mark(self, student, zeta, alpha, verdict=None):
        """Leave behind what autograde does."""
        # nbgrader's own way of adding a submission draws a warning from SQLAlchemy.
        with self.gradebook() as book, warnings.catch_warnings(action="ignore", category=SAWarning):
            book.update_or_create_student(student)
            book.update_or_create_submission("trees", student)
            for part, points in {"zeta": zeta, "alpha": alpha}.items():
                grade = book.find_grade(part, "trees", "trees", student)
                grade.auto_score, grade.needs_manual_grade = points, points is None
            book.db.commit()
        if not (self.root / f"submitted/{student}/trees").exists():
            self.write(f"submitted/{student}/trees/trees.ipynb")
        submitted = self.root / f"submitted/{student}/trees"
        marked = self.root / f"autograded/{student}/trees/trees.ipynb"
        shutil.copytree(submitted, marked.parent, dirs_exist_ok=True)
        marked.touch()
        if verdict:
            stored = Record(verdict, folder_digest(submitted), output_digests=[digest(marked)])
            write_record(records_folder(self.root, "trees") / student / "trees.json", stored)


@pytest.fixture(scope="session")
def empty_course(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("course"))
    course.write("nbgrader_config.py", "c = get_config()\n")
    course.write("source/trees/trees.ipynb")
    with course.gradebook() as book:
        book.add_assignment("trees")
        book.add_notebook("trees", "trees")
        book.add_grade_cell("zeta", "trees", "trees", max_score=4, cell_type="code")
        book.add_grade_cell("alpha", "trees", "trees", max_score=6, cell_type="code")
    return course.root


@pytest.fixture
def course(empty_course, tmp_path):
    return Course(shutil.copytree(empty_course, tmp_path / "my course"))


@pytest.fixture
def released(tmp_path):
    """The folders that `released/README.md` describes."""
    with tarfile.open(Path(__file__).with_name("released") / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path
