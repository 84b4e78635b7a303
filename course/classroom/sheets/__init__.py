"""Read a Canvas gradebook or a Moodle worksheet, and fill in its marks."""

from pathlib import Path

from course.classroom.sheets import canvas, moodle
from course.classroom.sheets.canvas import canvas_form
from course.classroom.sheets.filling import fill
from course.classroom.sheets.moodle import moodle_form
from course.classroom.sheets.roster import Roster
from course.tables import read_sheet

__all__ = ["canvas_form", "fill", "moodle_form", "read_roster"]


def read_roster(path: Path, groups: Path | None = None) -> Roster:
    """The students of either platform's sheet. `groups` is a Canvas group set's roster."""
    sheet = read_sheet(path, expect=[*canvas.HEADERS, *moodle.HEADERS])
    if sheet.find("Student", "LastName") is None:
        return moodle.moodle_roster(sheet)
    return canvas.canvas_roster(sheet, groups)
