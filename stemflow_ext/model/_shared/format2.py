"""What a `StixelCalibratedClassifier` saved in format 2 needs in order to predict as it did.

Its fold models may read extra predictors (`directions_`): the place along four rotated axes, and
the sine and cosine of the day. A `LocalCalibrator` (`corrections_`) may follow its stixels' maps.
"""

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


def add_directions(
    learner: ModelLearner, values: np.ndarray, directions: Directions
) -> tuple[ModelLearner, np.ndarray]:
    """The learner and the matrix, with any extra predictors as the first columns."""
    column, extra = dict(zip(learner.schema.names, values.T, strict=True)), {}
    for angle in _ANGLES if directions["place"] else ():
        (x, y), turn = directions["place"], np.radians(angle)
        extra[f"_direction_{angle}"] = column[x] * np.cos(turn) + column[y] * np.sin(turn)
    for name in directions["time"]:
        phase = column[name] * 2 * np.pi / directions["period"]
        extra |= {f"_{name}_sin": np.sin(phase), f"_{name}_cos": np.cos(phase)}
    schema = Schema([*extra, *column], learner.schema.categories)
    return replace(learner, schema=schema), np.column_stack([*extra.values(), values])


def own_importances(importances: np.ndarray, schema: Schema, directions: Directions) -> np.ndarray:
    """The importances of the user's predictors, each with those of the extra ones made from it."""
    sources = [directions["place"] for _ in _ANGLES if directions["place"]]
    sources += [directions["time"]] * 2 * len(directions["time"])
    own = importances[len(sources) :].copy()
    for names, importance in zip(sources, importances, strict=False):
        own[schema.labels.get_indexer(names)] += importance / len(names)
    return own
