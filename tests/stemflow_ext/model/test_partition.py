import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor

from stemflow_ext.model import AdaSTEMClassifier, AdaSTEMRegressor, STEMClassifier, STEMRegressor

BOUND = "stixel_calibration_point_transformed_{}_bound".format
ONE_WINDOW = {
    "ensemble_fold": 1,
    "min_ensemble_required": 1,
    "temporal_end": 2,
    "temporal_bin_start_jitter": 0,
    "spatio_bin_jitter_magnitude": 0,
}


def frame(x, y, time=1):
    return pd.DataFrame({"longitude": x, "latitude": y, "DOY": time})


def inside(table, X):
    """(stixels, rows), worked out from the published table alone."""
    column = {name: values.to_numpy()[:, None] for name, values in table.items()}
    x, y, time = X[["longitude", "latitude", "DOY"]].to_numpy().T
    cos, sin = np.cos(np.radians(column["rotation"])), np.sin(np.radians(column["rotation"]))
    u = x * cos + y * sin + column["calibration_point_x_jitter"]
    v = -x * sin + y * cos + column["calibration_point_y_jitter"]
    return (
        (column[BOUND("left")] <= u)
        & (u < column[BOUND("right")])
        & (column[BOUND("lower")] <= v)
        & (v < column[BOUND("upper")])
        & (column["DOY_start"] <= time)
        & (time < column["DOY_end"])
    )


def plain_quadtree(x, y, left, lower, side, smallest, largest, enough):
    """The splitting rules, said recursively."""
    half = side / 2

    def count(a, b, size):
        return int(((a <= x) & (x < a + size) & (b <= y) & (y < b + size)).sum())

    quarters = [(left + i * half, lower + j * half) for j in (0, 1) for i in (0, 1)]
    if half >= smallest and (side > largest or all(count(*q, half) > enough for q in quarters)):
        rules = half, smallest, largest, enough
        return [cell for q in quarters for cell in plain_quadtree(x, y, *q, *rules)]
    held = count(left, lower, side)
    return [(left, lower, side, held)] if held >= enough else []


@given(st.integers(0, 10**6), st.floats(2, 8), st.floats(1, 5), st.integers(1, 30))
def test_cells_follow_the_splitting_rules(seed, smallest, ratio, enough):
    x, y = np.random.default_rng(seed).normal(0, 10, (2, 600))
    table = AdaSTEMClassifier(
        grid_len_lower_threshold=smallest,
        grid_len_upper_threshold=smallest * ratio,
        points_lower_threshold=enough,
        **ONE_WINDOW,
    ).split(frame(x, y))
    side = max(np.ptp(x), np.ptp(y)) * (1 + 1e-9)
    expected = plain_quadtree(x, y, x.min(), y.min(), side, smallest, smallest * ratio, enough)
    found = table[[BOUND("left"), BOUND("lower"), "stixel_width", "stixel_checklist_count"]]
    np.testing.assert_allclose(found, np.reshape(expected, (-1, 4)), atol=1e-6)


@pytest.mark.parametrize("kind", [AdaSTEMClassifier, STEMClassifier])
def test_table_membership_and_training_rows_agree(kind, small, recorder, train):
    X, y = train
    model = small(recorder(), kind).fit(X, y)
    table = model.ensemble_df
    holds = inside(table, X)
    stixels, rows = np.hstack(list(model.stixel_membership(X)))
    np.testing.assert_array_equal([stixels, rows], np.nonzero(holds))
    assert table["stixel_checklist_count"].tolist() == holds.sum(axis=1).tolist()
    assert table["training_detections"].tolist() == (holds @ y).tolist()
    for name, held in zip(table["unique_stixel_id"], holds, strict=True):
        seen = model.model_dict[f"{name}_model"].X_
        pd.testing.assert_frame_equal(seen, X.loc[held, ["DOY", "rain", "effort"]].astype(float))


@pytest.mark.parametrize("kind", [AdaSTEMRegressor, STEMRegressor])
@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(-50, 50)), min_size=1), st.booleans())
def test_no_row_is_lost_on_an_edge_or_at_a_single_place(kind, places, jitter):
    X = frame(*np.transpose(places))
    settings = ONE_WINDOW | {"ensemble_fold": 3, "spatio_bin_jitter_magnitude": 7 * jitter}
    table = kind(points_lower_threshold=1, random_state=0, **settings).split(X)
    assert table.groupby("ensemble_index")["stixel_checklist_count"].sum().tolist() == [len(X)] * 3


@pytest.mark.parametrize("kind", [AdaSTEMClassifier, STEMClassifier])
def test_the_offset_moves_the_grid_lines(kind, train):
    settings = ONE_WINDOW | {"spatio_bin_jitter_magnitude": "adaptive"}
    tables = [kind(random_state=seed, **settings).split(train[0]) for seed in range(5)]
    edges = [(t[BOUND("lower")] - t["calibration_point_y_jitter"]).min() for t in tables]
    assert np.ptp(edges) > 0.5


@pytest.mark.parametrize("width", [12, 18, 34])
@pytest.mark.parametrize("seed", range(3))
def test_the_map_of_a_small_region_has_no_star_at_its_centre(width, seed):
    """If all members split at one place, the map jumps there by half the range of a slope."""
    x, y = np.random.default_rng(seed).uniform(0, width, (2, 2000))
    settings = {"temporal_end": 2, "temporal_bin_start_jitter": 0, "random_state": seed}
    model = AdaSTEMRegressor(DummyRegressor(), **settings).fit(frame(x, y), x / width)
    line = np.linspace(0.1, 0.9, 41) * width
    image = model.predict(frame(*np.reshape(np.meshgrid(line, line), (2, -1)))).reshape(41, 41)
    assert np.abs(image[:, 2:] - image[:, :-2]).max() < 0.3  # The slope alone gives 0.04.


def test_the_offset_forces_no_split_that_sparse_rows_cannot_bear():
    X = frame(*np.random.default_rng(0).uniform(0, 17, (2, 100)))
    table = AdaSTEMClassifier(temporal_end=2, temporal_bin_start_jitter=0, random_state=0).split(X)
    assert table["stixel_checklist_count"].tolist() == [100] * 10


def test_the_offset_prevents_no_split_that_the_rows_allow():
    X = frame(*np.random.default_rng(0).uniform(0, 12, (2, 400)))
    table = AdaSTEMClassifier(temporal_end=2, temporal_bin_start_jitter=0, random_state=0).split(X)
    assert table.groupby("ensemble_index").size().tolist() == [4] * 10


def test_windows_and_angles(train):
    model = STEMClassifier(
        ensemble_fold=3, min_ensemble_required=1, temporal_end=50, temporal_bin_start_jitter=5
    )
    table = model.split(train[0])
    assert sorted(set(table["DOY_start"])) == [-4, 16, 36]
    assert set(table["DOY_end"] - table["DOY_start"]) == {50}
    assert table["rotation"].unique().tolist() == [0, 30, 60]
    assert set(table["stixel_width"]) == {25}
    angles = model.set_params(completely_random_rotation=True).split(train[0])["rotation"]
    assert angles.between(0, 90).all()
    assert not set(angles) & {0, 30, 60}


def test_split_is_the_partition_that_fit_uses(small, recorder, train):
    model = small(recorder())
    table = model.split(train[0])
    pd.testing.assert_frame_equal(table, model.fit(*train).ensemble_df[table.columns])


def test_bootstrap_trains_on_each_drawn_copy(small, recorder, train):
    model = small(recorder(), ensemble_bootstrap=True).fit(*train)
    table = model.ensemble_df
    seen = [stixel.X_ for stixel in model.model_dict.values()]
    assert [len(X) for X in seen] == table["stixel_checklist_count"].tolist()
    assert table["training_n"].equals(table["stixel_checklist_count"])
    assert np.mean([X.index.nunique() / len(X) for X in seen]) == pytest.approx(0.63, abs=0.03)
    assert table["bootstrap_random_state"].nunique() == 2


def test_a_wrapping_year_joins_december_and_january(recorder, train):
    X, y = train
    X["DOY"] = (X["DOY"] - 46) % 366 + 1  # mid-November to mid-February
    settings = {"ensemble_fold": 2, "min_ensemble_required": 2, "random_state": 0}
    plain = AdaSTEMClassifier(recorder(), **settings).fit(X, y)
    wrapped = AdaSTEMClassifier(recorder(), temporal_period=366, **settings).fit(X, y)

    def spans_new_year(model):
        stixels = [stixel for stixel in model.model_dict.values() if hasattr(stixel, "X_")]
        assert all(np.ptp(stixel.X_["DOY"].to_numpy()) < 50 for stixel in stixels)
        return any(np.ptp(X["DOY"].to_numpy()[stixel.X_.index]) > 300 for stixel in stixels)

    assert spans_new_year(wrapped)
    assert not spans_new_year(plain)
    next_year = X.assign(DOY=X["DOY"] + 366)
    np.testing.assert_array_equal(wrapped.predict_proba(next_year), wrapped.predict_proba(X))
    assert wrapped.coverage_ > 0.95


def test_small_cells_are_listed_on_request_but_never_trained(small, recorder, train):
    kept = small(recorder(), plot_empty=True).fit(*train)
    table = kept.ensemble_df
    assert (table["has_model"] == (table["stixel_checklist_count"] >= 30)).all()
    assert set(table.loc[~table["has_model"], "status"]) == {"too_few_rows"}
    expected = small(recorder()).fit(*train).predict_proba(train[0])
    np.testing.assert_array_equal(kept.predict_proba(train[0]), expected)
    stricter = small(recorder(), stixel_training_size_threshold=100).fit(*train).ensemble_df
    assert (stricter["has_model"] == (stricter["stixel_checklist_count"] >= 100)).all()
