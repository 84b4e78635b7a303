"""What a script written for stemflow does, once its imports are changed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from stemflow_ext.calibration import CrossValidatedCalibratedClassifier, space_time_blocks
from stemflow_ext.model.AdaSTEM import AdaSTEM, AdaSTEMRegressor
from stemflow_ext.model.Hurdle import Hurdle
from stemflow_ext.model_selection import ST_CV, ST_KFold, ST_train_test_split

PLACE = ["longitude", "latitude", "DOY"]


def test_from_a_split_to_the_scores_of_a_hurdle(small, train):
    xgboost = pytest.importorskip("xgboost")
    X, y = train[0], train[1] * np.exp(train[0]["effort"] / 2).round(1)
    X_train, X_test, y_train, y_test = ST_train_test_split(X, y, test_size=0.3, random_state=42)
    trees = {"tree_method": "hist", "verbosity": 0, "n_jobs": 1, "n_estimators": 8, "max_depth": 2}
    base = Hurdle(
        classifier=xgboost.XGBClassifier(**trees), regressor=xgboost.XGBRegressor(**trees)
    )
    model = small(base, AdaSTEMRegressor, save_gridding_plot=True)
    model = model.fit(X_train.reset_index(drop=True), y_train)
    plt.close(model.gridding_plot.figure)
    scores = AdaSTEM.eval_STEM_res("hurdle", y_test, model.predict(X_test))
    assert scores["AUC"] > 0.7
    assert np.isfinite(list(scores.values())).sum() == 12


def test_scores_by_hand():
    y, predicted = [0, 0, 1, 3, 5], [0, 0.5, 0, 4, np.nan]
    scores = AdaSTEM.eval_STEM_res("hurdle", y, predicted)
    by_hand = {"AUC": 2.5 / 4, "kappa": 0, "f1": 0.5, "MAE": 2.5 / 4, "R2": 1 - 2.25 / 6}
    assert {name: scores[name] for name in by_hand} == pytest.approx(by_hand)
    assert np.isnan(AdaSTEM.eval_STEM_res("regression", y, predicted)["AUC"])
    assert np.isnan(AdaSTEM.eval_STEM_res("classification", y, predicted)["MAE"])
    nothing_seen = AdaSTEM.eval_STEM_res("hurdle", [0, 0], [1, 1])
    assert [name for name, score in nothing_seen.items() if np.isfinite(score)] == ["MAE", "MSE"]
    with pytest.raises(ValueError, match="task must be"):
        AdaSTEM.eval_STEM_res("counts", y, predicted)


@given(st.integers(0, 99), st.integers(3, 8), st.floats(0.2, 0.8))
def test_a_split_holds_out_a_share_of_whole_blocks(seed, cuts, share):
    X = pd.DataFrame(np.random.default_rng(seed).uniform(0, 500, (200, 3)), columns=PLACE)
    block = space_time_blocks(X.to_numpy(), cuts, cuts, None)
    X_train, X_test, train, test = ST_train_test_split(X, block, *PLACE, cuts, cuts, share, seed)
    assert len(set(test)) == int(len(set(block)) * share)
    assert not set(train) & set(test)
    assert sorted([*X_train.index, *X_test.index]) == X.index.tolist()
    assert test.tolist() == block[X_test.index].tolist()


def test_folds_test_every_row_once(train):
    X, y = train
    splits = list(ST_CV(X, y.to_frame(), random_state=0, CV=4))
    tested = [X_test.index.tolist() for _, X_test, _, _ in splits]
    assert sorted(np.concatenate(tested)) == X.index.tolist()
    assert tested == [rows.tolist() for _, rows in ST_KFold(random_state=0, n_splits=4).split(X)]
    assert all(y_test.index.equals(X_test.index) for _, X_test, _, y_test in splits)
    assert len(cross_val_score(GaussianNB(), X, y, cv=ST_KFold(random_state=0))) == 3
    wrapper = CrossValidatedCalibratedClassifier(GaussianNB(), cv=ST_KFold()).fit(X, y)
    assert wrapper.features_ == ["DOY", "rain", "effort"]


def test_a_split_keeps_the_kind_of_frame(train):
    polars = pytest.importorskip("polars")
    X, y = train
    ours = ST_train_test_split(polars.DataFrame(X.to_dict("list")), y.tolist(), random_state=0)
    assert (
        ours[1]["rain"].to_list() == ST_train_test_split(X, y, random_state=0)[1]["rain"].tolist()
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: ST_train_test_split(X, y, test_size=30), "test_size"),
        (lambda X, y: ST_train_test_split(X * 0, y), "1 space-time block"),
        (lambda X, y: ST_train_test_split(X, y[::-1]), "different indexes"),
        (lambda X, y: ST_CV(X, y[1:]), "differ in length"),
        (lambda X, y: ST_CV(X, y, CV=1), "CV must be"),
    ],
)
def test_bad_splits_are_refused(call, message, train):
    with pytest.raises(ValueError, match=message):
        call(*train)
