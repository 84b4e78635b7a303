"""The reference models and study. `calcourse study` runs them too."""

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import TimeSeriesSplit

from stemflow_ext.metrics import brier_score, expected_calibration_error

COLUMNS = ["brier", "ece", "p_min", "p_max"]
LEAF_SIZE = 5


def forest(n_estimators: int, seed: int) -> RandomForestClassifier:
    return RandomForestClassifier(n_estimators, min_samples_leaf=LEAF_SIZE, random_state=seed)


def calibrated(n_estimators: int, seed: int, method: str = "sigmoid") -> CalibratedClassifierCV:
    return CalibratedClassifierCV(forest(n_estimators, seed), method=method, cv=TimeSeriesSplit(3))


def training_days(days: int, test_size: float) -> int:
    return int(days * (1 - test_size))


def scores(y: pd.Series, p: np.ndarray) -> list[float]:
    """One row of the study, in the order of COLUMNS."""
    return [brier_score(y, p), expected_calibration_error(y, p), float(p.min()), float(p.max())]
