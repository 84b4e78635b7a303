"""The one place that decides a submission's status, and whether its total may be used."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from grader.notebook.cells import Unreadable, read_cells
from grader.notebook.finding import is_notebook, list_files
from grader.standing.digests import folder_digest
from grader.standing.gradebook import GradedCell, read_submissions
from grader.standing.layout import CourseLayout
from grader.standing.released import ReleasedLab
from grader.standing.staleness import why_stale
from grader.standing.status import Status, Verdict
from grader.standing.submitted import SubmittedNotebook

_FOLDER_GONE = "Its folder of submitted files is gone. Put that back, and its marks count again."


@dataclass
class Standing:
    """Where one submission stands. `notes` explain the status, and say what to do about it.

    `points` has the valid marks by part, and `total` is their sum less `penalty`; while parts wait
    for their first hand mark, it is the total so far.
    """

    status: Status
    notes: list[str] = field(default_factory=list)
    points: dict[str, float] = field(default_factory=dict)
    total: float | None = None
    penalty: float = 0.0
    mistakes: dict[str, list[str]] = field(default_factory=dict)
    earlier_answers: dict[str, str] = field(default_factory=dict)  # What held marks were given for.

    @property
    def final_total(self) -> float | None:
        """The number that may go to a sheet or to the student."""
        return self.total if self.status.is_final else None

    @property
    def needs_person(self) -> bool:
        return not self.status.is_final


class Standings:
    """The standings of one lab's submissions, from the current state of the gradebook."""

    def __init__(self, layout: CourseLayout, connection: Connection, lab: str) -> None:
        self.lab = ReleasedLab(layout, connection, lab)
        self.rows = read_submissions(connection, self.lab.id)
        self.parts: dict[str, float] = {
            self.lab.labels[part.id]: part.max_points
            for notebook in self.lab.notebooks
            for part in notebook.parts
        }
        self.submitters: set[str] = {*layout.submitters(lab), *self.rows}

    def notebooks(self, student: str) -> list[SubmittedNotebook]:
        rows = self.rows.get(student, {})
        return [SubmittedNotebook.read(self.lab, one, student, rows) for one in self.lab.notebooks]

    def of(self, student: str) -> Standing:
        lab = self.lab
        folder = lab.layout.path("submitted", student, lab.name)
        if not folder.is_dir():
            return Standing(Status.MISSING, [_FOLDER_GONE] if student in self.rows else [])
        notebooks, command = self.notebooks(student), f"nbgrader autograde {lab.name}"
        if not any(one.is_ours or one.marked.is_file() for one in notebooks):
            # Plain nbgrader leaves nothing behind when it fails, so look at the files.
            files = list(filter(is_notebook, list_files(folder, lab.layout.ignore)))
            if not files:
                note = f"It holds no notebook. To mark it by hand, run `{command}` first."
                return Standing(Status.MISSING, [note])
            try:
                for path in files if student in self.rows else []:
                    read_cells(path)
            except Unreadable as error:
                return Standing(Status.UNREADABLE, [str(error)])
            return Standing(Status.NOT_MARKED, [f"Run `{command}`."])
        submission = folder_digest(folder)
        for one in notebooks:
            if (reason := why_stale(lab, one, submission)) and not _is_unanswered(one):
                command += "" if one.is_ours else " --force"
                return Standing(Status.NOT_MARKED, [f"{reason} Run `{command}`."])
        return decide(notebooks, lab.labels)


def _is_unanswered(one: SubmittedNotebook) -> bool:
    """Plain nbgrader gives 0 for one absent notebook among several, and writes no file for it."""
    if one.is_ours or not one.row.id or one.marked.is_file():
        return False
    is_absent = not (one.folder / one.marked.name).exists()
    return is_absent and all(grade.automatic == 0 for grade in one.row.grades.values())


def decide(notebooks: list[SubmittedNotebook], labels: dict[str, str]) -> Standing:
    """The standing of a submission whose marking is up to date. `labels` names its parts."""

    def names(parts: list[GradedCell]) -> str:
        return ", ".join(labels[part.id] for part in parts)

    verdict = _combined(notebooks)
    standing = Standing(verdict.status, verdict.notes, mistakes=verdict.mistakes)
    notes, is_held, unmarked = standing.notes, False, []
    for one in notebooks:
        # A notebook that could not be read has no automatic marks to doubt.
        blank = [] if one.record.verdict.was_read else one.unmarked()
        held, doubted = one.held(), [part for part in one.doubted() if part not in blank]
        notes += filter(None, [one.record.earlier_work, *(_why_held(one, part) for part in held)])
        if not blank and not all(map(one.is_above_maximum, held)):
            notes.append("In Formgrader, press Resolve to confirm, or enter another mark.")
        if doubted:
            notes.append(
                f"Check these in Formgrader: {names(doubted)}. Enter a mark for each, or lift the "
                "flag with Ctrl+Shift+F to accept the automatic marks."
            )
        if flagged_by_person := one.row.flagged and not one.record.raised_flag:
            notes.append("It is flagged in Formgrader; Ctrl+Shift+F there lifts the flag.")
        is_held |= bool(held or doubted or flagged_by_person)
        unmarked += [part for part in one.unmarked() if part not in doubted]
        standing.penalty += one.row.penalty or 0.0
        for part, grade in one.grades.items():
            if grade.points is not None and part not in held + doubted:
                standing.points[labels[part.id]] = grade.points
            if (hold := one.hold(part)) and hold.earlier_answer:
                standing.earlier_answers[labels[part.id]] = hold.earlier_answer
    if standing.penalty:
        notes.append(f"A late penalty of {round(standing.penalty, 2):g} is taken off.")

    is_by_hand = any(grade.is_by_hand for one in notebooks for grade in one.grades.values())
    what_is_left = f"Mark these in Formgrader: {names(unmarked)}."
    if not verdict.was_read and (unmarked or not is_by_hand):
        what_is_left = (
            f"It is partly marked by hand. {what_is_left}"
            if is_by_hand and standing.points
            else "Fix its files and mark again, or mark each part in Formgrader."
        )
    elif is_held:
        standing.status = Status.HELD
    else:
        standing.total = max(0.0, sum(standing.points.values()) - standing.penalty)
        if unmarked or not verdict.was_read:
            standing.status = Status.NEEDS_MANUAL_MARKS if unmarked else Status.MARKED_BY_HAND
    notes += [what_is_left] if unmarked else []
    return standing


def _combined(notebooks: list[SubmittedNotebook]) -> Verdict:
    """The status, notes and mistakes of a whole submission."""
    verdicts = {one.notebook.name: one.record.verdict for one in notebooks}
    whole, is_any_present = Verdict(), any(v.status != Status.MISSING for v in verdicts.values())
    for name, verdict in verdicts.items():
        # nbgrader counts one absent notebook among several as unanswered.
        if not (verdict.status == Status.MISSING and is_any_present):
            whole.status = max(whole.status, verdict.status, key=lambda one: one.severity)
        whole.notes += [f"{name}: {note}" if len(verdicts) > 1 else note for note in verdict.notes]
        whole.mistakes |= verdict.mistakes
    return whole


def _why_held(one: SubmittedNotebook, part: GradedCell) -> str:
    grade, hold = one.grades[part], one.hold(part)
    given = [] if grade.manual is None else [f"{grade.manual:g}"]
    given += [f"{grade.extra_credit:g} extra credit"] if grade.extra_credit else []
    reason = hold.reason if hold else f"the part is worth {part.max_points:g}"
    cure = " Enter a new mark in Formgrader." if one.is_above_maximum(part) else ""
    return f"{part.name}: {' and '.join(given)} was given by hand, but {reason}.{cure}"
