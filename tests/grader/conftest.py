import json

import pytest


def _cell(source, name=None, kind="code", **grading):
    flags = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    metadata = {"nbgrader": flags | grading | {"grade_id": name}} if name else {}
    extra = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "metadata": metadata, "source": source, **extra}


def _notebook(cells, language="python"):
    kernel = {"name": "python3", "display_name": language, "language": language}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}}
    return notebook | {"nbformat": 4, "nbformat_minor": 4}


class Homework:
    """An instructor's own assignment, with assert cells and a written answer."""

    cell, notebook = staticmethod(_cell), staticmethod(_notebook)
    SOLUTION = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
    HIDDEN = "### BEGIN HIDDEN TESTS\nassert double(-3) == -6\n### END HIDDEN TESTS"

    def __init__(self, course):
        self.course = course
        self.cells = [
            _cell("import math"),
            _cell(self.SOLUTION, "double", solution=True),
            _cell(f"assert double(2) == 4\n{self.HIDDEN}", "doubles", grade=True, points=4),
            _cell("math.fabs(double(1)) * 0.75", "partly", grade=True, points=2),
            _cell("Because.", "why", "markdown", grade=True, solution=True, points=3),
        ]

    def release(self, language="python"):
        path = self.course.root / "source" / "hw" / "hw.ipynb"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(_notebook(self.cells, language)))
        self.course.nbgrader(
            "generate_assignment", "hw", "--force", "--SolutionCheck.enabled=False"
        )

    def hand_in(self, student, *extra, answer="def double(x): return x + x", written="Mine."):
        notebook = json.loads(self.course.blank("hw"))
        notebook["cells"][1]["source"] = answer
        notebook["cells"][4]["source"] = written
        notebook["cells"][2:2] = [_cell(c) if isinstance(c, str) else c for c in extra]
        return self.course.hand_in(student, notebook, lab="hw")

    def outputs(self, student):
        """What each code cell showed, by its source."""
        cells = [c for c in self.course.marked(student, "hw")["cells"] if "outputs" in c]
        return {"".join(cell["source"]): json.dumps(cell["outputs"]) for cell in cells}


@pytest.fixture(scope="session")
def new_homework(new_course):
    return lambda: Homework(new_course())


@pytest.fixture(scope="session")
def released_homework(new_homework):
    homework = new_homework()
    homework.release()
    return homework.course


@pytest.fixture
def homework(released_homework, tmp_path_factory):
    return Homework(released_homework.copy_into(tmp_path_factory.mktemp("homework")))
