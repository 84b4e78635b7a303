"""The work behind `calcourse score`."""

from course.scoring._assess import assess
from course.scoring._read import read_forecasts
from course.scoring._show import as_text, save_diagram

__all__ = ["as_text", "assess", "read_forecasts", "save_diagram"]
