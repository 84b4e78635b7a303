"""What the two platforms' sheets have in common."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from course.classroom.receipts import Receipt
from course.tables import Sheet, name_key


@dataclass(frozen=True, eq=False)
class StudentRow:
    cells: list[str]  # The sheet's own row.
    label: str
    platform_id: str
    aliases: list[str]  # What the student may be called in nbgrader.
    closed: str = ""  # Why the row takes no mark, if it takes none.


class UncertainRow(Exception):
    """A submission's row cannot be told, for the reason given."""


@dataclass(frozen=True)
class Form(ABC):
    """A sheet, its rows of students, the column to fill in, and the most points that it takes."""

    platform: ClassVar[str]
    caps_points: ClassVar[bool]
    sheet: Sheet
    students: list[StudentRow]
    column: int
    max_points: float | None

    @cached_property
    def by_id(self) -> dict[str, list[StudentRow]]:
        return self.index(lambda row: [row.platform_id])

    def index(self, keys: Callable[[StudentRow], Iterable[str]]) -> dict[str, list[StudentRow]]:
        rows = defaultdict(list)
        for row in self.students:
            for key in set(keys(row)) - {""}:
                rows[key].append(row)
        return dict(rows)

    @abstractmethod
    def rows_of(self, receipt: Receipt) -> list[StudentRow]:
        """The row of the student whose submission this is, or the rows of the group's members."""

    def advice(self, receipts: list[Receipt]) -> list[str]:
        """Notes on the submissions as a whole."""
        return []


def holds_name(text: str, name: str) -> bool:
    """Whether every word of a name is in the text, in any order."""
    return all(name_key(word) in name_key(text) for word in re.split(r"[\s,]+", name))


def first_number(sheet: Sheet, rows: Iterable[list[str]], column: int) -> float | None:
    numbers = (sheet.number(sheet.cell(row, column)) for row in rows)
    return next((number for number in numbers if number is not None), None)


def no_column(sheet: Sheet, wanted: str, choices: list[str]) -> ValueError:
    cure = "Create the assignment, then export the sheet again."
    if choices:
        cure = f"Pass --column with one of: {'; '.join(choices)}."
    return ValueError(f"{sheet.file_name} has no column {wanted}. {cure}")
