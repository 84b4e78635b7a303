"""The fit's check. A fit is judged by the objective that it reaches, so any optimiser will do."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from grader import Exam, Mistake
from grader.results import as_array, contrast
from stemflow_ext.calibration import beta_map, fit_beta

from .common import IDENTITY, LOWER, UPPER, draw_forecasts, objective

# How far above the minimum a fit may end, as a share of the way from the identity to it.
_TOLERANCE = 0.02
_RIDGE_SLIPS = {
    "ridge ignored": "Pass `ridge` on to the objective, or it uses its default of 100.",
    "no penalty": "Minimise the whole objective of part 2, with its penalty.",
    "mean instead of sum": "Minimise the objective of part 2, whose loss is a sum.",
    "ridge not halved": "Minimise the objective of part 2, whose penalty has the factor ridge / 2.",
}


@dataclass(frozen=True)
class _FitCase:
    p: np.ndarray
    y: np.ndarray
    ridge: float

    def ridge_under(self, slip: str) -> float:
        return {
            "ridge ignored": 100,
            "no penalty": 0,
            "mean instead of sum": self.ridge * len(self.y),
            "ridge not halved": self.ridge * 2,
        }.get(slip, self.ridge)

    def best(self, slip: str = "") -> np.ndarray:
        return fit_beta(self.p, self.y, ridge=self.ridge_under(slip)).theta

    def shortfall(self, theta: np.ndarray, slip: str = "") -> float:
        start, reached, least = (
            objective(point, self.p, self.y, self.ridge_under(slip))
            for point in (IDENTITY, theta, self.best(slip))
        )
        return (reached - least) / (start - least)


def _discriminating_case(rng: np.random.Generator, slope: float, shift: float) -> _FitCase:
    """Rows on which even the nearest wrong ridge lands well outside the tolerance."""
    while True:
        case = _FitCase(*draw_forecasts(rng, 50, slope, shift), int(rng.integers(15, 26)))
        nearest = case.best("ridge not halved"), case.best("no penalty")
        if min(map(case.shortfall, nearest)) > 2 * _TOLERANCE:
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

    def mistake(name: str, advice: str, y: list[int], ridge: float) -> Mistake:
        ends = np.array([0.1, 0.9])
        small = _FitCase(np.repeat(ends, 4), np.array(y), ridge)
        given = f"p=[0.1] * 4 + [0.9] * 4, y={y}, ridge={ridge}"
        right, subject = beta_map(ends, small.best()), "the map at 0.1 and 0.9"
        shown = contrast(given, right, lambda: beta_map(ends, call(small)), subject)
        return Mistake(name, advice + shown)

    # One model is overconfident and the other too low, so no fixed answer suits both.
    cases = [_discriminating_case(rng, 0.3, -0.8), _discriminating_case(rng, 1, 1.8)]
    fits = [(case, call(case)) for case in cases]
    slips = (s for s in ["", *_RIDGE_SLIPS] if all(c.shortfall(t, s) < _TOLERANCE for c, t in fits))
    slip, usual = next(slips, None), [0, 0, 0, 1, 0, 1, 1, 1]
    if slip is None:
        advice = (
            "Minimise `beta_objective` over all three coefficients, until it stops falling. After "
            "theta it takes (p, y, ridge): the forecasts come before the outcomes."
        )
        if np.array_equal(fits[0][1], fits[1][1]):
            advice += " Yours ignore the data: is the objective infinite or NaN somewhere?"
        raise mistake("not the minimum", advice, usual, 1)
    exam.give(7, "finds the minimum")
    with exam.award(2, "returns (a, b, c)"):
        if wrapped:
            advice = "`minimize` returns a report. The three coefficients are its attribute `.x`."
            raise Mistake("the optimiser's report returned", advice)
    with exam.award(5, "follows ridge"):
        if slip:
            raise mistake(slip, _RIDGE_SLIPS[slip], usual, 1)
    with exam.award(4, "keeps the map rising"):
        # Mostly low forecasts, so that the best c depends on where the slopes end up.
        stated = rng.uniform(-5, 1, 120)
        backwards = _FitCase(expit(stated), rng.binomial(1, expit(-1.5 * (stated + 2))), 2)
        theta = call(backwards)
        if (theta < LOWER - 1e-3).any() or (theta > UPPER + 1e-3).any():
            advice = "Give the optimiser the bounds: a and b are at least 0.02."
            raise mistake("bounds ignored", advice, usual[::-1], 0)
        if backwards.shortfall(theta, slip) > _TOLERANCE:
            advice = (
                "Give the optimiser the bounds (0.02, 20), (0.02, 20) and (-30, 30). Clipping the "
                "slopes afterwards leaves a c that was chosen for other slopes."
            )
            raise mistake("not the minimum within the bounds", advice, [1, 1, 1, 1, 0, 1, 1, 0], 0)
    with exam.award(2, "copes with rows that hold no event"):
        blanks = _FitCase(rng.uniform(0.1, 0.6, 30), np.zeros(30, dtype=int), 10)
        if blanks.shortfall(call(blanks), slip) > _TOLERANCE:
            advice = "Such rows need no special case: the ridge keeps the minimum finite."
            raise mistake("fails without events", advice, [0] * 8, 10)
