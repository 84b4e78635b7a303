"""Finding repeated events and autocorrelation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit, ndtr

from stemflow_ext.metrics import calibration_test, compare_forecasts, find_dependence


def sharing(*labels, seed=0):
    """Forecasts that are calibrated on average, with a random effect for each of their labels."""
    rng = np.random.default_rng(seed)
    noise = sum(rng.normal(size=max(each) + 1)[each] for each in (*labels, np.arange(3000)))
    p = rng.uniform(0.1, 0.9, 3000)
    return ndtr(noise / np.sqrt(len(labels) + 1)) < p, p


SITE, YEAR = np.random.default_rng(9).integers([[30], [25]], size=(2, 3000))


def test_independent_rows_rarely_seem_dependent_however_miscalibrated():
    rng = np.random.default_rng(0)
    p = 0.5 + 0.45 * np.sin(np.arange(3000) / 100)
    kinds = [
        find_dependence(rng.random(3000) < p**3, p, labels={"site": SITE}).kind for _ in range(100)
    ]
    assert kinds.count("none") >= 90


@pytest.mark.parametrize("spelling", [str, int])
@pytest.mark.parametrize("order", [np.asarray, np.sort])
def test_groups_that_are_too_high_are_miscalibration_and_not_blocks(spelling, order):
    rng = np.random.default_rng(0)
    p, region = rng.uniform(0.1, 0.9, 4000), order(rng.integers(8, size=4000))
    y = rng.random(4000) < expit(logit(p) - 1.2 * (region < 3))
    found = find_dependence(y, p, labels={"region": region.astype(spelling)})
    assert (found.kind, found.group_column) == ("none", "region")
    assert calibration_test(y, p, blocks=found).pvalue < 0.001


def test_a_change_between_stated_groups_is_not_autocorrelation():
    rng = np.random.default_rng(0)
    p, day = rng.uniform(0.3, 0.7, 2000), np.arange(2000)
    y = rng.random(2000) < p - 0.2 * (day >= 1500)
    assert find_dependence(y, p, times={"day": day}).kind == "spells"
    assert find_dependence(y, p, times={"day": day}, groups=day // 500).kind == "none"


def test_two_scores_or_a_status_name_no_events():
    rng = np.random.default_rng(0)
    lead = rng.normal(0, 8, 1200)
    home, away = (rng.normal(100 + side * lead / 2, 8).round() for side in (1, -1))
    y, p = home > away, ndtr(lead / 11.3)
    status = np.where(y, "won", np.where(p + rng.normal(0, 0.2, 1200) > 0.5, "upset", "lost"))
    found = find_dependence(y, p, labels={"home": home, "away": away, "status": status})
    assert (found.kind, found.group_column) == ("none", None)


def test_the_two_sides_of_a_match_are_one_case():
    y, p = sharing()
    found = find_dependence(np.r_[y, ~y], np.r_[p, 1 - p], labels={"match": np.arange(6000) % 3000})
    assert (found.column, found.n_blocks) == ("match", 3000)


@pytest.mark.parametrize(("n_teams", "n_seasons"), [(6, 5), (30, 3), (30, 25)])
def test_two_columns_may_name_an_event_together(n_teams, n_seasons):
    rng, team, year = np.random.default_rng(0), SITE % n_teams, YEAR % n_seasons
    chance = rng.uniform(0.2, 0.8, (n_teams, n_seasons))
    y, p = rng.binomial(1, chance)[team, year], chance[team, year] + rng.normal(0, 0.02, 3000)
    found = find_dependence(y, p, labels={"team": team}, times={"year": year})
    assert (found.kind, found.column) == ("events", "team + year")
    assert found.n_blocks == len(set(zip(team, year, strict=True)))


def test_any_data_frame_is_read_by_name():
    frame = pytest.importorskip("polars").DataFrame({"year": YEAR, "site": SITE.astype(str)})
    assert find_dependence(*sharing(SITE), labels=frame).group_column == "site"


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.booleans(),
            st.sampled_from([0, 1e-9, 0.3, 0.5, 1]),
            st.sampled_from([None, *range(9)]),
        ),
        min_size=2,
    ),
    st.integers(1, 9),
)
def test_any_small_table_gets_an_answer(rows, repeats):
    y, p, label = zip(*rows * repeats, strict=True)
    label = pd.Series(label, dtype=float)
    found = find_dependence(y, p, labels={"label": label}, times={"time": label})
    assert 0 <= calibration_test(y, p, blocks=found, n_draws=20).pvalue <= 1
    if found.n_blocks > 1:
        assert 0 <= compare_forecasts(y, p, p[::-1], "log_loss", found).pvalue <= 1
