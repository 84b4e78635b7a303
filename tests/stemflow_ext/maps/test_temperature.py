import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

from stemflow_ext.calibration import TemperatureCalibrator
from stemflow_ext.metrics import brier_score

PIXELS, DIGIT = load_digits(return_X_y=True)


def overconfident(n=600, classes=4, temperature=2.5, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(n, classes))
    return logits * temperature, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.skipif(sklearn.__version__.startswith("1.5"), reason="Its method came in 1.8.")
@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier(), RandomForestClassifier(5)])
def test_agrees_with_scikit_learn(model):
    from sklearn.frozen import FrozenEstimator

    model.fit(PIXELS[:600], DIGIT[:600])
    X, y, logits = PIXELS[600:], DIGIT[600:], isinstance(model, RidgeClassifier)
    theirs = CalibratedClassifierCV(FrozenEstimator(model), method="temperature").fit(X, y)
    P = model.decision_function(X) if logits else model.predict_proba(X)
    ours = (
        TemperatureCalibrator(logits, ridge=0, eps="auto" if logits else 1e-12).fit(P, y).predict(P)
    )
    np.testing.assert_allclose(ours, theirs.predict_proba(X), atol=1e-5)


@given(st.integers(1, 60), st.integers(2, 5), st.floats(-6, 6), st.integers(0, 99), st.booleans())
def test_no_temperature_has_a_lower_objective(n, classes, log_scale, seed, ridge):
    Z, y = overconfident(n, classes, np.exp(log_scale), seed)

    def objective(log_t):
        return -log_softmax(Z / np.exp(log_t), axis=1)[range(n), y].sum() + ridge * log_t**2 / 2

    fitted = TemperatureCalibrator(True, ridge=float(ridge)).fit(Z, y, labels=range(classes))
    found = np.log(fitted.temperature_)
    # With a ridge the objective can have two dips, so only the neighbourhood is searched.
    bounds = np.clip([found - 0.3, found + 0.3], -10, 10) if ridge else (-10, 10)
    assert objective(found) <= minimize_scalar(objective, bounds=bounds).fun + 1e-6


def test_logits_and_probabilities_recover_the_true_temperature():
    Z, y = overconfident(30_000)
    from_logits = TemperatureCalibrator(logits=True).fit(Z + 1000, y)
    assert from_logits.temperature_ == pytest.approx(2.5, rel=0.03)
    P = softmax(Z, axis=1)
    mapped = TemperatureCalibrator().fit(P, y).predict(P)
    np.testing.assert_allclose(mapped, from_logits.predict(Z), atol=1e-4)
    assert (mapped.argmax(axis=1) == Z.argmax(axis=1)).all()


def test_labels_names_and_counts_mean_what_they_do_elsewhere():
    Z, y = overconfident()
    names, times = np.array(list("dcba")), np.arange(600) % 3
    fit = TemperatureCalibrator(logits=True).fit
    expected = fit(Z, y).temperature_
    assert fit(Z, np.array(list("abcd"))[y]).temperature_ == pytest.approx(expected)
    assert fit(pd.DataFrame(Z, columns=names), names[y]).temperature_ == pytest.approx(expected)
    repeated = fit(Z.repeat(times, axis=0), y.repeat(times)).temperature_
    counted = TemperatureCalibrator(logits=True, frequency_weights=True).fit(Z, y, times)
    assert counted.temperature_ == pytest.approx(repeated)


def test_the_answer_has_the_columns_in_the_order_given():
    Z, y = overconfident()
    frame = pd.DataFrame(Z, columns=list("abcd"))
    fitted = TemperatureCalibrator(logits=True).fit(frame, y)
    assert fitted.predict(frame.iloc[:, ::-1]) == pytest.approx(fitted.predict(frame)[:, ::-1])


def test_a_vector_is_the_second_of_two_classes():
    Z, y = overconfident(classes=2)
    P = softmax(Z, axis=1)
    expected = TemperatureCalibrator().fit(P, y).predict(P)[:, 1]
    assert TemperatureCalibrator().fit(P[:, 1], y).predict(P[:, 1]) == pytest.approx(expected)


def test_auto_keeps_exact_zeros_from_setting_the_temperature():
    Z, y = overconfident(5000, temperature=1)
    votes = np.random.default_rng(0).multinomial(20, softmax(Z, axis=1)) / 20
    auto, tiny = (TemperatureCalibrator(eps=eps).fit(votes, y) for eps in ("auto", 1e-12))
    raw = brier_score(y, votes)
    assert brier_score(y, auto.predict(votes)) < raw < brier_score(y, tiny.predict(votes))


@pytest.mark.parametrize(("classes", "decimals"), [(4, 4), (10, 4), (4, 2)])
def test_rounded_probabilities_give_the_true_temperature(classes, decimals):
    Z, y = overconfident(20_000, classes)
    fitted = TemperatureCalibrator().fit(softmax(Z, axis=1).round(decimals), y)
    assert fitted.temperature_ == pytest.approx(2.5, rel=0.05)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_the_ridge_hardly_depends_on_the_scale_of_scores(scale):
    Z, y = overconfident(temperature=scale)
    assert TemperatureCalibrator(True).fit(Z, y).temperature_ == pytest.approx(scale, rel=0.15)


def test_a_few_rows_classified_rightly_do_not_give_certainty():
    P = np.eye(3) * 0.7 + 0.1
    assert TemperatureCalibrator().fit(P, [0, 1, 2]).predict(P).max() < 0.97


@pytest.mark.parametrize(
    ("P", "y", "cause"),
    [
        ([[2.0, -1, 0]], [0], "logits=True"),
        ([0, 2, 1], np.eye(3), r"fit\(P, y\)"),
        ([[0.5, np.nan]], [0], "missing or infinite in row 0"),
        ([[0.5, 0.5], [-np.inf, -np.inf]], [0, 1], "missing or infinite in row 1"),
        ([[0.5, 0.5]], [0, 1], "length"),
        (np.empty((0, 3)), [], "empty"),
        ([[0.2, 0.3, 0.5]] * 2, ["cat", "dog"], "2 classes and p has 3 columns"),
    ],
)
def test_nonsense_is_refused_by_name(P, y, cause):
    calibrator = TemperatureCalibrator()
    with pytest.raises(ValueError, match=cause):
        calibrator.fit(P, y)
    with pytest.raises(NotFittedError):
        calibrator.predict([[0.5, 0.5]])
