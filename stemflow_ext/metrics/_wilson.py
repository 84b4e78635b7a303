"""Wilson's score interval for a proportion."""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_aligned, check_between


def wilson_interval(
    successes: ArrayLike, trials: ArrayLike, *, confidence: float = 0.95
) -> tuple[Any, Any]:
    """The ``(low, high)`` interval of Wilson (1927) for a rate seen in independent trials.

    Numbers give two floats and arrays give two arrays.

    Examples
    --------
    No success in 20 trials still allows a rate of 16%:

    >>> low, high = wilson_interval(0, 20)
    >>> low, round(high, 4)
    (0.0, 0.1611)
    """
    k, n = np.asarray(successes, dtype=float), np.asarray(trials, dtype=float)
    if k.ndim and n.ndim:
        check_aligned(successes=successes, trials=trials)
    if not ((n > 0) & np.isfinite(n)).all():
        raise ValueError("trials must be positive and finite.")
    if not ((k >= 0) & (k <= n)).all():
        raise ValueError("successes must lie between 0 and the number of trials.")
    # The limits are the rates that lie z of their own standard errors from k / n.
    z = NormalDist().inv_cdf(0.5 + check_between(confidence, "confidence", 0, 1) / 2)
    centre, reach = k + z * z / 2, z * np.sqrt(k * (n - k) / n + z * z / 4)
    low = np.where(k == 0, 0.0, (centre - reach) / (n + z * z))
    high = np.where(k == n, 1.0, (centre + reach) / (n + z * z))
    return (low, high) if low.ndim else (float(low), float(high))
