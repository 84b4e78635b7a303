"""Which of two forecasts of the same outcomes scores better."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_aligned, check_between, check_weights

from ._dependence.find import read_blocks
from ._honest import as_sampled, relative_weights, shared_share
from ._scores import LOSSES, read_forecasts, top_label


@dataclass(frozen=True)
class ForecastComparison:
    """The first forecast's score minus the second's. Below 0, the first is better.

    Attributes
    ----------
    difference, low, high : float
        The difference on these rows, and an interval for it on more rows of the same kind.
    pvalue : float
        How often equally good forecasts would differ by as much, either way.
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
    labels: ArrayLike | None = None,
    confidence: float = 0.95,
) -> ForecastComparison:
    """Compare two forecasts row by row, so that the luck they share cancels.

    The interval is Student's t on a jackknife over the blocks, with fewer degrees of freedom
    where a few blocks dominate, and an allowance for one more upset than was seen.

    Parameters
    ----------
    y, p_a, p_b, labels : array-like
        Outcomes, two forecasts of them and the class of each column, as in `brier_score`.
    score : {"brier", "log_loss"}
        The score to compare.
    blocks : int, array-like, "auto" or Dependence, optional
        As in `calibration_test`, but two blocks are enough.
    sample_weight : array-like, optional
        How much each row matters. Only the ratios count.

    Examples
    --------
    >>> y = [1, 1, 1, 0] * 100
    >>> result = compare_forecasts(y, [0.75] * 400, [0.5] * 400)
    >>> result.difference, result.high < 0
    (-0.0625, True)
    """
    from scipy.special import stdtr, stdtrit

    if score not in LOSSES:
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
        dependence = read_blocks(blocks, y if np.ndim(blocks) else outcomes, [a, b], fewest=2)
    else:
        hit, sureness = top_label(outcomes, (a + b) / 2, labels=range(a.shape[1]))
        dependence = read_blocks(blocks, y if np.ndim(blocks) else hit, [sureness], fewest=2)
    weight = np.ones(len(a)) if weight is None else weight
    if not (counted := weight > 0).all():
        outcomes, a, b, weight = outcomes[counted], a[counted], b[counted], weight[counted]
        dependence = dependence and dependence.take(counted)
    weight = relative_weights(weight, weight.max())
    numbers = None if dependence is None else dependence.blocks
    if (len(a) if numbers is None else numbers.max() + 1) < 2:
        raise ValueError("A comparison needs at least 2 rows with weight, in at least 2 blocks.")

    loss = LOSSES[score]
    gaps = loss(outcomes, a) - loss(outcomes, b)
    difference = float(np.average(gaps, weights=weight))
    variance, freedom = _jackknife(gaps - difference, weight, numbers)
    if a.ndim == 1:
        variance += _unseen_upset(outcomes, a, b, weight, numbers, loss)
    if variance == 0:
        return ForecastComparison(difference, difference, difference, float(difference == 0))
    margin = float(stdtrit(freedom, (1 + confidence) / 2) * variance**0.5)
    pvalue = float(2 * stdtr(freedom, -abs(difference) / variance**0.5))
    return ForecastComparison(difference, difference - margin, difference + margin, pvalue)


def _jackknife(
    centred: np.ndarray, weight: np.ndarray, blocks: np.ndarray | None
) -> tuple[float, float]:
    """The variance of a weighted mean, and the degrees of freedom of that estimate."""
    sums, sizes = centred * weight, weight
    if blocks is not None:
        sums, sizes = np.bincount(blocks, sums), np.bincount(blocks, sizes)
    count, total = len(sums), sizes.sum()
    squares = np.square(sums / np.maximum(total - sizes, total * 1e-12))
    # Satterthwaite's rule, from the blocks' sizes and from the scatter of their squares.
    freedom = min(count, total**2 / (sizes @ sizes)) - 1
    if (scatter := squares.var()) > 0:
        freedom = min(freedom, 2 * count * squares.mean() ** 2 / scatter)
    return float(squares.sum() * (count - 1) / count), max(freedom, 1.0)


def _unseen_upset(
    y: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    weight: np.ndarray,
    blocks: np.ndarray | None,
    loss: Any,
) -> float:
    """The variance that one more upset would add. It matters where upsets are few."""
    yes = np.ones(len(y), dtype=bool)
    swing = loss(yes, a) - loss(yes, b) - loss(~yes, a) + loss(~yes, b)
    chance, stake = (a + b) / 2, weight
    if weight.min() < 1:
        chance, stake = as_sampled(y, chance, weight)
    variances = chance * (1 - chance)
    if not variances.any():
        return 0.0
    spread = stake * swing * np.sqrt(variances)
    variance = spread @ spread
    if blocks is not None:
        together = np.square(np.bincount(blocks, spread)).sum()
        share = shared_share(y, chance, blocks, blocks)
        cluster = 1 + share * (np.bincount(blocks)[blocks] @ variances / variances.sum() - 1)
        variance = cluster * (variance + share * max(together - variance, 0))
    return float(variance / max(variances.sum(), 1) / weight.sum() ** 2)
