"""The calibrating wrapper beside `CalibratedClassifierCV`, and beside the stixel models.

Parts: speed (by the clock, so it needs two idle cores), and surveys (which reads the trawl surveys
from the folder that REFERENCE_DATA names).
"""

from timing import Row, duration, markdown_table, print_comparison  # isort: skip

import os
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from course.data import load_storms
from stemflow_ext.calibration import CrossValidatedCalibratedClassifier, LocalCalibrator
from stemflow_ext.metrics import log_loss
from stemflow_ext.model import AdaSTEMClassifier, StixelCalibratedClassifier
from stemflow_ext.tuning import local_beta_xgboost

TIMED = {
    "Logistic regression": (LogisticRegression(), 200_000),
    "Random forest": (RandomForestClassifier(30, min_samples_leaf=5, random_state=0), 5_000),
    "XGBoost": (XGBClassifier(n_jobs=1), 10_000),
    "XGBoost, small": (XGBClassifier(n_jobs=1), 300),
}
SETTINGS = {
    "five folds": {"cv": 5},
    "five folds, `n_jobs=2`": {"cv": 5, "n_jobs": 2},
    "five folds, `n_jobs=2`, `ensemble=False`": {"cv": 5, "n_jobs": 2, "ensemble": False},
    "default folds, `n_jobs=2`": {"n_jobs": 2},
}
SEEDS = (21, 22, 23)
PLACE = ["longitude", "latitude"]


def speed() -> None:
    """The least of three times, so that neither side pays for starting the workers."""
    rows = []
    for name, (model, n_rows) in TIMED.items():
        X, y = make_classification(n_rows, 20, n_informative=8, flip_y=0.1, random_state=0)
        for label, settings in SETTINGS.items():
            peer, ours = (
                min(timeit.repeat(partial(kind(model, **settings).fit, X, y), number=1, repeat=3))
                for kind in (CalibratedClassifierCV, CrossValidatedCalibratedClassifier)
            )
            rows.append(Row(f"{name}, {label}", f"{n_rows:,} x 20", peer, ours))
    print_comparison("Fitting, beside CalibratedClassifierCV", rows)


def survey_models(side: float) -> dict[str, Any]:
    trees = XGBClassifier(n_estimators=100, max_depth=6, learning_rate=0.1, n_jobs=1)
    grid = {"grid_len_upper_threshold": side / 2, "grid_len_lower_threshold": side / 10}
    grid |= {"ensemble_fold": 5, "temporal_step": 50, "random_state": 0}
    shared = partial(CrossValidatedCalibratedClassifier, trees, cv=5)
    return {
        "AdaSTEM, local beta": AdaSTEMClassifier(local_beta_xgboost(tuning=False), **grid),
        "Shared, global map": shared(),
        "Shared, `StixelCalibratedClassifier`": StixelCalibratedClassifier(trees, **grid),
        "Shared, `LocalCalibrator`": shared(LocalCalibrator()),
        "The same, place not a predictor": shared(LocalCalibrator(), exclude_features=PLACE),
    }


def held_out_losses(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each model's log loss on a quarter of the years, over the rows that all of them cover."""
    years, distinct = pd.factorize(table["year"], sort=True)
    new = (np.random.default_rng(seed).permutation(len(distinct)) % 4 == 0)[years]
    X, y = table.drop(columns=["y", "year"]), table["y"].to_numpy()
    p, seconds = {}, {}
    for name, model in survey_models(np.ptp(X[PLACE].to_numpy(), axis=0).max()).items():
        start = time.process_time()
        model.fit(X[~new], y[~new], groups=years[~new])
        seconds[name], p[name] = time.process_time() - start, model.predict_proba(X[new])[:, 1]
    covered = np.isfinite(list(p.values())).all(axis=0)
    losses = {name: log_loss(y[new][covered], p[name][covered]) for name in p}
    return pd.DataFrame({"loss": losses, "seconds": seconds})


def surveys() -> None:
    folder = Path(os.environ["REFERENCE_DATA"], "surveys")
    tables = {
        "Lingcod": pd.read_csv(folder / "trawl_westcoast_lingcod.csv.gz"),
        "Arrowtooth": pd.read_csv(folder / "trawl_alaska_arrowtooth.csv.gz"),
        "Storms": load_storms().drop(columns="name").rename(columns={"intensifies": "y"}),
    }
    cells = {}
    for name, table in tables.items():
        mean = sum(held_out_losses(table, seed) for seed in SEEDS) / len(SEEDS)
        cells[name] = mean["loss"].map("{:.3f}".format) + " (" + mean["seconds"].map(duration) + ")"
    text = markdown_table(["Model", *cells], pd.DataFrame(cells).itertuples())
    print(f"### Log loss on held-out years (CPU time to fit)\n\n{text}\n")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "surveys"]:
        {"speed": speed, "surveys": surveys}[part]()
