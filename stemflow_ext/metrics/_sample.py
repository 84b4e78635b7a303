"""Checked forecasts, with what their weights and blocks say about sampling variation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import as_vector, check_forecasts
from stemflow_ext._inputs.weights import effective_counts

from ._dependence.blocks import MIN_BLOCKS
from ._dependence.find import read_blocks
from ._dependence.measures import renumber, residuals

# Weights are taken to depend on the outcome only on this much evidence, as a z-score.
_OUTCOME_WEIGHTS_Z = 4
# The intraclass correlations at which the likelihood is evaluated.
_CORRELATIONS = np.r_[
    np.geomspace(1e-6, 5e-4, 8), np.geomspace(1e-3, 0.5, 28), np.linspace(0.55, 1 - 1e-6, 10)
]
_LIKELIHOOD_DROP = 1.35  # Half the 90% quantile of chi-squared with one degree of freedom.
_ENOUGH_BLOCKS = 5000  # More would hardly narrow the interval for the correlation.


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of positive weight, and the distribution of their outcomes if they are calibrated.

    Row i stands for ``count[i]`` outcomes, each an event with probability ``null_p[i]``. Each
    adds ``scale[i] * (y - null_p)`` to a sum of residuals, so that the row adds
    ``weight * (y - p)`` in all. Without weights, ``null_p`` is p and the other three are 1.
    """

    y: np.ndarray
    p: np.ndarray
    weight: np.ndarray
    count: np.ndarray
    null_p: np.ndarray
    scale: np.ndarray
    blocks: np.ndarray | None

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows, given by position or as a mask."""
        blocks = None if self.blocks is None else renumber(self.blocks[rows])
        columns = self.y, self.p, self.weight, self.count, self.null_p, self.scale
        return type(self)(*(column[rows] for column in columns), blocks=blocks)  # type: ignore[misc]

    @cached_property
    def unequal_weight(self) -> np.ndarray | None:
        """The weights, or None if all are 1, which is quicker."""
        return None if (self.weight == 1).all() else self.weight

    @cached_property
    def residual(self) -> np.ndarray:
        return self.weight * (self.y - self.p)

    @cached_property
    def variance(self) -> np.ndarray:
        """The variance of each row's residual."""
        return self.count * self.scale**2 * self.null_p * (1 - self.null_p)

    @cached_property
    def intraclass(self) -> tuple[float, np.ndarray]:
        """The correlation within blocks, and each row's standard deviation with a sign.

        The rows of a block may agree in their outcomes or, like the two sides of a match, in
        whether the favourite won. The stronger correlation is used, with the signs that it implies.
        """
        deviation, unlikely = np.sqrt(self.count * self.variance), self.null_p < 0.5
        direct = self._correlation(self.y, self.null_p)
        folded = self._correlation(self.y ^ unlikely, np.abs(self.null_p - unlikely))
        if folded > direct:
            return folded, np.where(unlikely, -deviation, deviation)
        return direct, deviation

    def _correlation(self, y: np.ndarray, p: np.ndarray) -> float:
        """The largest plausible correlation of two outcomes in a block.

        It is the upper end of a 90% likelihood interval in a beta-binomial model. With few events
        it is large, as it should be: the rare block with many events may be missing.
        """
        from scipy.special import betaln, expit, logit

        assert self.blocks is not None
        trials, events, expected = (
            np.bincount(self.blocks, self.count * each)[:: 1 + self.n_units // _ENOUGH_BLOCKS]
            for each in (1, y, p)
        )
        # Forecasts that are too high or too low everywhere are not evidence of correlation.
        shift = np.diff(
            logit((np.array([expected.sum(), events.sum()]) + 0.5) / (trials.sum() + 1))
        )
        rate = expit(logit((expected / trials).clip(1e-9, 1 - 1e-9)) + shift)
        a, b = (np.outer(1 / _CORRELATIONS - 1, each) for each in (rate, 1 - rate))
        likelihood = (betaln(a + events, b + trials - events) - betaln(a, b)).sum(axis=1)
        return _CORRELATIONS[likelihood >= likelihood.max() - _LIKELIHOOD_DROP].max()

    def covariances(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two estimates, for rows in blocks, of the covariance of the cells' summed residuals.

        The first is cluster-robust. The second follows from the `intraclass` correlation.
        """
        from scipy.sparse import csr_array

        correlation, deviation = self.intraclass
        sums = (csr_array((each, (self.blocks, cells))) for each in (self.residual, deviation))
        robust, together = ((each.T @ each).toarray() for each in sums)
        independent = np.diag(np.bincount(cells, self.variance))
        return robust, independent + correlation * (together - independent)

    @cached_property
    def n_units(self) -> int:
        """The number of independent blocks, or else of outcomes."""
        return int(self.count.sum() if self.blocks is None else self.blocks.max() + 1)


def read_sample(
    y: ArrayLike, p: ArrayLike, blocks: Any, sample_weight: ArrayLike | None, frequency: bool
) -> Sample:
    """Check the arguments common to the test, the bands, the report and the comparison."""
    outcomes, forecasts, weight = check_forecasts(y, p, sample_weight)
    dependence = read_blocks(blocks, y, [p], MIN_BLOCKS)
    if weight is not None:
        dependence = dependence.take(as_vector(sample_weight, "sample_weight") > 0)
    numbers = None if dependence.kind == "none" else renumber(dependence.blocks)
    return weighted_sample(outcomes, forecasts, weight, frequency, numbers)


def weighted_sample(
    y: np.ndarray,
    p: np.ndarray,
    weight: np.ndarray | None,
    frequency_weights: bool = False,
    blocks: np.ndarray | None = None,
) -> Sample:
    """The one rule for weights: only their ratios count, unless they are stated to be counts."""
    ones = np.ones(len(y))
    if weight is None or frequency_weights:
        count = effective_counts(weight, y, frequency_weights=frequency_weights)
        return Sample(y, p, count, count, p, ones, blocks)
    weight = relative_weights(weight, weight.max())
    if (ratio := _weight_ratio(y, p, weight)) == 1:
        return Sample(y, p, weight, ones, p, weight, blocks)
    normaliser = p + ratio * (1 - p)
    scale = np.where(y, weight / ratio, weight) * normaliser
    return Sample(y, p, weight, ones, p / normaliser, scale, blocks)


def relative_weights(weight: np.ndarray, unit: float | np.ndarray) -> np.ndarray:
    """Positive weights divided by `unit`, and floored so that their squares do not underflow."""
    return np.maximum(weight / unit, 1e-60)


def _weight_ratio(y: np.ndarray, p: np.ndarray, weight: np.ndarray) -> float:
    """An event's weight over that of a non-event with the same forecast.

    It differs from 1 where the weights undo a sampling of one outcome, as when one non-event in
    ten was kept. Events are then more frequent among the rows than their forecasts say.
    """
    errors, logs = residuals(y, p).value, np.log(weight)
    logs -= logs.mean()
    covariance, variance = errors @ logs, np.square(errors) @ np.square(logs)
    if covariance**2 <= _OUTCOME_WEIGHTS_Z**2 * variance or not errors @ y > 0:
        return 1.0
    return float(np.exp(covariance / (errors @ y)))
