"""Diagnostics of stixel models, and their figures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge

from stemflow_ext.calibration import (
    CrossValidatedCalibratedClassifier,
    NotHeldOutWarning,
    SpatioTemporalKFold,
    calibration_scores,
    plot_calibration_diagnostics,
    stixel_calibration_diagnostics,
)
from stemflow_ext.model import AdaSTEMClassifier, STEMRegressor, StixelCalibratedClassifier
from stemflow_ext.plots import plot_diagnostics_overview, plot_stixel_overlay

PLACE = ["longitude", "latitude", "DOY"]
WINDOWS = {
    "ensemble_fold": 2,
    "min_ensemble_required": 1,
    "temporal_step": 150,
    "temporal_bin_interval": 200,
    "random_state": 0,
}


def survey(seed, n=3000):
    """A bird that is absent from the west."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform([-20, 0, 1], [20, 20, 366], (n, 3)), columns=PLACE)
    X["forest"] = rng.normal(size=n)
    truth = expit(X["forest"] - 1) * (X["longitude"] > 0)
    return X, (rng.random(n) < truth).astype(int), truth


def level(table, name):
    return table[table["level"] == name]


@pytest.fixture(scope="module")
def model():
    base = CrossValidatedCalibratedClassifier(LogisticRegression(), cv=SpatioTemporalKFold())
    return AdaSTEMClassifier(base, **WINDOWS).fit(*survey(0)[:2])


@pytest.fixture(scope="module")
def tables(model):
    return model.calibration_diagnostics(*survey(1)[:2], spatial_bin_width=5)


def test_regular_levels_score_the_rows_of_their_cells(model, tables):
    X, y, _ = survey(1)
    p, scores = model.predict_proba(X)[:, 1], tables["scores"].set_index("group")
    square = X["longitude"].between(5, 10) & X["latitude"].between(0, 5)
    season = X["DOY"].between(41, 81)
    for group, name, rows in [
        ("all", "overall", X["DOY"] > 0),
        ("longitude 5 to 10, latitude 0 to 5", "spatial", square),
        ("DOY 41 to 81", "temporal", season),
        ("longitude 5 to 10, latitude 0 to 5, DOY 41 to 81", "spatiotemporal", square & season),
    ]:
        expected = calibration_scores(y[rows], p[rows])[0] | X.loc[rows, PLACE].mean().to_dict()
        assert scores.loc[group, list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)
        assert scores.loc[group, "level"] == name
        assert level(scores, name)["n_total"].sum() == len(X)


@pytest.mark.parametrize(("space", "time"), [(1, 1), (0.05, 0.1), (1e5, 24)])
def test_cells_and_seasons_suit_the_extent(space, time, model):
    X, y, truth = survey(1)
    X = X[PLACE] * [space, space, time]
    counts = model.calibration_diagnostics(X, y, pred=truth)["scores"]["level"].value_counts()
    assert 30 <= counts["spatial"] <= 100
    assert 7 <= counts["temporal"] <= 14


def test_one_place_and_date_is_one_cell(model):
    X, y, truth = survey(1, 50)
    scores = model.calibration_diagnostics(X[PLACE] * 0 + 5, y, pred=truth)["scores"]
    assert len(level(scores, "spatiotemporal")) == 1


def test_a_model_saved_by_0_2_0_warns_of_its_training_rows_only():
    pytest.importorskip("xgboost")
    saved = AdaSTEMClassifier.load(Path(__file__).with_name("format2") / "AdaSTEMClassifier.zip")
    n = np.arange(300)  # The rows that it was trained on.
    X = pd.DataFrame({"longitude": n % 17, "latitude": n % 13, "DOY": 1 + n % 29, "rain": n / 4})
    with pytest.warns(NotHeldOutWarning, match="100% of the rows"):
        saved.calibration_diagnostics(X, n % 3 == 0)
    assert saved.training_overlap(X.assign(rain=-1.0)) == 0


def test_stixels_hold_exactly_their_training_rows_and_these_give_a_warning(model):
    with pytest.warns(NotHeldOutWarning, match="100% of the rows"):
        stixels = level(model.calibration_diagnostics(*survey(0)[:2])["scores"], "stixel")
    assert stixels["n_total"].tolist() == stixels["training_n"].tolist()
    assert stixels["detections"].tolist() == stixels["training_detections"].tolist()


def test_every_stixel_shows_its_status_map_and_support(model, tables):
    stixels = level(tables["scores"], "stixel").set_index("group")
    assert set(stixels.index + "_model") == set(model.model_dict)
    assert {"all_absent", "calibrated"} <= set(stixels["status"])
    for name, row in stixels[stixels["status"] == "calibrated"].iterrows():
        theta = model.model_dict[f"{name}_model"].calibrator_.theta_
        assert row[["map_a", "map_b", "map_c"]].tolist() == pytest.approx(theta)
    events = stixels["training_detections"]
    enough = np.minimum(events, stixels["training_n"] - events) >= 20
    assert stixels["training_supported"].tolist() == enough.tolist()
    assert 0 < enough.mean() < 1
    assert level(tables["scores"], "spatial")["training_supported"].isna().all()


def test_stixels_without_test_rows_are_listed(model, tables):
    X, y, _ = survey(1, n=1)
    few = level(model.calibration_diagnostics(X, y)["scores"], "stixel")
    assert few["group"].tolist() == level(tables["scores"], "stixel")["group"].tolist()
    assert few.loc[few["n_total"] == 0, ["Brier", "longitude"]].isna().all(axis=None)
    assert 1 <= few["n_total"].sum() <= 4


def test_many_rows_score_as_each_stixel_would_alone(model):
    X, y, truth = survey(2, n=350_000)
    scores = model.calibration_diagnostics(X, y, pred=truth, include_bins=False)["scores"]
    stixel, rows = map(np.concatenate, zip(*model.stixel_membership(X), strict=True))
    brier = pd.Series(((truth - y) ** 2).to_numpy()[rows]).groupby(stixel).mean()
    np.testing.assert_allclose(level(scores, "stixel")["Brier"], brier)


def test_bins_add_up_to_their_groups(tables):
    sizes = tables["bins"].pivot_table("n", ["level", "group"], "strategy", "sum")
    valid = tables["scores"].query("n_valid > 0").set_index(["level", "group"])["n_valid"]
    assert list(sizes.columns) == ["common", "quantile", "uniform"]
    assert sizes.eq(valid.sort_index(), axis=0).all(axis=None)


def test_summary_describes_each_scope(tables):
    summary = tables["summary"].set_index(["scope", "level", "metric"])
    assert len(summary) == (5 + 5 + 1) * 13
    stixels = level(tables["scores"], "stixel")
    for scope in ("all", "supported", "training_supported"):
        auc = (stixels if scope == "all" else stixels[stixels[scope]])["AUC"].dropna()
        expected = [len(auc), *auc.quantile([0.25, 0.5, 0.75, 0.9])]
        assert summary.loc[scope, "stixel", "AUC"].tolist() == pytest.approx(expected)


def test_one_model_gives_the_stixels_and_another_the_forecasts():
    names = {"longitude": "x", "latitude": "y", "DOY": "day"}
    (X, y, _), (X_test, y_test, truth) = survey(0), survey(1)
    geometry = STEMRegressor(Ridge(), Spatio1="x", Spatio2="y", Temporal1="day", **WINDOWS)
    geometry.fit(X.rename(columns=names), y * 2.5)
    places = X_test[PLACE].rename(columns=names)
    scores = stixel_calibration_diagnostics(geometry, places, y_test, pred=truth)["scores"]
    assert scores.loc[0, "Brier"] == pytest.approx(((truth - y_test) ** 2).mean())
    assert scores.loc[0, "DOY"] == pytest.approx(X_test["DOY"].mean())
    assert not scores["training_supported"].any()
    with pytest.raises(ValueError, match="predicts no probabilities"):
        stixel_calibration_diagnostics(geometry, places, y_test)


def test_any_two_labels_and_a_year_that_wraps():
    (X, y, _), (X_test, y_test, _) = survey(0), survey(1)
    words = {0: "missed", 1: "seen"}
    settings = WINDOWS | {"temporal_step": 61, "temporal_bin_interval": 61, "temporal_period": 366}
    model = StixelCalibratedClassifier(LogisticRegression(), **settings).fit(X, y.map(words))
    scores = model.calibration_diagnostics(X_test, y_test.map(words))["scores"]
    assert scores.loc[0, "detections"] == y_test.sum()
    stixels = level(scores, "stixel")
    assert ((stixels["DOY"] - stixels["DOY_start"]) % 366).between(20, 41).all()
    with pytest.raises(ValueError, match="y holds 'Seen'"):
        model.calibration_diagnostics(X_test, y_test.map(words).str.title().replace("Missed", None))


def test_nonsense_is_refused_by_name(model):
    X, y, truth = survey(1, n=50)
    for options, error, cause in [
        ({"y": y[::-1]}, ValueError, "different indexes"),
        ({"pred": truth[:9]}, ValueError, "X and pred differ in length"),
        ({"pred": np.c_[1 - truth, truth]}, ValueError, r"pred .* \[:, 1\]"),
        ({"X": X.drop(columns="DOY")}, ValueError, "no column 'DOY'"),
        ({"spatial_bin_width": 0}, ValueError, "spatial_bin_width"),
        ({"model": AdaSTEMClassifier(LogisticRegression())}, NotFittedError, "fit first"),
        ({"model": LogisticRegression()}, TypeError, "stixel model"),
    ]:
        with pytest.raises(error, match=cause):
            stixel_calibration_diagnostics(**{"model": model, "X": X, "y": y, **options})


def test_four_files_are_drawn_from_tables_that_were_saved_as_csv(tables, tmp_path):
    for name, table in tables.items():
        table.to_csv(tmp_path / name, index=False)
    saved = {name: pd.read_csv(tmp_path / name) for name in tables}
    folder = tmp_path / "new" / "folder"
    assert plot_calibration_diagnostics(saved, str(folder)) is None
    for name, width in (("calibration_diagnostics", 15), ("stixel_calibration_overlay", 12)):
        assert imread(folder / f"{name}.png").shape[1] == width * 180
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_mean_curve_uses_every_stixel_and_its_zeros(tables):
    common = level(tables["bins"], "stixel").query("strategy == 'common'")
    mean = common.groupby("bin")["observed"].mean()
    for ax in plot_stixel_overlay(tables, max_curves=3).axes:
        thin, red, _ = ax.lines
        assert thin.get_label() == f"3 of {common['group'].nunique()} stixels"
        assert not (thin.get_ydata() == 0).any()
        np.testing.assert_allclose(red.get_ydata(), mean.where(mean > 0))


def test_figures_cope_with_rows_that_no_stixel_covers(model):
    X, y, truth = survey(1, n=20)
    far = model.calibration_diagnostics(X.assign(latitude=500), y, pred=truth)
    assert len(plot_diagnostics_overview(far).axes) == 7
    assert plot_stixel_overlay(far).axes[0].lines[0].get_label() == "0 of 0 stixels"


def test_figures_need_bins(model, tmp_path):
    X, y, truth = survey(1, n=20)
    for options, cause in (
        ({"include_bins": False}, "include_bins"),
        ({"pred": truth * np.nan}, "No row"),
    ):
        with pytest.raises(ValueError, match=cause):
            plot_calibration_diagnostics(model.calibration_diagnostics(X, y, **options), tmp_path)
