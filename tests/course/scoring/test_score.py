import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss
from typer.testing import CliRunner

from course.cli import app


def run(path, *options):
    arguments = ["score", str(path), *map(str, options)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def scores(path, outcome, forecasts, *options):
    columns = [word for name in forecasts for word in ("--forecast", name)]
    return json.loads(run(path, "--outcome", outcome, *columns, "--json", *options).stdout)


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "f.csv").write_text(text)
        return tmp_path / "f.csv"

    return write


@pytest.fixture(scope="module")
def forecasters(tmp_path_factory):
    rng = np.random.default_rng(3)
    p = rng.uniform(0.25, 0.75, 4000)
    table = pd.DataFrame({"y": rng.binomial(1, p), "honest": p, "high": p + 0.1, "low": p - 0.1})
    table = table.assign(bold=2 * p - 0.5, timid=p / 3 + 1 / 3, half=np.repeat(["a", "b"], 2000))
    path = tmp_path_factory.mktemp("score") / "f.csv"
    table.to_csv(path, index=False)
    return path


def test_published_niamey_figures(reference_data):
    """Dimitriadis, Gneiting and Jordan (2021), figure 1."""
    folder = reference_data / "published"
    published = pd.read_csv(folder / "niamey_published.csv", index_col="forecast")
    for name, ours in scores(folder / "niamey.csv", "obs", published.index).items():
        parts = [ours[key] for key in ("miscalibration", "discrimination", "uncertainty")]
        assert parts == pytest.approx(published.loc[name].tolist(), abs=5e-4)


def test_published_flare_figures(reference_data):
    """Dimitriadis, Gneiting, Jordan and Vogel, table 2: the Brier score."""
    folder = reference_data / "published"
    text = (folder / "flares_c1_published.txt").read_text()
    published = re.findall(r"^\d (\w+) +(.+)", text, re.MULTILINE)[:4]
    ours = scores(folder / "flares_c1.csv", "y", [name for name, _ in published])
    assert len(ours) == 4
    for name, figures in published:
        keys = ("brier", "miscalibration", "discrimination", "uncertainty")
        expected = list(map(float, figures.split()))
        assert [ours[name][key] for key in keys] == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("y,p\n1,0.8\n0,0.8\n0,0.1\n0,0.1\n", []),
        ("Rain\n\nY;P\nTRUE;0,8\nFALSE;0,8\n;\nfalse;0,1\nno;0,1\n", []),
        ("y,p\n1,80%\n0,80%\n0,10%\n0,10%\n", []),
        ("y,p\n1,80\n0,80%\n0,10\n0,10\n", ["--percent"]),
    ],
)
def test_a_case_worked_by_hand(file, text, options):
    (result,) = scores(file(text), "y", ["p"], *options).values()
    assert result["brier"] == pytest.approx((0.04 + 0.64 + 0.01 + 0.01) / 4)
    assert result["ece"] == pytest.approx((0.3 + 0.1) / 2)
    assert result["uncertainty"] == pytest.approx(3 / 16)
    assert result["miscalibration"] == pytest.approx(0.175 - 0.125)
    assert "so few rows" in result["verdict"]


def test_the_verdict_names_the_fault(forecasters):
    expected = {
        "honest": "no more than chance would explain;",
        "high": "too high",
        "low": "too low",
        "bold": "overconfident",
        "timid": "underconfident",
    }
    results = scores(forecasters, "y", expected)
    for name, words in expected.items():
        assert words in results[name]["verdict"]
    assert "better than always" in results["honest"]["verdict"]


def test_groups_are_scored_on_their_own_rows(forecasters):
    groups = scores(forecasters, "y", ["high"], "--by", "HALF")["high"]["groups"]
    table = pd.read_csv(forecasters).tail(2000)
    assert list(groups) == ["a", "b"]
    assert groups["b"]["brier"] == pytest.approx(brier_score_loss(table["y"], table["high"]))


def test_blocks_allow_for_repeated_outcomes(file):
    path = file("y,p\n" + "".join(f"{y},0.5\n" * 50 for y in [1, 0, 1, 1, 0, 1, 0, 1, 0, 1]))
    assert scores(path, "y", ["p"])["p"]["pvalue"] < 0.01
    assert scores(path, "y", ["p"], "--blocks", 50)["p"]["pvalue"] > 0.3


def test_text_and_diagram(forecasters, tmp_path):
    options = ["--outcome", "y", "--forecast", "honest", "--forecast", "bold", "--by", "half"]
    text = run(forecasters, *options, "--plot", tmp_path / "d.png").stdout
    table = pd.read_csv(forecasters)
    assert f"Brier score       {brier_score_loss(table['y'], table['bold']):.4f}" in text
    for words in ["chance alone gives", "observed rate", "overconfident", "Side by side"]:
        assert words in text
    assert (tmp_path / "d.png").read_bytes().startswith(b"\x89PNG")


def test_gaps_are_dropped_and_reported(file):
    path = file("y,p,q\n1,0.5,0.5\n,0.5,0.5\n1,NA,0.5\n")
    result = run(path, "--outcome", "y", "--forecast", "p", "--forecast", "q", "--json")
    assert [one["rows"] for one in json.loads(result.stdout).values()] == [1, 2]
    assert json.loads(result.stdout)["p"]["skill"] is None
    assert "p: dropped 2 of 3 rows" in result.stderr
    assert "different rows" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,p\n1,0.5\n0,80\n", "line 3 has 80 under 'p'.* pass --percent"),
        ("y,p\n1,-0.5\n", "line 2 has -0.5"),
        ("y,p\n1,0.5\n0.5,1\n", "line 3 .* not an outcome"),
        ("y,q\n1,0.5\n", "no column 'p'. Its columns are y, q"),
        ("y,p\n1,\n", "no row with both"),
    ],
)
def test_bad_input_is_refused_by_line(file, text, message):
    with pytest.raises(ValueError, match=message):
        scores(file(text), "y", ["p"])


def test_the_installed_command_ends_without_a_traceback(calcourse, file):
    done = calcourse("score", file("y,q\n1,0.5\n"), "--outcome", "y", "--forecast", "p")
    assert done.returncode == 1
    assert done.stderr == "Error: f.csv has no column 'p'. Its columns are y, q.\n"
