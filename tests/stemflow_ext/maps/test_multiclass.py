"""`MulticlassCalibrator`, and what it shares with `TemperatureCalibrator`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from stemflow_ext.calibration import MulticlassCalibrator, TemperatureCalibrator
from stemflow_ext.metrics import log_loss

BOTH = pytest.mark.parametrize("kind", [MulticlassCalibrator, TemperatureCalibrator])


def draw(n, classes=4, shift=0.0, seed=0):
    """The true logits, and classes drawn from them."""
    rng = np.random.default_rng(seed)
    Z = 1.5 * rng.normal(size=(n, classes)) + shift
    return Z, (Z + rng.gumbel(size=Z.shape)).argmax(axis=1)


def divergence(Z, mapped):
    """The expected log loss above that of the true logits Z."""
    return (softmax(Z, axis=1) * (log_softmax(Z, axis=1) - np.log(mapped))).sum(axis=1).mean()


def test_it_undoes_balanced_class_weights_as_a_temperature_cannot():
    shift = np.log([0.9, 0.07, 0.03])
    Z, y = draw(1000, 3, shift)
    P = softmax(Z - shift, axis=1)
    assert divergence(Z, MulticlassCalibrator().fit(P, y).predict(P)) < 0.01
    assert divergence(Z, TemperatureCalibrator().fit(P, y).predict(P)) > 0.3


@pytest.mark.parametrize("classes", [3, 20])
def test_calibrated_forecasts_stay_nearly_as_they_are(classes):
    losses = []
    for seed in range(10):
        Z, y = draw(200, classes, seed=seed)
        fitted = MulticlassCalibrator(logits=True).fit(Z, y, labels=range(classes))
        losses.append(divergence(Z, fitted.predict(Z)))
    # Fitting the shifts alone without shrinkage would cost (classes - 1) / 400.
    assert np.mean(losses) < 0.003


def test_many_rows_give_the_multinomial_regression():
    Z, y = draw(20_000)
    distorted = Z @ (np.eye(4) + 0.3 * np.random.default_rng(1).normal(size=(4, 4))) + [1, 0, 0, -1]
    X = log_softmax(distorted, axis=1)
    theirs = LogisticRegression(C=1e6, solver="newton-cholesky").fit(X, y).predict_proba(X)
    ours = MulticlassCalibrator(logits=True).fit(distorted, y).predict(distorted)
    assert log_loss(y, ours) < log_loss(y, theirs) + 0.01


def test_many_classes_with_a_few_rows_each_get_their_rates():
    shift = np.random.default_rng(1).normal(size=200)
    Z, y = draw(2000, 200, shift)
    fitted = MulticlassCalibrator(logits=True).fit(Z - shift, y, labels=range(200))
    raw = divergence(Z, softmax(Z - shift, axis=1))
    assert divergence(Z, fitted.predict(Z - shift)) < raw / 5


def test_the_attributes_give_the_documented_formula():
    Z, y = draw(500, shift=[1, 0, 0, -1])
    P = softmax(2 * Z[:, [0, 1, 3, 2]], axis=1).round(3)
    m = MulticlassCalibrator().fit(P, y)
    x = log_softmax(np.log(P + m.eps_) / m.temperature_, axis=1)
    z = np.maximum(x, m.floor_)
    logits = x + m.intercepts_ + m.slopes_ * z + z @ m.components_.T @ m.loadings_
    np.testing.assert_allclose(m.predict(P), softmax(logits, axis=1))


def test_reordering_the_classes_reorders_the_answer():
    Z, y = draw(500, shift=[1, 0, 0, -1])
    P, order = softmax(Z - [1, 0, 0, -1], axis=1), [2, 0, 3, 1]
    reordered = MulticlassCalibrator().fit(P[:, order], y, labels=order).predict(P[:, order])
    expected = MulticlassCalibrator().fit(P, y).predict(P)[:, order]
    np.testing.assert_allclose(reordered, expected, atol=0.005)


def test_a_frame_with_its_columns_in_another_order_is_refused():
    Z, y = draw(100)
    frame = pd.DataFrame(Z, columns=list("abcd"))
    fitted = MulticlassCalibrator(logits=True).fit(frame, frame.columns[y])
    np.testing.assert_array_equal(fitted.predict(frame), fitted.predict(Z))
    with pytest.raises(ValueError, match=r"had \['a', 'b', 'c', 'd'\] in fit"):
        fitted.predict(frame.iloc[:, ::-1])


@BOTH
def test_only_the_ratios_of_weights_count_unless_they_are_frequencies(kind):
    Z, y = draw(300, shift=[1, 0, 0, -1])
    P, times = softmax(2 * Z - [2, 0, 0, 0], axis=1).round(2), np.arange(300) % 4 * 3
    relative = kind().fit(P, y, times).predict(P)
    np.testing.assert_allclose(kind().fit(P, y, times / 1e6).predict(P), relative, atol=1e-8)
    repeated = kind().fit(P.repeat(times, axis=0), y.repeat(times)).predict(P)
    counted = kind(frequency_weights=True).fit(P, y, times).predict(P)
    np.testing.assert_allclose(counted, repeated, atol=1e-8)


@BOTH
@pytest.mark.parametrize("mask", [-np.inf, -1e9, np.finfo(float).min])
def test_a_masked_class_stays_impossible(kind, mask):
    shift = np.zeros((3000, 4))
    shift[::2, 1] = -np.inf
    Z, y = draw(3000, shift=shift)
    stated = np.maximum(2 * Z, mask)
    mapped = kind(logits=True).fit(stated, y).predict(stated)
    assert (mapped[::2, 1] == 0).all()
    assert np.abs(mapped - softmax(Z, axis=1)).mean() < 0.01


@BOTH
def test_logits_of_minus_infinity_that_occurred_are_treated_as_probabilities_of_zero(kind):
    Z, y = draw(3000)
    votes = np.random.default_rng(1).multinomial(10, softmax(Z, axis=1)) / 10
    with np.errstate(divide="ignore"):
        logits = np.log(votes)
    mapped = kind().fit(votes, y).predict(votes)
    np.testing.assert_allclose(kind(logits=True).fit(logits, y).predict(logits), mapped, atol=1e-6)
    occurred = (np.arange(4) == y[:, None])[votes == 0]
    assert mapped[votes == 0].mean() == pytest.approx(occurred.mean(), rel=0.25)


@BOTH
@settings(max_examples=40)
@given(
    arrays(float, (6, 3), elements=st.sampled_from([-np.inf, -800, -20, -1e-9, 0, 1, 50])),
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([1, 1e9])), min_size=1, max_size=5),
    st.booleans(),
    st.booleans(),
)
def test_any_rows_give_probabilities(kind, Z, rows, logits, frequency_weights):
    Z[np.isinf(Z).all(axis=1)] = 0
    P, (y, weight) = Z if logits else softmax(Z, axis=1), zip(*rows, strict=True)
    calibrator = kind(logits, frequency_weights=frequency_weights)
    mapped = calibrator.fit(P[: len(y)], y, weight, labels=range(3)).predict(P)
    assert mapped.min() >= 0
    np.testing.assert_allclose(mapped.sum(axis=1), 1)


@BOTH
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rows_may_miss_one_by_rounding_and_no_more(kind, dtype):
    Z, y = draw(300, 50)
    P = softmax(Z, axis=1)
    rounded = P.round(2).astype(dtype)
    assert np.abs(rounded.sum(axis=1) - 1).max() > 0.05
    mapped = kind().fit(rounded, y, labels=range(50)).predict(rounded)
    assert divergence(Z, mapped) < 0.05
    with pytest.raises(ValueError, match="must sum to 1"):
        kind().fit(0.95 * P, y, labels=range(50))
