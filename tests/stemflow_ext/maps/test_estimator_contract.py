"""Every map keeps scikit-learn's contract for estimators, and can be saved."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import SkipTestWarning
from sklearn.utils import estimator_checks

from stemflow_ext.calibration import (
    AffineCalibrator,
    BetaCalibrator,
    MulticlassCalibrator,
    TemperatureCalibrator,
)

pytestmark = pytest.mark.parametrize(
    "kind", [AffineCalibrator, BetaCalibrator, MulticlassCalibrator, TemperatureCalibrator]
)
P = np.linspace(0, 1, 200)
Y = np.random.default_rng(0).random(200) < P**2
P.flags.writeable = Y.flags.writeable = False


def test_the_common_checks_pass_or_are_declared_not_to_apply(kind):
    with pytest.warns(SkipTestWarning, match="requires input"):
        estimator_checks.check_estimator(kind())
    estimator_checks.check_no_attributes_set_in_init(kind.__name__, kind())
    estimator_checks.check_parameters_default_constructible(kind.__name__, kind())
    estimator_checks.check_get_params_invariance(kind.__name__, kind())
    estimator_checks.check_set_params(kind.__name__, kind())


def test_what_the_skipped_checks_ask_holds_on_forecasts(kind):
    calibrator = kind()
    assert calibrator.fit(P[:50], ~Y[:50]) is calibrator
    expected = clone(calibrator).fit(P, Y).predict(P)
    np.testing.assert_array_equal(calibrator.fit(P, Y).predict(P), expected)
    assert calibrator.get_params() == kind().get_params()
    np.testing.assert_allclose(calibrator.predict(P[::-7].tolist()), expected[::-7])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(calibrator)).predict(P), expected)


def test_a_saved_map_predicts_the_same_and_can_be_saved_over(kind, tmp_path):
    kind().fit(P, ~Y).save(tmp_path / "map.zip")
    fitted = kind().fit(P, Y)
    fitted.save(tmp_path / "map.zip")
    opened = kind.load(tmp_path / "map.zip")
    assert opened.get_params() == fitted.get_params()
    np.testing.assert_array_equal(opened.predict(P), fitted.predict(P))


def test_a_request_for_metadata_is_saved_too(kind, tmp_path):
    with config_context(enable_metadata_routing=True):
        fitted = kind().set_fit_request(sample_weight="effort").fit(P, Y)
        fitted.save(tmp_path / "map.zip")
        opened = kind.load(tmp_path / "map.zip")
        assert opened.get_metadata_routing().fit.requests["sample_weight"] == "effort"
    np.testing.assert_array_equal(opened.predict(P), fitted.predict(P))
