"""A spring survey of a coast: land lies east of longitude 0, and the south is visited first."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import to_rgba
from PIL import Image
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

from stemflow_ext.calibration import CrossValidatedCalibratedClassifier
from stemflow_ext.model import AdaSTEMClassifier, AdaSTEMRegressor, StixelCalibratedClassifier
from stemflow_ext.model.Hurdle import Hurdle, Hurdle_for_AdaSTEM
from stemflow_ext.plots import plot_prediction_maps

HOUR = {"minutes": 60}


def survey(seed, n=4000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"longitude": rng.uniform(0, 12, n), "latitude": rng.uniform(30, 50, n)})
    X["DOY"] = (rng.integers(40, 90, n) + 5 * (X["latitude"] - 30)).round()
    X["forest"], X["minutes"] = rng.random(n), rng.uniform(5, 120, n)
    return X, rng.random(n) < X["forest"] * X["minutes"] / 120


def fitted(kind, base, X, y, **settings):
    return kind(base, ensemble_fold=3, random_state=0, **settings).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted(AdaSTEMClassifier, GaussianNB(), *survey(0))


@pytest.fixture
def grid():
    axes = [np.arange(-6, 12.1, 0.5), np.arange(30, 50.1, 0.25)]
    grid = pd.MultiIndex.from_product(axes, names=["longitude", "latitude"]).to_frame(index=False)
    yield grid.assign(forest=(grid["latitude"] - 30) / 20)
    plt.close("all")


def row(**changes):
    return pd.DataFrame(
        [{"longitude": 6, "latitude": 40, "DOY": 115, "forest": 0.5, **HOUR} | changes]
    )


def drawn(ax, longitude, latitude):
    """The colour on the page at a place."""
    ax.figure.canvas.draw()
    page = np.asarray(ax.figure.canvas.buffer_rgba())
    x, y = ax.transData.transform((longitude, latitude)).astype(int)
    return page[len(page) - 1 - y, x] / 255


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, "supported"),
        ({"longitude": -2}, "far from surveyed places"),
        ({"longitude": 1e300}, "far from surveyed places"),
        ({"DOY": 20}, "far from surveyed dates"),
        ({"latitude": 49, "DOY": 70}, "not surveyed here in this season"),
        ({"minutes": 600}, "minutes unlike training"),
        ({"forest": np.nan}, "forest unlike training"),
    ],
)
def test_support_names_the_first_test_that_fails(changes, reason, model):
    assert model.support(row(**changes), reasons=True).tolist() == [reason]
    assert model.support(row(**changes)).tolist() == [reason == "supported"]


def test_fresh_survey_rows_are_supported_and_every_supported_row_is_predicted(model, grid):
    assert model.support(survey(1)[0]).mean() > 0.98
    X = grid.assign(DOY=80, **HOUR)
    supported, predicted = model.support(X), np.isfinite(model.predict(X))
    assert predicted[supported].all()
    assert predicted[X["longitude"] < -1.5].any() and not supported[X["longitude"] < -1.5].any()
    assert model.support(X.head(0)).shape == (0,)


def test_support_ignores_units_and_a_mistyped_coordinate(model):
    X, y = survey(0)
    X.loc[0, "longitude"] = -120
    rows = pd.concat([row(), row(longitude=-2), X.head(1)])
    metres = {
        "longitude": lambda X: X["longitude"] * 1e5,
        "latitude": lambda X: X["latitude"] * 1e5,
    }
    lengths = {"grid_len_upper_threshold": 25e5, "grid_len_lower_threshold": 5e5}
    scaled = fitted(AdaSTEMClassifier, DummyClassifier(), X.assign(**metres), y, **lengths)
    assert scaled.support(rows.assign(**metres)).tolist() == [True, False, False]


def test_support_wraps_round_the_year_and_is_saved(tmp_path):
    X, y = survey(0)
    X["DOY"] = (X["DOY"] - 115) % 366 + 1
    fitted(StixelCalibratedClassifier, GaussianNB(), X, y, temporal_period=366).save(
        tmp_path / "m.zip"
    )
    rows = pd.concat([row(DOY=day) for day in (360, 5, 371, 180)])
    support = StixelCalibratedClassifier.load(tmp_path / "m.zip").support(rows)
    assert support.tolist() == [True, True, True, False]


def test_panels_show_predictions_on_land_and_grey_at_sea_and_in_january(model, grid):
    grid = grid.query("not (longitude > 10 and latitude < 32)").sample(frac=1, random_state=0)
    january, april, bar = plot_prediction_maps(model, grid, [15, 115], fixed=HOUR).axes
    assert [january.get_title(), april.get_title()] == ["15 Jan (day 15)", "25 Apr (day 115)"]
    image, grey = april.images[-1], pytest.approx(to_rgba("#d9d9d9"))
    expected = image.to_rgba(model.predict_proba(row())[0, 1])
    assert drawn(april, 6, 40) == pytest.approx(expected, abs=0.02)
    assert drawn(april, -3, 40) == grey
    assert drawn(january, 6, 33) == grey
    assert drawn(april, 11.5, 31).tolist() == [1, 1, 1, 1]
    assert bar.get_ylabel() == "Probability"
    assert "minutes" not in grid


def test_grey_can_be_turned_off(model, grid):
    images = [
        plot_prediction_maps(model, grid, [115], fixed=HOUR, grey_unsupported=grey)
        .axes[0]
        .images[-1]
        for grey in (True, False)
    ]
    assert images[0].get_array().count() < images[1].get_array().count()


def test_scattered_places_with_predictors_that_change_by_date(grid):
    X, _ = survey(0)
    model = fitted(AdaSTEMRegressor, LinearRegression(), X, 10 * X["forest"])
    places = survey(1, 1500)[0][["longitude", "latitude"]]
    by_date = pd.concat([places.assign(DOY=110, forest=0.2), places.assign(DOY=120, forest=0.8)])
    first, second, _ = plot_prediction_maps(model, by_date, fixed=HOUR).axes
    for ax, value in ((first, 2), (second, 8)):
        np.testing.assert_allclose(ax.images[-1].get_array().compressed(), value)
        assert ax.images[0].get_array()[..., 3].mean() > 0.8 * 255  # The places fill the land.
        assert ax.images[-1].get_clim() == pytest.approx((0, 8))


def shown(ax):
    """The values of a map of `grid`, in the order of its rows."""
    return ax.images[-1].get_array().filled(np.nan).T.ravel()


@pytest.mark.parametrize("kind", ["classifier", "regressor", "hurdle"])
def test_the_uncertainty_panel_shows_the_members_standard_deviation(kind, grid):
    X, y = survey(0, 1500)
    settings = {"ensemble_fold": 3, "temporal_step": 50, "random_state": 0}
    presence = AdaSTEMClassifier(GaussianNB(), **settings)
    size = AdaSTEMRegressor(LinearRegression(), **settings)
    model = {
        "classifier": presence,
        "regressor": size,
        "hurdle": Hurdle_for_AdaSTEM(presence, size, expected=True),
    }[kind].fit(X, y if kind == "classifier" else y * X["minutes"])
    axes = plot_prediction_maps(model, grid, [100, 115], fixed=HOUR, return_std=True).axes
    assert axes[3].get_title() == axes[1].get_title()
    assert axes[-1].get_ylabel().startswith("Standard deviation")
    ask = model.predict_proba if hasattr(model, "classes_") else model.predict
    members = pd.DataFrame(ask(grid.assign(DOY=115, **HOUR), return_by_separate_ensembles=True))
    coloured = np.isfinite(shown(axes[3]))
    assert coloured.sum() > 300 and np.isnan(shown(axes[3])[np.isnan(shown(axes[1]))]).all()
    np.testing.assert_allclose(shown(axes[3])[coloured], members.std(axis=1)[coloured], atol=1e-12)


@pytest.mark.parametrize("animate", [False, True])
def test_maps_go_under_what_the_users_axes_hold(animate, model, grid, tmp_path):
    figure, (left, right) = plt.subplots(1, 2)
    left.plot([6, 6], [30, 50], color="red", linewidth=8)
    town = left.text(1, 48, "Town")
    left.set(xlim=(-2, 10), ylim=(32, 49))
    times = [115, 120] if animate else [115]
    options = {"fixed": HOUR, "return_std": True, "animate": animate}
    result = plot_prediction_maps(model, grid, times, ax=[left, right], **options)
    if animate:
        result.save(tmp_path / "map.gif", writer="pillow", dpi=20)
    assert animate or result is figure
    assert (len(left.images), len(right.images), list(left.texts)) == (2, 2, [town])
    assert left.get_xlim() == (-2, 10)
    assert drawn(left, 6, 40) == pytest.approx(to_rgba("red"))
    assert drawn(left, 3, 40) != pytest.approx(to_rgba("white"))


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianNB(),
        CrossValidatedCalibratedClassifier(GaussianNB(), cv=2),
        Hurdle(GaussianNB(), LinearRegression(), expected=True),
    ],
)
def test_any_model_is_mapped_with_the_grey_of_its_training_rows(estimator, model, grid):
    X, y = survey(0)
    estimator.fit(X, y)
    with pytest.raises(ValueError, match="Pass its training rows as surveyed"):
        plot_prediction_maps(estimator, grid, [115], fixed=HOUR)
    with pytest.raises(ValueError, match="this model has none"):
        plot_prediction_maps(estimator, grid, [115], fixed=HOUR, surveyed=X, return_std=True)
    january, april, _ = plot_prediction_maps(
        estimator, grid, [15, 115], fixed=HOUR, surveyed=X
    ).axes
    rows = grid.assign(DOY=115, **HOUR)[X.columns]
    coloured = np.isfinite(shown(april))
    assert np.isnan(shown(january)).all()
    assert (coloured == model.support(rows)).mean() > 0.97
    np.testing.assert_allclose(shown(april)[coloured], estimator.predict_proba(rows)[coloured, 1])


def test_an_animation_has_a_frame_per_date(model, grid, tmp_path):
    animation = plot_prediction_maps(model, grid, range(60, 160, 35), fixed=HOUR, animate=True)
    animation.save(tmp_path / "map.gif", writer="pillow", dpi=40)
    with Image.open(tmp_path / "map.gif") as picture:
        assert picture.n_frames == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda g: {"fixed": None}, r"lacks the columns \['minutes'\].*fixed="),
        (lambda g: {"fixed": HOUR | {"minute": 1}}, r"fixed names \['minute'\]"),
        (lambda g: {"ax": plt.subplots(1, 2)[1]}, "one Axes per map: 1, not 2"),
        (lambda g: {"times": None}, "times must list"),
        (lambda g: {"times": ["May"]}, "times must list"),
        (lambda g: {"times": range(366)}, "animate=True"),
        (lambda g: {"grid": pd.concat([g, g])}, "several rows for one place"),
        (lambda g: {"grid": g.assign(DOY=g.index % 2)}, "no rows at DOY 115"),
        (lambda g: {"grid": g.head(0)}, "no rows"),
    ],
)
def test_bad_requests_are_refused_by_name(spoil, message, model, grid):
    with pytest.raises(ValueError, match=message):
        plot_prediction_maps(model, **{"grid": grid, "times": [115], "fixed": HOUR} | spoil(grid))


def test_the_shared_model_is_mapped_from_the_users_columns_alone(grid):
    xgboost = pytest.importorskip("xgboost")
    trees = xgboost.XGBClassifier(n_estimators=2, n_jobs=1)
    model = fitted(StixelCalibratedClassifier, trees, *survey(0, 600))
    ax, *_ = plot_prediction_maps(model, grid, [115], fixed=HOUR, return_std=True).axes
    assert 0 < ax.images[-1].get_array().count() < len(grid)
