import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from stemflow_ext.calibration import BetaCalibrator
from stemflow_ext.metrics import log_loss
from stemflow_ext.model import LowCoverageWarning, StixelCalibratedClassifier


@pytest.fixture
def shared(small):
    return lambda estimator, **settings: small(estimator, StixelCalibratedClassifier, **settings)


def test_maps_are_fitted_on_out_of_fold_probabilities(shared, recorder, train):
    X, y = train
    model = shared(recorder()).fit(X, y)
    raw = np.full(len(X), np.nan)
    for fold in model.fold_models_:
        unseen = X.index.difference(fold.X_.index)
        assert np.isnan(raw[unseen]).all()
        raw[unseen] = fold.predict(X.loc[unseen])
    assert len(model.fold_models_) == 5
    assert_allclose(model.global_map_.theta_, BetaCalibrator().fit(raw, y).theta_, atol=1e-6)
    stixels, rows = next(model.stixel_membership(X))
    rows = rows[stixels == 0]
    p = model.global_map_.predict(raw)
    local = BetaCalibrator().fit(p[rows], y[rows])
    coefficients = model.ensemble_df.loc[0, ["map_a", "map_b", "map_c"]].astype(float)
    assert_allclose(coefficients, local.theta_, atol=1e-6)


def test_local_maps_repair_a_regional_bias(shared, train, held_out):
    def regional(X):
        return np.random.default_rng(len(X)).random(len(X)) < np.where(X["longitude"] > 0, 0.8, 0.2)

    model = shared(GaussianNB(), use_spatial_to_train=False).fit(train[0], regional(train[0]))
    X = held_out[0]
    local, overall = (
        log_loss(regional(X), model.predict_proba(X, maps=maps)[:, 1])
        for maps in ("local", "global")
    )
    assert local < overall - 0.08
    assert model.x_names == ["DOY", "rain", "effort"]


def test_rows_outside_the_stixels_get_the_global_map(shared, recorder, train):
    model = shared(recorder()).fit(*train)
    far = train[0].assign(longitude=170)
    raw = np.mean([fold.predict(far) for fold in model.fold_models_], axis=0)
    p, spread = model.predict_proba(far, return_std=True)
    assert_allclose(model.predict_proba(far, maps="none")[:, 1], raw)
    assert_allclose(p[:, 1], model.global_map_.predict(raw))
    assert np.isnan(spread).all()
    with pytest.raises(ValueError, match="maps must be"):
        model.predict_proba(far, maps="some")


def test_without_any_stixel_it_warns_and_still_answers(shared, train, tmp_path):
    with pytest.warns(LowCoverageWarning, match="points_lower_threshold"):
        model = shared(GaussianNB(), points_lower_threshold=5000).fit(*train)
    model.save(tmp_path / "model.zip")
    p = StixelCalibratedClassifier.load(tmp_path / "model.zip").predict_proba(train[0])
    assert_array_equal(p, model.predict_proba(train[0], maps="global"))


def test_other_folds_maps_and_labels(shared, recorder, train):
    X, y = train
    years = np.arange(len(X)) % 3
    model = shared(recorder(), cv=GroupKFold(3), calibrator=IsotonicRegression())
    model.fit(X, y.map({0: "no", 1: "yes"}), groups=years)
    assert all(len(set(years[fold.X_.index])) == 2 for fold in model.fold_models_)
    p = model.predict_proba(X)[:, 1]
    assert p.mean() == pytest.approx(y.mean(), abs=0.03)
    assert set(model.predict(X, cls_threshold=np.median(p))) == {"no", "yes"}
    forward = shared(recorder(), cv=TimeSeriesSplit(2)).fit(X, y)
    assert forward.ensemble_df["training_n"].sum() < 0.75 * model.ensemble_df["training_n"].sum()


def test_workers_and_batches_change_nothing(shared, recorder, train):
    X = train[0]
    expected = shared(recorder()).fit(*train).predict_proba(X)
    model = shared(recorder(), n_jobs=2, joblib_backend="threading").fit(*train)
    assert_allclose(model.predict_proba(X, prediction_batch_size=1100), expected, rtol=1e-12)


def noise(n, seed, **columns):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-20, 20, (n, 3)), columns=["longitude", "latitude", "rain"])
    return X.assign(DOY=rng.integers(1, 60, n)).assign(**columns), rng


def blind(**settings):
    grid = {"ensemble_fold": 3, "temporal_end": 60, "random_state": 0}
    return StixelCalibratedClassifier(LogisticRegression(), use_spatial_to_train=False, **grid | settings)  # fmt: skip


def test_maps_that_do_not_help_held_out_rows_are_not_applied():
    X, rng = noise(3000, 0)
    model = blind().fit(X, rng.random(3000) < 1 / (1 + np.exp(-X["rain"] / 10)))
    assert model.trust_ == {"global": 1, "local": 0}
    assert_array_equal(model.predict_proba(X), model.predict_proba(X, maps="global"))


def test_a_pattern_that_changes_from_year_to_year_is_not_applied():
    X, rng = noise(6000, 0)
    years = np.arange(6000) % 5
    y = rng.random(6000) < np.where((X["longitude"] > 0) & (years == 0), 0.95, 0.3)
    assert blind().fit(X, y, groups=years).trust_["local"] == 0


@pytest.mark.parametrize("cv", [None, 5])
def test_groups_are_held_out_whole(shared, recorder, train, cv):
    years = np.arange(len(train[0])) % 10
    model = shared(recorder(), cv=cv).fit(*train, groups=years)
    assert [len(set(years[fold.X_.index])) for fold in model.fold_models_] == [8] * 5


def test_weights_reach_the_model_and_the_maps(tmp_path):
    X, rng = noise(6000, 0)
    counts = np.arange(6000) % 2 == 0
    y = rng.random(6000) < np.where((X["longitude"] > 0) == counts, 0.9, 0.3)
    model = blind().fit(X, y, sample_weight=np.where(counts, 1, 0.001))
    new = X[:2].assign(longitude=[-12, 12], latitude=0, DOY=30)
    assert_allclose(model.predict_proba(new)[:, 1], [0.3, 0.9], atol=0.08)
    model.save(tmp_path / "model.zip")
    assert_array_equal(
        type(model).load(tmp_path / "model.zip").predict_proba(X), model.predict_proba(X)
    )
    only = blind().fit(X, y, sample_weight=(X["longitude"] > 0) & counts)
    assert_allclose(only.predict_proba(new, maps="none")[:, 1], 0.9, atol=0.05)
    with pytest.raises(ValueError, match="balances the classes"):
        blind().fit(X, y, sample_weight=np.where(y, 1 - y.mean(), y.mean()))


def test_importances_name_the_predictors():
    X, _ = noise(1500, 0)
    model = blind().fit(X, X["rain"] > 0)
    assert not hasattr(model, "feature_importances_")
    model.set_params(estimator=DecisionTreeClassifier()).fit(X, X["rain"] > 0)
    assert model.feature_importances_.to_dict() == {"rain": 1, "DOY": 0}
