import json
import logging
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path
from scipy.special import expit, logit
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from stemflow_ext.model import (
    AdaSTEMClassifier,
    AdaSTEMRegressor,
    STEMClassifier,
    STEMRegressor,
    StixelCalibratedClassifier,
)


def test_a_member_is_the_mean_of_every_stixel_that_holds_the_row(small, recorder, train, held_out):
    model, X = small(recorder()).fit(*train), held_out[0]
    names = model.ensemble_df["unique_stixel_id"]
    members = model.predict_proba(X, return_by_separate_ensembles=True)
    for member, (stixels, rows) in enumerate(model.stixel_membership(X)):
        answers = np.full((len(names), len(X)), np.nan)
        for stixel in np.unique(stixels):
            held = rows[stixels == stixel]
            answers[stixel, held] = model.model_dict[f"{names[stixel]}_model"].predict(X.iloc[held])
        np.testing.assert_allclose(members[:, member], pd.DataFrame(answers).mean())


@pytest.mark.parametrize("aggregation", ["mean", "median"])
@pytest.mark.parametrize("logit_agg", [False, True])
def test_members_are_combined_where_enough_answer(aggregation, logit_agg, small, recorder, train):
    model = small(recorder(), ensemble_fold=4, min_ensemble_required=3).fit(*train)
    X = train[0].assign(longitude=lambda X: X["longitude"] * 2)
    members = pd.DataFrame(model.predict_proba(X, return_by_separate_ensembles=True))
    members.loc[members.count(axis=1) < 3] = np.nan
    assert set(members.count(axis=1)) == {0, 3, 4}
    members = logit(members.clip(1e-8, 1 - 1e-8)) if logit_agg else members
    centre = getattr(members, aggregation)(axis=1)
    p, spread = model.predict_proba(
        X, return_std=True, aggregation=aggregation, logit_agg=logit_agg
    )
    np.testing.assert_allclose(p[:, 1], expit(centre) if logit_agg else centre)
    np.testing.assert_allclose(p[:, 0], 1 - p[:, 1])
    np.testing.assert_allclose(spread, members.std(axis=1))


def test_rows_outside_every_stixel_stay_missing(small, recorder, train):
    model = small(recorder()).fit(*train)
    far = train[0].head(2).assign(longitude=[170, 1e300])
    assert np.isnan(model.predict_proba(far)).all()
    assert np.isnan(model.predict(far)).all()
    assert model.predict_proba(far.head(0)).shape == (0, 2)


@pytest.mark.parametrize("kind", [AdaSTEMClassifier, STEMClassifier])
def test_local_models_learn_what_one_model_cannot(kind, small, train, held_out):
    base = LogisticRegression(solver="liblinear")
    overall = clone(base).fit(*train).predict_proba(held_out[0])[:, 1]
    assert small(base, kind).fit(*train).score(*held_out) > r2_score(held_out[1], overall) + 0.1
    assert not hasattr(base, "coef_")


@pytest.mark.parametrize("kind", [AdaSTEMRegressor, STEMRegressor])
def test_regressors_recover_a_plane(kind, small, train, held_out):
    def plane(X):
        return 3 * X["rain"] - X["DOY"] / 10 - 4

    model = small(LinearRegression(), kind).fit(train[0], plane(train[0]))
    predicted, spread = model.predict(held_out[0], return_std=True)
    covered = ~np.isnan(predicted)
    assert covered.mean() > 0.95
    np.testing.assert_allclose(predicted[covered], plane(held_out[0])[covered], atol=1e-9)
    assert np.nanmax(spread) < 1e-9
    assert model.score(held_out[0], plane(held_out[0])) > 0.95
    assert is_regressor(model)


@pytest.mark.parametrize(
    ("common", "n_rare", "status"),
    [
        (0, 0, "all_absent"),
        (1, 0, "all_present"),
        (0, 2, "rare_class_constant"),
        (1, 2, "rare_class_constant"),
    ],
)
def test_dummies_answer_the_common_class_without_the_base_model(
    common, n_rare, status, small, train
):
    X = train[0]
    y = np.where(np.arange(len(X)) < n_rare, 1 - common, common)
    model = small(LogisticRegression(C="would fail"), min_class_sample=3).fit(X, y)
    assert status in set(model.ensemble_df["status"])
    assert np.nanmin(model.predict_proba(X)[:, common]) == 1
    assert next(iter(model.model_dict.values())).predict_proba(X)[0, common] == 1


def test_classes_are_balanced_only_on_request(small, recorder, train):
    assert all(s.weights_ is None for s in small(recorder()).fit(*train).model_dict.values())
    balanced = small(recorder(), sample_weights_for_classifier=True).fit(*train)
    for stixel in balanced.model_dict.values():
        np.testing.assert_allclose(np.bincount(stixel.y_, stixel.weights_), len(stixel.y_) / 2)


def test_predictors_can_leave_out_time_and_constants(small, recorder, train):
    X, y = train
    X = X.assign(gap=np.nan, east=np.maximum(X["longitude"] - 12, 0))
    model = small(recorder(), use_temporal_to_train=False, subset_x_names=True).fit(X, y)
    assert model.x_names == ["rain", "effort", "gap", "east"]
    used = model.stixel_specific_x_names
    assert set(map(tuple, used.values())) == {("rain", "effort"), ("rain", "effort", "east")}
    assert all(model.model_dict[f"{id}_model"].X_.columns.tolist() == used[id] for id in used)
    assert np.isfinite(model.predict_proba(X)).mean() == model.coverage_


def test_another_method_and_its_keywords_reach_the_base_model(small, recorder, train):
    class Scaled(recorder):
        def scaled(self, X, by):
            return by * self.predict(X)

    model = small(Scaled()).fit(*train)
    halved = model.predict_proba(train[0], base_model_method="scaled", by=0.5)
    np.testing.assert_allclose(halved[:, 1], model.predict_proba(train[0])[:, 1] / 2)


def test_grid_search_chooses_a_cell_size(small, train):
    model = small(LogisticRegression(solver="liblinear"), STEMClassifier)
    search = GridSearchCV(model, {"grid_len": [200, 20]}, cv=2).fit(*train)
    assert search.best_params_ == {"grid_len": 20}
    assert is_classifier(model)


def test_score_counts_uncovered_rows_at_the_training_rate(small, recorder, train, held_out):
    X, y = held_out
    score = small(recorder()).fit(*train).score(X.assign(longitude=170), y)
    assert score == pytest.approx(r2_score(y, np.full(len(y), train[1].mean())))


def test_a_failed_fit_says_where_and_keeps_the_earlier_one(small, train):
    X, y = train
    model = small(LogisticRegression(solver="liblinear"))
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match=r"(?s)NaN.*stixel of \d+ rows in member 0"):
        model.fit(X.assign(rain=np.nan), y)
    np.testing.assert_array_equal(model.predict_proba(X), before)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), before)


@pytest.mark.parametrize("aggregation", ["mean", "median"])
def test_feature_importances_by_stixel_and_by_point(aggregation, small, train):
    X = train[0]
    y = np.where(X["longitude"] > 0, X["rain"] > 0, X["effort"] > 0)
    model = small(DecisionTreeClassifier(max_depth=2, random_state=0), ensemble_fold=3).fit(X, y)
    table = model.calculate_feature_importances()
    assert table.columns.tolist() == ["stixel_index", "DOY", "rain", "effort"]
    for name, *values in table.itertuples(index=False):
        assert values == model.model_dict[f"{name}_model"].feature_importances_.tolist()
    points = pd.DataFrame(
        {"longitude": [15, 170, -15], "latitude": 25, "DOY": 40}, index=["east", "far", "west"]
    )
    found = model.assign_feature_importances_by_points(points, aggregation=aggregation)
    assert found.loc["far"].isna().tolist() == [False] * 3 + [True] * 3
    found = found.drop("far")
    assert found[["DOY_predictor", "rain", "effort"]].idxmax(axis=1).to_dict() == {
        "east": "rain",
        "west": "effort",
    }
    np.testing.assert_allclose(found.iloc[:, 3:].sum(axis=1), 1)


def test_dummies_add_nothing_to_importances(small, train):
    X = train[0]
    y = (X["longitude"] > 8) & (X["rain"] > 0)
    model = small(DecisionTreeClassifier(max_depth=1), grid_len_upper_threshold=15).fit(X, y)
    status = model.ensemble_df["status"]
    assert len(model.calculate_feature_importances()) == (status == "fitted").sum() < len(status)
    found = model.assign_feature_importances_by_points(X, verbosity=1, n_jobs=1).iloc[:, 3:]
    assert found[X["longitude"] < -15].isna().all(axis=None)
    assert found.loc[X["longitude"] > 12, "rain"].min() == 1


def test_the_default_points_are_the_covered_ones(small, train):
    model = small(DecisionTreeClassifier(max_depth=1), temporal_end=8, temporal_step=100)
    model.set_params(temporal_bin_interval=200, temporal_bin_start_jitter=0).fit(*train)
    found = model.assign_feature_importances_by_points()
    assert found.notna().all(axis=None)
    assert 40 * 30 <= len(found) < 3 * 40 * 30


def test_a_model_without_importances_is_refused(small, recorder, train):
    X, y = train
    model = small(recorder()).fit(X, y * (X["longitude"] > 12))
    for ask in (model.calculate_feature_importances, model.assign_feature_importances_by_points):
        with pytest.raises(ValueError, match="Recorder, has no feature_importances_"):
            ask()


def test_stixels_forget_what_the_base_model_had_learned(small, train):
    X, y = train
    fresh = RandomForestClassifier(2, max_depth=2, warm_start=True, random_state=0)
    taught = clone(fresh).fit(X.iloc[:, 2:], 1 - y)
    np.testing.assert_array_equal(
        *(small(base).fit(X, y).predict_proba(X) for base in (fresh, taught))
    )


@pytest.mark.parametrize(("members", "required"), [(1, 1), (3, 2), (10, 7), (12, 7)])
def test_the_members_required_follow_the_members(members, required, small, train):
    model = small(DummyClassifier(), ensemble_fold=members, min_ensemble_required=None).fit(*train)
    X = train[0].assign(longitude=lambda X: X["longitude"] * 2)
    answering = np.isfinite(model.predict_proba(X, return_by_separate_ensembles=True)).sum(axis=1)
    assert answering[np.isfinite(model.predict(X))].min() == required


@pytest.mark.parametrize("backend", ["native", "memmap"])
def test_each_stixel_gets_its_rows_weights_and_none_of_weight_zero(backend, small, recorder, train):
    X, y = train
    weights = (X["effort"] + 1).clip(0)
    model = small(recorder()).fit(X, y, sample_weight=weights, training_data_backend=backend)
    for stixel in model.model_dict.values():
        np.testing.assert_array_equal(stixel.weights_, stixel.X_["effort"] + 1)
    kept = weights > 0
    without = small(recorder()).fit(X[kept], y[kept])
    np.testing.assert_array_equal(model.predict_proba(X), without.predict_proba(X))


def test_weights_undo_down_sampling(small, train):
    X, y = train
    kept = (y == 1) | (np.arange(len(y)) % 3 == 0)
    model = small(DummyClassifier()).fit(X[kept], y[kept], sample_weight=3 - 2 * y[kept])
    assert np.nanmean(model.predict_proba(X)[:, 1]) == pytest.approx(y.mean(), abs=0.03)


def test_balancing_multiplies_the_given_weights(small, recorder, train):
    X, y = train
    model = small(recorder(), sample_weights_for_classifier=True)
    for stixel in model.fit(X, y, sample_weight=np.exp(X["effort"])).model_dict.values():
        absent, present = np.bincount(stixel.y_, stixel.weights_)
        assert absent == pytest.approx(present)
        assert np.ptp((stixel.weights_ / np.exp(stixel.X_["effort"]))[stixel.y_ == 1]) < 1e-9


def test_geojson_outlines_hold_their_training_rows(small, recorder, train):
    X = train[0]
    model = small(recorder()).fit(*train)
    features = json.loads(json.dumps(model.to_geojson(), allow_nan=False))["features"]
    assert len(features) == len(model.ensemble_df) > len(model.to_geojson(members=[1])["features"])
    for feature in features:
        about, (ring,) = feature["properties"], feature["geometry"]["coordinates"]
        during = X[X["DOY"].between(about["DOY_start"], about["DOY_end"])]
        held = Path(ring).contains_points(during[["longitude", "latitude"]], radius=1e-9)
        assert held.sum() == about["training_n"]


def test_the_grid_plot_draws_one_window_of_each_member(small, recorder, train):
    ax = Figure().subplots()
    model = small(recorder(), plot_xlims=(-30, 30)).fit(*train, ax=ax)
    assert model.gridding_plot is ax
    assert (len(ax.collections), ax.get_xlim(), ax.get_ylabel()) == (2, (-30, 30), "latitude")
    table = model.ensemble_df.query("ensemble_index == 1")
    start = table["DOY_start"].max()
    (drawn,) = model.plot_grid(Figure().subplots(), time=start + 30, members=[1]).collections
    assert len(drawn.get_segments()) == (table["DOY_start"] == start).sum()


def test_progress_goes_to_logging_and_on_request_to_a_bar(small, recorder, train, caplog, capsys):
    with caplog.at_level(logging.INFO, logger="stemflow_ext.model"):
        model = small(recorder()).fit(*train)
    assert caplog.messages == ["Fitting: member 1 of 2 done", "Fitting: member 2 of 2 done"]
    assert capsys.readouterr().err == ""
    model.predict(train[0], verbosity=1)
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [AdaSTEMClassifier, StixelCalibratedClassifier])
def test_training_rows_are_recognised(kind, tiny, recorder, train, held_out):
    model = tiny(recorder(), kind=kind).fit(*train)
    assert model.training_overlap(train[0][::-1]) == 1
    assert model.training_overlap(train[0].assign(rain=0.0)) == 0
    assert model.training_overlap(pd.concat([train[0], held_out[0]])) == pytest.approx(5 / 9, 0.01)
    assert np.isnan(model.training_overlap(train[0].iloc[:, :3]))


def test_nothing_global_changes_and_nothing_heavy_loads():
    script = """
import os, sys, warnings, numpy as np, pandas as pd, sklearn.linear_model as linear
before = dict(os.environ), list(warnings.filters), np.random.get_state()[1:3]
from stemflow_ext.model.STEM import STEMRegressor
X = pd.DataFrame({"longitude": 0, "latitude": 0, "DOY": range(60, 120)})
STEMRegressor(linear.LinearRegression(), points_lower_threshold=1).fit(X, X["DOY"]).predict(X)
from stemflow_ext.calibration import CrossValidatedCalibratedClassifier
from stemflow_ext.tuning import SelfTuningClassifier, local_beta_xgboost
tuned = SelfTuningClassifier(linear.LogisticRegression(), {"C": [0.1, 1]})
CrossValidatedCalibratedClassifier(tuned).fit(X, [0, 1] * 30).predict(X)
np.testing.assert_equal((dict(os.environ), warnings.filters, np.random.get_state()[1:3]), before)
assert not {"matplotlib", "duckdb", "xgboost", "optuna", "skops", "dask"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
