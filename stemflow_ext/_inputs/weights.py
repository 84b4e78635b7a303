"""What sample weights say about the amount of evidence, and about the base rate."""

import numpy as np

# Weights that vary within the classes count as class weights if the rare class has enough rows,
# its mean weight is this many times that of the common class, and only their tails overlap.
_CLEAR_RATIO, _FEWEST_RARE_ROWS, _TAIL = 1.5, 5, 0.2


def effective_counts(
    weight: np.ndarray | None, outcomes: np.ndarray, *, frequency_weights: bool = False
) -> np.ndarray:
    """Each row's part of the effective sample size, for use where the amount of evidence matters.

    Only the ratios of the weights count. They are scaled to sum to the effective sample size:
    the number of unweighted rows that would estimate the rate of the outcomes as precisely as
    the weighted rows do. Where the weights are unrelated to the outcomes, that is about Kish's
    ``sum(w)**2 / sum(w**2)``.

    The outcomes are booleans, or classes numbered from 0. With `frequency_weights`, the user has
    stated that each weight is a number of identical, independent rows, so it is kept as it is.

    Examples
    --------
    >>> effective_counts(np.array([100.0, 100, 200, 200]), np.array([0, 1, 0, 1]))
    array([0.6, 0.6, 1.2, 1.2])
    """
    if not isinstance(frequency_weights, bool | np.bool_):
        raise ValueError(f"frequency_weights must be True or False, not {frequency_weights!r}.")
    if weight is None:
        return np.ones(len(outcomes))
    if frequency_weights:
        if len(fractions := weight[weight != weight.round()]):
            raise ValueError(
                "With frequency_weights=True, sample_weight must hold whole numbers of rows, "
                f"but it holds {fractions[0]}."
            )
        return weight
    weight, classes = weight / weight.max(), outcomes.astype(np.intp)
    rates = np.bincount(classes, weight) / weight.sum()
    # The squared distance of each outcome from the rates. Rare outcomes drive the variance.
    squared = ((1 - rates) ** 2 + (rates @ rates - rates**2))[classes]
    if np.count_nonzero(rates) < 2 or not weight**2 @ squared > 0:
        squared = np.ones(len(weight))
    return weight * ((weight @ squared) / (weight**2 @ squared))


def favours_rare_class(codes: np.ndarray, weight: np.ndarray | None) -> bool:
    """Whether the weights depend on the class, and make the class proportions more equal.

    Weights that undo the down-sampling of a common class make them less equal.
    """
    if weight is None:
        return False
    codes, weight = codes[weight > 0], weight[weight > 0]
    present, sizes = np.unique(codes, return_counts=True)
    rare = weight[codes == present[sizes.argmin()]]
    common = weight[codes == present[sizes.argmax()]]
    if abs(np.log(rare.sum() / common.sum())) >= np.log(len(common) / len(rare)):
        return False
    if np.ptp(rare) == np.ptp(common) == 0:
        return bool(rare[0] > common[0] * (1 + 1e-6))
    # Weights such as effort correlate with the outcome too, but overlap between the classes.
    return bool(
        len(rare) >= _FEWEST_RARE_ROWS
        and rare.mean() > _CLEAR_RATIO * common.mean()
        and np.quantile(rare, _TAIL) > np.quantile(common, 1 - _TAIL)
    )
