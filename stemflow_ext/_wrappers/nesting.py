"""Wrappers inside other models: which columns they need, and hiding those from other parts."""

from collections.abc import Callable, Iterable, Iterator
from inspect import ismethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline

from stemflow_ext._base_models.calls import fit_model
from stemflow_ext._inputs.weights import favours_rare_class
from stemflow_ext._maps.beta import BetaCalibrator


class FoldUser(MetaEstimatorMixin, BaseEstimator):
    """An estimator around another, whose `cv` may need columns that are not predictors."""

    estimator: Any
    cv: Any
    exclude_features: Any
    _calibrates_probabilities = False

    @property
    def required_metadata_columns(self) -> list:
        """The columns that this wrapper's splitter, and any nested one, must be given."""
        return splitter_columns(self)

    def _exclusions(self) -> list:
        excluded = self.exclude_features
        if excluded is None:
            # A stixel model needs its coordinates, and keeps them from its predictors itself.
            core = self.estimator
            while isinstance(core, FoldUser):
                core = core.estimator
            needed = [getattr(core, name, None) for name in ("Spatio1", "Spatio2")]
            excluded = [c for c in getattr(self.cv, "feature_exclusions", ()) if c not in needed]
        excluded = [excluded] if isinstance(excluded, str) else list(excluded)
        if isinstance(self.estimator, FoldUser):
            excluded += self.estimator._exclusions()
        return _distinct(excluded)


class ColumnsWithheld(MetaEstimatorMixin, BaseEstimator):
    """A model with wrappers among its parts, whose other parts must not see some columns.

    Wrappers and stixel ensembles put it around a pipeline, a vote or any such container. It moves
    the columns that folds need into the frame's index, which follows the rows through the
    container but is no predictor. The fitted container is `estimator_`.
    """

    def __init__(self, estimator: Any, columns: list) -> None:
        self.estimator = estimator
        self.columns = columns

    def fit(
        self, X: pd.DataFrame, y: Any, sample_weight: Any = None, groups: Any = None, **options: Any
    ) -> Self:
        """Fit a clone of the container."""
        model = clone(self.estimator)
        if isinstance(model, Pipeline):
            model[:-1].set_output(transform="pandas")  # An array would lose the index.
        needed = [
            name for name in splitter_columns(model) if name in X and name not in X.index.names
        ]
        X = X.set_index(needed, append=True, drop=False) if needed else X
        self.kept_ = ~X.columns.isin(self.columns)
        self.estimator_ = fit_model(
            model, X.loc[:, self.kept_], y, sample_weight, groups, **options
        )
        return self

    def __getattr__(self, name: str) -> Any:
        """The container's attributes. Its methods are given X without the withheld columns."""
        if name.startswith("_") or name in ("estimator", "estimator_", "columns", "kept_"):
            raise AttributeError(name)
        value = getattr(vars(self).get("estimator_", self.estimator), name)
        if name == "feature_importances_":
            padded = np.zeros(len(self.kept_))
            padded[self.kept_] = value
            return padded
        return self._without_columns(value) if ismethod(value) else value

    def __getitem__(self, step: Any) -> Any:
        return self.estimator_[step]

    def _without_columns(self, method: Callable) -> Callable:
        def call(X: pd.DataFrame, *arguments: Any, **options: Any) -> Any:
            return method(X.drop(columns=self.columns, errors="ignore"), *arguments, **options)

        return call


def splitter_columns(estimator: Any) -> list:
    """The columns that the splitters in an estimator read."""
    splitters = [wrapper.cv for wrapper in _wrappers(estimator)]
    return _distinct(name for cv in splitters for name in getattr(cv, "metadata_columns", ()))


def metadata_columns(estimator: Any) -> list:
    """The columns besides predictors that an estimator must be given, however it is nested."""
    excluded = estimator._exclusions() if isinstance(estimator, FoldUser) else []
    return _distinct(splitter_columns(estimator) + excluded)


def withhold(estimator: Any, columns: Iterable) -> Any:
    """An estimator in which these columns serve folds alone. The one given is not changed."""
    columns = list(columns)
    if not columns:
        return estimator
    is_stixel_model = hasattr(estimator, "Spatio1")
    if not (isinstance(estimator, FoldUser) or is_stixel_model):
        return ColumnsWithheld(estimator, columns)
    estimator = clone(estimator)
    for wrapper in _wrappers(estimator) if is_stixel_model else [estimator]:
        wrapper.exclude_features = _distinct([*wrapper._exclusions(), *columns])
    return estimator


def for_ensemble(estimator: Any) -> Any:
    """An estimator whose default beta maps use ``ridge="ensemble"``. The original is unchanged."""
    if not any(map(_has_automatic_map, _wrappers(estimator))):
        return estimator
    estimator = clone(estimator)
    for wrapper in filter(_has_automatic_map, _wrappers(estimator)):
        chosen = wrapper.get_params(deep=False)["calibrator"] or BetaCalibrator()
        wrapper.set_params(calibrator=clone(chosen).set_params(ridge="ensemble"))
    return estimator


def _has_automatic_map(wrapper: Any) -> bool:
    if not wrapper._calibrates_probabilities:
        return False
    chosen = wrapper.calibrator
    return chosen is None or (type(chosen) is BetaCalibrator and chosen.ridge == "auto")


def check_class_weights(estimator: Any, codes: np.ndarray, weights: np.ndarray | None) -> None:
    """Raise ValueError if these weights would give a calibrator a false base rate."""
    if favours_rare_class(codes, weights):
        refuse_balancing(estimator)


def refuse_balancing(estimator: Any) -> None:
    """Raise ValueError if weights that balance the classes would reach a calibrator."""
    if any(wrapper._calibrates_probabilities for wrapper in _wrappers(estimator)):
        raise ValueError(
            "Weights that favour the rarer class would make a calibrated classifier aim at the "
            "weighted rate instead of the true one. Set sample_weights_for_classifier=False in "
            "AdaSTEM or STEM, or leave out sample_weight. To balance the inner model alone, set "
            "its class_weight or scale_pos_weight. If the weighted rate is the true one, fit the "
            "calibrator yourself, with BetaCalibrator().fit(p, y, sample_weight)."
        )


def _wrappers(estimator: Any) -> Iterator[FoldUser]:
    """Every wrapper in an estimator, through pipelines and other nesting."""
    if isinstance(estimator, FoldUser):
        yield estimator
        yield from _wrappers(estimator.estimator)
    elif hasattr(estimator, "get_params"):
        yield from (v for v in estimator.get_params(deep=True).values() if isinstance(v, FoldUser))


def _distinct(items: Iterable) -> list:
    return list(dict.fromkeys(items))
