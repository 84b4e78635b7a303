"""The statuses of a submission, and the grader's verdict on one notebook."""

from dataclasses import dataclass, field
from enum import StrEnum

WHOLE_NOTEBOOK = "*"


class Status(StrEnum):
    """From the least serious to the most. The manual's page Marks through a term explains each."""

    MARKED = "marked"
    REPAIRED = "repaired"
    TIMED_OUT = "timed out"
    MARKED_BY_HAND = "marked by hand"
    NEEDS_MANUAL_MARKS = "needs manual marks"
    HELD = "held"
    NOT_MARKED = "not marked"
    UNREADABLE = "unreadable"
    MISSING = "missing"

    @property
    def severity(self) -> int:
        return list(Status).index(self)

    @property
    def is_final(self) -> bool:
        """Whether the total may go to a grade sheet or to the student."""
        return self.severity <= Status.MARKED_BY_HAND.severity


@dataclass
class Verdict:
    """The result of autograding one notebook. Parts are keyed by the id of their cell.

    A score of None is left for a person to give. `doubts` lists the parts whose automatic marks a
    person must check; `WHOLE_NOTEBOOK` there stands for every part that lost points.
    """

    status: Status = Status.MARKED
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    mistakes: dict[str, list[str]] = field(default_factory=dict)
    feedback: dict[str, str] = field(default_factory=dict)
    scores: dict[str, float | None] = field(default_factory=dict)
    unanswered: list[str] = field(default_factory=list)

    @property
    def was_read(self) -> bool:
        """False if there was no notebook to run."""
        return self.status not in (Status.UNREADABLE, Status.MISSING)

    def note(self, text: str, status: Status = Status.MARKED, *, doubt: str | None = None) -> None:
        """Add a note, and put a part in `doubt`. The status only ever becomes more serious."""
        self.status = max(self.status, status, key=lambda one: one.severity)
        if doubt and doubt not in self.doubts:
            self.doubts.append(doubt)
        if text not in self.notes:
            self.notes.append(text)
