"""Scores for forecasts with a column per class."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from stemflow_ext.metrics import (
    brier_score,
    calibration_test,
    classwise_calibration_error,
    compare_forecasts,
    log_loss,
    top_label,
)

RNG = np.random.default_rng(0)
P = RNG.dirichlet([1, 1, 1], 600)
Y = (RNG.random((600, 1)) > P.cumsum(axis=1)).sum(axis=1)
NAMES = np.array(["away", "draw", "home"])


def test_scores_agree_with_outside_values():
    weight = RNG.random(600)
    brier = np.average(((P - np.eye(3)[Y]) ** 2).sum(axis=1), weights=weight)
    assert brier_score(Y, P, sample_weight=weight) == pytest.approx(brier)
    theirs = sk.log_loss(Y, P, sample_weight=weight)
    assert log_loss(Y, P, sample_weight=weight) == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("y", "p", "labels"),
    [
        (NAMES[Y], P, None),
        (Y + 1, P, None),
        (Y.astype(float), P.tolist(), None),
        (NAMES[Y], P[:, ::-1], NAMES[::-1]),
        (pd.Series(NAMES[Y], dtype="category"), pd.DataFrame(P, columns=NAMES).iloc[:, ::-1], None),
        (Y, pd.DataFrame(P, columns=["0", "1", "2"]).iloc[:, ::-1], None),
    ],
)
def test_every_way_of_naming_classes_gives_the_same_score(y, p, labels):
    assert brier_score(y, p, labels=labels) == pytest.approx(brier_score(Y, P))
    np.testing.assert_array_equal(top_label(y, p, labels=labels), top_label(Y, P))


def test_a_polars_frame_is_read_by_name():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({name: P[:, k] for k, name in reversed(list(enumerate(NAMES)))})
    assert log_loss(pl.Series(NAMES[Y]), frame) == pytest.approx(log_loss(Y, P))


def test_two_columns_score_as_the_second_alone():
    y, p = Y == 0, P[:, 0]
    for score in (brier_score, log_loss):
        assert score(np.where(y, "yes", "no"), np.c_[1 - p, p]) == pytest.approx(score(y, p))


def test_a_class_need_not_occur():
    assert log_loss([0, 2], [[0.5, 0.3, 0.2]] * 2) == pytest.approx(-np.log(0.1) / 2)


@pytest.mark.parametrize("frame", [np.array, pd.DataFrame])
@pytest.mark.parametrize("classes", [[1, 2, 3], [-1, 0, 1]])
def test_an_absent_class_needs_labels_unless_the_numbering_is_certain(classes, frame):
    columns = [classes.index(1), classes.index(2 if 2 in classes else 0)] * 2
    y, p = np.take(classes, columns), frame(0.1 + 0.7 * np.eye(3)[columns])
    assert brier_score(y, p, labels=classes) == pytest.approx(0.06)
    compared = compare_forecasts(y, p, np.full((4, 3), 1 / 3), labels=classes)
    assert compared.difference == pytest.approx(0.06 - 2 / 3)
    for metric in (brier_score, log_loss, top_label, lambda y, p: compare_forecasts(y, p, p)):
        with pytest.raises(ValueError, match="labels="):
            metric(y, p)


def test_two_columns_need_labels_if_every_outcome_is_1():
    with pytest.raises(ValueError, match="labels="):
        brier_score([1, 1], [[0.9, 0.1]] * 2)
    assert brier_score([True, True], [[0.9, 0.1]] * 2) == pytest.approx(0.81)


def test_classwise_ece_averages_scikit_learns_curves():
    errors = []
    for k, p in enumerate(P.T):
        observed, predicted = calibration_curve(k == Y, p, n_bins=5)
        errors.append(np.abs(observed - predicted) @ np.histogram(p, 5, (0, 1))[0] / len(p))
    ours = classwise_calibration_error(NAMES[Y], P[:, ::-1], 5, labels=NAMES[::-1])
    assert ours == pytest.approx(np.mean(errors))


def test_the_top_label_opens_the_tools_for_two_classes():
    sharp = P**3 / (P**3).sum(axis=1, keepdims=True)
    assert calibration_test(*top_label(Y, P)).pvalue > 0.05
    assert calibration_test(*top_label(Y, sharp)).pvalue < 0.001


@pytest.mark.parametrize(
    ("y", "p", "labels", "cause"),
    [
        (Y, P / 2, None, "sum to 1.*position 0"),
        (Y, P - 0.5, None, "between 0 and 1"),
        (Y, np.where(Y[:, None], P, np.nan), None, "members cover"),
        (NAMES[Y % 2], P, None, "2 classes and p has 3 columns"),
        (Y % 2 + 1, P, None, "labels=model.classes_"),
        (Y, P, [0, 1, 1], "each of the 3 columns"),
        (Y, P, [1, 2, 3], "class 0, which labels lacks"),
        ([None, *Y[1:]], P, None, "missing class at position 0"),
        (np.eye(3)[Y], P, None, "one class per row"),
        (Y % 2, P[:, 0], [0, 1], "a column per class"),
    ],
)
def test_nonsense_is_refused_by_name(y, p, labels, cause):
    for score in (brier_score, log_loss, top_label, classwise_calibration_error):
        with pytest.raises(ValueError, match=cause):
            score(y, p, labels=labels)
