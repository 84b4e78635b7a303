"""The student guide's line for Colab installs the course, changes no other package, and is enough.

`COLAB_PYTHON` names the Python of an environment that holds `requirements.txt` and nothing of ours.
"""

import json
import os
import re
import shutil
import subprocess

import nbformat
import pytest
from nbclient import NotebookClient

from course.bundled import DOCS, LABS, LESSONS
from course.teaching.refresh import SOLUTION
from grader.checks import installed_labs

COLAB_PYTHON = os.environ.get("COLAB_PYTHON")
pytestmark = pytest.mark.skipif(not COLAB_PYTHON, reason="COLAB_PYTHON is not set")


def installed():
    listing = [COLAB_PYTHON, "-m", "pip", "list", "--format=json"]
    packages = json.loads(subprocess.check_output(listing))
    return {package["name"]: package["version"] for package in packages}


def run(sources, folder):
    """Run cells without their metadata, which Colab drops. Any error fails the test."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, kernel_name="colab", startup_timeout=300).execute(cwd=folder)
    return notebook


def printed(notebook):
    return "".join(one.get("text", "") for cell in notebook.cells for one in cell.outputs)


@pytest.fixture(scope="module", autouse=True)
def colab(tmp_path_factory):
    """Register the kernel, and run the guide's line in it. Gives the line and what it changed."""
    root = tmp_path_factory.mktemp("colab")
    (kernel := root / "kernels" / "colab").mkdir(parents=True)
    argv = [COLAB_PYTHON, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "colab"}))
    repository = root / "project"
    for name in ("course", "grader", "stemflow_ext", "labs", "data", "docs"):
        shutil.copytree(LABS.parent / name, repository / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(LABS.parent / name, repository)
    for command in ("init", "add .", "-c user.name=test -c user.email= commit -m course"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True, capture_output=True)

    line = re.search(r"Colab \| `(.*?)`", (DOCS / "student.md").read_text())[1]
    line = line.replace("ADDRESS", repository.as_uri())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(root))
        before = installed()
        run([line], root)
        yield line, before, installed()
    uninstall = [COLAB_PYTHON, "-m", "pip", "uninstall", "-qy", "calibration-course"]
    subprocess.run(uninstall, check=True)


def test_the_line_adds_the_course_and_changes_nothing_else(colab):
    _, before, after = colab
    assert before["ipython"] == "7.34.0"
    assert before.keys().isdisjoint(["calibration-course", "nbgrader"])
    assert after.pop("calibration-course")
    assert after == before


@pytest.mark.parametrize("path", sorted(LESSONS.glob("[0-9]*.ipynb")), ids=lambda path: path.stem)
def test_lesson_runs_and_its_solutions_are_marked_right(path, tmp_path):
    cells = nbformat.read(path, as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    solutions = [match["code"] for match in SOLUTION.finditer(prose)]
    done = run([*(cell.source for cell in cells if cell.cell_type == "code"), *solutions], tmp_path)
    assert printed(done).splitlines().count("Right.") == prose.count("### Exercise")
    assert not [o.text for cell in done.cells for o in cell.outputs if o.get("name") == "stderr"]


@pytest.mark.parametrize("lab", installed_labs())
def test_solved_lab_gets_full_marks_there_and_when_it_is_handed_in(
    lab, colab, course, calcourse, tmp_path
):
    shutil.copytree(course.root / "release" / lab, tmp_path, dirs_exist_ok=True)
    (tmp_path / f"{lab}.ipynb").unlink()
    cells = nbformat.reads(course.solved(lab=lab).decode(), as_version=4).cells
    notebook = run([cell.source for cell in cells if cell.cell_type == "code"], tmp_path)
    assert re.search(r"Total: (\d+) of \1 points", printed(notebook)), printed(notebook)

    notebook.cells.insert(0, nbformat.v4.new_code_cell(colab[0]))
    nbformat.write(notebook, tmp_path / "lab.ipynb")
    marked = json.loads(calcourse("check", tmp_path / "lab.ipynb", "--json").stdout)
    assert marked["score"] == marked["max_score"] > 0
