"""A graded cell's check, run in the notebook's own process."""

import os
import secrets
import sys
from pathlib import Path

from grader.lab import find_part
from grader.seed import seed_above

JUDGED_OUTSIDE = "GRADER_JUDGED_OUTSIDE"


def check(lab: str, part: str, *, points: float | None = None) -> float | None:
    """Check one part on fresh random inputs, print the feedback and return the points earned.

    `lab` names an installed lab, or a `.py` file beside the notebook. Give `points` if the cell
    is worth other than the lab says.
    """
    if JUDGED_OUTSIDE in os.environ:
        return None
    from grader.marking import mark_part
    from grader.responder import Responder

    folder = Path.cwd()
    checks, tested = find_part(lab, part, folder)
    seed = seed_above(folder) if os.environ.get("NBGRADER_EXECUTION") == "autograde" else None
    ask = Responder(sys._getframe(1).f_globals)
    mark = mark_part(checks, tested, ask, seed or secrets.randbits(128), folder, {})
    worth = tested.points if points is None else points
    print(mark.feedback(worth))
    return mark.score(worth)
