"""The instructor's version of a notebook: the only one that marking trusts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader.notebook.cells import Cell
from grader.notebook.source import check_call, defined_names, imports


@dataclass(frozen=True)
class Template:
    """`cells` hold any hidden tests; `released` is each cell's text as students received it.

    `folder` has the files that come with the notebook.
    """

    name: str
    cells: list[Cell]
    released: list[str]
    folder: Path
    added_later: frozenset[str] = frozenset()  # Cells that a student may never have received.

    @cached_property
    def imports(self) -> list[str]:
        """The import statements that every submission is going to run."""
        tests = [place for place, cell in enumerate(self.cells) if cell.is_test]
        return [
            line
            for place, cell in enumerate(self.cells)
            if cell.kind == "code"
            and not ("display" in cell.tags and place > max(tests, default=0))
            for line in imports(cell.source)
        ]

    @cached_property
    def check_calls(self) -> list[tuple[str, str]]:
        """The lab and part of each graded cell that is judged outside the student's process."""
        return [call for cell in self.cells if cell.is_test and (call := check_call(cell.source))]

    def answers_for(self, index: int) -> list[int]:
        """The positions of the code answers between a test and the previous question's test."""
        answers: list[int] = []
        for place in reversed(range(index) if self.cells[index].is_test else []):
            if self.cells[place].is_test and answers:
                break
            if self.cells[place].is_answer and self.cells[place].kind == "code":
                answers.append(place)
        return answers

    def answers_to(self, test: Cell) -> list[Cell]:
        return [self.cells[place] for place in self.answers_for(self.cells.index(test))]

    def is_needed(self, index: int) -> bool:
        """Whether a deleted cell must be restored, because it is graded or is set-up code."""
        cell = self.cells[index]
        if cell.is_answer or cell.is_graded or cell.grading.get("task"):
            return True
        sets_up = cell.is_locked or not any(other.is_answer for other in self.cells[:index])
        return sets_up and cell.kind == "code" and "display" not in cell.tags

    def similarity(self, cells: list[Cell]) -> float:
        """The share of this notebook's cells that show in `cells`, by id, text or definition."""
        calls = {
            call for cell in cells if cell.kind == "code" and (call := check_call(cell.source))
        }
        if calls and self.check_calls and calls.isdisjoint(self.check_calls):
            return 0.0  # Another lab, which may well share some ids and wording.
        names = {cell.name for cell in cells} - {""}
        texts = {cell.source.strip() for cell in cells} - {""}
        defined = set().union(*(defined_names(c.source) for c in cells if c.kind == "code"))
        present = [
            cell.name in names
            or text.strip() in texts
            or bool(cell.kind == "code" and defined & defined_names(cell.source))
            for cell, text in zip(self.cells, self.released, strict=True)
        ]
        return sum(present) / max(1, len(present))
