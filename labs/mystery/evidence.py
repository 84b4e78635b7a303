"""What a case's outcomes support: the explanations, and each one's estimate and recalibration."""

import numpy as np

from course.lab_data.mystery import NEXT_YEAR, Events
from stemflow_ext.calibration import BetaCalibrator

from .faults import PLACES, Fault, log_odds, past_events

# Bonferroni's critical values for 16 likelihood-ratio tests, at family-wise levels of 10% and 1%.
# Between the two, either verdict earns full marks.
_LEAST_FOR_A_FAULT, _MOST_FOR_NOTHING = 7.48, 11.7
_NEAR_THE_BEST = 4.0  # Here the best explanation has 7.4 times the likelihood.
_NEWTON_STEPS = 8


def _fit(y: np.ndarray, p: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and their covariance in a logistic regression with the offset logit(p)."""
    offset, theta = log_odds(p), np.zeros(len(terms))
    for _ in range(_NEWTON_STEPS):
        fitted = 1 / (1 + np.exp(-offset - theta @ terms))
        covariance = np.linalg.pinv(terms * (fitted * (1 - fitted)) @ terms.T)
        step = covariance @ terms @ (y - fitted)
        theta += step / max(1, np.abs(step).max())  # A long step diverges in a tiny group.
    return theta, covariance


def _terms(p: np.ndarray) -> np.ndarray:
    """The rows for the intercept and the slope, and the one that a beta calibrator adds."""
    return np.stack([np.ones_like(p), log_odds(p), np.log(p)])


class Evidence:
    """`supported` lists the explanations that earn full marks, the most likely first."""

    def __init__(self, events: Events, outcomes: np.ndarray, truth: Fault) -> None:
        self.truth, self._past, self._outcomes = truth, past_events(events), outcomes
        self.future = Events(*(column[events.year == NEXT_YEAR] for column in events))
        self.supported = self._supported()

    def _affected(self, fault: Fault) -> tuple[np.ndarray, np.ndarray]:
        rows = fault.affects(self._past)
        return self._outcomes[rows], self._past.forecast[rows]

    def statistic(self, fault: Fault) -> float:
        """Twice the log-likelihood that the fault's one parameter gains over calibration."""
        (y, p), is_slope = self._affected(fault), fault.kind == "overconfident"
        term = log_odds(p) if is_slope else np.ones_like(p)
        change = _fit(y, p, term[None])[0][0]
        gain = y @ (change * term) - np.log1p(p * np.expm1(change * term)).sum()
        return 0.0 if is_slope and change > 0 else 2 * float(gain)

    def _supported(self) -> list[Fault]:
        *faults, nothing = (Fault(kind, place) for kind in PLACES for place in PLACES[kind])
        statistics = {fault: self.statistic(fault) for fault in faults}
        best = max(statistics.values())
        least = max(_LEAST_FOR_A_FAULT, best - _NEAR_THE_BEST)
        slope, error = self.size(faults[0])  # The slope may also be tested with an intercept.
        statistics[faults[0]] = max(statistics[faults[0]], (max(1 - slope, 0) / error) ** 2)
        found = sorted((f for f in faults if statistics[f] >= least), key=lambda f: -statistics[f])
        found += [nothing] if best <= _MOST_FOR_NOTHING else []
        return list(dict.fromkeys([*found, Fault(self.truth.kind, self.truth.where)]))

    def size(self, fault: Fault) -> tuple[float, float]:
        """The estimate of the calibration slope or of the bias, and its standard error."""
        y, p = self._affected(fault)
        if fault.kind == "overconfident":
            theta, covariance = _fit(y, p, _terms(p)[:2])
            return 1 + theta[1], covariance[1, 1] ** 0.5
        # Students may estimate the variance from the residuals or under the null hypothesis.
        variance = (np.var(p - y) + np.mean(p * (1 - p))) / 2
        return np.mean(p - y), np.sqrt(variance / len(y))

    def repairs(self) -> tuple[np.ndarray, float]:
        """Rows of next year's forecasts that earn full marks, and a distance that is negligible."""
        raw, found = self.future.forecast, [self.truth.probabilities(self.future)]
        for fault in self.supported:
            y, p = self._affected(fault)
            fits = [raw] if fault.kind == "nothing" else []
            fits.append(BetaCalibrator().fit(p, y).predict(raw))  # It shrinks towards `raw`.
            for count in (2, 3) if fault.kind == "overconfident" else (1, 2, 3):
                change = _fit(y, p, _terms(p)[:count])[0] @ _terms(raw)[:count]
                fits.append(1 / (1 + np.exp(-log_odds(raw) - change)))
            found += [np.where(fault.affects(self.future), fit, raw) for fit in fits]
        return np.array(found), self.size(Fault("nothing", "nowhere"))[1]


class TruthOfFormat1(Evidence):
    """The cases of release 0.2.0 are still marked against the truth, within fixed limits."""

    def _supported(self) -> list[Fault]:
        return [Fault(self.truth.kind, self.truth.where)]

    def size(self, fault: Fault) -> tuple[float, float]:
        if self.truth.kind == "overconfident":
            return self.truth.slope, 0.06
        bias = self._past.forecast - self.truth.probabilities(self._past)
        return bias[self.truth.affects(self._past)].mean(), 0.025

    def repairs(self) -> tuple[np.ndarray, float]:
        return self.truth.probabilities(self.future)[None], 0.02
