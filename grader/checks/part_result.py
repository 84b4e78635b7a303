"""Run one part's check, so that a mistake in an earlier part costs nothing a second time."""

import textwrap
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from grader.calls.messages import CallOptions
from grader.calls.slips import MOST_REPAIRS
from grader.checks.cases import CaseChoice, load_case
from grader.checks.exam import Ask, Exam, Forbidden, Mistake
from grader.checks.lab import Lab, Part
from grader.sandbox.limits import Stopped

_FORM_ONLY = "Only the form is checked here. Your instructor alone can tell if the answer is right."
_STOPS = {"cpu": "does not finish", "wall": "does not finish", "memory": "runs out of memory"}
# An answer that is right apart from one of these careless errors earns this fraction of its points.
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
    form_only: bool = False  # True for an assigned case at home, where its truth is unknown.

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


@dataclass(frozen=True)
class Examiner:
    """Checks the parts of one notebook through `ask`, on inputs that come from `seed`."""

    ask: Ask
    seed: int
    folder: Path
    case: CaseChoice

    def check(
        self, lab: Lab, part: Part, earlier: Mapping[str, PartResult], uses: Collection[str] = ()
    ) -> PartResult:
        """The better of two marks: with the student's own earlier parts, and with correct ones.

        `earlier` holds the marks known so far, and `uses` the names in the answer. They only
        decide which attempt comes first, since the second is skipped if the first earns full marks.
        """
        before = [other for other in lab.before(part) if other.id in earlier]
        known = [earlier[other.id] for other in before]
        attempts = [False, True] if lab.stand_ins[part.id] else [False]
        wrong = {one.function for one in before if earlier[one.id].share < 1}
        if any(one.stopped for one in known) or not wrong.isdisjoint(uses):
            attempts.reverse()
        marks: list[PartResult] = []
        for used_solutions in attempts:
            marks.append(mark := self._attempt(lab, part, used_solutions))
            if mark.share == 1 or (mark.stopped and all(other.share == 1 for other in known)):
                break
        # On a tie, the attempt with correct earlier parts names this part's own mistakes.
        best = max(marks, key=lambda mark: (mark.share, mark.used_solutions))
        may_be_slip = best.share < 0.5 and "not attempted" not in best.mistakes and not lab.deal
        if may_be_slip and not any(m.stopped for m in marks) and (slip := self._slip(lab, part)):
            return PartResult(_SLIP_SHARE, [("right but for one slip", slip)])
        is_tie = len(marks) > len({mark.share for mark in marks})
        return replace(best, used_solutions=False) if is_tie else best

    def _exam(self, part: Part, options: CallOptions) -> Exam:
        import numpy as np  # `import grader` must stay quick.

        rng = np.random.default_rng([self.seed, zlib.crc32(part.id.encode())])
        return Exam(rng, self.folder, part.function, self.ask, options)

    def _slip(self, lab: Lab, part: Part) -> Mistake | None:
        """The careless error whose correction earns full marks, if there is one."""
        try:
            listed = self._exam(part, CallOptions(repair="list")).read()
            slips = [Mistake(slip, f"{_SLIPS[slip]}\nSee: {line[:200]}") for slip, line in listed]
        except (Mistake, Forbidden, Stopped, KeyError, TypeError, ValueError):
            return None  # The list comes from the student's process, so it may be malformed.
        for number, slip in enumerate(slips[:MOST_REPAIRS]):
            mark = self._attempt(lab, part, True, number)
            if mark.share == 1 or mark.stopped:
                return slip if mark.share == 1 else None
        return None

    def _attempt(self, lab: Lab, part: Part, used: bool, repair: int | None = None) -> PartResult:
        """Run the check once. If `used`, the solutions to earlier parts replace the student's."""
        stand_ins, stopped, failure = lab.stand_ins[part.id] if used else None, None, ""
        exam = self._exam(part, {"stand_ins": stand_ins, "forbids": part.forbids, "repair": repair})
        try:
            exam.case = load_case(lab.deal, self.case, self.folder) if lab.deal else None
            part.check(exam)
        except Mistake as mistake:
            exam.outcomes.append(("", mistake))
        except Forbidden as name:
            advice = f"Your code runs {name}. In this part you write the calculation yourself."
            forbidden = Mistake("uses a forbidden ready-made function", advice)
            return PartResult(0.0, [("", forbidden)], used)
        except Stopped as stop:
            stopped, what = stop, _STOPS.get(stop.cause, "crashes Python")
            exam.outcomes.append(("", Mistake(what, f"{part.function} {stop}.")))
        except ChildProcessError:
            raise
        except Exception as error:
            # Either the result is very odd or the check has a bug: a person must say which.
            failure = f"{type(error).__name__}: {error}"[:300]
            exam.outcomes.append(("", Mistake("the check could not judge this result", failure)))
        form_only = exam.case is not None and exam.case.truth is None
        share = min(1.0, round(exam.earned / part.points, 9))
        return PartResult(share, exam.outcomes, used, stopped, failure, form_only)
