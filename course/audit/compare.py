"""Differences between models, with intervals that allow for dependent rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from stemflow_ext.metrics import brier_score, compare_forecasts, log_loss

CONFIDENCE = 0.95
_ROUNDING = 1e-12
# ECE and AUC get no interval: on few years, none that was tried reached its nominal coverage.
_SCORES = {"log_loss": ("log_loss", log_loss), "Brier": ("brier", brier_score)}


class Difference(NamedTuple):
    """The model's score minus the reference's."""

    model: str
    reference: str
    metric: str
    difference: float
    low: float
    high: float
    verdict: str
    reference_score: float

    @property
    def shares(self) -> tuple[float, float, float]:
        """The difference and its interval, as shares of the reference's score."""
        unit = self.reference_score
        return self.difference / unit, max(self.low / unit, -1), self.high / unit

    def __str__(self) -> str:
        return "{:+.1%} ({:+.1%} to {:+.1%})".format(*self.shares)


@dataclass
class HeldOutForecasts:
    """Models' forecasts for the same held-out rows, which lie in independent units."""

    y: np.ndarray
    units: np.ndarray
    p: dict[str, np.ndarray] = field(default_factory=dict)

    def loss(self, model: str) -> float:
        return log_loss(self.y, self.p[model])

    def compare(self, model: str, reference: str, metric: str = "log_loss") -> Difference:
        (score, scorer), a, b = _SCORES[metric], self.p[model], self.p[reference]
        found = compare_forecasts(self.y, a, b, score, self.units, confidence=CONFIDENCE)
        verdict = "better" if found.high < 0 else "worse" if found.low > 0 else "unclear"
        if np.allclose(a, b, rtol=0, atol=_ROUNDING):
            verdict = "equal"
        interval = found.difference, found.low, found.high
        return Difference(model, reference, metric, *interval, verdict, scorer(self.y, b))

    def against_all(self, model: str, references: Iterable[str]) -> Difference:
        """The least favourable comparison, so that a weak baseline cannot inflate a gain."""
        differences = [self.compare(model, reference) for reference in references]
        not_beaten = [found for found in differences if found.verdict != "better"]
        equal = [found for found in differences if found.verdict == "equal"]
        return max(equal or not_beaten or differences, key=lambda found: found.difference)

    def table(self, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
        rows = [self.compare(*pair, metric) for pair in dict.fromkeys(pairs) for metric in _SCORES]
        return pd.DataFrame(rows, columns=Difference._fields)

    def by_year(self, years: np.ndarray) -> pd.DataFrame:
        """Each year's rows and observed rate, and each model's mean forecast for it."""
        grouped = pd.DataFrame({"observed": self.y, **self.p}).groupby(years)
        return grouped.mean().assign(n=grouped.size())
