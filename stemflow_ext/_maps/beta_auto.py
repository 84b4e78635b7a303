"""The beta map's shrinkage and clipping, chosen from the data.

A map differs from the identity by a shift, a slope and a skew of the log-odds. A row of `_PRIORS`
is one way in which forecasts tend to be wrong. The map is fitted under each, and the fits are
averaged by their evidence: the marginal likelihood of the outcomes, in Laplace's approximation.
"""

import numpy as np
from scipy.special import expit

from stemflow_ext._maps.beta_formula import (
    IDENTITY,
    LOWER,
    UPPER,
    BetaFit,
    Clip,
    beta_features,
    fit_beta,
)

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
_CENTRES = _PRIORS[:, 1:2] * [0, 1, 0]
_PRECISIONS = _PRIORS[:, 2:] ** -2.0
_PRIOR_HESSIANS = _PRECISIONS[:, :, None] * np.eye(3)
_LOG_PRIORS = np.log(_PRIORS[:, 0]) + np.log(_PRECISIONS).sum(axis=1) / 2

# Forecasts are pooled into runs of fine bins, each with a small part of the weight and the range.
_FINE_BINS, _POOLS_BY_WEIGHT, _POOLS_BY_WIDTH = 4096, 48, 64
_MOST_STEPS = 60  # Bounds the time of Newton's method.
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
    features, rows, events = _pool(beta_features(p, eps), y, weight)
    log_odds = features[0] + features[1]
    # The slope turns about the centre of the forecasts, so that it does not act as a shift.
    information = rows / (1 + np.cosh(np.minimum(abs(log_odds), 50)))
    centre = information @ log_odds / information.sum()
    # The skew is log(p(1 - p)), minus its tangent at the centre.
    tilt, level = -np.tanh(centre / 2), -np.logaddexp(0, centre) - np.logaddexp(0, -centre)
    directions = np.array(
        [[0, 0, 1], [1, 1, -centre], [1 - tilt, -1 - tilt, tilt * centre - level]]
    )
    constant = [np.log((events.sum() + 0.5) / ((rows - events).sum() + 0.5)) - centre, -1, 0]
    changes, objectives, hessians = _fit_each_prior(
        log_odds, directions @ features, rows, events, np.array(constant)
    )
    log_evidence = _LOG_PRIORS - objectives - np.linalg.slogdet(hessians)[1] / 2
    posterior = np.exp(log_evidence - log_evidence.max())
    posterior /= posterior.sum()
    theta = IDENTITY + posterior @ changes @ directions
    if ((theta < LOWER) | (theta > UPPER)).any():
        theta = _nearest_within_bounds(theta @ features, log_odds, rows, eps)
    if for_ensemble:
        theta = _steeper(theta, features, rows)
    return BetaFit(theta, float(posterior @ objectives), float(posterior @ _penalties(changes)))


def _pool(features: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean features, rows and events of about 100 narrow runs of forecasts.

    After this the cost does not depend on the number of rows.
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
    return np.array([first, second, rows]) / rows, rows, events


def _penalties(changes: np.ndarray) -> np.ndarray:
    return (_PRECISIONS * (changes - _CENTRES) ** 2).sum(axis=1) / 2


def _fit_each_prior(
    log_odds: np.ndarray,
    effects: np.ndarray,
    rows: np.ndarray,
    events: np.ndarray,
    constant: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Newton's method under all priors at once: each one's changes, objective and Hessian."""

    def evaluate(changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mapped = log_odds + changes @ effects
        loss_if_absent = np.maximum(mapped, 0) + np.log1p(np.exp(-abs(mapped)))
        objectives = loss_if_absent @ rows - mapped @ events + _penalties(changes)
        return objectives, np.exp(mapped - loss_if_absent)

    products = (effects[:, None] * effects).reshape(9, -1).T
    # Newton's method is slow from confident, wrong forecasts, so it may start from a constant.
    from_constant = evaluate(np.tile(constant, (len(_PRIORS), 1)))[0] < evaluate(_CENTRES)[0]
    changes = np.where(from_constant[:, None], constant, _CENTRES)
    objectives, q = evaluate(changes)
    negligible = 1e-3 + 1e-12 * objectives.max()
    for _ in range(_MOST_STEPS):
        gradients = (q * rows - events) @ effects.T + _PRECISIONS * (changes - _CENTRES)
        hessians = ((q * (1 - q) * rows) @ products).reshape(-1, 3, 3) + _PRIOR_HESSIANS
        steps = np.linalg.solve(hessians, -gradients[:, :, None])[:, :, 0]
        if (gradients * steps).sum(axis=1).min() > -negligible:
            return changes + steps, objectives, hessians
        while True:
            lowered, q = evaluate(changes + steps)
            if not (too_far := lowered > objectives + negligible / 10).any():
                break
            steps[too_far] /= 2
        changes, objectives = changes + steps, lowered
    return changes, objectives, hessians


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
    theta = factor * theta
    for _ in range(_MOST_STEPS):
        q = expit(theta @ features)
        step = np.clip((expected - q @ rows) / ((q * (1 - q)) @ rows + 1e-300), -1, 1)
        theta[2] += step
        if abs(step) < 1e-4:
            break
    return theta.clip(LOWER, UPPER)
