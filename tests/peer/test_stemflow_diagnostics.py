"""Our folds beside stemflow's, and diagnostics of models that stemflow fitted."""

import os
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from stemflow_ext import model_selection
from stemflow_ext.calibration import (
    CrossValidatedCalibratedClassifier,
    space_time_blocks,
    stixel_calibration_diagnostics,
)

# Importing stemflow silences every warning and sets thread variables.
with warnings.catch_warnings(), mock.patch.dict(os.environ):
    AdaSTEMClassifier = pytest.importorskip("stemflow.model.AdaSTEM").AdaSTEMClassifier
    ST_KFold = pytest.importorskip("stemflow.model_selection").ST_KFold

pytestmark = pytest.mark.filterwarnings(r"ignore::UserWarning:stemflow\..*")

GRID = {
    "ensemble_fold": 2,
    "min_ensemble_required": 1,
    "temporal_step": 150,
    "temporal_bin_interval": 200,
    "sample_weights_for_classifier": False,
    "random_state": 0,
}


def sightings(seed, n=2000):
    rng = np.random.default_rng(seed)
    places = rng.uniform([-20, 0, 1], [20, 20, 366], (n, 3))
    X = pd.DataFrame(places, columns=["longitude", "latitude", "DOY"]).assign(cover=rng.random(n))
    return X, (rng.random(n) < expit(3 * X["cover"] - 2) * (X["longitude"] > 5)).astype(int).values


@pytest.mark.parametrize(("spatial", "temporal"), [(5, 4), (3, 10)])
def test_blocks_are_those_of_st_kfold(spatial, temporal):
    """With a fold for each block, it does not matter that ours are dealt in another way."""
    X, _ = sightings(0, 500)
    n_blocks = space_time_blocks(X.iloc[:, :3].to_numpy(), spatial, temporal, None).max() + 1
    options = {"Spatio_blocks_count": spatial, "Temporal_blocks_count": temporal}
    ours, theirs = (
        sorted(list(rows) for _, rows in cv(n_splits=int(n_blocks), **options).split(X))
        for cv in (model_selection.ST_KFold, ST_KFold)
    )
    assert ours == theirs


@pytest.mark.parametrize("lazy", [False, True])
def test_stixels_hold_the_rows_that_stemflow_trained_them_on(lazy, tmp_path):
    X, y = sightings(0)
    base = CrossValidatedCalibratedClassifier(LogisticRegression())
    model = AdaSTEMClassifier(base, lazy_loading=lazy, lazy_loading_dir=str(tmp_path / "m"), **GRID)
    scores = stixel_calibration_diagnostics(model.fit(X, y), X, y, pred=y / 2)["scores"]
    stixels = scores[scores["level"] == "stixel"]
    assert set(stixels["group"] + "_model") == set(model.model_dict)
    dummies, mapped = (stixels[stixels["status"] == name] for name in ("dummy", "calibrated"))
    assert len(dummies) > 2
    assert len(mapped) > 2
    assert (dummies["detections"] == 0).all()
    assert mapped["n_total"].tolist() == mapped["training_n"].tolist()
    assert mapped["detections"].tolist() == mapped["training_detections"].tolist()
    theta = model.model_dict[mapped["group"].iloc[0] + "_model"].calibrator_.theta_
    assert mapped[["map_a", "map_b", "map_c"]].iloc[0].tolist() == pytest.approx(theta)


def test_a_plain_model_predicts_for_itself_and_is_never_training_supported():
    model = AdaSTEMClassifier(LogisticRegression(), **GRID).fit(*sightings(0))
    X, y = sightings(1)
    scores = stixel_calibration_diagnostics(model, X, y)["scores"]
    assert scores.loc[0, "Brier"] == pytest.approx(
        np.nanmean((model.predict_proba(X)[:, 1] - y) ** 2)
    )
    stixels = scores[scores["level"] == "stixel"]
    assert set(stixels["status"]) == {"dummy", "fitted"}
    assert not stixels["training_supported"].any()
