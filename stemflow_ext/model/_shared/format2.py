"""What a `StixelCalibratedClassifier` saved in format 2 needs in order to predict as it did.

Its fold models may read extra predictors (`directions_`): the place along four rotated axes, and
the sine and cosine of the day. A `LocalCalibrator` (`corrections_`) may follow its stixels' maps.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from .._execution.learners import ModelLearner
from .._reading.schema import Schema

Directions = dict[str, Any]
NO_DIRECTIONS: Directions = {"place": [], "time": [], "period": 1.0}
_ANGLES, _EPS = (30, 60, 120, 150), 1e-12  # The values with which such models were fitted.


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """The state of any format, as today's. Format 1 applied every map in full."""
    state["parameters"].pop("rotate_coordinates", None)
    full = {"global": 1.0, "local": 1.0}
    defaults = {"trust_": full, "directions_": NO_DIRECTIONS, "corrections_": None}
    return state | {"fitted": defaults | state["fitted"]}


def correct(local: Any, p: np.ndarray, X: Any, stixel_weight: float) -> np.ndarray:
    """Apply the `LocalCalibrator`, without its global map unless the stixels' maps were used."""
    if stixel_weight:
        return local.predict(p, X)
    forecasts = np.clip([p, local.predict(p, X), local.global_map_.predict(p)], _EPS, 1 - _EPS)
    plain, corrected, mapped = logit(forecasts)
    return expit(plain + corrected - mapped)


def widen(learner: ModelLearner, directions: Directions) -> ModelLearner:
    """The learner of a matrix whose first columns are the extra predictors."""
    names: list[Hashable] = [f"direction_{angle}" for angle in _ANGLES if directions["place"]]
    names += [f"{name}_{wave}" for name in directions["time"] for wave in ("sin", "cos")]
    names = [f"_{name}" for name in names]
    schema = Schema([*names, *learner.schema.names], learner.schema.categories)
    return replace(learner, schema=schema, n_predictors=learner.n_predictors + len(names))


def add_directions(values: np.ndarray, schema: Schema, directions: Directions) -> np.ndarray:
    extra = []
    if directions["place"]:
        x, y = (values[:, schema.names.index(name)] for name in directions["place"])
        extra += [x * np.cos(turn) + y * np.sin(turn) for turn in np.radians(_ANGLES)]
    for name in directions["time"]:
        phase = values[:, schema.names.index(name)] * 2 * np.pi / directions["period"]
        extra += [np.sin(phase), np.cos(phase)]
    return np.column_stack([*extra, values]) if extra else values


def own_importances(importances: np.ndarray, schema: Schema, directions: Directions) -> np.ndarray:
    """The importances of the user's predictors, each with those of the extra ones made from it."""
    sources = [directions["place"] for _ in _ANGLES if directions["place"]]
    sources += [directions["time"]] * 2 * len(directions["time"])
    own = importances[len(sources) :].copy()
    for names, importance in zip(sources, importances, strict=False):
        own[schema.labels.get_indexer(names)] += importance / len(names)
    return own
