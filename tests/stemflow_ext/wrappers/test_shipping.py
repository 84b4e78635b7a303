"""Workers, one refitted model, metadata routing and saving."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from stemflow_ext.calibration import CrossValidatedCalibratedClassifier as Calibrated
from stemflow_ext.calibration import CrossValidatedCalibratedRegressor as CalibratedRegressor
from stemflow_ext.calibration import LocalCalibrator, SpatioTemporalKFold
from stemflow_ext.tuning import SelfTuningClassifier, SelfTuningRegressor, local_beta_xgboost

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(1, 9, (600, 4)), columns=["longitude", "latitude", "DOY", "rain"])
AMOUNT = X["rain"] + X["longitude"] + rng.normal(size=600)
y, WEIGHTS, PEOPLE = (AMOUNT > 10).to_numpy(), rng.uniform(0.1, 3, 600), np.arange(600) % 6
TREES = XGBClassifier(n_estimators=3, n_jobs=1)


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def answers(model):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize("inner", [LinearSVC(), TREES])
def test_workers_change_nothing(inner, ensemble):
    alone = Calibrated(inner, ensemble=ensemble).fit(X, y, WEIGHTS)
    # With the stixel engine's max_nbytes, joblib reuses the processes that its tests started.
    with parallel_config("loky" if inner is TREES and ensemble else "threading", max_nbytes=None):
        together = clone(alone).set_params(n_jobs=2).fit(X, y, WEIGHTS)
    assert_allclose(answers(together), answers(alone))


def test_one_refitted_model_matches_scikit_learns():
    options = {"cv": KFold(3), "ensemble": False}
    ours = Calibrated(GaussianNB(), IsotonicRegression(), **options).fit(X, y, WEIGHTS)
    theirs = CalibratedClassifierCV(GaussianNB(), method="isotonic", **options).fit(X, y, WEIGHTS)
    assert (len(ours.fold_models_), len(ours.fold_support_)) == (1, 3)
    assert_allclose(answers(ours), answers(theirs), atol=1e-9)


@pytest.mark.parametrize("kind", [np.asarray, list, pd.Series])
def test_a_steps_own_weights_are_cut_to_the_fold(kind):
    steps = Pipeline([("scale", StandardScaler()), ("model", GaussianNB())])
    tuned = SelfTuningClassifier(steps, {"model__var_smoothing": [1e-9]})
    model = Calibrated(tuned, cv=KFold(3)).fit(X, y, scale__sample_weight=kind(WEIGHTS))
    first = model.fold_models_[0].estimator_
    assert_allclose(first["scale"].mean_, np.average(X[200:], 0, WEIGHTS[200:]))
    assert first["model"].class_count_.sum() == 400
    model.fit(X, y, WEIGHTS, model__sample_weight=kind(np.full(600, 2)))
    assert model.fold_models_[0].estimator_["model"].class_count_.sum() == 800


@pytest.mark.parametrize("inner", [GaussianNB(), TREES])
def test_a_model_that_declines_the_weights_leaves_them_to_the_map(routing, inner):
    declines, takes = (clone(inner).set_fit_request(sample_weight=r) for r in (False, True))
    plain, weighted = Calibrated(inner).fit(X, y), Calibrated(takes).fit(X, y, WEIGHTS)
    model = Calibrated(declines).fit(X, y, WEIGHTS)
    raw, plain_raw, weighted_raw = (answers(m.fold_models_[0]) for m in (model, plain, weighted))
    assert_array_equal(raw, plain_raw)
    assert not np.allclose(raw, weighted_raw)
    assert not np.allclose(model.calibrator_.theta_, plain.calibrator_.theta_)
    only_inner = Calibrated(takes).set_fit_request(sample_weight=False).fit(X, y, WEIGHTS)
    assert_array_equal(answers(only_inner.fold_models_[0]), weighted_raw)
    assert not np.allclose(only_inner.calibrator_.theta_, weighted.calibrator_.theta_)
    with pytest.raises(UnsetMetadataPassedError):
        Calibrated(inner).fit(X, y, WEIGHTS)


@pytest.mark.parametrize("inner", [GaussianNB(), TREES])
def test_aliases_are_routed_through_nested_wrappers(routing, inner):
    def nested(request, **options):
        tuned = SelfTuningClassifier(clone(inner).set_fit_request(sample_weight=request), {})
        return Calibrated(tuned.set_fit_request(sample_weight=request is True), **options)

    cv = GroupKFold(3).set_split_request(groups="person")
    aliased = nested("effort", cv=cv).fit(X, y, effort=WEIGHTS, person=PEOPLE)
    named = nested(True).fit(X, y, WEIGHTS, groups=PEOPLE)
    assert_array_equal(*(answers(m.fold_models_[0]) for m in (aliased, named)))


def test_groups_arrive_through_cross_validation_and_a_pipeline(routing):
    model = Pipeline([("scale", StandardScaler()), ("model", Calibrated(GaussianNB()))])
    found = cross_validate(
        model, X, y, cv=GroupKFold(2), params={"groups": PEOPLE}, return_estimator=True
    )
    assert all(isinstance(fitted[-1].cv_, GroupKFold) for fitted in found["estimator"])


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (Calibrated(LinearSVC(), ensemble=False), np.where(y, "yes", "no")),
        (Calibrated(GaussianNB(), LocalCalibrator(), cv=SpatioTemporalKFold()), y),
        (Calibrated(GaussianNB()), np.r_[2, y[1:]]),
        (local_beta_xgboost(n_estimators=2, tuning_n_estimators=2, search="random"), y),
        (CalibratedRegressor(Ridge(), exclude_features=["DOY"]), AMOUNT),
        (SelfTuningClassifier(LogisticRegression(), {"C": [0.1, 1]}), y),
        (SelfTuningRegressor(Ridge(), {"alpha": [0.1, 1]}), AMOUNT),
    ],
)
def test_a_saved_wrapper_predicts_as_before(model, target, tmp_path):
    model.fit(X, target, groups=PEOPLE).save(tmp_path / "model.zip")
    loaded = type(model).load(tmp_path / "model.zip")
    assert_array_equal(answers(loaded), answers(model))
    assert_array_equal(loaded.predict(X.iloc[:, ::-1]), model.predict(X.iloc[:, ::-1]))
    assert_array_equal(answers(loaded.fit(X, target, groups=PEOPLE)), answers(model))


def test_requests_for_metadata_are_saved(routing, tmp_path):
    model = Calibrated(clone(TREES).set_fit_request(sample_weight=False))
    model.set_fit_request(sample_weight=True).fit(X, y, WEIGHTS).save(tmp_path / "model.zip")
    assert_array_equal(
        answers(Calibrated.load(tmp_path / "model.zip").fit(X, y, WEIGHTS)), answers(model)
    )


def test_a_search_over_distributions_opens_once_they_are_trusted(tmp_path):
    spread = loguniform(0.1, 10)
    model = SelfTuningRegressor(Ridge(), {"alpha": spread}).fit(X, AMOUNT)
    model.save(tmp_path / "model.zip")
    loaded = type(model).load(tmp_path / "model.zip", trusted=[type(spread), type(spread.dist)])
    assert_array_equal(answers(loaded.fit(X, AMOUNT)), answers(model))
