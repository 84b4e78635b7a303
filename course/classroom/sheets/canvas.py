"""Where the students, their groups and a lab's marks are in Canvas's exports."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize

from course.classroom.receipts import Receipt
from course.classroom.sheets.form import Form, first_number, no_column
from course.classroom.sheets.roster import Roster, StudentRow, UncertainRow, holds_name
from course.tables import Sheet, name_key, read_sheet

_IDS = ["ID", "SIS User ID", "SIS Login ID"]
HEADERS = ["Student", "LastName", "FirstName", *_IDS, "Integration ID", "Root Account", "Section"]
_ASSIGNMENT = re.compile(r"(.*)\(\d+\)")
_GENERIC_WORD = "(?:lab|assignment|homework|hw|exercise|problem|set|ps|week|the)"
_CLOSED = {"EX": "excused", "N/A": "not assigned"}
_HOW_TO_UPLOAD = "In the Canvas gradebook, choose Import. The sheet holds no other assignment."


@dataclass(frozen=True)
class _CanvasRoster(Roster):
    """Canvas names a group's files with the group's name and the id of any one member."""

    platform = "Canvas"
    group_of: dict[str, str]

    @cached_property
    def _by_group(self) -> dict[str, list[StudentRow]]:
        return self.index(lambda row: [self.group_of.get(row.platform_id, "")])

    def rows_of(self, receipt: Receipt, collected: list[Receipt]) -> list[StudentRow]:
        if self.is_group(receipt) and any(
            other.name == receipt.name
            and other.upload_number > receipt.upload_number
            and self.is_group(other)
            for other in collected
        ):
            raise UncertainRow("the group has a later submission under another member's id")
        if group := self.group(receipt):
            return self._by_group.get(group, [])
        return self.by_id.get(receipt.platform_id, [])

    def group(self, receipt: Receipt) -> str:
        """The group that handed in this work, if the group set's roster has it."""
        group = self.group_of.get(receipt.platform_id, "")
        return group if name_key(group) == name_key(receipt.name) else ""

    def is_group(self, receipt: Receipt) -> bool:
        """Whether the work has a group's name, or at least not that of the student with its id."""
        rows = self.by_id.get(receipt.platform_id, [])
        is_own = any(holds_name(receipt.name, row.name) for row in rows)
        return bool(self.group(receipt)) or not is_own


@dataclass(frozen=True)
class _CanvasForm(Form):
    """Canvas posts every cell that differs from its current value, a blank one included."""

    caps_points = False
    effect_of_blank = "Importing the sheet removes the earlier {} from Canvas."
    roster: _CanvasRoster

    def why_closed(self, row: StudentRow) -> str | None:
        return _CLOSED.get(self.roster.sheet.cell(row.cells, self.column).upper())

    def to_upload(self, rows: list[list[str]]) -> list[list[str]]:
        """Any other column would undo the marks that were entered there since the export."""
        sheet = self.roster.sheet
        identity = [place for name in HEADERS if (place := sheet.find(name)) is not None]
        kept = sorted({*identity, self.column})
        return [
            [row[place] if place < len(row) else "" for place in kept]
            for row in rows[sheet.header :]
            if row
        ]

    def advice(self, receipts: list[Receipt]) -> list[str]:
        roster = self.roster
        names = [
            repr(one.name) for one in receipts if roster.is_group(one) and not roster.group(one)
        ]
        cure = "the roster of the assignment's own group set" if roster.group_of else "its roster"
        note = (
            f"Work handed in as {', '.join(names[:5])}{' and others' * (len(names) > 5)} went "
            f"to one student of another name. For a group assignment, pass --groups with {cure}."
        )
        return [note, _HOW_TO_UPLOAD] if names else [_HOW_TO_UPLOAD]


def canvas_roster(sheet: Sheet, groups: Path | None) -> _CanvasRoster:
    id_columns = [sheet.find(name) for name in _IDS]
    name_columns = [sheet.find("Student", "LastName"), sheet.find("FirstName")]
    if id_columns[0] is None or name_columns[0] is None:
        raise ValueError(
            f"{sheet.file_name} has no Student and ID columns. Use Export in the Canvas gradebook."
        )
    students = [
        StudentRow(
            row,
            ", ".join(filter(None, (sheet.cell(row, place) for place in name_columns))),
            _user_id(sheet.cell(row, id_columns[0])),
            aliases,
        )
        for row in sheet.body
        if any(aliases := [sheet.cell(row, place) for place in id_columns])
    ]
    return _CanvasRoster(sheet, students, _read_groups(groups) if groups else {})


def canvas_form(
    path: Path, lab: str, column: str | None, labs: Collection[str], groups: Path | None
) -> Form:
    """Read a gradebook export. `labs` are the course's, and `groups` is a group set's roster."""
    sheet = read_sheet(path, expect=HEADERS)
    roster = canvas_roster(sheet, groups)
    target = _find_column(sheet, lab, column, labs)
    # Points Possible stands above the students.
    first = [row.cells for row in roster.students[:1]]
    above = takewhile(lambda row: row not in first, sheet.body)
    return _CanvasForm(roster, target, first_number(sheet, above, target))


def _user_id(cell: str) -> str:
    return cell.removesuffix(".0")  # As pandas saves a column with gaps.


def _read_groups(path: Path) -> dict[str, str]:
    roster = read_sheet(path, expect=["canvas_user_id", "group_name"])
    user_column, group_column = roster.find("canvas_user_id"), roster.find("group_name")
    if user_column is None or group_column is None:
        raise ValueError(
            f"{path.name} has no canvas_user_id and group_name columns. Download the roster of "
            "the group set, under People in Canvas."
        )
    group_of: dict[str, str] = {}
    for row in roster.body:
        user = _user_id(roster.cell(row, user_column))
        group = normalize("NFKC", roster.cell(row, group_column)).casefold().removesuffix(".")
        if user and group and group_of.setdefault(user, group) != group:
            raise ValueError(
                f"{path.name} has user {user} in both '{group_of[user]}' and '{group}'. "
                "Use the roster of one group set."
            )
    return group_of


def _find_column(sheet: Sheet, lab: str, column: str | None, labs: Collection[str]) -> int:
    titles = {
        place: match[1].strip()
        for place, name in enumerate(sheet.names)
        if (match := _ASSIGNMENT.fullmatch(normalize("NFKC", name)))
    }
    if column:
        found = [place for place, name in enumerate(sheet.names) if name == column] or [
            place
            for place, name in enumerate(sheet.names)
            if _plain(column) in (_plain(name), _plain(titles.get(place, name)))
        ]
    else:
        # A column without an id makes a new assignment, so only the lab's very name will do.
        found = [
            place
            for place, name in enumerate(sheet.names)
            if _plain(titles.get(place, name)) == _plain(lab)
            or (place in titles and _labs_named(titles[place], {lab, *labs}) == [lab])
        ]
    if len(found) != 1:
        choices = [sheet.names[place] for place in found or titles]
        raise no_column(sheet, f"that is clearly for '{column or lab}'", choices)
    return found[0]


def _labs_named(title: str, labs: Collection[str]) -> list[str]:
    """The labs that a title names with nothing else but words like 'Lab 3'."""

    def pattern(lab: str) -> str:
        # Beside a numbered lab, another number means another assignment.
        number = "" if re.search(r"\d", lab) else r"(?:\d[\d.]*)?"
        generic = f"(?:{_GENERIC_WORD}{number})*"
        return number + generic + re.escape(_plain(lab)) + generic

    return [lab for lab in labs if re.fullmatch(pattern(lab), _plain(title))]


def _plain(name: str) -> str:
    """A name's letters and numbers, such that 'Lab 01' is 'lab1' but 'Lab 1.1' is not 'lab11'."""
    numbers_apart = re.split(r"(?<=\d)[\W_]+(?=\d)", name)
    return re.sub(r"(?<!\d)0+(?=\d)", "", ".".join(map(name_key, numbers_apart)))
