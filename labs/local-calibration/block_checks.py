"""Checks of the blocks and the folds. They ask which rows belong together, never for a number."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from grader import Exam, Mistake
from grader.results import close, describe
from grader.rubric import Rubric

_AXES = ["longitude", "latitude", "DOY"]
_IN_SPACE = (
    "Divide and round down, from 0 and not from the smallest value. With degrees=5, 41 and 44 "
    "share a block, and 44 and 46 do not."
)
_BLOCK_ADVICE = {
    "wrong blocks": _IN_SPACE,
    "longitude cut wrongly": _IN_SPACE,
    "latitude cut wrongly": _IN_SPACE,
    "DOY cut wrongly": "It is `(DOY - 1) // days`, with brackets. Days 31 and 60 share a block.",
    "blocks share a number": "Number the distinct triples, with `groupby(...).ngroup()` or "
    "`np.unique`. A sum cannot tell (1, 2, 0) from (2, 1, 0), nor a string of digits (1, 1, 10) "
    "from (1, 11, 0), nor `hash` the floor -1 from -2.",
    "block size ignored": "With degrees=8 and days=45, latitudes 41 and 47 on days 2 and 40 are "
    "one block.",
    "rounded towards zero": "`int` and `astype(int)` round towards zero, so -1 and 1 would share a "
    "block. Use `//` or `np.floor`, for longitude and for latitude.",
    "edge in the wrong block": "Days 1 to 30 are one block, so subtract 1 before you divide. If "
    "you do already, see that the latitudes 40 and 44.5 are one block too.",
}
_FOLD_ADVICE = {
    "wrong number of folds": "Give each row the number of its fold, from 0 to n_splits - 1.",
    "blocks split between folds": "Assign whole blocks to the folds, not rows. If the blocks are "
    "[0, 0, 1, 2], the first two rows must get the same fold.",
    "block size ignored": "With degrees=8, latitudes 41 and 47 are one block. Pass degrees and "
    "days to `block_ids`.",
    "n_splits ignored": "Make `n_splits` folds.",
    "uneven folds": "Assign the shuffled blocks to the folds in turn, so that seven make folds of "
    "3, 2 and 2. Drawing each block's fold, or cutting equal pieces, can give uneven folds.",
    "seed ignored": "Shuffle with `np.random.default_rng(seed)`, and assign each block by its "
    "place in the shuffle, not by its own number.",
}


def _labels(exam: Exam, X: pd.DataFrame, **options: int) -> np.ndarray:
    """The student's label for each row, renumbered in order of appearance."""
    result = exam.call(X, **options)
    listed = isinstance(result, list | tuple | np.ndarray | pd.Series) and len(result) == len(X)
    if not listed:
        advice = f"Give one number for each of the {len(X)} rows of X, not {describe(result)}."
        raise Mistake("wrong shape", advice)
    return np.asarray(pd.factorize(np.array([str(label) for label in result]))[0])


def _frame(rng: np.random.Generator, coordinates: Any) -> pd.DataFrame:
    """Rows as they come after filtering: with a predictor, and an index that has gaps."""
    X = pd.DataFrame(coordinates, columns=_AXES).astype({"DOY": int})
    X.insert(0, "elevation", rng.uniform(0, 900, len(X)))
    return X.set_axis(rng.permutation(3 * len(X))[: len(X)])


def _scatter(
    rng: np.random.Generator, cells: np.ndarray, degrees: int = 5, days: int = 30
) -> tuple[pd.DataFrame, np.ndarray]:
    """A few rows well inside each cell, in random order, and each row's cell."""
    cell = rng.permutation(np.repeat(np.arange(len(cells)), rng.integers(2, 5, len(cells))))
    inside = cells[cell] + rng.uniform(0.1, 0.9, (len(cell), 3))
    return _frame(rng, inside * [degrees, degrees, days]), cell


def _some_cells(rng: np.random.Generator, count: int, seasons: int) -> np.ndarray:
    return rng.permutation(list(product(range(1, 8), range(1, 8), range(seasons))))[:count]


def _keeps_together(groups: np.ndarray, labels: np.ndarray) -> bool:
    """Whether all the rows of each group have one label."""
    return len(set(zip(groups.tolist(), labels.tolist(), strict=True))) == len(set(groups.tolist()))


def _cuts_rightly(exam: Exam, axis: int) -> bool:
    """Whether rows that differ along this axis alone fall into the right blocks."""
    # The smallest value is late in its block, so that counting from there always shows.
    places = exam.rng.permutation((np.arange(1, 12)[:, None] + [0.1, 0.9]).ravel()[1:])
    coordinates = np.full((len(places), 3), 12.0)
    coordinates[:, axis] = places * [5, 5, 30][axis]
    cell, labels = places // 1, _labels(exam, _frame(exam.rng, coordinates))
    return _keeps_together(cell, labels) and _keeps_together(labels, cell)


def check_blocks(exam: Exam) -> None:
    rng, rubric = exam.rng, Rubric(exam, _BLOCK_ADVICE)
    # A full grid, more than ten cells deep, so that any sum or digit trick makes two collide.
    cells = np.array(list(product(rng.integers(1, 20) + np.arange(2), range(1, 13), range(12))))
    X, cell = _scatter(rng, cells)
    # Each column starts in the middle of a block, so that counting from there always shows.
    X[_AXES] = X[_AXES].clip(lower=list(cells.min(axis=0) * [5, 5, 30] + [2, 2, 15]))
    labels = _labels(exam, X)
    if not _keeps_together(cell, labels) or not labels.any():
        # Credit the columns that are cut rightly, and name the others.
        right = [_cuts_rightly(exam, axis) for axis in range(len(_AXES))]
        rubric.expect(any(right) and not all(right), "wrong blocks")
        for column, is_right in zip(_AXES, right, strict=True):
            with exam.award(2, f"cuts {column} into blocks"):
                rubric.expect(is_right, f"{column} cut wrongly")
        return
    exam.give(2, "rows of one block share a number")
    with exam.award(3, "different blocks get different numbers"):
        for axis, column in enumerate(_AXES):
            others = np.delete(cells[cell], axis, axis=1) @ [1000, 1]
            if _keeps_together(others, labels):
                advice = f"Two rows that differ only in {column}, say 31 and 61, get one number."
                raise Mistake(f"{column} ignored", advice)
        rubric.expect(_keeps_together(labels, cell), "blocks share a number")
        # Python's hash gives -1 and -2 one number.
        southwest = [[x, y, 10] for x, y in product([-7.5, -2.5], repeat=2)]
        rubric.expect(_labels(exam, _frame(rng, southwest)).max() == 3, "blocks share a number")
    with exam.award(2, "follows degrees and days"):
        X, cell = _scatter(rng, _some_cells(rng, 30, 7), 8, 45)
        labels = _labels(exam, X, degrees=8, days=45)
        rubric.expect(_keeps_together(cell, labels), "block size ignored")
    with exam.award(2, "rounds down below zero"):
        here, day = rng.uniform(0.5, 2), rng.integers(2, 29)
        steps = [[x, here, day] for x in (-here, here, here + 5)]
        steps += [[north, east, day] for east, north, day in steps]
        by_axis = _labels(exam, _frame(rng, steps)).reshape(2, 3)
        # A column that is ignored altogether has been paid for above.
        is_truncated = any(below == above != beyond for below, above, beyond in by_axis)
        rubric.expect(not is_truncated, "rounded towards zero")
    with exam.award(1, "a block runs from day 1 to day 30"):
        corner = rng.integers(1, 10, 3) * [5, 5, 30]
        first, last = _labels(exam, _frame(rng, corner + np.array([[0, 0, 1], [4.5, 4.5, 30]])))
        rubric.expect(first == last, "edge in the wrong block")


def check_folds(exam: Exam) -> None:
    rng, rubric = exam.rng, Rubric(exam, _FOLD_ADVICE)
    X, cell = _scatter(rng, _some_cells(rng, int(rng.integers(100, 120)), 12))
    seed, other_seed = (int(value) for value in rng.choice(10_000, 2, replace=False) + 1)
    n_splits = int(rng.integers(4, 8))
    first, again, other = (_labels(exam, X, seed=value) for value in (seed, seed, other_seed))
    more = _labels(exam, X, n_splits=n_splits, seed=seed)
    made = [int(first.max() + 1), int(more.max() + 1)]
    counts = f" Asked for 3 folds and for {n_splits}, you make {made[0]} and {made[1]}."
    rubric.expect(1 < made[0] <= 10, "wrong number of folds", counts)
    whole, is_shuffled = _keeps_together(cell, first), not np.array_equal(first, other)
    # A fixed pattern, which reads no input, earns nothing.
    rubric.expect(whole or is_shuffled, "blocks split between folds")
    with exam.award(7, "keeps each block in one fold"):
        rubric.expect(whole, "blocks split between folds")
    with exam.award(2, "passes degrees and days on"):
        rubric.expect(whole, "blocks split between folds")
        wide, wide_cell = _scatter(rng, _some_cells(rng, 40, 7), 8, 45)
        folds = _labels(exam, wide, degrees=8, days=45, seed=seed)
        rubric.expect(_keeps_together(wide_cell, folds), "block size ignored")
    with exam.award(3, "makes n_splits folds"):
        rubric.expect(made == [3, n_splits], "n_splits ignored", counts)
    with exam.award(3, "divides the blocks evenly among the folds"):
        dealt = np.unique(cell, return_index=True)[1] if whole else slice(None)
        for folds in first, other, more:
            rubric.expect(np.ptp(np.bincount(folds[dealt])) <= 1, "uneven folds")
    with exam.award(5, "shuffles with the seed"):
        rubric.expect(close(first, again), "seed ignored", f" Two calls with seed={seed} differ.")
        same = f" The seeds {seed} and {other_seed} give the same folds."
        rubric.expect(is_shuffled, "seed ignored", same)
