"""What happens inside one stixel: fitting a base model or a calibrator, and predicting."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stemflow_ext._base_models.calls import array_columns, fit_model, predict_values
from stemflow_ext._maps.affine import AffineCalibrator
from stemflow_ext._maps.beta import BetaCalibrator
from stemflow_ext._maps.common import apply_map, fit_map

from .._reading.schema import Schema
from .._reading.target import Outcomes

NO_MODEL = ("too_few_rows", "no_predictors")
COEFFICIENTS = ("map_a", "map_b", "map_c", "map_slope", "map_intercept")


class StixelFit(NamedTuple):
    """What fitting one stixel gave."""

    status: str
    model: Any = None
    columns: np.ndarray | bool = True  # mask of the columns that the model was given
    constant: float = np.nan  # the prediction of a stixel that needs no model
    coefficients: tuple[float, ...] = (np.nan,) * len(COEFFICIENTS)
    training_n: int = 0
    target_sum: float = 0


@dataclass(frozen=True)
class ModelLearner:
    """Gives each stixel its own copy of a base model."""

    schema: Schema  # the predictors, then the columns that only the model's folds need
    n_predictors: int
    classifies: bool
    time_name: Hashable
    period: float | None
    # For fitting:
    template: Any = None
    metadata: Sequence[Hashable] = ()  # columns that the model's folds need, predictors or not
    hurdle: bool = False  # whether y is a size, with 0 for absence
    balance: bool = False
    min_class_sample: int = 1
    drop_constant: bool = False
    # For predicting:
    method: str | None = None
    keywords: dict[str, Any] = field(default_factory=dict)

    @property
    def predictors(self) -> list[Hashable]:
        return self.schema.names[: self.n_predictors]

    def prepare(self, values: np.ndarray, start: float) -> np.ndarray:
        """A window's matrix as its stixels should see it."""
        if self.period is None or self.time_name not in self.schema.names:
            return values
        # Days after New Year count on from the old year, so that consecutive days stay adjacent.
        values = values.copy()
        time = values[:, self.schema.names.index(self.time_name)]
        time -= np.floor((time - start) / self.period) * self.period
        return values

    def fit(self, values: np.ndarray, rows: np.ndarray, outcomes: Outcomes) -> StixelFit:
        y, weights, groups = outcomes
        if self.classifies or self.hurdle:
            if (dummy := self._dummy(int((y > 0).sum()), len(y))) is not None:
                return dummy
            if self.balance:
                weights = _balanced(y > 0, weights)
        columns = np.ones(values.shape[1], dtype=bool)
        if self.drop_constant:
            missing = np.isnan(values)
            varies = ((values != values[0]) & ~(missing & missing[0])).any(axis=0)
            if not varies[: self.n_predictors].any():
                return StixelFit("no_predictors")
            columns = varies | self.schema.labels.isin(self.metadata)
            values = values[:, columns]
        if getattr(self.template, "fits_arrays", False) and not self.schema.categories:
            model = copy.copy(self.template)
            names = self.schema.select(columns).tolist()
            model.fit(values, y, sample_weight=weights, feature_names=names)
        else:
            model = copy.deepcopy(self.template)
            try:
                fit_model(model, self.schema.frame(values, columns, rows), y, weights, groups)
            except Exception as error:
                if self.schema.categories:
                    error.add_note(
                        f"The model was given {[*self.schema.categories]} as categories."
                    )
                raise
        coefficients = _coefficients(getattr(model, "calibrator_", None))
        status = str(getattr(model, "status_", "fitted"))
        return StixelFit(status, model, columns, coefficients=coefficients)

    def _dummy(self, present: int, n_rows: int) -> StixelFit | None:
        """The constant prediction of a stixel with too little of one class."""
        absent = n_rows - present
        if not present:
            return StixelFit("all_absent", constant=0.0)
        if self.hurdle and present > absent:  # Without absences there are still sizes to learn.
            return None
        if not absent:
            return StixelFit("all_present", constant=1.0)
        if min(present, absent) < self.min_class_sample:
            return StixelFit("rare_class_constant", constant=float(present > absent))
        return None

    def predict(
        self, model: Any, columns: np.ndarray, values: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        if not columns.all():
            values = values[:, columns]
        if self.method is not None or self.keywords:
            method = self.method or ("predict_proba" if self.classifies else "predict")
            frame = self.schema.frame(values, columns, rows)
            output = np.asarray(getattr(model, method)(frame, **self.keywords))
            return output.reshape(len(rows), -1)[:, -1]
        if (wanted := array_columns(model)) is None:
            return predict_values(model, self.schema.frame(values, columns, rows), self.classifies)
        if len(wanted) < values.shape[1]:
            position = {name: at for at, name in enumerate(self.schema.select(columns).tolist())}
            values = values.take([position[name] for name in wanted], axis=1)
        return model.predict_array(values)


@dataclass(frozen=True)
class MapLearner:
    """Gives each stixel a calibration map. The matrix is one column of probabilities."""

    calibrator: Any
    schema = Schema(["p"], {})

    def prepare(self, values: np.ndarray, start: float) -> np.ndarray:
        return values

    def fit(self, values: np.ndarray, rows: np.ndarray, outcomes: Outcomes) -> StixelFit:
        if not len(rows):  # A bootstrap sample may hold none of a small stixel's rows.
            return StixelFit("too_few_rows")
        fitted = fit_map(self.calibrator, values[:, 0], outcomes.y, outcomes.weights)
        return StixelFit("calibrated", fitted, coefficients=_coefficients(fitted))

    def predict(
        self, model: Any, columns: np.ndarray, values: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        return apply_map(model, values[:, 0])


Learner = ModelLearner | MapLearner


def _balanced(present: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weights, scaled so that the classes that occur have equal total weights."""
    weights = np.ones(len(present)) if weights is None else weights
    totals = np.bincount(present, weights)
    return weights * totals.sum() / (np.count_nonzero(totals) * totals[present.astype(int)])


def check_model(model: Any, parameter: str, classifies: bool) -> None:
    method = "predict_proba" if classifies else "predict"
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, method)):
        raise TypeError(f"{parameter} must be an estimator with fit and {method}, not {model!r}.")


def _coefficients(calibrator: Any) -> tuple[float, ...]:
    beta = calibrator.theta_ if isinstance(calibrator, BetaCalibrator) else [np.nan] * 3
    affine = calibrator.theta_ if isinstance(calibrator, AffineCalibrator) else [np.nan] * 2
    return (*beta, *affine)
