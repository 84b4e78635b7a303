"""For checks: recognise a usual mistake, explain it from a table, and award the points."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from grader.checks.exam import Exam, Mistake
from grader.leniency import EXACT, as_named_rows, expect_labels, expect_unrounded
from grader.results import close


@dataclass
class Rubric:
    """The marking of one answer. `advice` says what to tell the student, by the mistake's name.

    `example` gives a line to add to the advice, as `contrast` does. It receives whatever follows
    the name in a call of `mistake`, `expect` or `award`. By default that is the line itself.
    """

    exam: Exam
    advice: Mapping[str, str]
    example: Callable[..., str] = str
    allowed: float = EXACT  # Set it to the `tolerance` of a first result, to allow for rounding.
    label_slips: list[str] = field(default_factory=list)

    def mistake(self, name: str, *small: Any, **options: Any) -> Mistake:
        return Mistake(name, self.advice[name] + self.example(*small, **options))

    def expect(self, is_right: Any, name: str, *small: Any, **options: Any) -> None:
        if not is_right:
            raise self.mistake(name, *small, **options)

    def award(self, points: float, title: str, name: str, *small: Any) -> None:
        """Give the points if `name` is empty, and otherwise report that mistake."""
        with self.exam.award(points, title):
            self.expect(not name, name, *small)

    def identify(self, got: Any, results: Mapping[Any, Any], unknown: Any, slack: float = 0) -> Any:
        """The key of the first of the `results` that `got` agrees with, or else `unknown`."""
        allowed = self.allowed + slack
        return next((key for key, one in results.items() if close(got, one, allowed)), unknown)

    def rows(self, value: Any, rows: list[str], columns: Sequence[str]) -> pd.DataFrame:
        """The given rows of a table that may be transposed or misspelt, in the given order."""
        table = as_named_rows(value, rows, columns, self.label_slips)
        labels = list(table.index)
        if any(labels.count(row) != 1 for row in rows):
            advice = f"Label the rows {rows}, once each. Yours are {labels[:6]}."
            raise Mistake("wrong labels", advice)
        return table.loc[rows]

    def award_form(self, title: str = "keeps every digit") -> None:
        """Give one point if nothing was rounded, and no label had to be corrected."""
        with self.exam.award(1, title):
            expect_labels(self.label_slips)
            expect_unrounded(self.allowed)
