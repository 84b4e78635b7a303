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
    """A cheap base model that keeps what it was given, and whose answers use every column."""

    class Recorder(BaseEstimator):  # local, so that it travels to workers by value
        def fit(self, X, y, sample_weight=None):
            self.X_, self.y_, self.weights_ = X, y, sample_weight
            numbers = X.select_dtypes("number")
            self.slopes_ = (numbers - numbers.mean()).mul(y - y.mean(), axis=0).mean() / 10
            return self

        def predict(self, X):
            signal = np.nansum(X[self.slopes_.index].to_numpy() * self.slopes_.to_numpy(), axis=1)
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
