"""Every calibration score, for many groups of rows at once."""

from ._tables import calibration_bins, calibration_by_group, calibration_scores

__all__ = ["calibration_bins", "calibration_by_group", "calibration_scores"]
