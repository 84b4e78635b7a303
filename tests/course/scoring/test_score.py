import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss

from stemflow_ext.calibration import calibration_report
from stemflow_ext.metrics import compare_forecasts, expected_calibration_error


@pytest.fixture(scope="module")
def forecasters(tmp_path_factory):
    rng = np.random.default_rng(3)
    p = rng.uniform(0.25, 0.75, 4000)
    table = pd.DataFrame({"y": rng.binomial(1, p), "true": p, "high": p + 0.1, "low": p - 0.1})
    table = table.assign(bold=2 * p - 0.5, cautious=p / 3 + 1 / 3, half=np.repeat(["a", "b"], 2000))
    table["cancelled"] = rng.binomial(1, np.where(table["half"] == "a", p - 0.1, p + 0.1))
    table["twin"] = p + rng.normal(0, 0.002, 4000)
    path = tmp_path_factory.mktemp("score") / "f.csv"
    table.to_csv(path, index=False)
    return path


def test_published_niamey_figures(scores, reference_data):
    """Dimitriadis, Gneiting and Jordan (2021), figure 1."""
    folder = reference_data / "published"
    published = pd.read_csv(folder / "niamey_published.csv", index_col="forecast")
    for name, ours in scores(folder / "niamey.csv", "obs", published.index).items():
        parts = [ours[key] for key in ("miscalibration", "discrimination", "uncertainty")]
        assert parts == pytest.approx(published.loc[name].tolist(), abs=5e-4)


def test_published_flare_figures(scores, reference_data):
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
def test_a_case_worked_by_hand(scores, file, text, options):
    (result,) = scores(file(text), "y", ["p"], *options).values()
    assert result["brier"] == pytest.approx((0.04 + 0.64 + 0.01 + 0.01) / 4)
    assert result["ece"] == pytest.approx((0.3 + 0.1) / 2)
    assert result["uncertainty"] == pytest.approx(3 / 16)
    assert result["miscalibration"] == pytest.approx(0.175 - 0.125)
    assert "so few rows" in result["verdict"]


def test_the_verdict_names_the_fault(scores, forecasters):
    expected = {
        "true": "consistent with calibration",
        "high": "too high",
        "low": "too low",
        "bold": "overconfident",
        "cautious": "underconfident",
    }
    results = scores(forecasters, "y", expected)
    for name, words in expected.items():
        assert words in results[name]["verdict"]
    assert "better than always" in results["true"]["verdict"]


def test_groups_are_scored_on_their_own_rows(scores, forecasters):
    groups = scores(forecasters, "y", ["high"], "--by", "HALF")["high"]["groups"]
    table = pd.read_csv(forecasters).tail(2000)
    assert list(groups) == ["a", "b"]
    assert groups["b"]["brier"] == pytest.approx(brier_score_loss(table["y"], table["high"]))


def test_errors_that_cancel_overall_are_in_the_verdict(scores, forecasters):
    result = scores(forecasters, "cancelled", ["true"], "--by", "half")["true"]
    assert result["pvalue"] > 0.05
    for words in ("cancel overall", "too high for 'a'", "too low for 'b'"):
        assert words in result["verdict"]
    assert result["repair"]["method"] == "local"
    assert result["repair"]["gain"] == pytest.approx(0.01, abs=0.004)
    assert (
        "No single group" in scores(forecasters, "y", ["true"], "--by", "half")["true"]["verdict"]
    )


def test_the_noise_of_many_groups_is_no_fault_but_a_real_error_in_one_is(scores, file):
    rng = np.random.default_rng(0)
    p, site = rng.uniform(0.3, 0.7, 6000), np.arange(6000) % 60
    y = rng.binomial(1, p + 0.3 * (site == 7))
    groups = scores(file(pd.DataFrame({"y": y, "p": p, "site": site})), "y", ["p"], "--by", "site")[
        "p"
    ]["groups"]
    assert sum(group["pvalue"] < 0.1 for group in groups.values()) > 1
    assert {name: g["fault"] for name, g in groups.items() if g["fault"]} == {"7": "too low"}


def test_the_best_column_is_compared_with_each_other(run, scores, forecasters):
    results, table = scores(forecasters, "y", ["bold", "true"]), pd.read_csv(forecasters)
    expected = compare_forecasts(table["y"], table["bold"], table["true"])
    assert results["bold"]["comparison"]["low"] == pytest.approx(expected.low)
    assert results["bold"]["comparison"]["sentence"].startswith("true is better than bold")
    text = run(forecasters, "--outcome", "y", "--forecast", "twin", "--forecast", "true").stdout
    assert "The data cannot tell whether" in text


def test_a_column_is_not_better_for_having_skipped_the_hard_rows(scores, file):
    easy = np.arange(600) % 2 == 0
    chance = np.where(easy, 0.03, 0.5)
    y = np.random.default_rng(0).binomial(1, chance)
    table = pd.DataFrame({"y": y, "all": chance, "picky": np.where(easy, 0.25, np.nan)})
    results = scores(file(table), "y", ["picky", "all"])
    assert results["picky"]["brier"] < results["all"]["brier"]
    assert re.match("all is better.*300 rows", results["picky"]["comparison"]["sentence"])


def test_weights_and_quantile_bins(run, scores, file):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"p": rng.beta(1, 9, 500), "w": rng.integers(4, size=500)})
    table["y"] = rng.binomial(1, table["p"])
    options = ["--outcome", "y", "--forecast", "p", "--weight", "w", "--quantile", "--bins", 4]
    assert "rows whose weight is 0 or missing" in run(file(table), *options).stderr
    result = scores(file(table), "y", ["p"], *options[4:])["p"]
    y, p, w = table["y"], table["p"], table["w"]
    assert result["brier"] == pytest.approx(brier_score_loss(y, p, sample_weight=w))
    ece = expected_calibration_error(y, p, 4, strategy="quantile", sample_weight=w)
    assert result["ece"] == pytest.approx(ece)


def test_weights_are_counts_only_on_request(scores, file, tmp_path):
    p = np.arange(1, 10).repeat(2) / 10
    table = pd.DataFrame({"y": [1, 0] * 9, "p": p})
    table["n"] = np.rint(1000 * np.where(table["y"], 0.8 * p, 1 - 0.8 * p))
    repeated = table.loc[table.index.repeat(table["n"])]
    expected = scores(file(repeated), "y", ["p"], "--blocks", 1)["p"]
    options = ["--weight", "n", "--frequency-weights", "--plot", tmp_path / "d.png"]
    counted = scores(file(table), "y", ["p"], *options)["p"]
    for key in ("slope", "chance_ece", "standard_error", "fault"):
        assert counted[key] == pytest.approx(expected[key])
    assert counted["repair"]["gain"] == pytest.approx(expected["repair"]["gain"], rel=0.1)
    assert scores(file(table), "y", ["p"], "--weight", "n")["p"]["fault"] is None
    with pytest.raises(ValueError, match="line 2 has a fractional count"):
        scores(file("y,p,n\n1,0.5,1.5\n"), "y", ["p"], *options)


def test_questions_without_a_yes_or_no_are_dropped_and_named(run, file):
    outcomes = ["YES", "AMBIGUOUS", "no", "annulled", "", "AMBIGUOUS"]
    path = file(pd.DataFrame({"Resolution": outcomes, "Forecast (scale = 0-1)": 0.8}))
    result = run(path, "--outcome", "Resolution", "--forecast", "Forecast (scale = 0-1)", "--json")
    (scored,) = json.loads(result.stdout).values()
    assert scored["brier"] == pytest.approx((0.04 + 0.64) / 2)
    assert "Dropped 2 of 6 rows whose outcome is 'AMBIGUOUS' (lines 3" in result.stderr
    assert "Dropped 1 of 6 rows whose outcome is 'annulled' (line 5)" in result.stderr


def test_rare_events_get_quantile_bins_unless_refused(scores, file):
    table = pd.DataFrame({"y": np.arange(500) % 50 == 0, "p": np.linspace(0.001, 0.04, 500)})
    assert len(scores(file(table), "y", ["p"])["p"]["table"]) == 10
    assert len(scores(file(table), "y", ["p"], "--uniform")["p"]["table"]) == 1


def test_ties_are_dropped_on_request_and_reported(run, file):
    path = file("y;p\n1;0,5\n0,5;0,9\n0;0,5\n")
    result = run(path, "--outcome", "y", "--forecast", "p", "--drop-ties")
    assert result.stderr == "Dropped 1 of 3 rows whose outcome is a tie (line 3).\n"
    assert re.search("Brier score +0.2500", result.stdout)


def test_percent_is_refused_for_probabilities_but_not_for_tiny_percentages(
    scores, file, forecasters
):
    with pytest.raises(ValueError, match="Leave out --percent"):
        scores(forecasters, "y", ["true"], "--percent")
    tiny = scores(file("y,p\n1,0.5\n" + "0,0.5\n" * 199), "y", ["p"], "--percent")
    assert tiny["p"]["mean_forecast"] == pytest.approx(0.005)


def test_lines_that_are_not_rows_are_named(run, file):
    path = file("Rain in May\ny,p\n1,0.5\n0,0.5\n")
    assert "line 1" in run(path, "--outcome", "y", "--forecast", "p").stderr


def test_text_and_diagram(run, forecasters, tmp_path):
    options = ["--outcome", "y", "--forecast", "true", "--forecast", "bold", "--by", "half"]
    text = run(forecasters, *options, "--plot", tmp_path / "d.png").stdout
    table = pd.read_csv(forecasters)
    assert f"bold: {calibration_report(table['y'], table['bold'], by=table['half'])}\n" in text
    for words in ["if calibrated", "observed rate", "overconfident", "Side by side"]:
        assert words in text
    assert (tmp_path / "d.png").read_bytes().startswith(b"\x89PNG")


def test_gaps_are_dropped_and_reported(run, file):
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
        ("y,p\n1,0.5\n0.5,1\n", "line 3 .* not an outcome.*--drop-ties"),
        ("y,p\n0.5,0.5\n2,1\n", "line 3 .* not an outcome"),
        ("y,q\n1,0.5\n", "no column 'p'. Its columns are y, q"),
        ("y,p\n1,\n", "no row with both"),
    ],
)
def test_bad_input_is_refused_by_line(scores, file, text, message):
    with pytest.raises(ValueError, match=message):
        scores(file(text), "y", ["p"])


def test_the_installed_command_ends_without_a_traceback(calcourse, file):
    done = calcourse("score", file("y,q\n1,0.5\n"), "--outcome", "y", "--forecast", "p", fresh=True)
    assert done.returncode == 1
    assert done.stderr == "Error: f.csv has no column 'p'. Its columns are y, q.\n"
