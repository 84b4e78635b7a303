"""Every calibration score for many groups of rows at once, and the report on them."""
