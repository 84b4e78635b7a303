"""The course folder during a run: what is due to be marked, and where results are saved."""

import logging
import os
import shutil
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties
from nbgrader.utils import parse_utc
from sqlalchemy import Connection

from grader.checks.cases import CASES_FILE, count_cases
from grader.judging.assignment import Assignment
from grader.notebook.finding import list_files
from grader.patches import replaced
from grader.standing import Standings, gradebook
from grader.standing.digests import folder_digest
from grader.standing.records import Record, write_record
from grader.standing.revision import LateRule, revise
from grader.standing.staleness import why_stale
from grader.standing.status import Verdict
from grader.standing.submitted import SubmittedNotebook

_WARNINGS_ONLY = logging.Logger("grader", logging.WARNING)


def _late_rule(converter: Any) -> LateRule | None:
    """The course's rule for late work, as nbgrader's configuration sets it."""
    settings = AssignLatePenalties(parent=converter)
    settings.init_plugin()
    plugin = settings.plugin_inst
    plugin.log = _WARNINGS_ONLY

    def penalties(student: str, row: gradebook.SubmittedRow) -> list[float]:
        if not row.seconds_late:
            return []
        penalty = plugin.late_submission_penalty(student, row.score, row.seconds_late)
        return [] if penalty is None else [float(min(max(penalty, 0), row.score))]

    is_off = type(plugin) is LateSubmissionPlugin and plugin.penalty_method == "none"
    return None if is_off else penalties


class Store:
    """`converter` is nbgrader's own, and holds the options of this run."""

    def __init__(self, converter: Any, connection: Connection, assignment: Assignment) -> None:
        self._converter, self._connection, self.assignment = converter, connection, assignment
        self.log: logging.Logger = converter.log
        self.lab = lab = assignment.lab
        self._versions = {one.name: lab.version(one, lab.layout.ignore) for one in lab.notebooks}
        self._late_rule = _late_rule(converter)

    def standings(self) -> Standings:
        return Standings(self.lab.layout, self._connection, self.lab.name)

    def require_cases(self) -> None:
        """In a lab with cases, raise unless their truths and the list of students are in place."""
        lab = self.lab
        if (lab.source / CASES_FILE).is_file():
            count = count_cases(lab.source)
            if not lab.cases.exists:
                raise ValueError(f"No student has a case yet. Run `calcourse cases {lab.name}`.")
            lab.cases.require_within(count)

    def due(self, folders: dict[str, Path]) -> dict[str, Path]:
        """The submissions to mark. For the others, clear any flags that a marker has resolved."""
        class_rows, due = gradebook.read_submissions(self._connection, self.lab.id), {}
        for student, folder in folders.items():
            notebooks = self._notebooks(student, class_rows.get(student, {}))
            if not self._converter.force and all(map(self._is_current, notebooks)):
                for one in notebooks:
                    self._lower_flags(one)
                continue
            due[student] = folder
            for one in notebooks:
                # If this forced run is interrupted, a run without --force will mark the rest.
                if one.is_ours and self._converter.force:
                    write_record(one.record_path, replace(one.record, setup=""))
        return due

    def _notebooks(
        self, student: str, rows: dict[str, gradebook.SubmittedRow]
    ) -> list[SubmittedNotebook]:
        wanted = {template.name for template in self.assignment.wanted}
        notebooks = [notebook for notebook in self.lab.notebooks if notebook.name in wanted]
        return [SubmittedNotebook.read(self.lab, one, student, rows) for one in notebooks]

    def _is_current(self, one: SubmittedNotebook) -> bool:
        rule, record = self._late_rule, one.record
        late = (rule(one.student, one.row), one.row.lateness) if rule else ([], None)
        return (
            record.setup == self.assignment.setup
            and not why_stale(self.lab, one, folder_digest(one.folder))
            and (record.rule_penalties, record.lateness) == late
        )

    def _lower_flags(self, one: SubmittedNotebook) -> None:
        before, is_done = deepcopy(one.row), one.record.raised_flag and not one.deserves_flag()
        one.highlight()
        one.row.flagged &= not is_done
        if one.row != before:
            gradebook.write_row(self._connection, one.row)
            self._connection.commit()
        if is_done:
            write_record(one.record_path, replace(one.record, raised_flag=False))

    def begin(self, folder: Path) -> str:
        """Run the course's hook on a submission, and return the digest of its files."""
        self._converter.notebooks = sorted(map(str, folder.glob("*.ipynb")))
        self._converter.run_pre_convert_hook()
        return folder_digest(folder)

    def save(self, student: str, digest: str, verdicts: dict[str, Verdict], files: Path) -> None:
        """Replace a submission's marking. It has no mark from the first write until the last."""
        lab, connection, records = self.lab, self._connection, {}
        folder = lab.layout.path("submitted", student, lab.name)
        given = {path.relative_to(lab.source) for path in self.assignment.given}
        try:
            for old in self._notebooks(student, self._enter(student, folder)):
                verdict = verdicts[old.notebook.name]
                records[old.record_path] = record = Record(
                    verdict,
                    submission=digest,
                    version=self._versions[old.notebook.name],
                    case=lab.cases.of(student),
                    setup=self.assignment.setup,
                )
                marked, rule = files / old.marked.name, self._late_rule
                row, meanwhile = revise(old, record, marked, given, rule, lab.layout.root)
                write_record(old.record_path, meanwhile)
                gradebook.write_row(connection, row)
                gradebook.write_comments(connection, row, verdict.unanswered)
            connection.commit()
        finally:
            connection.rollback()
        self._move_in(files, student, is_whole=len(verdicts) == len(lab.notebooks))
        for path, record in records.items():
            write_record(path, record)
        self._converter.notebooks = sorted(map(str, folder.glob("*.ipynb")))
        self._converter.run_post_convert_hook()

    def _enter(self, student: str, folder: Path) -> dict[str, gradebook.SubmittedRow]:
        """Enter a submission and its time in the gradebook, and return its rows."""
        lab, stamp, create = self.lab, folder / "timestamp.txt", self._converter.create_student
        text = stamp.read_text("utf-8-sig", errors="replace").strip() if stamp.is_file() else ""
        try:
            time = parse_utc(text) if text else None
        except ValueError:
            raise ValueError(f"{stamp} holds no time. Correct or delete it.") from None
        gradebook.enter_submission(self._connection, lab.id, student, time, create=create)
        return gradebook.read_submissions(self._connection, lab.id, student)[student]

    def _move_in(self, files: Path, student: str, *, is_whole: bool) -> None:
        output = self.lab.layout.path("autograded", student, self.lab.name)
        if is_whole and output.exists():
            shutil.rmtree(output)
        for path in list_files(files, []):
            target = output / path.relative_to(files)
            target.parent.mkdir(parents=True, exist_ok=True)
            # A move between disks is not atomic, so the file gets its name only once it is whole.
            os.replace(shutil.move(path, output / ".arriving"), target)
        with replaced(self._converter, log=_WARNINGS_ONLY):
            self._converter.set_permissions(self.lab.name, student)
