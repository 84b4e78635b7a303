"""A base model in every stixel, on grids whose cells shrink where the data are dense."""

from collections.abc import Hashable
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from stemflow_ext._base_models.calls import is_inner_fit
from stemflow_ext._inputs.checks import check_count
from stemflow_ext._inputs.labels import both_classes, encode_labels
from stemflow_ext._wrappers.nesting import check_class_weights, for_ensemble, refuse_balancing

from ._ensemble import importances
from ._ensemble.base import StixelEnsemble
from ._ensemble.evaluation import TASKS, eval_STEM_res
from ._ensemble.overlap import fingerprint
from ._ensemble.support import footprint_of
from ._execution.combine import check_aggregation, combine
from ._execution.learners import check_model
from ._partition.members import Points
from ._reading.tables import Reader, memmap_reader, native_reader, open_table, read_coordinates
from ._reading.target import Outcomes, as_numbers, read_outcomes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["AdaSTEM", "AdaSTEMClassifier", "AdaSTEMRegressor"]


@dataclass(eq=False, repr=False)
class AdaSTEM(StixelEnsemble):
    """An adaptive spatio-temporal exploratory model for any task.

    Parameters
    ----------
    base_model : estimator
        Is cloned for each stixel.
    task : "hurdle", "classification" or "regression", optional
        The last two make this an `AdaSTEMClassifier` or an `AdaSTEMRegressor`. The default is a
        regression on sizes with 0 for absence, usually by a `Hurdle`. A stixel without presences
        then predicts 0, and the two settings about classes refer to presence and absence.

    See Also
    --------
    AdaSTEMClassifier : Explains the model and its other parameters.
    """

    base_model: Any = None
    task: str | None = None
    _: KW_ONLY
    subset_x_names: bool = False
    sample_weights_for_classifier: bool = False
    min_class_sample: int = 1

    _tasks: ClassVar[tuple[str, ...]] = TASKS  # the first is the default

    eval_STEM_res = staticmethod(eval_STEM_res)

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
        overwrite: bool = False,
        temporal_window_prequery: bool = True,
        training_data_backend: str = "native",
        inner_max_num_threads: int | None = None,
        persist_prediction_state: bool = True,
        allow_empty: bool = False,
    ) -> Self:
        """Draw the partition and fit a copy of the base model in each stixel.

        Parameters
        ----------
        X_train : data frame, or path of a Parquet or DuckDB file
            The three coordinate columns and the predictors.
        y_train : array, Series, one-column frame, or path
            A pandas object needs X's index; anything else is matched by position.
        sample_weight : like y, optional
            Each base model gets its rows' weights. Rows of weight 0 are left out altogether;
            the grid's thresholds count the others as one row each.
        groups : like y, optional
            Each base model that takes groups, such as a wrapper with `GroupKFold`, gets its rows'.
        verbosity, n_jobs : int, optional
            Override the constructor's values for this call.
        ax : Axes, optional
            Where to draw the grid.
        overwrite, temporal_window_prequery : bool
            Accepted from stemflow scripts, and without effect: lazy models never replace a
            file, and rows are always fetched a window at a time.
        training_data_backend : "native" or "memmap"
            Query the source for each window, or copy it once to a temporary memory-mapped file,
            which is quicker to read. The results are the same.
        inner_max_num_threads : int, optional
            Cap on the BLAS and OpenMP threads of each worker. Workers are then loky processes.
        persist_prediction_state : bool
            Whether a lazy model that changes itself while predicting is written back.
        allow_empty : bool
            If no stixel has enough rows, warn and predict NaN instead of raising an error.
        """
        self._check_settings()
        task = self._checked_task()
        self._check_options(training_data_backend, inner_max_num_threads, persist_prediction_state)
        workers = self._workers(n_jobs, verbosity, max_threads=inner_max_num_threads)
        with open_table(X_train, self.max_mem) as table:
            coordinates = read_coordinates(table, self._coordinate_names)
            outcomes = read_outcomes(table, self.max_mem, y_train, sample_weight, groups)
            rows = outcomes.counted()
            points = Points(coordinates[:, rows], self.temporal_period)
            partition = self._draw(points)
            y, weights, groups = outcomes.take(rows)
            classes, y = encode_labels(y) if task == "classification" else (None, as_numbers(y))
            # Weights that only leave rows out also suit a base model that takes no weights.
            outcomes = Outcomes(y, None if np.all(weights == 1) else weights, groups)
            if not is_inner_fit():
                check_class_weights(self.base_model, (y > 0).astype(int), outcomes.weights)
            learner = self._learner(
                for_ensemble(self.base_model) if self.ensemble_fold > 1 else self.base_model,
                table,
                left_out=self._coordinate_names[: 2 if self.use_temporal_to_train else 3],
                classifies=task == "classification",
                hurdle=task == "hurdle",
                balance=self.sample_weights_for_classifier,
                min_class_sample=self.min_class_sample,
                drop_constant=self.subset_x_names,
            )
            workers, schema = workers.for_fitting(learner.template), learner.schema
            with (
                nullcontext(native_reader(table, schema, self._preload_bytes, rows))
                if training_data_backend == "native"
                else memmap_reader(table, schema, rows)
            ) as reader:
                footprint = footprint_of(points, reader, schema)
                hashes = fingerprint(points.coordinates, reader)
                fitted = self._fit_stixels(
                    partition, points, reader, outcomes, learner, workers, allow_empty
                )
        # Nothing is set until here, so a fit that fails leaves the earlier one whole.
        for stale in ("classes_", "feature_importances_"):
            self.__dict__.pop(stale, None)
        if classes is not None:
            self.classes_ = classes
        self.stixels_, self.coverage_ = fitted
        self.footprint_, self.fingerprint_ = footprint, hashes
        self.learner_ = replace(learner, template=None)
        self.target_mean_ = outcomes.mean()
        self.persist_prediction_state_ = persist_prediction_state
        self._plot_if_asked(ax)
        return self

    def _checked_task(self) -> str:
        task = self._tasks[0] if self.task is None else self.task
        if task not in self._tasks:
            tasks = " or ".join(self._tasks)
            raise ValueError(f"{type(self).__name__} does {tasks}, not task={task!r}.")
        check_model(self.base_model, "base_model", task == "classification")
        check_count(self.min_class_sample, "min_class_sample", 0)
        if task != "regression" and self.sample_weights_for_classifier:
            refuse_balancing(self.base_model)
        return task

    def _check_options(self, backend: str, max_threads: int | None, persist: bool) -> None:
        if backend not in ("native", "memmap", "shared"):  # The last is stemflow's alias.
            raise ValueError(
                f"training_data_backend must be 'native' or 'memmap', not {backend!r}."
            )
        if max_threads is not None:
            check_count(max_threads, "inner_max_num_threads", 1)
            if self.joblib_backend not in (None, "loky"):
                raise ValueError("inner_max_num_threads needs joblib_backend='loky'.")
        if not isinstance(persist, bool):
            raise ValueError(f"persist_prediction_state must be True or False, not {persist!r}.")

    def predict_proba(
        self,
        X_test: Any,
        *,
        return_std: bool = False,
        return_by_separate_ensembles: bool = False,
        aggregation: str = "mean",
        logit_agg: bool = False,
        prediction_batch_size: int | None = None,
        base_model_method: str | None = None,
        verbosity: int | None = None,
        n_jobs: int | None = None,
        temporal_window_prequery: bool = True,
        **keywords: Any,
    ) -> Any:
        """Both classes' probabilities, (n, 2); NaN where too few members cover a row.

        A regressor gives its prediction instead, (n,), as it does in stemflow.

        Parameters
        ----------
        X_test : data frame, or path of a Parquet or DuckDB file
            Columns are picked by name.
        return_std : bool
            Also return the standard deviation across members.
        return_by_separate_ensembles : bool
            Return instead each member's probability of the second class, (n, members).
        aggregation : "mean" or "median"
            How members are combined.
        logit_agg : bool
            Combine logits. The standard deviation is then that of the logits.
        prediction_batch_size : int, optional
            Rows handled at once. By default, as many as fit in a sixteenth of `max_mem`.
        base_model_method : str, optional
            Call this method of the base models. Unknown keywords also go to them.
        verbosity, n_jobs, temporal_window_prequery
            As in `fit`.
        """
        stixels = self._fitted
        if logit_agg and not self.learner_.classifies:
            raise ValueError("logit_agg applies to probabilities, and this is a regressor.")
        check_aggregation(aggregation)
        learner = replace(self.learner_, method=base_model_method, keywords=keywords)

        def predict(points: Points, reader: Reader) -> Any:
            workers = self._prediction_workers(len(points), n_jobs, verbosity)
            persist = self.persist_prediction_state_
            values = stixels.member_values(points, reader, learner, workers, persist)
            if return_by_separate_ensembles:
                return values
            return combine(values, self._members_required, aggregation, logit_agg)

        height = len(stixels.partition.members) if return_by_separate_ensembles else 2
        predicted = self._in_batches(X_test, prediction_batch_size, height, predict)
        if return_by_separate_ensembles:
            return predicted.T
        centre = both_classes(predicted[0]) if learner.classifies else predicted[0]
        return (centre, predicted[1]) if return_std else centre

    @property
    def stixel_specific_x_names(self) -> dict[str, list[Hashable]]:
        """Each stixel's predictors, by its id. They differ only with `subset_x_names`."""
        stixels, names = self._fitted, self.x_names
        return {
            key.removesuffix("_model"): [*compress(names, stixels.columns[at])]
            for key, at in stixels.positions.items()
        }

    def calculate_feature_importances(self) -> pd.DataFrame:
        """Set and return `feature_importances_`: a row per stixel, a column per predictor.

        Unused predictors get 0, and stixels that predict a constant are left out.
        """
        stixels = self._fitted
        values = importances.by_stixel(stixels, len(self.x_names))
        table = pd.DataFrame(values, columns=self.x_names)
        table.insert(0, "stixel_index", stixels.partition.names())
        self.feature_importances_ = table[~np.isnan(values[:, 0])].reset_index(drop=True)
        return self.feature_importances_

    def assign_feature_importances_by_points(
        self,
        Sample_ST_df: Any = None,
        *,
        aggregation: str = "mean",
        verbosity: int | None = None,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """The importances of the stixels around each point, averaged as predictions are.

        A row is NaN where too few members cover it, or only stixels that predict a constant. The
        default points are the covered ones of a world grid of 1 degree by 7 time units. Time's
        importance is in the column `<Temporal1>_predictor`. `verbosity` and `n_jobs` are accepted
        from stemflow scripts, and have no effect.
        """
        stixels, names = self._fitted, self._coordinate_names
        check_aggregation(aggregation)
        points = Sample_ST_df
        if points is None:
            times = np.arange(self.temporal_start, self.temporal_end, 7)
            world = [range(-180, 180), range(-90, 90), times]
            points = pd.MultiIndex.from_product(world, names=names).to_frame(index=False)
        with open_table(points, self.max_mem) as table:
            coordinates, index = read_coordinates(table, names), table.index()
        covered, values = importances.at_points(
            stixels, len(self.x_names), coordinates, self._members_required, aggregation
        )
        columns = [f"{name}_predictor" if name == self.Temporal1 else name for name in self.x_names]
        places = pd.DataFrame(coordinates.T, columns=names)
        found = pd.DataFrame(values, covered, columns)
        if Sample_ST_df is None:
            return places.join(found, how="right")
        return places.join(found) if index is None else places.join(found).set_axis(index)


class AdaSTEMClassifier(ClassifierMixin, AdaSTEM):
    """An adaptive spatio-temporal exploratory model for a two-class outcome.

    Each of `ensemble_fold` members cuts time into overlapping windows, and each window's area
    into squares. Every such *stixel* with enough rows gets its own clone of `base_model`; one that
    holds a single class predicts 0 or 1 instead. A prediction averages the stixels around the row.

    Parameters
    ----------
    base_model : estimator
        Has `fit` and `predict_proba`. It gets a frame of the predictors and 0/1 labels.
        Text columns become categories, in which the number 7 matches "7".
    ensemble_fold, min_ensemble_required : int
        Members, and how many must cover a row for it to be predicted: by default 70% of them,
        and at most 7.
    grid_len_upper_threshold, grid_len_lower_threshold : float
        Largest and smallest side of a cell, in coordinate units. The smallest wins a conflict.
        The data may span a billion of the smallest cells.
    points_lower_threshold : int
        A cell splits if each quarter holds more rows than this, and is dropped with fewer.
    stixel_training_size_threshold : int, optional
        Fewest rows to train on, where that should be more than `points_lower_threshold`.
    temporal_start, temporal_end, temporal_step, temporal_bin_interval : float
        The range in which windows begin, the distance between them, and their length. A member may
        have up to 100,000 windows.
    temporal_period : float, optional
        Length of a year that wraps, such as 366. Windows then go once round it. Leave it out if
        X holds copies of rows shifted by a year.
    temporal_bin_start_jitter, spatio_bin_jitter_magnitude : float or "adaptive"
        A fixed backward shift of the windows, and the half-range of the grid's random offset.
    completely_random_rotation, ensemble_bootstrap : bool
        Give members random rather than evenly spaced angles; let each resample the rows.
    random_state : int, Generator or None
        Seeds the partition, never the base model.
    Spatio1, Spatio2, Temporal1 : str
        The coordinate columns. The first two are not predictors.
    use_temporal_to_train, subset_x_names : bool
        Use time as a predictor; drop predictors that are constant within a stixel.
    sample_weights_for_classifier : bool
        Balance the classes within each stixel. This biases probabilities towards one half, so it
        is off by default and refused with a calibrated base model.
    min_class_sample : int
        With fewer rows of the rarer class, a stixel predicts its commoner class.
    n_jobs, joblib_backend : int, str
        Workers, and joblib's back end ("dask" for a cluster). Results do not depend on them.
        By default plain XGBoost, alone or in a `Hurdle`, is fitted in threads, and any other model
        in processes.
    lazy_loading, lazy_loading_dir : bool, path
        Keep stixel models on disk, in a private folder inside this one.
    max_mem : str
        DuckDB's memory budget. A table within a sixteenth of it is read once, not per window.
    verbosity : int
        Above 0, show progress bars.
    save_gridding_plot, plot_xlims, plot_ylims, plot_empty
        Keep `plot_grid()` as `gridding_plot`; its limits; keep cells with too few rows.
    task : str, optional
        Accepted from stemflow scripts; it must agree with the class.

    Attributes
    ----------
    classes_ : array
        The two labels. Probabilities and detections refer to the second.
    coverage_ : float
        The fraction of the training rows that get a prediction.

    Examples
    --------
    A predictor whose effect changes sign from west to east defeats one logistic regression, but
    not one per stixel:

    >>> import numpy as np, pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.uniform(-20, 20, (2000, 3)), columns=["longitude", "latitude", "rain"])
    >>> X["DOY"] = rng.integers(1, 30, 2000)
    >>> y = X["rain"] * X["longitude"] > 0
    >>> model = AdaSTEMClassifier(
    ...     LogisticRegression(max_iter=500), ensemble_fold=2, min_ensemble_required=1,
    ...     temporal_step=50, use_temporal_to_train=False, random_state=0,
    ... ).fit(X, y)
    >>> new = pd.DataFrame({"longitude": [-12, 12, 150], "latitude": 0, "DOY": 9, "rain": 15})
    >>> model.predict_proba(new)[:, 1].round().tolist()
    [0.0, 1.0, nan]
    """

    _tasks = ("classification",)
    score = AdaSTEM.score


class AdaSTEMRegressor(RegressorMixin, AdaSTEM):
    """An adaptive spatio-temporal exploratory model for a numeric outcome.

    The parameters are those of `AdaSTEMClassifier`; the two about classes have no effect
    unless `task="hurdle"`, as in `AdaSTEM`.
    """

    _tasks = ("regression", "hurdle")
    score = AdaSTEM.score
