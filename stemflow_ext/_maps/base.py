"""The base class of the calibration maps, and checks of their settings."""

from numbers import Real
from typing import Any

import numpy as np

from stemflow_ext._inputs.checks import check_between
from stemflow_ext._saving import Saveable


class CalibrationMap(Saveable):
    """An estimator whose input is forecasts, and not a table of features.

    Its tags say so, as those of ``IsotonicRegression`` do. scikit-learn's estimator checks then
    skip fitting it on random tables, which are not valid forecasts.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        return tags

    def _more_tags(self) -> dict[str, Any]:  # The same, for scikit-learn 1.5.
        return {"X_types": ["1darray"], "requires_y": True}


def check_ridge(ridge: Any) -> float:
    if isinstance(ridge, bool) or not isinstance(ridge, Real) or not 0 <= float(ridge) < np.inf:
        raise ValueError(f"ridge must be a finite number of at least 0, not {ridge!r}.")
    return float(ridge)


def check_eps(eps: Any) -> float:
    return check_between(eps, "eps, unless it is 'auto',", 0, 0.5)
