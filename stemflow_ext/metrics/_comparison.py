"""Which of two forecasts of the same outcomes scores better."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_aligned, check_between, check_weights

from ._dependence.find import read_blocks
from ._sample import Sample, read_sample
from ._scores import log_losses, read_forecasts, squared_errors, top_label


@dataclass(frozen=True)
class ForecastComparison:
    """The first forecast's score minus the second's. Below 0, the first is better.

    Attributes
    ----------
    difference, low, high : float
        The difference on these rows, and a confidence interval for its expected value.
    pvalue : float
        The two-sided p-value of the null hypothesis that the expected scores are equal.
    """

    difference: float
    low: float
    high: float
    pvalue: float


def compare_forecasts(
    y: ArrayLike,
    p_a: ArrayLike,
    p_b: ArrayLike,
    score: str = "brier",
    blocks: Any = None,
    sample_weight: ArrayLike | None = None,
    *,
    frequency_weights: bool = False,
    labels: ArrayLike | None = None,
    confidence: float = 0.95,
) -> ForecastComparison:
    """Compare the scores of two forecasts by a paired test, in which their common noise cancels.

    The interval is Student's t on a jackknife over the blocks, with fewer degrees of freedom
    where a few blocks dominate. It is widened for rare outcomes that the sample may lack.

    Parameters
    ----------
    y, p_a, p_b, labels : array-like
        Outcomes, two forecasts of them and the class of each column, as in `brier_score`.
    score : {"brier", "log_loss"}
        The score to compare.
    blocks, sample_weight, frequency_weights
        As in `calibration_test`, but two blocks are enough.

    Examples
    --------
    >>> y = [1, 1, 1, 0] * 100
    >>> result = compare_forecasts(y, [0.75] * 400, [0.5] * 400)
    >>> result.difference, result.high < 0
    (-0.0625, True)
    """
    from scipy.special import stdtr, stdtrit

    if score not in ("brier", "log_loss"):
        raise ValueError(f"score must be 'brier' or 'log_loss', not {score!r}.")
    check_between(confidence, "confidence", 0, 1)
    (outcomes, a, _), (others, b, _) = (read_forecasts(y, p, None, labels) for p in (p_a, p_b))
    weight = check_weights(sample_weight)
    check_aligned(y=y, p_a=p_a, p_b=p_b, sample_weight=sample_weight)
    if a.shape != b.shape:
        raise ValueError(f"p_a and p_b differ in shape: {a.shape} and {b.shape}.")
    if not np.array_equal(outcomes, others):
        raise ValueError("p_a and p_b must have their classes' columns in the same order.")
    if a.ndim == 1:
        hit, forecasts = outcomes, [a, b]
    else:
        hit, top_probability = top_label(outcomes, (a + b) / 2, labels=range(a.shape[1]))
        hit, forecasts = hit == 1, [top_probability]
    dependence = read_blocks(blocks, y if np.ndim(blocks) else hit, forecasts, fewest=2)
    p = (forecasts[0] + forecasts[-1]) / 2
    sample = read_sample(hit, p, dependence, weight, frequency_weights)
    if sample.n_units < 2:
        raise ValueError("A comparison needs at least 2 rows with weight, in at least 2 blocks.")

    if weight is not None:
        outcomes, a, b = (each[weight > 0] for each in (outcomes, a, b))
    loss = squared_errors if score == "brier" else log_losses
    differences = loss(outcomes, a) - loss(outcomes, b)
    difference = float(differences @ sample.weight / sample.weight.sum())
    variance, dof = _jackknife(differences - difference, sample)
    if a.ndim == 1:
        effect = loss(~outcomes, a) - loss(~outcomes, b) - differences
        variance += _one_more_outcome(sample, np.where(outcomes, -effect, effect))
    if variance == 0:
        return ForecastComparison(difference, difference, difference, float(difference == 0))
    margin = float(stdtrit(dof, (1 + confidence) / 2) * variance**0.5)
    pvalue = float(2 * stdtr(dof, -abs(difference) / variance**0.5))
    return ForecastComparison(difference, difference - margin, difference + margin, pvalue)


def _jackknife(centred: np.ndarray, sample: Sample) -> tuple[float, float]:
    """The variance of a weighted mean, and the degrees of freedom of that estimate."""
    if sample.blocks is None:
        sizes, repeats = sample.weight / sample.count, sample.count
        sums = centred * sizes
    else:
        sums, sizes = (np.bincount(sample.blocks, sample.weight * each) for each in (centred, 1))
        repeats = np.ones(len(sums))
    count, total = sample.n_units, sizes @ repeats
    squares = np.square(sums / np.maximum(total - sizes, total * 1e-12))
    mean = squares @ repeats / count
    # Satterthwaite's rule, from the blocks' sizes and from the variance of their squared sums.
    dof = min(count, total**2 / (np.square(sizes) @ repeats)) - 1
    if (scatter := np.square(squares - mean) @ repeats / count) > 0:
        dof = min(dof, 2 * count * mean**2 / scatter)
    return float(mean * (count - 1)), max(dof, 1.0)


def _one_more_outcome(sample: Sample, effect: np.ndarray) -> float:
    """The variance that one more of the less likely outcomes would add, where those are few.

    ``effect`` is how much an event, in place of a non-event, changes each row's difference.
    """
    information = sample.count * sample.null_p * (1 - sample.null_p)
    if not information.any():
        return 0.0
    variance = sample.variance @ np.square(effect)
    if sample.blocks is not None:
        # The outcomes of a block are correlated, so the variance grows by the design effect.
        (rho, deviation), sizes = sample.intraclass, np.bincount(sample.blocks, sample.count)
        together = np.bincount(sample.blocks, effect * deviation)
        variance += rho * max(together @ together - variance, 0)
        variance *= 1 + rho * (sizes[sample.blocks] @ information / information.sum() - 1)
    return float(variance / max(information.sum(), 1) / sample.weight.sum() ** 2)
