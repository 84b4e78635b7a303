"""The workflows that compose the engine with the wrappers and the diagnostics."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from stemflow_ext.calibration import (
    BetaCalibrator,
    CrossValidatedCalibratedClassifier,
    CrossValidatedCalibratedRegressor,
    SpatioTemporalKFold,
    stixel_calibration_diagnostics,
)
from stemflow_ext.model import StixelCalibratedClassifier
from stemflow_ext.model.AdaSTEM import AdaSTEMClassifier, AdaSTEMRegressor
from stemflow_ext.model.STEM import STEMClassifier
from stemflow_ext.plots import plot_stixel_overlay
from stemflow_ext.tuning import SelfTuningClassifier, local_beta_xgboost


def blocks(n_splits, seed=42):
    return SpatioTemporalKFold(
        n_splits=n_splits, Spatio_blocks_count=5, Temporal_blocks_count=5, random_state=seed
    )


def calibrated(estimator):
    return CrossValidatedCalibratedClassifier(
        estimator, calibrator=BetaCalibrator(ridge=100), cv=blocks(3)
    )


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("calibrate", [False, True])
def test_tuning_and_calibration_are_chosen_apart(tune, calibrate, tiny, train, held_out):
    base = RandomForestClassifier(4, max_depth=8, min_samples_leaf=5, n_jobs=1, random_state=42)
    if tune:
        space = {"max_depth": [4, 8], "min_samples_leaf": [5, 20]}
        base = SelfTuningClassifier(base, space, cv=blocks(2, seed=59), n_trials=2)
    if calibrate:
        base = calibrated(base)
    model = tiny(base, sample_weights_for_classifier=False).fit(*train)
    table = model.ensemble_df
    assert set(table["status"]) == {"calibrated" if calibrate else "tuned" if tune else "fitted"}
    assert table["map_a"].notna().all() == calibrate
    assert model.score(*held_out) > 0.15
    # The template is untouched, and works alone too.
    assert not hasattr(base, "classes_")
    assert base.fit(*train).predict_proba(held_out[0]).shape == (1200, 2)


def test_the_xgboost_recipe_from_files_to_tables_and_plots(tiny, train, held_out, tmp_path):
    for module in ("xgboost", "optuna", "duckdb"):
        pytest.importorskip(module)
    X_test, y_test = held_out
    X_path, y_path = str(tmp_path / "X.parquet"), str(tmp_path / "y.parquet")
    train[0].to_parquet(X_path)
    train[1].to_frame().to_parquet(y_path)
    base = local_beta_xgboost(
        tuning=True,
        ridge=100,
        n_trials=4,
        n_splits=3,
        tuning_n_splits=2,
        Spatio_blocks_count=5,
        Temporal_blocks_count=5,
        tuning_verbose=False,
        n_estimators=15,
        tuning_n_estimators=5,
    )
    model = tiny(base, n_jobs=2, lazy_loading=True)
    model.fit(
        X_path,
        y_path,
        temporal_window_prequery=True,
        training_data_backend="memmap",
        inner_max_num_threads=1,
        persist_prediction_state=False,
    )
    p = model.predict_proba(X_test, temporal_window_prequery=True)[:, 1]
    stixel = next(iter(model.model_dict.values()))
    assert stixel.features_ == ["DOY", "rain", "effort"]
    rows = next(rows[stixels == 0] for stixels, rows in model.stixel_membership(X_test))
    np.testing.assert_allclose(p[rows], stixel.predict_proba(X_test.iloc[rows])[:, 1])

    diagnostics = model.calibration_diagnostics(X_test, y_test, pred=p)
    for name, table in diagnostics.items():
        table.to_csv(tmp_path / f"calibration_{name}.csv", index=False)
    scores = pd.read_csv(tmp_path / "calibration_scores.csv")
    assert (scores["level"] == "stixel").sum() == len(model.model_dict)
    assert scores.loc[scores["level"] == "overall", "AUC"].item() > 0.75
    assert plot_stixel_overlay(diagnostics).axes[0].lines[0].get_label() == "4 of 4 stixels"

    model.save(tmp_path / "model.zip")
    loaded = AdaSTEMClassifier.load(tmp_path / "model.zip")
    np.testing.assert_array_equal(loaded.predict_proba(X_test)[:, 1], p)


def test_coordinate_copies_split_the_folds_but_predict_nothing(tiny, train):
    pytest.importorskip("xgboost")
    X, y = train
    X = X.assign(longitude_tmp=X["longitude"], latitude_tmp=X["latitude"])
    recipe = partial(local_beta_xgboost, tuning=False, n_estimators=5)
    base = recipe(Spatio1="longitude_tmp", Spatio2="latitude_tmp")
    with_copies = tiny(base).fit(X, y)
    without = tiny(recipe()).fit(*train)
    np.testing.assert_array_equal(with_copies.predict_proba(X), without.predict_proba(X))


def test_one_model_gives_the_geometry_and_another_the_probabilities(small, train, held_out):
    X, y = held_out
    p = small(GaussianNB(), StixelCalibratedClassifier).fit(*train).predict_proba(X)[:, 1]
    copula_model = small(GaussianNB(), STEMClassifier, grid_len=15).fit(*train)
    scores = stixel_calibration_diagnostics(copula_model, X, y, pred=p)["scores"]
    first = scores[scores["level"] == "stixel"].iloc[0]
    stixels, rows = next(copula_model.stixel_membership(X))
    assert first["predicted_rate"] == pytest.approx(p[rows[stixels == 0]].mean())
    assert copula_model.eval_calibration(y, p)[0]["Brier"] == pytest.approx(np.mean((p - y) ** 2))


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_blocked_folds_do_not_turn_coordinates_into_predictors(wrap, tiny, recorder, train):
    model = tiny(wrap(calibrated(recorder())), use_temporal_to_train=False, subset_x_names=True)
    model.fit(train[0].assign(constant=1), train[1])
    for stixel in model.model_dict.values():
        wrapper = stixel[-1] if wrap is make_pipeline else stixel
        assert wrapper.fold_models_[0].X_.columns.tolist() == ["rain", "effort"]
    assert np.isfinite(model.predict_proba(train[0].assign(constant=1))).all()


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_balancing_weights_are_refused_before_any_data_is_read(wrap, small):
    model = small(wrap(calibrated(GaussianNB())), sample_weights_for_classifier=True)
    with pytest.raises(ValueError, match="sample_weights_for_classifier=False"):
        model.fit("never_opened.parquet", None)


def test_a_calibrated_regressor_reports_its_affine_maps(tiny, train):
    X = train[0]
    base = CrossValidatedCalibratedRegressor(Ridge(alpha=300), cv=blocks(3))
    model = tiny(base, AdaSTEMRegressor).fit(X, 2 * X["rain"])
    assert (model.ensemble_df["map_slope"] > 1.5).all()
    assert model.score(X, 2 * X["rain"]) > 0.98


def test_groups_reach_the_folds_in_every_stixel(tiny, recorder, train):
    X, y = train
    years = np.where(X["longitude"] < 0, "2020", np.array(["2020", "2021", "2022"])[X.index % 3])
    base = CrossValidatedCalibratedClassifier(recorder(), cv=GroupKFold(3))
    model = tiny(base).fit(X, y, groups=years)
    calibrated = [m for m in model.model_dict.values() if m.status_ == "calibrated"]
    assert 0 < len(calibrated) < len(model.model_dict)  # The west has one year, so no folds.
    for stixel in calibrated:
        assert all(len(set(years[fold.X_.index])) == 2 for fold in stixel.fold_models_)


def test_weights_that_balance_the_whole_table_are_refused(small, train):
    X, y = train[0], train[0]["rain"] > 1
    with pytest.raises(ValueError, match="balance"):
        small(calibrated(GaussianNB())).fit(X, y, sample_weight=np.where(y, 1 / y.mean() - 1, 1))


@pytest.mark.parametrize(("members", "ridge"), [(1, "auto"), (2, "ensemble")])
def test_automatic_maps_allow_for_being_averaged(members, ridge, tiny, train):
    base = CrossValidatedCalibratedClassifier(GaussianNB())
    model = tiny(base, ensemble_fold=members).fit(*train)
    assert {stixel.calibrator_.ridge for stixel in model.model_dict.values()} == {ridge}
    assert base.calibrator is None
