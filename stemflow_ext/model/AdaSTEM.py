"""Ensembles of local models on grids whose cells shrink where the data are dense."""

from dataclasses import dataclass

from stemflow_ext.model._settings import AdaptiveGrid
from stemflow_ext.model._tasks import LocalClassifier, LocalRegressor

__all__ = ["AdaSTEMClassifier", "AdaSTEMRegressor"]


@dataclass(eq=False, repr=False)
class AdaSTEMClassifier(LocalClassifier, AdaptiveGrid):
    """An adaptive spatio-temporal exploratory model for a two-class outcome.

    Each of `ensemble_fold` members cuts time into overlapping windows, and each window's map
    into squares. Every such *stixel* with enough rows gets its own copy of `base_model`; one that
    holds a single class answers 0 or 1 instead. A prediction averages the stixels around the row.

    Parameters
    ----------
    base_model : estimator
        Has `fit` and `predict_proba`. It gets a frame of the predictors and 0/1 labels.
    ensemble_fold, min_ensemble_required : int
        Members, and how many must cover a row for it to be predicted.
    grid_len_upper_threshold, grid_len_lower_threshold : float
        Largest and smallest side of a cell, in coordinate units.
    points_lower_threshold : int
        A cell splits if each quarter holds more rows than this, and is dropped with fewer.
    stixel_training_size_threshold : int, optional
        Fewest rows to train on, where that should be more than `points_lower_threshold`.
    temporal_start, temporal_end, temporal_step, temporal_bin_interval : float
        The range in which windows begin, the distance between them, and their length.
    temporal_period : float, optional
        Length of a year that wraps, such as 366. Windows then go once round it.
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
        Balance the classes within each stixel. This pulls probabilities towards one half, so it
        is off by default and refused with a calibrated base model.
    min_class_sample : int
        With fewer rows of the rarer class, a stixel answers its commoner class.
    n_jobs, joblib_backend : int, str
        Workers, and joblib's back end ("dask" for a cluster). Results do not depend on them.
        By default a plain XGBoost model is fitted in threads, and any other in processes.
    lazy_loading, lazy_loading_dir : bool, path
        Keep stixel models on disk, in a private folder inside this one.
    max_mem : str
        DuckDB's memory budget for reading files.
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
        Share of the training rows that get a prediction.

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


@dataclass(eq=False, repr=False)
class AdaSTEMRegressor(LocalRegressor, AdaptiveGrid):
    """An adaptive spatio-temporal exploratory model for a numeric outcome.

    The parameters are those of `AdaSTEMClassifier`; the two about classes have no effect.
    """
