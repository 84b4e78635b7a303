"""Saying why a model covers few of its own training rows, and which setting to change."""

import numpy as np

from .._execution.stixels import Stixels
from .._partition.members import Points
from .settings import EnsembleSettings

LOW_COVERAGE = 0.5  # `fit` warns if it covers a smaller fraction of the training rows.
_MANY_ROWS = 0.25  # A cause is named if it leaves at least this fraction of the rows uncovered.


class LowCoverageWarning(UserWarning):
    """Stixels cover under half of the training rows."""


def likeliest_cause(
    settings: EnsembleSettings, points: Points, stixels: Stixels, covering: np.ndarray
) -> str:
    """`covering` is the number of members that cover each row."""
    time, length = points.time, settings.temporal_bin_interval
    outside = (time < settings.temporal_start) | (time > settings.temporal_end)
    if settings.temporal_period is None and (outside & (covering == 0)).mean() >= _MANY_ROWS:
        return (
            f"{settings.Temporal1!r} runs from {time.min():g} to {time.max():g}, but windows "
            f"cover only temporal_start={settings.temporal_start:g} to "
            f"temporal_end={settings.temporal_end:g}. Change those two."
        )
    if settings.temporal_step > length:
        return (
            f"Windows leave gaps, as temporal_step={settings.temporal_step:g} is longer than "
            f"temporal_bin_interval={length:g}. Shorten the step."
        )
    if (stixels.status == "no_predictors").sum() > stixels.has_model.sum():
        return "In most stixels every predictor is constant. Set subset_x_names=False."
    if (covering == 0).mean() <= _MANY_ROWS:
        return (
            f"Most rows lie in some members' stixels, but in fewer than min_ensemble_required="
            f"{settings._members_required} of {settings.ensemble_fold}. Lower that number."
        )
    threshold = (
        "points_lower_threshold"
        if settings._fewest_rows == settings.points_lower_threshold
        else "stixel_training_size_threshold"
    )
    return (
        f"Few cells hold the {settings._fewest_rows} rows that {threshold} asks for: "
        f"{len(points):,} rows are spread over {np.ptp(points.x):g} by {np.ptp(points.y):g} "
        f"coordinate units and {np.ptp(time):g} time units. Lower {threshold}, enlarge the cells "
        f"({settings._grid_lengths()}, in coordinate units), or lengthen the windows "
        f"(temporal_bin_interval={length:g})."
    )
