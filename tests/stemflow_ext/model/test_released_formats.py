"""Archives that releases wrote, with the answers that they gave. Never write them again."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from stemflow_ext import calibration, tuning
from stemflow_ext.model import StixelCalibratedClassifier
from stemflow_ext.model.AdaSTEM import AdaSTEM
from stemflow_ext.model.Hurdle import Hurdle, Hurdle_for_AdaSTEM

pytest.importorskip("xgboost")
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

ARCHIVES = sorted(Path(__file__).parent.glob("format*/*.zip"))
KINDS = {
    kind.__name__: kind
    for kind in (
        Hurdle,
        Hurdle_for_AdaSTEM,
        StixelCalibratedClassifier,
        tuning.SelfTuningClassifier,
    )
}


def load(path):
    with zipfile.ZipFile(path) as archive:
        name = json.loads(archive.read("manifest.json"))["class"]
    model = getattr(calibration, name, KINDS.get(name, AdaSTEM)).load(path)
    assert type(model).__name__ == name
    return model


def answers(model, rows):
    if isinstance(model, calibration.LocalCalibrator):
        return model.predict(rows["forecast"], rows)
    if type(model).__name__.endswith("Calibrator"):
        return model.predict(rows["forecast"])
    return model.predict_proba(rows)[:, 1] if hasattr(model, "classes_") else model.predict(rows)


@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_archive_opens_whole(path, tmp_path):
    is_downgrade = "multi_class" in LogisticRegression().get_params()
    if is_downgrade and path.stem in ("shared_corrections", "shared_every_stage"):
        pytest.skip("This scikit-learn is too old to read the LogisticRegression in the archive")
    rows = pd.read_csv(path.with_name("answers.csv"))
    model = load(path)
    if (support := f"{path.stem} support") in rows:
        np.testing.assert_array_equal(model.support(rows), rows[support])
    rows = rows.dropna(subset=path.stem)
    np.testing.assert_allclose(answers(model, rows), rows[path.stem], rtol=1e-5, atol=1e-7)
    # Every part has all of today's parameters.
    assert repr(clone(model)) == repr(model)
    for part in [*getattr(model, "model_dict", {}).values(), *getattr(model, "fold_models_", [])]:
        clone(part)
    model.save(tmp_path / "again.zip")
    np.testing.assert_array_equal(answers(load(tmp_path / "again.zip"), rows), answers(model, rows))


def test_a_model_with_rotated_coordinates_keeps_its_importances_and_can_be_refitted():
    model = load(Path(__file__).with_name("format2") / "shared_rotated.zip")
    expected = [0.39113213, 0.23773129, 0.05192, 0.11588824, 0.20332835]
    np.testing.assert_allclose(model.feature_importances_, expected, rtol=1e-5)
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 30, (900, 5)), columns=model.x_names)
    refitted, new = (m.fit(X, X["rain"] > 9) for m in (model, clone(model)))
    np.testing.assert_array_equal(refitted.predict_proba(X), new.predict_proba(X))


def test_a_model_from_before_support_says_so():
    model = load(Path(__file__).with_name("format1") / "tuned_recipe.zip")
    with pytest.raises(ValueError, match="Fit it again"):
        model.support(pd.DataFrame({"longitude": [0], "latitude": 20, "DOY": 40}))
