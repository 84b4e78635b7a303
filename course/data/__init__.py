"""The course's data: real prices and storm tracks, simulated checklists, and your own prices."""

from course.data._checklists import simulate_checklists
from course.data._download import download_spy
from course.data._prices import read_prices
from course.data._spy import LAB_DAYS, labelled_days, load_spy
from course.data._storms import load_storms

__all__ = [
    "LAB_DAYS",
    "download_spy",
    "labelled_days",
    "load_spy",
    "load_storms",
    "read_prices",
    "simulate_checklists",
]
