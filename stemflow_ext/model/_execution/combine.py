"""From the members' values, a (members, rows) array with NaNs, to one prediction per row."""

import numpy as np
from scipy import special

LOGIT_CLIP = 1e-8  # As in stemflow.


def check_aggregation(aggregation: str) -> None:
    if aggregation not in ("mean", "median"):
        raise ValueError(f"aggregation must be 'mean' or 'median', not {aggregation!r}.")


def combine(
    values: np.ndarray, required: int, aggregation: str = "mean", logit: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the sample standard deviation; NaN with fewer than `required` members."""
    if logit:
        values = special.logit(values.clip(LOGIT_CLIP, 1 - LOGIT_CLIP))
    counts = (~np.isnan(values)).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        centre = np.nansum(values, axis=0) / counts
        spread = np.sqrt(np.nansum((values - centre) ** 2, axis=0) / (counts - 1))
    if aggregation == "median":
        middle = np.array([(counts - 1) // 2, counts // 2])
        centre = np.take_along_axis(np.sort(values, axis=0), middle, axis=0).mean(axis=0)
    if logit:
        centre = special.expit(centre)
    centre[counts < required] = spread[counts < required] = np.nan
    return centre, spread
