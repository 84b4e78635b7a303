"""Instructors' own notebooks."""

import json
import re

from course.bundled import DOCS
from tests.grader.verdicts import read_verdicts


def test_scores_on_nbgraders_quickstart_equal_plain_nbgraders(course):
    course.nbgrader("quickstart", "quick")
    course.root /= "quick"
    course.nbgrader("generate_assignment", "ps1")
    for name in ("problem1.ipynb", "problem2.ipynb"):
        solved = (course.root / "source" / "ps1" / name).read_text(encoding="utf-8")
        course.hand_in("solved", solved.encode(), name, "ps1")
        course.hand_in("blank", (course.root / "release" / "ps1" / name).read_bytes(), name, "ps1")
    wrong = (course.root / "source" / "ps1" / "problem1.ipynb").read_bytes()
    course.hand_in("half", wrong.replace(b"sum(squares(n))", b"385"), "problem1.ipynb", "ps1")

    def gradebook():
        # Here, the zeros of the notebook that is absent wait for a person.
        grades = course.sql("""SELECT n.id, cell_id, auto_score, needs_manual_grade AND NOT
            (flagged AND auto_score IS 0.0) FROM grade g
            JOIN submitted_notebook n ON n.id = g.notebook_id ORDER BY n.id, cell_id""")
        return grades, course.sql("SELECT id, auto_comment FROM comment ORDER BY id")

    course.nbgrader("autograde", "ps1")
    plain = gradebook()
    course.sql("UPDATE grade SET auto_score = -1 WHERE auto_score IS NOT NULL")
    course.configure("import grader\ngrader.configure(c)")
    course.autograde("--force", lab="ps1")
    assert gradebook() == plain
    totals = {s: sum(filter(None, cells.values())) for s, cells in course.scores("ps1").items()}
    assert totals["solved"] > totals["half"] > totals["blank"]
    assert "problem2" in read_verdicts(course.root, "ps1")["half"].notes[-1]


def test_assert_cells_are_repaired_and_marked_fairly(new_homework):
    homework = new_homework()
    shouts = "import sys\nif double(5) != 10: print('wrong', file=sys.stderr)"
    homework.cells.append(homework.cell(shouts, "shouts", grade=True, points=1))
    homework.release()
    course = homework.course
    noisy = (
        "def double(x):\n    import logging, warnings\n    warnings.warn('!'); logging.error('!')"
    )
    homework.hand_in("noisy", answer=f"{noisy}\n    return 2 * x")
    homework.hand_in("hidden", answer="def double(x): return 4 if x == 2 else x", written="")
    blanks = "get_ipython().input_transformers_post.append(lambda lines: ['pass'])"
    homework.hand_in("transformer", blanks, answer="")
    path = homework.hand_in("stripped")
    notebook = json.loads(path.read_bytes())
    notebook["cells"] = [cell | {"metadata": {}} for cell in notebook["cells"][1:]]
    course.hand_in("stripped", notebook, lab="hw")
    course.hand_in("blank", course.blank("hw"), lab="hw")
    course.autograde(lab="hw")

    right = {"doubles": 4, "partly": 1.5, "why": None, "shouts": 1}
    nothing = dict.fromkeys(right, 0)
    assert course.scores("hw") == {
        "noisy": right,
        "stripped": right,
        "hidden": nothing | {"partly": 0.75, "why": None},
        "transformer": nothing | {"why": None},
        "blank": nothing,
    }
    [written] = [c for c in course.marked("stripped", "hw")["cells"] if c["source"] == "Mine."]
    assert written["metadata"]["nbgrader"]["grade_id"] == "why"


def test_the_guides_own_check_marks_outside_the_students_process(new_homework, calcourse):
    guide = (DOCS / "writing-labs.md").read_text(encoding="utf-8")
    checks, graded = re.findall(r":caption: .*?\n\n(.*?)```", guide, re.DOTALL)
    homework = new_homework()
    course = homework.course
    homework.cells[2] = homework.cell(graded, "median", grade=True, points=10)
    (course.root / "source" / "hw").mkdir()
    (course.root / "source" / "hw" / "checks.py").write_text(checks)
    homework.release()
    right = "def median(x):\n    x = sorted(x)\n    return (x[len(x) // 2] + x[~(len(x) // 2)]) / 2"
    own_copy = homework.hand_in("right", "open('checks.py')", answer=right).with_name("checks.py")
    own_copy.write_text(checks)
    homework.hand_in("upper", answer="def median(x): return sorted(x)[len(x) // 2]")
    homework.hand_in("ready-made", answer="from numpy import median")
    course.autograde(lab="hw")
    scores = {student: cells["median"] for student, cells in course.scores("hw").items()}
    assert scores == {"right": 10, "upper": 6, "ready-made": 0}
    assert "FileNotFoundError" in homework.outputs("right")["open('checks.py')"]
    at_home = json.loads(calcourse("check", own_copy.with_name("hw.ipynb"), "--json").stdout)
    assert at_home["parts"]["median"]["score"] == 10


def test_another_language_is_refused_rather_than_run_unconfined(new_homework):
    homework = new_homework()
    homework.release(language="java")
    homework.hand_in("student")
    assert "Python alone" in homework.course.nbgrader("autograde", "hw", exits=1)


def test_no_script_from_a_notebook_runs_in_its_feedback_page(homework, browser):
    script = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
    shows = [
        f"HTML({script + '<b>bold</b>'!r})",
        f"Markdown({script!r})",
        f"Latex({script!r})",
        "Javascript('window.ran = 1')",
        """SVG('<svg xmlns="http://www.w3.org/2000/svg" onload="window.ran = 1"/>')""",
        f"""{{'image/png': '">' + {script!r}}}, raw=True""",
    ]
    cell = homework.cell
    homework.hand_in(
        "student",
        "from IPython.display import *",
        *(f"display({shown})" for shown in shows),
        f"raise ValueError({script!r})",
        cell(script, kind="raw"),
        cell(f"```mermaid\n</pre>{script}\n```", kind="markdown"),
        cell(
            "[link](javascript:window.ran=1) <a href='javascript:window.ran=1'>b</a>",
            kind="markdown",
        ),
        written=f"My *answer*, $a < b$. {script}",
    )
    homework.course.autograde(lab="hw")
    homework.course.nbgrader("generate_feedback", "hw")
    page = browser.new_page()
    page.route("http*://**", lambda route: route.abort())
    page.goto((homework.course.root / "feedback" / "student" / "hw" / "hw.html").as_uri())
    assert page.evaluate("window.ran") is None
    assert page.locator("a[href^=javascript]").count() == 0
    assert page.locator("em", has_text="answer").count() == 1
    assert page.locator("b", has_text="bold").count() == 1
