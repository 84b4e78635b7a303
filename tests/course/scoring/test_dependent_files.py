"""With no options, `score` finds repeated events and autocorrelation."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr

NO_FAULT = "consistent with calibration"


def races(n_races=36, seed=0):
    rng = np.random.default_rng(seed)
    p, race = rng.beta(0.6, 0.6, n_races), np.tile(np.arange(n_races), 60)
    y = rng.binomial(1, p)
    return pd.DataFrame({"y": y[race], "p": p[race], "race": [f"race {n}" for n in race]})


def days(memory, seed=1):
    noise = np.random.default_rng(seed).normal(size=(2, 1500))
    signal, noise = ndtr(lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise))
    return pd.DataFrame({"y": (noise < signal) * 1, "p": signal})


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (races(), "race"),
        (races().sort_values("y"), "race"),
    ],
)
def test_repeated_events_count_once(scores, file, table, column):
    result = scores(file(table), "y", ["p"])["p"]
    assert (result["dependence"]["kind"], result["dependence"]["column"]) == ("events", column)
    assert "36 events" in result["dependence"]["sentence"]
    assert NO_FAULT in result["verdict"]
    assert scores(file(table), "y", ["p"], "--blocks", 1)["p"]["pvalue"] < 0.001


def test_events_that_no_column_names_are_said_to_be_taken_as_independent(scores, file):
    result = scores(file(races()[["y", "p"]].sample(frac=1, random_state=0)), "y", ["p"])["p"]
    assert result["dependence"]["sentence"] == "Rows were taken as independent."


def test_regions_that_are_too_high_are_named_and_do_not_excuse_the_error(scores, file):
    rng = np.random.default_rng(0)
    p, region = rng.uniform(0.1, 0.9, 4000), rng.choice(list("ABCDEFGH"), 4000)
    y = rng.binomial(1, expit(logit(p) - 1.2 * np.isin(region, list("ABC"))))
    table = pd.DataFrame({"y": y, "p": p, "region": region})
    alone = scores(file(table[["y", "p"]]), "y", ["p"])["p"]
    for rows, options in ((table.sort_values("region"), []), (table, ["--by", "region"])):
        result = scores(file(rows), "y", ["p"], *options)["p"]
        assert (result["fault"], result["pvalue"]) == ("too high", pytest.approx(alone["pvalue"]))
        assert {name for name, group in result["groups"].items() if group["fault"]} == set("ABC")
        assert "not shown to carry over to new groups" in result["verdict"]
    assert scores(file(table), "y", ["p"], "--blocks", "region")["p"]["fault"] is None


def test_a_season_and_a_team_name_an_event(scores, file):
    table = races(90).assign(season=2016 + np.arange(5400) % 90 // 30, day=np.arange(5400) // 90)
    table["team"] = [f"team {n % 30}" for n in range(5400)]
    result = scores(file(table.drop(columns="race")), "y", ["p"])["p"]
    assert (result["dependence"]["column"], result["independent_units"]) == ("season + team", 90)
    assert NO_FAULT in result["verdict"]


def test_a_few_events_support_no_claim_overall_or_by_group(scores, file):
    result = scores(file(races(3, seed=1)), "y", ["p"], "--by", "race")["p"]
    assert "so few independent cases" in result["verdict"]
    assert "No single group" in result["verdict"]
    assert result["repair"] is None


def test_a_real_error_shows_through_repeated_events(scores, file):
    table = races(100).assign(p=lambda t: t["p"] / 3)
    assert "too low" in scores(file(table), "y", ["p"])["p"]["verdict"]


def test_autocorrelation_is_found_from_the_order_or_from_dates(scores, file):
    table = days(0.9)
    ordered = scores(file(table), "y", ["p"])["p"]
    assert ordered["dependence"]["sentence"].startswith("Residuals are autocorrelated in the")
    assert (
        ordered["chance_ece"]
        > 1.3 * scores(file(table), "y", ["p"], "--blocks", 1)["p"]["chance_ece"]
    )
    table.index = pd.date_range("2020-01-01", periods=1500).strftime("%d.%m.%Y")
    dated = scores(file(table.sort_values("p").to_csv()), "y", ["p"])["p"]
    assert dated["dependence"]["column"] == "column 1"
    assert dated["pvalue"] == pytest.approx(ordered["pvalue"])


@pytest.mark.parametrize("order", [["p"], ["y"], ["y", "p"], ["p", "y"], ["rival"], ["team", "y"]])
def test_sorting_independent_rows_changes_nothing(run, file, order):
    table = days(0).assign(rival=lambda t: t["p"], team=np.arange(1500) % 5)
    table["p"] = (0.2 + 0.6 * table["rival"] + 0.2 * days(0, seed=2)["p"]).round(1)
    options = ["--outcome", "y", "--forecast", "p"]
    shuffled = run(file(table), *options).stdout
    assert "Rows were taken as independent" in shuffled
    assert run(file(table.sort_values(order)), *options).stdout == shuffled


def test_columns_that_tell_the_result_are_not_taken_for_events(scores, file):
    table, rng = days(0), np.random.default_rng(0)
    table["margin"] = (2 * table["y"] - 1) * rng.geometric(0.2, 1500)
    table["result"] = np.where(table["y"], "won", "lost")
    table["by"] = table["result"] + " by " + table["margin"].abs().astype(str)
    table["rain"] = (table["y"] * rng.exponential(3, 1500) + table["y"]).round(1)
    table["shots"] = rng.poisson(10 + 4 * table["y"])
    assert scores(file(table), "y", ["p"])["p"]["dependence"]["kind"] == "none"


def test_blocks_take_a_column_or_a_number_of_rows(scores, file):
    table = days(0.5).assign(month=np.arange(1500) // 30)
    by_column, by_length = (
        scores(file(table), "y", ["p"], "--blocks", b)["p"] for b in ("Month", 30)
    )
    assert by_column["independent_units"] == 50
    assert by_column["pvalue"] == by_length["pvalue"]
    with pytest.raises(ValueError, match="no column 'site'"):
        scores(file(table), "y", ["p"], "--blocks", "site")
    with pytest.raises(ValueError, match="line 2 has nothing under 'month'"):
        scores(file(table.assign(month=table["month"].shift())), "y", ["p"], "--blocks", "month")
