"""Events that are forecast more than once, and the one or two columns that name them."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from .blocks import MIN_BLOCKS, Dependence
from .measures import block_means, example_rows, has_one_outcome_each, pair_sum, renumber

Columns = dict[str, np.ndarray]

# The significance level for concluding that some column names events.
_LEVEL = 0.01
# Two columns are tried on so many rows first, which rules out nearly every pair quickly.
_TRIAL_ROWS = 2000
# The forecasts of one event have at least this intraclass correlation. Rows with the same final
# score have less. A status with a few values can have more, so a few labels need a higher one.
_LEAST_ICC, _LEAST_ICC_IF_FEW = 0.15, 0.8
# This many labels also count as events if their sizes vary little (as a coefficient of
# variation). The values of a result, such as a final score, differ much more in frequency.
_MANY_EVENTS, _SIZE_VARIATION = 20, 0.7


def find_events(y: np.ndarray, p: np.ndarray, ranks: Columns, numbers: Columns) -> Dependence:
    """The fewest events that the columns name. The two sides of one match are one event."""
    found = Dependence("none", np.arange(len(y)))
    repeating = {name: column for name, column in ranks.items() if column.max() < 0.9 * len(y)}
    level = _LEVEL / max(len(repeating), 1) ** 2
    for name, blocks in _with_one_outcome(y, repeating, numbers):
        if blocks.max() < found.blocks.max() and _names_events(y, p, blocks, level):
            found = Dependence("events", blocks, name)
    example = example_rows(found.blocks)
    for name, blocks in repeating.items():
        matches = blocks[example]
        if (
            found.n_blocks == 2 * (blocks.max() + 1) > 2 * MIN_BLOCKS
            and np.array_equal(matches[found.blocks], blocks)
            and (block_means(matches, y[example]) == 0.5).all()
        ):
            return Dependence("events", blocks, name)
    return found


def _with_one_outcome(
    y: np.ndarray, ranks: Columns, numbers: Columns
) -> Iterator[tuple[str, np.ndarray]]:
    """Columns and pairs within whose values the outcome never varies, except for results."""
    mixed = {}
    for name, column in ranks.items():
        if not has_one_outcome_each(y, column):
            mixed[name] = column, column.argpartition(min(_TRIAL_ROWS, len(y) - 1))[:_TRIAL_ROWS]
        elif name not in numbers or np.ptp(np.bincount(column)) == 0 or _overlap(y, numbers[name]):
            yield name, column
    for (first, (a, trial)), (second, (b, _)) in combinations(mixed.items(), 2):
        if (
            has_one_outcome_each(y[trial], renumber(a[trial] * len(y) + b[trial]))
            and has_one_outcome_each(y, blocks := renumber(a * (b.max() + 1) + b))
            and ({first, second} - set(numbers) or _overlap(y, numbers[first] - numbers[second]))
        ):
            yield f"{first} + {second}", blocks


def _overlap(y: np.ndarray, values: np.ndarray) -> bool:
    """Whether the two outcomes' values overlap. Those of a result, like a winning margin, don't."""
    ones, zeros = (values[rows & ~np.isnan(values)] for rows in (y, ~y))
    return not (len(ones) and len(zeros)) or (ones.min() < zeros.max() and zeros.min() < ones.max())


def _names_events(y: np.ndarray, p: np.ndarray, blocks: np.ndarray, level: float) -> bool:
    """Whether labels with one outcome each are events, and not a coincidence or a result."""
    sizes, rates = np.bincount(blocks), block_means(blocks, p)
    # For independent rows, this is about minus the log probability that no label has both outcomes.
    if (sizes - 1) @ np.minimum(rates, 1 - rates) < -np.log(level):
        return False
    outcome = y.astype(np.intp)
    centred = p - block_means(outcome, p)[outcome]
    most = centred.var() * (sizes @ (sizes - 1)) / 2  # If each label's forecasts were all equal.
    icc = pair_sum(np.bincount(blocks, centred), centred) / most if most else 0.0
    even = len(sizes) >= _MANY_EVENTS and sizes.std() < _SIZE_VARIATION * (sizes.mean() - 1)
    return even or icc > (_LEAST_ICC if len(sizes) >= MIN_BLOCKS else _LEAST_ICC_IF_FEW)
