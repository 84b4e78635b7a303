"""A cell of the notebook that is run and marked."""

from dataclasses import dataclass, field

from grader.notebook.cells import Cell
from grader.notebook.outputs import Output


@dataclass(eq=False)
class Step:
    """A submitted cell, with the assignment's cell that it matches (`original`), if any."""

    cell: Cell
    original: Cell | None = None
    number: int | None = None  # Its position in the submitted file, counted from 1.
    run: bool = True
    outputs: list[Output] = field(default_factory=list)
    is_blank: bool = False  # No answer was written, in this cell or in those next to it.
    later_version: "Step | None" = None  # A copy of this answer below its test, not marked.

    @property
    def is_code(self) -> bool:
        return self.cell.kind == "code"

    @property
    def label(self) -> str:
        """How a note names this cell."""
        lines = (line.strip() for line in self.cell.source[:2000].splitlines())
        start = next((line for line in lines if line and not line.startswith("#")), "")
        name = (self.original and self.original.name) or f"`{start[:40]}`"
        return f"Cell {self.number} ({name})" if self.number else f"The cell {name}"
