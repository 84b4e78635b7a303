"""A graded cell's check, run in the notebook's own process."""

import os
import secrets
import signal
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from grader.calls import JUDGED_OUTSIDE
from grader.calls.messages import RUN_ABOVE, Call, Reply
from grader.checks import cases
from grader.checks.exam import Ask, Mistake
from grader.checks.kernel_state import failed_definition, names_not_yet_run
from grader.checks.lab import find_part, load_lab
from grader.checks.part_result import Examiner, PartResult
from grader.checks.seed import seed_above
from grader.notebook.cells import Cell, Unreadable, read_cells
from grader.notebook.source import check_call
from grader.sandbox.limits import Limits

_VALIDATED_FORM = (
    "This is a notice, not a mistake. On your own case, Validate checks only the form of each\n"
    "answer, and any problem with it is listed above. Only your instructor can mark the answers."
)
_opened: dict[str, int | str] = {}  # The case that each lab last loaded.


class CheckFailed(Exception):
    """Ends a cell with a message that IPython shows without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


def check(lab: str, part: str, *, points: float | None = None) -> float | None:
    """Check one part on fresh random inputs, print the feedback and return the points earned.

    Parameters
    ----------
    lab : str
        The name of an installed lab, or of a `.py` file beside the notebook.
    part : str
        The part's id in that lab.
    points : float, optional
        What the part is worth where the notebook's own file cannot be read, as in Colab.
        Otherwise the graded cell's points count.
    """
    if JUDGED_OUTSIDE in os.environ:
        return None
    result, worth = _run(lab, part, sys._getframe(1).f_globals, points)
    if os.environ.get("NBGRADER_EXECUTION") == "validate":  # Validate shows only errors.
        if result.mistakes:
            raise CheckFailed(result.feedback(worth))
        if result.form_only and part == list(load_lab(lab, Path.cwd()).parts)[-1]:
            raise CheckFailed(_VALIDATED_FORM)
    print(result.feedback(worth))
    return None if result.form_only else result.score(worth)


def total(lab: str) -> None:
    """Check every part once more, and print the points of each and their sum.

    It is for the student alone, and does nothing while a notebook is marked or validated.

    Parameters
    ----------
    lab : str
        As for `check`.
    """
    if JUDGED_OUTSIDE in os.environ or "NBGRADER_EXECUTION" in os.environ:
        return
    namespace, parts = sys._getframe(1).f_globals, load_lab(lab, Path.cwd()).parts
    width = max(map(len, parts))
    earned = most = 0.0
    skipped = {part.function for part in parts.values()} - namespace.keys()
    if len(skipped) == len(parts):
        raise CheckFailed(RUN_ABOVE)
    for part in parts.values():
        result, worth = _run(lab, part.id, namespace, skipped=skipped)
        points = "only the form was checked"
        if not result.form_only:
            earned, most = earned + result.score(worth), most + worth
            points = f"{result.score(worth):>4g} of {worth:g}"
        print(f"{part.id:{width}}  {points}  {'; '.join(result.mistakes)}".rstrip())
    if most:
        print(f"Total: {round(earned, 2):g} of {most:g} points")


def _run(
    lab: str,
    part: str,
    namespace: dict[str, Any],
    points: float | None = None,
    skipped: Collection[str] = (),
) -> tuple[PartResult, float]:
    """A part's result, and what it is worth. The `skipped` answers need not have been run."""
    from grader.calls.responder import Responder  # Keeps pandas out of `import grader`.

    folder, run_by = Path.cwd(), os.environ.get("NBGRADER_EXECUTION")
    checks, tested = find_part(lab, part, folder)
    cells, graded = _cells_above(lab, part)
    if not run_by:
        if problem := failed_definition(tested.function, namespace):
            raise CheckFailed(problem)
        if checks.deal and "CASE" not in namespace:
            raise CheckFailed(RUN_ABOVE)
        if checks.deal and _opened.get(lab, namespace["CASE"]) != namespace["CASE"]:
            raise CheckFailed("CASE has changed. Restart the kernel, and start from the top.")
    seed = (seed_above(folder) if run_by == "autograde" else None) or secrets.randbits(128)
    case = cases.CaseChoice(namespace.get("CASE"), with_truth=run_by == "autograde")
    respond, undefined = Responder(namespace), set[str]()

    def ask(request: Call) -> Reply:
        reply = _ask_in_time(respond, request)
        undefined.update(one.undefined for one in reply.failures if one.undefined not in skipped)
        return reply

    try:
        result = Examiner(ask, seed, folder, case).check(checks, tested, {})
    except KeyboardInterrupt as interrupt:
        raise CheckFailed(f"The check was interrupted {interrupt}".strip()) from None
    if not run_by and undefined & names_not_yet_run([*cells, *checks.given_cells], namespace):
        raise CheckFailed(RUN_ABOVE)
    stated = graded.points if graded else None
    return result, next(worth for worth in (stated, points, tested.points) if worth is not None)


def open_case(lab: str, case: int | str) -> dict[str, Any]:
    """The arrays that a student is given for their case, by name.

    Parameters
    ----------
    lab : str
        As for `check`.
    case : int or str
        A number in the course's file of cases, or a practice case such as "practice 1".
    """
    if JUDGED_OUTSIDE in os.environ and Path(cases.ASSIGNED_CASE_FILE).is_file():
        case = int(Path(cases.ASSIGNED_CASE_FILE).read_text())
    _opened[lab] = case
    if not cases.is_practice(case):
        try:
            given = cases.real_case(case, Path.cwd()).given
        except Mistake as mistake:
            raise CheckFailed(mistake.advice) from None
        print(f"This is case {case}. Make sure that it is the number that you were given.")
        return given
    if (deal := load_lab(lab, Path.cwd()).deal) is None:
        raise ValueError(f"The lab {lab} has no cases.")
    if Path(cases.CASES_FILE).is_file():
        print("This is a practice case. Set CASE to your own number before you hand in.")
    return cases.practice_case(deal, str(case)).given


def _cells_above(lab: str, part: str) -> tuple[list[Cell], Cell | None]:
    """The saved cells above a part's graded cell, and that cell.

    They come from the open notebook, or else from the newest notebook that has the graded cell.
    """
    is_open = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    paths = [path for path in Path.cwd().glob("*.ipynb") if path.is_file()]
    for path in sorted(paths, key=lambda p: (p.name == is_open, p.stat().st_mtime), reverse=True):
        with suppress(Unreadable, OSError):
            for place, cell in enumerate(cells := read_cells(path)):
                if cell.is_test and check_call(cell.source) == (lab, part):
                    return cells[:place], cell
    return [], None


def _ask_in_time(respond: Ask, request: Call) -> Reply:
    """Stop a call after as much CPU time as `autograde` allows by default."""
    answered, timed_out = threading.Event(), threading.Event()
    limits = Limits()
    deadline = time.process_time() + limits.call_seconds

    def watch() -> None:
        while not answered.wait(0.2):
            if time.process_time() > deadline:
                timed_out.set()
                signal.raise_signal(signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()
    try:
        reply = respond(request)
    finally:
        answered.set()
    where = next((failure.where for failure in reply.failures), "")
    if timed_out.is_set():
        raise limits.stop("cpu", limits.call_seconds, where)
    if any(failure.error == "KeyboardInterrupt" for failure in reply.failures):
        raise KeyboardInterrupt(where)
    return reply
