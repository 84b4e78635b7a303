"""Models of abundance in two parts: whether there are any, and how many if so."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin, clone
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._base_models.calls import (
    array_columns,
    fast_xgboost,
    fit_model,
    is_inner_fit,
    predict_values,
)
from stemflow_ext._inputs.checks import refuse_rows
from stemflow_ext._inputs.labels import both_classes
from stemflow_ext._saving import Archive, Saveable
from stemflow_ext._wrappers.nesting import check_class_weights
from stemflow_ext._wrappers.training_rows import Rows, as_table, training_rows

from ._ensemble.base import StixelEnsemble
from ._execution.combine import combine
from ._reading.tables import open_table
from ._reading.target import as_numbers, read_outcomes, read_target
from .AdaSTEM import AdaSTEM

__all__ = ["Hurdle", "Hurdle_for_AdaSTEM"]

_PARTS = ("classifier", "regressor")


@dataclass(eq=False, repr=False)
class Hurdle(RegressorMixin, Saveable):
    """A classifier of presence, and a regressor of size fitted where y is above 0.

    Parameters
    ----------
    classifier : estimator
        Is cloned and fitted on `y > 0`. It may be a calibrating wrapper.
    regressor : estimator
        Is cloned and fitted on the rows with `y > 0`. A negative prediction counts as 0.
    expected : bool
        By default a prediction is the size where the classifier says present, and else 0, as in
        stemflow. It is then 0 everywhere for a species whose probability stays below one half. True
        gives the expected abundance, probability times size, which sums to the right total.

    Attributes
    ----------
    classifier_, regressor_ : estimator or None
        The fitted parts. One is None if its outcome did not vary, and a mean then stands in.
    presence_rate_, mean_size_ : float
        Those two means.

    Examples
    --------
    Flocks of about ten are met on one walk in four:

    >>> from sklearn.dummy import DummyClassifier, DummyRegressor
    >>> X, y = np.zeros((8, 1)), [0, 0, 0, 8, 0, 0, 0, 12]
    >>> Hurdle(DummyClassifier(), DummyRegressor()).fit(X, y).predict([[0]])
    array([0.])
    >>> Hurdle(DummyClassifier(), DummyRegressor(), expected=True).fit(X, y).predict([[0]])
    array([2.5])
    """

    classifier: Any
    regressor: Any
    _: KW_ONLY
    expected: bool = False

    def fit(
        self,
        X_train: Any,
        y_train: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        feature_names: list | None = None,
    ) -> Self:
        """Fit both parts. Each gets its rows' weights, and their groups if it takes any.

        Weights that are equal for all presences, as balancing ones are, go to the classifier alone.
        A stixel model passes `feature_names` with an array that it has already checked.
        """
        if self.expected and not hasattr(self.classifier, "predict_proba"):
            kind = type(self.classifier).__name__
            raise TypeError(f"expected=True needs probabilities, and {kind} has no predict_proba.")
        if feature_names is None:
            rows = training_rows(X_train, y_train, sample_weight, groups, classifier=False)
        else:
            rows = Rows(X_train, y_train, sample_weight, None, {"feature_names": feature_names})
        if rows.weights is not None:
            rows = rows.take(np.flatnonzero(rows.weights))
        present = _presence(rows.y)
        if not is_inner_fit():
            check_class_weights(self.classifier, present.astype(int), rows.weights)
        sized = rows.take(np.flatnonzero(present))
        classifier = regressor = None
        if 0 < len(sized.y) < len(rows.y):
            classifier = _fit_clone(self.classifier, rows._replace(y=present.astype(int)))
        if len(sized.y) and np.ptp(sized.y):
            weights = sized.weights if sized.weights is not None and np.ptp(sized.weights) else None
            regressor = _fit_clone(self.regressor, sized._replace(weights=weights))
        self.classifier_, self.regressor_ = classifier, regressor
        self.presence_rate_ = float(np.average(present, weights=rows.weights))
        self.mean_size_ = float(np.average(sized.y, weights=sized.weights)) if len(sized.y) else 0.0
        self.n_features_in_ = rows.X.shape[1]
        self.columns_ = (
            rows.X.columns.tolist() if isinstance(rows.X, pd.DataFrame) else feature_names
        )
        return self

    def predict(self, X_test: Any) -> np.ndarray:
        """The abundance in each row."""
        X = self._select(X_test)
        if self.expected or self.classifier_ is None:
            presence = self._probability(X)
        else:
            presence = np.asarray(self.classifier_.predict(X), dtype=float).reshape(-1)
        if self.regressor_ is None:
            return _abundance(presence, self.mean_size_)
        return _abundance(presence, predict_values(self.regressor_, X, classifier=False))

    def predict_proba(self, X_test: Any) -> np.ndarray:
        """The probabilities of absence and of presence, (n, 2)."""
        return both_classes(self._probability(self._select(X_test)))

    def predict_array(self, X: np.ndarray) -> np.ndarray:
        """`predict` for an array that is not checked, where the parts have such a method too."""
        X = np.ascontiguousarray(X, dtype=np.float32)
        if self.classifier_ is None:
            presence = np.full(len(X), self.presence_rate_)
        else:
            presence = self.classifier_.predict_array(X).astype(float)
        if not self.expected:
            presence = (presence > 0.5).astype(float)
        size = np.full(len(X), self.mean_size_)
        if self.regressor_ is not None and len(rows := np.flatnonzero(presence)):
            size[rows] = self.regressor_.predict_array(X[rows])
        return _abundance(presence, size)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the two parts' importances; zeros if neither was fitted."""
        found = [part.feature_importances_ for part in self._fitted_parts()]
        return np.mean(found, axis=0) if found else np.zeros(self.n_features_in_)

    @property
    def status_(self) -> str:
        """The classifier's status, as a stixel reports it."""
        if self.classifier_ is None:
            return "all_present" if self.presence_rate_ else "all_absent"
        return getattr(self.classifier_, "status_", "fitted")

    @property
    def calibrator_(self) -> Any:
        """The classifier's calibration map, or None."""
        return getattr(self.classifier_, "calibrator_", None)

    @property
    def fits_arrays(self) -> bool:
        """Whether both parts take XGBoost's fast path, which a stixel model runs in threads."""
        return all(getattr(getattr(self, name), "fits_arrays", False) for name in _PARTS)

    def with_fast_parts(self) -> Self:
        """Apply `fast_xgboost` to both parts, as a stixel model does once before it fits."""
        return self.set_params(**{name: fast_xgboost(getattr(self, name)) for name in _PARTS})

    @property
    def _array_columns(self) -> list | None:
        columns = [array_columns(part) for part in self._fitted_parts()] or [self.columns_]
        return columns[0] if columns[0] == columns[-1] else None

    def _fitted_parts(self) -> list:
        return [part for part in (self.classifier_, self.regressor_) if part is not None]

    def _select(self, X: Any) -> Any:
        check_is_fitted(self)
        X = as_table(X)
        if self.columns_ is None or not isinstance(X, pd.DataFrame):
            return X
        if missing := [name for name in self.columns_ if name not in X.columns]:
            raise ValueError(f"X lacks the columns {missing}, which it had in fit.")
        return X if X.columns.tolist() == self.columns_ else X[self.columns_]

    def _probability(self, X: Any) -> np.ndarray:
        if self.classifier_ is None:
            return np.full(X.shape[0], self.presence_rate_)
        return predict_values(self.classifier_, X, True)


@dataclass(eq=False, repr=False)
class Hurdle_for_AdaSTEM(RegressorMixin, Saveable):
    """A hurdle whose two parts are whole stixel models.

    Parameters
    ----------
    classifier : AdaSTEMClassifier, STEMClassifier or StixelCalibratedClassifier
        Is cloned and fitted on `y > 0`.
    regressor : AdaSTEMRegressor or STEMRegressor
        Is cloned and fitted on the rows with `y > 0`, so it draws a partition of its own. Where
        those are too few for its stixels, the size is their mean.
    expected : bool
        As in `Hurdle`.

    Attributes
    ----------
    classifier_, regressor_ : estimator
        The fitted parts. A row that the classifier does not cover gets NaN.
    """

    classifier: Any
    regressor: Any
    _: KW_ONLY
    expected: bool = False

    def fit(
        self,
        X_train: Any,
        y_train: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        **options: Any,
    ) -> Self:
        """Fit both parts. The arguments are those of `AdaSTEMClassifier.fit`."""
        if not (
            isinstance(self.classifier, StixelEnsemble) and isinstance(self.regressor, AdaSTEM)
        ):
            raise TypeError(
                "Hurdle_for_AdaSTEM joins a stixel classifier and a stixel regressor, such as "
                "AdaSTEMClassifier and AdaSTEMRegressor. Hurdle joins any other two models."
            )
        max_mem = self.classifier.max_mem
        with open_table(X_train, max_mem) as table:
            y, weights, groups = read_outcomes(table, max_mem, y_train, sample_weight, groups)
        present = _presence(as_numbers(y))
        where_present = present if weights is None else present * weights
        if not where_present.any():
            raise ValueError("y is 0 in every row, so there are no sizes to learn.")
        options |= {"sample_weight": weights, "groups": groups}
        classifier = clone(self.classifier).fit(X_train, present.astype(int), **options)
        # A species may be too rare for any stixel of sizes.
        options |= {"sample_weight": where_present, "allow_empty": True}
        regressor = clone(self.regressor).fit(X_train, y, **options)
        self.classifier_, self.regressor_ = classifier, regressor
        self.target_mean_ = float(np.average(y, weights=weights))
        return self

    def predict(self, X_test: Any, *, return_std: bool = False, **options: Any) -> Any:
        """The abundance in each row. The options are those of `AdaSTEMClassifier.predict_proba`.

        For `return_std` and `return_by_separate_ensembles`, the parts' members are joined one to
        one.
        """
        if return_std and not options.get("return_by_separate_ensembles"):
            centre = self.predict(X_test, **options)
            members = self.predict(X_test, **options | {"return_by_separate_ensembles": True})
            return centre, np.where(np.isnan(centre), np.nan, combine(members.T, 1)[1])
        p = self.predict_proba(X_test, **options)
        size = self.regressor_.predict(X_test, **options | {"logit_agg": False})
        if not options.get("return_by_separate_ensembles"):
            p = p[:, 1]
        elif p.shape != size.shape:
            raise ValueError("Separate members need the same ensemble_fold in both parts.")
        presence = p if self.expected else np.where(np.isnan(p), np.nan, p >= 0.5)
        return _abundance(presence, np.where(np.isnan(size), self.regressor_.target_mean_, size))

    def predict_proba(self, X_test: Any, **options: Any) -> Any:
        """The classifier's probabilities of absence and of presence, (n, 2)."""
        check_is_fitted(self)
        return self.classifier_.predict_proba(X_test, **options)

    def score(self, X_test: Any, y_test: Any) -> float:
        """R², with uncovered rows scored at the training mean."""
        predicted, max_mem = self.predict(X_test), self.classifier_.max_mem
        with open_table(X_test, max_mem) as table:
            y = as_numbers(read_target(y_test, table, max_mem))
        return float(r2_score(y, np.where(np.isnan(predicted), self.target_mean_, predicted)))

    def support(self, X: Any, *, reasons: bool = False) -> Any:
        """The classifier's `support`."""
        check_is_fitted(self)
        return self.classifier_.support(X, reasons=reasons)

    def _write(self, archive: Archive) -> None:
        state = self._state(leave_out=[f"{name}_" for name in _PARTS])
        for name in _PARTS:
            state["parameters"][name] = clone(getattr(self, name)).set_params(lazy_loading_dir=None)
            archive.put_model(name, getattr(self, f"{name}_"))
        archive.put("state", state)
        archive.put_manifest(self)

    @classmethod
    def _read(cls, archive: Archive, lazy_folder: str | os.PathLike | None) -> Self:
        model = super()._read(archive, lazy_folder)
        for name in _PARTS:
            part = archive.get_model(name, type(getattr(model, name)), lazy_folder)
            setattr(model, f"{name}_", part)
        return model


def _presence(y: np.ndarray) -> np.ndarray:
    if (y < 0).any():
        raise refuse_rows(y, y < 0, "A hurdle's y must be 0 or more")
    return y > 0


def _fit_clone(model: Any, rows: Rows) -> Any:
    model = clone(fast_xgboost(model), safe=False)
    return fit_model(model, rows.X, rows.y, rows.weights, rows.groups, **rows.options)


def _abundance(presence: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    return np.where(presence == 0, 0.0, presence * np.maximum(size, 0))
