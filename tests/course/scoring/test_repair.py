"""What a repair would gain, and the file that holds it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss

RNG = np.random.default_rng(0)
CHANCE = RNG.uniform(0.25, 0.75, 3000)
BOLD = pd.DataFrame({"y": RNG.binomial(1, CHANCE), "p": (2 * CHANCE - 0.5).round(3)})
OPTIONS = ["--outcome", "y", "--forecast", "p", "--repaired"]


def test_the_file_earns_the_gain_that_was_stated(scores, file, tmp_path):
    result = scores(file(BOLD), "y", ["p"], "--repaired", tmp_path / "out.csv")["p"]
    out = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(out[["y", "p"]], BOLD)
    assert result["repair"]["brier"] == pytest.approx(brier_score_loss(out["y"], out["p_repaired"]))
    best = brier_score_loss(BOLD["y"], BOLD["p"]) - brier_score_loss(BOLD["y"], CHANCE)
    assert result["repair"]["gain_low"] < best < result["repair"]["gain_high"]
    assert "would lower" in result["repair"]["sentence"]


def test_calibrated_forecasts_are_promised_nothing_and_left_alone(scores, file, tmp_path):
    result = scores(
        file(BOLD.assign(p=CHANCE, y=np.random.default_rng(1).binomial(1, CHANCE))),
        "y",
        ["p"],
        "--repaired",
        tmp_path / "out.csv",
    )["p"]
    assert result["repair"]["gain_low"] < 0 < result["miscalibration"]
    out = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(out["p_repaired"], out["p"], atol=0.02)


def test_forecasts_that_no_repair_improves_are_written_unchanged(run, file, tmp_path):
    result = run(file(BOLD.assign(p=BOLD["y"])), *OPTIONS, tmp_path / "out.csv")
    assert "no repair helped" in result.stderr
    assert pd.read_csv(tmp_path / "out.csv")["p_repaired"].equals(BOLD["y"])


def test_rows_without_an_outcome_are_repaired_too_in_the_files_own_style(run, file, tmp_path):
    table = pd.concat([BOLD, pd.DataFrame({"y": [None, 1], "p": [0.9, None]})])
    table = table.assign(p=100 * table["p"], town="Évry", note="=1+1", id="007", change=-1.5)
    run(
        file(table.to_csv(index=False, sep=";", decimal=",")),
        *OPTIONS,
        tmp_path / "out.csv",
        "--percent",
    )
    out = pd.read_csv(tmp_path / "out.csv", sep=";", decimal=",", dtype={"id": str})
    assert out["p_repaired"].tail(2).tolist() == pytest.approx([70, np.nan], abs=3, nan_ok=True)
    assert out[["town", "note", "id", "change"]].iloc[0].tolist() == ["Évry", "'=1+1", "007", -1.5]


def test_no_file_is_overwritten_but_the_same_run_can_be_repeated(run, file, tmp_path):
    path, out = file(BOLD), tmp_path / "out.csv"
    run(path, *OPTIONS, out)
    assert "Wrote" in run(path, *OPTIONS, out).stderr
    out.write_text(out.read_text() + "1,0.5,\n")
    for taken in (path, out):
        before = taken.read_bytes()
        with pytest.raises(ValueError, match="would be overwritten"):
            run(path, *OPTIONS, taken)
        assert taken.read_bytes() == before
    run(out, *OPTIONS, tmp_path / "again.csv")
    assert pd.read_csv(tmp_path / "again.csv").columns[-1] == "p_repaired_again"


def test_coordinates_allow_a_local_repair_once_they_are_named(scores, file):
    rng = np.random.default_rng(1)
    place = pd.DataFrame(rng.uniform(0, 40, (2000, 2)), columns=["Lon", "Lat"])
    y = rng.binomial(1, CHANCE[:2000] + np.where(place["Lon"] > 20, 0.2, -0.2))
    path = file(place.assign(y=y, p=CHANCE[:2000]))
    assert scores(path, "y", ["p"])["p"]["repair"]["method"] == "global"
    result = scores(path, "y", ["p"], "--longitude", "lon", "--latitude", "lat")["p"]
    assert result["repair"]["method"] == "local"
    assert result["repair"]["gain"] > 0.025
    assert "from place to place" in result["verdict"]
