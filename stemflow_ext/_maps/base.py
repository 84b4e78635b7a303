"""What all calibration maps share."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from stemflow_ext._inputs.checks import check_between
from stemflow_ext._saving import Saveable


class CalibrationMap(Saveable):
    """An estimator whose input is forecasts, and not a table of features.

    Its tags say so, as those of ``IsotonicRegression`` do. scikit-learn's estimator checks then
    skip fitting it on random tables, which are not valid forecasts.
    """

    def _check_fitted(self, attribute: str) -> None:
        # scikit-learn's check_is_fitted takes longer than mapping a stixel's forecasts.
        if not hasattr(self, attribute):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        return tags

    def _more_tags(self) -> dict[str, Any]:  # The same, for scikit-learn 1.5.
        return {"X_types": ["1darray"], "requires_y": True}


def is_auto(setting: Any) -> bool:
    return isinstance(setting, str) and setting == "auto"


def check_ridge(ridge: Any) -> float:
    if isinstance(ridge, bool) or not isinstance(ridge, Real) or not 0 <= float(ridge) < np.inf:
        raise ValueError(f"ridge must be a finite number of at least 0, not {ridge!r}.")
    return float(ridge)


def check_eps(eps: Any) -> float:
    return check_between(eps, "eps, unless it is 'auto',", 0, 0.5)
