"""LocalCalibrator, scored on new rows against their true probabilities."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, xlogy
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

from stemflow_ext.calibration import BetaCalibrator, LocalCalibrator
from stemflow_ext.plots import plot_correction

COLUMNS = ["longitude", "latitude", "DOY"]


def table(n, seed, error=lambda rows: 0, **columns):
    """Forecasts `p` whose log odds are short by `error`."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.uniform([0, 0, 1], [30, 30, 366], (n, 3)), columns=COLUMNS)
    rows = rows.assign(p=expit(rng.normal(-0.5, 1, n)), team=rng.choice(list("abcd"), n))
    rows = rows.assign(**columns)
    rows["truth"] = expit(logit(rows["p"]) + error(rows))
    return rows.assign(y=rng.random(n) < rows["truth"])


def waves(rows):
    return 1.5 * np.sin(rows["longitude"] / 4) * np.sin(rows["latitude"] / 4)


def fit(rows, X=None, *, groups=None, sample_weight=None, **options):
    X = rows if X is None else X
    return LocalCalibrator(**options).fit(rows["p"], rows["y"], X, groups, sample_weight)


def loss(rows, p):
    return -np.mean(xlogy(rows["truth"], p) + xlogy(1 - rows["truth"], 1 - p))


def change(local, rows):
    """In log loss, against the global map."""
    plain = loss(rows, local.global_map_.predict(rows["p"]))
    return loss(rows, local.predict(rows["p"], rows)) / plain - 1


def repaired(local, rows):
    """The share of the global map's excess loss that is gone."""
    plain = loss(rows, local.global_map_.predict(rows["p"]))
    return change(local, rows) / (loss(rows, rows["truth"]) / plain - 1)


@pytest.fixture(scope="module")
def rows():
    return table(4000, 0, waves)


@pytest.fixture(scope="module")
def local(rows):
    return fit(rows)


@pytest.mark.parametrize(
    ("error", "named"),
    [
        (waves, "° wide"),
        (lambda rows: 1.5 * np.cos(rows["DOY"] * 2 * np.pi / 366), "in DOY"),
        (lambda rows: 1.5 * (rows["team"] == "a"), "team"),
        (lambda rows: logit(rows["p"]) * np.where(rows["latitude"] > 15, 1.5, -0.8), "° wide"),
    ],
    ids=["place", "season", "group", "slope"],
)
def test_it_repairs_most_of_a_local_error_and_names_it(error, named):
    local = fit(table(6000, 0, error), categories=["team"])
    new = table(4000, 1, error)
    assert repaired(local, new) > 0.7
    assert named in local.scales_.nlargest(1, "gain")["scale"].item()
    assert named in local.summary()
    assert local.gain_ == pytest.approx(-change(local, new), rel=0.35)


def test_far_from_any_evidence_it_gives_the_global_map(local, rows):
    far = pd.DataFrame({"longitude": [-120, 15, np.nan], "latitude": [0, -80, 3], "DOY": 100})
    expected = BetaCalibrator().fit(rows["p"], rows["y"]).predict([0.1, 0.5, 0.9])
    np.testing.assert_allclose(local.predict([0.1, 0.5, 0.9], far), expected)


def test_at_one_place_a_higher_forecast_stays_higher():
    rows = table(4000, 0, lambda rows: logit(rows["p"]) * np.where(rows["latitude"] > 22, -3, 1))
    local, p = fit(rows), np.linspace(0, 1, 101)
    for place in range(15):
        answer = local.predict(p, rows.iloc[[place] * len(p)])
        assert (np.diff(answer) > 0).all()
        assert 0 <= answer[0] < answer[-1] <= 1


def tracks(n, seed):
    """Twenty rows in five days, close together, have one random effect."""
    rng, track, hour = np.random.default_rng(seed), np.arange(n) // 20, np.arange(n) % 20
    start, speed = rng.uniform(0, 30, (2, n))[:, track], rng.normal(0, 0.4, (2, n))[:, track]
    longitude, latitude = start + hour * speed
    day, effect = rng.integers(1, 360, n)[track] + hour // 4, rng.normal(0, 2, n)[track]
    return table(n, seed + 99, lambda _: effect, longitude=longitude, latitude=latitude, DOY=day)


def sites(n, seed, count=40, layout=None):
    rng = np.random.default_rng(seed if layout is None else layout)
    (longitude, latitude), effect = rng.uniform(0, 30, (2, count)), rng.normal(0, 1, count)
    at = np.arange(n) % count
    return table(n, seed + 99, lambda _: effect[at], longitude=longitude[at], latitude=latitude[at])


def years(n, seed, count=6):
    """Each year has a pattern of its own."""
    year = np.arange(n) % count
    east, north = np.random.default_rng(seed).uniform(0, 25, (2, count))[:, year]
    return table(
        n,
        seed + 99,
        lambda rows: waves({"longitude": rows.longitude + east, "latitude": rows.latitude + north}),
        year=year,
    )


@pytest.mark.parametrize(
    ("make", "new"),
    [
        (lambda seed: table(100, seed), table(3000, 50)),
        (lambda seed: table(2000, seed), table(3000, 50)),
        (lambda seed: table(4000, seed, lambda _: -4), table(3000, 50, lambda _: -4)),
        (lambda seed: tracks(2000, seed), tracks(4000, 50)),
        (lambda seed: sites(2000, seed), sites(3000, 50, count=3000)),
        (lambda seed: years(3000, seed), years(3000, 50, count=300)),
    ],
    ids=["tiny", "calibrated", "rare", "tracks", "new sites", "new years"],
)
def test_correlated_rows_are_not_taken_for_a_pattern(make, new):
    assert max(change(fit(make(seed)), new) for seed in range(4)) < 0.005


def neighbourhoods(n, seed, count):
    """Each is two degrees wide, and has a large effect of its own. There is no wider pattern."""
    rng, at = np.random.default_rng(seed), np.arange(n) % count
    longitude, latitude = rng.uniform(0, 30, (2, count))[:, at] + rng.uniform(-1, 1, (2, n))
    effect = rng.normal(0, 1.5, count)[at]
    rows = table(n, seed + 99, lambda _: effect, longitude=longitude, latitude=latitude)
    return rows.drop(columns="DOY")


def test_without_groups_new_neighbourhoods_lose_under_one_percent_on_average():
    """With the weaker shrinkage that groups get, the mean is 1.9% and the worst 6.7%."""
    new = neighbourhoods(3000, 50, count=3000)
    changes = [change(fit(neighbourhoods(500, seed, count=50)), new) for seed in range(20)]
    assert np.mean(changes) < 0.01
    assert max(changes) < 0.04


def test_with_groups_the_mixing_weight_shrinks_less():
    """It is 0.90 here, and would be 0.77 with the shrinkage of a fit without groups."""
    rows = table(1000, 0, waves)
    assert fit(rows, groups=range(1000)).trust_[0] > 0.85


@pytest.mark.parametrize("columns", [COLUMNS, COLUMNS[:2]])
def test_revisited_sites_get_their_own_corrections_once_rows_are_stated_to_be_independent(columns):
    rows = sites(4000, 0, layout=7)
    local = fit(rows, rows[columns], groups=range(4000))
    assert repaired(local, sites(4000, 1, layout=7)) > 0.8
    assert "No groups" not in local.summary()


LEVELS = {"school": 14, "sector": 2, "urban": 2, "job": 5, "origin": 3, "region": 4}


def panel(people, waves, seed, error=lambda rows: 0):
    """Each person has fixed attributes, one of 30 towns, and a large effect of their own."""
    rng, who = np.random.default_rng(seed + 1000), np.repeat(np.arange(people), waves)
    columns = {name: rng.integers(size, size=people)[who] for name, size in LEVELS.items()}
    town = np.random.default_rng(0).uniform(0, 30, (30, 2))[rng.integers(30, size=people)][who]
    columns |= {"longitude": town[:, 0], "latitude": town[:, 1], "wave": rng.permutation(waves)[np.arange(len(who)) % waves]}  # fmt: skip
    effect = rng.normal(0, 2, people)[who]
    rows = table(len(who), seed, lambda rows: effect + error(rows), person=who, **columns)
    return rows.assign(year=2000 + rows["wave"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(("people", "waves"), [(300, 7), (100, 20)])
@pytest.mark.parametrize(
    ("categories", "others"),
    [
        ([*LEVELS], []),
        (["school"], []),
        ([*LEVELS, "wave"], []),
        ([*LEVELS], ["year"]),
        (["school", "job"], COLUMNS),
        ([], COLUMNS),
    ],
    ids=["six", "one", "wave", "year column", "towns and categories", "towns"],
)
def test_a_panel_without_groups_does_no_harm_to_new_people(people, waves, categories, others):
    new = panel(1500, 2, 50)
    for seed in range(2):
        rows = panel(people, waves, seed)
        assert change(fit(rows, rows[categories + others], categories=categories), new) < 0.01


def test_a_panel_without_groups_still_shows_an_error_that_many_people_share():
    def error(rows):
        return 2.5 * rows["urban"]

    rows = panel(600, 7, 0, error)
    local = fit(rows, rows[[*LEVELS]], categories=[*LEVELS])
    assert local.scales_.nlargest(1, "gain")["scale"].item() == "urban"
    assert change(local, panel(2000, 2, 50, error)) < -0.08
    assert "held-out individuals" in local.summary()


def test_a_panel_with_hundreds_of_rows_per_person_needs_groups_and_the_summary_says_so():
    """Without groups, it cannot be told from independent rows with real school effects."""
    rows, new = panel(40, 200, 0), panel(1500, 2, 50)
    grouped = fit(rows, rows[["school"]], categories="school", groups=rows["person"])
    assert change(grouped, new) < 0.01
    summary = fit(rows, rows[["school"]], categories="school").summary()
    assert "at most 12 rows per individual. If one has more, pass groups" in summary


def cruises(seed, failed):
    """Ten cruises sail east. The first sails late, and records nothing if it `failed`."""
    rng, cruise = np.random.default_rng(seed), np.arange(4000) % 10
    east = rng.uniform(0, 30, 4000)
    day = 140 + 3 * east + np.where(cruise == 0, 40, rng.uniform(-8, 8, 4000))
    return table(4000, seed + 99, lambda _: -9 * failed * (cruise == 0), longitude=east, DOY=day)


def test_one_failed_cruise_is_not_taken_for_a_season():
    local = fit(cruises(0, failed=True))
    assert change(local, cruises(1, failed=False)) < 0.01
    assert "Not used: DOY" in local.summary()


def test_a_lasting_error_is_corrected_though_its_size_varies_from_week_to_week():
    def flights(seed):
        size = np.random.default_rng(seed).normal(0.5, 0.8, 53)
        return table(8000, seed + 99, lambda rows: size[rows["DOY"].astype(int) // 7] * waves(rows))

    assert change(fit(flights(0)), flights(9)) < -0.008


def test_copies_of_one_event_are_not_evidence():
    rows = table(300, 0).loc[lambda rows: rows.index.repeat(10)]
    assert not fit(rows, rows[COLUMNS[:2]]).correction(rows).any()


def test_the_date_line_and_the_spelling_of_longitudes_make_no_difference(local, rows):
    across = rows.assign(longitude=(rows["longitude"] + 165 + 180) % 360 - 180)
    moved = fit(across)
    assert across["longitude"].min() < -179 < 179 < across["longitude"].max()
    expected = local.predict(rows["p"], rows)
    for longitude in (across["longitude"], across["longitude"] % 360, across["longitude"] % -360):
        answer = moved.predict(rows["p"], across.assign(longitude=longitude))
        np.testing.assert_allclose(answer, expected, atol=1e-4)


def test_metres_stray_coordinates_and_distant_clusters_need_no_settings():
    def in_metres(rows):
        east = 100 * rows["longitude"] + 5e6 * (rows.index % 2)
        return rows.assign(
            east=east, north=np.where(rows.index % 500, 100 * rows["latitude"], -1e9)
        )

    local = fit(in_metres(table(8000, 0, waves)), Spatio1="east", Spatio2="north")
    assert repaired(local, in_metres(table(3000, 1, waves))) > 0.6


def test_a_winter_is_one_season_whether_days_or_dates_are_given():
    def error(rows):
        return 2.0 * ((rows["DOY"] < 30) | (rows["DOY"] > 335))

    rows = table(4000, 0, error).astype({"DOY": int})
    rows["date"] = pd.Timestamp("2023-12-31") + pd.to_timedelta(rows["DOY"], unit="D")
    by_day, by_date = fit(rows), fit(rows, Temporal1="date")
    np.testing.assert_allclose(by_date.correction(rows), by_day.correction(rows))
    eve, morning = by_day.correction(rows.iloc[[0, 0]].assign(DOY=[365.9, 0.1]))
    assert eve == pytest.approx(morning, abs=0.02)
    assert eve > 0.25


def test_categories_work_alone_and_unseen_ones_get_the_global_map():
    rows = table(3000, 0, lambda rows: 1.5 * (rows["team"] == "a"))
    rows["code"] = rows["team"].map({"a": 1, "b": 2, "c": 3, "d": 4})
    local = fit(rows, rows[["code"]], categories="code")
    first, second, unseen, missing = local.correction(pd.DataFrame({"code": [1.0, 2, 9, None]}))
    assert first > 0.15 > 0 > second
    assert unseen == missing == 0


@pytest.mark.parametrize(
    ("fitted", "asked"),
    [
        ([1, 2], ["1", "2"]),
        (["1", "2"], [1, 2]),
        ([1, 2], ["1.0", "02"]),
        (["01", "02"], [1.0, 2]),
        ([True, False], [1.0, 0.0]),
    ],
)
def test_a_code_matches_whether_it_is_a_number_or_text(fitted, asked):
    rows = table(2000, 0, lambda rows: 2.0 * (rows["team"] < "c"))
    X = pd.DataFrame({"code": np.where(rows["team"] < "c", *fitted)})
    local = fit(rows, X, categories=["code"])
    expected = local.correction(pd.DataFrame({"code": fitted}))
    assert expected[0] > 0.1 > -0.1 > expected[1]
    for dtype in (None, "category"):
        answer = local.correction(pd.DataFrame({"code": [*asked, None]}, dtype=dtype))
        np.testing.assert_array_equal(answer, [*expected, 0])


@pytest.mark.parametrize(
    ("fitted", "asked"), [(["a", "b"], [1, 2]), ([1, 2], ["a", "b"]), (["1", "01"], [1, 1])]
)
def test_categories_coded_in_another_way_are_refused(fitted, asked):
    local = fit(table(50, 0, code=fitted * 25), categories=["code"])
    with pytest.raises(ValueError, match=r"'code' holds values such as.*Code it as it was"):
        local.correction(table(2, 0, code=asked))


def test_a_category_that_was_always_missing_takes_any_value():
    local = fit(table(50, 0, code=None), categories=["code"])
    assert not local.correction(table(2, 0, code=[1, 2])).any()


def test_the_summary_says_which_columns_were_used_and_which_were_not(rows):
    X = rows[[*COLUMNS, "team"]].set_axis(["lon", "lat", "date", "team"], axis=1)
    _, searched, unused, _ = fit(rows, X, categories=["team"]).summary().splitlines()
    assert searched == "Columns searched: team."
    assert unused.startswith("Not used")
    assert unused.endswith(": lon, lat, date.")
    named = fit(rows, X, Spatio1="lon", Spatio2="lat", Temporal1="date", categories=["team"])
    assert "searched: lon (in degrees), lat, date (a cycle of 366), team." in named.summary()
    assert "Not used" not in named.summary()


def test_coordinates_run_on_across_the_date_line_and_dates_become_days():
    rows = table(50, 0, longitude=[179, -179] * 25, date=pd.Timestamp("2024-02-01"))
    read = fit(rows, Temporal1="date").coordinates(rows)
    assert list(read) == ["longitude", "latitude", "date"]
    np.testing.assert_allclose(read["longitude"] % 360, [179, 181] * 25)
    assert np.ptp(read["longitude"]) == pytest.approx(2)
    np.testing.assert_allclose(read[["latitude", "date"]], rows[["latitude"]].assign(date=32))


def test_rows_without_coordinates_still_teach_and_get_the_rest():
    rows = table(4000, 0, lambda rows: waves(rows) + 1.5 * (rows["team"] == "a"))
    rows.loc[::3, "longitude"], rows.loc[::5, "DOY"] = np.nan, np.nan
    local = fit(rows.convert_dtypes(), categories=["team"])
    assert local.correction(rows[::3].assign(team="a")).min() > 0.1
    assert change(local, rows[1::3]) < -0.05


def test_weights_choose_whose_pattern_is_learned_and_their_unit_does_not_matter(rows):
    both = pd.concat([rows, table(4000, 1, lambda rows: -waves(rows))], ignore_index=True)
    weight = np.repeat([1, 0.01], 4000)
    answers = [fit(both, sample_weight=weight * unit).correction(rows) for unit in (1e-3, 1e4)]
    assert np.abs(answers[0] - answers[1]).mean() < 0.005
    assert np.corrcoef(answers[0], waves(rows))[0, 1] > 0.85
    ignored = fit(both, sample_weight=np.repeat([1, 0], 4000))
    np.testing.assert_allclose(ignored.correction(rows), fit(rows).correction(rows))


def test_whole_number_weights_are_ratios_unless_they_are_stated_to_be_frequencies(rows):
    counts = np.random.default_rng(0).integers(0, 4, len(rows))
    whole, cents = (fit(rows, sample_weight=counts * unit) for unit in (1, 0.01))
    np.testing.assert_allclose(whole.predict(rows["p"], rows), cents.predict(rows["p"], rows), 1e-4)
    counted = fit(rows, sample_weight=counts, frequency_weights=True)
    repeated = fit(rows.loc[rows.index.repeat(counts)])
    assert counted.gain_ > 0
    np.testing.assert_allclose(counted.predict(rows["p"], rows), repeated.predict(rows["p"], rows))


def test_a_table_of_counts_is_corrected():
    rows = pd.DataFrame({"team": [*"aabb"], "y": [1, 0, 1, 0], "p": 0.5})
    local = fit(rows, sample_weight=[8000, 2000, 3000, 7000], categories="team", frequency_weights=True)  # fmt: skip
    np.testing.assert_allclose(local.predict(rows["p"], rows), [0.8, 0.8, 0.3, 0.3], atol=0.03)


def test_groups_are_held_out_whole():
    rows = years(6000, 0, count=2).rename(columns={"year": "cruise"})
    assert fit(rows, groups=rows.index).gain_ > 0.01
    assert fit(rows, groups=rows["cruise"].map({0: "one", 1: "two"})).gain_ == 0


def test_the_order_of_rows_and_the_batch_make_no_difference(local, rows):
    shuffled = fit(rows.sample(frac=1, random_state=0))
    np.testing.assert_allclose(shuffled.correction(rows), local.correction(rows), atol=1e-4)
    many = local.correction(pd.concat([rows] * 6))
    np.testing.assert_allclose(many[-1:], local.correction(rows[-1:]))
    assert local.predict([], rows[:0]).shape == (0,)


@pytest.mark.parametrize("n", [1, 2, 7, 60])
@pytest.mark.parametrize(
    "same", [{}, {"y": True}, {"p": 0.0}, {"longitude": 1, "latitude": 1, "DOY": 1}, {"latitude": np.nan}]
)  # fmt: skip
def test_tables_with_nothing_to_find_get_the_global_map(n, same):
    rows = table(n, 0).assign(**same)
    local = fit(rows, categories=["team"])
    np.testing.assert_array_equal(
        local.predict(rows["p"], rows), local.global_map_.predict(rows["p"])
    )
    assert "No local correction" in local.summary()


def test_it_saves_loads_pickles_and_clones(tmp_path):
    rows = table(3000, 0, waves).assign(band=lambda rows: pd.cut(rows["DOY"], 3))
    local = fit(rows, categories=["team", "band"])
    local.save(tmp_path / "local.zip")
    refitted = clone(local).fit(rows["p"], rows["y"], rows)
    for copy in (LocalCalibrator.load(tmp_path / "local.zip"), pickle.loads(pickle.dumps(local)), refitted):  # fmt: skip
        np.testing.assert_array_equal(copy.correction(rows), local.correction(rows))
        assert copy.summary() == local.summary()
    assert local.correction(rows).any()


@pytest.mark.parametrize(
    "check",
    [
        "check_parameters_default_constructible",
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_it_passes_the_estimator_checks_that_need_no_data(check):
    """The others call `fit(X, y)` on arrays, which the estimator's tags rule out."""
    getattr(estimator_checks, check)("LocalCalibrator", LocalCalibrator())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.skipif(not hasattr(BaseEstimator, "__sklearn_tags__"), reason="Tags came in 1.6.")
def test_check_estimator_passes():
    estimator_checks.check_estimator(LocalCalibrator())


def test_other_data_frames_are_read_by_name(local, rows):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({name: rows[name].to_numpy() for name in reversed(COLUMNS)})
    np.testing.assert_array_equal(fit(rows, frame).correction(frame), local.correction(rows))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: fit(rows, rows[COLUMNS].to_numpy()), "data frame with named columns"),
        (lambda rows: fit(rows, rows.drop(columns="latitude")), "no column 'latitude'.*Spatio1"),
        (lambda rows: fit(rows, Temporal1="day"), "no column 'day'"),
        (lambda rows: fit(rows, categories=["club"]), "no column 'club'"),
        (lambda rows: fit(rows, Spatio1=None), "both Spatio1 and Spatio2"),
        (lambda rows: fit(rows, Spatio1=None, Spatio2=None, Temporal1=None), "BetaCalibrator"),
        (lambda rows: fit(rows, temporal_period=0), "temporal_period"),
        (lambda rows: fit(rows, rows.assign(DOY="May")), "'DOY' must hold numbers"),
        (lambda rows: fit(rows, rows.assign(latitude=np.inf)), "'latitude' holds an infinite"),
        (lambda rows: fit(rows, rows[1:]), "differ in length"),
        (lambda rows: fit(rows, rows[::-1]), "different indexes"),
        (lambda rows: fit(rows, groups=[None] * len(rows)), "groups is missing"),
        (lambda rows: fit(rows, sample_weight=rows["p"], frequency_weights=True), "whole numbers"),
        (lambda rows: fit(rows, sample_weight=[1e9] * 50, frequency_weights=True), "10,000,000"),
        (lambda rows: fit(rows.assign(p=50)), "between 0 and 1"),
        (lambda rows: fit(rows).predict(rows["p"], rows[COLUMNS[:2]]), "no column 'DOY'"),
        (lambda rows: fit(rows).predict([0.5], rows), "differ in length"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(table(50, 0))


def test_it_must_be_fitted_first(rows):
    with pytest.raises(NotFittedError):
        LocalCalibrator().predict(rows["p"], rows)


def test_the_map_shows_the_correction_where_there_are_rows(local, rows):
    ax = plot_correction(local, rows[(rows["longitude"] < 20) | (rows["latitude"] < 20)]).axes[0]
    points, (west, east, south, north) = ax.images[-1].get_array(), ax.images[-1].get_extent()
    y, x = np.mgrid[south : north : points.shape[0] * 1j, west : east : points.shape[1] * 1j]
    where = {"longitude": (x + 180) % 360 - 180, "latitude": y}
    assert np.corrcoef(points.compressed(), waves(where)[~points.mask])[0, 1] > 0.85
    assert points.mask[(where["longitude"] > 23) & (where["latitude"] > 23)].all()
    panels = plot_correction(local, rows, times=[10, 100, 200]).axes[:-1]
    assert [panel.get_title() for panel in panels] == ["DOY 10", "DOY 100", "DOY 200"]


def test_a_calibrator_saved_in_format_2_answers_as_it_did():
    """Its cells are stored as keys, so the way that keys are made can never change."""
    folder = Path(__file__).parent / "format2"
    rows = pd.read_csv(folder / "answers.csv")
    local = LocalCalibrator.load(folder / "LocalCalibrator.zip")
    np.testing.assert_allclose(local.predict(rows["p"], rows), rows["answer"], rtol=1e-9)
    assert "Local corrections lowered" in local.summary()
    assert clone(local).get_params() == local.get_params()
