"""The Python code that builds one of the audit's models, for the user to copy."""

from typing import Any

_WRAPPER = "CrossValidatedCalibratedClassifier"
_TREES = "trees = XGBClassifier(n_estimators=200, learning_rate=0.05, enable_categorical=True)\n"
_RAW = "AdaSTEMClassifier(XGBClassifier(max_bin=64, enable_categorical=True), **grid)"
_BUILD = {
    "one_model": _TREES.replace("trees", "model").strip(),
    "shared": f"{_TREES}model = {_WRAPPER}(trees, cv=5)",
    "shared_global_map": f"{_TREES}model = {_WRAPPER}(trees, cv=5)",
    "shared_local_maps": f"{_TREES}model = {_WRAPPER}(trees, LocalCalibrator(), cv=5)",
    "raw": f"model = {_RAW}",
    "global_map": f"raw = {_RAW}\nmodel = {_WRAPPER}(raw, ensemble=False)",
    "local_beta": "model = AdaSTEMClassifier(local_beta_xgboost(tuning=False), **grid)",
    "local_beta_tuned": "model = AdaSTEMClassifier(local_beta_xgboost(), **grid)",
}
_IMPORTS = {
    "xgboost": ["XGBClassifier"],
    "stemflow_ext.calibration": [_WRAPPER, "LocalCalibrator", "space_time_blocks"],
    "stemflow_ext.model": ["AdaSTEMClassifier"],
    "stemflow_ext.tuning": ["local_beta_xgboost"],
}
_INPUTS = "# X and X_new: longitude, latitude, DOY and the predictors, with text as categories."
_PREDICT = "p = model.predict_proba(X_new)[:, 1]"
_PREDICT_UNCALIBRATED = """folds = model.fold_models_  # The models without their calibration map.
p = sum(fold.predict_proba(X_new)[:, 1] for fold in folds) / len(folds)"""


def model_code(name: str, grid: dict[str, Any], groups: str) -> str:
    """Lines that fit the model on X and y. `groups` is the expression for each row's group."""
    lines = [_BUILD[name], "model.fit(X, y)", _PREDICT]
    if _WRAPPER in _BUILD[name]:
        lines[1] = f"model.fit(X, y, groups={groups})"
    if name == "shared":
        lines[2] = _PREDICT_UNCALIBRATED
    if "**grid" in _BUILD[name]:
        lines[:0] = ["grid = dict(", *(f"    {key}={value}," for key, value in grid.items()), ")"]
    body = "\n".join(lines)
    used = {module: [n for n in names if n in body] for module, names in _IMPORTS.items()}
    imports = [f"from {module} import {', '.join(n)}" for module, n in used.items() if n]
    return "\n".join([*imports, "", _INPUTS, body])
