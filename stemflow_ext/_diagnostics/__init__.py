"""Held-out calibration of a stixel model: overall, by place, by season and stixel by stixel."""
