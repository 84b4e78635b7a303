"""The calibration test and the consistency bands."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr
from scipy.stats import binom, binomtest

from stemflow_ext.calibration import calibration_scores
from stemflow_ext.metrics import (
    Dependence,
    calibration_test,
    compare_forecasts,
    consistency_bands,
    expected_calibration_error,
)

RUNS = 250


def days(rng, memory):
    """Calibrated forecasts whose noise persists from one day to the next."""
    signal, noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(2, 1300)))
    p = expit(signal[100:])
    return ndtr(noise[100:]) < p, p


def sites(rng, shift=0):
    """Calibrated forecasts for 30 visits to each of 40 sites, with correlated noise at a site."""
    signal, noise = (
        rng.normal(size=(2, 40)).repeat(30, axis=1) + rng.normal(size=(2, 1200))
    ) / 2**0.5
    return ndtr(noise) < expit(signal + shift), expit(signal + shift)


def alarm_rate(draw, **options):
    rng = np.random.default_rng(0)
    tests = (
        calibration_test(*draw(rng), n_draws=99, random_state=rng, **options) for _ in range(RUNS)
    )
    return np.mean([test.pvalue <= 0.05 for test in tests])


def test_false_alarms_are_near_nominal_for_independent_rows():
    assert 0.02 <= alarm_rate(lambda rng: days(rng, 0)) <= 0.085


@pytest.mark.parametrize(
    ("draw", "blocks"),
    [
        (lambda rng: days(rng, 0.95), "auto"),
        (sites, np.arange(40).repeat(30)),
        (lambda rng: sites(rng, shift=-5), np.arange(40).repeat(30)),
    ],
    ids=["days", "sites", "rare events at sites"],
)
def test_dependent_rows_raise_false_alarms_unless_blocked(draw, blocks):
    assert alarm_rate(draw) > 0.25
    # The aim is 8% at most, and so few runs have a standard error of 1.5 points.
    assert alarm_rate(draw, blocks=blocks) <= 0.1


@pytest.mark.parametrize("blocks", [None, 40, "auto"])
def test_biased_forecasts_are_caught(blocks):
    y, p = days(np.random.default_rng(1), 0.5)
    result = calibration_test(y, p**2, blocks=blocks)
    assert result.ece == pytest.approx(expected_calibration_error(y, p**2))
    assert result.pvalue < 0.002
    assert result.low < result.expected < result.high < result.ece


def test_favourites_that_all_won_are_no_alarm_however_often_they_were_quoted():
    race = np.tile(np.arange(20), 100)
    y, p = race % 2, np.where(race % 2, 0.95, 0.05) + race / 1000
    assert calibration_test(y, p).pvalue < 0.001
    assert calibration_test(y, p, blocks=race).pvalue > 0.2
    both_sides = calibration_test(np.r_[y, 1 - y], np.r_[p, 1 - p], blocks=np.r_[race, race])
    assert both_sides.pvalue > 0.2


@pytest.mark.parametrize("blocks", [None, 40])
def test_only_the_ratios_of_weights_count_and_zero_drops_a_row(blocks):
    y, p = days(np.random.default_rng(5), 0.5)
    kept = np.arange(len(y)) < 800
    weighted = calibration_test(y, p, blocks=blocks, sample_weight=kept / 777)
    alone = calibration_test(y[kept], p[kept], blocks=blocks)
    assert vars(weighted) == pytest.approx(vars(alone))


def test_weights_may_fade_to_almost_nothing():
    y, p = days(np.random.default_rng(5), 0.5)
    p, weight = np.sort(p), 0.6 ** np.arange(len(y))
    assert np.isfinite(consistency_bands(y, p, blocks=40, sample_weight=weight)).all(axis=None)
    assert np.isfinite(calibration_scores(y, p, sample_weight=weight)[0]["chance_ECE_pp"])
    assert np.isfinite(compare_forecasts(y, p, p / 2, blocks=40, sample_weight=weight).low)


def test_weighted_range_matches_drawing_every_outcome():
    rng = np.random.default_rng(6)
    p, weight = rng.beta(1, 4, 600), rng.lognormal(0, 1.2, 600)
    ys = rng.random((2000, 600)) < p
    calibrated = [expected_calibration_error(y, p, sample_weight=weight) for y in ys]
    result = calibration_test(ys[0], p, sample_weight=weight)
    assert result.ece == pytest.approx(calibrated[0])
    expected = [np.mean(calibrated), *np.quantile(calibrated, [0.025, 0.975])]
    assert [result.expected, result.low, result.high] == pytest.approx(expected, rel=0.08)


def test_weights_that_undo_a_thinning_of_non_events_give_the_true_range():
    rng = np.random.default_rng(7)
    p = rng.beta(1, 30, 10_000)

    def thinned():
        y = rng.random(len(p)) < p
        kept = y | (rng.random(len(p)) < 0.1)
        return {"y": y[kept], "p": p[kept], "sample_weight": np.where(y, 1, 10)[kept]}

    calibrated = np.mean([expected_calibration_error(**thinned()) for _ in range(400)])
    assert calibration_test(**thinned(), strategy="uniform").expected == pytest.approx(
        calibrated, rel=0.15
    )
    assert consistency_bands(**thinned())["observed_rate"][0] < 0.05


def test_one_forecast_value_gives_the_binomial_test():
    result = calibration_test([1] * 15 + [0] * 5, [0.5] * 20, n_draws=50_000)
    exact = binomtest(15, 20).pvalue
    assert [result.pvalue, result.ece_pvalue] == pytest.approx([exact, exact], abs=0.004)


def test_calibrated_range_matches_drawing_every_outcome():
    rng = np.random.default_rng(2)
    p = rng.beta(0.3, 5, 1000)
    calibrated = [expected_calibration_error(rng.random(1000) < p, p) for _ in range(3000)]
    result = calibration_test(p > 0.5, p, n_draws=5000)
    expected = [np.mean(calibrated), *np.quantile(calibrated, [0.025, 0.975])]
    assert [result.expected, result.low, result.high] == pytest.approx(expected, rel=0.06)


def test_no_event_where_few_were_expected_is_no_alarm_in_blocks():
    assert calibration_test([0] * 400, [0.002] * 400, blocks=10).pvalue > 0.2


def test_certain_forecasts_are_either_perfect_or_refuted():
    assert calibration_test([0, 1], [0, 1]).pvalue == 1
    assert calibration_test([1, 1], [0, 1]).pvalue == 0


@pytest.mark.parametrize("blocks", [None, 40])
@pytest.mark.parametrize("forecast", [0, 1e-300, 1e-9])
def test_one_event_that_was_forecast_as_impossible_rejects(forecast, blocks):
    y, p = days(np.random.default_rng(2), 0)
    p[0], y[0] = forecast, False
    assert calibration_test(y, p, blocks=blocks).pvalue > 0.05
    y[0] = True
    result = calibration_test(y, p, blocks=blocks)
    assert result.ece_pvalue > 0.05
    assert result.pvalue < 0.001 or (blocks and forecast)


def test_flare_forecasts_of_exactly_zero_are_rejected(reference_data):
    flares = pd.read_csv(reference_data / "published" / "flares_c1.csv").dropna(subset="ASSA")
    assert flares["y"][flares["ASSA"] == 0].sum() == 7
    assert calibration_test(flares["y"], flares["ASSA"], blocks="auto").pvalue == 0


@pytest.mark.parametrize("n", [40, 300])
def test_false_alarms_are_nominal_in_small_files_with_rare_events(n):
    p = expit(np.random.default_rng(0).normal(-5, 1, n))
    assert alarm_rate(lambda rng: (rng.random(n) < p, p)) <= 0.07


@pytest.mark.parametrize(
    ("p", "truth"),
    [
        (expit(np.linspace(-2, 2, 1000)), lambda p: expit(0.75 * logit(p))),
        (expit(np.linspace(-8, 8, 1000)), lambda p: 0.01 + 0.98 * p),
    ],
    ids=["slope", "near-certain forecasts fail"],
)
def test_it_misses_under_half_as_often_as_the_ece(p, truth):
    rng = np.random.default_rng(0)
    tests = [calibration_test(rng.random(1000) < truth(p), p, n_draws=99) for _ in range(100)]
    assert 2 * sum(t.pvalue > 0.05 for t in tests) < sum(t.ece_pvalue > 0.05 for t in tests)


def test_a_gross_error_shows_in_the_fewest_intervals_of_time():
    y, p = days(np.random.default_rng(0), 0)
    intervals = Dependence("spells", np.arange(len(y)) // 200)
    assert calibration_test(y, p**2, blocks=intervals).pvalue < 0.05


def test_default_bins_follow_the_forecasts_only_for_rare_events():
    y, p = days(np.random.default_rng(0), 0)
    assert calibration_test(y, p).strategy == "uniform"
    rare = calibration_test(y & (p > 0.8), p / 20)
    assert rare.ece == pytest.approx(
        expected_calibration_error(y & (p > 0.8), p / 20, strategy="quantile")
    )
    assert len(consistency_bands(y, p / 20)) == 10


@pytest.mark.parametrize("blocked", [False, True])
def test_frequency_weights_equal_repeated_rows_and_others_have_no_unit(blocked):
    y, p = days(np.random.default_rng(0), 0)
    count, site = np.arange(len(y)) % 4, np.arange(len(y)) // 30 if blocked else None
    long = {"y": y.repeat(count), "blocks": site.repeat(count) if blocked else None}
    short = {"y": y, "blocks": site, "sample_weight": count}
    for function, forecasts in (
        (calibration_test, {"p": p}),
        (compare_forecasts, {"p_a": p, "p_b": p**1.2}),
    ):
        repeated = function(**long, **{k: v.repeat(count) for k, v in forecasts.items()})
        counted = function(**short, **forecasts, frequency_weights=True)
        assert vars(counted) == pytest.approx(vars(repeated))
        cents = function(**short | {"sample_weight": count / 100}, **forecasts)
        assert vars(cents) == pytest.approx(vars(function(**short, **forecasts)))


def test_same_answer_every_time_and_for_any_spelling_of_the_blocks():
    y, p = days(np.random.default_rng(3), 0.5)
    labels = [f"month {day // 30}" for day in range(len(y))]
    assert calibration_test(y, p, blocks=30) == calibration_test(y, p, blocks=labels)


def test_bands_are_binomial_quantiles_and_correlated_blocks_widen_them():
    band = consistency_bands([0] * 200, [0.3] * 200, confidence=0.9, n_draws=20_000).iloc[0]
    exact = np.array(binom.interval(0.9, 200, 0.3)) / 200
    assert [band["low"], band["high"]] == pytest.approx(exact, abs=0.006)
    y, p = days(np.random.default_rng(4), 0.9)
    plain, blocked = consistency_bands(y, p), consistency_bands(y, p, blocks=60)
    widening = (blocked["high"] - blocked["low"]) / (plain["high"] - plain["low"])
    assert widening.median() > 1.2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"blocks": 5}, "at least 8 blocks"),
        ({"blocks": 0}, "blocks must be an integer"),
        ({"blocks": "site"}, 'one label per row.*"auto"'),
        ({"blocks": [1, 2]}, "length"),
        ({"blocks": [*range(19), None]}, "blocks is missing at position 19"),
        ({"blocks": np.zeros((20, 2))}, "one label per row"),
        ({"blocks": pd.Series(range(20), index=range(1, 21))}, "different indexes"),
        ({"confidence": 95}, "confidence"),
        ({"n_draws": 10**9}, "at most"),
        ({"n_draws": 100_000, "n_bins": 1000}, "at most"),
    ],
)
def test_bad_options_are_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        calibration_test(pd.Series([0, 1] * 10), [0.5] * 20, **options)
