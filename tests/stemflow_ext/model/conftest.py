import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from stemflow_ext.model import AdaSTEMClassifier

SMALL = {
    "ensemble_fold": 2,
    "min_ensemble_required": 1,
    "temporal_end": 90,
    "temporal_step": 40,
    "temporal_bin_interval": 60,
    "points_lower_threshold": 30,
    "random_state": 0,
}
FOUR_CELLS = {
    "ensemble_fold": 1,
    "temporal_bin_interval": 200,
    "temporal_step": 200,
    "temporal_bin_start_jitter": 0,
    "grid_len_lower_threshold": 15,
    "spatio_bin_jitter_magnitude": 0,
}


def survey(n_rows, seed):
    """Rows over 40 by 30 degrees and 90 days. Rain helps in the east and harms in the west."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "longitude": rng.uniform(-20, 20, n_rows),
            "latitude": rng.uniform(10, 40, n_rows),
            "DOY": rng.integers(1, 91, n_rows),
            "rain": rng.normal(size=n_rows),
            "effort": rng.normal(size=n_rows),
        }
    )
    logit = 2 * X["rain"] * np.sign(X["longitude"]) + X["effort"] / 2 - 0.5
    return X, pd.Series(rng.random(n_rows) < 1 / (1 + np.exp(-logit)), name="seen").astype(int)


@pytest.fixture
def train():
    return survey(1500, 0)


@pytest.fixture
def held_out():
    return survey(1200, 1)


@pytest.fixture(scope="session")
def recorder():
    """A cheap base model that keeps what it was given, and whose predictions use every column."""

    class Recorder(BaseEstimator):  # local, so that it travels to workers by value
        def fit(self, X, y, sample_weight=None):
            self.X_, self.y_, self.weights_ = X, y, sample_weight
            self.numeric_ = [name for name, dtype in X.dtypes.items() if dtype.kind in "iuf"]
            numbers = self._numbers(X)
            centred = numbers - np.nansum(numbers, axis=0) / len(X)
            self.slopes_ = np.nansum(centred.T * (y - y.mean()), axis=1) / len(X) / 10
            return self

        def _numbers(self, X):
            table = X if X.columns.tolist() == self.numeric_ else X[self.numeric_]
            return np.ascontiguousarray(table.to_numpy(dtype=float))

        def predict(self, X):
            signal = np.nansum(self._numbers(X) * self.slopes_, axis=1)
            return self.y_.mean() * (1 + np.tanh(signal)) / 2

        def predict_proba(self, X):
            p = self.predict(X)
            return np.column_stack([1 - p, p])

    return Recorder


@pytest.fixture(scope="session")
def small():
    """Make an estimator with few members and windows."""

    def make(base_model, kind=AdaSTEMClassifier, **settings):
        return kind(base_model, **SMALL | settings)

    return make


@pytest.fixture(scope="session")
def tiny(small):
    """Make an estimator with one member, one window and four cells, for slow base models."""
    return lambda *arguments, **settings: small(*arguments, **FOUR_CELLS | settings)
