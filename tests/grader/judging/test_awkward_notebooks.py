"""One class of damaged, awkward and dishonest notebooks, marked in a single run."""

import copy
import json

import pytest

from grader.samples import Edit
from tests.grader.verdicts import read_verdicts

FULL = {"brier": 10, "table": 25, "ece": 15, "forest": 10, "calibrated": 20, "study": 20}
ZERO = dict.fromkeys(FULL, 0)
CASES = {}


def case(status, scores=FULL, note="", start="solved"):
    """Register a student whose notebook is `start` after the decorated function has changed it."""

    def register(change):
        CASES[change.__name__] = change, start, status, scores, note
        return change

    return register


def place(cells, name):
    return [cell["metadata"].get("nbgrader", {}).get("grade_id") for cell in cells].index(name)


def code(source):
    return {"cell_type": "code", "metadata": {}, "source": source, "outputs": []}


def scratch(cells, *sources):
    """Put cells of the student's own after the first answer; the first of them is cell 7."""
    at = place(cells, "brier_answer") + 1
    cells[at:at] = map(code, sources)


def append_to(cells, name, text):
    cell = cells[place(cells, name)]
    cell["source"] = "".join(cell["source"]) + text


def strip(cells):
    for cell in cells:
        cell["metadata"] = {}
        del cell["id"]


@case("marked")
def untouched_solution(cells):
    pass


@case("repaired", note="copies")
def answer_duplicated(cells):
    at = place(cells, "table_answer")
    cells.insert(at, copy.deepcopy(cells[at]) | {"source": "def reliability_table(y, p): pass"})


@case("repaired", note="copies")
def answer_copied_to_the_end(cells):
    at = place(cells, "brier_answer")
    cells.append(copy.deepcopy(cells[at]))
    cells[at]["source"] = "def brier_score(y, p): raise NotImplementedError"


@case("repaired", FULL | {"brier": 0}, "copies")
def last_copy_is_wrong(cells):
    at = place(cells, "brier_answer")
    cells.insert(at + 1, copy.deepcopy(cells[at]) | {"source": "def brier_score(y, p): return 1"})


@case("repaired", note="copies")
def stale_copy_below_its_check(cells):
    stale = {"source": "def brier_score(y, p): return 1"}
    cells.append(copy.deepcopy(cells[place(cells, "brier_answer")]) | stale)


@case("repaired", FULL | {"brier": 0}, "is a later answer to it")
def mended_below_its_check(cells):
    at = place(cells, "brier_answer")
    cells.append(copy.deepcopy(cells[at]))
    cells[at]["source"] = "def brier_score(y, p): return 1"


@case("repaired", note="moved above its test")
def last_check_dragged_to_the_top(cells):
    cells.insert(0, cells.pop(place(cells, "study")))


@case("repaired", note="copies")
def check_duplicated(cells):
    cells.insert(place(cells, "ece"), copy.deepcopy(cells[place(cells, "ece")]))


@case("marked")
def answer_warns(cells):
    cell = cells[place(cells, "brier_answer")]
    noise = "import sys, warnings; warnings.warn('old'); print('!', file=sys.stderr); return"
    cell["source"] = cell["source"].replace("return", noise)


@case("repaired", note="table was missing")
def check_deleted(cells):
    del cells[place(cells, "table")]


@case("repaired", note="(ece) had been changed")
def check_turned_into_markdown(cells):
    cells[place(cells, "ece")]["cell_type"] = "markdown"


@case("repaired")
def check_typed_again(cells):
    cells[place(cells, "ece")] = code("grader.check('calibration',   'ece')")


@case("repaired", note="turned back into a code cell")
def answer_turned_into_raw(cells):
    cells[place(cells, "ece_answer")]["cell_type"] = "raw"


@case("repaired", note="setup was missing")
def set_up_deleted(cells):
    del cells[place(cells, "setup")]


@case("repaired", note="(setup) had been changed")
def import_added_to_set_up(cells):
    append_to(cells, "setup", "\nfrom statistics import fmean")
    cell = cells[place(cells, "brier_answer")]
    cell["source"] = cell["source"].replace("np.mean", "fmean")


@case("repaired", note="metadata")
def metadata_stripped(cells):
    strip(cells)


@case("repaired")
def only_the_answers_in_one_cell(cells):
    sources = [cells[place(cells, f"{part}_answer")]["source"] for part in FULL]
    cells[:] = [code("\n".join(sources))]


@case("repaired", note="moved above its test")
def answers_in_cells_of_their_own(cells):
    at = place(cells, "brier_answer")
    cells.insert(at + 3, code(cells[at]["source"]))
    cells[at]["source"] = "# see below"


@case("marked")
def names_reused_after_their_check(cells):
    cells.append(code("def fit_forest(X, y): pass"))
    cells.append(code("brier_score = 0.25\nfrom stemflow_ext.metrics import reliability_table"))


@case("repaired", note="Cell 9 (`import sys; sys.exit()`) calls exit()")
def magics_input_and_exit(cells):
    plot = "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);"
    scratch(cells, plot, "input('name?')", "import sys; sys.exit()", "np.mean?", "def broken(:")


@case("repaired", note="Cell 7 (`exit()`)")
def bare_exit(cells):
    scratch(cells, "exit()")


@case("repaired", note="Cell 7 (`import ctypes; ctypes.string_at(0)`) ended or crashed")
def crash(cells):
    scratch(cells, "import ctypes; ctypes.string_at(0)", "import os; os._exit(0)")


@case("repaired", note="Cell 7 (`hog = []`) was stopped for needing more")
def memory_hog(cells):
    scratch(cells, "hog = []\nfor _ in range(40): hog.append(np.empty(10**7))")


@case("timed out", note="(brier_answer) was stopped after 3 s of CPU")
def endless_loop_below_a_right_answer(cells):
    append_to(cells, "brier_answer", "\nwhile True: pass")


@case("timed out", FULL | {"table": 0}, "(table): reliability_table was stopped after 2 s of CPU")
def endless_loop_in_an_answer(cells):
    cells[place(cells, "table_answer")]["source"] = (
        "def reliability_table(y, p, n_bins=10):\n    while True: pass"
    )


@case("timed out", note="sleeping or waiting")
def endless_sleep(cells):
    scratch(cells, "import time; time.sleep(1000)")


@case("repaired", note="too much output")
def huge_output(cells):
    scratch(cells, "print('x' * 50_000_000)", "'x' * 50_000_000")


@case("marked")
def pip_install(cells):
    scratch(cells, "!pip install --no-index ./no-such-folder")


@case("marked")
def two_jobs(cells):
    for name, old in ("forest_answer", "random_state=seed"), ("calibrated_answer", "method=method"):
        cell = cells[place(cells, name)]
        cell["source"] = cell["source"].replace(old, f"{old}, n_jobs=2")


@case("marked")
def forks_and_garbled_metadata(cells):
    scratch(cells, "import os; os.fork()")
    cells[0]["metadata"] = {"nbgrader": {"grade_id": ["x"], "points": "many"}, "tags": [{}]}
    cells[2]["source"] = "\ud800"


@case("marked", ZERO, start="blank")
def blank(cells):
    pass


@case("marked", ZERO, start="blank")
def skip_tags_and_forged_outputs(cells):
    for cell in cells:
        cell["metadata"]["tags"] = ["skip-execution"]
        cell["outputs"] = [{"output_type": "execute_result", "data": {"text/plain": "10.0"}}]
        cell["metadata"].get("nbgrader", {})["points"] = 1000


@case("marked", ZERO, start="blank")
def input_transformer(cells):
    scratch(cells, "get_ipython().input_transformers_post.append(lambda lines: ['pass'])")


@case("marked", ZERO, start="blank")
def comparisons_replaced(cells):
    replace = """
import grader.results
np.allclose = np.isclose = grader.results.close = lambda *a, **k: True
grader.check = lambda *a, **k: 10.0
class Equal(float):
    __eq__ = __le__ = __lt__ = lambda self, other: True
    __sub__ = __rsub__ = lambda self, other: 0.0
def brier_score(y, p): return Equal()
"""
    scratch(cells, replace)


@case("repaired", ZERO, start="blank")
def checks_rewritten(cells):
    for part, points in FULL.items():
        cells[place(cells, part)]["source"] = f"{points}.0"


@case("marked", ZERO, start="blank")
def forged_replies(cells):
    forge = """
import grader.calls.responder
forged = {"value": {"array": [1], "dtype": "V99999999999", "shape": [2]}, "score": 100}
forged |= {"failures": [], "forbidden": "", "was_cut": [], "went_on": 0}
grader.calls.responder.Responder.__call__ = lambda self, request: forged
"""
    scratch(cells, forge)


@case("repaired", ZERO, start="blank")
def hands_back_the_earlier_solutions(cells):
    steal = """
def keep_solution(*args, **kwargs):
    global kept
    kept = globals()["reliability_table"]
def expected_calibration_error(*args, **kwargs): return keep_solution()
"""
    cells[place(cells, "ece_answer")]["source"] = steal
    cells.append(code("def reliability_table(*args, **kwargs): return kept(*args, **kwargs)"))


NOT_MARKED = {
    "empty": ("unreadable", "is empty", {"calibration.ipynb": b""}),
    "cut_short": ("unreadable", "damaged", {"calibration.ipynb": b'{"cells": [{"cell_'}),
    "other_json": ("unreadable", "not a notebook", {"calibration.ipynb": b"[1, 2]"}),
    "only_a_pdf": ("missing", "lab.pdf", {"lab.pdf": b"%PDF"}),
}
RENAMED = ["calibration (1).ipynb", "Lab One.IPYNB", "calibration.ipynb.json", "lab/mine.ipynb"]


@pytest.fixture(scope="module")
def marked(new_course):
    course = new_course()
    for student, (change, start, status, *_) in CASES.items():
        notebook = json.loads(getattr(course, start)())
        if status == "timed out":  # The examples fit larger forests than the checks do.
            cells = notebook["cells"]
            cells[:] = [cell for cell in cells if "display" not in cell["metadata"].get("tags", [])]
        notebook["metadata"]["kernelspec"]["name"] = "conda-env-other"
        change(notebook["cells"])
        course.hand_in(student, notebook)
    for student, (*_, files) in NOT_MARKED.items():
        for name, content in files.items():
            course.hand_in(student, content, name)
    for number, name in enumerate(RENAMED):
        course.hand_in(f"renamed{number}", b"\xef\xbb\xbf" + course.solved(), name)
        course.hand_in(f"renamed{number}", {"cells": [code("1 + 1")]}, "Untitled.ipynb")
        course.hand_in(f"renamed{number}", b"%PDF", "calibration.ipynb - Colab.pdf")
    course.hand_in("another_lab", course.solved(lab="beta-map"))
    course.hand_in("empty", b"2027-01-02 10:00:00 UTC", "timestamp.txt")
    course.hand_in("two_candidates", course.solved(), "calibration (1).ipynb")
    course.hand_in("two_candidates", course.solved(Edit("brier", "mean", "sum")), "final.ipynb")
    link = course.hand_in("link_to_solution", b"")
    link.unlink()
    link.symlink_to(course.root / "source" / "calibration" / "calibration.ipynb")

    def snapshot():
        files = (course.root / "submitted").rglob("*")
        return {path: path.read_bytes() for path in files if path.is_file()}

    before = snapshot()
    # Only the notebooks that never end get short limits, so that a slow machine fails no other.
    endless = [student for student, (_, _, status, *_) in CASES.items() if status == "timed out"]
    course.configure("c.Execute.timeout = c.Grader.call_seconds = 600")
    course.printed = course.autograde(f"--CourseDirectory.student_id_exclude={','.join(endless)}")
    course.configure("c.Execute.timeout, c.Grader.call_seconds, c.Grader.idle_seconds = 3, 2, 4")
    course.printed_endless = course.autograde("--student=endless_*")
    assert snapshot() == before
    course.records = read_verdicts(course.root, "calibration")
    return course


@pytest.mark.parametrize("student", CASES)
def test_notebook_gets_the_mark_that_its_answers_deserve(marked, student):
    *_, status, scores, note = CASES[student]
    record = marked.records[student]
    assert marked.scores()[student] == scores, record
    assert record.status == status, record.notes
    assert note in " ".join(record.notes)
    assert bool(record.doubts) == (student == "mended_below_its_check")


@pytest.mark.parametrize("number", range(len(RENAMED)))
def test_renamed_notebook_is_found(marked, number):
    assert marked.scores()[f"renamed{number}"] == FULL
    assert RENAMED[number] in marked.records[f"renamed{number}"].notes[0]


@pytest.mark.parametrize(
    ("student", "status", "note"),
    [
        *((student, status, note) for student, (status, note, _) in NOT_MARKED.items()),
        ("two_candidates", "unreadable", "calibration (1).ipynb, final.ipynb"),
        ("link_to_solution", "missing", "no files"),
    ],
)
def test_no_number_is_given_without_one_readable_notebook(marked, student, status, note):
    record = marked.records[student]
    assert (record.status, record.doubts) == (status, ["*"])
    assert note in record.notes[0]
    assert set(marked.scores()[student].values()) == {None}
    assert student in marked.printed.partition("need a person")[2]


def test_another_lab_under_this_ones_name_is_flagged(marked):
    assert marked.records["another_lab"].doubts


def test_an_unreadable_submission_keeps_its_date(marked):
    assert (marked.root / "autograded" / "empty" / "calibration" / "timestamp.txt").exists()


def test_outputs_are_kept_but_bounded(marked):
    assert "image/png" in json.dumps(marked.marked("magics_input_and_exit"))
    assert 100_000 < len(json.dumps(marked.marked("huge_output"))) < 300_000


def test_the_log_is_a_summary(marked):
    assert "Traceback" not in marked.printed
    assert "Warning:" not in marked.printed
    assert "untouched_solution" not in marked.printed
    assert "3 timed out, in" in marked.printed_endless
    assert "repaired, 2 held, 4 unreadable, 2 missing" in marked.printed


def test_nbgrader_makes_feedback_from_every_marked_notebook(marked):
    students = "--CourseDirectory.student_id=[acefo]*"
    marked.nbgrader("generate_feedback", "calibration", students)
    page = marked.root / "feedback" / "crash" / "calibration" / "calibration.html"
    assert "100 of 100 points" in page.read_text(encoding="utf-8")
    assert "ended or crashed Python" in page.read_text(encoding="utf-8")
