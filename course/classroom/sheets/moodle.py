"""Where the students, their groups and the marks are in a Moodle grading worksheet.

Moodle writes the headers in the instructor's language, but always in the same order: identifier,
name, other ids, status, group, marker, grade, maximum or scale, workflow, grade can be changed,
and then the dates of the submission and of the grade.
"""

import re
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from course.classroom.receipts import Receipt
from course.classroom.sheets.form import Form, first_number, no_column
from course.classroom.sheets.moodle_dates import time_range
from course.classroom.sheets.roster import Roster, StudentRow, UncertainRow, holds_name
from course.tables import Sheet, name_key, read_sheet

_GRADE = [
    *["Grade", "Bewertung", "Note", "Calificación", "Qualificació", "Valutazione", "Avaliação"],
    *["Nota", "Cijfer", "Ocena", "Оценка"],
]
_ID = ["Identifier", "Identifiant", "Identificador", "Identificativo", "ID"]
_NAME = ["Full name", "Vollständiger Name", "Nom complet", "Nombre completo"]
_OTHER_IDS = ["ID number", "Email address", "Username", "ID-Nummer", "E-Mail-Adresse"]
_GROUP = ["Group", "Gruppe", "Groupe", "Grupo", "Gruppo", "Groep", "Grup", "Grupa", "Группа"]
_SCALE = ["Scale", "Skala", "Barème", "Escala", "Scala", "Schaal", "Шкала"]
_NO = {
    *["no", "nein", "non", "nee", "não", "nie", "nej", "nei", "ei", "ne", "nem", "nu", "hayır"],
    *["tidak", "không", "нет", "ні", "όχι", "لا", "לא", "いいえ", "否", "아니오"],
}
# The status of work that was handed in, from Moodle's language packs.
_SUBMITTED = [
    *["Submitted for grading", "Submitted", "Zur Bewertung abgegeben", "Remis pour évaluation"],
    *["Enviado para calificar", "S'ha tramès per a qualificar", "Consegnato per la valutazione"],
    *["Submetido para avaliação", "Opdracht ingestuurd om te beoordelen"],
    *["Отправлено для оценивания", "評定のため提出", "已經繳交等待評分", "مسلمة للتقييم"],
]
HEADERS = [*_ID, *_GRADE, "Status"]
_HOW_TO_UPLOAD = (
    "In the Moodle assignment, choose 'Upload grading worksheet' before you upload the feedback: "
    "Moodle skips a row whose grade or feedback is newer than the worksheet. For a regrade, or if "
    "the feedback went first, tick 'Allow updating records that have been modified more recently "
    "in Moodle than in the spreadsheet'."
)
_PARTICIPANT = re.compile(r"(\D+)(\d+)")
_ESCAPED = re.compile("amp;|lt;|gt;")  # What is left of &, < and > in a folder's name.


@dataclass(frozen=True)
class _MoodleRoster(Roster):
    """Moodle numbers a group's folder with the group's id, which the worksheet does not show."""

    platform = "Moodle"
    id_column: int
    name_column: int | None
    grade_column: int | None

    @cached_property
    def _group_column(self) -> int | None:
        return self.sheet.find(*_GROUP)

    @cached_property
    def _by_group(self) -> dict[str, list[StudentRow]]:
        return self.index(lambda row: map(_group_key, self._groups(row)))

    def rows_of(self, receipt: Receipt, collected: list[Receipt]) -> list[StudentRow]:
        numbered = self.by_id.get(receipt.platform_id, [])
        name = self.sheet.cell(numbered[0].cells, self.name_column) if numbered else ""
        if name and name_key(name) == name_key(receipt.name):
            return numbered
        key = _group_key(_ESCAPED.sub("", receipt.name))
        if members := self._by_group.get(key):
            alike = {one for row in members for one in self._groups(row) if _group_key(one) == key}
            if len(alike) > 1:
                raise UncertainRow(f"the groups {' and '.join(sorted(alike))} are named too alike")
            return members
        if not numbered or self._may_be(numbered[0], name, receipt.name):
            return numbered
        raise UncertainRow(
            f"its number is that of {numbered[0].name}, and no group is called '{receipt.name}'. "
            "If a name has changed, collect a new download"
        )

    def _groups(self, row: StudentRow) -> list[str]:
        """The row's group; under an unknown header, each cell that could be the group."""
        grade = self.grade_column or 0
        columns = {*range(max(2, grade - 2), grade)} - {self.name_column}
        places = columns if self._group_column is None else {self._group_column}
        return [self.sheet.cell(row.cells, place) for place in places]

    def _may_be(self, row: StudentRow, name: str, folder_name: str) -> bool:
        """Whether a folder with this row's number is this student's, and not some group's."""
        participant = self.sheet.cell(row.cells, self.id_column).removesuffix(row.platform_id)
        if holds_name(folder_name, participant):  # Marking is anonymous.
            return True
        if not name:
            return self._group_column is None
        in_folder, in_row = _words(folder_name), _words(name)
        return in_row <= in_folder or (len(in_folder) > 1 and in_folder <= in_row)


@dataclass(frozen=True)
class _MoodleForm(Form):
    """A status reads like 'Submitted for grading - 2 hours late - Graded'."""

    caps_points = True
    effect_of_blank = "Moodle ignores a blank, so the earlier {} stays there until you remove it."
    zone: tzinfo | None
    submitted: frozenset[str]  # The `name_key` of each status that means handed in.

    def why_closed(self, row: StudentRow) -> str | None:
        sheet = self.roster.sheet
        changeable = sheet.find("Grade can be changed")
        columns = [self.column + 2, self.column + 3] if changeable is None else [changeable]
        return (
            "locked" if {sheet.cell(row.cells, one).casefold() for one in columns} & _NO else None
        )

    def objection(self, row: StudentRow, receipt: Receipt) -> str | None:
        if self._status_column is None and self._date_column is not None:
            return "its status was not recognised"
        status = self._status(row, self._status_column)[0]
        if status and name_key(status) not in self.submitted:
            return f"Moodle's status is '{status}'"
        date = self.roster.sheet.cell(row.cells, self._date_column)
        if not name_key(date):
            return None
        if (times := time_range(date, self.zone)) is None:
            return f"the date '{date}' cannot be read; download the worksheet in English"
        earliest, latest = times
        if latest <= receipt.collected_at:
            return None
        if earliest > receipt.collected_at:
            return f"changed on {date}, after your download; collect a new one"
        cure = "collect a new one" if self.zone else "pass --timezone with your zone in Moodle"
        return f"changed on {date}, which may be after your download; {cure}"

    def lateness(self, row: StudentRow) -> str | None:
        """A duration, in any language. The only other number in a status is an extension's date."""
        remarks = self._status(row, self._status_column)[1:2]
        return next((one for one in remarks if re.fullmatch(r"\D*(\d{1,3}\D+){1,2}", one)), None)

    def advice(self, receipts: list[Receipt]) -> list[str]:
        notes = []
        if self._date_column is None:
            notes.append("The worksheet has no submission dates, so later changes went unchecked.")
        elif not self._has_submitted(self._status_column):
            notes.append(
                "No row has a status that is known to mean 'Submitted for grading'. "
                "If your Moodle words it differently, pass --submitted with its wording."
            )
        return [*notes, _HOW_TO_UPLOAD]

    def _status(self, row: StudentRow, column: int | None) -> list[str]:
        return re.split(r"\s+[-–](?:\s+|$)", self.roster.sheet.cell(row.cells, column))

    def _has_submitted(self, column: int | None) -> bool:
        statuses = (self._status(row, column)[0] for row in self.roster.students)
        return any(name_key(status) in self.submitted for status in statuses)

    @cached_property
    def _status_column(self) -> int | None:
        by_content = filter(self._has_submitted, range(self.column))
        return next(by_content, self.roster.sheet.find("Status"))

    @cached_property
    def _date_column(self) -> int | None:
        """Under an unknown header, the first of two columns of dates after the maximum grade."""
        sheet, rows = self.roster.sheet, self.roster.students
        if (named := sheet.find("Last modified (submission)")) is not None:
            return named
        dated = [
            place
            for place in range(self.column + 2, len(sheet.names))
            if any(re.search(r"\d|^-$", sheet.cell(row.cells, place)) for row in rows)
        ]
        return dated[0] if len(dated) > 1 else None


def moodle_roster(sheet: Sheet, column: str | None = None) -> _MoodleRoster:
    id_column = sheet.find(*_ID) or 0
    grade_column = sheet.find(column) if column else sheet.find(*_GRADE)
    other_ids = [sheet.find(name) for name in _OTHER_IDS]
    name_column = sheet.find(*_NAME)
    known = {grade_column, sheet.find("Status"), sheet.find(*_GROUP), *other_ids}
    if name_column is None and id_column + 1 not in known:
        name_column = id_column + 1
    students = [
        StudentRow(
            row,
            sheet.cell(row, name_column) or match[0],
            match[2],
            [sheet.cell(row, other) for other in other_ids],
        )
        for row in sheet.body
        if (match := _PARTICIPANT.fullmatch(sheet.cell(row, id_column)))
    ]
    if not students:
        raise ValueError(
            f"{sheet.file_name} has no identifiers like 'Participant 123'. "
            "Use 'Download grading worksheet' in the Moodle assignment."
        )
    return _MoodleRoster(sheet, students, id_column, name_column, grade_column)


def moodle_form(
    path: Path, column: str | None = None, timezone: str | None = None, submitted: str | None = None
) -> Form:
    """Read a grading worksheet.

    Its dates are in `timezone`, and `submitted` is its own wording of 'Submitted for grading'.
    """
    try:
        zone = ZoneInfo(timezone) if timezone else None
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"'{timezone}' is not a time zone. Use the one in your Moodle profile, "
            "such as Europe/Berlin."
        ) from None
    sheet = read_sheet(path, expect=HEADERS)
    roster = moodle_roster(sheet, column)
    if (target := roster.grade_column) is None:
        raise no_column(sheet, f"named '{column or 'Grade'}'", sheet.names)
    max_points = _max_points(sheet, [row.cells for row in roster.students], target)
    statuses = frozenset(map(name_key, [submitted] if submitted else _SUBMITTED))
    return _MoodleForm(roster, target, max_points, zone, statuses)


def _max_points(sheet: Sheet, rows: list[list[str]], grade_column: int) -> float | None:
    column = sheet.find("Maximum grade")
    column = grade_column + 1 if column is None else column
    # In place of the maximum, a scale has its steps, one to a line.
    cell, *others = {sheet.cell(row, column) for row in rows}
    on_scale = sheet.find(*_SCALE) is not None or ("\n" in cell and not others)
    max_points = None if on_scale else first_number(sheet, rows, column)
    if on_scale or max_points == 0:
        grading = "is graded on a scale" if on_scale else "takes no points"
        raise ValueError(f"{sheet.file_name} {grading}. Set its grade type to Point in Moodle.")
    return max_points


def _group_key(name: str) -> str:
    return name_key(name) or name.strip()


def _words(name: str) -> set[str]:
    return {*map(name_key, re.split(r"[\s,-]+", name))} - {""}
