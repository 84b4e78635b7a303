"""The Brier score's check."""

import numpy as np

from grader import Exam, Mistake
from grader.results import as_number, close
from stemflow_ext.metrics import brier_score

from .forecasts import call, draw, shown


def check_brier(exam: Exam) -> None:
    y, p = draw(exam.rng, 5)
    got, right = as_number(call(exam, y, p)), brier_score(y, p)
    absolute, n = float(np.abs(p - y).mean()), len(y)

    def mistake(name: str, advice: str) -> Mistake:
        return Mistake(name, f"{advice}\n{shown(exam, as_number, 0.1, [1, 0], [0.8, 0.4])}")

    if close(got, brier_score(y, p > 0.5)):
        raise mistake("hard labels", "Score the probabilities themselves, not rounded to 0 or 1.")
    squared = [right, right * n, right * n / (n - 1), right**0.5, 2 * right]
    if not any(close(got, value) for value in [*squared, absolute, absolute * n]):
        if abs(got - right) <= 0.005:
            raise mistake("rounded result", "Return the score as it is, without rounding it.")
        raise mistake("wrong Brier score", "Square each gap p - y, then take the mean.")
    with exam.award(5, "squares each gap"):
        if close(got, absolute) or close(got, absolute * n):
            raise mistake("absolute error", "You take |p - y|. The Brier score squares the gap.")
    with exam.award(5, "averages over the days"):
        if close(got, right * n) or close(got, absolute * n):
            raise mistake("sum instead of mean", "Divide the total by the number of days.")
        if not close(got, right) and not close(got, absolute):
            raise mistake("not the plain mean", "No root, no factor and no n - 1: just the mean.")
