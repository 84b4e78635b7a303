"""A sheet with one column to fill in, and the rules that differ between the platforms."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from course.classroom.receipts import Receipt
from course.classroom.sheets.roster import Roster, StudentRow
from course.tables import Sheet


@dataclass(frozen=True)
class Form(ABC):
    """The students, the column for their totals, and the most points that it takes."""

    caps_points: ClassVar[bool]
    effect_of_blank: ClassVar[str]  # What uploading a blank does to an existing mark.
    roster: Roster
    column: int
    max_points: float | None

    @abstractmethod
    def why_closed(self, row: StudentRow) -> str | None:
        """Why the row must stay as it is, whatever was handed in."""

    def objection(self, row: StudentRow, receipt: Receipt) -> str | None:
        """Why the collected work must not be marked, according to the sheet's status and date."""
        return None

    def lateness(self, row: StudentRow) -> str | None:
        """How late the sheet says that the work is."""
        return None

    def to_upload(self, rows: list[list[str]]) -> list[list[str]]:
        """The part of the filled-in sheet that goes back to the platform."""
        return rows

    @abstractmethod
    def advice(self, receipts: list[Receipt]) -> list[str]:
        """Notes on the sheet as a whole, and how to upload it."""


def first_number(sheet: Sheet, rows: Iterable[list[str]], column: int) -> float | None:
    numbers = (sheet.number(sheet.cell(row, column)) for row in rows)
    return next((number for number in numbers if number is not None), None)


def no_column(sheet: Sheet, wanted: str, choices: list[str]) -> ValueError:
    cure = "Create the assignment, then export the sheet again."
    if choices:
        cure = f"Pass --column with one of: {'; '.join(choices)}."
    return ValueError(f"{sheet.file_name} has no column {wanted}. {cure}")
