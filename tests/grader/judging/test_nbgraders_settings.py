"""nbgrader's own settings work, or marking stops; a change of settings marks again."""

import json

HOOKS = """
def log(when):
    def hook(assignment, student, notebooks):
        [path] = notebooks
        marked = (here / "autograded" / "student" / "hw" / "hw.ipynb").exists()
        with open(here / "hooks.log", "a") as file:
            print(when, assignment, Path(path).relative_to(here), marked, file=file)
    return hook

c.Autograde.pre_convert_hook, c.Autograde.post_convert_hook = log("before"), log("after")
"""


def test_convert_hooks_run_and_excluded_files_stay_the_students(homework):
    course = homework.course
    answer = "from mine import K\nfrom given import ZERO\ndef double(x): return K * x + ZERO"
    folder = homework.hand_in("student", answer=answer).parent
    for name, (theirs, ours) in {
        "mine": ("K = 2", "K = 0"),
        "given": ("ZERO = 1", "ZERO = 0"),
    }.items():
        (folder / f"{name}.py").write_text(theirs)
        (course.root / "source" / "hw" / f"{name}.py").write_text(ours)
    course.configure(f"{HOOKS}\nc.Autograde.exclude_overwriting = {{'hw': ['mine.py']}}")
    course.autograde(lab="hw")
    assert course.scores("hw")["student"]["doubles"] == 4
    assert (course.root / "hooks.log").read_text().splitlines() == [
        "before hw submitted/student/hw/hw.ipynb False",
        "after hw submitted/student/hw/hw.ipynb True",
    ]


def test_no_execute_marks_the_saved_outputs_and_runs_nothing(homework, tmp_path):
    path = homework.hand_in("student", f"open({str(tmp_path / 'ran')!r}, 'w')", answer="")
    notebook = json.loads(path.read_bytes())
    result = {"data": {"text/plain": "0.5"}, "metadata": {}, "execution_count": 1}
    notebook["cells"][4]["outputs"] = [{"output_type": "execute_result", **result}]
    path.write_text(json.dumps(notebook))
    homework.course.autograde("--no-execute", lab="hw")
    assert homework.course.scores("hw")["student"] == {"doubles": 4, "partly": 0.5, "why": None}
    assert not (tmp_path / "ran").exists()


def test_marking_stops_if_nbgrader_passes_the_grader_by(homework, tmp_path):
    homework.hand_in("student", f"open({str(tmp_path / 'ran')!r}, 'w')")
    course = homework.course
    course.configure("c.Autograde.exporter_class = 'nbconvert.exporters.NotebookExporter'")
    assert "would have run them unconfined" in course.autograde(lab="hw", exits=1)
    assert not (tmp_path / "ran").exists()


def test_preprocessors_of_ones_own_need_plain_nbgrader(homework):
    homework.hand_in("student")
    course = homework.course
    steps = [f"nbgrader.preprocessors.{name}" for name in ("Execute", "SaveAutoGrades")]
    course.configure(f"c.Autograde.autograde_preprocessors = {steps}")
    assert "cannot run the preprocessors" in course.nbgrader("autograde", "hw", exits=1)
    course.nbgrader("autograde", "hw", "--Grader.confine=False")
    assert course.scores("hw")["student"]["doubles"] == 4


def test_other_settings_or_upgraded_code_mark_again(new_homework, tmp_path):
    homework = new_homework()
    course, package = homework.course, tmp_path / "site-packages" / "factors"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("K = 3")
    (version := package.with_name("factors-1.0.dist-info")).mkdir()
    homework.cells[0]["source"] = "import math, factors"
    homework.release()
    homework.hand_in("student", answer="def double(x): return factors.K * x")
    course.configure(f"import sys; sys.path.insert(1, {str(package.parent)!r})")

    def is_marked_again(*options):
        return "unchanged" not in course.autograde(*options, lab="hw")

    assert is_marked_again()
    assert not is_marked_again()
    course.configure(f"c.Grader.readable = [{str(package)!r}]")
    assert is_marked_again()
    assert is_marked_again("--Grader.confine=False")
    assert course.scores("hw")["student"]["doubles"] == 0
    (package / "__init__.py").write_text("K = 2.0")
    version.rename(version.with_name("factors-1.1.dist-info"))
    assert is_marked_again("--Grader.confine=False")
    assert course.scores("hw")["student"]["doubles"] == 4
