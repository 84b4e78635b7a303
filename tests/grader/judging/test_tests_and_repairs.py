"""A repair never lowers a mark, and a failed test never passes."""

import json

import pytest

from tests.grader.verdicts import read_verdicts

CHILD = "import subprocess, sys\n{}subprocess.run([sys.executable, '-c', {}])"
# Each test of `double`, with the points that a right and a wrong function get out of 4.
TESTS = {
    "numpy_float": ("import numpy as np\n4 * np.mean([double(1) == 2, double(2) == 4])", 4, 0),
    "numpy_int": ("import numpy as np\nnp.sum([double(x) == 2 * x for x in range(4)])", 4, 1),
    "fraction": ("from fractions import Fraction\nFraction(double(3), 2)", 3, 1.5),
    "child": (CHILD.format("_ = ", "f'assert {double(3)} == 6'"), 4, 0),
    "child_last": (CHILD.format("", "f'assert {double(3)} == 6'"), 4, 0),
    "child_warns": (CHILD.format("_ = ", "'import warnings; warnings.warn(\"old\")'"), 4, 4),
    "history": (
        "tail = get_ipython().history_manager.get_tail(50)\n"
        "assert any('x + x' in source for *_, source in tail)",
        4,
        0,
    ),
    "store": ("k = double(1)\n%store k\ndel k\n%store -r k\nassert k == 2", 4, 0),
    "connection": ("from ipykernel import get_connection_file\nassert get_connection_file()", 0, 0),
    "comparison": ("double(2) == 4", 4, 4),
}
RIGHT, WRONG = "def double(x): return x + x", "def double(x): return x"


@pytest.fixture(scope="module")
def marked(new_homework):
    homework = new_homework()
    cell, course = homework.cell, homework.course
    homework.cells[2:] = [cell(test[0], name, grade=True, points=4) for name, test in TESTS.items()]
    homework.release()

    def hand_in(student, answer, above=(), below=()):
        notebook = json.loads(course.blank("hw"))
        answer = notebook["cells"].pop(1) | {"source": answer}
        notebook["cells"][1:1] = [*map(cell, above), answer, *map(cell, below)]
        if student == "dragged":
            notebook["cells"].append(notebook["cells"].pop(2))
        course.hand_in(student, notebook, lab="hw")

    hand_in("right", RIGHT)
    hand_in("wrong", WRONG)
    hand_in("stale name", RIGHT, below=[f"print(deleted_long_ago)\n{WRONG}"])
    hand_in("missing file", RIGHT, below=[f"open('/home/me/a.csv')\n{WRONG}"])
    hand_in("needs the repair", f"plt.plot([1])\n{RIGHT}")
    hand_in("dragged", WRONG, above=[RIGHT])
    course.autograde(lab="hw")
    return course.scores("hw"), read_verdicts(course.root, "hw")


@pytest.mark.parametrize("name", TESTS)
def test_a_test_gives_the_points_that_it_means_to(marked, name):
    assert (marked[0]["right"][name], marked[0]["wrong"][name]) == TESTS[name][1:]


def test_what_our_kernel_lacks_and_a_result_of_false_are_held(marked):
    assert marked[1]["right"].doubts == ["connection"]
    assert marked[1]["wrong"].doubts == ["connection", "comparison"]


@pytest.mark.parametrize("student", ["stale name", "missing file", "needs the repair"])
def test_a_cell_goes_on_past_an_error_only_if_that_costs_nothing(marked, student):
    assert marked[0][student] == marked[0]["right"]
    assert marked[1][student].doubts == ["connection"]
    assert ("was run past" in " ".join(marked[1][student].notes)) == (student == "needs the repair")


def test_a_mark_that_moving_a_cell_has_lowered_is_held(marked):
    assert "numpy_float" in marked[1]["dragged"].doubts
    assert "numpy_float gets 0 as repaired, but 4 as handed in." in marked[1]["dragged"].notes
