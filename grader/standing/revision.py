"""Merge a new automatic marking with the hand marks, flags and penalties of the last one."""

import os
import shutil
from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import replace
from glob import escape
from pathlib import Path
from uuid import uuid4

from grader.standing.digests import digest, folder_digest
from grader.standing.gradebook import SubmittedRow
from grader.standing.hand_marks import hold_for, is_same_answer, read_marked_answers
from grader.standing.records import MarkedAnswer, Record
from grader.standing.submitted import SubmittedNotebook

# A course's rule for late work. It gives the penalty for a student's row, or an empty list.
LateRule = Callable[[str, SubmittedRow], list[float]]


def revise(
    old: SubmittedNotebook,
    record: Record,
    marked: Path,
    given: Collection[Path],
    late_rule: LateRule | None,
    root: Path,
) -> tuple[SubmittedRow, Record]:
    """Complete the `record` of the newly `marked` notebook, in the course at `root`.

    Returns the new row for the gradebook, and the record to keep while both are being saved.
    `given` names the instructor's files.
    """
    old = replace(old, record=_recall(old, record, given, late_rule))
    before, row = old.record, deepcopy(old.row)
    new = SubmittedNotebook(old.notebook, row, record)
    record.output_digests = [digest(marked)]
    record.parts = read_marked_answers(old.notebook.parts, marked, record, given)
    unchanged = _unchanged(before, record)
    for part, grade in new.grades.items():
        if hold := hold_for(part, old, record.parts[part.id]):
            record.holds[part.id] = hold
        if part.id not in unchanged or (part.id in before.holds and not hold):
            grade.id = uuid4().hex
        record.parts[part.id] = replace(record.parts[part.id], grade_id=grade.id)
        grade.automatic = record.parts[part.id].automatic
    if late_rule:
        record.rule_penalties, record.lateness = late_rule(old.student, row), row.lateness
    if row.penalty is None or row.penalty in before.rule_penalties:
        row.penalty = next(iter(record.rule_penalties), None)
    if not record.verdict.was_read:
        record.earlier_work = before.earlier_work or _keep_earlier_work(old, root)
    _set_flags(old, new, is_unchanged=len(unchanged) == len(record.parts))
    # If saving is interrupted, Formgrader may show either marking. This record is valid for both.
    while_saving = Record(
        output_digests=[digest(path) for path in (old.marked, marked) if path.is_file()],
        saving=True,
        parts=unchanged,
        holds={part.id: hold for part in old.grades if (hold := old.hold(part))},
        raised_flag=before.raised_flag or record.raised_flag,
        rule_penalties=before.rule_penalties + record.rule_penalties,
        earlier_work=record.earlier_work or before.earlier_work,
    )
    return row, while_saving


def _recall(
    old: SubmittedNotebook, new: Record, given: Collection[Path], late_rule: LateRule | None
) -> Record:
    """What is known of the marking that the gradebook's hand marks were given under."""
    before, grades = deepcopy(old.record), old.row.grades
    if not old.is_ours and late_rule and old.row.penalty is not None:
        # After plain nbgrader, any penalty came from the rule. If our record is lost instead, the
        # penalty may have been set by hand, so the rule is applied again to compare.
        by_rule = late_rule(old.student, old.row) if before.saving else [old.row.penalty]
        before.rule_penalties = by_rule
    if not (before.version or before.saving):  # Format 1 and plain nbgrader stored no answers.
        before.verdict.scores = {part.name: grade.automatic for part, grade in old.grades.items()}
        before.parts = read_marked_answers(old.notebook.parts, old.marked, before, given)
    # With other data files or another case, the same submission may give other outputs.
    files = [record.version and record.version.files for record in (before, new)]
    is_other_data = bool(before.version) and (files[0], before.case) != (files[1], new.case)
    before.parts = {
        cell: replace(seen, submission="") if is_other_data and seen.answer else seen
        for cell, seen in before.parts.items()
        if cell in grades and seen.grade_id in ("", grades[cell].id)
    }
    return before


def _unchanged(before: Record, after: Record) -> dict[str, MarkedAnswer]:
    """The parts that look the same to a person under both markings."""
    return {
        cell: then
        for cell, then in before.parts.items()
        if (now := after.parts.get(cell))
        and is_same_answer(then, now)
        and (then.max_points, then.automatic) == (now.max_points, now.automatic)
    }


def _set_flags(old: SubmittedNotebook, new: SubmittedNotebook, *, is_unchanged: bool) -> None:
    """Flag the parts that need review, except those that were reviewed and have not changed."""
    is_same_doubt = is_unchanged and old.record.verdict.doubts == new.record.verdict.doubts
    to_ask = old.doubted() if is_same_doubt else old.notebook.parts
    new.row.flagged = True  # Set for now, because `doubted` lists parts of flagged rows only.
    for part, grade in new.grades.items():
        grade.highlighted = part in to_ask or part.id in new.record.holds
    new.highlight()
    deserves_flag = new.deserves_flag()
    flagged_by_person = old.row.flagged and not old.record.raised_flag
    new.row.flagged = deserves_flag or flagged_by_person
    new.record.raised_flag = deserves_flag and not flagged_by_person


def _keep_earlier_work(old: SubmittedNotebook, root: Path) -> str:
    """Keep the marked notebook that an unreadable one is about to replace, and say where."""
    before = old.record
    if not (before.parts and before.verdict.was_read and old.marked.is_file()) or before.saving:
        return ""
    kept = old.record_path.with_suffix(".earlier.ipynb")
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(old.marked, kept)
    most = sum(seen.max_points for seen in before.parts.values())
    unmarked = sum(old.row.grades[cell].points is None for cell in before.parts)
    so_far = f" with {unmarked} of its parts unmarked" if unmarked else ""
    note = (
        f"An earlier submission had {old.row.score:g} of {most:g} points{so_far}; "
        f"its marked notebook is {os.path.relpath(kept, root)}."
    )
    # `calcourse collect` keeps earlier files beside the new ones.
    for folder in old.folder.parent.glob(f".{escape(old.folder.name)}.*"):
        if folder.is_dir() and folder_digest(folder) == before.submission:
            return f"{note} Its files are in {os.path.relpath(folder, root)}."
    return note
