"""The model for training rows that lack some of three or more classes."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier

from stemflow_ext._base_models.calls import fit_model


class SomeClassesModel(ClassifierMixin, BaseEstimator):
    """Fits the classes that occur, and gives each other one the probability of half a row.

    Without an estimator, or with one class, it predicts the class proportions.
    """

    def __init__(self, estimator: Any, n_classes: int) -> None:
        self.estimator = estimator
        self.n_classes = n_classes

    def fit(self, X: Any, y: np.ndarray, sample_weight: Any = None, **options: Any) -> Self:
        """Fit on class numbers from 0 to `n_classes` - 1."""
        options.pop("eval_set", None)  # Its class numbers include the classes that are absent here.
        # XGBoost, for one, refuses a gap in the class numbers.
        self.seen_, codes = np.unique(y, return_inverse=True)
        learns = self.estimator is not None and len(self.seen_) > 1
        model, options = (clone(self.estimator), options) if learns else (DummyClassifier(), {})
        self.estimator_ = fit_model(model, X, codes, sample_weight, **options)
        self.unseen_chance_, self.status_ = 0.5 / len(y), "missing_classes"
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for every class."""
        if hasattr(self.estimator_, "predict_proba"):
            seen = self.estimator_.predict_proba(X)
        else:
            scores = self.estimator_.decision_function(X)
            seen = softmax(scores if scores.ndim == 2 else np.outer(scores, [0, 1]), axis=1)
        P = np.full((X.shape[0], self.n_classes), self.unseen_chance_)
        P[:, self.seen_] = seen
        return P / P.sum(axis=1, keepdims=True)

    @property
    def feature_importances_(self) -> np.ndarray:
        return self.estimator_.feature_importances_
