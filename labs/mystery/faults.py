"""Simulate a forecaster with one fault, or with none."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from course.lab_data.mystery import NEXT_YEAR, REGIONS, SEASONS, YEARS, Events, case_events

PLACES: dict[str, list[Any]] = {
    "overconfident": ["everywhere"],
    "base rate": ["everywhere"],
    "region": REGIONS,
    "season": SEASONS,
    "drift": YEARS[1:],
    "nothing": ["nowhere"],
}
_SHARES = {
    "nothing": 0.4,
    "region": 0.2,
    "overconfident": 0.08,
    "drift": 0.13,
    "season": 0.13,
    "base rate": 0.06,
}
_EFFECTS = 4.0, 5.5  # The range of a fault's size, in standard errors.
_LARGEST_SHIFT = 1.5


@dataclass(frozen=True)
class Fault:
    """In the affected events, the true log-odds are `slope` times the forecast's, plus `shift`."""

    kind: str
    where: str | int
    slope: float = 1.0
    shift: float = 0.0

    def affects(self, events: Events) -> np.ndarray:
        if self.kind in ("region", "season"):
            return np.asarray(getattr(events, self.kind) == PLACES[self.kind].index(self.where))
        return np.asarray(events.year >= (self.where if self.kind == "drift" else 0))

    def probabilities(self, events: Events) -> np.ndarray:
        moved = 1 / (1 + np.exp(-self.slope * log_odds(events.forecast) - self.shift))
        return np.where(self.affects(events), moved, events.forecast)


def log_odds(p: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(p / (1 - p)))


def past_events(events: Events) -> Events:
    return Events(*(column[events.year < NEXT_YEAR] for column in events))


def deal(rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, Any]]:
    """A fault is a few standard errors in size, so large cases have small faults."""
    effect, kind = rng.uniform(*_EFFECTS), str(rng.choice(list(_SHARES), p=list(_SHARES.values())))
    seed = int(rng.integers(2**31))
    past = past_events(case_events(seed, format=2))
    p = past.forecast
    information = p * (1 - p) * (log_odds(p) ** 2 if kind == "overconfident" else 1)
    totals = np.array([information @ Fault(kind, place).affects(past) for place in PLACES[kind]])
    # In a group with very few events, no plausible fault could be detected.
    index = rng.choice(np.flatnonzero(totals >= min((effect / _LARGEST_SHIFT) ** 2, totals.max())))
    change = float(effect / np.sqrt(totals[index]))
    slope = 1 - change if kind == "overconfident" else 1.0
    shift = 0.0 if kind in ("overconfident", "nothing") else change * int(rng.choice([-1, 1]))
    fault = Fault(kind, PLACES[kind][index], slope, shift)
    outcomes = rng.random(len(p)) < fault.probabilities(past)
    return {"design": np.array(seed), "outcomes": np.packbits(outcomes)}, asdict(fault)


def deal_format_1(rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, Any]]:
    """The cases of release 0.2.0, so that a course can restore them from its seed. Never edit."""
    seed, index = int(rng.integers(2**32)), rng.choice(6, p=[0.16, 0.16, 0.2, 0.2, 0.18, 0.1])
    kind, places = list(PLACES.items())[index]
    slope = rng.uniform(0.4, 0.75) if kind == "overconfident" else 1.0
    shifts = [(0, 0), (0.35, 1.0), (0.6, 1.3), (0.5, 1.2), (0.6, 1.2), (0, 0)][index]
    shift = rng.uniform(*shifts) * rng.choice([-1, 1])
    fault = Fault(kind, places[rng.integers(len(places))], float(slope), float(shift))
    past = past_events(case_events(seed, format=1))
    p, x = fault.probabilities(past), log_odds(past.forecast)
    groups = past.region, past.season, past.year - YEARS[0], np.zeros_like(past.day)
    sums = [*((group, 1.0) for group in groups), (groups[-1], x - x.mean())]
    limits = [2.3 * np.sqrt(np.bincount(group, p * (1 - p) * w**2)) for group, w in sums]
    while True:  # Until no sum of residuals is 2.3 standard errors from 0.
        outcomes = rng.random(len(p)) < p
        residuals = (np.bincount(group, (outcomes - p) * w) for group, w in sums)
        if all(np.all(np.abs(one) < limit) for one, limit in zip(residuals, limits, strict=True)):
            return {"layout": np.array(seed), "outcomes": np.packbits(outcomes)}, asdict(fault)
