"""Run a submitted notebook once in a worker, and decide its marks outside that worker."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from grader.calls.messages import Reply, Request
from grader.checks.cases import CaseChoice
from grader.checks.lab import Lab, Part
from grader.checks.part_result import Examiner, PartResult
from grader.judging.environment_failures import EnvironmentFailures
from grader.notebook.cells import Cell
from grader.notebook.outputs import error_output, plain_outputs, result_output, stream_output
from grader.notebook.source import check_call, definitions_only, used_names
from grader.notebook.steps import Step
from grader.notebook.template import Template
from grader.sandbox.limits import MAX_NOTEBOOK_OUTPUT, Limits, Stopped
from grader.sandbox.session import WorkerSession
from grader.standing.status import Status, Verdict

Checks = dict[tuple[str, str], tuple[Lab, Part]]
# nbgrader gives full marks to a test that ends in one of these, though it may well have failed.
_LOOKS_FAILED = re.compile(r"False|np\.False_|nan|-[\d.]*[1-9].*")


@dataclass(frozen=True)
class RunOptions:
    """The settings that can change a mark."""

    limits: Limits = Limits()  # noqa: RUF009
    confine: bool = False
    readable: tuple[str, ...] = ()
    ignored_stderr: str = ""  # nbgrader's IgnorePattern.
    skip_tag: str = "skip-execution"  # Only the instructor's own tags count.


def _errors(step: Step) -> list[str]:
    return [f"{o['ename']}: {o['evalue'][:500]}" for o in step.outputs if "ename" in o]


@dataclass
class NotebookRun:
    """If `lenient`, a student's cell may go on after an error; `went_on` says whether one did."""

    template: Template
    steps: list[Step]
    session: WorkerSession
    checks: Checks
    options: RunOptions
    seed: int
    case: CaseChoice
    lenient: bool
    went_on: bool = False
    verdict: Verdict = field(default_factory=Verdict)
    _results: dict[str, PartResult] = field(default_factory=dict)
    _environment: EnvironmentFailures = field(default_factory=EnvironmentFailures)
    _output_left: int = MAX_NOTEBOOK_OUTPUT

    def run_all(self) -> None:
        for step in self.steps:
            original = step.original
            if original and original.is_test:
                self._test(step, original)
                continue
            self._run(step)
            if original and original.is_answer:
                self.verdict.unanswered += [original.name] if step.is_blank else []
                if original.is_graded:
                    self.verdict.scores[original.name] = 0.0 if step.is_blank else None

    def _run(self, step: Step) -> None:
        skipped = step.original and self.options.skip_tag in step.original.tags
        if skipped or not (step.run and step.is_code and step.cell.source.strip()):
            return
        source, trusted = step.cell.source, step.cell is step.original
        is_test, lenient = trusted and step.cell.is_test, self.lenient and not trusted
        try:
            reply = self.session.run(source, trusted=trusted, is_test=is_test, lenient=lenient)
        except Stopped as stop:
            step.outputs = [error_output("Stopped", f"This cell {stop}.")]
            self._note_stop(step, step.label, stop)
            self.went_on |= lenient and bool(definitions_only(source))
            return
        step.outputs = plain_outputs(reply.value, self.options.ignored_stderr)
        self._environment.observe(step, reply.failures)
        self.went_on |= reply.went_on
        for failure in reply.failures[:1] if reply.went_on else []:
            self._note_repair(f"{step.label} was run past a line that failed ({failure}).")
        if any(failure.error == "SystemExit" for failure in reply.failures):
            self._note_repair(f"{step.label} calls exit(); the later cells were still run.")
        self._output_left -= len(json.dumps(step.outputs))
        if self._output_left < 0 and not is_test:
            step.outputs = []
        if reply.was_cut or self._output_left < 0:
            step.outputs.append(stream_output("\n[The rest of this output was cut.]\n"))
            self._note_repair(f"{step.label} gave too much output; it was cut.")

    def _test(self, step: Step, test: Cell) -> None:
        asked = self.template.answers_to(test)
        answers = [other for other in self.steps if other.original in asked]
        call = check_call(test.source)
        # Any code above the check's call must pass too. In the worker, the call does nothing.
        self._run(step)
        if call and not _errors(step):
            score = self._score_check(step, test, answers, *self.checks[call])
        else:
            score = self._score_asserts(step, test)
        self.verdict.scores[test.name] = score
        if score is None or score == test.points:
            return
        lost = f"{test.name} lost points"
        if cause := self._environment.behind(step, answers):
            self.verdict.note(f"{lost}, perhaps only on this machine: {cause}.", doubt=test.name)
        for later in (answer.later_version.label for answer in answers if answer.later_version):
            self.verdict.note(f"{lost}, and {later} is a later answer to it.", doubt=test.name)

    def _score_check(
        self, step: Step, test: Cell, answers: list[Step], lab: Lab, part: Part
    ) -> float | None:
        def ask(request: Request) -> Reply:
            reply = self.session.ask(request)
            self._environment.observe(step, reply.failures)
            return reply

        verdict, points, folder = self.verdict, test.points or 0.0, self.template.folder
        uses = {name for answer in answers for name in used_names(answer.cell.source)}
        result = Examiner(ask, self.seed, folder, self.case).check(lab, part, self._results, uses)
        self._results[part.id] = result
        lines = [result.feedback(points)]
        if result.mistakes:
            lines += [f"{a.label} failed with {error}" for a in answers for error in _errors(a)]
        verdict.feedback[test.name], verdict.mistakes[test.name] = "\n".join(lines), result.mistakes
        step.outputs = [stream_output("\n".join(lines)), result_output(result.score(points))]
        if result.stopped:
            self._note_stop(step, f"{step.label}: {part.function}", result.stopped)
        if failure := result.check_failure:
            verdict.note(f"{step.label}: the check itself failed ({failure}).", doubt=test.name)
        return None if failure or result.form_only else result.score(points)

    def _score_asserts(self, step: Step, test: Cell) -> float | None:
        """An ordinary test cell's points, by nbgrader's own rule."""
        from nbformat import from_dict
        from nbgrader.utils import determine_grade

        cell: Any = {"cell_type": "code", "metadata": {"nbgrader": test.grading}}
        try:
            score = float(determine_grade(from_dict({**cell, "outputs": step.outputs}))[0])
        except (ValueError, KeyError):
            problem = f"{step.label} gave more than its points, or an empty result."
            self.verdict.feedback[test.name] = problem
            self.verdict.note(problem, doubt=test.name)
            return None
        for output in (one for one in step.outputs if one["output_type"] == "execute_result"):
            if score and _LOOKS_FAILED.fullmatch(text := output["data"].get("text/plain", "")):
                note = f"{step.label} ended in {text[:20]}, which nbgrader counts as a pass."
                self.verdict.note(note, doubt=test.name)
        lines = [f"{score:g} of {test.points:g} points", *_errors(step)]
        self.verdict.feedback[test.name] = "\n".join(lines)
        return score

    def _note_repair(self, note: str) -> None:
        self.verdict.note(note, Status.REPAIRED)

    def _note_stop(self, step: Step, what: str, stop: Stopped) -> None:
        status = Status.TIMED_OUT if stop.cause in ("cpu", "wall") else Status.REPAIRED
        self.verdict.note(f"{what} {stop}.", status)
        if stop.by_our_limit:
            self._environment.add(step, f"{what} {stop}")
