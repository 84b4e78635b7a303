"""The paired comparison of two forecasts."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, ndtr

from stemflow_ext.metrics import brier_score, compare_forecasts, log_loss

RNG = np.random.default_rng(0)
A = RNG.uniform(0.2, 0.8, 2000)
B = (A + RNG.normal(0, 0.05, 2000)).clip(0.01, 0.99)
Y = RNG.random(2000) < A


def test_independent_rows_give_the_paired_t_test():
    theirs, ours = stats.ttest_rel((A - Y) ** 2, (B - Y) ** 2), compare_forecasts(Y, A, B)
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval(), abs=5e-6)
    assert ours.pvalue == pytest.approx(theirs.pvalue, rel=0.1)


@pytest.mark.parametrize(("name", "score"), [("brier", brier_score), ("log_loss", log_loss)])
@pytest.mark.parametrize("blocks", [None, 700, "auto"])
@pytest.mark.parametrize("many_classes", [False, True])
def test_it_is_the_difference_of_the_scores_either_way_round(name, score, blocks, many_classes):
    a, b = (np.c_[1 - p, p / 2, p / 2] if many_classes else p for p in (A, B))
    y, weight = Y * (1 + many_classes), np.arange(2000) % 5
    forth = compare_forecasts(y, a, b, name, blocks, weight)
    back = compare_forecasts(y, b, a, name, blocks, weight / 999)
    difference = score(y, a, sample_weight=weight) - score(y, b, sample_weight=weight)
    assert forth.low < forth.difference == pytest.approx(difference)
    assert (back.low, back.high, back.pvalue) == pytest.approx(
        (-forth.high, -forth.low, forth.pvalue)
    )


@pytest.mark.parametrize("n_blocks", [4, 50])
def test_blocks_give_the_cluster_robust_standard_error(n_blocks):
    """Equal blocks whose sums have one size keep every degree of freedom. With three classes,
    nothing is added to the variance for rare outcomes."""
    block, y = np.arange(600) * n_blocks // 600, np.arange(600) % 3
    # The first forecast is better in every other block, by the same amount.
    right = np.where(block % 2, 0.5, 0.25)[:, None]
    a, b = np.where(np.eye(3)[y], right, (1 - right) / 2), np.full((600, 3), 1 / 3)
    gaps = ((a - np.eye(3)[y]) ** 2 - (b - np.eye(3)[y]) ** 2).sum(axis=1)
    theirs = sm.OLS(gaps, np.ones(len(y))).fit(
        cov_type="cluster", cov_kwds={"groups": block}, use_t=True
    )
    ours = compare_forecasts(y, a, b, blocks=block)
    assert (ours.high - ours.low) == pytest.approx(np.ptp(theirs.conf_int()), rel=1e-6)
    assert ours.pvalue == pytest.approx(theirs.pvalues[0])


def test_the_pvalue_is_the_confidence_at_which_the_interval_reaches_zero():
    pvalue = compare_forecasts(Y, A, B, blocks=200).pvalue
    assert compare_forecasts(Y, A, B, blocks=200, confidence=1 - pvalue).high == pytest.approx(
        0, abs=1e-9
    )


@pytest.mark.parametrize(("n_sites", "shift"), [(3, 0), (8, 0), (40, -5)])
def test_intervals_cover_with_few_blocks_and_with_few_events(n_sites, shift):
    rng, site = np.random.default_rng(1), np.arange(n_sites).repeat(30)
    a, b = expit(shift), expit(shift + 0.5)
    forecasts = np.full(len(site), a), np.full(len(site), b)
    held = np.zeros(2)
    for _ in range(250):
        y = ndtr((rng.normal(size=n_sites)[site] + rng.normal(size=len(site))) / 2**0.5) < a
        results = (compare_forecasts(y, *forecasts, blocks=blocks) for blocks in (site, None))
        held += [result.low <= -((a - b) ** 2) <= result.high for result in results]
    assert held[0] / 250 >= 0.92
    assert held[1] / 250 < 0.85


def test_equal_forecasts_do_not_differ():
    assert vars(compare_forecasts(Y, A, A)) == {"difference": 0, "low": 0, "high": 0, "pvalue": 1}


def test_no_event_where_few_were_expected_proves_no_forecast_better():
    result = compare_forecasts([0] * 100, [0.005] * 100, [0.01] * 100)
    assert result.low < 0 < result.high


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"score": "ece"}, "'brier' or 'log_loss'"),
        ({"blocks": 2000}, "at least 2 blocks"),
        ({"sample_weight": np.arange(2000) == 0}, "at least 2 rows"),
        ({"p_b": B[1:]}, "length"),
        ({"p_b": np.full((2000, 4), 0.25)}, "differ in shape"),
        ({"p_a": pd.Series(A), "p_b": pd.Series(B)[::-1]}, "different indexes"),
    ],
)
def test_nonsense_is_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        compare_forecasts(**{"y": Y, "p_a": A, "p_b": B, **options})
