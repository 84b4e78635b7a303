"""The fit's check. A fit is judged by the objective that it reaches, so any optimiser will do."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from grader import Exam, Mistake
from grader.results import as_array, close, contrast
from grader.rubric import Rubric
from stemflow_ext.calibration import beta_map, fit_beta

from .formula_checks import IDENTITY, draw_forecasts, objective

# The bounds that the lab states.
_LOWER, _UPPER = np.array([0.02, 0.02, -30]), np.array([20, 20, 30])
# How far above the minimum a fit may end, as a share of the way from the identity to it.
_TOLERANCE = 0.02
_ADVICE = {
    "not the minimum": "Minimise `beta_objective` over all three coefficients, until it stops "
    "falling. After theta it takes (p, y, ridge): the forecasts come before the outcomes. If your "
    "coefficients ignore the data, see whether the objective is infinite or NaN somewhere.",
    "ridge ignored": "Pass `ridge` on to the objective, or it uses its default of 100.",
    "no penalty": "Minimise the whole objective of part 2, with its penalty.",
    "mean instead of sum": "Minimise the objective of part 2, whose loss is a sum.",
    "ridge not halved": "Minimise the objective of part 2, whose penalty has the factor ridge / 2.",
    "bounds ignored": "Give the optimiser the bounds: a and b are at least 0.02.",
    "not the minimum within the bounds": "Give the optimiser the bounds (0.02, 20), (0.02, 20) and "
    "(-30, 30). Clipping the slopes afterwards leaves a c that was chosen for other slopes.",
    "fails without events": "Such rows need no special case: the ridge keeps the minimum finite.",
}


class _FitCase(NamedTuple):
    p: np.ndarray
    y: np.ndarray
    ridge: float

    @property
    def ridges(self) -> dict[str, float]:
        """The ridge that is in effect under each slip."""
        return {
            "": self.ridge,
            "ridge ignored": 100,
            "no penalty": 0,
            "mean instead of sum": self.ridge * len(self.y),
            "ridge not halved": self.ridge * 2,
        }

    def best(self, slip: str = "") -> np.ndarray:
        return fit_beta(self.p, self.y, ridge=self.ridges[slip]).theta

    def is_solved_by(self, theta: np.ndarray, slip: str = "", margin: float = 1) -> bool:
        start, reached, least = (
            objective(point, self.p, self.y, self.ridges[slip])
            for point in (IDENTITY, theta, self.best(slip))
        )
        return reached - least < margin * _TOLERANCE * (start - least)


def _discriminating_case(rng: np.random.Generator, slope: float, shift: float) -> _FitCase:
    """Rows on which even the nearest wrong ridge lands well outside the tolerance."""
    while True:
        case = _FitCase(*draw_forecasts(rng, 50, slope, shift), int(rng.integers(15, 26)))
        nearest = case.best("ridge not halved"), case.best("no penalty")
        if not any(case.is_solved_by(theta, margin=2) for theta in nearest):
            return case


def check_fit(exam: Exam) -> None:
    rng = exam.rng
    wrapped = False

    def call(case: _FitCase) -> np.ndarray:
        nonlocal wrapped
        result = exam.call(case.p, case.y, ridge=case.ridge)
        if isinstance(result, dict) and "x" in result:
            wrapped, result = True, result["x"]
        theta = as_array(result, (3,))
        if not np.isfinite(theta).all():
            raise Mistake("infinite or NaN", f"Your coefficients are {theta.tolist()}.")
        return theta

    def example(y: Any = (0, 0, 0, 1, 0, 1, 1, 1), ridge: float = 1) -> str:
        ends = np.array([0.1, 0.9])
        small = _FitCase(np.repeat(ends, 4), np.array(y), ridge)
        given = f"p=[0.1] * 4 + [0.9] * 4, y={list(y)}, ridge={ridge}"
        right, subject = beta_map(ends, small.best()), "the map at 0.1 and 0.9"
        return contrast(given, right, lambda: beta_map(ends, call(small)), subject)

    rubric = Rubric(exam, _ADVICE, example)
    # One model is overconfident and the other too low, so no fixed answer suits both.
    cases = [_discriminating_case(rng, 0.3, -0.8), _discriminating_case(rng, 1, 1.8)]
    fits = [(case, call(case)) for case in cases]
    for slip in cases[0].ridges:
        if all(case.is_solved_by(theta, slip) for case, theta in fits):
            break
    else:
        raise rubric.mistake("not the minimum")
    exam.give(7, "finds the minimum")
    with exam.award(2, "returns (a, b, c)"):
        if wrapped:
            advice = "`minimize` returns a report. The three coefficients are its attribute `.x`."
            raise Mistake("the optimiser's report returned", advice)
    rubric.award(5, "follows ridge", slip)
    with exam.award(4, "keeps the map rising"):
        # Mostly low forecasts, so that the best c depends on where the slopes end up.
        stated = rng.uniform(-5, 1, 120)
        backwards = _FitCase(expit(stated), rng.binomial(1, expit(-1.5 * (stated + 2))), 2)
        theta = call(backwards)
        is_within = close(theta, theta.clip(_LOWER, _UPPER), 1e-3)
        rubric.expect(is_within, "bounds ignored", [1, 1, 1, 0, 1, 0, 0, 0], ridge=0)
        name = "not the minimum within the bounds"
        rubric.expect(backwards.is_solved_by(theta, slip), name, [1, 1, 1, 1, 0, 1, 1, 0], ridge=0)
    with exam.award(2, "copes with rows that hold no event"):
        blanks = _FitCase(rng.uniform(0.1, 0.6, 30), np.zeros(30, dtype=int), 10)
        rubric.expect(blanks.is_solved_by(call(blanks), slip), "fails without events", [0] * 8, 10)
