"""Every map saves, and opens with the same predictions."""

import numpy as np
import pytest

from stemflow_ext.calibration import AffineCalibrator, BetaCalibrator, TemperatureCalibrator

P = np.linspace(0, 1, 200)
Y = np.random.default_rng(0).random(200) < P**2


@pytest.mark.parametrize("kind", [AffineCalibrator, BetaCalibrator, TemperatureCalibrator])
def test_a_saved_map_predicts_the_same_and_can_be_saved_over(kind, tmp_path):
    kind().fit(P, ~Y).save(tmp_path / "map.zip")
    fitted = kind().fit(P, Y)
    fitted.save(tmp_path / "map.zip")
    opened = kind.load(tmp_path / "map.zip")
    assert opened.get_params() == fitted.get_params()
    np.testing.assert_array_equal(opened.predict(P), fitted.predict(P))
