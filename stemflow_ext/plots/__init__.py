"""Figures. None of them changes Matplotlib's settings."""

from ._palette import PALETTE
from ._reliability import plot_reliability

__all__ = ["PALETTE", "plot_reliability"]
