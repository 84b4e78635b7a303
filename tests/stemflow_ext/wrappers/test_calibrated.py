import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from stemflow_ext.calibration import (
    AffineCalibrator,
    BetaCalibrator,
    InsufficientSplitError,
    LocalCalibrator,
    SpatioTemporalKFold,
)
from stemflow_ext.calibration import CrossValidatedCalibratedClassifier as Calibrated
from stemflow_ext.calibration import CrossValidatedCalibratedRegressor as CalibratedRegressor
from stemflow_ext.metrics import log_loss
from stemflow_ext.model import AdaSTEMClassifier
from stemflow_ext.tuning import SelfTuningClassifier, SelfTuningRegressor

LOGISTIC = LogisticRegression(tol=1e-10)


def survey(n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "longitude": rng.uniform(-80, -70, n),
            "latitude": rng.uniform(35, 45, n),
            "DOY": rng.uniform(1, 50, n),
            "forest": rng.normal(size=n),
            "effort": rng.normal(size=n),
        }
    )
    return X, (rng.random(n) < expit(X["forest"] - 1)).astype(int).to_numpy()


X, y = survey()
PLAIN = X[["forest", "effort"]]


class RecordingMap(BaseEstimator):
    def fit(self, p, y, **options):
        self.seen_ = (p, y, options)
        return self

    def predict(self, p):
        return p


class RecordingClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.X_, self.weights_, self.classes_ = X, sample_weight, np.array([0, 1])
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


def test_prediction_is_the_mean_of_mapped_fold_predictions():
    folds = list(StratifiedKFold(3, shuffle=True, random_state=42).split(PLAIN, y))
    held_out = cross_val_predict(GaussianNB(), PLAIN, y, cv=folds, method="predict_proba")
    beta = BetaCalibrator().fit(held_out[:, 1], y)
    raw = [GaussianNB().fit(PLAIN.iloc[train], y[train]).predict_proba(PLAIN) for train, _ in folds]
    model = Calibrated(GaussianNB()).fit(PLAIN, y)
    expected = np.mean([beta.predict(p[:, 1]) for p in raw], axis=0)
    assert model.predict_proba(PLAIN)[:, 1] == pytest.approx(expected, abs=1e-8)
    assert (model.status_, model.n_train_, model.events_) == ("calibrated", 300, y.sum())
    assert model.fold_support_[0] == {
        "n_train": 200,
        "n_validation": 100,
        "training_events": y[folds[0][0]].sum(),
        "validation_events": y[folds[0][1]].sum(),
        "estimator_status": "fitted",
    }


def test_isotonic_map_matches_scikit_learns_and_never_gives_nan():
    model = Calibrated(GaussianNB(), IsotonicRegression(), cv=KFold(3)).fit(PLAIN, y)
    theirs = CalibratedClassifierCV(GaussianNB(), method="isotonic", cv=KFold(3), ensemble=False)
    their_map = theirs.fit(PLAIN, y).calibrated_classifiers_[0].calibrators[0]
    grid = np.linspace(0, 1, 50)
    assert model.calibrator_.predict(grid) == pytest.approx(their_map.predict(grid))
    assert np.isfinite(model.predict_proba(PLAIN * 100)).all()


def test_time_series_map_is_fitted_on_the_rows_that_got_a_prediction():
    model = Calibrated(LOGISTIC, RecordingMap(), cv=TimeSeriesSplit(3)).fit(PLAIN, y)
    p, outcomes, options = model.calibrator_.seen_
    assert outcomes.tolist() == y[75:].tolist()
    first = clone(LOGISTIC).fit(PLAIN[:75], y[:75])
    assert p[:75] == pytest.approx(first.predict_proba(PLAIN[75:150])[:, 1])
    assert options == {}
    assert model.status_ == "calibrated"


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-1, 1), (1, 2)])
def test_any_two_labels_give_the_same_probabilities(labels):
    named = pd.Series(np.array(labels)[y], name="seen")
    model = Calibrated(LOGISTIC).fit(PLAIN, named)
    expected = Calibrated(LOGISTIC).fit(PLAIN, y).predict_proba(PLAIN)
    assert model.classes_.tolist() == list(labels)
    assert model.predict_proba(PLAIN) == pytest.approx(expected)
    assert model.predict(PLAIN).tolist() == [labels[int(p >= 0.5)] for p in expected[:, 1]]


def test_columns_are_picked_by_name_and_arrays_by_position():
    model = Calibrated(LOGISTIC, cv=SpatioTemporalKFold()).fit(X, y)
    expected = model.predict_proba(X)
    for table in (X[["effort", "forest", "DOY"]].assign(note="text"), X.to_numpy()):
        assert model.predict_proba(table) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"lacks the predictors \['forest'\]"):
        model.predict(X.drop(columns="forest"))


def test_column_labels_need_not_be_text_nor_numeric_labels_typed():
    numbered = X.rename(columns={"forest": 7, "effort": 0})
    model = Calibrated(LOGISTIC, exclude_features=["longitude", "latitude", "DOY"])
    expected = clone(model).fit(X, y).predict_proba(X)
    model.fit(numbered, y.astype(object))
    assert model.predict_proba(numbered.iloc[:, ::-1]) == pytest.approx(expected)


def test_gaps_and_categories_reach_an_estimator_that_takes_them():
    table = PLAIN.mask(PLAIN > 1.5).assign(habitat=pd.Categorical(["wood", "field"] * 150))
    trees = HistGradientBoostingClassifier(max_iter=3, categorical_features="from_dtype")
    assert np.isfinite(Calibrated(trees).fit(table, y).predict_proba(table)).all()


def test_coordinates_split_the_rows_but_are_not_predictors():
    cv = SpatioTemporalKFold()
    model = Calibrated(DecisionTreeClassifier(max_depth=2), cv=cv).fit(X, y)
    assert model.features_ == ["DOY", "forest", "effort"]
    assert model.fold_models_[0].feature_names_in_.tolist() == model.features_
    assert model.feature_importances_[:2].tolist() == [0, 0]
    assert model.feature_importances_.argmax() == 3
    assert model.cv_.status_ == "supported"
    assert not hasattr(cv, "status_")
    assert not hasattr(Calibrated(LOGISTIC).fit(PLAIN, y), "feature_importances_")


@pytest.mark.parametrize("piped", [False, True])
def test_a_nested_tuner_gets_its_coordinates_but_keeps_the_outer_exclusions(piped):
    tuner = SelfTuningClassifier(LOGISTIC, {"C": [1, 2]}, cv=SpatioTemporalKFold(2))
    inner = make_pipeline("passthrough", tuner) if piped else tuner
    model = Calibrated(inner, exclude_features=["DOY", "effort"])
    assert model.required_metadata_columns == ["longitude", "latitude", "DOY"]
    fold = model.fit(X, y).fold_models_[0]
    assert (fold[-1] if piped else fold).estimator_.feature_names_in_.tolist() == ["forest"]
    assert model.predict_proba(X).shape == (300, 2)


def test_one_map_over_a_stixel_model_keeps_missing_coverage_missing():
    ensemble = AdaSTEMClassifier(
        GaussianNB(), ensemble_fold=1, min_ensemble_required=1, temporal_step=50, random_state=0
    ).set_params(grid_len_lower_threshold=20, temporal_bin_start_jitter=0)
    table = X.assign(DOY=X["DOY"].mask(X.index < 9, 200))  # Too few for a stixel of their own.
    model = Calibrated(ensemble, cv=SpatioTemporalKFold()).fit(table, y)
    raw = pd.DataFrame([fold.predict_proba(table)[:, 1] for fold in model.fold_models_])
    expected = raw.map(lambda p: model.calibrator_.predict([p])[0], na_action="ignore").mean()
    p = model.predict_proba(table)[:, 1]
    assert p == pytest.approx(expected.to_numpy(), nan_ok=True)
    assert np.isnan(p).tolist() == [True] * 9 + [False] * 291
    with pytest.raises(ValueError, match="no prediction for 9 rows"):
        model.predict(table)


def test_weights_reach_the_models_and_the_map():
    weights = np.arange(1.0, 301)
    pipeline = make_pipeline("passthrough", RecordingClassifier())
    model = Calibrated(pipeline, RecordingMap(), cv=KFold(3)).fit(PLAIN, y, weights)
    assert model.fold_models_[0][-1].weights_.tolist() == weights[100:].tolist()
    assert model.calibrator_.seen_[2]["sample_weight"].tolist() == weights.tolist()


def test_a_row_of_zero_weight_is_a_row_removed():
    kept = np.arange(300) % 7 > 0
    weighted = Calibrated(LOGISTIC).fit(PLAIN, y, kept * 1.0)
    removed = Calibrated(LOGISTIC).fit(PLAIN[kept], y[kept])
    assert weighted.predict_proba(PLAIN) == pytest.approx(removed.predict_proba(PLAIN))


def test_works_in_a_pipeline_and_a_grid_search_and_pickles():
    pipeline = make_pipeline(StandardScaler(), Calibrated(LOGISTIC, BetaCalibrator()))
    grid = {"crossvalidatedcalibratedclassifier__estimator__C": [1e-6, 1]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=2).fit(PLAIN, y)
    assert list(search.best_params_.values()) == [1]
    copy = pickle.loads(pickle.dumps(search))
    assert (copy.predict_proba(PLAIN) == search.predict_proba(PLAIN)).all()


def test_groups_reach_both_splitters():
    sites = np.arange(300) // 30
    tuner = SelfTuningClassifier(RecordingClassifier(), {}, cv=GroupKFold(2))
    model = Calibrated(tuner, cv=GroupKFold(5)).fit(PLAIN.assign(site=sites), y, groups=sites)
    assert [fold.estimator_.X_["site"].nunique() for fold in model.fold_models_] == [8] * 5


@pytest.mark.parametrize("cv", [None, 4, 50])
@pytest.mark.parametrize(
    "wrapper",
    [Calibrated, CalibratedRegressor, SelfTuningClassifier, SelfTuningRegressor],
)
def test_groups_are_held_out_whole_by_any_number_of_folds(wrapper, cv):
    trained_on = []

    class Spy(RecordingClassifier):
        def fit(self, X, y):
            trained_on.append(X.index)
            return super().fit(X, y)

        def predict(self, X):
            return X["forest"]

    people = np.array(list("abcdefghij"))[np.arange(300) % 10]
    space = [{}] if "Tuning" in wrapper.__name__ else []
    wrapper(Spy(), *space, cv=cv).fit(PLAIN, y, groups=people)
    folds = [rows for rows in trained_on if len(rows) < 300]
    assert len(folds) == min(cv or 3, 10)
    assert all(set(pd.Series(people[rows]).value_counts()) == {30} for rows in folds)


def test_a_model_that_memorises_people_is_calibrated_for_new_people():
    rng, person = np.random.default_rng(0), np.arange(4000) // 8
    traits, outcome = rng.normal(size=(500, 3))[person], (rng.random(500) < 0.5)[person]
    model = Calibrated(DecisionTreeClassifier(random_state=0))
    model.fit(traits[:2000], outcome[:2000], groups=person[:2000])
    assert log_loss(outcome[2000:], model.predict_proba(traits[2000:])[:, 1]) < 1.03 * np.log(2)


@pytest.mark.parametrize(
    ("groups", "message"), [([1], "one value"), ([1, None], "groups is missing at position 1")]
)
def test_groups_that_cannot_be_held_out_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        Calibrated(LOGISTIC).fit(PLAIN, y, groups=np.resize(groups, 300))


@pytest.fixture(scope="module")
def regional():
    """The event is commoner in the east, in each of six years."""
    table, _ = survey(3000)
    truth = expit(table["forest"] + np.where(table["longitude"] > -75, 1.5, -1.5))
    return table, np.random.default_rng(1).random(3000) < truth, np.arange(3000) % 6, truth


def test_a_local_calibrator_gets_out_of_fold_forecasts_the_table_and_the_groups(regional):
    table, outcomes, years, _ = regional
    plain, weights = table[["forest", "effort"]], 1 + np.arange(3000) % 2
    model = Calibrated(GaussianNB(), LocalCalibrator(), exclude_features=list(table)[:3])
    model.fit(table, outcomes, weights, groups=years)
    raw = np.array([fold.predict_proba(plain)[:, 1] for fold in model.fold_models_])
    held = [rows for _, rows in GroupKFold(3).split(years, groups=years)]
    order, p = np.concatenate(held), np.concatenate([*map(np.take, raw, held)])
    local = LocalCalibrator().fit(
        p, outcomes[order], table.iloc[order], groups=years[order], sample_weight=weights[order]
    )
    expected = np.mean([local.predict(p, table) for p in raw], axis=0)
    for rows in (table, table.iloc[:, ::-1], table.to_numpy()):
        assert model.predict_proba(rows)[:, 1] == pytest.approx(expected)
    with pytest.raises(ValueError, match="longitude"):
        model.predict_proba(plain)


@pytest.mark.parametrize("kind", ["blocked", "xgboost", "tuned"])
def test_a_local_calibrator_repairs_a_regional_bias(regional, kind):
    table, outcomes, _, truth = regional
    model = Calibrated(LOGISTIC, LocalCalibrator(), cv=SpatioTemporalKFold())
    if kind == "xgboost":
        trees = pytest.importorskip("xgboost").XGBClassifier(n_estimators=9, max_depth=1, n_jobs=1)
        model.set_params(estimator=trees)
    if kind == "tuned":
        model.set_params(cv=2, exclude_features=["longitude", "latitude"])
        model = SelfTuningClassifier(model, {"estimator__C": [1]}, cv=2)
    assert np.abs(model.fit(table, outcomes).predict_proba(table)[:, 1] - truth).mean() < 0.09


@pytest.mark.parametrize("cv", [None, SpatioTemporalKFold()])
def test_one_event_falls_back_and_says_so(cv):
    model = Calibrated(GaussianNB(), cv=cv).fit(X, np.arange(300) == 5)
    assert model.status_ == "rare_fold_fallback"
    statuses = [fold["estimator_status"] for fold in model.fold_support_]
    assert sorted(statuses) == ["fitted", "fitted", "single_class_constant"]
    constant = statuses.index("single_class_constant")
    smoothed = 0.5 / (model.fold_support_[constant]["n_train"] + 1)
    assert model.fold_models_[constant].predict_proba(X)[0, 1] == smoothed


def test_rows_in_one_block_give_a_smoothed_constant_unless_told_to_raise():
    one_place, outcomes = X[:4].assign(longitude=1, latitude=2, DOY=3), [1, 0, 0, 0]
    model = Calibrated(LOGISTIC, cv=SpatioTemporalKFold()).fit(one_place, outcomes, [7, 7, 7, 7])
    assert (model.status_, model.calibrator_) == ("no_nonempty_st_split_constant", None)
    assert model.predict_proba(X)[:, 1] == pytest.approx(1.5 / 5)
    with pytest.raises(InsufficientSplitError):
        model.set_params(cv=SpatioTemporalKFold(rare_policy="raise")).fit(one_place, outcomes)
    with pytest.raises(InsufficientSplitError):
        CalibratedRegressor(Ridge(), cv=SpatioTemporalKFold()).fit(one_place, outcomes)


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.booleans())
def test_any_few_outcomes_give_probabilities_strictly_inside_the_unit_interval(outcomes, blocked):
    model = Calibrated(DecisionTreeClassifier(), cv=SpatioTemporalKFold() if blocked else None)
    p = model.fit(X[: len(outcomes)], outcomes).predict_proba(X[:20])
    assert ((p > 0) & (p < 1)).all()
    assert p.sum(axis=1) == pytest.approx(1)


def test_regressor_maps_out_of_fold_means_and_needs_no_events_for_a_binary_target():
    target = 3 * PLAIN["forest"] + PLAIN["effort"] ** 2
    folds = KFold(3, shuffle=True, random_state=42)
    held_out = cross_val_predict(Ridge(500), PLAIN, target, cv=folds)
    model = CalibratedRegressor(Ridge(500)).fit(PLAIN, target)
    assert model.calibrator_.theta_ == pytest.approx(np.polyfit(held_out, target, 1))
    strict = SpatioTemporalKFold(rare_policy="raise")
    rare = CalibratedRegressor(LinearRegression(), AffineCalibrator(ridge=1e3), cv=strict)
    assert rare.fit(X, np.arange(300) == 5).status_ == "calibrated"
    assert rare.predict(X * 50).min() == 0


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"cv": RepeatedKFold()}, (PLAIN, y), "more than once"),
        ({"cv": [([0, 1, 2], [2, 3])]}, (PLAIN, y), "also trains on"),
        ({"cv": [([0, 1], [300])]}, (PLAIN, y), "row positions below 300"),
        ({"cv": iter([])}, (PLAIN, y), "no folds"),
        ({"cv": 1}, (PLAIN, y), "cv must be an integer of at least 2"),
        ({"cv": SpatioTemporalKFold()}, (PLAIN, y), "longitude_tmp"),
        ({"cv": SpatioTemporalKFold()}, (X.to_numpy(), y), "must be a DataFrame"),
        ({"exclude_features": ["forrest"]}, (PLAIN, y), "forrest"),
        ({"exclude_features": ["forest", "effort"]}, (PLAIN, y), "No predictor"),
        ({"estimator": Ridge()}, (PLAIN, y), "Ridge has no predict_proba or decision_function"),
        ({"cv": "prefit"}, (PLAIN, y), r"BetaCalibrator\(\).fit\(model.predict_proba"),
        ({"calibrator": "isotonic"}, (PLAIN, y), r"IsotonicRegression\(\), not 'isotonic'"),
        ({}, (PLAIN, pd.Series(y)[::-1]), "different indexes"),
        ({}, (PLAIN, y[1:]), "differ in length"),
        ({}, (PLAIN, np.where(y, 1, np.nan)), "y is missing"),
        ({"calibrator": BetaCalibrator()}, (PLAIN, np.arange(300) % 10), "10 classes.*Multiclass"),
        ({"calibrator": LocalCalibrator()}, (X, np.arange(300) % 3), "LocalCalibrator takes two"),
        ({}, (PLAIN, ["yes"] * 300), "one class"),
        ({}, (PLAIN, y, -np.ones(300)), "must not be negative"),
        ({}, (X[["forest", "forest"]], y), "repeats the column 'forest'"),
    ],
)
def test_bad_input_is_named(settings, data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Calibrated(**{"estimator": LOGISTIC, **settings}).fit(*data)
