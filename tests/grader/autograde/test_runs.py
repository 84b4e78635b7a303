"""The real commands: interrupted, run twice at once, and in a folder with an awkward name."""

import csv
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.grader.verdicts import read_verdicts

UNSEEDED = "import random, time; time.sleep(0.5); random.random()"


def start(term, *arguments, env):
    return subprocess.Popen(
        ["nbgrader", *arguments],
        cwd=term.root,
        env=env,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process, exits):
    with process:
        printed = process.communicate()[1]
    assert process.returncode == exits, printed
    return printed


@pytest.fixture
def slow_class(term):
    for number in range(6):
        notebook = term.notebook(double=f"{term.RIGHT['double']}\n{UNSEEDED}", why=None)
        term.write(f"submitted/s{number}/hw/hw.ipynb", notebook)
    return term


def totals(term):
    rows = csv.DictReader(term.calcourse("grades", "hw").stdout.splitlines())
    return sorted((row["status"], row["total"]) for row in rows)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_an_interrupted_run_resumes_and_any_number_of_workers_agrees(
    slow_class, how, nbgrader, tmp_path
):
    term = slow_class
    run = start(term, "autograde", "hw", env=os.environ | {"TMPDIR": str(tmp_path)})
    while not read_verdicts(term.root, "hw"):
        assert run.poll() is None
        time.sleep(0.02)
    run.send_signal(how)
    printed = finish(run, exits=130 if how == signal.SIGINT else -how)
    done = len(read_verdicts(term.root, "hw"))
    assert 0 < done < 6
    assert totals(term) == [("marked", "6")] * done + [("not marked", "")] * (6 - done)
    if how == signal.SIGINT:
        assert "Stopped early" in printed
        assert "Traceback" not in printed
        assert not list(tmp_path.iterdir())

    printed = nbgrader(term.root, "autograde", "hw", "--Grader.workers=3")
    assert f"{6 - done} marked, {done} unchanged" in printed
    assert totals(term) == [("marked", "6")] * 6
    assert len({path.read_bytes() for path in term.root.glob("autograded/*/hw/hw.ipynb")}) == 1


def test_of_two_runs_at_once_the_second_waits_and_finds_nothing_left(slow_class, nbgrader):
    arguments = "autograde", "hw", "--Grader.workers=3"
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(nbgrader, slow_class.root, *arguments) for _ in range(2)]
    first, second = sorted(
        (run.result() for run in runs), key=lambda printed: "unchanged" in printed
    )
    assert "hw: 6 marked," in first
    assert "hw: 6 unchanged" in second
    assert totals(slow_class) == [("marked", "6")] * 6


def test_a_folder_name_that_looks_like_a_pattern_and_an_address(new_term, nbgrader):
    term = new_term("Stats [Fall 2027] why?")
    term.set_points("doubles", 5)
    term.save_source()
    nbgrader(term.root, "generate_assignment", "hw", "--force")
    term.hand_in(why=None)
    term.collect("bob_12", "{")
    nbgrader(term.root, "autograde", "hw")
    assert term.sheet() == {"ann_11": 7, "bob_12": None}
    assert "bob_12: left blank (unreadable)" in nbgrader(term.root, "export")
    rows = csv.DictReader((term.root / "grades.csv").read_text().splitlines())
    assert {row["student_id"]: row["score"] for row in rows} == {"ann_11": "7.0", "bob_12": ""}
    assert list(term.root.parent.iterdir()) == [term.root]
