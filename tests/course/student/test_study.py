"""`study`, as readers call it."""

import json

import pytest


def test_study_finds_on_the_bundled_prices_that_the_honest_forest_is_the_base_rate(
    calcourse, tmp_path
):
    study = json.loads(
        calcourse("study", "--json", "--plot", tmp_path / "plot.png", fresh=True).stdout
    )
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
