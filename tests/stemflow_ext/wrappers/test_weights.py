"""A rare event's rate must survive class weights, and follow sampling weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from stemflow_ext.calibration import BetaCalibrator, ConstantClassifier
from stemflow_ext.calibration import CrossValidatedCalibratedClassifier as Calibrated
from stemflow_ext.model import STEMClassifier
from stemflow_ext.tuning import SelfTuningClassifier

rng = np.random.default_rng(0)
X = rng.normal(size=(20_000, 2))
y = rng.random(20_000) < expit(X[:, 0] - 5)
EFFORT = rng.lognormal(0, 0.5, 20_000)
LOGISTIC, BALANCED = LogisticRegression(), LogisticRegression(class_weight="balanced")


def mean_forecast(model):
    return model.predict_proba(X)[:, 1].mean()


def test_a_balanced_model_gets_the_true_rate_back_from_1000_rows():
    model = Calibrated(BALANCED).fit(X[:1000], y[:1000])
    assert mean_forecast(model) == pytest.approx(y[:1000].mean(), rel=0.2)


def test_weights_that_sum_to_one_leave_the_map_on():
    model = Calibrated(BALANCED).fit(X, y, np.full(20_000, 1 / 20_000))
    assert mean_forecast(model) == pytest.approx(y.mean(), rel=0.1)
    constant = ConstantClassifier().fit(None, np.zeros(99), np.full(99, 1 / 99))
    assert constant.probability_ == pytest.approx(0.005)


@pytest.mark.parametrize(
    "weights",
    [
        compute_sample_weight("balanced", y).astype("float32"),
        np.where(y, 100, 1),
        np.where(y, 1, 0.2),
        np.where(y, 100, 1) * EFFORT,
    ],
)
def test_weights_that_favour_the_rare_class_are_refused(weights):
    tuned = SelfTuningClassifier(Calibrated(LOGISTIC), {"estimator__C": [1]})
    for model, outcomes in ((Calibrated(LOGISTIC), y), (Calibrated(LOGISTIC), ~y), (tuned, y)):
        with pytest.raises(ValueError, match="sample_weights_for_classifier=False"):
            model.fit(X, outcomes, weights)


@pytest.mark.parametrize("one_in", [10, 90, 300])  # The last leaves more events than others.
@pytest.mark.parametrize("scale", [1, 1e-4])
def test_weights_that_undo_down_sampling_restore_the_rate(one_in, scale):
    kept = y | (np.arange(20_000) % one_in == 0)
    model = Calibrated(LogisticRegression(C=1e6))
    weights = scale * np.where(y[kept], 1, one_in)
    p = model.fit(X[kept], y[kept], weights).predict_proba(X[kept])[:, 1]
    assert np.average(p, weights=weights) == pytest.approx(y.mean(), rel=0.25)


@pytest.mark.parametrize("outcomes", [X[:600, 0] + X[600:1200, 1] > 1, np.arange(600) == 5])
def test_the_unit_of_the_weights_does_not_matter(outcomes):
    """Around scores alone, and with a fold that falls back on a constant."""
    dollars, model = np.ceil(50 * EFFORT[:600]), Calibrated(RidgeClassifier(alpha=1e-9))
    whole, cents = (
        model.fit(X[:600], outcomes, w).predict_proba(X) for w in (dollars, dollars / 100)
    )
    np.testing.assert_allclose(whole, cents, atol=1e-6)


def test_weights_that_merely_go_with_the_outcome_are_honoured():
    weights = EFFORT * np.exp(X[:, 0])
    p = Calibrated(LOGISTIC).fit(X, y, weights).predict_proba(X)[:, 1]
    assert np.average(p, weights=weights) == pytest.approx(np.average(y, weights=weights), rel=0.1)


def test_an_ensemble_keeps_the_settings_of_its_stixels_map():
    table = pd.DataFrame(X[:900], columns=["longitude", "latitude"]).assign(
        DOY=9, rain=EFFORT[:900]
    )
    base = Calibrated(LOGISTIC, BetaCalibrator(eps=0.01, frequency_weights=True))
    model = STEMClassifier(base, ensemble_fold=2, temporal_end=20, random_state=0)
    fitted = next(iter(model.fit(table, X[900:1800, 0] > 0).model_dict.values())).calibrator_
    assert (fitted.ridge, fitted.eps, fitted.frequency_weights) == ("ensemble", 0.01, True)
