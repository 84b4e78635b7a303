"""Choosing the scales, their step sizes and the final mixing weight by cross-validation."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from stemflow_ext.metrics import log_loss

from .cells import Scale
from .splits import Split, Splits
from .steps import EPS, Cells, Derivatives, Fits, LocalRows, Step, log_odds

_RIDGES = (1.0, 4.0, 16.0, 64.0)  # Prior standard deviations from 1 to 1/8 in log odds.
_LONGEST_STEP = 1.5  # In Newton steps. Averaging over grids shrinks a step, so it may exceed 1.
_REPEAT_ABOVE, _MOST_PASSES = 0.02, 3  # A scale that removes 2% of the loss gets another pass.
_MIXING_WEIGHTS = (0, 0.25, 0.5, 0.7, 0.85, 0.93, 0.98)  # Below 1, to bound the loss of an error.
_CRITICAL = 13.0  # A critical value of t squared, which calibrated forecasts seldom exceed.
_LARGEST_CHANGE = 5.0  # In log odds, so that a few forecasts of 0 or 1 cannot dominate the test.


class Findings(NamedTuple):
    chosen: list[tuple[Scale, Step, Step]]
    gains: list[float]  # The fraction of the held-out log loss that each scale removed.
    mixing: tuple[float, float]  # The corrected forecast's weight, at known and at new places.
    gain: float  # Of the final mix.


class _Score(NamedTuple):
    """The held-out log likelihood along a correction, to second order."""

    gradient: float
    curvature: float
    variance: float  # Of the gradient, allowing for clusters.

    @property
    def t_squared(self) -> float:
        return max(self.gradient, 0) ** 2 / self.variance

    @property
    def length(self) -> float:
        """The best step, with James-Stein shrinkage: 0 if within a standard error of no gain."""
        return max(self.gradient / self.curvature * (1 - 1 / max(self.t_squared, 1)), 0)


class _Validation:
    """Scores each row by the fit that did not see it, in one split."""

    def __init__(self, rows: LocalRows, fits: Fits, split: Split, first_fit: int) -> None:
        self._rows, self._clusters, self._repeats = rows, split.clusters, split.repeats
        self._fits, self._first_fit, self._fit = fits, first_fit, split.folds + first_fit

    def forecasts(self) -> np.ndarray:
        return expit(self._fits.log_odds[np.arange(len(self._fit)), self._fit].astype(float))

    def mix(self, initial: np.ndarray, weight: float) -> np.ndarray:
        return ((1 - weight) * initial + weight * self.forecasts()).clip(0, 1)

    def loss(self, p: np.ndarray) -> float:
        return log_loss(self._rows.y, p, sample_weight=self._rows.weight)

    def scores(self, cells: Cells, totals: Derivatives) -> list[_Score]:
        """A step's score under each ridge, allowing for an individual's rows in other folds.

        Each such row adds about 1 to the gradient per effective parameter, which is subtracted (a
        covariance penalty; Efron, 2004), and inflates the variance as a copy of the row would.
        """
        at = cells.of_row.T * totals.gradient.shape[1] + self._fit
        own = Derivatives(totals.gradient.take(at), totals.curvature.take(at))
        factor = 1 if totals.centre is None else self._rows.centred - totals.centre.take(at)
        p, curvature, scores = self.forecasts(), totals.curvature[:, self._first_fit], []
        for ridge in _RIDGES:
            score = self._score(p, (own.newton(ridge) * factor).mean(axis=0))
            parameters = float((curvature / (curvature + ridge)).sum()) / len(at)
            gradient = score.gradient - self._repeats * parameters
            variance = max(score.variance, (1 + self._repeats) * score.curvature)
            scores.append(_Score(gradient, score.curvature, variance))
        return scores

    def mixing_weight(self, initial: np.ndarray, grouped: bool) -> float:
        """The corrected forecast's weight. It shrinks to 0 as the gain loses significance."""
        best = min(_MIXING_WEIGHTS, key=lambda w: self.loss(self.mix(initial, w)))
        mixed = self.mix(initial, best)
        change = (log_odds(mixed) - log_odds(initial)).clip(-_LARGEST_CHANGE, _LARGEST_CHANGE)
        # The variance comes from the corrected residuals, or miscalibration would inflate it.
        gradient = self._score(initial, change).gradient
        t_squared = self._score(mixed, change)._replace(gradient=gradient).t_squared
        # Without groups, unknown clusters may span the folds and inflate t, so it shrinks more.
        return best * (1 - (_CRITICAL / max(t_squared, _CRITICAL)) ** (2 if grouped else 1))

    def _score(self, p: np.ndarray, change: np.ndarray) -> _Score:
        """The log likelihood's derivatives in the direction of a change in the log odds of `p`."""
        weighted = self._rows.weight * change
        gradients, curvatures = weighted * (self._rows.y - p), weighted * change * p * (1 - p)
        gradient, curvature = float(gradients.sum()), float(curvatures.sum()) + EPS
        residuals = gradients - max(gradient, 0) / curvature * curvatures
        sums = [np.bincount(labels, residuals) for labels in self._clusters]
        robust = (float(s @ s) * len(s) / max(len(s) - 1, 1) for s in sums)
        return _Score(gradient, curvature, max(curvature, *robust))


def search(rows: LocalRows, scales: list[Scale], splits: Splits) -> Findings:
    """Boost a correction in every fold at once, scale by scale, with the steps that validate."""
    used = [*splits.required, *filter(None, [splits.areas])]
    fits, initial = Fits(rows, np.hstack([split.trains for split in used])), expit(rows.log_odds)
    starts = np.cumsum([0, *(split.trains.shape[1] for split in used)])
    checks = [_Validation(rows, fits, *pair) for pair in zip(used, starts, strict=False)]
    required, areas = checks[: len(splits.required)], checks[-1] if splits.areas else None
    loss = initial_loss = max(checks[0].loss(initial), EPS)
    chosen, gains = [], []
    for scale in scales:
        cells, before = Cells(scale, rows.positions), loss
        for _ in range(_MOST_PASSES):
            shift, slope = (_step(fits, cells, required, areas, slope) for slope in (False, True))
            if not (shift.length or slope.length):
                break
            chosen.append((scale, shift, slope))
            last, loss = loss, checks[0].loss(checks[0].forecasts())
            if last - loss < _REPEAT_ABOVE * initial_loss:
                break
        gains.append((before - loss) / initial_loss)
    weights = [check.mixing_weight(initial, used[0].name == "groups") for check in checks]
    if not (known := min(weights[: len(required)])):
        return Findings([], [0.0] * len(scales), (0.0, 0.0), 0.0)
    loss = max(check.loss(check.mix(initial, known)) for check in required)
    return Findings(chosen, gains, (known, min(weights)), 1 - loss / initial_loss)


def _step(
    fits: Fits, cells: Cells, required: list[_Validation], areas: _Validation | None, slope: bool
) -> Step:
    """Take the step that gains most, among those that every split allows."""
    totals = fits.derivatives(cells, slope)
    scores = required[0].scores(cells, totals)
    lengths = np.minimum([score.length for score in scores], _LONGEST_STEP)
    if not lengths.any():
        return Step()
    confirmed = np.zeros(len(_RIDGES))
    for i, by_area in enumerate(areas.scores(cells, totals) if areas else []):
        # Small cells hardly overlap held-out areas, so they may lose one standard error there.
        small = by_area.curvature < scores[i].curvature / 4
        margin = by_area.variance**0.5 if small else 0
        lengths[i] = np.clip(2 * (by_area.gradient + margin) / by_area.curvature, 0, lengths[i])
        confirmed[i] = 0 if small else by_area.length
    for check in required[1:]:
        # Held-out areas hold new individuals too, so a step that they confirm is also allowed.
        allowed = [score.length for score in check.scores(cells, totals)]
        lengths = np.minimum(lengths, np.maximum(allowed, confirmed))
    gradient, curvature, _ = np.transpose(scores)
    best = int(np.argmax(lengths * gradient - lengths**2 * curvature / 2))
    step = Step(_RIDGES[best], float(lengths[best]))
    fits.advance(cells, totals, step)
    return step
