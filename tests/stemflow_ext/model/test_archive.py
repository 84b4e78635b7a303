import io
import json
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer
from sklearn.tree import export_graphviz
from skops.io import get_untrusted_types

from stemflow_ext.model import AdaSTEMClassifier, STEMRegressor, StixelCalibratedClassifier
from stemflow_ext.model.AdaSTEM import AdaSTEM
from stemflow_ext.tuning import local_beta_xgboost


class Homemade(GaussianNB):
    """A class that the library cannot know."""


@pytest.fixture
def saved(tiny, train, tmp_path):
    model = tiny(GaussianNB()).fit(*train)
    model.save(tmp_path / "model.zip")
    return model, tmp_path / "model.zip"


def test_everything_comes_back(small, train, held_out, tmp_path):
    def add_categories(X):
        wet = pd.cut(X["rain"], [-9, 0, 9])
        return X.assign(wet=wet, side=np.where(X["longitude"] > 0, "east", "west"))

    X, y = add_categories(train[0]), train[1].map({0: "no", 1: "yes"})
    base = HistGradientBoostingClassifier(max_iter=2, categorical_features=["side"])
    base = make_pipeline(
        make_column_transformer(
            ("drop", ["wet"]), remainder="passthrough", verbose_feature_names_out=False
        ),
        base,
    )
    year = {"temporal_period": 120, "temporal_step": 60, "temporal_bin_interval": 80}
    cells = {"grid_len_upper_threshold": 99, "points_lower_threshold": 250}
    model = small(base.set_output(transform="pandas"), ensemble_bootstrap=True, **year, **cells)
    before = model.fit(X, y).predict_proba(add_categories(held_out[0]))
    model.save(tmp_path / "model.zip")
    loaded = AdaSTEMClassifier.load(tmp_path / "model.zip")
    for each in (model, loaded):
        assert_array_equal(each.predict_proba(add_categories(held_out[0])), before)
    pd.testing.assert_frame_equal(loaded.ensemble_df, model.ensemble_df)
    assert repr(loaded) == repr(model)
    assert loaded.classes_.tolist() == ["no", "yes"]
    assert_array_equal(loaded.support(X), model.support(X))
    assert loaded.training_overlap(X) == 1


@pytest.mark.parametrize(
    ("kind", "base"),
    [
        (STEMRegressor, RandomForestRegressor(2, max_depth=2)),
        (StixelCalibratedClassifier, LogisticRegression(solver="liblinear")),
    ],
)
def test_a_lazy_model_moves_whole(kind, base, small, train, tmp_path):
    model = small(base, kind, temporal_step=90, temporal_bin_interval=200)
    model.set_params(lazy_loading=True, lazy_loading_dir=tmp_path / "old").fit(*train)
    model.save(tmp_path / "model.zip")
    loaded = kind.load(tmp_path / "model.zip", new_lazy_loading_path=tmp_path / "new")
    assert len(list(tmp_path.glob("new/*/*"))) == len(list(tmp_path.glob("old/*/*"))) > 0
    assert loaded.score(*train) == model.score(*train)
    assert kind.load(tmp_path / "model.zip").lazy_loading_dir is None


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "base",
    [
        make_pipeline(SimpleImputer(), SplineTransformer(), SelectKBest(k=2), GaussianNB()),
        CalibratedClassifierCV(GaussianNB(), cv=2),
        GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}, scoring="neg_log_loss", cv=2),
        MLPClassifier(2, max_iter=3),
        KNeighborsClassifier(),
    ],
)
def test_ordinary_scikit_learn_models_need_no_trust(base, tiny, train, tmp_path):
    model = tiny(base, grid_len_upper_threshold=99, grid_len_lower_threshold=99)
    model.fit(*train).save(tmp_path / "model.zip")
    loaded = AdaSTEMClassifier.load(tmp_path / "model.zip")
    assert_array_equal(loaded.predict_proba(train[0]), model.predict_proba(train[0]))


@pytest.mark.parametrize("function", [dump_svmlight_file, export_graphviz, np.save, os.remove])
def test_functions_that_touch_files_are_not_trusted(function, saved):
    model, path = saved
    model.set_params(base_model=FunctionTransformer(function)).save(path)
    with pytest.raises(ValueError, match=rf"{function.__name__}.*trusted="):
        AdaSTEMClassifier.load(path)


def test_archives_hold_only_public_names_of_ours(tiny, train, tmp_path):
    pytest.importorskip("xgboost")
    base = local_beta_xgboost(n_estimators=1, tuning_n_estimators=1, n_trials=1, search="random")
    model = tiny(base, grid_len_upper_threshold=99, grid_len_lower_threshold=99)
    model.fit(*train).save(tmp_path / "model.zip")
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        parts = [io.BytesIO(archive.read(n)) for n in archive.namelist() if n.endswith(".skops")]
    names = {name for part in parts for name in get_untrusted_types(data=part.getvalue())}
    assert "stemflow_ext.calibration.BetaCalibrator" in names
    assert not [name for name in names if name.startswith("stemflow_ext") and "._" in name]


def test_the_base_class_opens_any_kind(saved):
    assert type(AdaSTEM.load(saved[1])) is AdaSTEMClassifier


def test_an_unknown_class_is_refused_until_trusted(tiny, train, tmp_path):
    model = tiny(Homemade()).fit(*train)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"Homemade.*trusted="):
        AdaSTEMClassifier.load(tmp_path / "model.zip")
    loaded = AdaSTEMClassifier.load(tmp_path / "model.zip", trusted=[Homemade])
    assert_array_equal(loaded.predict_proba(train[0]), model.predict_proba(train[0]))


def test_a_failed_save_leaves_the_earlier_archive(saved, tiny, train):
    model, path = saved
    model.save(path)
    before = path.read_bytes()
    unsavable = tiny(make_pipeline(FunctionTransformer(lambda X: X), GaussianNB())).fit(*train)
    with pytest.raises(ValueError, match="cannot be saved without code"):
        unsavable.save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_another_file_is_neither_replaced_nor_opened(saved):
    model, path = saved
    thesis = path.with_name("thesis.docx")
    with zipfile.ZipFile(thesis, "w") as archive:
        archive.writestr("document.xml", "mine")
    with pytest.raises(FileExistsError, match="not a saved model"):
        model.save(thesis)
    with pytest.raises(ValueError, match="not a saved model"):
        AdaSTEMClassifier.load(thesis)


def test_wrong_class_later_format_and_damage_are_named(saved):
    _, path = saved
    with pytest.raises(ValueError, match=r"needs AdaSTEMClassifier\.load"):
        STEMRegressor.load(path)
    later = path.with_name("later.zip")
    with zipfile.ZipFile(later, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"kind": "stemflow_ext model", "format": 99}))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        AdaSTEMClassifier.load(later)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="damaged"):
        AdaSTEMClassifier.load(path)
