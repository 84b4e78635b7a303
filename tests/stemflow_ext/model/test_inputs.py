import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from stemflow_ext.model import AdaSTEMRegressor, LowCoverageWarning


@pytest.mark.parametrize(
    "index",
    [
        lambda n: [f"row {i}" for i in range(n, 0, -1)],
        lambda n: np.zeros(n, dtype=int),
        lambda n: pd.date_range("2020", periods=n),
        lambda n: pd.MultiIndex.from_arrays([np.arange(n) % 3, np.arange(n)]),
    ],
)
def test_any_index_gives_the_same_answers(index, small, recorder, train):
    expected = small(recorder()).fit(*train).predict_proba(train[0])
    X, y = (part.set_axis(index(len(part))) for part in train)
    np.testing.assert_array_equal(small(recorder()).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize(
    "form",
    [
        list,
        pd.Series.to_frame,
        lambda y: y.to_numpy()[:, None],
        lambda y: y.astype("boolean"),
        lambda y: y.astype("Int64"),
        lambda y: y.astype(float),
        lambda y: 2 * y - 1,
        lambda y: y.map({0: "absent", 1: "present"}),
        lambda y: y.map({0: "absent", 1: "present"}).astype("category"),
    ],
)
def test_any_form_of_two_labels(form, tiny, recorder, train):
    X, y = train
    expected = tiny(recorder()).fit(X, y)
    model = tiny(recorder()).fit(X, form(y))
    p = model.predict_proba(X)[:, 1]
    np.testing.assert_array_equal(p, expected.predict_proba(X)[:, 1])
    assert model.score(X, form(y)) == expected.score(X, y) == expected.score(X, y == 1)
    labels = model.predict(X, cls_threshold=0.3)
    assert set(labels[p >= 0.3]) == {model.classes_[1]}
    assert set(labels[p < 0.3]) == {model.classes_[0]}


def test_columns_are_picked_by_name_and_rows_keep_their_order(small, recorder, train):
    X, y = train
    model = small(recorder()).fit(X, y)
    turned = X.iloc[::-1, ::-1].assign(seen_on=pd.Timestamp("2020"))
    np.testing.assert_allclose(model.predict_proba(turned)[::-1], model.predict_proba(X))


def test_categories_nullable_columns_and_gaps_reach_xgboost(tiny, train):
    xgboost = pytest.importorskip("xgboost")
    X = train[0]
    habitat = np.where(X["rain"] > 0, "marsh", "wood")
    X = X.drop(columns="rain").assign(
        habitat=pd.Categorical(habitat, categories=["wood", "marsh"]),
        protocol=np.where(X["effort"] > 0, "walk", None),
        observers=pd.array([1, 2, None] * 500, dtype="Int64"),
        complete=pd.array([True, None, False] * 500, dtype="boolean"),
        effort=X["effort"].mask(X["effort"] > 1),
    )
    base = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)
    model = tiny(base).fit(X, habitat == "marsh")
    assert model.score(X, habitat == "marsh") > 0.8
    # Other codes for the same categories, and a category that training never saw.
    recoded = X.assign(habitat=pd.Categorical(habitat), protocol=X["protocol"].fillna("new"))
    np.testing.assert_array_equal(model.predict_proba(recoded), model.predict_proba(X))


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_any_data_frame_is_read_by_name(library, small, recorder, train, held_out):
    module = pytest.importorskip(library)
    make = module.DataFrame if library == "polars" else module.table
    X, y = train
    expected = small(recorder()).fit(X, y)
    model = small(recorder()).fit(make(X.to_dict("list")), make({"y": y.to_numpy()}))
    turned = make(held_out[0].iloc[:, ::-1].to_dict("list"))
    np.testing.assert_array_equal(model.predict_proba(turned), expected.predict_proba(held_out[0]))
    np.testing.assert_array_equal(model.support(turned), expected.support(held_out[0]))
    pd.testing.assert_frame_equal(
        model.calibration_diagnostics(turned, held_out[1])["scores"],
        expected.calibration_diagnostics(*held_out)["scores"],
    )
    with pytest.raises(ValueError, match="may be misaligned"):
        model.fit(make(X.to_dict("list")), y.sample(frac=1, random_state=0))


SPELLINGS = [
    lambda codes: codes.astype(str),
    lambda codes: codes.astype(str).astype("category"),
    lambda codes: codes.map("{:02}".format),
    lambda codes: codes.astype("category"),
]


@pytest.mark.parametrize("trained", SPELLINGS)
@pytest.mark.parametrize("asked", [pd.Series.copy, lambda codes: codes.astype(float), SPELLINGS[3]])
def test_a_category_code_is_the_same_as_text_or_number(trained, asked, tiny, train):
    X = train[0].iloc[:, :3]
    codes = pd.Series(np.arange(len(X)) % 3 + 8)
    base = make_pipeline(make_column_transformer((OneHotEncoder(), ["cover"])), BernoulliNB())
    model = tiny(base, grid_len_lower_threshold=99, grid_len_upper_threshold=99)
    model.fit(X.assign(cover=trained(codes)), codes == 9)
    assert model.score(X.assign(cover=asked(codes)), codes == 9) > 0.95
    assert model.score(X.assign(cover=trained(codes).astype(str)), codes == 9) > 0.95


@pytest.mark.parametrize(
    ("trained", "asked"),
    [(["marsh", "wood"], [0, 1]), (["1", "01"], [1, 1]), ([1, 2], ["marsh", "wood"])],
)
def test_categories_that_cannot_be_matched_are_refused(trained, asked, small, recorder, train):
    X, y = train
    model = small(recorder()).fit(X.assign(cover=pd.Categorical(trained * 750)), y)
    with pytest.raises(ValueError, match=r"'cover' holds values such as.*Code it as it was"):
        model.predict(X.assign(cover=asked * 750))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda w: {"sample_weight": -w}, "must not be negative"),
        (lambda w: {"sample_weight": 0 * w}, "all zero"),
        (lambda w: {"sample_weight": w[::-1]}, "X and sample_weight are misaligned"),
        (lambda w: {"groups": w[1:]}, "1,500 rows but groups has 1,499"),
        (lambda w: {"groups": w.shift()}, "groups is missing in 1 rows"),
    ],
)
def test_bad_weights_and_groups_are_refused_by_name(spoil, message, small, recorder, train):
    with pytest.raises(ValueError, match=message):
        small(recorder()).fit(*train, **spoil(train[0]["DOY"]))


def test_a_plain_xgboost_model_predicts_as_if_fitted_by_hand(tiny, train):
    xgboost = pytest.importorskip("xgboost")

    class AsGiven(xgboost.XGBClassifier):
        """A subclass is not adapted."""

    X, y = train
    settings = {"n_estimators": 5, "subsample": 0.7, "random_state": 3, "n_jobs": 1}
    fast, plain = (
        tiny(kind(**settings), sample_weights_for_classifier=True).fit(X, y).predict_proba(X)
        for kind in (xgboost.XGBClassifier, AsGiven)
    )
    np.testing.assert_array_equal(fast, plain)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.drop(columns="DOY"), y), r"lacks the columns \['DOY'\].*Temporal1"),
        (lambda X, y: (X.assign(latitude=X["latitude"].shift()), y), "'latitude' is missing"),
        (lambda X, y: (X.assign(longitude=np.inf), y), "'longitude' is missing or infinite"),
        (lambda X, y: (X.assign(longitude="12 W"), y), "'longitude' must hold numbers"),
        (lambda X, y: (X.assign(latitude=X["latitude"] * 1e12), y), "placeholder coordinates"),
        (lambda X, y: (X.assign(DOY=pd.Timestamp("2020")), y), "'DOY' holds datetime.*dayofyear"),
        (lambda X, y: (X.assign(date=pd.Timestamp("2020")), y), "'date' holds datetime"),
        (lambda X, y: (X.assign(mixed=[1, "a"] * 750), y), "'mixed' holds object"),
        (lambda X, y: (X.join(X["rain"].rename("r")).rename(columns={"r": "rain"}), y), "'rain'"),
        (lambda X, y: (X.head(0), y.head(0)), "no rows"),
        (lambda X, y: (X, y[::-1]), "misaligned: their indexes differ"),
        (lambda X, y: (X, y[1:]), "1,500 rows but y has 1,499"),
        (lambda X, y: (X, y.shift()), "y is missing in 1 rows"),
        (lambda X, y: (X, X["DOY"]), "90 labels"),
        (lambda X, y: (X, X[["DOY", "rain"]]), "one column"),
    ],
)
def test_bad_data_is_refused_by_name(spoil, message, small, recorder, train):
    with pytest.raises(ValueError, match=message):
        small(recorder()).fit(*spoil(*train))


@pytest.mark.parametrize(
    "setting",
    [
        {"min_ensemble_required": 3},
        {"ensemble_fold": 2.5},
        {"grid_len_lower_threshold": 0},
        {"grid_len_lower_threshold": 30},
        {"temporal_step": -1},
        {"temporal_step": 1e-9},
        {"temporal_end": 0},
        {"temporal_period": 12},
        {"temporal_bin_start_jitter": "random"},
        {"Spatio2": "longitude"},
        {"task": "hurdle"},
        {"n_jobs": 0},
        {"max_mem": "lots"},
    ],
)
def test_bad_settings_are_refused_by_name(setting, small, recorder, train):
    with pytest.raises(ValueError, match=next(iter(setting))):
        small(recorder(), **setting).fit(*train)


@pytest.mark.parametrize(
    "option",
    [
        {"training_data_backend": "disk"},
        {"inner_max_num_threads": 0},
        {"persist_prediction_state": "no"},
    ],
)
def test_bad_options_are_refused_by_name(option, small, recorder, train):
    with pytest.raises(ValueError, match=next(iter(option))):
        small(recorder()).fit(*train, **option)


def test_other_misuse_is_refused(small, recorder, train):
    X, y = train
    with pytest.raises(TypeError, match="must be a DataFrame"):
        small(recorder()).fit(X.to_numpy(), y)
    with pytest.raises(TypeError, match="base_model must be an estimator"):
        small(recorder).fit(X, y)
    with pytest.raises(ValueError, match="finite numbers"):
        small(recorder(), AdaSTEMRegressor).fit(X, y.astype(str))
    model = small(recorder()).fit(X, y)
    with pytest.raises(ValueError, match=r"lacks the columns \['rain'\]"):
        model.predict(X.drop(columns="rain"))
    with pytest.raises(ValueError, match="aggregation"):
        model.predict(X, aggregation="mode")
    with pytest.raises(ValueError, match="Use predict_proba"):
        model.predict(X, return_by_separate_ensembles=True)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"temporal_end": 10, "temporal_bin_interval": 20, "temporal_step": 5}, "temporal_end=10"),
        ({"temporal_bin_interval": 9, "points_lower_threshold": 5}, "Shorten the step"),
        ({"points_lower_threshold": 270}, "Lower points_lower_threshold"),
        ({"stixel_training_size_threshold": 270}, "Lower stixel_training_size_threshold"),
        (
            {"points_lower_threshold": 230, "ensemble_fold": 8, "min_ensemble_required": 8},
            "min_ensemble_required=8",
        ),
    ],
)
def test_low_coverage_names_the_setting_to_change(settings, advice, small, recorder, train):
    with pytest.warns(LowCoverageWarning, match=advice):
        model = small(recorder(), **{"min_ensemble_required": 2} | settings).fit(*train)
    assert model.coverage_ == np.isfinite(model.predict_proba(train[0])).mean() < 0.5


def test_coordinates_in_metres_are_refused_with_advice(small, recorder, train):
    X, y = train
    X[["longitude", "latitude"]] *= 100_000
    with pytest.raises(ValueError, match=r"No stixel.*grid_len_upper_threshold=25.*units"):
        small(recorder()).fit(X, y)
