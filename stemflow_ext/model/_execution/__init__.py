"""Fitting the stixels and predicting, a time window at a time, on any number of workers."""
