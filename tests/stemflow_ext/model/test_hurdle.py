import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from stemflow_ext.calibration import CrossValidatedCalibratedClassifier, SpatioTemporalKFold
from stemflow_ext.model import AdaSTEMRegressor, LowCoverageWarning, StixelCalibratedClassifier
from stemflow_ext.model.AdaSTEM import AdaSTEM, AdaSTEMClassifier
from stemflow_ext.model.Hurdle import Hurdle, Hurdle_for_AdaSTEM
from stemflow_ext.model.STEM import STEM


@pytest.fixture
def counts(train):
    X, seen = train
    return X, seen * (1 + np.random.default_rng(0).poisson(np.exp(X["effort"])))


def test_the_parts_are_fitted_on_presence_and_on_the_positive_rows(counts):
    X, y = counts
    p = GaussianNB().fit(X, y > 0).predict_proba(X)[:, 1]
    size = LinearRegression().fit(X[y > 0], y[y > 0]).predict(X)
    assert size.min() < 0
    model = Hurdle(GaussianNB(), LinearRegression()).fit(X, y)
    turned = X.iloc[:, ::-1]
    assert_allclose(model.predict(turned), (p > 0.5) * size.clip(0))
    assert_allclose(model.predict_proba(turned)[:, 1], p)
    assert_allclose(model.set_params(expected=True).predict(turned), p * size.clip(0))
    assert not hasattr(model.classifier, "classes_")


def test_only_expected_abundance_keeps_a_rare_species(small, counts):
    X, y = counts
    y = y * (X.index % 5 == 0)
    totals = [
        np.nansum(
            small(Hurdle(DummyClassifier(), DummyRegressor(), expected=expected), AdaSTEM)
            .fit(X, y)
            .predict(X)
        )
        for expected in (False, True)
    ]
    assert totals == [0, pytest.approx(y.sum(), rel=0.1)]


@pytest.mark.parametrize(
    ("y", "expected"), [([0, 0, 0, 0], 0), ([0, 0, 0, 8], 2), ([2, 4, 6, 8], 5), ([3, 3, 3, 3], 3)]
)
def test_an_outcome_that_does_not_vary_needs_no_model(y, expected):
    model = Hurdle(LogisticRegression(), LinearRegression(), expected=True)
    assert model.fit(np.zeros((4, 1)), y).predict([[0]]) == pytest.approx([expected], abs=1e-3)


def test_a_weight_of_two_is_a_repeated_row(counts):
    X, y = counts
    weights = np.arange(len(X)) % 3
    model = Hurdle(GaussianNB(), LinearRegression(), expected=True)
    rows = X.index.repeat(weights)
    repeated = clone(model).fit(X.loc[rows], y[rows])
    assert_allclose(model.fit(X, y, weights).predict(X), repeated.predict(X), atol=1e-4)


def test_balancing_weights_go_to_the_classifier_alone(small, counts):
    base = Hurdle(DummyClassifier(), KNeighborsRegressor(1))  # It takes no weights.
    model = small(base, AdaSTEM, sample_weights_for_classifier=True).fit(*counts)
    assert_allclose([m.classifier_.class_prior_ for m in model.model_dict.values()], 0.5)


@pytest.mark.parametrize("kind", [AdaSTEM, STEM])
def test_the_hurdle_task_gives_sizes_where_none_is_absent(kind, small, train):
    X = train[0]
    y = np.where(X["longitude"] > -5, 7.0, 0)
    model = small(Hurdle(GaussianNB(), DummyRegressor()), kind, task="hurdle")
    model.set_params(**{"grid_len_upper_threshold" if kind is AdaSTEM else "grid_len": 12}).fit(
        X, y
    )
    assert {"all_absent", "all_present", "fitted"} <= set(model.ensemble_df["status"])
    assert_allclose(np.nanmin(model.predict(X[X["longitude"] > 12])), 7)


def test_the_task_chooses_between_labels_and_numbers(small, train):
    X, y = train
    model = small(GaussianNB(), AdaSTEM, task="classification").fit(X, y)
    assert_array_equal(model.predict_proba(X), small(GaussianNB()).fit(X, y).predict_proba(X))
    model.set_params(base_model=LinearRegression(), task="regression").fit(X, y)
    assert_array_equal(
        model.predict(X), small(LinearRegression(), AdaSTEMRegressor).fit(X, y).predict(X)
    )


@pytest.mark.parametrize("expected", [False, True])
def test_xgboost_parts_predict_as_if_fitted_by_hand(expected, tiny, counts):
    xgboost = pytest.importorskip("xgboost")
    plain = xgboost.XGBClassifier, xgboost.XGBRegressor
    as_given = [type("AsGiven", (kind,), {}) for kind in plain]  # A subclass is not adapted.
    fast, slow = (
        tiny(
            Hurdle(*(kind(n_estimators=3, n_jobs=1) for kind in kinds), expected=expected), AdaSTEM
        )
        .fit(*counts)
        .predict(counts[0])
        for kinds in (plain, as_given)
    )
    assert_array_equal(fast, slow)


def test_a_calibrated_classifier_keeps_its_coordinates_to_itself(tiny, counts, tmp_path):
    calibrated = CrossValidatedCalibratedClassifier(
        DecisionTreeClassifier(max_depth=2), cv=SpatioTemporalKFold()
    )
    base = Hurdle(calibrated, DecisionTreeRegressor(max_depth=2), expected=True)
    model = tiny(base, AdaSTEM).fit(*counts)
    assert model.ensemble_df.query("status == 'calibrated'")["map_a"].count() == 4
    for hurdle in model.model_dict.values():
        assert hurdle.regressor_.feature_names_in_.tolist() == ["DOY", "rain", "effort"]
    importances = model.calculate_feature_importances().iloc[:, 1:]
    assert_allclose(importances.sum(axis=1), 1)
    assert importances.mean().idxmin() == "DOY"
    p = model.predict(counts[0], base_model_method="predict_proba")
    assert np.nanmean(p) == pytest.approx((counts[1] > 0).mean(), abs=0.03)
    model.save(tmp_path / "model.zip")
    assert_array_equal(
        AdaSTEM.load(tmp_path / "model.zip").predict(counts[0]), model.predict(counts[0])
    )


@pytest.mark.parametrize("kind", [AdaSTEMClassifier, StixelCalibratedClassifier])
def test_two_ensembles_make_a_hurdle(kind, small, counts, tmp_path):
    X, y = counts
    classifier = small(GaussianNB(), kind, lazy_loading=True, lazy_loading_dir=tmp_path)
    regressor = small(LinearRegression(), AdaSTEMRegressor, points_lower_threshold=70)
    p = clone(classifier).fit(X, y > 0).predict_proba(X)[:, 1]
    size = clone(regressor).fit(X[y > 0], y[y > 0]).predict(X)
    assert np.isnan(size).any()
    size = np.nan_to_num(size, nan=y[y > 0].mean()).clip(0)
    model = Hurdle_for_AdaSTEM(classifier, regressor).fit(X, y, verbosity=0)
    assert_allclose(model.predict(X, n_jobs=1), np.where(np.isnan(p), np.nan, p >= 0.5) * size)
    model.set_params(expected=True).save(tmp_path / "model.zip")
    loaded = Hurdle_for_AdaSTEM.load(tmp_path / "model.zip")
    assert_allclose(loaded.predict(X), p * size)
    assert loaded.score(X, y) > 0.2
    assert_array_equal(loaded.support(X), model.classifier_.support(X))


def test_a_species_too_rare_for_any_stixel_of_sizes_gets_its_mean_size(small, counts):
    X, y = counts
    y = y * (X.index % 40 == 0)
    parts = small(DummyClassifier()), small(DummyRegressor(), AdaSTEMRegressor)
    with pytest.warns(LowCoverageWarning):
        model = Hurdle_for_AdaSTEM(*parts, expected=True).fit(X, y)
    assert np.nansum(model.predict(X)) == pytest.approx(y.sum(), rel=0.1)


def test_two_ensembles_read_files_and_give_their_members(small, counts, tmp_path):
    pytest.importorskip("duckdb")
    X, y = counts
    X.to_parquet(tmp_path / "X.parquet")
    model = Hurdle_for_AdaSTEM(small(GaussianNB()), small(DummyRegressor(), AdaSTEMRegressor))
    members = [
        model.fit(data, y).predict(data, return_by_separate_ensembles=True)
        for data in (X, tmp_path / "X.parquet")
    ]
    assert members[0].shape == (1500, 2)
    assert_array_equal(*members)


def test_misuse_is_refused(counts):
    X, y = counts
    with pytest.raises(ValueError, match="must be 0 or more"):
        Hurdle(GaussianNB(), DummyRegressor()).fit(X, y - 1)
    with pytest.raises(TypeError, match="RidgeClassifier has no predict_proba"):
        Hurdle(RidgeClassifier(), DummyRegressor(), expected=True).fit(X, y)
    with pytest.raises(ValueError, match=r"lacks the columns \['rain'\]"):
        Hurdle(RidgeClassifier(), DummyRegressor()).fit(X, y).predict(X.drop(columns="rain"))
    with pytest.raises(TypeError, match="Hurdle joins any other two"):
        Hurdle_for_AdaSTEM(GaussianNB(), DummyRegressor()).fit(X, y)
