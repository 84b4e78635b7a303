"""`init` and `demo`, as instructors call them."""

import shutil
import subprocess
import sys
import types

import pandas as pd
import pytest
from typer.testing import CliRunner

from course.bundled import LABS
from course.cli import app
from course.data import load_spy
from course.lab_data import lab_days


def test_demo_prints_the_points_of_a_sample_class(calcourse, tmp_path):
    result = calcourse("demo", cwd=tmp_path, fresh=True)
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


def test_the_release_holds_no_solution_and_no_seed(new_course):
    course = new_course()
    released = [path for path in (course.root / "release").rglob("*") if path.is_file()]
    notebooks = {f"{lab.name}.ipynb" for lab in LABS.glob("[a-z]*")}
    assert {path.name for path in released} == {"prices.csv", "cases.npz", *notebooks}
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
    monkeypatch.setattr("course.classroom.new_course._generate_release", lambda *args: None)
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


def test_git_sees_neither_the_seed_nor_anything_of_the_students(new_course):
    course = new_course()
    course.hand_in("ann", b"work")
    for name in ["upload.csv", "submissions.zip", "calibration-report.html", "exchange/inbound"]:
        (course.root / name).write_text("private")
    subprocess.run(["git", "init", "-q"], cwd=course.root, check=True)
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    seen = subprocess.check_output(listing, cwd=course.root, text=True).splitlines()
    assert {name.split("/")[0] for name in seen} == {
        *[".gitignore", "nbgrader_config.py", "source", "release", "materials", "exam-problems"]
    }


@pytest.mark.parametrize("folder", ["empty", "new/course"])
def test_ctrl_c_during_init_leaves_things_as_they_were(monkeypatch, tmp_path, folder):
    def move_some(source, target):
        if len(list(target.iterdir())) == 3:
            raise KeyboardInterrupt
        move(source, target)

    move = shutil.move
    monkeypatch.setattr(shutil, "move", move_some)
    monkeypatch.setattr("course.classroom.new_course._generate_release", lambda *args: None)
    (tmp_path / "empty").mkdir()
    assert CliRunner().invoke(app, ["init", str(tmp_path / folder)]).exit_code == 130
    assert list(tmp_path.rglob("*")) == [tmp_path / "empty"]
