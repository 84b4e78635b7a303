"""Held-out calibration of a stixel model: overall, by place, by season and stixel by stixel."""

from .report import NotHeldOutWarning, stixel_calibration_diagnostics

__all__ = ["NotHeldOutWarning", "stixel_calibration_diagnostics"]
