"""The model for rows that hold one class, or that cannot be split."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from stemflow_ext._inputs.labels import both_classes, has_one_class
from stemflow_ext._inputs.weights import effective_counts


class ConstantClassifier(ClassifierMixin, BaseEstimator):
    """Predicts (positives + 0.5) / (rows + 1), which is never 0 or 1.

    Only the ratios of weights count: they are scaled to the effective number of rows.
    """

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        weights = effective_counts(sample_weight, y)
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
