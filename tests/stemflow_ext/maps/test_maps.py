"""The beta and affine maps, and other maps used in their place."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear, minimize
from scipy.special import expit, logit
from sklearn.exceptions import NotFittedError
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from stemflow_ext.calibration import (
    AffineCalibrator,
    BetaCalibrator,
    CrossValidatedCalibratedClassifier,
)

BOUNDS = [(0.02, 20), (0.02, 20), (-30, 30)]
GRID = np.linspace(0, 1, 101)


def objective(theta, p, y, weight, ridge, eps=1e-10):
    a, b, c = theta
    z = a * np.log(np.clip(p, eps, 1 - eps)) - b * np.log(np.clip(1 - p, eps, 1 - eps)) + c
    loss = weight @ np.logaddexp(0, np.where(y, -z, z))
    return loss + ridge / 2 * ((a - 1) ** 2 + (b - 1) ** 2 + c**2)


def assert_no_worse_than_scipy(p, y, weight, ridge, eps=1e-10):
    fitted = BetaCalibrator(ridge, eps).fit(p, y, weight)
    problem = (p, y, weight, ridge, eps)
    ours = objective(fitted.theta_, *problem)
    assert all(low <= x <= high for x, (low, high) in zip(fitted.theta_, BOUNDS, strict=True))
    assert fitted.objective_ == pytest.approx(ours, rel=1e-8, abs=1e-8)
    options = {"ftol": 1e-15, "gtol": 1e-10}
    searches = [
        minimize(objective, start, problem, "L-BFGS-B", "3-point", bounds=BOUNDS, options=options)
        for start in ([1, 1, 0], fitted.theta_)
    ]
    assert ours <= min(search.fun for search in searches) * (1 + 1e-9) + 1e-8
    return fitted, searches[0].x


@pytest.mark.parametrize("seed", range(24))
def test_beta_fit_matches_an_independent_bounded_optimiser(seed):
    rng = np.random.default_rng(seed)
    n, ridge = rng.integers(200, 600), [0, 0.1, 100][seed % 3]
    p, weight = rng.beta(*rng.uniform(0.5, 3, 2), n), rng.exponential(size=n)
    y = rng.random(n) < expit(rng.uniform(-1, 3) * logit(p) + rng.normal())
    fitted, theta = assert_no_worse_than_scipy(p, y, weight, ridge)
    np.testing.assert_allclose(fitted.theta_, theta, atol=1e-3)
    assert fitted.penalty_ == pytest.approx(ridge / 2 * np.sum((fitted.theta_ - [1, 1, 0]) ** 2))


@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.booleans(), st.sampled_from([1e-4, 1, 1e4])),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([0, 1e-6, 1]),
    st.sampled_from([1e-10, 1e-300, 0.1]),
)
def test_beta_fit_converges_on_degenerate_rows(rows, ridge, eps):
    fitted, _ = assert_no_worse_than_scipy(*map(np.array, zip(*rows, strict=True)), ridge, eps)
    assert (np.diff(fitted.predict(GRID)) >= 0).all()


@pytest.mark.parametrize("n", [2000, 20_000])
def test_beta_fit_matches_betacal_without_a_ridge(n):
    rng = np.random.default_rng(n)
    p = rng.uniform(0.01, 0.99, n)
    y = (rng.random(n) < expit(0.6 * np.log(p) - 1.5 * np.log1p(-p) - 0.4)).astype(int)
    with warnings.catch_warnings():  # betacal silences every warning
        theirs = pytest.importorskip("betacal").BetaCalibration().fit(p, y).predict(p)
    # Its solver stops at scikit-learn's default tolerance.
    np.testing.assert_allclose(BetaCalibrator(ridge=0).fit(p, y).predict(p), theirs, atol=2e-3)


@pytest.mark.parametrize("ridge", [0, 100])
def test_calibrated_forecasts_are_left_unchanged(ridge):
    rates = np.array([0.001, 0.01, 0.1, 0.5])
    y = (np.arange(1000) < 1000 * rates[:, None]).ravel()
    np.testing.assert_allclose(
        BetaCalibrator(ridge).fit(rates.repeat(1000), y).predict(rates), rates
    )


def test_backward_forecasts_give_a_nearly_flat_map_that_never_falls():
    fitted = BetaCalibrator(ridge=0).fit([0.2, 0.4, 0.6, 0.8] * 50, [1, 1, 0, 0] * 50)
    assert fitted.predict([0.2, 0.8]) == pytest.approx([0.5, 0.5], abs=0.01)
    assert (np.diff(fitted.predict(GRID)) > 0).all()


@pytest.mark.parametrize("ridge", [0, 100])
@pytest.mark.parametrize("y", [[0, 1], [1, 0], [0, 0], [1, 1]])
def test_certain_forecasts_and_single_classes_give_a_finite_map(y, ridge):
    mapped = BetaCalibrator(ridge).fit(np.float32([0, 1]), y).predict(np.float32([0, 0.5, 1]))
    assert ((mapped >= 0) & (mapped <= 1)).all()


@pytest.mark.parametrize("calibrator", [BetaCalibrator(3), AffineCalibrator(3)])
def test_a_weight_equals_repeated_rows(calibrator):
    p, y, times = np.array([0.1, 0.4, 0.5, 0.9]), np.array([0, 1, 0, 1]), [3, 1, 0, 2]
    weighted = calibrator.fit(p, y, sample_weight=times).theta_
    assert calibrator.n_samples_ == 4
    np.testing.assert_allclose(weighted, calibrator.fit(p.repeat(times), y.repeat(times)).theta_)


@pytest.mark.parametrize("ridge", [0, 0.5, 200])
@pytest.mark.parametrize("slope", [-2, 0.5])
def test_affine_fit_matches_bounded_least_squares(ridge, slope):
    rng = np.random.default_rng(0)
    p, weight = rng.normal(3, 1, 50), rng.exponential(size=50)
    y = slope * p + rng.normal(size=50) - 2
    design = np.vstack([np.c_[p, np.ones(50)] * weight[:, None] ** 0.5, np.eye(2) * ridge**0.5])
    target = np.r_[y * weight**0.5, ridge**0.5, 0]
    theta = lsq_linear(design, target, ([0, -np.inf], np.inf), method="bvls").x
    fitted = AffineCalibrator(ridge).fit(p, y, weight)
    np.testing.assert_allclose(fitted.predict(p), theta[0] * p + theta[1])
    assert fitted.theta_[0] >= 0


def test_affine_map_of_equal_predictions_is_a_shift():
    assert AffineCalibrator().fit([0.1] * 3, [1, 2, 6]).theta_ == pytest.approx([1, 2.9])


def test_affine_map_goes_negative_only_if_the_targets_did():
    assert AffineCalibrator().fit([1, 2], [0, 2]).predict([0]) == [0]
    assert AffineCalibrator().fit([1, 2], [-1, 1]).predict([0]) == [-3]


def test_isotonic_regression_is_a_map_outside_its_training_range():
    X = np.linspace(-1, 1, 60)[:, None]
    model = CrossValidatedCalibratedClassifier(LogisticRegression(), IsotonicRegression())
    assert model.fit(X, X[:, 0] > 0).predict_proba([[-50], [50]])[:, 1].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("calibrator", "p", "y", "cause"),
    [
        (BetaCalibrator(), [], [], "empty"),
        (BetaCalibrator(), [0.5], [0, 1], "length"),
        (BetaCalibrator(), [0.5], [2], "0 or 1"),
        (BetaCalibrator(), [1.5], [1], "between 0 and 1"),
        (BetaCalibrator(), pd.Series([0.5], index=[3]), pd.Series([1]), "different indexes"),
        (BetaCalibrator(ridge=-1), [0.5], [1], "ridge"),
        (BetaCalibrator(ridge=np.nan), [0.5], [1], "ridge"),
        (BetaCalibrator(eps=0.5), [0.5], [1], "eps"),
        (AffineCalibrator(), [np.inf], [1], "p must be finite"),
        (AffineCalibrator(), [1], [np.nan], "y must be finite"),
    ],
)
def test_nonsense_is_refused_by_name(calibrator, p, y, cause):
    with pytest.raises(ValueError, match=cause):
        calibrator.fit(p, y)
    with pytest.raises(NotFittedError):
        calibrator.predict([0.5])
