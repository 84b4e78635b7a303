"""Tell points that a student's code lost from points that our environment may have cost."""

from dataclasses import dataclass, field

from grader.calls.messages import Failure
from grader.notebook.source import bound_names
from grader.notebook.steps import Step


@dataclass
class EnvironmentFailures:
    """Failures that may not occur at home: a missing file or package, or one of our limits."""

    _by_step: dict[Step, str] = field(default_factory=dict)
    _lost_names: dict[str, str] = field(default_factory=dict)

    def observe(self, step: Step, failures: list[Failure]) -> None:
        """Record the exceptions of a cell, or of a call that its check made."""
        for failure in failures:
            if failure.is_environment:
                self.add(step, f"{step.label} met {failure}")
            elif cause := self._lost_names.get(failure.undefined):
                self.add(step, cause)

    def add(self, step: Step, cause: str) -> None:
        self._by_step.setdefault(step, cause)
        self._lost_names |= dict.fromkeys(bound_names(step.cell.source), cause)

    def behind(self, test: Step, answers: list[Step]) -> str | None:
        """A failure that may explain lost points: in the set-up, the answers or the test itself."""
        given = [
            step
            for step in self._by_step
            if step.original and step.original.is_locked and not step.original.is_test
        ]
        return next(filter(None, map(self._by_step.get, [*given, *answers, test])), None)
