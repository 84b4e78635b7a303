"""Probability calibration: scores, calibrators, folds, tuning, stixel models and diagnostics."""

__version__ = "0.3.1"
