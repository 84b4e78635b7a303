"""Mark one notebook, so that no repair lowers its mark and only the assigned case counts."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from grader.checks.cases import CaseChoice
from grader.judging.notebook_run import Checks, NotebookRun, RunOptions
from grader.notebook.cells import Cell
from grader.notebook.repair import repair, unrepaired
from grader.notebook.source import chosen_case
from grader.notebook.steps import Step
from grader.notebook.template import Template
from grader.sandbox.session import WorkerSession
from grader.standing.status import Status, Verdict

NewSession = Callable[[], AbstractContextManager[WorkerSession]]


@dataclass(frozen=True)
class Judge:
    """The checks, settings and seed that are shared by all the submissions of a run."""

    checks: Checks
    options: RunOptions
    seed: int

    def mark(
        self,
        template: Template,
        cells: list[Cell],
        sessions: NewSession,
        assigned: CaseChoice | None,
    ) -> tuple[Verdict, list[Step]]:
        """The verdict, and the steps with their outputs.

        `assigned` is None for one's own notebook, which is checked on the case that CASE names.
        """
        written, case = chosen_case(cells), assigned or CaseChoice(chosen_case(cells))
        has_cases = any(self.checks[call][0].deal for call in template.check_calls)
        if has_cases and assigned and assigned.name is None:
            verdict, steps = Verdict(), repair(template, cells)[0]
            problem = "the list of cases gives this student none"
        else:
            verdict, steps = self._best_run(template, cells, sessions, case)
            problem = f"it was marked on the assigned case, {case.name}"
        if has_cases and assigned and (written is None or written != assigned.name):
            for test in (cell for cell in template.cells if cell.is_test):
                verdict.note(f"CASE is {written!r:.40}, but {problem}.", doubt=test.name)
        elif has_cases and not isinstance(written, int):
            verdict.note(f"CASE is {written!r:.40}. Hand in the case that you were assigned.")
        return verdict, steps

    def _best_run(
        self, template: Template, cells: list[Cell], sessions: NewSession, case: CaseChoice
    ) -> tuple[Verdict, list[Step]]:
        """If a repaired notebook loses points, it is also run as Run All would run it."""
        steps, repairs = repair(template, cells)

        def run(steps: list[Step], notes: list[str], *, lenient: bool) -> NotebookRun:
            with sessions() as session:
                settings = self.checks, self.options, self.seed
                one = NotebookRun(template, steps, session, *settings, case, lenient)
                for note in notes:
                    one.verdict.note(note, Status.REPAIRED)
                one.run_all()
            return one

        first, plain_steps = run(steps, repairs, lenient=True), unrepaired(steps)
        ours = {c.name: first.verdict.scores[c.name] or 0.0 for c in template.cells if c.is_test}
        is_rearranged = _code(plain_steps) != _code(steps)
        has_lost = any(ours[cell.name] != cell.points for cell in template.cells if cell.is_test)
        if not (has_lost and (first.went_on or is_rearranged)):
            return first.verdict, steps
        second = run(plain_steps, [], lenient=False).verdict
        plain = {name: second.scores.get(name) or 0.0 for name in ours}
        higher = [name for name in ours if plain[name] > ours[name]]
        # Where cells were put back or moved, the higher mark may be the wrong one.
        is_whole = not repairs and len(plain_steps) == len(steps)
        if higher and is_whole and all(plain[name] >= ours[name] for name in ours):
            return second, plain_steps
        for name in higher:
            note = f"{name} gets {ours[name]:g} as repaired, but {plain[name]:g} as handed in."
            first.verdict.note(note, doubt=name)
        return first.verdict, steps


def _code(steps: list[Step]) -> list[str]:
    """What is run, apart from any test that the submission lacked."""
    run = [step for step in steps if step.is_code and step.run]
    return [step.cell.source for step in run if step.number or not step.cell.is_test]
