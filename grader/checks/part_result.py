"""Run one part's check, so that a mistake in an earlier part costs nothing a second time."""

import textwrap
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from grader.calls.messages import CallOptions, StandIns
from grader.calls.slips import MOST_REPAIRS
from grader.checks.cases import CaseChoice, load_case
from grader.checks.exam import Ask, Exam, Forbidden, Mistake
from grader.checks.lab import Lab, Part
from grader.sandbox.limits import Stopped

_FORM_ONLY = "Only the form is checked here. Your instructor alone can tell if the answer is right."
_STOPS = {"cpu": "does not finish", "wall": "does not finish", "memory": "runs out of memory"}
# An answer that would be right but for one of these slips earns this share.
_SLIP_SHARE = 0.7
_SLIPS = {
    "no return": "The function ends without `return`, so it gives None. Return its result.",
    "arguments swapped": "Two arguments are in the wrong order. `help(...)` shows the right one.",
    "array of whole numbers": "An array made like one of whole numbers stores 0.55 as 0. "
    "Start from `np.zeros(len(...))`, or pass `dtype=float`.",
    "settings not copied": "That makes a model with the default settings. `clone(model)` keeps "
    "those that it was given.",
}


@dataclass(frozen=True)
class PartResult:
    """How one part went. `share` is the fraction of its points earned."""

    share: float
    outcomes: list[tuple[str, Mistake | None]]
    used_solutions: bool = False
    stopped: Stopped | None = None
    check_failure: str = ""
    form_only: bool = False  # On a real case at home, where the truth is not to be had.

    @property
    def mistakes(self) -> list[str]:
        return list(dict.fromkeys(mistake.name for _, mistake in self.outcomes if mistake))

    def score(self, points: float) -> float:
        return float(points) if self.share == 1 else round(self.share * points, 2)

    def feedback(self, points: float) -> str:
        lines = [_FORM_ONLY if self.form_only else f"{self.score(points):g} of {points:g} points"]
        explained = set()
        for title, mistake in self.outcomes:
            if mistake is None:
                lines.append(f"  ✓ {title}")
                continue
            lines.append(f"  ✗ {title}: {mistake.name}" if title else f"  ✗ {mistake.name}")
            if mistake.name not in explained:
                lines += map(_indent, mistake.advice.splitlines())
            explained.add(mistake.name)
        if self.used_solutions:
            lines.append("Marked with correct earlier parts in place of yours. Do fix those too.")
        return "\n".join(lines)


def _indent(paragraph: str) -> str:
    return textwrap.fill(paragraph, 92, initial_indent=" " * 6, subsequent_indent=" " * 6)


def check_part(
    lab: Lab,
    part: Part,
    ask: Ask,
    seed: int,
    folder: Path,
    earlier: Mapping[str, PartResult],
    case: CaseChoice,
) -> PartResult:
    """The better of two marks: with the student's own earlier parts, and with correct ones.

    `earlier` holds the marks known so far. They only spare waiting twice for one endless loop.
    """
    known = [earlier[other.id] for other in lab.before(part) if other.id in earlier]
    solutions = lab.earlier_solutions(part)
    attempts = [None] if solutions is None else [None, solutions]
    if any(mark.stopped for mark in known):
        attempts.reverse()
    marks: list[PartResult] = []
    for stand_ins in attempts:
        mark = _attempt(lab, part, ask, seed, folder, stand_ins, case)
        marks.append(replace(mark, used_solutions=stand_ins is not None))
        if mark.share == 1 or (mark.stopped and all(other.share == 1 for other in known)):
            break
    # On a tie, the attempt with correct earlier parts names this part's own mistakes.
    best = max(marks, key=lambda mark: (mark.share, mark.used_solutions))
    is_worth_repairing = best.share < 0.5 and "not attempted" not in best.mistakes
    is_worth_repairing &= not lab.deal and not any(mark.stopped for mark in marks)
    if is_worth_repairing and (slip := _find_slip(lab, part, ask, seed, folder, case)):
        return PartResult(_SLIP_SHARE, [("right but for one slip", slip)])
    return (
        replace(best, used_solutions=False) if len(marks) > len({m.share for m in marks}) else best
    )


def _find_slip(
    lab: Lab, part: Part, ask: Ask, seed: int, folder: Path, case: CaseChoice
) -> Mistake | None:
    """The slip of form whose repair earns full marks, if there is one."""
    try:
        listed = Exam(np.random.default_rng(seed), folder, part.function, ask, {"repair": "list"})
        repairs = [(slip, f"{_SLIPS[slip]}\nSee: {line[:200]}") for slip, line in listed.read()]
    except (Mistake, Forbidden, Stopped, KeyError, TypeError, ValueError):
        return None  # The list comes from the student's side, and may be anything.
    for number, (slip, advice) in enumerate(repairs[:MOST_REPAIRS]):
        mark = _attempt(lab, part, ask, seed, folder, lab.earlier_solutions(part), case, number)
        if mark.share == 1:
            return Mistake(slip, advice)
        if mark.stopped:
            break
    return None


def _attempt(
    lab: Lab,
    part: Part,
    ask: Ask,
    seed: int,
    folder: Path,
    stand_ins: StandIns | None,
    case: CaseChoice,
    repair: int | None = None,
) -> PartResult:
    rng = np.random.default_rng([seed, zlib.crc32(part.id.encode())])
    options: CallOptions = {"stand_ins": stand_ins, "forbids": list(part.forbids), "repair": repair}
    exam = Exam(rng, folder, part.function, ask, options)
    stopped, failure = None, ""
    try:
        exam.case = load_case(lab.deal, case, folder) if lab.deal else None
        part.check(exam)
    except Mistake as mistake:
        exam.outcomes.append(("", mistake))
    except Forbidden as used:
        advice = f"Your code runs {used}. In this part you write the calculation yourself."
        return PartResult(0.0, [("", Mistake("uses a forbidden ready-made function", advice))])
    except Stopped as stop:
        stopped = stop
        name = _STOPS.get(stop.cause, "crashes Python")
        exam.outcomes.append(("", Mistake(name, f"{part.function} {stop}.")))
    except ChildProcessError:
        raise
    except Exception as error:
        # Either the result is very odd or the check has a bug: a person must say which.
        failure = f"{type(error).__name__}: {error}"[:300]
        exam.outcomes.append(("", Mistake("the check could not judge this result", failure)))
    form_only = exam.case is not None and exam.case.truth is None
    share = min(1.0, round(exam.earned / part.points, 9))
    return PartResult(
        share, exam.outcomes, stopped=stopped, check_failure=failure, form_only=form_only
    )
