"""Checks of the map and its objective.

Each first finds which formula the student wrote, and tests the edge cases under that formula, so
that a mistake is named and paid for once.
"""

from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit, logit

from grader import Exam, Mistake
from grader.leniency import tolerance
from grader.results import as_array, as_number, close, contrast
from grader.rubric import Rubric
from stemflow_ext.calibration import beta_map, beta_penalty
from stemflow_ext.metrics import log_loss

Forecasts = tuple[np.ndarray, np.ndarray]
IDENTITY = np.array([1.0, 1.0, 0.0])  # The coefficients (a, b, c) that change nothing.
_MAP_ADVICE = {
    "wrong map": "It is expit(a ln(p) - b ln(1 - p) + c).",
    "wrong sign on b": "The term b ln(1 - p) is subtracted.",
    "a and b swapped": "a goes with ln(p), and b with ln(1 - p).",
    "one slope for both ends": "ln(1 - p) has a slope of its own, b.",
    "not the natural logarithm": "Use `np.log`, not `np.log10`.",
    "c left out": "Add c to the log-odds.",
    "wrong sign on c": "Add c to the log-odds.",
    "log-odds returned": "Pass the log-odds through `expit` to get a probability.",
    "sigmoid upside down": "expit(z) is 1 / (1 + exp(-z)), with a minus sign.",
    "0 and 1 not clipped": "Before the logarithms, clip p to the range from 1e-10 to 1 - 1e-10.",
}
_CLIP_ERROR = 1e-5  # The clipped ends are not held exactly.


def draw_forecasts(rng: np.random.Generator, n: int, slope: float, shift: float) -> Forecasts:
    """(p, y), where the true log-odds are `slope` times the stated ones, plus `shift`."""
    stated = rng.uniform(-3, 3, n)
    return expit(stated), rng.binomial(1, expit(slope * stated + shift))


def objective(theta: np.ndarray, p: np.ndarray, y: np.ndarray, ridge: float) -> float:
    return len(y) * log_loss(y, beta_map(p, theta)) + beta_penalty(theta, ridge)


def _maps(p: np.ndarray, a: float, b: float, c: float) -> dict[tuple[str, str, str], np.ndarray]:
    """The mapped forecasts under each slip in the slopes, the shift and the scale."""
    # Each usual slip in the log-odds is the right formula with other coefficients.
    slopes = {
        "": (a, b),
        "wrong sign on b": (a, -b),
        "a and b swapped": (b, a),
        "one slope for both ends": (a, a),
        "not the natural logarithm": (a / np.log(10), b / np.log(10)),
    }
    shifts = {"": c, "c left out": 0, "wrong sign on c": -c}
    maps: dict[tuple[str, str, str], np.ndarray] = {}
    for slope, shift in product(slopes, shifts):
        g = beta_map(p, np.array([*slopes[slope], shifts[shift]]))
        scales = {"": g, "log-odds returned": logit(g), "sigmoid upside down": 1 - g}
        maps |= {(slope, shift, scale): mapped for scale, mapped in scales.items()}
    return maps


def check_map(exam: Exam) -> None:
    def call(p: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return as_array(exam.call(p, theta), p.shape)

    def example(p: Any = (0.5, 0.8), theta: Any = (2.0, 1.0, 0.0)) -> str:
        small = np.array(p), np.array(theta, dtype=float)
        return contrast(f"p={list(p)}, theta={theta}", beta_map(*small), lambda: call(*small))

    rng = exam.rng
    p = rng.uniform(0.02, 0.98, 12)
    theta = rng.uniform([0.3, 1.4, 0.3], [0.7, 2.2, 1.2]) * [1, 1, rng.choice([-1, 1])]
    got = call(p, theta)
    rubric = Rubric(exam, _MAP_ADVICE, example, tolerance(got))
    formula = rubric.identify(got, _maps(p, *theta), None, slack=_CLIP_ERROR)
    rubric.expect(formula is not None, "wrong map")
    slopes, shift, scale = formula
    rubric.award(5, "a slope for each end", slopes)
    rubric.award(3, "adds the shift c", shift, [0.5], (1, 1, 1))
    rubric.award(3, "gives probabilities", scale)
    with exam.award(3, "clips p = 0 and p = 1"):
        # Under gentle slopes the clipped ends stay far from 0 and 1, so the clip shows.
        p, theta = np.array([0, rng.uniform(0.1, 0.9), 1]), rng.uniform(0.04, 0.12, 3)
        clips = close(call(p, theta), _maps(p, *theta)[formula], rubric.allowed + _CLIP_ERROR)
        rubric.expect(clips, "0 and 1 not clipped", [0.0, 1.0], (0.1, 0.1, 0))
    rubric.award_form()


_OBJECTIVE_ADVICE = {
    "wrong objective": "Sum the log loss of the mapped forecasts over the rows, then add the "
    "penalty.",
    "sign of the loss": "Logarithms of probabilities are negative, so the loss needs a minus.",
    "events only": "A row with y = 0 costs -ln(1 - g).",
    "raw forecasts scored": "Score the mapped forecasts, `beta_map(p, theta)`, not p itself.",
    "mean instead of sum": "Sum the losses, or no number of rows could outweigh the ridge.",
    "pulls towards zero": "Penalise the distance from (1, 1, 0), not from (0, 0, 0).",
    "c not penalised": "The penalty has three terms, and c ** 2 is the third.",
    "c pulled towards 1": "The identity has c = 0, so the third term is c ** 2.",
    "penalty without brackets": "ridge / 2 multiplies all three squares, so bracket their sum.",
    "no penalty": "Add ridge / 2 times the squared distance from (1, 1, 0).",
    "ridge not halved": "The penalty's factor is ridge / 2.",
    "ridge ignored": "Look for a 100 or a 50 in your code where `ridge` belongs.",
}


def _objectives(theta: np.ndarray, p: np.ndarray, y: np.ndarray, ridge: float) -> dict[Any, float]:
    """The objective under each slip in the loss, its total, the penalty and its strength."""
    g, (a, b, c) = beta_map(p, theta), theta
    mean = log_loss(y, g)
    losses = {
        "": mean,
        "sign of the loss": -mean,
        "events only": log_loss(y[y == 1], g[y == 1]) * y.mean(),
        "raw forecasts scored": log_loss(y, p),
    }
    rows = {"": len(y), "mean instead of sum": 1}
    distances = {
        "": beta_penalty(theta, 1),
        "pulls towards zero": beta_penalty(theta + IDENTITY, 1),
        "c not penalised": beta_penalty(theta * [1, 1, 0], 1),
        "c pulled towards 1": beta_penalty(theta - [0, 0, 1], 1),
        "penalty without brackets": (a - 1) ** 2 / 2 + ((b - 1) ** 2 + c**2) / ridge,
        "no penalty": 0,
    }
    ridges = {"": ridge, "ridge not halved": 2 * ridge, "ridge ignored": 100}
    return {
        (loss, n, distance, factor): losses[loss] * rows[n] + distances[distance] * ridges[factor]
        for loss, n, distance, factor in product(losses, rows, distances, ridges)
    }


def check_objective(exam: Exam) -> None:
    def call(theta: np.ndarray, p: np.ndarray, y: np.ndarray, ridge: float) -> float:
        return as_number(exam.call(theta, p, y, ridge=ridge))

    def example() -> str:
        small = np.array([2.0, 1.0, -1.0]), np.array([0.5, 0.8]), np.array([0, 1]), 10
        given = "theta=(2, 1, -1), p=[0.5, 0.8], y=[0, 1], ridge=10"
        return contrast(given, objective(*small), lambda: call(*small))

    # One number could match a wrong formula by chance; two cannot.
    rng, cases = exam.rng, []
    for low, high in ([0.3, 1.4, 0.6], [0.7, 2.2, 1.2]), ([1.4, 0.3, -1.2], [2.2, 0.7, -0.6]):
        p, y = draw_forecasts(rng, int(rng.integers(20, 40)), 1, 0)
        y[:2] = 0, 1
        cases.append((rng.uniform(low, high), p, y, rng.uniform(2, 20)))
    got, (first, second) = [call(*case) for case in cases], (_objectives(*case) for case in cases)
    rubric = Rubric(exam, _OBJECTIVE_ADVICE, example, max(map(tolerance, got)))
    formulas = {slips: [first[slips], second[slips]] for slips in first}
    formula = rubric.identify(got, formulas, None, slack=1e-3)
    rubric.expect(formula is not None, "wrong objective")
    loss, total, penalty, strength = formula
    rubric.award(5, "the log loss of the mapped forecasts", loss)
    rubric.award(4, "summed over the rows", total)
    rubric.award(4, "pulls towards the identity", penalty)
    rubric.award(3, "with the strength ridge / 2", strength)
    with exam.award(3, "stays finite when the map says 0 or 1"):
        # Any clip passes, and so does none: they disagree on how large the loss is.
        p = np.r_[rng.uniform(0.97, 0.99, 2), rng.uniform(0.001, 0.01, 2)]
        if not np.isfinite(call(rng.uniform(18, 20, 3), p, np.array([0, 1, 0, 1]), 1)):
            advice = (
                "With theta=(20, 20, 0), p=0.99 maps to exactly 1.0, and ln(1 - g) is infinite. "
                "An optimiser cannot go on. Clip g to the range from 1e-10 to 1 - 1e-10."
            )
            raise Mistake("infinite or NaN", advice)
    rubric.award_form()
