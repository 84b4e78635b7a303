"""Correlated rows: how they are named, measured and found."""
