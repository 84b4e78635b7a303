"""What differs between a student's machine and ours costs no points, or is flagged."""

import json

import pytest

from tests.grader.verdicts import read_verdicts

RIGHT = "def double(x): return x + x"
POOL = """
import multiprocessing, time, numpy as np
shared = np.ones(2 * 10**7)
with multiprocessing.get_context("fork").Pool(16) as pool:
    pool.map(time.sleep, [0.6] * 16)
"""
TALKS_TO_ITSELF = """
import os, pwd, socket
pwd.getpwuid(os.getuid())
server = socket.create_server(("localhost", 0))
socket.create_connection(server.getsockname())
"""
# The answer, the points of the first test, the note, and whether a person must look.
CASES = {
    "pool": (POOL + RIGHT, 4, None, False),
    "localhost": (TALKS_TO_ITSELF + RIGHT, 4, None, False),
    "home path": (f"import pandas\npandas.read_csv('/home/me/a.csv')\n{RIGHT}", 4, "a.csv", False),
    "colab": (f"from google.colab import drive\ndrive.mount('/d')\n{RIGHT}", 4, "google", False),
    "import left out": (f"plt.plot([1])\n{RIGHT}", 4, "NameError", False),
    "variable": (f"import os\nos.environ['MY_KEY']\n{RIGHT}", 4, "MY_KEY", False),
    "own error": (f"1 / 0\n{RIGHT}", 0, None, False),
    "wrong anyway": ("def double(x): return x", 0, None, False),
    "needs a package": ("import absent\ndef double(x): return absent.twice(x)", 0, "absent", True),
    "needs a file": ("def double(x): return int(open('/home/me/k').read()) * x", 0, "/me/k", True),
    "needs memory": (
        "def double(x): return len(bytearray(3 * 2**30)) and 2 * x",
        0,
        "memory",
        True,
    ),
    "loop keeps its variables": (
        "k = abs(-2)\nwhile True: pass\ndef double(x): return k * x",
        4,
        "while True: pass",
        False,
    ),
    "loop ignores interrupts": (
        f"{RIGHT}\nimport signal\nsignal.signal(2, signal.SIG_IGN)\nwhile True: pass",
        4,
        "CPU time",
        False,
    ),
}


@pytest.fixture(scope="module")
def marked(new_homework):
    homework = new_homework()
    homework.release()
    course = homework.course
    for student, (answer, *_) in CASES.items():
        homework.hand_in(student, answer=answer)
    homework.hand_in("scratch file", "open('/home/me/notes')", answer="def double(x): return x")
    notebook = json.loads(homework.hand_in("scratch import").read_bytes())
    notebook["cells"][1:2] = [
        homework.cell("from absent import twice"),
        notebook["cells"][1] | {"source": "def double(x): return twice(x)"},
    ]
    course.hand_in("scratch import", notebook, lab="hw")
    for student, extra in {"new cell": "My reason.", "empty cell": " "}.items():
        notebook = json.loads(course.blank("hw"))
        notebook["cells"].append(homework.cell(extra, kind="markdown"))
        course.hand_in(student, notebook, lab="hw")
    # Only the notebooks that never end get a short limit, so that a slow machine fails no other.
    endless = ",".join(student for student in CASES if student.startswith("loop"))
    course.autograde(
        "--Execute.timeout=600", f"--CourseDirectory.student_id_exclude={endless}", lab="hw"
    )
    course.autograde("--Execute.timeout=1", "--student=loop*", lab="hw")
    return course.scores("hw"), read_verdicts(course.root, "hw")


@pytest.mark.parametrize("student", CASES)
def test_a_right_function_is_marked_or_flagged(marked, student):
    _, points, note, doubted = CASES[student]
    scores, record = marked[0][student], marked[1][student]
    assert scores["doubles"] == points, record
    assert note in " ".join(record.notes) if note else not record.notes
    assert ("doubles" in record.doubts) == doubted


def test_a_scratch_cell_raises_doubt_only_if_the_answer_needed_it(marked):
    assert not marked[1]["scratch file"].doubts
    assert "doubles" in marked[1]["scratch import"].doubts


def test_an_answer_written_below_its_stub_is_left_for_a_person(marked):
    assert marked[0]["new cell"]["why"] is None
    assert marked[0]["empty cell"]["why"] == 0


def test_a_notebook_finds_what_the_one_before_it_wrote(new_homework):
    homework = new_homework()
    course, cell = homework.course, homework.cell
    (course.root / "source" / "hw").mkdir()
    sources = {
        "first": "import os; os.mkdir('out'); open('out/k', 'w').write('7'); assert True",
        "second": "import data; assert open('out/k').read() == data.SEVEN",
    }
    for name, source in sources.items():
        notebook = homework.notebook([cell(source, name, grade=True, points=1)])
        (course.root / "source" / "hw" / f"{name}.ipynb").write_text(json.dumps(notebook))
    (course.root / "source" / "hw" / "data.py").write_text("SEVEN = '7'")
    course.nbgrader("generate_assignment", "hw")
    for path in (course.root / "release" / "hw").glob("*.ipynb"):
        course.hand_in("student", path.read_bytes(), path.name, "hw")
    course.autograde(lab="hw")
    assert course.scores("hw") == {"student": {"first": 1, "second": 1}}
