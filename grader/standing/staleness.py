"""Whether a marking still describes the submitted files and the released lab."""

from pathlib import Path

from grader.notebook.cells import Cell, cells_if_readable
from grader.notebook.finding import is_notebook, list_files
from grader.standing.digests import CLUTTER, digest
from grader.standing.released import ReleasedLab
from grader.standing.submitted import SubmittedNotebook

_RESUBMITTED = "It has changed since marking."
_CHANGES = {
    "points": "The lab's points have changed since marking.",
    "cells": "The lab's notebook has changed since marking.",
    "files": "The lab's files have changed since marking.",
    "seed": "The course's seed has changed since marking.",
}


def why_stale(lab: ReleasedLab, one: SubmittedNotebook, submission: str) -> str:
    """Why the marking is out of date, or an empty string. `submission` is the folder's hash."""
    record = one.record
    if record.saving:
        return "Marking was interrupted, or its record in grading/ is gone."
    if one.is_ours and record.submission != submission:
        return _RESUBMITTED
    if not one.row.id or not one.marked.is_file():
        return "Its marks or its marked notebook are gone." if one.is_ours else "It is new."
    if lab.cases.exists and (case := lab.cases.of(one.student)) != record.case:
        return f"It was marked on case {record.case or 'none'}, but {case or 'none'} is assigned."
    if not record.version:
        return _change_shown_by_output(lab, one) or _gradebook_change(one)
    now = lab.version(one.notebook, record.version.ignore)
    changed = (name for name in _CHANGES if getattr(now, name) != getattr(record.version, name))
    return _CHANGES.get(next(changed, "")) or _gradebook_change(one)


def _gradebook_change(one: SubmittedNotebook) -> str:
    record, row = one.record, one.row
    given = {cell: _rounded(seen.automatic) for cell, seen in record.parts.items()}
    if record.version and given != {cell: _rounded(g.automatic) for cell, g in row.grades.items()}:
        return "The gradebook no longer holds the automatic marks that it was given."
    if any(seen.grade_id not in ("", row.grades[cell].id) for cell, seen in record.parts.items()):
        return "The gradebook dates from another marking."
    if row.penalty is not None and row.penalty not in record.rule_penalties:
        return ""
    no_longer_late = record.rule_penalties and not row.seconds_late
    if no_longer_late or record.lateness not in (None, row.lateness):
        return "Its due date or its marks have changed since the late penalty was worked out."
    return ""


def _rounded(score: float | None) -> float | None:
    """Some databases keep scores in single precision."""
    return score and round(score, 3)


def _change_shown_by_output(lab: ReleasedLab, one: SubmittedNotebook) -> str:
    """Detect a change from the marked notebook and its files, where no version was recorded."""
    marked, released = cells_if_readable(one.marked), one.notebook.cells
    named = {cell.name: cell.grading for cell in marked if cell.name}
    if any(name not in released for name in named):
        return _CHANGES["cells"]
    for name, cell in released.items():
        then, now = named.get(name, {}), cell.grading
        # This grader puts back every graded cell, with its points. Plain nbgrader does not.
        if one.is_ours and then.get("points") != now.get("points"):
            return _CHANGES["points"]
        if then and then.get("checksum") != now["checksum"]:
            return _CHANGES["cells"]
    for file in _other_files(lab, lab.source):
        given, used = lab.source / file, one.marked.parent / file
        if used.is_file() and not _is_copy(used, given):
            # With `exclude_overwriting`, the student's own version was used.
            theirs = _is_copy(used, one.folder / file)
            if not theirs or given.stat().st_mtime > used.stat().st_mtime:
                return _CHANGES["files"]
    return "" if one.is_ours or _shows_submission(lab, one, marked) else _RESUBMITTED


def _shows_submission(lab: ReleasedLab, one: SubmittedNotebook, marked: list[Cell]) -> bool:
    locked = {name for name, cell in one.notebook.cells.items() if cell.is_locked}
    handed_in = cells_if_readable(one.folder / one.marked.name)
    names = [cell.name for cell in handed_in]
    once = {name for name in names if name in one.notebook.cells and names.count(name) == 1}
    if [name for name in names if name in once] != [c.name for c in marked if c.name in once]:
        return False

    # nbgrader overwrites the locked cells, and may add those that are missing. A second copy of a
    # cell loses its id, so each side is compared with all of the other.
    stubs = {n: cell.source for n, cell in one.notebook.cells.items() if n not in names}
    kept = [c for c in marked if c.name not in stubs or not c.source.endswith(stubs[c.name])]
    same_cells = all(
        {cell.source for cell in side if cell.name not in locked} <= {cell.source for cell in other}
        for side, other in [(kept, handed_in), (handed_in, marked)]
    )
    return same_cells and all(
        (lab.source / name).is_file() or _is_copy(one.marked.parent / name, one.folder / name)
        for name in _other_files(lab, one.folder)
    )


def _other_files(lab: ReleasedLab, folder: Path) -> list[Path]:
    files = list_files(folder, [*lab.layout.ignore, *CLUTTER, ".*"])
    return [path.relative_to(folder) for path in files if not is_notebook(path)]


def _is_copy(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and digest(one) == digest(other)
