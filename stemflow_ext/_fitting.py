"""Fitting and asking one inner model, whatever its kind."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline


class ConstantClassifier(ClassifierMixin, BaseEstimator):
    """Predicts (weighted positives + 0.5) / (total weight + 1), which is never 0 or 1."""

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.probability_ = float((weights @ y + 0.5) / (weights.sum() + 1))
        self.classes_ = np.array([0, 1])
        self.status_ = "single_class_constant" if has_one_class(y) else "constant"
        return self

    def predict_array(self, X: Any) -> np.ndarray:
        return np.full(X.shape[0], self.probability_)

    def predict_proba(self, X: Any) -> np.ndarray:
        return both_classes(self.predict_array(X))

    def predict(self, X: Any) -> np.ndarray:
        return (self.predict_array(X) >= 0.5).astype(int)


def both_classes(p: np.ndarray) -> np.ndarray:
    """The two columns of `predict_proba` from the second."""
    return np.column_stack([1 - p, p])


def has_one_class(y: np.ndarray) -> bool:
    return bool(y.min() == y.max())


def is_numeric(X: Any) -> bool:
    """Whether X is a dense table of numbers (or booleans) alone."""
    if isinstance(X, pd.DataFrame):
        return all(dtype.kind in "biuf" for dtype in set(X.dtypes.tolist()))
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"


def as_float32(X: pd.DataFrame | np.ndarray) -> np.ndarray:
    """A numeric table in the layout that XGBoost reads without another copy."""
    if isinstance(X, pd.DataFrame):
        X = X.to_numpy(dtype=np.float32, na_value=np.nan)
    return np.ascontiguousarray(X, dtype=np.float32)


def adapt(estimator: Any) -> Any:
    """The faster twin of a plain XGBoost model; any other estimator as it is."""
    if type(estimator).__module__ != "xgboost.sklearn":
        return estimator
    from stemflow_ext._xgboost import native

    return native(estimator)


def array_columns(model: Any) -> list | None:
    """The columns that a fitted model's `predict_array` takes, or None if it has no such path."""
    return getattr(model, "_array_columns", None)


def fit_model(model: Any, X: Any, y: Any, weights: np.ndarray | None = None) -> Any:
    """Fit in place. Weights are passed only when given, and reach a Pipeline's last step."""
    if weights is None:
        model.fit(X, y)
        return model
    step, prefix = model, ""
    while isinstance(step, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, step = step.steps[-1]
        prefix += f"{name}__"
    model.fit(X, y, **{f"{prefix}sample_weight": weights})
    return model


def predict_values(model: Any, X: Any, classifier: bool) -> np.ndarray:
    """The second class's probability, or a regressor's prediction."""
    values = model.predict_proba(X)[:, 1] if classifier else model.predict(X)
    return np.asarray(values, dtype=float).reshape(X.shape[0])
