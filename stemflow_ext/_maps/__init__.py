"""Calibration maps (calibrators): ``fit(p, y)``, then ``predict(p)``."""
