import logging
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import skops.io
from scipy import stats
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, ParameterSampler, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from xgboost import XGBClassifier

from stemflow_ext.calibration import CrossValidatedCalibratedClassifier, SpatioTemporalKFold
from stemflow_ext.tuning import SelfTuningClassifier, SelfTuningRegressor, local_beta_xgboost

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(250, 4)), columns=["longitude", "latitude", "forest", "effort"])
X["DOY"] = rng.integers(100, 150, 250)
y = (rng.random(250) < expit(X["forest"] - 1)).astype(int).to_numpy()
PLAIN = X[["forest", "effort"]]
LOGISTIC = LogisticRegression(tol=1e-10)
SEARCHES = ["random", "optuna"]
SMALL = {"n_estimators": 8, "tuning_n_estimators": 4}


@pytest.fixture
def recorder():
    """A classifier that logs every fit and prediction of all its clones."""

    class Recorder(ClassifierMixin, BaseEstimator):
        calls = []  # noqa: RUF012

        def __init__(self, guess=0.5, trees=100):
            self.guess = guess
            self.trees = trees

        def fit(self, X, y, sample_weight=None):
            self.calls.append(("fit", self, X, sample_weight))
            self.classes_ = np.array([0, 1])
            return self

        def predict_proba(self, X):
            self.calls.append(("predict", self, X, None))
            return np.tile([1 - self.guess, self.guess], (len(X), 1))

    return Recorder()


@pytest.mark.parametrize("search", SEARCHES)
def test_calibration_labels_never_reach_tuning(recorder, search):
    tuner = SelfTuningClassifier(
        recorder, {"guess": [0.2, 0.3, 0.6]}, cv=SpatioTemporalKFold(2), search=search
    )
    model = CrossValidatedCalibratedClassifier(tuner, cv=SpatioTemporalKFold()).fit(X, y)
    calls = iter(recorder.calls)
    for fold, (train, held) in zip(model.fold_models_, model.cv_.split(X, y), strict=True):
        searched = set()
        for _, estimator, rows, _ in calls:
            assert rows.columns.tolist() == ["forest", "effort", "DOY"]
            if estimator is fold.estimator_:
                assert set(rows.index) == set(train)
                break
            searched |= set(rows.index)
        assert searched == set(train)
        kind, _, rows, _ = next(calls)
        assert (kind, set(rows.index)) == ("predict", set(held))
    assert not list(calls)


def test_loss_is_pooled_over_unequal_folds_by_weight():
    weights = np.linspace(1, 5, 250)
    folds = [(np.arange(50, 250), np.arange(50)), (np.arange(50), np.arange(50, 250))]
    model = SelfTuningClassifier(LOGISTIC, {"C": [1e-4, 1]}, cv=folds).fit(PLAIN, y, weights)
    for trial in model.trials_:
        candidate = clone(LOGISTIC).set_params(**trial["params"])
        p = cross_val_predict(
            candidate, PLAIN, y, cv=folds, method="predict_proba", params={"sample_weight": weights}
        )
        assert trial["loss"] == pytest.approx(log_loss(y, p, sample_weight=weights))
    assert model.best_score_ == min(trial["loss"] for trial in model.trials_)
    refitted = clone(LOGISTIC).set_params(**model.best_params_).fit(PLAIN, y, weights)
    assert model.predict_proba(PLAIN) == pytest.approx(refitted.predict_proba(PLAIN))


def test_regressor_searches_by_squared_error_even_for_a_rare_binary_target():
    target = 1.0 * (np.arange(250) == 3)
    model = SelfTuningRegressor(Ridge(), {"alpha": [7]}, cv=SpatioTemporalKFold()).fit(X, target)
    predicted = cross_val_predict(Ridge(7), X[model.features_], target, cv=list(model.cv_.split(X)))
    assert model.status_ == "tuned"
    assert model.best_score_ == pytest.approx(np.mean((predicted - target) ** 2))


def test_random_search_tries_what_scikit_learns_sampler_draws(recorder):
    space = {"guess": stats.uniform(0.1, 0.8), "trees": [1, 2, 3]}
    model = SelfTuningClassifier(recorder, space, n_trials=5).fit(PLAIN, y)
    drawn = list(ParameterSampler(space, 5, random_state=42))
    assert [trial["params"] for trial in model.trials_] == drawn


def test_optuna_starts_from_the_current_settings_and_fits_no_candidate_twice(recorder):
    model = SelfTuningClassifier(recorder, {"guess": [0.3, 0.5]}, n_trials=8, search="optuna")
    model.fit(PLAIN, y)
    assert model.trials_[0]["params"] == {"guess": 0.5}
    assert (len(model.trials_), model.best_params_) == (8, {"guess": 0.3})
    assert sum(kind == "fit" for kind, *_ in recorder.calls) == 2 * 3 + 1


@pytest.mark.parametrize("search", SEARCHES)
def test_distributions_and_estimators_can_be_choices(search):
    choices = [LogisticRegression(C=1e-6), GaussianNB()]
    tuner = SelfTuningClassifier(Pipeline([("last", LOGISTIC)]), {"last": choices}, search=search)
    assert tuner.set_params(n_trials=8).fit(PLAIN, y).best_params_["last"] is choices[1]
    assert not hasattr(choices[1], "classes_")
    space = {"C": stats.loguniform(0.1, 10), "max_iter": stats.randint(50, 60)}
    for trial in SelfTuningClassifier(LOGISTIC, space, search=search).fit(PLAIN, y).trials_:
        assert 0.1 <= trial["params"]["C"] <= 10
        assert trial["params"]["max_iter"] in range(50, 60)


def test_search_settings_apply_to_the_search_alone(recorder):
    tuner = SelfTuningClassifier(recorder, {"guess": [0.3]}, search_estimator_params={"trees": 40})
    tuner.fit(PLAIN, y)
    fitted = [estimator.trees for kind, estimator, *_ in recorder.calls if kind == "fit"]
    assert fitted == [40, 40, 40, 100]


@pytest.mark.parametrize("cv", [None, SpatioTemporalKFold(2)])
def test_too_few_events_skip_the_search(recorder, cv):
    model = SelfTuningClassifier(recorder, {"guess": [0.1]}, cv=cv).fit(X, y)
    model.fit(X, np.arange(250) == 3)
    assert model.status_ == "insufficient_nested_class_support"
    assert (model.best_params_, model.trials_, model.estimator_.guess) == ({}, [], 0.5)
    assert not hasattr(model, "best_score_")


@pytest.fixture
def optuna_log():
    records = []
    handler = logging.Handler()
    handler.emit = records.append
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(logging.INFO)
    logging.getLogger("optuna").addHandler(handler)
    yield records
    logging.getLogger("optuna").removeHandler(handler)
    optuna.logging.set_verbosity(before)


def test_optuna_is_quiet_and_gets_its_level_back_after_threads_and_failures(optuna_log):
    tuner = SelfTuningClassifier(LOGISTIC, {"C": [0.1, 1, 10]}, search="optuna")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: clone(tuner).fit(PLAIN, y), range(4)))
    assert optuna_log == []
    with pytest.raises(ValueError, match="'C' parameter"):
        tuner.set_params(param_distributions={"C": [-1]}).fit(PLAIN, y)
    assert optuna.logging.get_verbosity() == logging.INFO


def test_verbose_search_logs_each_trial(optuna_log):
    optuna.logging.set_verbosity(logging.ERROR)
    SelfTuningClassifier(LOGISTIC, {"C": [1, 2]}, search="optuna", verbose=True).fit(PLAIN, y)
    assert sum("finished with value" in record.getMessage() for record in optuna_log) == 4
    assert optuna.logging.get_verbosity() == logging.ERROR


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"search": "grid"}, "'random' or 'optuna'"),
        ({"n_trials": 0}, "n_trials"),
        ({"param_distributions": {"C": 1}}, "list of choices"),
        ({"param_distributions": {"C": []}}, "list of choices"),
        ({"param_distributions": [{"C": [1]}, {"C": [2]}], "search": "optuna"}, "one dict"),
        ({"search_estimator_params": {"C": 2}}, "both searched"),
    ],
)
def test_bad_search_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SelfTuningClassifier(LOGISTIC, {"C": [1]}).set_params(**settings).fit(PLAIN, y)


def test_trials_that_share_a_matrix_score_as_separate_xgboost_fits_do():
    space = {"max_depth": [1, 3], "max_bin": [4, 64]}
    trees = XGBClassifier(n_estimators=5, n_jobs=1)
    for trial in SelfTuningClassifier(trees, space, cv=KFold(2)).fit(PLAIN, y).trials_:
        candidate = clone(trees).set_params(**trial["params"])
        p = cross_val_predict(candidate, PLAIN, y, cv=KFold(2), method="predict_proba")
        assert trial["loss"] == pytest.approx(log_loss(y, p[:, 1]), rel=1e-6)


@pytest.mark.parametrize("tuning", [True, False])
def test_recipe_matches_the_same_steps_written_plainly(tuning, optuna_log):
    plain = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "plain_recipe.py"))
    expected = plain["PlainRecipe"](tuning=tuning, max_bin=64).fit(X, y)
    model = local_beta_xgboost(tuning=tuning).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(expected.predict_proba(X), abs=1e-4)
    statuses = {fold["estimator_status"] for fold in model.fold_support_}
    assert statuses == {"tuned" if tuning else "fitted"}


def test_recipe_forwards_its_settings_to_both_stages():
    model = local_beta_xgboost(
        n_splits=4, tuning_n_splits=3, Spatio_blocks_count=7, random_state=1, ridge=5, **SMALL
    )
    inner = model.estimator.cv
    assert (model.cv.Spatio_blocks_count, inner.Spatio_blocks_count) == (7, 7)
    assert (model.cv.random_state, inner.random_state, inner.n_splits) == (1, 18, 3)
    assert model.fit(X, y).calibrator_.ridge == 5
    trees = [fold.estimator_.get_booster().num_boosted_rounds() for fold in model.fold_models_]
    assert trees == [8] * 4


@pytest.mark.parametrize("search", SEARCHES)
def test_recipe_without_a_seed_leaves_numpys_generator_alone(search):
    before = np.random.get_state()[1:3]
    model = local_beta_xgboost(random_state=None, search=search, **SMALL).fit(X, y)
    assert model.status_ == "calibrated"
    np.testing.assert_equal(np.random.get_state()[1:3], before)


def test_recipe_takes_gaps_nullable_and_categorical_columns():
    gappy = X.assign(forest=X["forest"].mask(X["effort"] > 1))
    expected = local_beta_xgboost(**SMALL).fit(gappy, y).predict_proba(gappy)
    nullable = gappy.convert_dtypes()
    assert (local_beta_xgboost(**SMALL).fit(nullable, y).predict_proba(nullable) == expected).all()
    telling = X.assign(habitat=pd.Categorical(np.where(y, "wood", "field")))
    assert local_beta_xgboost(**SMALL).fit(telling, y).score(telling, y) == 1


def test_recipe_is_saved_without_pickle():
    model = local_beta_xgboost(**SMALL).fit(X, y)
    saved = skops.io.dumps(model)
    types = skops.io.get_untrusted_types(data=saved)
    assert not [name for name in types if not name.startswith(("stemflow_ext.", "xgboost.sklearn"))]
    assert (skops.io.loads(saved, trusted=types).predict_proba(X) == model.predict_proba(X)).all()


@pytest.mark.parametrize("name", ["n_splits", "tuning_n_splits"])
@pytest.mark.parametrize("count", [True, 1, 2.0])
def test_both_fold_counts_are_checked_even_without_tuning(name, count):
    with pytest.raises(ValueError, match=f"^{name} must be an integer of at least 2"):
        local_beta_xgboost(tuning=False, **{name: count})


@pytest.mark.parametrize("module", ["xgboost", "optuna"])
def test_a_missing_extra_is_named(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"calibration-course\[tuning\]"):
        local_beta_xgboost().fit(X, y)
