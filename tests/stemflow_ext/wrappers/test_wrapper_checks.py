"""scikit-learn's common checks, on every wrapper."""

import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator

from stemflow_ext.calibration import (
    CrossValidatedCalibratedClassifier,
    CrossValidatedCalibratedRegressor,
    TemperatureCalibrator,
)
from stemflow_ext.tuning import SelfTuningClassifier, SelfTuningRegressor

# Exact solvers, as the checks compare weighted with repeated rows to seven digits.
LOGISTIC = LogisticRegression(solver="newton-cholesky", tol=1e-12)
RIDGE = Ridge(tol=1e-12)
COUNTING_MAP = TemperatureCalibrator(ridge=1.0, eps="auto", frequency_weights=True)


@pytest.mark.filterwarnings("ignore:Skipping (check )?check_(array_api_input|sample_weights_inv)")
@pytest.mark.filterwarnings("ignore:Can't instantiate")  # In 1.5, as for RandomizedSearchCV.
@pytest.mark.filterwarnings("ignore:The inner solver of NewtonCholeskySolver")
@pytest.mark.parametrize(
    "estimator",
    [
        CrossValidatedCalibratedClassifier(LOGISTIC, COUNTING_MAP),
        CrossValidatedCalibratedRegressor(RIDGE),
        SelfTuningClassifier(LOGISTIC, {"C": [0.1, 1.0]}),
        SelfTuningRegressor(RIDGE, {"alpha": [0.1, 1.0]}),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_wrappers_pass_the_common_checks(estimator, monkeypatch):
    if hasattr(estimator, "param_distributions"):  # Only the checks of 1.5 read this.
        required = ["estimator", "param_distributions"]
        monkeypatch.setattr(type(estimator), "_required_parameters", required, raising=False)
    check_estimator(estimator)
