"""Marking a class with and without the grader, and the course's other commands.

These are wall-clock times, so leave the machine alone for the half hour that they take. Arguments
choose rows: `commands`, an assignment's name, or that with a class size, as in `beta-map:40`.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import nbformat
import psutil
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook
from nbgrader.api import Gradebook
from timing import Row, duration, markdown_table, print_comparison

from course.bundled import LABS
from course.classroom.new_course import scripts_first
from course.data import load_spy
from grader.checks import lab_module
from grader.samples import Edit, answers, filled_in

LAB = "calibration"
ORDINARY = "asserts"
ASSIGNMENTS = (LAB, "beta-map", "local-calibration", ORDINARY)
# An ordinary assignment's questions: a function's head, its body, a wrong body and a test.
QUESTIONS = [
    ("mean(x)", "sum(x) / len(x)", "sum(x)", "mean([1, 2, 6]) == 3"),
    ("spread(x)", "np.std(x)", "np.var(x)", "np.isclose(spread([1, 5]), 2)"),
    ("largest(x, k)", "sorted(x)[-k:]", "sorted(x)[:k]", "largest([3, 1, 2], 2) == [2, 3]"),
    ("words(text)", "len(text.split())", "len(text)", "words('a b c') == 3"),
    ("unit(x)", "x / np.linalg.norm(x)", "x / x.sum()", "unit(np.array([3, 4]))[0] == 0.6"),
]
os.environ |= scripts_first()


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


def measure(*command: object, cwd: Path) -> Cost:
    """CPU time is the whole machine's, as confined processes report to no parent."""

    def busy() -> float:
        times = psutil.cpu_times()
        return times.user + times.system

    began, before, own, peak = time.perf_counter(), busy(), time.process_time(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), cwd=cwd, **quiet) as run:
        while True:
            with suppress(subprocess.TimeoutExpired):
                run.wait(1)
                break
            with suppress(psutil.Error):
                family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in family))
    wall = time.perf_counter() - began
    if run.returncode:
        raise RuntimeError(f"{command} failed")
    return Cost(wall, busy() - before - (time.process_time() - own), peak / 2**20)


def best(*command: object, cwd: Path) -> float:
    return min(measure(*command, cwd=cwd).wall for _ in range(3))


def add_ordinary_assignment(root: Path) -> None:
    def cell(source: str, name: str, **kind: object) -> NotebookNode:
        flags = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
        return new_code_cell(source, metadata={"nbgrader": flags | kind | {"grade_id": name}})

    cells = [new_code_cell("import numpy as np")]
    for number, (head, body, _, test) in enumerate(QUESTIONS):
        solution = f"def {head}:\n    ### BEGIN SOLUTION\n    return {body}\n    ### END SOLUTION"
        cells.append(cell(solution, f"q{number}_answer", solution=True))
        cells.append(cell(f"assert {test}", f"q{number}", grade=True, locked=True, points=2))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    (root / "source" / ORDINARY).mkdir()
    notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, root / "source" / ORDINARY / f"{ORDINARY}.ipynb")
    measure("nbgrader", "generate_assignment", ORDINARY, cwd=root)


def submissions(root: Path, lab: str, count: int, displays: bool) -> list[bytes]:
    """One in twenty is blank; the others make up to three of the usual mistakes."""
    if lab == ORDINARY:
        mistakes = [Edit(f"q{n}", *question[1:3]) for n, question in enumerate(QUESTIONS)]
    else:
        mistakes = list(lab_module(LABS / lab, "samples").MISTAKES.values())
    notebook = json.loads((root / "release" / lab / f"{lab}.ipynb").read_bytes())
    notebook["cells"] = [
        c for c in notebook["cells"] if displays or "display" not in c["metadata"].get("tags", [])
    ]
    blank, rng, made = json.dumps(notebook).encode(), random.Random(0), []
    for number in range(count):
        by_part = {edit.part: edit for edit in rng.sample(mistakes, number % 4)}
        solved = answers(root / "source" / lab / f"{lab}.ipynb", by_part.values())
        made.append(blank if number % 20 == 19 else filled_in(blank, solved))
    return made


def hand_in(original: Path, lab: str, count: int, *, displays: bool) -> Path:
    root = Path(tempfile.mkdtemp(dir=original.parent), "course")
    shutil.copytree(original, root)
    for number, content in enumerate(submissions(root, lab, count, displays)):
        path = root / "submitted" / f"s{number:03}" / lab / f"{lab}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
    return root


def mark(root: Path, lab: str, *, plain: bool) -> tuple[Cost, list]:
    if plain:
        config = root / "nbgrader_config.py"
        text = config.read_text().replace("import grader\n", "")
        config.write_text(text.replace("grader.configure(c)\n", ""))
    cost = measure("nbgrader", "autograde", lab, cwd=root)
    with Gradebook(f"sqlite:///{root / 'gradebook.db'}") as book:
        marked = sorted(book.assignment_submissions(lab), key=lambda one: one.student_id)
        return cost, [{g.name: g.auto_score for g in one.notebooks[0].grades} for one in marked]


def compare(original: Path, lab: str, count: int, displays: bool) -> list[str]:
    """A row of the table. Plain nbgrader would take hours over 400, and is left out there."""

    def run(plain: bool) -> tuple[Cost, list]:
        return mark(hand_in(original, lab, count, displays=displays), lab, plain=plain)

    def times(cost: Cost) -> str:
        return f"{duration(cost.wall)} ({duration(cost.cpu)})"

    ours, our_marks = run(plain=False)
    beside = ["", "", ""]
    if count < 400:
        plain, plain_marks = run(plain=True)
        equal = sum(a == b for a, b in zip(plain_marks, our_marks, strict=True))
        ratio = f"{plain.wall / ours.wall:.1f}x ({plain.cpu / ours.cpu:.1f}x)"
        beside = [times(plain), ratio, f"{equal} of {count}"]
    name = f"{lab}, as shipped" if displays else lab
    return [name, str(count), times(ours), *beside, f"{ours.peak_mb:.0f} MB"]


def classes(original: Path, chosen: set[str]) -> None:
    cases = [(lab, count, False) for count in (40, 1, 400) for lab in ASSIGNMENTS]
    header = ["Assignment", "Class", "Ours", "Plain nbgrader", "Ratio", "Equal marks", "Our memory"]
    print(f"### nbgrader autograde: wall time (CPU time)\n\n{markdown_table(header, [])}")
    for lab, count, displays in [*cases, (LAB, 40, True)]:
        if not chosen or chosen & ({"shipped"} if displays else {lab, f"{lab}:{count}"}):
            print(f"| {' | '.join(compare(original, lab, count, displays))} |", flush=True)
    print()


def commands(original: Path) -> None:
    work = original.parent
    blank = (original / "release" / LAB / f"{LAB}.ipynb").read_bytes()
    (work / f"{LAB}.ipynb").write_bytes(submissions(original, LAB, 1, True)[0])
    load_spy().tail(600).to_csv(work / "short.csv")

    def ours(*arguments: object) -> float:
        return best("calcourse", *arguments, cwd=work)

    def once(command: str, *options: str) -> float:
        return measure("calcourse", command, work / command, *options, cwd=work).wall

    setup = "\n".join(
        "".join(c["source"]) for c in json.loads(blank)["cells"] if c["id"] == "setup"
    )
    solution = "\n".join([setup, *answers(LABS / LAB / f"{LAB}.ipynb").values()])
    plain_study = best(sys.executable, "-c", f"{solution}\ncalibration_study(X, y)", cwd=work)
    validate = best("nbgrader", "validate", f"{LAB}.ipynb", cwd=work)
    print_comparison(
        "Commands: wall time, start-up included",
        [
            Row(
                "`check`, beside `nbgrader validate`",
                "lab 1",
                validate,
                ours("check", f"{LAB}.ipynb"),
                2,
            ),
            Row(
                "`study`, beside the lab's solution as a script",
                "5,344 days",
                plain_study,
                ours("study"),
            ),
            Row("`study`", "579 days", None, ours("study", "short.csv")),
            Row("`--help`", "", None, ours("--help")),
            Row("`demo`", "6 submissions", None, once("demo")),
            Row("`init`", "4 labs", None, once("init")),
            Row("`start --no-launch`", "every notebook", None, once("start", "--no-launch")),
            Row("`site`", "every page", None, once("site")),
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        course = Path(temporary, "original")
        measure("calcourse", "init", course, cwd=course.parent)
        add_ordinary_assignment(course)
        chosen = set(sys.argv[1:])
        if chosen != {"commands"}:
            classes(course, chosen)
        if not chosen or "commands" in chosen:
            commands(course)
