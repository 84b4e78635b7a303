"""The beta map's shrinkage and clipping, chosen from the data.

A map differs from the identity by a shift, a slope and a skew of the log-odds. A row of `_PRIORS`
is one way in which forecasts tend to be wrong. The map is fitted under each, and the fits are
averaged by their evidence: the marginal likelihood of the outcomes, in Laplace's approximation.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from stemflow_ext._maps.beta_formula import LOWER, UPPER, BetaFit, Clip, beta_features, fit_beta
from stemflow_ext.metrics._newton import LogisticLoss

# The prior probability; the mean change of slope; the standard deviations of shift, slope and skew.
# Chosen on real forecasts for low held-out Brier scores and rare harm: see benchmarks/maps.py.
_PRIORS = np.array(
    [
        [0.42, 0.0, 0.03, 0.03, 0.1],  # calibrated already
        [0.28, 0.0, 0.05, 0.15, 0.15],  # a little overconfident or underconfident
        [0.1, 0.0, 0.2, 0.15, 0.4],  # slightly miscalibrated in every way
        [0.06, -0.75, 0.6, 0.2, 0.3],  # overfitted
        [0.015, 1.0, 0.4, 1.0, 0.3],  # underconfident
        [0.015, 0.0, 2.0, 0.1, 0.1],  # trained on another base rate
        [0.045, -0.5, 3.0, 0.2, 0.3],  # another base rate, and overfitted
        [0.045, 0.0, 0.6, 4.0, 3.0],  # right only on average
        [0.02, 0.0, 3.0, 4.0, 3.0],  # anything
    ]
)
_PRECISIONS = _PRIORS[:, 2:] ** -2.0
_LOG_PRIORS = np.log(_PRIORS[:, 0]) + np.log(_PRECISIONS).sum(axis=1) / 2

# Forecasts are pooled into runs of fine bins, each with a small part of the weight and the range.
_FINE_BINS, _POOLS_BY_WEIGHT, _POOLS_BY_WIDTH = 4096, 48, 64
_TOLERANCE = 1e-3  # So small a gain in log likelihood hardly changes a prior's weight.
_MOST_ENSEMBLE_STEEPENING = 1.5  # The "ensemble" part of benchmarks/maps.py measures its effect.
# The specification's clip, and the largest that is used if no forecast was exactly 0 (or 1).
_SMALLEST_CLIP, _UNSEEN_END_CLIP = 1e-10, 1e-6
_PRIOR_ROWS = 50  # The prior for the rate among forecasts of 0 is half an event in so many rows.


def choose_clip(p: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Clip:
    """How far to keep forecasts from 0, and from 1.

    An exact 0 stands for a small probability, not for 1e-10. It becomes the smoothed rate of events
    among such forecasts, but stays below every other forecast. An exact 1 is treated alike.
    """
    clips = []
    for distance, contradicting in ((p, True), (1 - p, False)):
        if (nearest := distance.min()) > 0:
            clip = min(nearest / 2, _UNSEEN_END_CLIP)
        else:
            at_end = distance == 0
            counts = weight[at_end]
            rate = (counts @ (y[at_end] == contradicting) + 0.5) / (counts.sum() + _PRIOR_ROWS)
            clip = min(rate, 0.9 * distance[~at_end].min(initial=0.5))
        clips.append(max(float(clip), _SMALLEST_CLIP))
    return clips[0], clips[1]


def fit_beta_by_evidence(
    p: np.ndarray, y: np.ndarray, weight: np.ndarray, eps: Clip, for_ensemble: bool
) -> BetaFit:
    """The average of the fits under all priors. Weights count as repeated rows."""
    features, outcomes, rows = _pool(beta_features(p, eps), y, weight)
    log_odds = features[0] + features[1]
    # The slope turns about the centre of the forecasts, so that it does not act as a shift.
    information = rows / (1 + np.cosh(np.minimum(abs(log_odds), 50)))
    centre = information @ log_odds / information.sum()
    # The skew is log(p(1 - p)), minus its tangent at the centre.
    tilt, level = -np.tanh(centre / 2), -np.logaddexp(0, centre) - np.logaddexp(0, -centre)
    directions = np.array(
        [[0, 0, 1], [1, 1, -centre], [1 - tilt, -1 - tilt, tilt * centre - level]]
    )
    # From here on, coefficients are those of the directions. The identity map is (centre, 1, 0).
    means = [centre, 1, 0] + _PRIORS[:, 1:2] * [0, 1, 0]
    loss = LogisticLoss(directions @ features, outcomes, rows, means, _PRECISIONS)
    # Newton's method is slow from confident, wrong forecasts, so it may start from a constant.
    base_odds = (rows @ outcomes + 0.5) / (rows @ ~outcomes + 0.5)
    constant = np.tile([np.log(base_odds), 0, 0], (len(means), 1))
    from_constant = loss.evaluate(constant)[0] < loss.evaluate(means)[0]
    start = np.where(from_constant[:, None], constant, means)
    fits, objectives, hessians = loss.minimise(start, _TOLERANCE)
    log_evidence = _LOG_PRIORS - objectives - np.linalg.slogdet(hessians)[1] / 2
    posterior = np.exp(log_evidence - log_evidence.max())
    posterior /= posterior.sum()
    theta = posterior @ fits @ directions
    if ((theta < LOWER) | (theta > UPPER)).any():
        theta = _nearest_within_bounds(theta @ features, log_odds, rows, eps)
    if for_ensemble:
        theta = _steeper(theta, features, rows)
    penalties = (_PRECISIONS * (fits - means) ** 2).sum(axis=1) / 2
    return BetaFit(theta, float(posterior @ objectives), float(posterior @ penalties))


def _pool(features: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean features of about 100 narrow runs of forecasts, with outcomes and their weights.

    A run stands once for each outcome. After this the cost does not depend on the number of rows.
    """
    log_odds = features[0] + features[1]
    log_odds -= log_odds.min()
    log_odds *= (_FINE_BINS - 1) / max(log_odds.max(), 1e-9)
    fine = log_odds.astype(np.intp)
    below = np.bincount(fine, weight).cumsum()
    place = below * (_POOLS_BY_WEIGHT / below[-1]) + np.arange(len(below)) * (
        _POOLS_BY_WIDTH / _FINE_BINS
    )
    # The offset is arbitrary. It keeps round fractions of the weight from falling on an edge.
    pool = (place + 0.3183).astype(np.intp)[fine]
    sums = np.array([np.bincount(pool, values * weight) for values in (*features[:2], y, 1)])
    first, second, events, rows = sums[:, sums[3] > 0]
    means = np.tile(np.array([first, second, rows]) / rows, 2)
    return means, np.repeat([True, False], len(rows)), np.concatenate([events, rows - events])


def _nearest_within_bounds(
    mapped: np.ndarray, log_odds: np.ndarray, rows: np.ndarray, eps: Clip
) -> np.ndarray:
    """The increasing map whose forecasts come closest to the log-odds `mapped`."""
    p, q = expit(np.array([log_odds, mapped]))
    outcomes = np.repeat([True, False], len(p))
    return fit_beta(np.tile(p, 2), outcomes, np.r_[rows * q, rows * (1 - q)], 1e-3, eps).theta


def _steeper(theta: np.ndarray, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The map with some of its flattening undone, and the same mean forecast.

    Calibration shrinks a noisy model's logits. The average of many such models is less noisy, so
    it needs less shrinkage.
    """
    factor = np.clip(2 / theta[:2].sum(), 1, _MOST_ENSEMBLE_STEEPENING)
    if factor == 1:
        return theta
    expected = expit(theta @ features) @ rows
    steeper = factor * theta @ features

    def surplus(shift: float) -> float:
        return expit(steeper + shift) @ rows - expected

    # At the first of these shifts no forecast is higher than before, and at the second none lower.
    gaps = theta @ features - steeper
    shift = brentq(surplus, gaps.min() - 1, gaps.max() + 1)
    return (factor * theta + [0, 0, shift]).clip(LOWER, UPPER)
