"""One student's notebook: its files, gradebook row and record, and the parts that need a person."""

from dataclasses import dataclass
from pathlib import Path

from grader.notebook.cells import MARKED_CELL_ID, cells_if_readable
from grader.standing.digests import digest
from grader.standing.gradebook import GradedCell, GradeRow, NotebookRow, SubmittedRow
from grader.standing.records import Hold, Record, case_written_in, read_record, records_folder
from grader.standing.released import ReleasedLab
from grader.standing.status import WHOLE_NOTEBOOK


@dataclass
class SubmittedNotebook:
    """`is_ours` is False if plain nbgrader marked it. `record` is then inferred from its output."""

    notebook: NotebookRow
    row: SubmittedRow
    record: Record
    is_ours: bool = True
    student: str = ""
    folder: Path = Path()  # The student's files.
    marked: Path = Path()  # The notebook in `autograded`.
    record_path: Path = Path()

    @classmethod
    def read(
        cls, lab: ReleasedLab, notebook: NotebookRow, student: str, rows: dict[str, SubmittedRow]
    ) -> "SubmittedNotebook":
        layout, row = lab.layout, rows.get(notebook.name, SubmittedRow())
        marked = layout.path("autograded", student, lab.name) / f"{notebook.name}.ipynb"
        path = records_folder(layout.root, lab.name) / student / f"{notebook.name}.json"
        record = read_record(layout.root, path)
        is_ours = bool(record and (not marked.is_file() or digest(marked) in record.output_digests))
        if not (record and is_ours):
            record = _without_record(row, marked, record)
        folder = layout.path("submitted", student, lab.name)
        return cls(notebook, row, record, is_ours, student, folder, marked, path)

    @property
    def grades(self) -> dict[GradedCell, GradeRow]:
        return {part: self.row.grades[part.id] for part in self.notebook.parts}

    def hold(self, part: GradedCell) -> Hold | None:
        """The part's hold, unless a person has since pressed Resolve or changed the mark."""
        hold, grade = self.record.holds.get(part.id), self.row.grades[part.id]
        is_same = hold and (hold.score, hold.extra_credit) == (grade.manual, grade.extra_credit)
        return hold if is_same and grade.highlighted else None

    def is_above_maximum(self, part: GradedCell) -> bool:
        return round(self.row.grades[part.id].manual or 0, 3) > round(part.max_points, 3)

    def held(self) -> list[GradedCell]:
        """The parts whose hand mark must be confirmed or replaced."""
        return [part for part in self.grades if self.hold(part) or self.is_above_maximum(part)]

    def unmarked(self) -> list[GradedCell]:
        """The parts with no mark at all."""
        return [part for part, one in self.grades.items() if one.points is None and part.max_points]

    def doubted(self) -> list[GradedCell]:
        """The parts that the grader is unsure of, and that nobody has looked at."""
        grades, doubts = self.grades, self.record.verdict.doubts
        parts = [part for part in grades if part.max_points]
        named = [part for part in parts if part.name in doubts]
        if WHOLE_NOTEBOOK in doubts:
            named = [p for p in parts if p in named or grades[p].automatic != p.max_points] or parts
        # Saving a part in Formgrader settles it, and lifting the flag settles all. Format 1, which
        # has no version, highlighted nothing.
        return [
            part
            for part in (named if self.row.flagged else [])
            if grades[part].manual is None and (grades[part].highlighted or not self.record.version)
        ]

    def deserves_flag(self) -> bool:
        """Whether there is more to do than the hand marking that every submission gets."""
        is_unread = bool(self.unmarked()) and not self.record.verdict.was_read
        return bool(self.held() or self.doubted()) or is_unread

    def highlight(self) -> None:
        """Change the row so that Formgrader asks for exactly the parts that wait."""
        waiting = {*self.held(), *self.doubted()}
        for part, grade in self.grades.items():
            grade.highlighted = part in waiting or grade.points is None


def _without_record(row: SubmittedRow, marked: Path, superseded: Record | None) -> Record:
    if not superseded and any(c.id.startswith(MARKED_CELL_ID) for c in cells_if_readable(marked)):
        return Record(saving=True)  # This grader marked it, but its record is gone.
    # Plain nbgrader highlights every hand mark that is older than its own run.
    reason = "plain nbgrader has marked the notebook again"
    holds = {
        cell: Hold(grade.manual, grade.extra_credit, None, reason)
        for cell, grade in row.grades.items()
        if grade.highlighted and grade.manual is not None
    }
    raised_flag = bool(superseded and superseded.raised_flag)
    return Record(case=case_written_in(marked), holds=holds, raised_flag=raised_flag)
