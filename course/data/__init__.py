"""The course's data: real prices, storms, wages and a quiz, simulated birds, and your prices."""

from course.data.checklists import simulate_checklists
from course.data.download import download_spy
from course.data.prices import read_prices
from course.data.quiz import load_chat_quiz, load_quiz
from course.data.spy import LAB_DAYS, labelled_days, load_spy
from course.data.storms import load_storms
from course.data.wages import load_wages

__all__ = [
    "LAB_DAYS",
    "download_spy",
    "labelled_days",
    "load_chat_quiz",
    "load_quiz",
    "load_spy",
    "load_storms",
    "load_wages",
    "read_prices",
    "simulate_checklists",
]
