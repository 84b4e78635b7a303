"""Fitting an inner model and predicting with it, whatever its kind."""

from contextvars import ContextVar
from copy import copy
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

_HAVE_FAST_SUBCLASSES = ("XGBClassifier", "XGBRegressor")
_INNER_FIT = ContextVar("inner_fit", default=False)


def fast_xgboost(estimator: Any) -> Any:
    """An unfitted copy of an `XGBClassifier` or `XGBRegressor` that is faster on small tables.

    It keeps every setting and grows the same trees. In a pipeline, the last step is replaced. Any
    other estimator is returned as it is, subclasses too, since they may behave differently.
    """
    if type(estimator) is Pipeline:
        *before, (name, last) = estimator.steps
        estimator = copy(estimator)
        estimator.steps = [*before, (name, fast_xgboost(last))]
        return estimator
    kind = type(estimator)
    if kind.__module__ != "xgboost.sklearn" or kind.__name__ not in _HAVE_FAST_SUBCLASSES:
        return estimator
    import xgboost

    if tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 2):
        raise ImportError(
            f"XGBoost {xgboost.__version__} is too old: 3.2 or later is needed. "
            "Upgrade it with pip install --upgrade 'calibration-course[tuning]'."
        )
    from stemflow_ext._base_models import xgboost_models

    fast = getattr(xgboost_models, f"Native{kind.__name__}")(**estimator.get_params(deep=False))
    if hasattr(estimator, "_metadata_request"):  # What `set_fit_request` recorded.
        fast._metadata_request = clone(estimator)._metadata_request
    return fast


def array_columns(model: Any) -> list | None:
    """The columns that a fitted model's `predict_array` takes, or None if it has no such path."""
    return getattr(model, "_array_columns", None)


def fit_model(
    model: Any,
    X: Any,
    y: Any,
    weights: np.ndarray | None = None,
    groups: Any = None,
    **options: Any,
) -> Any:
    """Fit in place. Weights, groups and plain options reach a Pipeline's last step.

    Weights are passed only when given, and groups only to a model that takes them.
    """
    step, prefix, routes = model, "", get_config()["enable_metadata_routing"]
    while isinstance(step, Pipeline):
        name, step = step.steps[-1]
        prefix += "" if routes else f"{name}__"
    if weights is not None:
        options["sample_weight"] = weights
    if groups is not None and (
        isinstance(step, GridSearchCV | RandomizedSearchCV)
        or has_fit_parameter(step, "groups")
        or (routes and get_routing_for_object(model).consumes("fit", ["groups"]))
    ):
        options["groups"] = groups
    token = _INNER_FIT.set(True)
    try:
        model.fit(X, y, **{(k if "__" in k else prefix + k): v for k, v in options.items()})
    finally:
        _INNER_FIT.reset(token)
    return model


def is_inner_fit() -> bool:
    """Whether the model now being fitted has a fold or a stixel, and not the user's whole table."""
    return _INNER_FIT.get()


def predict_values(model: Any, X: Any, classifier: bool) -> np.ndarray:
    """A regressor's prediction, the second of two classes' probability, or a column per class."""
    if not classifier:
        return np.asarray(model.predict(X), dtype=float).reshape(X.shape[0])
    P = np.asarray(model.predict_proba(X), dtype=float)
    return P[:, 1] if P.shape[1] == 2 else P
