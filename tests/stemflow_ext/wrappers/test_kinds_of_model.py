"""Many classes, models with scores alone, and XGBoost's early stopping."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier, XGBRegressor

from stemflow_ext.calibration import CrossValidatedCalibratedClassifier as Calibrated
from stemflow_ext.calibration import (
    CrossValidatedCalibratedRegressor,
    SpatioTemporalKFold,
    TemperatureCalibrator,
)
from stemflow_ext.tuning import SelfTuningClassifier, local_beta_xgboost

rng = np.random.default_rng(0)
X = rng.normal(size=(2000, 3))
TRUTH = {2: expit(2 * X[:, :1] - 1) * [-1, 1] + [1, 0], 3: softmax(1.5 * X, axis=1)}
Y = {k: rng.multinomial(1, P).argmax(axis=1) for k, P in TRUTH.items()}
STOPS_EARLY = {"n_estimators": 200, "early_stopping_rounds": 3, "n_jobs": 1}


def test_three_classes_can_get_a_temperature():
    names, repeated = np.array(["crow", "jay", "wren"]), np.tile(X, 4)
    model = Calibrated(GaussianNB(), TemperatureCalibrator()).fit(repeated, names[Y[3]])
    assert model.calibrator_.temperature_ > 3  # The same evidence is counted four times.
    assert np.abs(model.predict_proba(repeated) - TRUTH[3]).mean() < 0.03
    assert np.mean(model.predict(repeated) == names[TRUTH[3].argmax(axis=1)]) > 0.93


def test_the_default_map_restores_the_rates_of_three_balanced_classes():
    """A temperature cannot shift them, and scored worse than the base rates."""
    truth = softmax(X + np.log([0.93, 0.05, 0.02]), axis=1)
    y, new = np.random.default_rng(1).multinomial(1, truth, (2, len(X))).argmax(axis=2)
    balanced = LogisticRegression(class_weight="balanced")
    ours, theirs, exact = (
        log_loss(new, P)
        for P in (
            Calibrated(balanced).fit(X, y).predict_proba(X),
            CalibratedClassifierCV(balanced).fit(X, y).predict_proba(X),
            truth,
        )
    )
    assert ours < min(theirs, 1.01 * exact)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_scores_of_any_scale_become_probabilities(scale, classes):
    class Scaled(RidgeClassifier):
        def decision_function(self, X):
            return scale * super().decision_function(X)

    model = Scaled()
    P = Calibrated(model).fit(X, Y[classes]).predict_proba(X)
    assert np.abs(P - TRUTH[classes]).mean() < 0.03


@pytest.mark.parametrize("model", [XGBClassifier(n_estimators=3, n_jobs=1), LinearSVC()])
def test_a_class_that_a_fold_never_saw_keeps_its_column(model):
    y = np.where(Y[3][:300] == 0, 0, Y[3][:300] + 1)
    y[0] = 1
    fitted = Calibrated(model).fit(X[:300], y)
    P = fitted.predict_proba(X)
    assert fitted.status_ == "rare_fold_fallback"
    assert "missing_classes" in [fold["estimator_status"] for fold in fitted.fold_support_]
    assert P.sum(axis=1) == pytest.approx(1)
    assert 0 < P[:, 1].mean() < 0.1
    assert np.corrcoef(P[:, 3], TRUTH[3][:, 2])[0, 1] > 0.7


def test_three_rows_of_three_classes_give_their_shares():
    model = Calibrated(GaussianNB()).fit(X[:4], [0, 1, 2, 2])
    assert model.predict_proba(X[:1])[0] == pytest.approx([0.25, 0.25, 0.5])


def test_the_tuner_scores_many_classes_by_log_loss():
    tuner = SelfTuningClassifier(LogisticRegression(), {"C": [1e-4, 1]}, cv=KFold(2)).fit(X, Y[3])
    P = cross_val_predict(LogisticRegression(), X, Y[3], cv=KFold(2), method="predict_proba")
    assert tuner.best_score_ == pytest.approx(log_loss(Y[3], P))


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_early_stopping_needs_no_eval_set(classes, piped):
    trees = XGBClassifier(**STOPS_EARLY)
    model = Calibrated(make_pipeline(StandardScaler(), trees) if piped else trees)
    model.fit(X[:900], Y[classes][:900], np.arange(900) % 2 + 1)
    assert all((fold[-1] if piped else fold).best_iteration < 40 for fold in model.fold_models_)
    assert np.abs(model.predict_proba(X) - TRUTH[classes]).mean() < 0.1


def test_a_regressor_stops_early_even_on_a_handful_of_rows():
    model = CrossValidatedCalibratedRegressor(XGBRegressor(**STOPS_EARLY))
    assert model.fit(X[:600], Y[2][:600]).fold_models_[0].best_iteration < 40
    assert np.isfinite(model.fit(X[:5], Y[2][:5]).predict(X)).all()


def test_an_eval_set_gets_the_columns_and_labels_of_the_inner_model():
    table = pd.DataFrame(X, columns=["forest", "longitude", "latitude"]).assign(DOY=1)
    labels = np.array(["no", "yes"])[Y[2]]
    recipe = local_beta_xgboost(n_trials=1).set_params(
        estimator__estimator__early_stopping_rounds=3
    )
    watched = (table.iloc[600:, ::-1], labels[600:])
    recipe.fit(table[:600], labels[:600], eval_set=[watched], verbose=False)
    trees = recipe.fold_models_[0].estimator_
    P = trees.predict_proba(table[600:][["forest", "DOY"]])
    assert trees.best_score == pytest.approx(log_loss(Y[2][600:], P), rel=1e-5)
    with pytest.raises(ValueError, match="not in y: maybe"):
        recipe.fit(table, labels, eval_set=[(table[:1], ["maybe"])])


def test_the_recipes_folds_take_set_params():
    recipe = local_beta_xgboost(n_estimators=2, tuning_n_estimators=2, n_trials=1)
    recipe.set_params(cv__n_splits=4, estimator__cv__n_splits=3)
    table = pd.DataFrame(X, columns=["DOY", "longitude", "latitude"])
    folds = recipe.fit(table, Y[2]).fold_models_
    assert [len(fold.cv_.fold_support_) for fold in folds] == [3] * 4


@pytest.mark.parametrize("cv", [None, SpatioTemporalKFold()])
def test_a_polars_frame_is_read_by_name(cv):
    pl = pytest.importorskip("polars")
    table = pd.DataFrame(X, columns=["DOY", "longitude", "latitude"])
    frame, shuffled_index = pl.DataFrame(table.to_dict("list")), pd.Series(Y[2], table.index[::-1])
    expected = Calibrated(GaussianNB(), cv=cv).fit(table, Y[2]).predict_proba(table)
    for y in (pl.Series(Y[2]), shuffled_index):
        model = Calibrated(GaussianNB(), cv=cv).fit(frame, y)
        assert model.predict_proba(frame[frame.columns[::-1]]) == pytest.approx(expected)
