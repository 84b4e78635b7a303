"""scikit-learn's common checks, on every wrapper."""

from inspect import signature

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
COUNTING_MAP = TemperatureCalibrator(frequency_weights=True)
DEFAULT = CrossValidatedCalibratedClassifier(LOGISTIC)
RATIOS_ONLY = {
    f"check_sample_weight_equivalence_on_{kind}_data": "The default map uses only weights' ratios."
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore:Skipping (check )?check_(array_api_input|sample_weights_inv)")
@pytest.mark.filterwarnings("ignore:Can't instantiate")  # In 1.5, as for RandomizedSearchCV.
@pytest.mark.filterwarnings("ignore:The inner solver of NewtonCholeskySolver")
@pytest.mark.parametrize(
    "estimator",
    [
        DEFAULT,
        CrossValidatedCalibratedClassifier(LOGISTIC, COUNTING_MAP, cv=2, ensemble=False),
        CrossValidatedCalibratedRegressor(RIDGE, cv=2),
        SelfTuningClassifier(LOGISTIC, {"C": [0.1, 1.0]}, cv=2),
        SelfTuningRegressor(RIDGE, {"alpha": [0.1, 1.0]}, cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_wrappers_pass_the_common_checks_that_apply(estimator, monkeypatch):
    if hasattr(estimator, "param_distributions"):  # Only the checks of 1.5 read this.
        required = ["estimator", "param_distributions"]
        monkeypatch.setattr(type(estimator), "_required_parameters", required, raising=False)
    if estimator is DEFAULT and "expected_failed_checks" in signature(check_estimator).parameters:
        check_estimator(estimator, expected_failed_checks=RATIOS_ONLY)
    else:
        check_estimator(estimator)
