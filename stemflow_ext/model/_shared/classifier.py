"""`StixelCalibratedClassifier`: its fit, its forecasts and its importances."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._base_models.constant import ConstantClassifier
from stemflow_ext._folds.cv_argument import Pair, make_folds
from stemflow_ext._folds.space_time import InsufficientSplitError, SpatioTemporalKFold
from stemflow_ext._inputs.labels import both_classes, encode_labels
from stemflow_ext._inputs.weights import favours_rare_class
from stemflow_ext._local.calibrator import LocalCalibrator
from stemflow_ext._maps.beta import BetaCalibrator
from stemflow_ext._maps.common import apply_map, fit_map
from stemflow_ext.metrics import compare_forecasts

from .._ensemble.base import StixelEnsemble
from .._ensemble.overlap import fingerprint
from .._ensemble.support import footprint_of
from .._execution.combine import combine
from .._execution.learners import MapLearner, ModelLearner, check_model
from .._execution.stixels import fit_stixels
from .._execution.workers import Workers
from .._partition.members import Partition, Points
from .._reading.tables import Reader, open_table, read_coordinates
from .._reading.target import Outcomes, read_outcomes
from . import format2

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FOLDS = 5  # Each fold is one block in the test of the stixels' maps.
_BLOCKS = 10  # Along each axis, for the default folds.
_MEMBERS_VALIDATED = 3  # Fewer members are quicker and noisier, which favours the global map.
_CONFIDENCE = 0.9  # Its upper end gives a one-sided test at the 5% level.


@dataclass(eq=False, repr=False)
class StixelCalibratedClassifier(ClassifierMixin, StixelEnsemble):
    """One classifier for all the data, then a calibration map in each stixel.

    The classifier is fitted once per fold. Its out-of-fold probabilities fit one global map, whose
    output fits a map in each stixel. A row outside the stixels gets the global map alone, so no
    prediction is NaN. The training table is held in memory.

    Use it where you want to choose the grid or read each stixel's map. Otherwise prefer
    ``CrossValidatedCalibratedClassifier(estimator, calibrator=LocalCalibrator())``.

    Parameters
    ----------
    estimator : estimator
        Has `fit` and `predict_proba`. It gets a frame of the predictors and 0/1 labels.
    calibrator : map, optional
        Has `fit(p, y)` and `predict(p)`. The default is `BetaCalibrator()`.
    cv : splitter, int or list of folds, optional
        The default is five folds of whole `groups` if `fit` is given any, and else of
        `SpatioTemporalKFold`, with 10 blocks along each axis.
    use_spatial_to_train : bool
        Whether the two spatial columns are predictors too.

    The parameters of the grid, the windows and the workers are those of `AdaSTEMClassifier`.

    Attributes
    ----------
    fold_models_, global_map_
        The classifier of each fold, and the map for all rows.
    trust_ : dict
        The mixing weights of the "global" map and of the "local" maps. The second is 1 if the
        stixels' maps lower the log loss of held-out folds significantly, and else 0.
    coverage_ : float
        The fraction of the training rows that get local maps.

    Examples
    --------
    The event is commoner in the east, which only the maps can learn:

    >>> import numpy as np, pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.uniform(-20, 20, (5000, 3)), columns=["longitude", "latitude", "rain"])
    >>> X["DOY"] = rng.integers(1, 30, 5000)
    >>> y = rng.random(5000) < np.where(X["longitude"] > 0, 0.8, 0.2)
    >>> model = StixelCalibratedClassifier(
    ...     LogisticRegression(), use_spatial_to_train=False, random_state=0
    ... ).fit(X, y)
    >>> new = pd.DataFrame({"longitude": [-12, 12], "latitude": 0, "DOY": 15, "rain": 0})
    >>> model.predict_proba(new, maps="global")[:, 1].round(1)
    array([0.5, 0.5])
    >>> model.predict_proba(new)[:, 1].round(1)
    array([0.2, 0.8])
    """

    estimator: Any = None
    _: KW_ONLY
    calibrator: Any = None
    cv: Any = None
    use_spatial_to_train: bool = True

    _has_fallback = True
    score = StixelEnsemble.score

    def fit(
        self,
        X_train: Any,
        y_train: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        verbosity: int | None = None,
        ax: "Axes | None" = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Fit the fold models and the maps.

        `sample_weight` goes to both. `groups`, such as years, are held out whole, or go to `cv`.
        The other arguments are those of `AdaSTEMClassifier.fit`.
        """
        self._check_settings()
        check_model(self.estimator, "estimator", classifies=True)
        if isinstance(self.calibrator, LocalCalibrator):
            raise TypeError("A LocalCalibrator belongs in CrossValidatedCalibratedClassifier.")
        used = [self.use_spatial_to_train] * 2 + [self.use_temporal_to_train]
        left_out = [name for name, use in zip(self._coordinate_names, used, strict=True) if not use]
        with open_table(X_train, self.max_mem) as table:
            coordinates = read_coordinates(table, self._coordinate_names)
            y, weights, groups = read_outcomes(table, self.max_mem, y_train, sample_weight, groups)
            learner = self._learner(self.estimator, table, left_out, classifies=True)
            values = table.read(learner.schema)
        workers = self._workers(n_jobs, verbosity).for_fitting(learner.template)
        classes, y = encode_labels(y)
        if favours_rare_class(y, weights):
            raise ValueError(
                "sample_weight balances the classes, so the calibration maps would learn a false "
                "base rate. Leave it out, or give it the sampling weights."
            )
        outcomes = Outcomes(y, weights, groups)
        counted = outcomes.counted()
        surveyed, reader = coordinates[:, counted], values[counted].__getitem__
        footprint = footprint_of(Points(surveyed, self.temporal_period), reader, learner.schema)
        hashes = fingerprint(surveyed, reader)
        pairs = self._folds(coordinates, outcomes)
        fold, raw = np.full(len(y), -1), np.empty(len(y))
        for number, (_, held) in enumerate(pairs):
            fold[held] = number
        validated = np.flatnonzero(fold >= 0)
        points = Points(coordinates[:, validated], self.temporal_period)
        partition = self._draw(points)

        fit = partial(_fit_fold, learner, learner.prepare(values, self.temporal_start), outcomes)
        folds = list(workers.run("Fitting", "fold", [[partial(fit, pair)] for pair in pairs]))
        for (_, held), (_, out_of_fold) in zip(pairs, folds, strict=True):
            raw[held] = out_of_fold
        raw, seen = raw[validated].clip(0, 1), outcomes.take(validated)

        local = MapLearner(BetaCalibrator() if self.calibrator is None else self.calibrator)
        global_map = fit_map(local.calibrator, raw, seen.y, seen.weights)
        p = apply_map(global_map, raw).clip(0, 1)
        helps = self._stixel_maps_help(local, partition, points, p, seen, fold[validated])
        fitted = self._fit_stixels(partition, points, _reader(p), seen, local, workers)
        self.stixels_, self.coverage_ = fitted
        self.fold_models_, self.global_map_ = [model for model, _ in folds], global_map
        self.learner_, self.classes_ = replace(learner, template=None), classes
        self.target_mean_, self.trust_ = outcomes.mean(), {"global": 1.0, "local": float(helps)}
        self.directions_, self.corrections_ = format2.NO_DIRECTIONS, None
        self.footprint_, self.fingerprint_ = footprint, hashes
        self._plot_if_asked(ax)
        return self

    def _stixel_maps_help(
        self,
        learner: MapLearner,
        partition: Partition,
        points: Points,
        p: np.ndarray,
        outcomes: Outcomes,
        fold: np.ndarray,
    ) -> bool:
        """Whether maps fitted on the other folds lower each fold's log loss, by a paired test."""
        if not np.ptp(fold):
            return False
        few = replace(partition, members=partition.members[:_MEMBERS_VALIDATED])
        workers, mapped = Workers(1, "sequential", 0), p.copy()
        for held in fold == np.unique(fold)[:, None]:
            known, new = (Points(points.coordinates[:, at], points.period) for at in (~held, held))
            training = known, _reader(p[~held]), outcomes.take(~held)
            stixels = fit_stixels(few, *training, learner, self._fewest_rows, {}, workers)
            members = stixels.member_values(new, _reader(p[held]), learner, workers, persist=False)
            mapped[held] = _mix(p[held], combine(members, 1)[0], 1)
        y, weights, _ = outcomes
        change = compare_forecasts(y, mapped, p, "log_loss", fold, weights, confidence=_CONFIDENCE)
        return bool(change.high < 0)

    @property
    def feature_importances_(self) -> pd.Series:
        """The mean of the fold models' importances, by predictor."""
        check_is_fitted(self)
        models = [m for m in self.fold_models_ if not isinstance(m, ConstantClassifier)]
        if not models or not hasattr(models[0], "feature_importances_"):
            raise AttributeError(f"{type(self.estimator).__name__} gives no feature_importances_.")
        mean = np.mean([model.feature_importances_ for model in models], axis=0, dtype=float)
        own = format2.own_importances(mean, self.learner_.schema, self.directions_)
        return pd.Series(own[: len(self.x_names)], self.x_names, name="importance")

    def _frame(self, coordinates: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(coordinates.T, columns=self._coordinate_names)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return super()._from_state(format2.migrate(state))

    def _folds(self, coordinates: np.ndarray, outcomes: Outcomes) -> list[Pair]:
        cv = self.cv
        if cv is None and outcomes.groups is not None:
            cv = _FOLDS
        elif cv is None:
            blocks = (self.Spatio1, self.Spatio2, self.Temporal1, _BLOCKS, _BLOCKS)
            cv = SpatioTemporalKFold(_FOLDS, *blocks, period=self.temporal_period)
        if not (pairs := make_folds(cv, self._frame(coordinates), *outcomes).pairs):
            raise InsufficientSplitError(
                f"These {len(outcomes.y):,} rows lie in too few space-time blocks for the folds of "
                "cv. Give cv fewer folds or more blocks."
            )
        return pairs

    def predict_proba(
        self,
        X_test: Any,
        *,
        maps: str = "local",
        return_std: bool = False,
        prediction_batch_size: int | None = None,
        verbosity: int | None = None,
        n_jobs: int | None = None,
    ) -> Any:
        """Both classes' probabilities, (n, 2).

        `maps` chooses the calibration maps: "none" gives the mean of the fold models, "global" adds
        the global map, and "local" adds the stixels' maps where `min_ensemble_required` members
        cover the row. `trust_` holds their mixing weights. `return_std` adds the standard
        deviation across members, which is NaN outside the stixels.
        """
        stixels = self._fitted
        if maps not in ("local", "global", "none"):
            raise ValueError(f"maps must be 'local', 'global' or 'none', not {maps!r}.")
        weight = self.trust_["local"]

        def predict(points: Points, reader: Reader) -> Any:
            rows = np.arange(len(points))
            values = self.learner_.prepare(reader(rows), self.temporal_start)
            learner, values = format2.add_directions(self.learner_, values, self.directions_)
            p = np.mean([_predict(learner, model, values, rows) for model in self.fold_models_], 0)
            if maps != "none":
                p = _mix(p, apply_map(self.global_map_, p), self.trust_["global"])
            if maps != "local" or not (weight or self.corrections_ or return_std):
                return p, np.full(len(p), np.nan)
            workers = self._prediction_workers(len(p), n_jobs, verbosity)
            members = stixels.member_values(points, _reader(p), MapLearner(None), workers, False)
            local, spread = combine(members, self._members_required)
            p = _mix(p, local, weight)
            if self.corrections_ is not None:
                frame = self._frame(points.coordinates)
                p = np.where(
                    np.isnan(local), p, format2.correct(self.corrections_, p, frame, weight)
                )
            return p, weight * spread

        p, spread = self._in_batches(X_test, prediction_batch_size, 2, predict)
        return (both_classes(p), spread) if return_std else both_classes(p)


def _reader(p: np.ndarray) -> Reader:
    return lambda rows: p[rows, None]


def _mix(p: np.ndarray, mapped: np.ndarray, weight: float) -> np.ndarray:
    """The weighted mean of p and its mapped value, or p where that is NaN."""
    return np.where(np.isnan(mapped), p, (1 - weight) * p + weight * mapped.clip(0, 1)).clip(0, 1)


def _fit_fold(
    learner: ModelLearner, values: np.ndarray, outcomes: Outcomes, pair: Pair
) -> tuple[Any, np.ndarray]:
    train, held = pair
    model = learner.fit(values[train], train, outcomes.take(train)).model
    if model is None:  # the fold holds one class
        model = ConstantClassifier().fit(None, outcomes.y[train])
    return model, _predict(learner, model, values[held], held)


def _predict(learner: ModelLearner, model: Any, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return learner.predict(model, np.ones(values.shape[1], dtype=bool), values, rows)
