"""The students in a sheet, and which of them each submission belongs to."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from course.classroom.marks import Submitter
from course.classroom.receipts import Receipt
from course.tables import Sheet, name_key


@dataclass(frozen=True, eq=False)
class StudentRow:
    """A student as the sheet has them. Moodle's `platform_id` differs for each assignment."""

    cells: list[str]
    name: str
    platform_id: str
    aliases: list[str]  # The sheet's other ids and addresses for the student.


class UncertainRow(Exception):
    """A submission's row cannot be determined, for the reason given."""


@dataclass(frozen=True)
class Roster(ABC):
    """A sheet and its rows of students."""

    platform: ClassVar[str]
    sheet: Sheet
    students: list[StudentRow]

    def match(
        self, submitters: Sequence[Submitter]
    ) -> tuple[dict[StudentRow, list[Submitter]], dict[str, str]]:
        """The submitters that belong to each row, and why each of the others has no row.

        Collected work is matched by its receipt, and other work by an id or an email address.
        A name alone never finds a student, since two may share one.
        """
        collected = [
            one.receipt
            for one in submitters
            if one.receipt and one.receipt.platform == self.platform
        ]
        found, unmatched = defaultdict(list), {}
        for one in submitters:
            try:
                if one.receipt is None:
                    rows = self._rows_by_alias(one)
                elif one.receipt.platform == self.platform:
                    rows = self.rows_of(one.receipt, collected)
                else:
                    rows = []
                if not rows:
                    raise UncertainRow("no row")
                for row in rows:
                    found[row].append(one)
            except UncertainRow as reason:
                unmatched[one.student] = str(reason)
        return dict(found), unmatched

    @abstractmethod
    def rows_of(self, receipt: Receipt, collected: list[Receipt]) -> list[StudentRow]:
        """The row of the student whose submission this is, or the rows of the group's members."""

    @cached_property
    def by_id(self) -> dict[str, list[StudentRow]]:
        return self.index(lambda row: [row.platform_id])

    def index(self, keys: Callable[[StudentRow], Iterable[str]]) -> dict[str, list[StudentRow]]:
        rows = defaultdict(list)
        for row in self.students:
            for key in set(keys(row)) - {""}:
                rows[key].append(row)
        return dict(rows)

    @cached_property
    def _by_alias(self) -> dict[str, list[StudentRow]]:
        return self.index(_aliases)

    def _rows_by_alias(self, one: Submitter) -> list[StudentRow]:
        known_as = [name.casefold() for name in (one.lms_user_id, one.student, one.email)]
        rows = next((self._by_alias[name] for name in known_as if name in self._by_alias), [])
        if len({row.platform_id for row in rows}) > 1:
            raise UncertainRow("several rows")
        return rows


def _aliases(row: StudentRow) -> set[str]:
    """Ids and addresses, the latter also without their domain."""
    aliases = {alias.casefold() for alias in row.aliases}
    return aliases | {alias.partition("@")[0] for alias in aliases}


def holds_name(text: str, name: str) -> bool:
    """Whether every word of a name is in the text, in any order."""
    return all(name_key(word) in name_key(text) for word in re.split(r"[\s,]+", name))
