"""The Brier score's check."""

import numpy as np

from grader import Exam, Mistake
from grader.leniency import expect_unrounded, tolerance
from grader.results import as_number, close
from stemflow_ext.metrics import brier_score

from .forecasts import call, draw, shown


def check_brier(exam: Exam) -> None:
    poor, p = draw(exam.rng, 5)
    # Two scores far apart, so that no one number can pass for both.
    outcomes = [poor, (p > 0.5).astype(int)]
    got = np.array([as_number(call(exam, y, p)) for y in outcomes])
    allowed, n = tolerance(got), len(p)
    squared = np.array([brier_score(y, p) for y in outcomes])
    absolute = np.array([np.abs(p - y).mean() for y in outcomes])

    def mistake(name: str, advice: str) -> Mistake:
        return Mistake(name, advice + shown(exam, as_number, 0.1, [1, 0], [0.8, 0.4]))

    def is_one_of(*candidates: np.ndarray) -> bool:
        return any(close(got, candidate, allowed) for candidate in candidates)

    if is_one_of(np.array([brier_score(y, p > 0.5) for y in outcomes])):
        raise mistake("hard labels", "Score the probabilities themselves, not rounded to 0 or 1.")
    is_squared = is_one_of(squared, squared * n, squared * n / (n - 1), squared**0.5, 2 * squared)
    if not is_squared and not is_one_of(absolute, absolute * n):
        raise mistake("wrong Brier score", "Square each gap p - y, then take the mean.")
    with exam.award(5, "squares each gap"):
        if not is_squared:
            raise mistake("absolute error", "You take |p - y|. The Brier score squares the gap.")
    with exam.award(4, "averages over the days"):
        if is_one_of(squared * n, absolute * n):
            raise mistake("sum instead of mean", "Divide the total by the number of days.")
        if not is_one_of(squared, absolute):
            raise mistake("not the plain mean", "No root, no factor and no n - 1: just the mean.")
    with exam.award(1, "keeps every digit"):
        expect_unrounded(allowed)
