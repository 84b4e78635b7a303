import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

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
    assert_allclose(model.global_map_.theta_, BetaCalibrator(30).fit(raw, y).theta_, atol=1e-6)
    stixels, rows = next(model.stixel_membership(X))
    rows = rows[stixels == 0]
    local = BetaCalibrator(30).fit(model.global_map_.predict(raw[rows]), y[rows])
    coefficients = model.ensemble_df.loc[0, ["map_a", "map_b", "map_c"]].astype(float)
    assert_allclose(coefficients, local.theta_, atol=1e-6)


def test_local_maps_mend_a_regional_bias(shared, train, held_out):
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
    assert set(model.predict(X, cls_threshold=0.4)) == {"no", "yes"}
    forward = shared(recorder(), cv=TimeSeriesSplit(2)).fit(X, y)
    assert forward.ensemble_df["training_n"].sum() < 0.75 * model.ensemble_df["training_n"].sum()


def test_workers_and_batches_change_nothing(shared, recorder, train):
    X = train[0]
    expected = shared(recorder()).fit(*train).predict_proba(X)
    model = shared(recorder(), n_jobs=2, joblib_backend="threading").fit(*train)
    assert_allclose(model.predict_proba(X, prediction_batch_size=1100), expected, rtol=1e-12)
