"""The steps that mark a notebook, which of them must move, and which need not run."""

from dataclasses import dataclass, field

from grader.notebook.cells import Cell
from grader.notebook.outputs import Output
from grader.notebook.source import bound_names, check_call, defined_names, is_stub, used_names
from grader.notebook.template import Template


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


def lift_answers_above_tests(
    template: Template, placed: list[Step], steps: list[Step]
) -> list[str]:
    """Move an answer that lies below its test above it. Returns a note for each move.

    `placed` are the steps that stand for the assignment's cells, in the assignment's order. A
    test never moves down, because later cells of the assignment could change its result.
    """
    code = [(step, step.original) for step in placed if step.is_code and step.original]
    notes: list[str] = []
    set_up: list[Step] = []
    last_check: list[Step] = []
    for place, (step, original) in enumerate(code):
        if original.is_test:
            asked = template.answers_to(original)
            answers = [other for other, cell in code if cell in asked]
            is_check = check_call(original.source) is not None
            # A check shows the student's code the solutions to earlier parts, so those parts
            # must have been checked by then.
            needs = [*set_up, *answers, *(last_check if is_check else [])]
            needs += [
                cell for answer in answers for cell in _written_elsewhere(answer, step, steps)
            ]
            below = steps[steps.index(step) + 1 :]
            if late := [other for other in below if other in needs]:
                earlier = [other for other, _ in code[:place] if other in below]
                _lift([*late, *earlier], step, steps)
                notes.append(f"{late[-1].label} was moved above its test, {original.name}.")
            last_check = [step] if is_check else last_check
        elif original.is_locked and not any(earlier.is_answer for _, earlier in code[:place]):
            set_up.append(step)
    return notes


def _written_elsewhere(answer: Step, test: Step, steps: list[Step]) -> list[Step]:
    """The student's own cells below `test` that define what a blank answer should have."""
    assert answer.original
    if not is_stub(answer.cell.source, answer.original.source):
        return []
    wanted, place = defined_names(answer.original.source), steps.index(test)
    own = [step for step in steps if step.is_code and not step.original and not step.cell.name]
    for step in (step for step in steps[:place] if step in own):
        wanted -= bound_names(step.cell.source)
    cells = []
    for step in steps[place + 1 :]:
        if step.original:  # From here on, the name may mean something else.
            wanted -= bound_names(step.original.source)
        elif step in own and wanted & defined_names(step.cell.source):
            cells.append(step)
    return cells


def _lift(moving: list[Step], test: Step, steps: list[Step]) -> None:
    """Put steps above `test`, with the student's own cells above them that they use."""
    place = steps.index(test)
    below = steps[place + 1 :]
    lifted: list[Step] = []
    needed: set[str] = set()
    for step in reversed(below):
        helps = step.is_code and not step.original and needed & bound_names(step.cell.source)
        if step in moving or helps:
            lifted.insert(0, step)
            needed |= used_names(step.cell.source)
    steps[place:] = [*lifted, test, *(step for step in below if step not in lifted)]


def skip_unneeded_displays(template: Template, steps: list[Step]) -> None:
    """Below the last test, an unchanged `display` cell runs only if a later cell uses its names."""
    displays = {cell.source for cell in template.cells if "display" in cell.tags}
    needed: set[str] = set()
    for step in reversed(steps):
        if step.original and step.original.is_test:
            return
        if step.cell.source in displays:
            step.run = bool(needed & bound_names(step.cell.source))
        if step.run and step.is_code:
            needed |= used_names(step.cell.source)
