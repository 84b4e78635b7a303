"""XGBoost's scikit-learn models, without the overhead that dominates on a few hundred rows.

The subclasses here keep every setting and grow the same trees. What the fast path cannot
reproduce exactly goes through XGBoost's own `fit`.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import cache
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import xgboost
from sklearn.base import is_classifier

from stemflow_ext._base_models import xgboost_c
from stemflow_ext._inputs.frames import as_float32, is_numeric, take_rows

# With any of these set, fitting needs XGBoost's callbacks or the columns' names and types.
_UNSUPPORTED = (
    "callbacks",
    "early_stopping_rounds",
    "feature_types",
    "feature_weights",
    "interaction_constraints",
    "monotone_constraints",
)
_MOST_COPIED_VALUES = 2_000_000  # Bounds the memory of a `DMatrix`, which copies its values.
_VALIDATE_ONE_IN = 5  # Early stopping without an `eval_set` holds out one row in so many.
_SAVED_TREES = "_Booster"  # The key in saved models.


@cache
def _setting_names() -> list[str]:
    """The settings that go to the booster. `get_xgb_params` is slow, so it is called once."""
    return list(xgboost.XGBModel().get_xgb_params())


class _Native(xgboost.XGBModel):
    """The base class of the classifier and the regressor."""

    _trees: xgboost.Booster | None = None  # None unless the fast path or a file gave them
    _array_columns: list | None = None

    @property
    def fits_arrays(self) -> bool:
        """Whether these settings allow the fast path, which needs no data frame."""
        return (
            all(getattr(self, name) is None for name in _UNSUPPORTED)
            and not (isinstance(self.n_estimators, Integral) and self.n_estimators < 1)
            and self.booster in (None, "gbtree")
            and self.tree_method in (None, "auto", "hist")
            and self.device in (None, "cpu")
            and isinstance(self.objective, str)
            and isinstance(self.eval_metric, str | None)
            and isinstance(self.random_state, Integral | None)
            and isinstance(self.missing, Real)
        )

    def _can_learn(self, y: np.ndarray) -> bool:
        return y.ndim == 1

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        feature_names: Sequence[str] | None = None,
        **options: Any,
    ) -> Self:
        """Fit as XGBoost does. `feature_names` names the columns of an array.

        Early stopping without an `eval_set` holds out a fifth of the rows for validation.
        """
        if self.early_stopping_rounds and options.get("eval_set") is None:
            return self._fit_with_early_stopping(X, np.asarray(y), sample_weight, options)
        if options or not self._has_fast_path(X, y):
            self._trees = self._array_columns = None
            super().fit(X, y, sample_weight=sample_weight, **options)
            return self
        self._grow(self._quantise(X, y, sample_weight))
        # A slice is a copy without the training buffers, which outweigh the trees.
        self._trees = self.get_booster()[:]
        names = X.columns.tolist() if hasattr(X, "columns") else feature_names
        if names is not None and all(isinstance(name, str) for name in names):
            self._array_columns = list(names)
            # XGBoost refuses these characters in a name, but needs no names.
            if not set("[]<") & set("".join(names)):
                self._trees.feature_names = self._array_columns
        return self

    def _fit_with_early_stopping(self, X: Any, y: np.ndarray, weights: Any, options: dict) -> Self:
        # Every fifth row in order of outcome, so a class's first rows always train.
        seed = self.random_state if isinstance(self.random_state, Integral) else 0
        order = np.lexsort([np.random.default_rng(int(seed)).random(len(y)), y])
        rank = np.arange(len(y))
        if is_classifier(self):
            rank -= np.searchsorted(y[order], y[order])
        held = np.sort(order[rank % _VALIDATE_ONE_IN == _VALIDATE_ONE_IN - 1])
        train = np.setdiff1d(order, held)
        held = held if len(held) else train
        if weights is not None:
            options = {**options, "sample_weight_eval_set": [np.asarray(weights)[held]]}
            weights = np.asarray(weights)[train]
        options = {"verbose": False, **options, "eval_set": [(take_rows(X, held), y[held])]}
        return self.fit(take_rows(X, train), y[train], sample_weight=weights, **options)

    def fit_trial(self, X: Any, y: np.ndarray, weights: np.ndarray | None, matrices: dict) -> Self:
        """Fit a short-lived model; trials on the same rows reuse the quantised `matrices`."""
        if not self._has_fast_path(X, y):
            return self.fit(X, y, sample_weight=weights)
        key = (self.max_bin, repr(self.missing))
        if key not in matrices:
            matrices[key] = self._quantise(X, y, weights)
        self._grow(matrices[key])
        return self

    def predict_array(self, X: np.ndarray) -> np.ndarray:
        """The second class's probability, or the value, for an array that is not checked."""
        return xgboost_c.predict(self.get_booster(), X, self.missing)

    def _has_fast_path(self, X: Any, y: Any) -> bool:
        return self.fits_arrays and is_numeric(X) and self._can_learn(np.asarray(y))

    def _quantise(self, X: Any, y: Any, weights: Any) -> xgboost.DMatrix:
        X, y = as_float32(X), np.asarray(y)
        options = {"weight": weights, "missing": self.missing, "nthread": self.n_jobs}
        # Both give the same trees. The first is quicker, but keeps a copy of the values.
        if X.size <= _MOST_COPIED_VALUES:
            return xgboost.DMatrix(X, y, **options)
        return xgboost.QuantileDMatrix(X, y, max_bin=self.max_bin, **options)

    def _grow(self, matrix: xgboost.DMatrix) -> None:
        settings = {name: getattr(self, name) for name in _setting_names()}
        # A booster sets XGBoost's global verbosity, which must then be put back.
        inherits = self.verbosity is None
        with nullcontext() if inherits else xgboost.config_context(verbosity=self.verbosity):
            booster = xgboost.Booster(settings | getattr(self, "kwargs", {}), [matrix])
            xgboost_c.grow(booster, matrix, self.get_num_boosting_rounds())
        self._trees = booster
        self._array_columns = list(range(matrix.num_col()))

    def get_booster(self) -> xgboost.Booster:
        """The fitted trees."""
        return super().get_booster() if self._trees is None else self._trees

    def __sklearn_is_fitted__(self) -> bool:
        return self._trees is not None or super().__sklearn_is_fitted__()

    def __sklearn_clone__(self) -> Self:
        # XGBoost's `get_params` is slow, and a search clones its model for every fit.
        return super().__sklearn_clone__() if self.__sklearn_is_fitted__() else deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        # A pickled Booster opens only in the same XGBoost; this format opens in later ones.
        state = {k: v for k, v in vars(self).items() if not isinstance(v, xgboost.Booster)}
        if self.__sklearn_is_fitted__():
            state[_SAVED_TREES] = bytes(self.get_booster().save_raw("ubj"))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if trees := self.__dict__.pop(_SAVED_TREES, None):
            self._trees = xgboost.Booster({"nthread": self.n_jobs}, model_file=bytearray(trees))


class NativeXGBClassifier(_Native, xgboost.XGBClassifier):  # type: ignore[misc]
    """An `XGBClassifier` that fits and predicts small numeric data faster."""

    def _can_learn(self, y: np.ndarray) -> bool:
        binary = y.ndim == 1 and np.unique(y).tolist() == [0, 1]
        return binary and self.objective == "binary:logistic"

    def _grow(self, matrix: xgboost.DMatrix) -> None:
        super()._grow(matrix)
        self.n_classes_ = 2


class NativeXGBRegressor(_Native, xgboost.XGBRegressor):  # type: ignore[misc]
    """An `XGBRegressor` that fits and predicts small numeric data faster."""
