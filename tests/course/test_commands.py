"""demo, init, start, check and study, as their users call them."""

import json
import re
import sys
import types

import pandas as pd
import pytest
from typer.testing import CliRunner

from course.bundled import LABS
from course.cli import app
from course.data import load_spy
from course.lab_data import lab_days
from grader.lab import lab_module
from grader.samples import Edit

MISTAKES = lab_module(LABS / "calibration", "samples").MISTAKES


def test_demo_prints_the_points_of_a_sample_class(calcourse, tmp_path):
    result = calcourse("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    rows = {
        line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if line.strip()
    }
    assert rows["sample-perfect"] == ["10", "25", "15", "10", "20", "20", "100"]
    assert rows["sample-blank"] == ["0"] * 7
    assert rows["sample-no-seed"] == ["10", "25", "15", "8", "20", "20", "98"]
    assert "seed ignored" in result.stdout
    assert (tmp_path / "demo-course" / "gradebook.db").exists()


@pytest.mark.parametrize("command", ["init", "demo"])
def test_a_folder_in_use_is_left_alone(calcourse, tmp_path, command):
    (tmp_path / "notes.txt").write_text("mine")
    result = calcourse(command, tmp_path)
    assert result.returncode == 1
    assert "not an empty folder" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_release_holds_no_solution_and_no_seed(course):
    released = [path for path in (course.root / "release").rglob("*") if path.is_file()]
    assert {path.suffix for path in released} == {".ipynb", ".csv"}
    assert {path.stem for path in released} == {"prices", *(p.name for p in LABS.glob("[a-z]*"))}
    assert not any(b"SOLUTION" in path.read_bytes() for path in released)
    assert b"np.bincount" not in course.blank()


def test_init_freezes_the_instructors_prices(calcourse, tmp_path):
    prices = load_spy().iloc[:800]
    prices.iloc[::-1].rename("Adj Close").to_csv(tmp_path / "mine.csv", sep=";")
    result = calcourse("init", tmp_path / "course", "--prices", tmp_path / "mine.csv")
    assert "Adj Close" in result.stderr
    X, _ = lab_days(tmp_path / "course" / "release" / "calibration")
    assert (len(X), X.index[-1]) == (779, prices.index[-2])


def test_init_freezes_the_download(monkeypatch, tmp_path):
    days = pd.bdate_range("2004-11-01", "2026-04-01")
    closes = load_spy().iloc[: len(days)].to_numpy()
    frame = pd.DataFrame({("Close", "SPY"): closes}, index=days)
    stand_in = types.SimpleNamespace(download=lambda *args, **options: frame)
    monkeypatch.setitem(sys.modules, "yfinance", stand_in)
    monkeypatch.setattr("course.new_course._generate_release", lambda *args: None)
    result = CliRunner().invoke(app, ["init", str(tmp_path), "--download"])
    assert result.exit_code == 0, result.exception
    assert f"{lab_days(tmp_path / 'source' / 'calibration')[0].index[-1]:%F}" == "2026-03-31"


@pytest.mark.parametrize(
    ("prices", "cause"),
    [(load_spy().iloc[:300], "Too few days"), (load_spy().cumsum(), "rises every day")],
)
def test_init_refuses_prices_that_the_lab_cannot_use(calcourse, tmp_path, prices, cause):
    prices.to_csv(tmp_path / "mine.csv")
    result = calcourse("init", tmp_path / "course", "--prices", tmp_path / "mine.csv")
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert not (tmp_path / "course").exists()


def test_start_adds_what_is_missing_and_replaces_nothing(calcourse, tmp_path):
    assert calcourse("start", tmp_path, "--no-launch").returncode == 0
    lessons = sorted((tmp_path / "lessons").iterdir())
    lab = tmp_path / "labs" / "calibration" / "calibration.ipynb"
    assert len(lessons) == 12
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


def test_study_finds_on_the_bundled_prices_that_the_honest_forest_is_the_base_rate(
    calcourse, tmp_path
):
    study = json.loads(calcourse("study", "--json", "--plot", tmp_path / "plot.png").stdout)
    assert (study["days"], study["last"]) == (5344, "2018-04-26")
    assert study["base_rate"]["brier"] == pytest.approx(0.2481, abs=5e-5)
    assert study["raw"]["brier"] == pytest.approx(0.2603, abs=2e-3)
    assert study["calibrated"]["brier"] == pytest.approx(study["base_rate"]["brier"], abs=1e-3)
    assert study["raw"]["ece"] > 3 * study["calibrated"]["ece"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_study_reproduces_the_known_figures_for_2005_to_2026(calcourse, reference_data):
    result = calcourse("study", reference_data / "spy_2003_2026.csv", "--days", 5344, "--json")
    study = json.loads(result.stdout)
    assert (study["first"], study["last"]) == ("2005-01-03", "2026-03-31")
    briers = [study[row]["brier"] for row in ("base_rate", "raw", "calibrated")]
    assert briers == pytest.approx([0.2473, 0.2600, 0.2475], abs=3e-4)
    assert study["raw"]["ece"] == pytest.approx(0.094, abs=3e-3)
    assert study["calibrated"]["ece"] < 0.01


@pytest.mark.parametrize("days", [100, 10**6, 0])
def test_study_refuses_a_number_of_days_that_it_cannot_use(calcourse, days):
    result = calcourse("study", "--days", days)
    assert (result.returncode, "days" in result.stderr) == (1, True)
    assert "Traceback" not in result.stderr
