"""What every stixel model does with its stixels: fit, describe, show and store them."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._base_models.calls import fast_xgboost
from stemflow_ext._base_models.constant import ConstantClassifier
from stemflow_ext._diagnostics.report import stixel_calibration_diagnostics
from stemflow_ext._groups.tables import calibration_scores
from stemflow_ext._inputs.checks import check_count
from stemflow_ext._saving import Archive, Saveable
from stemflow_ext._wrappers.nesting import metadata_columns, withhold

from .._execution.learners import COEFFICIENTS, Learner, ModelLearner
from .._execution.stixels import Stixels, fit_stixels
from .._execution.store import DiskStore, Store
from .._execution.workers import Workers
from .._partition.members import Partition, Points
from .._reading.tables import (
    InputTable,
    Reader,
    batches,
    infer_schema,
    native_reader,
    open_table,
    read_coordinates,
    require_columns,
)
from .._reading.target import Outcomes, as_events, as_numbers, read_target
from . import outlines
from .archive import learner_state, read_learner, read_stixels, write_stixels
from .coverage import LOW_COVERAGE, LowCoverageWarning, likeliest_cause
from .overlap import overlap
from .settings import EnsembleSettings
from .support import Footprint, support_reasons

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PARALLEL_ROWS = 1_000  # Predicting fewer rows takes less time than starting a worker.


class StixelEnsemble(EnsembleSettings, Saveable):
    """Base of the models that learn something in each stixel of several random partitions."""

    stixels_: Stixels
    learner_: ModelLearner
    classes_: np.ndarray
    coverage_: float
    target_mean_: float
    fingerprint_: np.ndarray
    footprint_: Footprint
    _has_fallback = False  # Whether rows outside the stixels get a prediction.

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "stixels_")

    @property
    def _fitted(self) -> Stixels:
        check_is_fitted(self)
        return self.stixels_

    def _points(self, table: InputTable) -> Points:
        return Points(read_coordinates(table, self._coordinate_names), self.temporal_period)

    def _learner(self, model: Any, table: InputTable, left_out: list, **rules: Any) -> ModelLearner:
        """The learner of a model whose predictors are the table's other columns."""
        predictors = [name for name in table.columns if name not in left_out]
        if not predictors:
            raise ValueError("X has no predictor besides the coordinates.")
        metadata = metadata_columns(model)
        require_columns(table, metadata, "The base model's folds or exclusions name them.")
        extra = [name for name in metadata if name not in predictors]
        template = fast_xgboost(clone(model, safe=False))
        if hasattr(template, "with_fast_parts"):  # a hurdle
            template = template.with_fast_parts()
        return ModelLearner(
            schema=infer_schema(table, [*predictors, *extra]),
            n_predictors=len(predictors),
            time_name=self.Temporal1,
            period=self.temporal_period,
            template=withhold(template, extra),
            metadata=metadata,
            **rules,
        )

    def _workers(self, n_jobs: int | None, verbosity: int | None, **options: Any) -> Workers:
        n_jobs = self.n_jobs if n_jobs is None else n_jobs
        if n_jobs == 0:
            raise ValueError("n_jobs cannot be 0. Use 1 for no parallelism, or -1 for all cores.")
        verbosity = self.verbosity if verbosity is None else verbosity
        return Workers(n_jobs, self.joblib_backend, verbosity, **options)

    def _prediction_workers(
        self, n_rows: int, n_jobs: int | None, verbosity: int | None
    ) -> Workers:
        # Sending a model to another process is slower than predicting, unless it is pickled.
        workers = self._workers(n_jobs, verbosity, prefer=None if self.lazy_loading else "threads")
        return workers if n_rows >= PARALLEL_ROWS else Workers(1, "sequential", workers.verbosity)

    def _in_batches(
        self, X: Any, size: int | None, height: int, predict: Callable[[Points, Reader], Any]
    ) -> np.ndarray:
        """The `height` values that `predict` gives for each row, `size` rows at a time."""
        schema, period = self.learner_.schema, self.stixels_.partition.period
        if size is None:
            size = max(1, self._preload_bytes // (8 * max(len(schema.names), self.ensemble_fold)))
        check_count(size, "prediction_batch_size", 1)
        with open_table(X, self.max_mem) as table:
            require_columns(table, schema.names, "The model was fitted with them.")
            coordinates, n_rows = read_coordinates(table, self._coordinate_names), len(table)
            # Rows that are close in time need few of the stixel models.
            order = coordinates[2].argsort(kind="stable") if size < n_rows else np.arange(n_rows)
            predicted = np.empty((height, n_rows))
            for batch in batches(n_rows, size):
                rows = np.sort(order[batch])
                reader = native_reader(table, schema, self._preload_bytes, rows)
                predicted[:, rows] = predict(Points(coordinates[:, rows], period), reader)
        return predicted

    def _new_store(self) -> Store:
        return DiskStore(self.lazy_loading_dir) if self.lazy_loading else {}

    def _fit_stixels(
        self,
        partition: Partition,
        points: Points,
        reader: Reader,
        outcomes: Outcomes,
        learner: Learner,
        workers: Workers,
        allow_empty: bool = False,
    ) -> tuple[Stixels, float]:
        """The fitted stixels, and the fraction of the training rows that they cover."""
        fewest, store = self._fewest_rows, self._new_store()
        stixels = fit_stixels(partition, points, reader, outcomes, learner, fewest, store, workers)
        covering = stixels.covering(points)
        coverage = float((covering >= self._members_required).mean())
        if coverage < LOW_COVERAGE:
            cause = likeliest_cause(self, points, stixels, covering)
            if not (stixels.has_model.any() or allow_empty or self._has_fallback):
                raise ValueError(f"No stixel could be fitted. {cause}")
            message = f"Stixels cover only {coverage:.0%} of the training rows. {cause}"
            warnings.warn(message, LowCoverageWarning, stacklevel=3)
        return stixels, coverage

    def predict(
        self, X_test: Any, *, return_std: bool = False, cls_threshold: float = 0.5, **options: Any
    ) -> Any:
        """A label or a number for each row; NaN where too few members cover it.

        A classifier gives its second label where the probability reaches `cls_threshold`. Numeric
        labels come back as floats. `options` are those of `predict_proba`.
        """
        if not hasattr(self, "classes_"):
            return self.predict_proba(X_test, return_std=return_std, **options)
        if options.get("return_by_separate_ensembles"):
            raise ValueError("Members give probabilities, not labels. Use predict_proba.")
        p, spread = self.predict_proba(X_test, return_std=True, **options)
        classes = self.classes_.astype(float if self.classes_.dtype.kind in "biuf" else object)
        labels = classes[(p[:, 1] >= cls_threshold).astype(int)]
        labels[np.isnan(p[:, 1])] = np.nan
        return (labels, spread) if return_std else labels

    def score(self, X_test: Any, y_test: Any) -> float:
        """The Brier skill score, or a regressor's R²: 1 is perfect, and 0 no better than y's mean.

        Uncovered rows are scored at the training mean, so a model cannot win by skipping them.
        """
        with open_table(X_test, self.max_mem) as table:
            y = read_target(y_test, table, self.max_mem)
        if hasattr(self, "classes_"):
            y, predicted = as_events(y, self.classes_), self.predict_proba(X_test)[:, 1]
        else:
            predicted, y = self.predict(X_test), as_numbers(y)
        return float(r2_score(y, np.where(np.isnan(predicted), self.target_mean_, predicted)))

    def calibration_diagnostics(
        self, X_test: Any, y_test: Any, pred: Any = None, **options: Any
    ) -> dict[str, pd.DataFrame]:
        """The tables of `stixel_calibration_diagnostics`, for held-out rows."""
        return stixel_calibration_diagnostics(self, X_test, y_test, pred=pred, **options)

    eval_calibration = staticmethod(calibration_scores)

    def split(self, X_train: Any) -> pd.DataFrame:
        """The partition that `fit` would draw with the same integer `random_state`, as a table.

        Nothing is fitted or changed, so this is a quick way to try grid settings.
        """
        self._check_settings()
        with open_table(X_train, self.max_mem) as table:
            return self._draw(self._points(table)).table(self.Temporal1)

    @property
    def x_names(self) -> list[Hashable]:
        """The predictors, in the order in which models get them."""
        check_is_fitted(self)
        return self.learner_.predictors

    @property
    def ensemble_df(self) -> pd.DataFrame:
        """A row per stixel: its place, its training counts, its status and its calibration map.

        ``status`` is "fitted", or a wrapper's own; "all_absent", "all_present" or
        "rare_class_constant" for a constant 0 or 1; or "too_few_rows" or "no_predictors" for no
        model. ``map_a``, ``map_b`` and ``map_c`` give a beta map; (1, 1, 0) changes nothing.
        """
        stixels = self._fitted
        return stixels.partition.table(self.Temporal1).assign(
            has_model=stixels.has_model,
            status=stixels.status,
            training_n=stixels.training_n,
            training_detections=stixels.target_sum.astype(int)
            if hasattr(self, "classes_")
            else np.nan,
            **dict(zip(COEFFICIENTS, stixels.coefficients.T, strict=True)),
        )

    @property
    def model_dict(self) -> Mapping[str, Any]:
        """Each stixel's model under the key `"<unique_stixel_id>_model"`, loaded when asked for."""
        return _StixelModels(self._fitted)

    def stixel_membership(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each member, the pairs (row of `ensemble_df`, row of X), as two position arrays.

        Only stixels with a model count. Pairs are sorted by stixel and then by row.
        """
        stixels = self._fitted
        with open_table(X, self.max_mem) as table:
            points = self._points(table)
        members = range(len(stixels.partition.members))
        return (stixels.partition.membership(k, points, stixels.has_model) for k in members)

    def training_overlap(self, X: Any) -> float:
        """An estimate of the fraction of X's rows that equal training rows.

        It is NaN if X lacks predictors, or has too few rows to compare with the stored sample.
        """
        check_is_fitted(self)
        with open_table(X, self.max_mem) as table:
            coordinates = read_coordinates(table, self._coordinate_names)
            return overlap(self.fingerprint_, table, self.learner_.schema, coordinates)

    def support(self, X: Any, *, reasons: bool = False) -> Any:
        """Whether the training data support a prediction for each row.

        A row is supported if the model predicts it, training rows lie near its date, near its
        place, and near its place within half a time window, and each predictor is within 5% of its
        training range. A missing value or a new category passes only if training had missing
        values. "Near" is the distance within which 98% of the occupied cells of a 128 by 128 grid
        have five others, and at most a quarter of the extent. Predictors are tested one at a time,
        so a new combination of familiar values passes.

        X needs the coordinates, and may lack predictors. The result is an array of booleans, or
        with `reasons` a Series of text: "supported", or the first test that the row fails.
        """
        stixels, schema = self._fitted, self.learner_.schema
        if not hasattr(self, "footprint_"):
            raise ValueError(
                "This model was saved before models recorded where their data lie. Fit it again, "
                "or draw its maps with grey_unsupported=False."
            )
        with open_table(X, self.max_mem) as table:
            points, window = self._points(table), stixels.partition.window_length
            required = 0 if self._has_fallback else self._members_required
            covered = stixels.covering(points) >= required
            names = [name for name in self.x_names if name not in self._coordinate_names]
            found = support_reasons(self.footprint_, schema, table, names, points, window, covered)
        return found if reasons else (found == "supported").to_numpy()

    def plot_grid(
        self,
        ax: "Axes | None" = None,
        *,
        time: float | None = None,
        members: Sequence[int] | None = None,
    ) -> "Axes":
        """Outline each member's cells in the window centred nearest to `time`.

        The default is each member's middle window. Cells without a model are dotted.
        """
        ax = outlines.plot_grid(self._fitted, ax, time, members)
        ax.set(xlabel=self.Spatio1, ylabel=self.Spatio2, xlim=self.plot_xlims, ylim=self.plot_ylims)
        return ax

    def _plot_if_asked(self, ax: "Axes | None") -> None:
        if self.save_gridding_plot or ax is not None:
            self.gridding_plot = self.plot_grid(ax)

    def to_geojson(self, *, members: Sequence[int] | None = None) -> dict[str, Any]:
        """The stixels' outlines, times, counts and statuses as a GeoJSON FeatureCollection."""
        return outlines.geojson(self._fitted.partition, self.ensemble_df, self.Temporal1, members)

    def _write(self, archive: Archive) -> None:
        state = self._state(leave_out=("stixels_", "learner_", "feature_importances_"))
        state["parameters"]["lazy_loading_dir"] = None
        archive.put("state", state | learner_state(self.learner_))
        archive.put_manifest(self, **write_stixels(archive, self.stixels_))

    @classmethod
    def _read(cls, archive: Archive, lazy_folder: str | os.PathLike | None) -> Self:
        state = archive.get("state")
        model = cls._from_state(state)
        model.lazy_loading_dir = lazy_folder
        model.stixels_ = read_stixels(archive, model._new_store())
        model.learner_ = read_learner(state, model.stixels_.partition.period)
        return model


class _StixelModels(Mapping[str, Any]):
    """A read-only view of the stixels' models, which loads each only when it is asked for."""

    def __init__(self, stixels: Stixels) -> None:
        self._stixels = stixels

    def __getitem__(self, key: str) -> Any:
        stixel = self._stixels.positions[key]
        if np.isnan(constant := self._stixels.constant[stixel]):
            return self._stixels.model(stixel)
        dummy = ConstantClassifier()
        dummy.probability_, dummy.classes_ = constant, np.array([0, 1])
        return dummy

    def __contains__(self, key: object) -> bool:
        return key in self._stixels.positions  # Mapping's own test would load the model.

    def __iter__(self) -> Iterator[str]:
        return iter(self._stixels.positions)

    def __len__(self) -> int:
        return len(self._stixels.positions)
