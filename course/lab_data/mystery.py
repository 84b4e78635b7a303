"""The tables of a case of the lab `mystery`. Nothing here knows what is wrong with a case."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

REGIONS = ["coast", "plains", "forest", "lakes", "hills", "mountains"]
SEASONS = ["winter", "spring", "summer", "autumn"]
YEARS = [2021, 2022, 2023, 2024, 2025]
NEXT_YEAR = 2026
_DAYS = 365


class Events(NamedTuple):
    """A value for each event: a day at a station. Regions and seasons count from 0."""

    year: np.ndarray
    day: np.ndarray
    station: np.ndarray
    forecast: np.ndarray
    quotes: np.ndarray  # How many times its forecast was issued.

    @property
    def region(self) -> np.ndarray:
        return self.station % len(REGIONS)

    @property
    def season(self) -> np.ndarray:
        return _season(self.day)


def _season(day: np.ndarray) -> np.ndarray:
    return np.searchsorted([59, 151, 243, 334], day, side="right") % len(SEASONS)


def case_events(seed: int, format: int = 1) -> Events:
    """The events and forecasts that `seed` stands for, in time order.

    A released file of cases holds only the seed, so these draws must never change. NumPy
    guarantees that for `RandomState` alone. Labs copied with release 0.2.0 rely on the default.
    """
    rng = np.random.RandomState(seed)
    stations, repeats = (30, [1, 4, 6, 9]) if format == 1 else (120, [1, 6, 10, 15])
    shape = len(YEARS) + 1, _DAYS, stations
    if format == 1:
        slots = np.cumsum(rng.geometric(rng.uniform(0.21, 0.25), size=20_000))
        slots = slots[slots < np.prod(shape)]
    else:
        # Cases differ widely in size, and so do the years, seasons and regions within one.
        count = int(400 * 150 ** rng.beta(0.4, 0.4))
        weights = (
            np.append(6 ** rng.uniform(size=len(YEARS)), 3),
            (8 ** rng.uniform(size=len(SEASONS)))[_season(np.arange(_DAYS))],
            np.resize(30 ** rng.uniform(size=len(REGIONS)), stations),
        )
        drawn = [rng.choice(len(weight), count, p=weight / weight.sum()) for weight in weights]
        slots = np.unique(np.ravel_multi_index(drawn, shape))
    years, day, station = np.unravel_index(slots, shape)
    log_odds = rng.normal(rng.uniform(-0.8, -0.2), rng.uniform(1.2, 1.5), len(slots))
    forecast = np.clip(np.round(1 / (1 + np.exp(-log_odds)), 2), 0.01, 0.99)
    quotes = rng.randint(1, 1 + rng.choice(repeats), len(slots))
    return Events(YEARS[0] + years, day, station, forecast, quotes)


def read_case(given: dict[str, Any]) -> tuple[Events, np.ndarray]:
    """All events of a case, and the outcomes of the past ones, which come first."""
    seed, format = (given["layout"], 1) if "layout" in given else (given["design"], 2)
    events = case_events(int(seed), format)
    return events, np.unpackbits(given["outcomes"], count=int(np.sum(events.year < NEXT_YEAR)))


def case_tables(given: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The past forecasts with their outcomes, and next year's without."""
    events, outcomes = read_case(given)
    new_year = (events.year - 1970).astype("datetime64[Y]").astype("datetime64[D]")
    # Leap days are left out, so that a day of the year always falls in the same month.
    date = new_year + events.day + ((events.year % 4 == 0) & (events.day >= 59))
    table = pd.DataFrame(
        {
            "date": date,
            "year": events.year,
            "season": np.take(SEASONS, events.season),
            "region": np.take(REGIONS, events.region),
            "station": events.station + 1,
            "forecast": events.forecast,
        }
    )
    is_past = events.year < NEXT_YEAR
    past = table[is_past].assign(outcome=outcomes.astype(int))
    past = past.loc[past.index.repeat(events.quotes[is_past])]
    days_ahead = past.groupby(level=0).cumcount(ascending=False) + 1
    past.insert(0, "issued", past["date"] - pd.to_timedelta(days_ahead, unit="D"))
    past = past.sort_values(["issued", "station"], kind="stable", ignore_index=True)
    return past, table[~is_past].reset_index(drop=True)
