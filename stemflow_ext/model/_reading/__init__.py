"""Frames and files, read as matrices of floats, a few rows at a time."""
