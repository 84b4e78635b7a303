"""Probability calibration: scores, maps, folds, tuning, stixel models and diagnostics."""
