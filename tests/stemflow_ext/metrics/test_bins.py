"""The reliability table and the calibration errors."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve

from stemflow_ext.metrics import (
    brier_score,
    expected_calibration_error,
    log_loss,
    relative_calibration_error,
    reliability_table,
)

forecast = st.floats(0, 1) | st.integers(0, 10).map(lambda tenths: tenths / 10)
strategies = st.sampled_from(["uniform", "quantile", "log"])


def test_certainty_shares_the_top_bin():
    assert expected_calibration_error([1, 0], [0.95, 1.0]) == pytest.approx(0.475)


def test_equal_forecasts_share_one_quantile_bin():
    ece = expected_calibration_error([0, 0, 0, 1], [0.8] * 4, strategy="quantile")
    assert ece == pytest.approx(0.55)


def test_quantile_bins_keep_two_tied_forecasts_apart():
    table = reliability_table([1] * 6 + [0] * 4, [0.2] * 6 + [0.8] * 4, strategy="quantile")
    assert table[["bin", "count"]].to_numpy().tolist() == [[0, 6], [1, 4]]


@pytest.mark.parametrize("n_bins", [1, 3, 6, 10, 25, 49, 100, 300])
def test_a_bin_holds_its_upper_edge_and_zero_is_in_the_first(n_bins):
    for edges in (np.arange(n_bins + 1) / n_bins, np.linspace(0, 1, n_bins + 1)):
        table = reliability_table(np.zeros(n_bins + 1), edges, n_bins)
        assert table["bin"].tolist() == list(range(n_bins))
        assert table["count"].tolist() == [2] + [1] * (n_bins - 1)


def test_just_above_an_edge_is_the_next_bin():
    assert reliability_table([1], [np.nextafter(0.5, 1)])["bin"].tolist() == [5]


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize(("n", "digits"), [(57, 9), (300, 1), (40_000, 2)])
def test_table_agrees_with_scikit_learn(strategy, n, digits):
    rng = np.random.default_rng(n)
    y, p = rng.integers(2, size=n), rng.beta(0.5, 2, n).round(digits)
    observed, predicted = calibration_curve(y, p, n_bins=10, strategy=strategy)
    table = reliability_table(y, p, strategy=strategy)
    np.testing.assert_allclose(table["observed_rate"], observed)
    np.testing.assert_allclose(table["mean_predicted"], predicted)
    ece = np.average(abs(observed - predicted), weights=table["count"])
    assert expected_calibration_error(y, p, strategy=strategy) == pytest.approx(ece)


@given(st.lists(st.tuples(st.integers(0, 1), forecast, st.integers(0, 4))), strategies)
def test_a_weight_equals_repeated_rows_at_any_scale(rows, strategy):
    y, p, times = np.array([*rows, (1, 0.5, 1)]).T
    repeated = y.repeat(times.astype(int)), p.repeat(times.astype(int))
    for weight in (times, times / 777):
        for score in (brier_score, log_loss):
            assert score(y, p, sample_weight=weight) == pytest.approx(score(*repeated))
        for score in (expected_calibration_error, relative_calibration_error):
            weighted = score(y, p, strategy=strategy, sample_weight=weight)
            assert weighted == pytest.approx(score(*repeated, strategy=strategy))


def test_a_weighted_table_has_both_rows_and_weights():
    table = reliability_table([1, 0, 1], [0.1, 0.1, 0.9], sample_weight=[1, 3, 0])
    assert table.to_dict("records") == [
        pytest.approx(
            {"bin": 0, "count": 2, "mean_predicted": 0.1, "observed_rate": 0.25, "weight": 4}
        )
    ]


@pytest.mark.parametrize(("floor", "factor"), [(1e-6, 1e4), (1e-8, 1e6)])
def test_a_bin_without_events_is_judged_by_the_floor(floor, factor):
    assert relative_calibration_error([0, 0], [0.01] * 2, floor=floor) == pytest.approx(factor)


def test_log_bins_tell_rare_forecasts_apart():
    table = reliability_table([0] * 4, [0, 5e-6, 5e-4, 0.5], n_bins=7, strategy="log")
    assert table["bin"].tolist() == [0, 1, 3, 6]


def test_flare_forecasts_follow_the_upper_edge_rule(reference_data):
    flares = pd.read_csv(reference_data / "published/flares_c1.csv")
    cut = pd.cut(flares["NOAA"], np.linspace(0, 1, 11), include_lowest=True)
    gaps = (flares["NOAA"] - flares["y"]).groupby(cut, observed=True).sum()
    ece = expected_calibration_error(flares["y"], flares["NOAA"])
    assert ece == pytest.approx(gaps.abs().sum() / len(flares))
