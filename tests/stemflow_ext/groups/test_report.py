"""The calibration report."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics as sk

from stemflow_ext.calibration import calibration_report
from stemflow_ext.metrics import calibration_test

RNG = np.random.default_rng(0)
X, SITE, COUNT = RNG.normal(-1, 1.2, 3000), RNG.integers(40, size=3000), RNG.integers(1, 5, 3000)
P, Y = expit(X), RNG.binomial(1, expit(0.8 * X + 0.1))


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize(
    ("ours", "model", "fit"),
    [
        ({}, {}, {}),
        ({"sample_weight": COUNT, "frequency_weights": True}, {"freq_weights": COUNT}, {}),
        ({"sample_weight": COUNT / 7}, {"var_weights": COUNT}, {"cov_type": "HC0"}),
        (
            {"blocks": SITE},
            {},
            {"cov_type": "cluster", "cov_kwds": {"groups": SITE}, "use_t": True},
        ),
    ],
    ids=["plain", "counts", "weights", "blocks"],
)
def test_intercept_and_slope_agree_with_statsmodels(ours, model, fit):
    report, family = calibration_report(Y, P, **ours), sm.families.Binomial()
    for found, design, offset in (
        (report.intercept, np.ones(3000), X),
        (report.slope, sm.add_constant(X), None),
    ):
        theirs = sm.GLM(Y, design, family, offset=offset, **model).fit(**fit)
        assert found.estimate == pytest.approx(theirs.params[-1])
        assert [found.low, found.high] == pytest.approx(theirs.conf_int()[-1], abs=3e-5)


def test_the_other_figures_agree_with_outside_values():
    report = calibration_report(Y, P)
    assert report.brier == pytest.approx(sk.brier_score_loss(Y, P))
    assert report.log_loss == pytest.approx(sk.log_loss(Y, P))
    assert report.pvalue == calibration_test(Y, P).pvalue
    assert report.groups.empty
    ratio = calibration_report([1] * 30 + [0] * 70, [0.2] * 100).observed_over_expected
    limits = expit(logit(0.3) + np.array([-1.96, 1.96]) / np.sqrt(21)) / 0.2
    assert [ratio.estimate, ratio.low, ratio.high] == pytest.approx([1.5, *limits], rel=1e-4)


def test_a_month_that_drifts_is_named_and_has_its_own_standard_error():
    month = pd.Series(pd.date_range("2025-01-01", periods=3000, freq="2h")).dt.to_period("M")
    june = (month == "2025-06").to_numpy()
    y = np.random.default_rng(1).binomial(1, expit(X + june))
    report = calibration_report(y, P, by=month)
    groups = report.groups.set_index("group")
    assert groups.index[groups["verdict"] != "not significant"].tolist() == [pd.Period("2025-06")]
    assert "too low for '2025-06'" in report.verdict
    row = groups.loc["2025-06"]
    assert row["standard_error"] == pytest.approx(np.sqrt(P[june] @ (1 - P[june])) / june.sum())
    assert row["pvalue"] == calibration_test(y[june], P[june]).pvalue
    assert report.new_groups_pvalue == pytest.approx(calibration_test(y, P, blocks=month).pvalue)


def test_an_error_in_every_group_carries_over():
    assert "would carry over" in calibration_report(Y, P / 2, by=SITE % 10).verdict


def test_a_group_within_one_block_is_not_called_insignificant():
    groups = calibration_report(Y, P / 2, by=SITE % 20, blocks=SITE % 20).groups
    assert set(groups["verdict"]) == {"too few blocks"}


def test_rows_and_groups_of_zero_weight_are_left_out():
    kept = SITE % 4 > 0
    weighted = calibration_report(Y, P, by=SITE % 4, sample_weight=kept * 5.0)
    pd.testing.assert_frame_equal(
        weighted.groups, calibration_report(Y[kept], P[kept], by=SITE[kept] % 4).groups
    )


def test_it_says_when_weights_were_taken_to_undo_a_sampling():
    assert "sampling" in calibration_report(Y, P, sample_weight=np.where(Y, 1, 10)).assumption
    assert "sampling" not in calibration_report(Y, P, sample_weight=COUNT).assumption


def test_overlapping_groups_are_judged_but_are_not_blocks():
    report = calibration_report(Y, P, by={f"over {k}": k < SITE for k in range(6)})
    assert report.groups["rows"].tolist() == [(k < SITE).sum() for k in range(6)]
    assert np.isnan(report.new_groups_pvalue)


def test_an_impossible_event_is_reported_and_leaves_the_slope_alone():
    report = calibration_report([*Y, 1], [*P, 0])
    assert (report.pvalue, report.slope) == (0, calibration_report(Y, P).slope)
    assert "1 outcome was forecast as impossible" in report.verdict


def test_labels_stay_text_in_html():
    html = calibration_report(Y, P, by=np.where(SITE % 2, "<script>", "b"))._repr_html_()
    assert "<script>" not in html
    assert "&lt;script&gt;" in html


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(
            st.booleans(),
            st.sampled_from([0, 1e-300, 1e-9, 0.3, 0.5, 1 - 1e-16, 1]),
            st.sampled_from([None, "a"]),
            st.sampled_from([1, 1e-9, 3]),
        ),
        min_size=1,
    )
)
def test_any_small_table_gets_a_report(rows):
    y, p, group, weight = zip(*rows, strict=True)
    report = calibration_report(y, p, by=group, sample_weight=weight)
    assert report.verdict in str(report)
    assert 0 <= json.loads(json.dumps(report.to_dict(), allow_nan=False))["pvalue"] <= 1
