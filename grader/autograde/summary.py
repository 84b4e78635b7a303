"""What the instructor is told at the end of a run."""

import logging
from collections import Counter
from collections.abc import Collection

from grader.standing import Standings, Status, separate_shared_notes

_MOST_NOTES = 5  # The most that are logged for one student. The marked notebook has them all.


def report(
    log: logging.Logger,
    standings: Standings,
    students: Collection[str],
    marked: Collection[str],
    seconds: float,
) -> None:
    """Log the notes on the submissions just `marked`, the counts, and who needs a person."""
    everyone = {student: standings.of(student) for student in students}
    unfinished = {s for s, one in everyone.items() if one.status == Status.NEEDS_MANUAL_MARKS}
    waiting = [s for s, one in everyone.items() if one.needs_person and s not in unfinished]
    shared, own = separate_shared_notes(
        {  # An unfinished one's last note asks for its hand marks, which are counted below.
            student: one.notes[:-1] if student in unfinished else one.notes
            for student, one in everyone.items()
            if student in marked or student in waiting
        }
    )
    for line in shared:
        log.log(logging.WARNING if waiting else logging.INFO, "%s", _printable(line))
    for student, notes in own.items():
        if len(notes) > _MOST_NOTES:  # The last notes say what to do.
            notes = [*notes[:2], f"({len(notes) - 4} more.)", *notes[-2:]]
        if notes:
            level = logging.WARNING if student in waiting else logging.INFO
            log.log(level, "%s, %s: %s", student, everyone[student].status, _printable(*notes))

    statuses = Counter(everyone[student].status for student in marked)
    counts = [f"{statuses[status]} {status}" for status in Status if statuses[status]]
    if unchanged := len(everyone) - len(marked):
        counts.append(f"{unchanged} unchanged since the last run")
    log.info("%s: %s, in %.1f s.", standings.lab.name, ", ".join(counts) or "none", seconds)
    if unfinished:
        log.info("Left to mark by hand in Formgrader: %d.", len(unfinished))
    if waiting:
        log.warning("These need a person to look: %s.", ", ".join(waiting))
    for warning in standings.lab.unreleased_edits():
        log.warning("%s", warning)


def _printable(*notes: str) -> str:
    """Notes quote students' code, whose control characters must not reach the terminal."""
    return "".join(filter(str.isprintable, " ".join(notes)))
