"""On generated assignments, an undamaged submission gets plain nbgrader's marks, and a damaged
one never gets less without being held."""

import json
import os
import random

import pytest

from tests.grader.verdicts import read_verdicts

ASSIGNMENTS = int(os.environ.get("GENERATED_ASSIGNMENTS", "3"))
STUDENTS = ["solution", "blank", "no sign", "s1", "s2", "s3"]
DAMAGED = ["d1", "d2"]
SAME_ANSWER = {"solution": 0, "no sign": 3}

# Ways to answer "give {f}(x) = {k} * x".
ANSWERS = [
    "def {f}(x):\n    return {k} * x",
    "{f} = lambda x: x * {k}",
    "def {f}(x):\n    return {k} * x + 1",
    "def {f}(x):\n    return abs({k} * x)",
    "def {f}(x):\n    print('working on', x)\n    return {k} * x",
    "def {f}(x):\n    return {k} * x\n    raise NotImplementedError()",
    "def {f}(x)\n    return {k} * x",
    "1 / 0\ndef {f}(x):\n    return {k} * x",
    "def {f}(x):\n    return {k} * x\nassert {f}(1) == 0",
    "%%time\ndef {f}(x):\n    return {k} * x",
    "%autosave 60\ndef {f}(x):\n    return {k} * x",
    "%%capture\nprint(1)\ndef {f}(x):\n    return {k} * x",
    "%%writefile part_{f}.py\ndef {f}(x):\n    return {k} * x",
    "open('m_{f}{k}.py', 'w').write('def {f}(x): return {k} * x')\n%run m_{f}{k}.py",
    "said = !echo {k}\ndef {f}(x, k=int(said[0])):\n    return k * x",
    "import asyncio\nawait asyncio.sleep(0)\ndef {f}(x):\n    return {k} * x",
    "import asyncio\nasyncio.run(asyncio.sleep(0))\ndef {f}(x):\n    return {k} * x",
    "import asyncio\nasync def k(): return {k}\njob = asyncio.create_task(k())\n"
    "def {f}(x, job=job):\n    return job.result() * x",
    "import getpass, pathlib\ngetpass.getuser(), pathlib.Path.home()\n{f} = lambda x: {k} * x",
    "import subprocess, sys\nsubprocess.run(['true'], stdout=sys.stdout)\n{f} = lambda x: {k} * x",
    "from concurrent.futures import ThreadPoolExecutor as Pool\n"
    "def {f}(x):\n    return Pool(2).submit(lambda: {k} * x).result()",
    "def {f}(x):\n    return factor * x",
    "def {f}(x):\n    return scale(x, {k})",
    "import ipywidgets\nbox = ipywidgets.IntSlider({k})\ndisplay(box)\n"
    "def {f}(x, box=box):\n    return box.value * x",
    "if type(get_ipython()).__name__ == 'ZMQInteractiveShell':\n    {f} = lambda x: {k} * x",
]
SCRATCH = [
    "factor = {k}",
    "def scale(x, k): return k * x",
    "def {f}(x): return 0",
    "del {f}",
    "{f}(3)",
    "raise ValueError('just trying')",
    "import sys; print('careful', file=sys.stderr)",
    "%reset -f",
    "input()",
    "{f}?",
    "",
]
# Run All stops each of these at its first line, where a repair might go on.
LEFTOVERS = [
    "print(deleted_long_ago)\ndef {f}(x): return 0",
    "import absent\ndel {f}",
    "open('/home/me/data.csv')\n{f} = factor = None",
]
TESTS = [
    "assert {f}(2) == {k} * 2",
    "assert {f}(2) == {k} * 2\n### BEGIN HIDDEN TESTS\nassert {f}(-1) == -{k}\n### END HIDDEN TESTS",
    "sum({f}(x) == {k} * x for x in (-1, 0, 1, 2)) / 2",
    "{f}(2) == {k} * 2",
    "import sys\nif {f}(-1) != -{k}: print('wrong', file=sys.stderr)",
    "import warnings\nif {f}(-1) != -{k}: warnings.warn('wrong')",
    "import logging\nlogging.warning('building the font cache')\nassert {f}(1) == {k}",
    "import logging\nlogging.warning('font cache')\nif {f}(1) != {k}: logging.warning('wrong')",
    "import sys, IPython.display as d\nprint('wait', file=sys.stderr)\nd.clear_output()\n"
    "assert {f}(3) == 3 * {k}",
    "import json\nassert json.load(open('hw.ipynb'))['cells'] and {f}(0) == 0",
    "import asyncio\nassert await asyncio.to_thread({f}, 1) == {k}",
    "import helper\nassert {f}(helper.ONE) == {k}",
]
GIVEN = [
    "def {f}(x): return {k} * x",
    "factor = {k}",
    "def scale(x, k): return k * x",
    "import math",
]


def assignment(rng, cell):
    """Questions that may reuse a name, with given cells between them that may supply one."""
    cells, questions = [cell("import math")], {}
    for number in range(5):
        words = questions[f"a{number}"] = {"f": rng.choice("ffg"), "k": rng.randint(2, 4)}
        solution = "def {f}(x):\n    ### BEGIN SOLUTION\n    return {k} * x\n    ### END SOLUTION"
        cells.append(cell(solution.format(**words), f"a{number}", solution=True))
        for test in rng.sample(range(len(TESTS)), 2):
            source = TESTS[test].format(**words)
            cells.append(cell(source, f"t{number}_{test}", grade=True, locked=True, points=2))
        if rng.random() < 0.6:
            name = rng.choice([None, f"given{number}"])
            cells.append(cell(rng.choice(GIVEN).format(**words), name, locked=True))
            cells[-1]["metadata"]["tags"] = rng.choice([[], ["display"], ["skip-execution"]])
    cells.append(cell("Why?", "why", "markdown", grade=True, solution=True, points=1))
    return cells, questions


def submission(rng, student, released, questions, cell):
    cells = []
    for given in released:
        name = given["metadata"].get("nbgrader", {}).get("grade_id")
        if student == "blank" or name not in questions:
            cells.append(given)
            continue
        answer = ANSWERS[SAME_ANSWER[student]] if student in SAME_ANSWER else rng.choice(ANSWERS)
        cells.append(given | {"source": answer.format(**questions[name])})
        if student not in SAME_ANSWER and rng.random() < 0.5:
            scratch = cell(rng.choice(SCRATCH).format(**questions[name]))
            cells.insert(rng.randint(0, len(cells)), scratch)
    return cells


def damage(rng, cells, questions, cell):
    """Leave old attempts below the answers, and then drag, delete or edit some cells."""
    for place in reversed(range(len(cells))):
        name = cells[place]["metadata"].get("nbgrader", {}).get("grade_id")
        if name in questions and rng.random() < 0.6:
            cells.insert(place + 1, cell(rng.choice(LEFTOVERS).format(**questions[name])))
    for _ in range(rng.randint(0, 3)):
        taken = cells.pop(place := rng.randrange(len(cells)))
        if (how := rng.choice(["drag", "delete", "edit"])) == "drag":
            cells.insert(rng.randint(0, len(cells)), taken)
        elif how == "edit":
            cells.insert(place, taken | {"source": "".join(taken["source"]) + "\nf = g = None"})


@pytest.fixture(scope="module")
def marks(new_homework):
    homework, rng = new_homework(), random.Random(2027)
    course, questions = homework.course, {}
    for lab in (f"hw{number}" for number in range(ASSIGNMENTS)):
        cells, questions[lab] = assignment(rng, homework.cell)
        source = course.root / "source" / lab
        source.mkdir()
        (source / "hw.ipynb").write_text(json.dumps(homework.notebook(cells)))
        (source / "helper.py").write_text("ONE = 1")
    course.nbgrader("generate_assignment", "hw*")
    for lab in questions:
        released = json.loads((course.root / "release" / lab / "hw.ipynb").read_bytes())["cells"]
        for student in [*STUDENTS, *DAMAGED]:
            cells = submission(rng, student, released, questions[lab], homework.cell)
            if student in DAMAGED:
                damage(rng, cells, questions[lab], homework.cell)
            course.hand_in(student, homework.notebook(cells), "hw.ipynb", lab)
    course.configure("c.IgnorePattern.enabled, c.IgnorePattern.pattern = True, 'font cache'")
    course.autograde(lab="hw*")
    ours = {lab: course.scores(lab) for lab in questions}
    verdicts = {lab: read_verdicts(course.root, lab) for lab in questions}
    course.unplug()
    course.sql("UPDATE grade SET auto_score = -1")
    course.nbgrader("autograde", "hw*", "--force")
    return ours, {lab: course.scores(lab) for lab in questions}, verdicts


@pytest.mark.parametrize("student", STUDENTS)
@pytest.mark.parametrize("number", range(ASSIGNMENTS))
def test_every_cell_gets_plain_nbgraders_mark(marks, number, student):
    ours, plain, _ = marks
    assert ours[f"hw{number}"][student] == plain[f"hw{number}"][student]


@pytest.mark.parametrize("student", DAMAGED)
@pytest.mark.parametrize("number", range(ASSIGNMENTS))
def test_no_mark_is_lower_than_plain_nbgraders_without_being_held(marks, number, student):
    ours, plain, verdict = (side[f"hw{number}"][student] for side in marks)
    lower = {name for name in plain if (ours[name] or 0) < (plain[name] or 0)}
    assert lower <= set(verdict.doubts), verdict.notes


def test_the_generated_classes_have_all_kinds_of_mark(marks):
    classes = marks[1].values()
    assert {0, 2} < {mark for one in classes for cells in one.values() for mark in cells.values()}
