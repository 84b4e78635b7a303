"""The wrappers as base models of released stemflow."""

import os
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

from stemflow_ext.calibration import (
    CrossValidatedCalibratedClassifier,
    CrossValidatedCalibratedRegressor,
    SpatioTemporalKFold,
)
from stemflow_ext.tuning import SelfTuningClassifier, SelfTuningRegressor, local_beta_xgboost

# Importing stemflow silences every warning and sets thread variables.
with warnings.catch_warnings(), mock.patch.dict(os.environ):
    stemflow = pytest.importorskip("stemflow.model.AdaSTEM")

pytestmark = pytest.mark.filterwarnings(r"ignore::UserWarning:stemflow\..*")

COPIES = {"Spatio1": "longitude_tmp", "Spatio2": "latitude_tmp"}
FOLDS = SpatioTemporalKFold(**COPIES)
TREE = DecisionTreeClassifier(max_depth=2, min_samples_leaf=20, random_state=0)
TUNED_TREE = SelfTuningClassifier(TREE, {"max_depth": [1, 2]}, cv=FOLDS)
GRID = {
    "ensemble_fold": 2,
    "min_ensemble_required": 1,
    "grid_len_upper_threshold": 20,
    "grid_len_lower_threshold": 10,
    "temporal_end": 40,
    "temporal_step": 40,
    "temporal_bin_interval": 80,
    "temporal_bin_start_jitter": 0,
    "random_state": 1,
}


def survey(seed, n=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 25, (n, 3)), columns=["longitude", "latitude", "DOY"])
    X = X.assign(forest=rng.normal(size=n), longitude_tmp=X.longitude, latitude_tmp=X.latitude)
    truth = expit(1.5 * X["forest"].to_numpy() - 2)
    return X, (rng.random(n) < truth).astype(int), truth


X, y, _ = survey(0)
X_test, _, truth = survey(1)


def wrappers_of(model):
    return [fitted for fitted in model.model_dict.values() if hasattr(fitted, "status_")]


@pytest.mark.parametrize(
    "base",
    [
        CrossValidatedCalibratedClassifier(TREE, cv=FOLDS),
        TUNED_TREE,
        CrossValidatedCalibratedClassifier(TUNED_TREE, cv=FOLDS),
        local_beta_xgboost(n_estimators=15, tuning_n_estimators=10, **COPIES),
    ],
    ids=["calibrated", "tuned", "both", "recipe"],
)
def test_classifiers_learn_the_true_probabilities_without_the_copies_as_predictors(base):
    model = stemflow.AdaSTEMClassifier(base, sample_weights_for_classifier=False, **GRID).fit(X, y)
    p = model.predict_proba(X_test)[:, 1]
    covered = np.isfinite(p)
    assert covered.mean() > 0.9
    assert p[covered].mean() == pytest.approx(truth[covered].mean(), abs=0.03)
    assert np.corrcoef(p[covered], truth[covered])[0, 1] > 0.8
    assert {tuple(fitted.features_) for fitted in wrappers_of(model)} == {("DOY", "forest")}
    model.calculate_feature_importances()
    importances = model.feature_importances_.drop(columns="stixel_index").mean()
    assert importances.idxmax() == "forest"


def test_regressors_work_with_lazy_loading(tmp_path):
    base = CrossValidatedCalibratedRegressor(
        SelfTuningRegressor(Ridge(), {"alpha": [200, 400]}, cv=FOLDS), cv=FOLDS
    )
    model = stemflow.AdaSTEMRegressor(
        base, lazy_loading=True, lazy_loading_dir=str(tmp_path / "models"), **GRID
    )
    predicted = model.fit(X, 3 * X["forest"].to_numpy()).predict(X_test)
    assert np.nanmean(np.abs(predicted - 3 * X_test["forest"].to_numpy())) < 0.3


def test_stemflows_default_weights_are_refused_by_name():
    base = CrossValidatedCalibratedClassifier(LogisticRegression(), cv=FOLDS)
    with pytest.raises(ValueError, match="sample_weights_for_classifier=False"):
        stemflow.AdaSTEMClassifier(base, **GRID).fit(X, y)


def test_forgetting_the_copies_names_the_cure():
    model = stemflow.AdaSTEMClassifier(
        local_beta_xgboost(), sample_weights_for_classifier=False, **GRID
    )
    with pytest.raises(ValueError, match="add copies such as longitude_tmp"):
        model.fit(X, y)
