"""The beta map's own choice of shrinkage and clipping."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from stemflow_ext.calibration import BetaCalibrator
from stemflow_ext.metrics import brier_score

GRID = np.linspace(0, 1, 101)


def forecasts(n, slope=1.0, shift=0.0, seed=0, spread=1.5):
    rng = np.random.default_rng(seed)
    stated = rng.normal(0, spread, n)
    return expit(stated), rng.random(n) < expit(slope * stated + shift)


def test_calibrated_forecasts_lose_far_less_than_without_shrinkage():
    truth = forecasts(2000, seed=99)[0]
    harm = [
        [
            np.mean(
                (BetaCalibrator(ridge).fit(*forecasts(200, seed=s)).predict(truth) - truth) ** 2
            )
            for s in range(30)
        ]
        for ridge in ("auto", 0)
    ]
    assert np.mean(harm[0]) < np.mean(harm[1]) / 5


def test_a_wrong_base_rate_is_removed_with_a_dozen_events():
    p, y = forecasts(1000, shift=-5, spread=1)
    assert BetaCalibrator().fit(p, y).predict(p).mean() == pytest.approx(y.mean(), rel=0.15)


@pytest.mark.parametrize(("slope", "shift", "spread"), [(0.2, 1, 9), (2, -3, 1.5), (12, 0, 0.1)])
def test_many_rows_give_the_maximum_likelihood_map(slope, shift, spread):
    p, y = forecasts(100_000, slope, shift, spread=spread)
    p[0], y[0] = 1e-9, False  # One far forecast must not coarsen the others.
    auto, plain = (BetaCalibrator(ridge).fit(p, y).predict(p) for ridge in ("auto", 0))
    assert np.abs(auto - plain).mean() < 2e-3


def test_a_forests_exact_zeros_and_ones_do_not_dominate():
    rng = np.random.default_rng(0)
    truth = expit(rng.normal(0, 2.5, 40_000))
    p, y = rng.binomial(20, truth) / 20, rng.random(40_000) < truth
    fitted = BetaCalibrator().fit(p[:4000], y[:4000])
    assert fitted.predict([0, 1]) == pytest.approx([y[p == 0].mean(), y[p == 1].mean()], abs=0.015)
    assert (np.diff(fitted.predict(np.arange(21) / 20)) > 0).all()
    clipped = BetaCalibrator(0, 1e-10).fit(p[:4000], y[:4000])
    assert brier_score(y, fitted.predict(p)) < brier_score(y, clipped.predict(p))


def test_yes_or_no_forecasts_become_their_hit_rates():
    p, y = np.repeat([0, 1], 1000), np.r_[np.arange(1000) < 100, np.arange(1000) < 700]
    assert BetaCalibrator().fit(p, y).predict([0, 1]) == pytest.approx([0.1, 0.7], abs=0.01)


def test_the_map_is_three_numbers_and_a_clip():
    p, y = forecasts(500, 0.5, 1)
    fitted = BetaCalibrator().fit(p.round(1), y)
    (a, b, c), q = fitted.theta_, GRID.clip(fitted.eps_[0], 1 - fitted.eps_[1])
    assert fitted.predict(GRID) == pytest.approx(expit(a * np.log(q) - b * np.log(1 - q) + c))


def test_backward_forecasts_give_the_base_rate():
    p, y = forecasts(5000, -1, -2)
    assert BetaCalibrator().fit(p, y).predict([0.1, 0.9]) == pytest.approx(y.mean(), abs=0.01)


@pytest.mark.parametrize("scale", [1e-200, 1 / 500, 0.37, 1000])
def test_the_scale_of_relative_weights_does_not_matter(scale):
    p, y = forecasts(500, 0.5, 1)
    uneven = np.random.default_rng(0).exponential(size=500)
    for weights, scaled in ((None, np.full(500, scale)), (uneven, uneven * scale)):
        expected = BetaCalibrator().fit(p, y, weights).theta_
        assert BetaCalibrator().fit(p, y, scaled).theta_ == pytest.approx(expected)


def test_counts_equal_repeated_rows_in_any_order():
    p, y = forecasts(500, 0.5, 1)
    times = np.arange(500) % 4
    repeated = BetaCalibrator().fit(p.repeat(times)[::-1], y.repeat(times)[::-1])
    counted = BetaCalibrator(frequency_weights=True)
    assert counted.fit(p, y, times).theta_ == pytest.approx(repeated.theta_)
    with pytest.raises(ValueError, match=r"whole numbers of rows, but it holds 0\.5"):
        counted.fit(p, y, times / 2)


def test_weights_in_whole_dollars_give_the_same_map_in_any_unit_and_do_little_harm():
    excess = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        p = expit(rng.normal(-4, 1.2, 2000))
        y, dollars = rng.random(2000) < p, np.ceil(rng.lognormal(4, 1.2, 2000))
        fitted = BetaCalibrator().fit(p, y, dollars)
        assert fitted.theta_ == pytest.approx(BetaCalibrator().fit(p, y, dollars / 100).theta_)
        excess.append(np.mean((fitted.predict(p) - p) ** 2) / np.mean(p * (1 - p)))
    assert np.count_nonzero(np.array(excess) > 0.01) <= 4


def test_swapping_the_classes_mirrors_the_map():
    p, y = forecasts(400, 0.5, 1)
    p = p.round(1)
    mirrored = 1 - BetaCalibrator().fit(1 - p, ~y).predict(1 - GRID)
    assert BetaCalibrator().fit(p, y).predict(GRID) == pytest.approx(mirrored, abs=1e-4)


@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.booleans(), st.sampled_from([1e-4, 1, 1e4, 1e12])),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(["auto", "ensemble"]),
)
def test_any_rows_give_an_increasing_map(rows, ridge):
    mapped = BetaCalibrator(ridge).fit(*zip(*rows, strict=True)).predict(GRID)
    assert (np.diff(mapped) >= -1e-15).all()
    assert 0 <= mapped[0] <= mapped[-1] <= 1


def test_forecasts_beyond_those_seen_keep_their_order():
    p, y = forecasts(300, spread=0.2)
    assert (np.diff(logit(BetaCalibrator().fit(p, y).predict([1e-5, 1e-3, 0.1, 0.999]))) > 0).all()


def test_for_an_ensemble_it_flattens_less_and_keeps_the_mean():
    p, y = forecasts(3000, 0.4, -2)
    alone, member = (BetaCalibrator(ridge).fit(p, y) for ridge in ("auto", "ensemble"))
    assert member.theta_[:2] == pytest.approx(1.5 * alone.theta_[:2])
    assert member.predict(p).mean() == pytest.approx(alone.predict(p).mean(), rel=1e-3)
    underconfident = forecasts(3000, 2)
    assert (
        BetaCalibrator("ensemble").fit(*underconfident).theta_
        == BetaCalibrator().fit(*underconfident).theta_
    ).all()


def test_swapped_arguments_are_named():
    p, y = forecasts(10)
    with pytest.raises(ValueError, match=r"fit\(p, y\)"):
        BetaCalibrator().fit(y, p)
