"""What the lessons share: one figure style, figures with alt text, sliders and self-checks."""

from course.teaching.answers import check
from course.teaching.display import panels, show, slider
from course.teaching.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, diagonal, use_style

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PURPLE",
    "RED",
    "SKY",
    "check",
    "diagonal",
    "panels",
    "show",
    "slider",
    "use_style",
]
