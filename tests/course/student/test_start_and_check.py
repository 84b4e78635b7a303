"""`start` and `check`, as students call them."""

import json
import re
from pathlib import Path

import pytest

from course.bundled import LABS, LESSONS
from course.student.folder import copy_course, find_notebook
from grader.checks import lab_module
from grader.samples import Edit

MISTAKES = lab_module(LABS / "calibration", "samples").MISTAKES


def test_start_adds_what_is_missing_and_replaces_nothing(calcourse, tmp_path):
    assert calcourse("start", tmp_path, "--no-launch").returncode == 0
    lessons = sorted((tmp_path / "lessons").iterdir())
    lab = tmp_path / "labs" / "calibration" / "calibration.ipynb"
    assert len(lessons) == len(list(LESSONS.glob("[0-9]*.ipynb")))
    assert not any(b"SOLUTION" in path.read_bytes() for path in tmp_path.glob("labs/*/*"))
    for notebook in tmp_path.rglob("*.ipynb"):
        for link in re.findall(r"\]\(([^):]+\.ipynb)\)", notebook.read_text(encoding="utf-8")):
            assert (notebook.parent / link).exists(), (notebook.name, link)

    untouched = calcourse("check", lab, "--json")
    assert (untouched.returncode, json.loads(untouched.stdout)["score"]) == (1, 0)
    lab.write_text("my work")
    lessons[0].unlink()
    assert "Copied 1 " in calcourse("start", tmp_path, "--no-launch").stdout
    assert lab.read_text() == "my work"
    assert lessons[0].exists()


def test_check_passes_a_right_notebook_under_any_name(calcourse, course, tmp_path):
    (tmp_path / "mine (1).ipynb").write_bytes(course.solved())
    result = calcourse("check", "mine (1).ipynb", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith("Total: 100 of 100 points\n")


def test_check_explains_each_part_as_json(calcourse, course, tmp_path):
    typo = Edit("forest", "return", "return return")
    (tmp_path / "lab.ipynb").write_bytes(course.solved(MISTAKES["ECE signed"], typo))
    result = calcourse("check", tmp_path / "lab.ipynb", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["score"], report["max_score"]) == (1, 87, 100)
    assert report["parts"]["ece"].keys() == {"score", "max_score", "feedback"}
    assert "ECE signed" in report["parts"]["ece"]["feedback"]
    assert "SyntaxError" in report["parts"]["forest"]["feedback"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("{", "damaged"),
        ('{"cells": [{"cell_type": "Code"}]}', "not code, markdown or raw"),
        ('{"cells": [{"cell_type": "code", "source": "1"}]}', "none of the labs"),
    ],
)
def test_check_names_what_is_wrong_with_a_file(calcourse, tmp_path, content, cause):
    if content:
        (tmp_path / "lab.ipynb").write_text(content)
    result = calcourse("check", tmp_path / "lab.ipynb")
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert "Traceback" not in result.stderr


def test_inside_the_study_folder_start_and_check_find_the_students_work(
    calcourse, course, tmp_path
):
    calcourse("start", "--no-launch", cwd=tmp_path)
    study = tmp_path / "calibration-study"
    (study / "welcome.ipynb").rename(study / "old.ipynb")
    (study / "week 1").mkdir()
    (study / "week 1" / "calibration.ipynb").write_bytes(course.solved())
    assert "Copied 1 " in calcourse("start", "--no-launch", cwd=study / "labs" / "beta-map").stdout
    assert not list(study.rglob("calibration-study"))
    result = calcourse("check", "calibration.ipynb", cwd=study / "lessons")
    assert (result.returncode, "week 1" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("given", "inside"),
    [
        ("calibration", ""),
        ("calibration", "labs"),
        ("labs/calibration", ""),
        (".", "labs/calibration"),
    ],
)
def test_check_takes_a_labs_name_or_folder(tmp_path, monkeypatch, given, inside):
    copy_course(tmp_path)
    monkeypatch.chdir(tmp_path / inside)
    assert find_notebook(Path(given)).samefile(tmp_path / "labs/calibration/calibration.ipynb")
    with pytest.raises(ValueError, match=r"folder with no lessons\.ipynb"):
        find_notebook(tmp_path / "lessons")
