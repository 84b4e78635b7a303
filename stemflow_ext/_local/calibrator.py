"""`LocalCalibrator`: its inputs, its fit and its summary."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._inputs.checks import check_aligned, check_forecasts, check_weights, label_codes
from stemflow_ext._inputs.frames import as_pandas
from stemflow_ext._inputs.weights import effective_counts
from stemflow_ext._maps.base import CalibrationMap
from stemflow_ext._maps.beta import BetaCalibrator

from .cells import NO_CELL, Scale, cell_keys, draw_scale, scales_to_try
from .positions import Axes, columns_of, find_axes, find_years, locate
from .search import search
from .splits import ROWS_PER_INDIVIDUAL, Splits, plan_splits
from .steps import EPS, LocalRows, apply_steps, fit_steps, log_odds

_SEARCHED_ROWS, _MOST_CATEGORIES, _MOST_COPIES = 150_000, 50, 10_000_000  # Bound time and memory.
_LARGEST_CENTRED = 4.0  # In log odds, so that extreme forecasts do not set a cell's slope.


@dataclass(kw_only=True, repr=False, eq=False)
class LocalCalibrator(CalibrationMap):
    """Recalibrate given forecasts by place, season and group, with no grid to choose.

    One beta calibration map, the global map, is fitted to all rows. Penalised corrections follow,
    in randomly rotated grids from coarse to fine, and only those that help in cross-validation are
    kept. Far from the training rows, or if there is no local pattern, the global map applies alone.

    Parameters
    ----------
    Spatio1, Spatio2 : str or None
        The columns of the two coordinates. If the first has "lon" or "lng" in its name and both
        fit the globe, they are degrees and may cross the date line. None, for both, ignores place.
        With `categories`, a table that has neither default column needs no such setting.
    Temporal1 : str or None
        The column of the time: numbers, or dates, whose day of the year is used. A table without
        the default column is calibrated without seasons.
    temporal_period : "auto", float or None
        The length of the time's cycle. "auto" is 366 for values from 0 to 367, and else no cycle.
    categories : list of str
        Up to 50 columns that name subgroups.
    frequency_weights : bool
        As in `calibration_test`. Such weights may add up to 10 million at most.
    random_state : int, RandomState or None
        Seeds the grids and the folds.

    Attributes
    ----------
    global_map_ : BetaCalibrator
        The map for all rows.
    axes_ : dict
        The columns used, under ``"place"``, ``"time"`` and ``"levels"`` (pairs of a name and its
        categories). ``"extent"`` holds a length of each coordinate that spans the table, equal on
        the ground, and ``"seam"`` is None unless the first coordinate is a longitude.
    gain_ : float
        The cross-validation estimate of the fraction of log loss that the corrections remove. The
        same folds chose the corrections, so it is slightly optimistic. 0 if nothing is corrected.
    trust_ : tuple of float
        The mixing weight of the corrected forecast, at known places and at new ones.

    Notes
    -----
    Without `groups`, the cross-validation allows for three kinds of correlated rows:

    - Close in time. It holds out years, if dates or a column "year" give four; else 26 periods,
      with a gap on either side; and with no time, small areas.
    - Alike in place and categories. It holds out each combination, and the gain must exceed what
      12 copies of each row would produce.
    - From one trip. If the years are unknown and the place predicts the season (R² above 0.2), the
      season is not used.

    Examples
    --------
    Forecasts of one half everywhere, for an event that is commoner in the east. The third new
    place is far from every training row, and gets the global map:

    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.uniform(-20, 20, (5000, 2)), columns=["longitude", "latitude"])
    >>> y = rng.random(5000) < np.where(X["longitude"] > 0, 0.8, 0.2)
    >>> local = LocalCalibrator().fit(np.full(5000, 0.5), y, X)
    >>> new = pd.DataFrame({"longitude": [-14, 14, 120], "latitude": 0})
    >>> local.predict([0.5, 0.5, 0.5], new).round(1)
    array([0.2, 0.8, 0.5])
    """

    Spatio1: Hashable | None = "longitude"
    Spatio2: Hashable | None = "latitude"
    Temporal1: Hashable | None = "DOY"
    temporal_period: float | str | None = "auto"
    categories: Sequence[Hashable] = ()
    frequency_weights: bool = False
    random_state: Any = 0

    def fit(
        self,
        p: ArrayLike,
        y: ArrayLike,
        X: Any,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from out-of-sample forecasts.

        Parameters
        ----------
        p, y : array-like
            The forecasts and their 0/1 outcomes.
        X : data frame
            Each row's place, time and categories. Values may be missing.
        groups : array-like, optional
            Labels of correlated rows, such as people, storms or years, which are held out together.
            ``range(len(y))`` states that all rows are independent. Without it, `fit` allows for
            repeated individuals and events, and so corrects less.
        sample_weight : array-like, optional
            How much each row counts.
        """
        table = _as_table(X)
        (outcomes, forecasts, _), weight = check_forecasts(y, p), check_weights(sample_weight)
        given = X if isinstance(X, pd.DataFrame) else range(len(table))
        check_aligned(p=p, y=y, X=given, groups=groups, sample_weight=sample_weight)
        counts = effective_counts(weight, outcomes, frequency_weights=self.frequency_weights)
        copies = counts if self.frequency_weights else counts > 0
        if self.frequency_weights and copies.sum() > _MOST_COPIES:
            raise ValueError(f"Frequency weights can add up to {_MOST_COPIES:,} rows at most.")
        kept = np.repeat(np.arange(len(table)), copies.astype(int))
        table, outcomes, forecasts = table.iloc[kept], outcomes[kept], forecasts[kept]
        weight = (counts / np.maximum(copies, 1))[kept]
        units = None if groups is None else label_codes(groups, "groups")[kept]
        axes = self._find_axes(table)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))

        global_map = BetaCalibrator().fit(forecasts, outcomes, weight)
        mapped = global_map.predict(forecasts)
        global_logit = log_odds(mapped)
        typical = float(np.average(global_logit, weights=weight * (mapped * (1 - mapped) + EPS)))
        values = (outcomes, weight, global_logit, _centre(global_logit, typical))
        drawn = np.sort(rng.permutation(len(table))[:_SEARCHED_ROWS])
        rows = LocalRows(locate(table, axes), *values)
        searched = LocalRows(locate(table.iloc[drawn], axes), *(v[drawn] for v in values))
        units, years = (None if u is None else u[drawn] for u in (units, find_years(table, axes)))
        scales = scales_to_try(axes, searched.positions, rng)
        splits = plan_splits(axes, searched, units, years, rng)
        scales = [scale for scale in scales if splits.seasonal or not scale["length"]]
        found = search(searched, scales, splits)

        self.global_map_, self.axes_, self.typical_log_odds_ = global_map, axes, typical
        self.mean_forecast_ = float(np.average(forecasts, weights=weight))
        self.steps_ = fit_steps(rows, found.chosen)
        self.trust_, self.gain_ = found.mixing, found.gain
        self.held_out_ = " and ".join(split.name for split in splits.required)
        self.tried_ = [_describe(*pair, axes) for pair in zip(scales, found.gains, strict=True)]
        self.notes_ = _notes(table, axes, splits)
        self.neighbourhood_ = draw_scale(rng, splits.nearby, grids=4)
        self.known_places_ = np.empty(0, dtype=np.int64)
        if found.mixing[0] > found.mixing[1]:
            keys = cell_keys(self.neighbourhood_, rows.positions)
            self.known_places_ = pd.unique(keys[keys != NO_CELL])
        return self

    def predict(self, p: ArrayLike, X: Any) -> np.ndarray:
        """Calibrated probabilities. A row is corrected by whichever of its columns are known."""
        check_is_fitted(self)
        positions, mapped = locate(_as_table(X), self.axes_), self.global_map_.predict(p)
        check_aligned(p=p, X=X if isinstance(X, pd.DataFrame) else positions.time)
        global_logit = log_odds(mapped)
        change = apply_steps(self.steps_, positions, _centre(global_logit, self.typical_log_odds_))
        at_known, weight = self.trust_
        if at_known > weight:
            keys = cell_keys(self.neighbourhood_, positions)
            weight += (at_known - weight) * np.isin(keys, self.known_places_).mean(axis=1)
        return (mapped + weight * (expit(global_logit + change) - expit(global_logit))).clip(0, 1)

    def correction(self, X: Any, p: ArrayLike | None = None) -> np.ndarray:
        """What the local corrections add to the global map's probability in each row of X.

        `p` is one forecast or one per row. The default is the mean of those given to `fit`.
        """
        check_is_fitted(self)
        p = self.mean_forecast_ if p is None else p
        forecasts = p if np.ndim(p) else np.full(len(_as_table(X)), p)
        return self.predict(forecasts, X) - self.global_map_.predict(forecasts)

    @property
    def scales_(self) -> pd.DataFrame:
        """A row per scale, in the order tried.

        `scale` says what its cells are; `width` (in units of the second coordinate) and `length`
        (in those of the time) give their size; `gain` is the fraction of the held-out log loss
        that it removed, and 0 if it was not used.
        """
        check_is_fitted(self)
        return pd.DataFrame(self.tried_, columns=["scale", "width", "length", "gain"])

    def coordinates(self, X: Any) -> pd.DataFrame:
        """X's place and time, with longitudes unbroken by the date line, and days for dates."""
        check_is_fitted(self)
        axes, (place, time, _) = self.axes_, locate(_as_table(X), self.axes_)
        x, y = place * np.c_[axes["extent"]] + np.c_[axes["centre"]]
        columns = dict(zip(axes["place"], (x + (axes["seam"] or 0), y), strict=False))
        return pd.DataFrame(columns | ({} if axes["time"] is None else {axes["time"]: time}))

    def summary(self) -> str:
        """What was found, which columns were used, and what was assumed."""
        found = (
            f"No local correction significantly lowered the log loss on held-out {self.held_out_}, "
            "so the global map is used."
        )
        if self.steps_:
            most = self.scales_.nlargest(3, "gain").query("gain >= gain.max() / 10")
            named = "; ".join(f"{row.scale} ({row.gain:.1%})" for row in most.itertuples())
            found = (
                f"Local corrections lowered the global map's log loss by {self.gain_:.1%} on "
                f"held-out {self.held_out_}. Most came from: {named}."
            )
        if self.trust_[1] < self.trust_[0] / 2:
            found += " They gained little at new places, so the corrections are small there."
        return "\n".join([found, *getattr(self, "notes_", [])])

    def _find_axes(self, table: pd.DataFrame) -> Axes:
        names = self.categories
        categories = [names] if isinstance(names, str) else [] if names is None else list(names)
        if len(categories) > _MOST_CATEGORIES:
            raise ValueError(f"categories can name at most {_MOST_CATEGORIES} columns.")
        place = [name for name in (self.Spatio1, self.Spatio2) if name is not None]
        if len(place) == 1:
            raise ValueError("Give both Spatio1 and Spatio2, or set both to None.")
        if categories and place == ["longitude", "latitude"] and not {*place} & {*table}:
            place = []
        time = None if self.Temporal1 == "DOY" and "DOY" not in table else self.Temporal1
        if not (place or categories or time is not None):
            raise ValueError("There is no place, time or category column. Use BetaCalibrator.")
        return find_axes(table, place, time, self.temporal_period, categories)


def _as_table(X: Any) -> pd.DataFrame:
    table = as_pandas(X)
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"X must be a data frame with named columns, not {type(X).__name__}.")
    return table


def _centre(global_logit: np.ndarray, typical: float) -> np.ndarray:
    return (global_logit - typical).clip(-_LARGEST_CENTRED, _LARGEST_CENTRED)


def _notes(table: pd.DataFrame, axes: Axes, splits: Splits) -> list[str]:
    used, notes = {name: str(name) for name in columns_of(axes)}, []
    if unused := shorten(", ".join(str(name) for name in table if name not in used), 300):
        notes.append(f"Not used as Spatio1, Spatio2, Temporal1 or categories: {unused}.")
    if axes["seam"] is not None:
        used[axes["place"][0]] += " (in degrees)"
    if axes["period"]:
        used[axes["time"]] += f" (a cycle of {axes['period']:g})"
    if not splits.seasonal:
        notes.append(
            f"Not used: {used.pop(axes['time'])}. The place largely predicts it, so a season "
            "is confounded with a single trip. Pass the years or trips as groups."
        )
    if splits.required[0].name != "groups":
        notes.append(
            "No groups were given, so rows that are close in time, or alike in place and "
            f"categories, were taken as correlated, with at most {ROWS_PER_INDIVIDUAL} rows per "
            "individual. If one has more, pass groups; if none repeats, groups=range(len(y))."
        )
    return [f"Columns searched: {', '.join(used.values())}.", *notes]


def _describe(scale: Scale, gain: float, axes: Axes) -> tuple[str, float, float, float]:
    width, length = scale["width"] * axes["extent"][1], scale["length"]
    parts = [str(axes["levels"][column][0]) for column in scale["categories"]]
    if width:
        parts.append(f"cells {width:.3g}{'' if axes['seam'] is None else '°'} wide")
    if length:
        parts.append(f"spans of {length:.3g} in {axes['time']}")
    return " by ".join(parts), width or np.nan, length or np.nan, gain
