"""The local beta recipe: tuned XGBoost inside a calibrating wrapper."""

from functools import partial
from typing import Any, Literal

from stemflow_ext._base_models.calls import fast_xgboost
from stemflow_ext._folds.space_time import SpatioTemporalKFold
from stemflow_ext._inputs.checks import check_count
from stemflow_ext._maps.beta import BetaCalibrator
from stemflow_ext._wrappers.calibrated import CrossValidatedCalibratedClassifier
from stemflow_ext.tuning._self_tuning import SelfTuningClassifier

# Keeps the tuning folds from repeating the shuffle of the calibration folds.
_INNER_SEED_OFFSET = 17


def local_beta_xgboost(
    *,
    tuning: bool = True,
    ridge: float | Literal["auto"] = 100.0,
    n_trials: int = 4,
    n_estimators: int = 100,
    tuning_n_estimators: int = 40,
    random_state: int | None = 42,
    max_trials: int = 10,
    Spatio1: str = "longitude",
    Spatio2: str = "latitude",
    Temporal1: str = "DOY",
    search: str = "optuna",
    Spatio_blocks_count: int = 5,
    Temporal_blocks_count: int = 5,
    n_splits: int = 3,
    tuning_n_splits: int = 2,
    tuning_verbose: bool = False,
) -> CrossValidatedCalibratedClassifier:
    """XGBoost with beta calibration, fitted on folds of space-time blocks and tuned in each fold.

    Parameters
    ----------
    tuning : bool
        Whether to search depth, learning rate, minimum child weight and L2 penalty.
    ridge : float or "auto"
        The strength of the penalty that shrinks the map towards the identity.
    n_trials, search, tuning_verbose
        As in `SelfTuningClassifier`.
    n_estimators, tuning_n_estimators : int
        Trees in each retained model, and during the search.
    random_state : int or None
        The seed of the folds, the search and XGBoost.
    Spatio1, Spatio2, Temporal1 : str
        The coordinate columns. Only time is also a predictor.
    Spatio_blocks_count, Temporal_blocks_count, max_trials : int
        As in `SpatioTemporalKFold`, for both the calibration folds and the tuning folds.
    n_splits, tuning_n_splits : int
        The number of calibration folds, and of tuning folds in each.

    Notes
    -----
    Four Optuna trials search depth {3, 4, 6}, learning rate {0.1, 0.3}, minimum child weight
    {1, 5, 10} and L2 penalty {1, 5, 10}. The first trial and ``tuning=False`` use 6, 0.3, 1 and 1.
    That costs up to 27 fits when tuned and 3 when not, each with 64 histogram bins and one thread.
    The search uses fewer trees than the final fit, which favours the higher learning rate.

    Examples
    --------
    >>> recipe = local_beta_xgboost(n_splits=4, Spatio1="x", Spatio2="y")
    >>> recipe.required_metadata_columns
    ['x', 'y', 'DOY']
    >>> recipe.cv.n_splits, recipe.estimator.cv.n_splits
    (4, 2)
    """
    # The splitter and the search check the other settings, under the same names.
    check_count(tuning_n_splits, "tuning_n_splits", 2)
    check_count(n_estimators, "n_estimators", 1)
    check_count(tuning_n_estimators, "tuning_n_estimators", 1)
    try:
        from xgboost import XGBClassifier
    except ImportError as error:
        raise ImportError(
            "local_beta_xgboost needs XGBoost: pip install 'calibration-course[tuning]'."
        ) from error

    folds = partial(
        SpatioTemporalKFold,
        Spatio1=Spatio1,
        Spatio2=Spatio2,
        Temporal1=Temporal1,
        Spatio_blocks_count=Spatio_blocks_count,
        Temporal_blocks_count=Temporal_blocks_count,
        max_trials=max_trials,
    )
    cv = folds(n_splits=n_splits, random_state=random_state)
    estimator: Any = XGBClassifier(
        n_estimators=n_estimators,
        max_depth=6,
        learning_rate=0.3,
        min_child_weight=1,
        reg_lambda=1,
        tree_method="hist",
        # A stixel has too few rows to place 256 thresholds well, and they are most of the cost.
        max_bin=64,
        enable_categorical=True,
        n_jobs=1,
        random_state=random_state,
    )
    estimator = fast_xgboost(estimator)  # Once here, and not again in every fold.
    if tuning:
        inner_seed = None if random_state is None else random_state + _INNER_SEED_OFFSET
        estimator = SelfTuningClassifier(
            estimator,
            {
                "max_depth": [3, 4, 6],
                "learning_rate": [0.1, 0.3],
                "min_child_weight": [1, 5, 10],
                "reg_lambda": [1, 5, 10],
            },
            cv=folds(n_splits=tuning_n_splits, random_state=inner_seed),
            n_trials=n_trials,
            random_state=random_state,
            search=search,
            search_estimator_params={"n_estimators": tuning_n_estimators},
            verbose=tuning_verbose,
        )
    return CrossValidatedCalibratedClassifier(estimator, BetaCalibrator(ridge, eps=1e-10), cv)
