"""A check in a notebook whose kernel does not hold what the cells say."""

import sys

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from course.bundled import LABS, LESSONS

RUN_ABOVE = "Run the cells above this one first"
BRIER = "def brier_score(y, p):\n    return np.mean((p - y) ** 2)"
CHECK_BRIER = 'import grader\n\ngrader.check("calibration", "brier")'
CHECK_FAULT = 'import grader\n\ngrader.check("mystery", "fault")'


@pytest.fixture
def kernel(tmp_path, monkeypatch, capsys):
    """Run cells in a fresh IPython, and give what the last one showed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    shell = InteractiveShell.instance(config=Config(HistoryManager={"hist_file": ":memory:"}))

    def run(*sources):
        for source in sources:
            capsys.readouterr()
            shell.run_cell(source, store_history=True)
        return capsys.readouterr().out

    yield run
    InteractiveShell.clear_instance()


@pytest.mark.parametrize("cells", [[BRIER, CHECK_BRIER], [CHECK_FAULT]])
def test_after_a_restart_the_check_asks_for_the_cells_above_and_gives_no_mark(kernel, cells):
    shown = kernel(*cells)
    assert RUN_ABOVE in shown
    assert "points" not in shown


def test_a_students_own_cell_that_has_not_run_is_asked_for_too(kernel, tmp_path):
    graded = nbformat.v4.new_code_cell(CHECK_BRIER, metadata={"nbgrader": {"grade": True}})
    helper = nbformat.v4.new_code_cell("def square(x):\n    return x * x")
    nbformat.write(nbformat.v4.new_notebook(cells=[helper, graded]), tmp_path / "mine.ipynb")
    answer = "def brier_score(y, p):\n    return square(p - y).mean()"
    assert RUN_ABOVE in kernel(answer, CHECK_BRIER)
    assert "10 of 10 points" in kernel(helper.source, CHECK_BRIER)


def test_a_misspelt_name_is_still_the_students_mistake(kernel):
    shown = kernel("import numpy as np", BRIER.replace("np.", "nump."), CHECK_BRIER)
    assert "0 of 10 points" in shown
    assert RUN_ABOVE not in shown


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        ('fault = "season', "unterminated string"),
        ("fault = season", "name 'season' is not defined"),
        ('where, fault = 1, "season', "unterminated string"),
    ],
)
def test_a_cell_that_failed_is_reported_in_place_of_a_mark_for_the_old_value(kernel, edit, error):
    shown = kernel('CASE = "practice 1"', 'fault = "drift"', edit, CHECK_FAULT)
    assert error in shown
    assert "points" not in shown
    assert "points" in kernel('fault = "season"', 'print(1 / 0, fault == "x")', CHECK_FAULT)


def test_a_leftover_raise_above_the_answer_is_named(kernel):
    leftover = BRIER.replace("\n", "\n    raise NotImplementedError()\n")
    shown = " ".join(kernel("import numpy as np", leftover, CHECK_BRIER).split())
    assert "delete it if your code is already there" in shown
    assert "line 2 of its cell: raise NotImplementedError()" in shown


def test_the_total_counts_the_parts_that_have_run_unless_none_has(kernel, tmp_path):
    (tmp_path / "mine.ipynb").write_bytes((LABS / "calibration/calibration.ipynb").read_bytes())
    total = 'import grader\n\ngrader.total("calibration")'
    assert RUN_ABOVE in kernel(total)
    assert RUN_ABOVE in kernel(BRIER, total)
    assert "Total: 10 of 100 points" in kernel("import numpy as np", total)


def test_after_a_restart_a_lessons_exercise_asks_for_the_cells_above(kernel):
    for path in LESSONS.glob("[0-9]*.ipynb"):
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type == "code" and "answer = ..." in cell.source:
                shown = kernel(cell.source.replace("= ...", "= y.mean()"))
                assert "Run the cells above first" in shown.splitlines()[-1]
