"""Brier score, log loss, the decomposition and Wilson intervals."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

from stemflow_ext.metrics import brier_decomposition, brier_score, log_loss, wilson_interval

forecast = st.floats(0, 1) | st.integers(0, 10).map(lambda tenths: tenths / 10)
rows = st.lists(st.tuples(st.integers(0, 1), forecast, st.floats(0.1, 10)), min_size=1)


def test_one_class_is_enough():
    assert log_loss([0, 0], [0.1, 0.2]) == pytest.approx(0.164252, abs=5e-7)
    assert brier_score([1], [0.4]) == pytest.approx(0.36)


def test_certain_and_wrong_costs_what_the_clip_allows():
    assert log_loss([1, 0], np.float32([0, 1]), eps=1e-12) == pytest.approx(12 * np.log(10))


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    y, p, weight = rng.integers(2, size=500), rng.random(500).round(2), rng.random(500)
    for ours, theirs in ((brier_score, sk.brier_score_loss), (log_loss, sk.log_loss)):
        for w in (None, weight):
            assert ours(y, p, sample_weight=w) == pytest.approx(theirs(y, p, sample_weight=w))


@given(rows)
def test_decomposition_adds_up_and_no_part_is_negative(rows):
    y, p, weight = zip(*rows, strict=True)
    parts = brier_decomposition(y, p, sample_weight=weight)
    total = parts.miscalibration - parts.discrimination + parts.uncertainty
    assert total == pytest.approx(brier_score(y, p, sample_weight=weight), abs=1e-12)
    assert min(parts.miscalibration, parts.discrimination, parts.uncertainty) >= 0


@pytest.mark.parametrize("digits", [1, 2, 9])
def test_miscalibration_is_what_isotonic_regression_removes(digits):
    rng = np.random.default_rng(1)
    p, weight = rng.random(400).round(digits), rng.random(400)
    y = (rng.random(400) < p**2).astype(int)
    best = IsotonicRegression().fit(p, y, weight).predict(p)
    gain = np.average((p - y) ** 2 - (best - y) ** 2, weights=weight)
    assert brier_decomposition(y, p, sample_weight=weight).miscalibration == pytest.approx(gain)


def test_one_heavy_miss_at_the_top_undoes_a_long_rise():
    rise = np.linspace(0.1, 0.9, 500)
    y, p, weight = np.r_[[1] * 500, [0] * 501], np.r_[rise, rise, 1], np.r_[rise, 1 - rise, 1e4]
    assert brier_decomposition(y, p, sample_weight=weight).discrimination < 1e-30


def test_decomposition_matches_published_niamey_values(reference_data):
    """Dimitriadis, Gneiting and Jordan (2021)."""
    rain = pd.read_csv(reference_data / "published/niamey.csv")
    published = pd.read_csv(reference_data / "published/niamey_published.csv")
    assert len(published) == 4
    for name, *printed in published.itertuples(index=False):
        parts = brier_decomposition(rain["obs"], rain[name])
        ours = [parts.miscalibration, parts.discrimination, parts.uncertainty]
        assert ours == pytest.approx(printed, abs=5e-4)


def test_decomposition_matches_published_flare_values(reference_data):
    """Dimitriadis, Gneiting, Jordan and Vogel, the triptych paper, table 2."""
    flares = pd.read_csv(reference_data / "published/flares_c1.csv")
    lines = (reference_data / "published/flares_c1_published.txt").read_text("utf-8").splitlines()
    for _, name, *printed in map(str.split, lines[4:8]):
        parts = brier_decomposition(flares["y"], flares[name])
        ours = [parts.brier, parts.miscalibration, parts.discrimination, parts.uncertainty]
        assert [f"{value:.3f}" for value in ours] == printed


def test_wilson_intervals_match_newcombe(reference_data):
    table = pd.read_csv(reference_data / "published/wilson_newcombe.csv")
    low, high = wilson_interval(table["k"], table["n"])
    assert low.round(4).tolist() == table["low"].tolist()
    assert high.round(4).tolist() == table["high"].tolist()


@given(st.integers(0, 300), st.integers(0, 300), st.floats(0.5, 0.999))
def test_wilson_intervals_agree_with_scipy(k, failures, confidence):
    n = max(k + failures, 1)
    low, high = wilson_interval(k, n, confidence=confidence)
    assert (low, high) == pytest.approx(binomtest(k, n).proportion_ci(confidence, "wilson"))
    assert 0 <= low <= k / n <= high <= 1


@pytest.mark.parametrize(
    ("k", "n", "cause"),
    [(3, 2, "between 0"), (-1, 2, "between 0"), (0, 0, "positive"), ([1, 2], [3], "length")],
)
def test_wilson_refuses_impossible_counts(k, n, cause):
    with pytest.raises(ValueError, match=cause):
        wilson_interval(k, n)


def test_importing_and_scoring_load_no_heavy_module():
    code = """
import sys, stemflow_ext.calibration, stemflow_ext.plots
from stemflow_ext import metrics
metrics.expected_calibration_error([0, 1], [0.2, 0.7]), metrics.brier_score([0, 1], [0.2, 0.7])
print(*{"sklearn", "matplotlib", "pandas", "scipy"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""
