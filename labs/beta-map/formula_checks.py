"""Checks of the map and its objective.

Each first finds which formula the student wrote, and tests the edge cases under that formula, so
that a mistake is named and paid for once.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from grader import Exam, Mistake
from grader.leniency import expect_unrounded, tolerance
from grader.results import as_array, as_number, close, contrast
from stemflow_ext.calibration import beta_map, beta_penalty
from stemflow_ext.metrics import log_loss

from .common import IDENTITY, draw_forecasts, objective

# Each usual slip in the log-odds is the right formula with other coefficients.
_SLOPES = {
    "": ([[1, 0], [0, 1]], ""),
    "wrong sign on b": ([[1, 0], [0, -1]], "The term b ln(1 - p) is subtracted."),
    "a and b swapped": ([[0, 1], [1, 0]], "a goes with ln(p), and b with ln(1 - p)."),
    "one slope for both ends": ([[1, 0], [1, 0]], "ln(1 - p) has a slope of its own, b."),
    "not the natural logarithm": (np.eye(2) / np.log(10), "Use `np.log`, not `np.log10`."),
}
_SHIFTS = {"": 1, "c left out": 0, "wrong sign on c": -1}
_SCALES = {
    "": "",
    "log-odds returned": "Pass the log-odds through `expit` to get a probability.",
    "sigmoid upside down": "expit(z) is 1 / (1 + exp(-z)), with a minus sign.",
}


def _map_as(p: np.ndarray, theta: np.ndarray, slopes: str, shift: str, scale: str) -> np.ndarray:
    mapped = beta_map(p, np.r_[np.dot(_SLOPES[slopes][0], theta[:2]), _SHIFTS[shift] * theta[2]])
    return {"log-odds returned": logit(mapped), "sigmoid upside down": 1 - mapped}.get(
        scale, mapped
    )


def check_map(exam: Exam) -> None:
    rng = exam.rng

    def call(p: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return as_array(exam.call(p, theta), p.shape)

    def mistake(name: str, advice: str, p: list[float], theta: list[float]) -> Mistake:
        small = np.array(p), np.array(theta, dtype=float)
        shown = contrast(f"p={p}, theta={tuple(theta)}", beta_map(*small), lambda: call(*small))
        return Mistake(name, advice + shown)

    p = rng.uniform(0.02, 0.98, 12)
    theta = rng.uniform([0.3, 1.4, 0.3], [0.7, 2.2, 1.2]) * [1, 1, rng.choice([-1, 1])]
    got, small = call(p, theta), ([0.5, 0.8], [2.0, 1.0, 0.0])
    allowed = tolerance(got)
    slack = allowed + 1e-5  # The clipped ends are not held exactly.
    formulas = product(_SLOPES, _SHIFTS, _SCALES)
    formula = next((f for f in formulas if close(got, _map_as(p, theta, *f), slack)), None)
    if formula is None:
        raise mistake("wrong map", "It is expit(a ln(p) - b ln(1 - p) + c).", *small)
    slopes, shift, scale = formula
    with exam.award(5, "a slope for each end"):
        if slopes:
            raise mistake(slopes, _SLOPES[slopes][1], *small)
    with exam.award(3, "adds the shift c"):
        if shift:
            raise mistake(shift, "Add c to the log-odds.", [0.5], [1, 1, 1])
    with exam.award(3, "gives probabilities"):
        if scale:
            raise mistake(scale, _SCALES[scale], *small)
    with exam.award(3, "clips p = 0 and p = 1"):
        # Under gentle slopes the clipped ends stay far from 0 and 1, so the clip shows.
        p, theta = np.array([0, rng.uniform(0.1, 0.9), 1]), rng.uniform(0.04, 0.12, 3)
        if not close(call(p, theta), _map_as(p, theta, *formula), slack):
            advice = "Before the logarithms, clip p to the range from 1e-10 to 1 - 1e-10."
            raise mistake("0 and 1 not clipped", advice, [0.0, 1.0], [0.1, 0.1, 0])
    with exam.award(1, "keeps every digit"):
        expect_unrounded(allowed)


class _Formula(NamedTuple):
    """The slips in an objective, by name. An empty name is no slip."""

    loss: str = ""
    total: str = ""
    penalty: str = ""
    strength: str = ""


_SLIPS = {
    "loss": {
        "sign of the loss": "Logarithms of probabilities are negative, so the loss needs a minus.",
        "events only": "A row with y = 0 costs -ln(1 - g).",
        "raw forecasts scored": "Score the mapped forecasts, `beta_map(p, theta)`, not p itself.",
    },
    "total": {
        "mean instead of sum": "Sum the losses, or no number of rows could outweigh the ridge."
    },
    "penalty": {
        "pulls towards zero": "Penalise the distance from (1, 1, 0), not from (0, 0, 0).",
        "c not penalised": "The penalty has three terms, and c ** 2 is the third.",
        "c pulled towards 1": "The identity has c = 0, so the third term is c ** 2.",
        "penalty without brackets": "ridge / 2 multiplies all three squares, so bracket their sum.",
        "no penalty": "Add ridge / 2 times the squared distance from (1, 1, 0).",
    },
    "strength": {
        "ridge not halved": "The penalty's factor is ridge / 2.",
        "ridge ignored": "Look for a 100 or a 50 in your code where `ridge` belongs.",
    },
}
_FORMULAS = [_Formula(*slips) for slips in product(*(["", *kind] for kind in _SLIPS.values()))]


def _objectives(
    formulas: list[_Formula], theta: np.ndarray, p: np.ndarray, y: np.ndarray, ridge: float
) -> np.ndarray:
    g = beta_map(p, theta)
    mean = log_loss(y, g)
    losses = {
        "": mean,
        "sign of the loss": -mean,
        "events only": log_loss(y[y == 1], g[y == 1]) * y.mean(),
        "raw forecasts scored": log_loss(y, p),
    }
    distances = {
        "": beta_penalty(theta, 1),
        "pulls towards zero": beta_penalty(theta + IDENTITY, 1),
        "c not penalised": beta_penalty(theta * [1, 1, 0], 1),
        "c pulled towards 1": beta_penalty(theta - [0, 0, 1], 1),
        "penalty without brackets": (theta[0] - 1) ** 2 / 2
        + ((theta[1] - 1) ** 2 + theta[2] ** 2) / ridge,
        "no penalty": 0,
    }
    ridges = {"": ridge, "ridge not halved": 2 * ridge, "ridge ignored": 100}
    return np.array(
        [
            losses[f.loss] * (1 if f.total else len(y)) + distances[f.penalty] * ridges[f.strength]
            for f in formulas
        ]
    )


def check_objective(exam: Exam) -> None:
    rng = exam.rng

    def call(theta: np.ndarray, p: np.ndarray, y: np.ndarray, ridge: float) -> float:
        return as_number(exam.call(theta, p, y, ridge=ridge))

    def mistake(name: str, advice: str) -> Mistake:
        small = np.array([2.0, 1.0, -1.0]), np.array([0.5, 0.8]), np.array([0, 1]), 10
        given = "theta=(2, 1, -1), p=[0.5, 0.8], y=[0, 1], ridge=10"
        return Mistake(name, advice + contrast(given, objective(*small), lambda: call(*small)))

    # One number could match a wrong formula by chance; two cannot.
    formulas, results = _FORMULAS, []
    for low, high in ([0.3, 1.4, 0.6], [0.7, 2.2, 1.2]), ([1.4, 0.3, -1.2], [2.2, 0.7, -0.6]):
        p, y = draw_forecasts(rng, int(rng.integers(20, 40)), 1, 0)
        y[:2] = 0, 1
        case = rng.uniform(low, high), p, y, rng.uniform(2, 20)
        results.append(got := call(*case))
        gaps = np.abs(_objectives(formulas, *case) - got)
        slack = tolerance(got) + 1e-3
        formulas = [formula for formula, gap in zip(formulas, gaps, strict=True) if gap < slack]
    if not formulas:
        advice = "Sum the log loss of the mapped forecasts over the rows, then add the penalty."
        raise mistake("wrong objective", advice)
    formula = formulas[0]
    for points, title, aspect in (
        (5, "the log loss of the mapped forecasts", "loss"),
        (4, "summed over the rows", "total"),
        (4, "pulls towards the identity", "penalty"),
        (3, "with the strength ridge / 2", "strength"),
    ):
        with exam.award(points, title):
            if slip := getattr(formula, aspect):
                raise mistake(slip, _SLIPS[aspect][slip])
    with exam.award(3, "stays finite when the map says 0 or 1"):
        # Any clip passes, and so does none: they disagree on how large the loss is.
        p = np.r_[rng.uniform(0.97, 0.99, 2), rng.uniform(0.001, 0.01, 2)]
        if not np.isfinite(call(rng.uniform(18, 20, 3), p, np.array([0, 1, 0, 1]), 1)):
            advice = (
                "With theta=(20, 20, 0), p=0.99 maps to exactly 1.0, and ln(1 - g) is infinite. "
                "An optimiser cannot go on. Clip g to the range from 1e-10 to 1 - 1e-10."
            )
            raise Mistake("infinite or NaN", advice)
    with exam.award(1, "keeps every digit"):
        expect_unrounded(tolerance(results))
