"""The work behind `calcourse score`."""

from course.scoring.read import ForecastColumns, ForecastFile, read_forecasts
from course.scoring.score import Scored, score_forecasts
from course.scoring.show import as_text, save_diagram
from course.scoring.write import write_repaired

__all__ = [
    "ForecastColumns",
    "ForecastFile",
    "Scored",
    "as_text",
    "read_forecasts",
    "save_diagram",
    "score_forecasts",
    "write_repaired",
]
