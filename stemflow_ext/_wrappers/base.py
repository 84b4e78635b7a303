"""The base classes of the calibrating and the tuning wrappers: inputs, columns and labels."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted
from sklearn_compat.utils import get_tags

from stemflow_ext._base_models.calls import (
    array_columns,
    fast_xgboost,
    fit_model,
    is_inner_fit,
    predict_values,
)
from stemflow_ext._base_models.constant import ConstantClassifier
from stemflow_ext._base_models.some_classes import SomeClassesModel
from stemflow_ext._folds.cv_argument import Folds, make_folds
from stemflow_ext._inputs.frames import as_float32, is_numeric
from stemflow_ext._inputs.labels import both_classes, encode_labels, has_one_class
from stemflow_ext._local.calibrator import LocalCalibrator
from stemflow_ext._saving import Saveable
from stemflow_ext._wrappers.nesting import FoldUser, check_class_weights, splitter_columns, withhold
from stemflow_ext._wrappers.training_rows import Rows, as_table, training_rows


class Wrapper(FoldUser, Saveable):
    """Splits rows with `cv`, and keeps the columns that only splitting needs from the model."""

    _classifier = False
    _reads_methods: tuple[str, ...] = ("predict_proba",)  # A classifier needs one of them.
    __metadata_request__fit: ClassVar = {"groups": True}  # As for scikit-learn's `GroupKFold`.

    def _fit(self, estimator: Any, rows: Rows, folds: Folds, X: Any) -> None:
        """Fit on `rows`, which hold the inner model's columns. X has the excluded ones too."""
        raise NotImplementedError

    def _models(self) -> list:
        """The fitted inner models."""
        raise NotImplementedError

    def _combine(self, outputs: list[np.ndarray], X: Any) -> np.ndarray:
        """The wrapper's prediction for the rows of X, from the output of each inner model."""
        raise NotImplementedError

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **options: Any
    ) -> Self:
        """Fit on X, an array or any data frame.

        `groups` label rows that are correlated, such as those of one person or year. Each group is
        held out whole, unless `cv` gives other folds. Other options, such as XGBoost's `eval_set`
        or a pipeline's ``step__sample_weight``, go to every fit of the inner model, and those with
        a value per row are cut to the fold. With scikit-learn's metadata routing enabled, the inner
        model gets only the weights, groups and options that it requests.
        """
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._array_columns = None
        rows = training_rows(X, y, sample_weight, groups, self._classifier)
        rows = self._route(rows, options)
        if self._classifier:
            self.classes_, codes = encode_labels(rows.y, many=True)
            rows = rows._replace(y=codes)
            if not is_inner_fit():  # A small fold or stixel could give a false alarm.
                check_class_weights(self, codes, rows.weights)
            if not any(hasattr(self.estimator, method) for method in self._reads_methods):
                raise TypeError(
                    f"{type(self.estimator).__name__} has no {' or '.join(self._reads_methods)}, "
                    f"which {type(self).__name__} needs. Give it a classifier that has."
                )
        estimator = self._choose_columns(rows.X)
        if eval_set := rows.options.get("eval_set"):
            rows.options["eval_set"] = [self._as_inner_rows(*pair) for pair in eval_set]
        folds = make_folds(self.cv, *rows[:4], classifier=self._classifier, inner=is_inner_fit())
        self.cv_ = folds.cv
        self._fit(estimator, rows._replace(X=_select(rows.X, self._inputs)), folds, rows.X)
        is_local = isinstance(getattr(self, "calibrator_", None), LocalCalibrator)  # It reads X.
        if not is_local and (models := self._learners()) and all(map(array_columns, models)):
            self._array_columns = self.features_
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """The wrapper uses weights and groups itself, and routes metadata to the model and `cv`."""
        fits, splits = (MethodMapping().add(caller="fit", callee=to) for to in ("fit", "split"))
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(estimator=self.estimator, method_mapping=fits)
        return router.add(splitter=self.cv, method_mapping=splits)

    def _route(self, rows: Rows, options: dict[str, Any]) -> Rows:
        """Rows with the wrapper's own weights and groups, and the inner model's as `options`."""
        own = {"sample_weight": rows.weights, "groups": rows.groups}
        options = {name: values for name, values in own.items() if values is not None} | options
        if not get_config()["enable_metadata_routing"]:
            return rows._replace(options=options)
        routed = process_routing(self, "fit", **options)
        requests = super().get_metadata_routing().fit.requests
        weights, groups = (None if requests[name] is False else own[name] for name in own)
        groups = routed["splitter"]["split"].get("groups", groups)
        groups = None if groups is None else np.asarray(groups)
        return Rows(rows.X, rows.y, weights, groups, dict(routed["estimator"]["fit"]))

    @property
    def _many_classes(self) -> bool:
        return self._classifier and len(self.classes_) > 2

    def _as_inner_rows(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """Other rows, with the columns and class numbers that the inner model sees."""
        rows = training_rows(X, y, None, None, self._classifier)
        y = pd.Index(self.classes_).get_indexer(rows.y) if self._classifier else rows.y
        if self._classifier and y.min() < 0:
            raise ValueError(f"eval_set holds a label that is not in y: {rows.y[y.argmin()]}.")
        return _select(*self._find_inputs(rows.X)), y

    def predict_array(self, X: np.ndarray) -> np.ndarray:
        """The prediction for an unchecked array of the columns `features_`, around XGBoost only."""
        return self._combine([model.predict_array(X) for model in self._models()], None)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The inner models' mean importance for each column of X; 0 for excluded columns."""
        importances = np.zeros(self.n_features_in_)
        if models := self._learners():
            importances[self._inputs] = np.mean([m.feature_importances_ for m in models], axis=0)
        return importances

    def _choose_columns(self, X: Any) -> Any:
        """Record which columns are predictors, and return an inner estimator that uses those."""
        self.n_features_in_ = X.shape[1]
        self._names = X.columns.tolist() if isinstance(X, pd.DataFrame) else None
        names = self._names or list(range(X.shape[1]))
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        required, excluded = self.required_metadata_columns, self._exclusions()
        if required and not isinstance(X, pd.DataFrame):
            raise TypeError(f"X must be a DataFrame: the folds need its columns {required}.")
        known = [*names, *(X.index.names if isinstance(X, pd.DataFrame) else ())]
        if missing := [name for name in required if name not in known]:
            raise ValueError(
                f"X lacks {missing}, which the folds need. Name its coordinate columns with "
                "Spatio1, Spatio2 and Temporal1. Released stemflow hides its own spatial columns "
                "from a base model, so there add copies such as longitude_tmp and name those."
            )
        if missing := [name for name in excluded if name not in known]:
            raise ValueError(f"exclude_features names {missing}, but X has no such columns.")
        self.features_ = [name for name in names if name not in excluded]
        if not self.features_:
            raise ValueError(f"No predictor is left once {excluded} are excluded.")

        # An inner wrapper excludes columns itself, and its folds or its calibrator may read any.
        is_wrapper = isinstance(self.estimator, Wrapper)
        forwarded = excluded if is_wrapper else splitter_columns(self.estimator)
        dropped = [name for name in excluded if name not in forwarded]
        self._inputs = [i for i, name in enumerate(names) if name not in dropped]
        withheld = [name for name in excluded if name in forwarded]
        return withhold(fast_xgboost(self.estimator), withheld)

    def _fit_inner(self, estimator: Any, rows: Rows) -> Any:
        """A fitted clone of the estimator, or a stand-in if the rows lack a class."""
        if self._many_classes and not np.bincount(rows.y, minlength=len(self.classes_)).all():
            model = SomeClassesModel(estimator, len(self.classes_))
            return model.fit(rows.X, rows.y, **rows.options)
        counted = rows.y if rows.weights is None else rows.y[rows.weights > 0]
        if self._classifier and not self._many_classes and has_one_class(counted):
            return ConstantClassifier().fit(None, rows.y, rows.weights)
        return fit_model(clone(estimator), rows.X, rows.y, **rows.options)

    def _gives_scores(self, model: Any) -> bool:
        return self._classifier and not hasattr(model, "predict_proba")

    def _output(self, model: Any, X: Any) -> np.ndarray:
        """One inner model's predictions, or its scores if it has no probabilities."""
        if self._gives_scores(model):
            return np.asarray(model.decision_function(X), dtype=float)
        return predict_values(model, X, self._classifier)

    def _learners(self) -> list:
        """The fitted inner models that are not constants."""
        return [model for model in self._models() if not isinstance(model, ConstantClassifier)]

    def _predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "status_")
        X, columns = self._find_inputs(as_table(X))
        inputs = _select(X, columns)
        if self._array_columns is not None and is_numeric(inputs):
            return self.predict_array(as_float32(inputs))
        return self._combine([self._output(model, inputs) for model in self._models()], X)

    def _find_inputs(self, X: Any) -> tuple[Any, list[int]]:
        """X, and where the inner models' columns lie in it: by name where both sides have names."""
        names = self._names
        if names is None or not isinstance(X, pd.DataFrame):
            if X.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            if names is None:
                return X, self._inputs
            X = pd.DataFrame(X, columns=names)
        position = {name: i for i, name in enumerate(X.columns.tolist())}
        if missing := [name for name in self.features_ if name not in position]:
            raise ValueError(f"X lacks the predictors {missing}, which it had in fit.")
        wanted = self._array_columns or [names[i] for i in self._inputs]
        return X, [position[name] for name in wanted if name in position]

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """The same tags as scikit-learn 1.5 asks for them."""
        return {
            "allow_nan": get_tags(self.estimator).input_tags.allow_nan,
            # As for scikit-learn's own CalibratedClassifierCV. Later versions fix the folds.
            "_xfail_checks": {"check_sample_weights_invariance": "It shuffles rows between folds."},
        }


class ClassifierWrapper(ClassifierMixin, Wrapper):
    """A wrapper for two or more classes."""

    _classifier = True

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, with a column per class."""
        p = self._predict(X)
        return p if p.ndim == 2 else both_classes(p)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class. Of two, the second wins a tie."""
        P = self.predict_proba(X)
        if (missing := np.isnan(P[:, 0])).any():
            raise ValueError(
                f"The inner model has no prediction for {missing.sum():,} rows, so they have no "
                "label. predict_proba gives NaN for them."
            )
        return self.classes_[P.argmax(axis=1) if self._many_classes else (P[:, 1] >= 0.5) * 1]


class RegressorWrapper(RegressorMixin, Wrapper):
    """A wrapper for one numeric target."""

    def predict(self, X: Any) -> np.ndarray:
        """The predicted mean of each row."""
        return self._predict(X)


def _select(X: Any, positions: list[int]) -> Any:
    if positions == list(range(X.shape[1])):
        return X
    return X[:, positions] if issparse(X) else X.take(positions, axis=1)
