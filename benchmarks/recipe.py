"""The wrappers and `local_beta_xgboost`, beside the same work written plainly."""

from timing import Row, cpu_seconds, markdown_table, print_comparison  # isort: skip

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from plain_recipe import SPACE, PlainRecipe
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RandomizedSearchCV
from xgboost import XGBClassifier, XGBRegressor

from stemflow_ext.calibration import (
    CrossValidatedCalibratedClassifier,
    CrossValidatedCalibratedRegressor,
)
from stemflow_ext.metrics import log_loss
from stemflow_ext.tuning import SelfTuningClassifier, SelfTuningRegressor, local_beta_xgboost

SIZES = [(100, 20), (100, 100), (300, 50), (1000, 20), (1000, 100)]
DATA_SETS = 6
HELD_OUT_ROWS = 5000


def stixel(rows: int, columns: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Simulated rows of one stixel: about a quarter are detections, and five predictors matter."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    X = pd.DataFrame(x).add_prefix("x")
    place = {"longitude": rng.uniform(-80, -70, rows), "latitude": rng.uniform(35, 45, rows)}
    X = X.assign(**place, DOY=rng.integers(100, 150, rows))
    logit = x[:, 0] - 0.7 * x[:, 1] + x[:, 2] * x[:, 3] / 2 + np.sin(2 * x[:, 4]) - 1.4
    return X, (rng.random(rows) < expit(logit)).astype(int)


def timed_fit(model: Any, X: pd.DataFrame, y: np.ndarray, budget: float = 0.5) -> float:
    return cpu_seconds(partial(model.fit, X, y), budget=budget)


def recipe() -> None:
    timings, losses = [], []
    for rows, columns in SIZES:
        size = f"{rows:,} x {columns}"
        models = [PlainRecipe(), local_beta_xgboost(), PlainRecipe(max_bin=64)]
        X_test, y_test = stixel(HELD_OUT_ROWS, columns, seed=DATA_SETS)
        fit, predict, loss = ([0.0] * len(models) for _ in range(3))
        for seed in range(DATA_SETS):
            X, y = stixel(rows, columns, seed)
            for i, model in enumerate(models):
                fit[i] += timed_fit(model, X, y, budget=0) / DATA_SETS
                predict[i] += cpu_seconds(partial(model.predict_proba, X), budget=0.05) / DATA_SETS
                loss[i] += log_loss(y_test, model.predict_proba(X_test)[:, 1]) / DATA_SETS
        timings += [
            Row("Fit", size, fit[0], fit[1], 3),
            Row("Fit, peer also at 64 bins", size, fit[2], fit[1]),
            Row("Predict", size, predict[0], predict[1], 5),
        ]
        changes = [f"{loss[1] / peer - 1:+.2%}" for peer in (loss[0], loss[2])]
        target = "+0.5%" + " (missed)" * (loss[1] > 1.005 * loss[0])
        losses.append([size, f"{loss[0]:.4f}", f"{loss[1]:.4f}", changes[0], target, changes[1]])
    timings.sort(key=lambda row: row.work)
    print_comparison("Tuned local_beta_xgboost beside the plain recipe", timings)
    header = ["Size", "Peer", "Ours", "Change", "Target", "Change, peer also at 64 bins"]
    print(f"### Held-out log loss of the recipe\n\n{markdown_table(header, losses)}\n", flush=True)


def wrapper_pairs() -> Iterator[tuple[str, Any, Any]]:
    """Each wrapper, and scikit-learn's nearest equivalent if it has one."""
    search = partial(RandomizedSearchCV, n_iter=4, cv=3, random_state=42)
    xgboost = {"n_estimators": 40, "n_jobs": 1}
    classifiers = [
        ("XGBoost", XGBClassifier(**xgboost), SPACE),
        ("logistic", LogisticRegression(solver="newton-cholesky"), {"C": [0.01, 0.1, 1, 10]}),
    ]
    for name, model, space in classifiers:
        calibrated = CrossValidatedCalibratedClassifier(model)
        yield f"Calibrated {name}", CalibratedClassifierCV(model, cv=3), calibrated
        peer = search(model, space, scoring="neg_log_loss")
        yield f"Self-tuning {name}", peer, SelfTuningClassifier(model, space)
    regressor = XGBRegressor(**xgboost)
    peer = search(regressor, SPACE, scoring="neg_mean_squared_error")
    yield "Self-tuning XGBoost regressor", peer, SelfTuningRegressor(regressor, SPACE)
    yield "Calibrated ridge regressor", None, CrossValidatedCalibratedRegressor(Ridge())


def wrappers() -> None:
    timings = []
    for rows in (300, 30_000):
        X, y = stixel(rows, 20, seed=0)
        for name, peer, ours in wrapper_pairs():
            fit = [None if m is None else timed_fit(m, X, y) for m in (peer, ours)]
            method = "predict_proba" if hasattr(ours, "predict_proba") else "predict"
            predict = [
                None if m is None else cpu_seconds(partial(getattr(m, method), X), budget=0.1)
                for m in (peer, ours)
            ]
            for work, (theirs, mine) in (("fit", fit), ("predict", predict)):
                timings.append(Row(f"{name}, {work}", f"{rows:,} x 20", theirs, mine or 0.0))
    print_comparison("The wrappers beside CalibratedClassifierCV and RandomizedSearchCV", timings)


if __name__ == "__main__":
    recipe()
    wrappers()
