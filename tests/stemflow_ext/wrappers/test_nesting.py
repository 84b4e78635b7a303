"""Columns that a nested wrapper's folds need must reach no other part of the model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from stemflow_ext.calibration import CrossValidatedCalibratedClassifier as Calibrated
from stemflow_ext.calibration import SpatioTemporalKFold
from stemflow_ext.model import STEMClassifier
from stemflow_ext.tuning import SelfTuningClassifier

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(1, 9, (300, 4)), columns=["longitude", "latitude", "DOY", "forest"])
y = (X["longitude"] > 5).to_numpy()  # Only a leak can predict this.
BLOCKED, TREE = (
    Calibrated(GaussianNB(), cv=SpatioTemporalKFold()),
    DecisionTreeClassifier(max_depth=1),
)
PARTS = [("calibrated", BLOCKED), ("tree", TREE)]
CONTAINERS = {
    "vote": VotingClassifier(PARTS, voting="soft"),
    "stack": StackingClassifier(PARTS, GaussianNB(), cv=2, passthrough=True),
    "pipeline": make_pipeline(PCA(2), BLOCKED),
    "search": GridSearchCV(VotingClassifier(PARTS, voting="soft"), {"tree__max_depth": [1]}, cv=2),
}


def ensemble(base):
    return STEMClassifier(
        base,
        ensemble_fold=1,
        min_ensemble_required=1,
        grid_len=300,
        temporal_end=20,
        temporal_step=400,
        temporal_bin_interval=400,
        temporal_bin_start_jitter=0,
        sample_weights_for_classifier=False,
        random_state=0,
    )


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("outer", [ensemble, lambda model: Calibrated(model, cv=BLOCKED.cv)])
def test_coordinates_are_no_predictors_of_the_other_parts(outer, container):
    model = outer(container).fit(X, y)
    P = model.predict_proba(X)
    assert np.isfinite(P).all()
    assert abs(P[y, 1].mean() - P[~y, 1].mean()) < 0.1


def test_such_an_ensemble_is_saved_whole(tmp_path):
    model = ensemble(CONTAINERS["vote"]).fit(X, y)
    model.save(tmp_path / "model.zip")
    loaded = STEMClassifier.load(tmp_path / "model.zip")
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()


def test_folds_after_a_scaler_use_the_true_coordinates():
    rows = [(np.arange(200), np.arange(200, 300))]
    piped = make_pipeline(StandardScaler(), BLOCKED)
    model = Calibrated(piped, cv=rows, exclude_features=["longitude", "latitude"]).fit(X, y)
    inner = model.fold_models_[0][-1]
    assert inner.cv_.fold_support_ == BLOCKED.fit(X[:200], y[:200]).cv_.fold_support_
    assert inner.features_ == ["DOY", "forest"]


def test_coordinates_in_the_index_serve_the_folds_alone():
    vote = VotingClassifier(PARTS, voting="soft").fit(X.set_index(["longitude", "latitude"]), y)
    assert vote.named_estimators_["tree"].feature_names_in_.tolist() == ["DOY", "forest"]
    assert vote.named_estimators_["calibrated"].status_ == "calibrated"


def test_a_search_over_inner_exclusions_keeps_the_outer_ones():
    space = {"exclude_features": [["DOY"]]}
    tuner = SelfTuningClassifier(Calibrated(TREE), space, exclude_features=["longitude"])
    assert tuner.fit(X, y).estimator_.features_ == ["latitude", "forest"]


def test_too_few_groups_are_an_error_only_for_the_whole_table():
    sites, tuner = np.arange(300) % 3, SelfTuningClassifier(TREE, {}, cv=GroupKFold(4))
    with pytest.raises(ValueError, match="number of groups"):
        tuner.fit(X, y, groups=sites)
    model = Calibrated(tuner, cv=GroupKFold(3)).fit(X, y, groups=sites)
    assert model.fold_models_[0].status_ == "insufficient_nested_class_support"
