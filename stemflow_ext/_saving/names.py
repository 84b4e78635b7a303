"""The names under which our classes are stored, and the names that `load` accepts by default."""

import inspect
import re
from functools import cache
from importlib import import_module

# Archives hold these import paths, so they must work in every later release.
_STORED = {
    "stemflow_ext.calibration": """AffineCalibrator BetaCalibrator ColumnsWithheld
        ConstantClassifier CrossValidatedCalibratedClassifier CrossValidatedCalibratedRegressor
        LocalCalibrator MulticlassCalibrator SomeClassesModel SpatioTemporalKFold
        TemperatureCalibrator""",
    "stemflow_ext.model": """AdaSTEMClassifier AdaSTEMRegressor STEMClassifier STEMRegressor
        StixelCalibratedClassifier""",
    "stemflow_ext.model.AdaSTEM": "AdaSTEM",
    "stemflow_ext.model.Hurdle": "Hurdle Hurdle_for_AdaSTEM",
    "stemflow_ext.model.STEM": "STEM",
    "stemflow_ext.model_selection": "ST_KFold",
    "stemflow_ext.tuning": """NativeXGBClassifier NativeXGBRegressor SelfTuningClassifier
        SelfTuningRegressor""",
}
PUBLIC_MODULE = {name: module for module, names in _STORED.items() for name in names.split()}

_HARMLESS = re.compile(
    r"functools\.partial|builtins\.(object|range)|numpy\.(clip|dtype|mean|median|number)"
    r"|scipy\.(_lib|interpolate|sparse)\.[\w.]+\.(asarray|BSpline|csr_matrix)"
    r"|sklearn\.utils\.\w+\.(Bunch|check_array|(Method)?MetadataRequest)"
    r"|xgboost\.(core\.Booster|sklearn\.XGB(RF)?(Classifier|Regressor))"
)
# A file can call what it names, so the parts of scikit-learn that touch files, the network or
# other processes stay out, and functions count only where they are scores or distances.
_SKLEARN_CLASS = re.compile(
    r"sklearn\.(?!callback|conftest|datasets|experimental|externals|utils|_(?!loss))[\w.]+"
)
_SKLEARN_FUNCTION = re.compile(r"sklearn\.(cluster|feature_selection|metrics)\.[\w.]+")


@cache
def is_trusted(full_name: str) -> bool:
    module, _, name = full_name.rpartition(".")
    if PUBLIC_MODULE.get(name) == module or _HARMLESS.fullmatch(full_name):
        return True
    if not _SKLEARN_CLASS.fullmatch(module) or ".tests" in module:
        return False
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError):
        return False
    defined_there = getattr(found, "__module__", None) == module  # not merely imported
    return defined_there and (inspect.isclass(found) or bool(_SKLEARN_FUNCTION.fullmatch(module)))
