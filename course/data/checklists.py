"""Simulated birdwatchers' checklists, whose true probabilities are known."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

Floats = NDArray[np.float64]

_SOUTH_WEST = np.array([-100.0, 10.0])
_NORTH_EAST = np.array([-65.0, 50.0])
_TOWNS = 40
_SHARE_NEAR_TOWNS = 0.8


def simulate_checklists(n: int = 20_000, *, seed: int = 0) -> pd.DataFrame:
    """Simulate `n` checklists of an invented migrating bird. No row is a real observation.

    The bird winters in the south, breeds in the north, and needs forest more as it goes east.
    Observers cluster round towns and go out most in spring. `seed` draws the checklists; the
    landscape, the towns and the bird stay the same, so another seed gives fresh test data.

    - `longitude`, `latitude`, `DOY`, `year`: where and when.
    - `forest_cover`, `elevation`, `duration_minutes`, `start_hour`, `observers`: predictors.
    - `detected`: the outcome, drawn from `true_probability`, which is not a predictor.

    The frame's `attrs["simulated"]` is True.
    """
    if n < 1:
        raise ValueError(f"The number of checklists must be at least 1, not {n}.")
    rng = np.random.default_rng(seed)
    longitude, latitude = _places(n, rng).T
    in_spring = rng.random(n) < 0.3
    day = np.where(in_spring, rng.normal(130, 25, n), rng.uniform(0, 365, n)) % 365
    woods = np.sin(longitude / 2.5) * np.cos(latitude / 3) + rng.normal(0, 0.8, n)
    ridge = np.exp(-(((longitude + 81 - 0.6 * (latitude - 36)) / 3) ** 2))
    checklists = pd.DataFrame(
        {
            "longitude": longitude,
            "latitude": latitude,
            "DOY": day.astype("int64") + 1,
            "year": rng.integers(2015, 2025, n),
            "forest_cover": expit(1.5 * woods).round(3),
            "elevation": ((150 + 900 * ridge) * rng.lognormal(0, 0.4, n)).round(),
            "duration_minutes": rng.lognormal(3.7, 0.8, n).clip(5, 300).round(),
            "start_hour": (5 + 15 * rng.beta(1.5, 3, n)).round(1),
            "observers": 1 + rng.poisson(0.5, n),
        }
    )
    probability = _probability_present(checklists) * _probability_noticed(checklists)
    checklists["detected"] = rng.binomial(1, probability)
    checklists["true_probability"] = probability
    checklists.attrs["simulated"] = True
    return checklists


def _places(n: int, rng: np.random.Generator) -> Floats:
    towns = np.random.default_rng(0).uniform(_SOUTH_WEST + 3, _NORTH_EAST - 3, (_TOWNS, 2))
    size = 1 / np.arange(1, _TOWNS + 1) ** 0.7
    near = towns[rng.choice(_TOWNS, n, p=size / size.sum())] + rng.normal(0, 1, (n, 2))
    anywhere = rng.uniform(_SOUTH_WEST, _NORTH_EAST, (n, 2))
    inside = ((near > _SOUTH_WEST) & (near < _NORTH_EAST)).all(axis=1)
    return np.where((inside & (rng.random(n) < _SHARE_NEAR_TOWNS))[:, None], near, anywhere)


def _probability_present(rows: pd.DataFrame) -> pd.Series:
    summer = expit((rows["DOY"] - 115) / 10) * expit((265 - rows["DOY"]) / 14)
    from_range_centre = (rows["latitude"] - (16 + 24 * summer)) / 8
    need_for_forest = 3 + (rows["longitude"] + 82.5) / 7
    habitat = need_for_forest * (rows["forest_cover"] - 0.5) - rows["elevation"] / 700
    return expit(1.8 - 1.5 * from_range_centre**2 + habitat)


def _probability_noticed(rows: pd.DataFrame) -> pd.Series:
    effort = 0.9 * np.log(rows["duration_minutes"] / 40) + 0.4 * np.log(rows["observers"])
    singing = np.exp(-(((rows["DOY"] - 155) / 40) ** 2))
    return expit(0.8 + effort + 1.2 * singing - 0.15 * (rows["start_hour"] - 7))
