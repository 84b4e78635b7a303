"""A model's predictions as geographic maps: a panel for each date, or an animation."""

import datetime
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._inputs.frames import as_pandas
from stemflow_ext.model._ensemble.support import support_by

from ._map_panels import DatedMap, Scale, draw_maps, pixels_of

MOST_PANELS, MOST_FRAMES, _ROWS_AT_ONCE = 60, 1000, 1_000_000  # These bound time and memory.
# The colour scale ends at this quantile, or a few huge counts would leave the rest one colour.
_TOP_QUANTILE = 0.995


def plot_prediction_maps(
    model: Any,
    grid: Any,
    times: Sequence[float] | None = None,
    *,
    fixed: Mapping[Hashable, Any] | None = None,
    surveyed: Any = None,
    coordinates: Sequence[Hashable] = ("longitude", "latitude", "DOY"),
    return_std: bool = False,
    animate: bool = False,
    grey_unsupported: bool = True,
    label: str | None = None,
    vmax: float | None = None,
    cmap: Any = "viridis",
    n_columns: int | None = None,
    ax: Any = None,
    transform: Any = None,
    **options: Any,
) -> Figure | FuncAnimation:
    """Draw geographic maps of a classifier's probability, or another prediction, at several dates.

    All dates have one colour scale. Places that the training data do not support are grey, as
    `AdaSTEMClassifier.support` explains, and those that the grid lacks are blank.

    Parameters
    ----------
    model : estimator
        A stixel model, a hurdle, or any two-class classifier or regressor fitted on a data frame.
    grid : data frame
        A row per place, with its two coordinates and its predictors. For predictors that change
        through the year, give a row per place and date, with the time column too.
    times : list of float, optional
        The dates to draw, in the units of the time column. The default is those of the grid.
    fixed : dict, optional
        One value for each predictor that describes effort, such as ``{"duration_minutes": 60}``.
    surveyed : data frame, optional
        The training rows with their coordinates, which decide what is grey. A stixel model
        needs none. A place must have been surveyed within 25 time units of the date.
    coordinates : three column names
        The columns of place and time. A stixel model uses its own.
    return_std : bool
        Add for each date a map of the standard deviation across a stixel model's members. It
        shows their disagreement, and is not a standard error.
    animate : bool
        Show the dates one after another instead of side by side.
    grey_unsupported : bool
        False colours every place that has a prediction.
    label, vmax, cmap : str, float, colour map
        The predictions' colour bar: its title, its upper end and its colours. By default it ends
        at the largest probability, or at the 99.5th percentile of other non-zero predictions.
    n_columns : int, optional
        Panels in a row.
    ax : Axes or array of Axes, optional
        Where to draw: one for each date (a single one if animated), then as many again for
        `return_std`. Lines and shapes on them, such as coastlines, stay on top.
    transform : optional
        The grid's coordinate system, if the axes have another, such as Cartopy's
        ``PlateCarree()`` for degrees on a projected map.
    **options
        Go to the model's `predict_proba` or `predict`.

    Returns
    -------
    Figure or FuncAnimation
        Use ``figure.savefig("maps.png")``, or ``animation.save("maps.gif")``.
    """
    check_is_fitted(model)
    if has_stixels := hasattr(model, "support"):
        ensemble = getattr(model, "classifier_", model)
        names = [ensemble.Spatio1, ensemble.Spatio2, ensemble.Temporal1]
        predictors = [*ensemble.x_names, *getattr(model, "regressor_", ensemble).x_names]
    else:
        names, predictors = list(coordinates), _predictors_of(model)
        if return_std:
            raise ValueError("return_std compares a stixel model's members; this model has none.")
    places = _with_effort(grid, dict(fixed or {}), names, predictors)
    if not grey_unsupported:
        support = None
    elif surveyed is not None:
        support = support_by(surveyed, names, list(dict.fromkeys(predictors)))
    elif has_stixels:
        support = partial(model.support, reasons=True)
    else:
        raise ValueError(
            f"{type(model).__name__} does not record where its data lie. Pass its training rows "
            "as surveyed, or grey_unsupported=False."
        )
    is_classifier = hasattr(model, "classes_")

    def predict(X: pd.DataFrame) -> list[np.ndarray]:
        method = model.predict_proba if is_classifier else model.predict
        if return_std:
            centre, *spread = method(X, return_std=True, **options)
        else:
            centre, spread = method(X if has_stixels else X[predictors], **options), []
        return [centre[:, 1] if is_classifier else centre, *spread]

    dated = _by_date(places, names[2], times, MOST_FRAMES if animate else MOST_PANELS)
    maps = list(_dated_maps(predict, support, dated, names, 1 + return_std))
    layers = np.hstack([each.layers for each in maps])
    is_probability = is_classifier or options.get("base_model_method") == "predict_proba"
    if label is None:
        label = "Probability" if is_probability else "Prediction"
    scales = [_scale(layers[0], label, cmap, vmax, 1 if is_probability else _TOP_QUANTILE)]
    if return_std:
        label = "Standard deviation" + " of the logit" * bool(options.get("logit_agg"))
        scales.append(_scale(layers[1], f"{label}\nacross members", "magma", None, _TOP_QUANTILE))
    return draw_maps(maps, scales, names, _aspect(places, names), animate, n_columns, ax, transform)


def _predictors_of(model: Any) -> list:
    """The columns that a model without stixels was fitted on."""
    names = getattr(model, "feature_names_in_", getattr(model, "columns_", None))
    if names is None:
        raise TypeError(f"Fit the {type(model).__name__} on a data frame with named columns.")
    if len(classes := getattr(model, "classes_", ())) > 2:
        raise ValueError(f"A map shows one probability, but the model has {len(classes)} classes.")
    return list(names)


def _with_effort(grid: Any, fixed: dict, names: list, predictors: list) -> pd.DataFrame:
    places = as_pandas(grid)
    if not isinstance(places, pd.DataFrame):
        raise TypeError(f"grid must be a data frame, not {type(grid).__name__}.")
    if places.empty:
        raise ValueError("grid has no rows.")
    if unknown := [name for name in fixed if name not in predictors or name in names]:
        raise ValueError(f"fixed names {unknown}, but the model has no such predictors to fix.")
    needed = dict.fromkeys([*names[:2], *predictors])
    if missing := [name for name in needed if name not in [*places.columns, *fixed, names[2]]]:
        raise ValueError(
            f"grid lacks the columns {missing}. Add them, or give each predictor that describes "
            "effort one value, with fixed={name: value}. If place and time have other names, "
            "pass them as coordinates."
        )
    places = places.copy()
    for name, value in fixed.items():
        places[name] = value
    return places


def _by_date(
    places: pd.DataFrame, time_name: Hashable, times: Any, most: int
) -> list[tuple[float, pd.DataFrame]]:
    """Each date with its places. Dates whose predictors are the same use one frame."""
    own = np.unique(places[time_name]) if time_name in places else np.empty(0)
    times = own if times is None else np.atleast_1d(times)
    if not len(times) or times.dtype.kind not in "iuf":
        raise ValueError(f"times must list the values of {time_name!r} to draw, such as [90, 120].")
    if len(times) > most:
        raise ValueError(
            f"{len(times):,} dates are too many: the limit is {MOST_PANELS} panels, or "
            f"{MOST_FRAMES:,} frames with animate=True. Choose some with times."
        )
    if len(own) <= 1:
        return [(time, places) for time in times.tolist()]
    if len(absent := np.setdiff1d(times, own)):
        raise ValueError(
            f"grid has no rows at {time_name} {absent[0]:g}. If its predictors are the same all "
            "year, give each place once, without that column."
        )
    return [(time, places[places[time_name] == time]) for time in times.tolist()]


def _dated_maps(
    predict: Callable, support: Callable | None, dated: list, names: list, n_layers: int
) -> Iterator[DatedMap]:
    # Several dates go in one call, as each stixel model then predicts them all at once.
    step = max(1, _ROWS_AT_ONCE // max(len(places) for _, places in dated))
    drawn = None
    for batch in (dated[at : at + step] for at in range(0, len(dated), step)):
        sizes = [len(places) for _, places in batch]
        X = pd.concat([places for _, places in batch], ignore_index=True)
        X[names[2]] = np.repeat([time for time, _ in batch], sizes)
        reasons = support(X) if support else pd.Series("supported", X.index)
        wanted, layers = (reasons == "supported").to_numpy(), np.full((n_layers, len(X)), np.nan)
        if wanted.any():
            layers[:, wanted] = predict(X[wanted])
        for (time, places), end in zip(batch, np.cumsum(sizes), strict=True):
            rows = slice(end - len(places), end)
            if places is not drawn:
                drawn, pixels = places, pixels_of(places[names[:2]].to_numpy(dtype=float))
            note = "" if wanted[rows].any() else reasons.iloc[rows].mode().iloc[0]
            yield DatedMap(_title(names[2], time), pixels, layers[:, rows], note)


def _aspect(places: pd.DataFrame, names: list) -> float:
    """A degree of longitude is shorter than one of latitude, away from the equator."""
    south, north = places[names[1]].astype(float).agg(["min", "max"])
    if not str(names[0]).lower().startswith(("lon", "lng")) or max(-south, north) > 90:
        return 1
    return 1 / max(np.cos(np.radians((south + north) / 2)), 0.2)


def _title(time_name: Hashable, time: float) -> str:
    if time_name != "DOY" or time not in range(1, 366):
        return f"{time_name} {time:g}"
    date = datetime.date(2001, 1, 1) + datetime.timedelta(time - 1)  # a year without a leap day
    return f"{date.day} {date:%b} (day {time:g})"


def _scale(values: np.ndarray, label: str, cmap: Any, vmax: float | None, top: float) -> Scale:
    """A colour scale that ends at `vmax`, or else at the quantile `top` of the non-zero values."""
    values = values[np.isfinite(values)]
    if not values.any():
        values = np.array([0.0, 1.0])
    if vmax is None:
        vmax = np.quantile(values[values != 0], top)
    return Scale(label, cmap, min(0, values.min()), vmax, clipped=values.max() > vmax)
