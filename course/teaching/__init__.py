"""What the lessons share: one figure style, figures with alt text, and a slider."""

from course.teaching._display import show, slider
from course.teaching._style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, use_style

__all__ = ["BLUE", "GREEN", "GREY", "ORANGE", "PURPLE", "RED", "SKY", "show", "slider", "use_style"]
