"""The audit's models, from the cheapest to the most expensive, and how each is fitted."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from course.audit.design import AuditSettings
from stemflow_ext.calibration import CrossValidatedCalibratedClassifier, LocalCalibrator
from stemflow_ext.model import AdaSTEMClassifier, LowCoverageWarning
from stemflow_ext.tuning import fast_xgboost, local_beta_xgboost


class AuditModel(NamedTuple):
    title: str
    summary: str
    is_local: bool = False  # Whether its calibration differs by place and season.


BASE_RATE = "base_rate"
_SHARED, _ADASTEM = "the mean of up to five XGBoost models", "an XGBoost model for each stixel"
SHARED_MODELS = {
    "one_model": AuditModel("One global model", "one XGBoost model for all rows, uncalibrated."),
    "shared": AuditModel("Shared model", f"{_SHARED}, uncalibrated."),
    "shared_global_map": AuditModel("Shared + global map", f"{_SHARED}, with one calibration map."),
    "shared_local_maps": AuditModel(
        "Shared + local maps", f"{_SHARED}, calibrated by place and season.", is_local=True
    ),
}
STIXEL_MODELS = {
    "raw": AuditModel("Raw AdaSTEM", f"{_ADASTEM}, uncalibrated."),
    "global_map": AuditModel("AdaSTEM + global map", f"{_ADASTEM}, then one calibration map."),
    "local_beta": AuditModel("Local beta", f"{_ADASTEM}, each calibrated.", is_local=True),
    "local_beta_tuned": AuditModel(
        "Local beta, tuned", f"{_ADASTEM}, each tuned and calibrated.", is_local=True
    ),
}
MODELS = SHARED_MODELS | STIXEL_MODELS


def title(name: str) -> str:
    return MODELS[name].title


def choose_models(names: list[str]) -> list[str]:
    """The models that the user named, in the order of `MODELS`. The default is the shared ones."""
    if unknown := [name for name in names if name not in (*MODELS, "all")]:
        raise ValueError(f"--model takes {', '.join(MODELS)} or all, not '{unknown[0]}'.")
    if "shared_local_maps" in names:  # Local corrections are judged against the stages before them.
        names = [*names, "shared", "shared_global_map"]
    return [name for name in MODELS if name in (names or SHARED_MODELS) or "all" in names]


def forecasts(
    names: list[str],
    training: tuple[pd.DataFrame, np.ndarray, np.ndarray],
    X_test: pd.DataFrame,
    grid: dict[str, Any],
    settings: AuditSettings,
    progress: Callable[[str], None],
) -> Iterator[tuple[str, np.ndarray, Any]]:
    """Fit the named models on the training rows (X, y, groups), as `code.py` shows them.

    Yields each name, its probabilities for X_test, and the fitted model that holds any stixels.
    """
    X, y, groups = training
    recipe = local_beta_xgboost(tuning=False)
    trees = clone(recipe.estimator).set_params(n_estimators=200, learning_rate=0.05)
    trees.set_params(max_bin=256, n_jobs=settings.jobs)
    raw = AdaSTEMClassifier(recipe.estimator, **grid, n_jobs=settings.jobs)
    shared = CrossValidatedCalibratedClassifier(trees, LocalCalibrator(), cv=5)
    estimators = {
        "one_model": fast_xgboost(trees),
        "raw": raw,
        "global_map": CrossValidatedCalibratedClassifier(raw, ensemble=False),
        "local_beta": clone(raw).set_params(base_model=recipe),
        "local_beta_tuned": clone(raw).set_params(base_model=local_beta_xgboost()),
    }
    for name in names:
        progress(f"Fitting '{title(name)}'")
        model = estimators.get(name, shared)  # One fit gives all three stages of the shared model.
        if not hasattr(model, "status_"):
            is_wrapper = isinstance(model, CrossValidatedCalibratedClassifier)
            # The audit reports coverage itself.
            with warnings.catch_warnings(action="ignore", category=LowCoverageWarning):
                model.fit(X, y, **({"groups": groups} if is_wrapper else {}))
        if name in ("shared", "shared_global_map"):
            by_fold = [fold.predict_proba(X_test)[:, 1] for fold in model.fold_models_]
            if name == "shared_global_map":
                by_fold = [model.calibrator_.global_map_.predict(p) for p in by_fold]
            p = np.mean(by_fold, axis=0, dtype=float)
        else:
            p = model.predict_proba(X_test)[:, 1]
        yield name, p, model.fold_models_[0] if name == "global_map" else model
