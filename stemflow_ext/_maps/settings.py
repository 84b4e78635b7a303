"""The checks that maps share."""

from numbers import Real
from typing import Any

import numpy as np

from stemflow_ext._inputs.checks import check_between


def is_auto(setting: Any) -> bool:
    return isinstance(setting, str) and setting == "auto"


def check_ridge(ridge: Any) -> float:
    if isinstance(ridge, bool) or not isinstance(ridge, Real) or not 0 <= float(ridge) < np.inf:
        raise ValueError(f"ridge must be a finite number of at least 0, not {ridge!r}.")
    return float(ridge)


def check_eps(eps: Any) -> float:
    return check_between(eps, "eps, unless it is 'auto',", 0, 0.5)


def check_fitted(calibrator: Any, attribute: str) -> None:
    # scikit-learn's own check costs more than mapping a stixel.
    if not hasattr(calibrator, attribute):
        from sklearn.exceptions import NotFittedError

        raise NotFittedError(f"This {type(calibrator).__name__} is not fitted yet. Call fit first.")
