"""Work out what to run: the student's cells in their order, with the instructor's put back.

An undamaged notebook is run as it stands.
"""

from dataclasses import replace

from grader.notebook.cells import Cell
from grader.notebook.recognising import recognise
from grader.notebook.source import check_call, is_stub
from grader.notebook.steps import Step, lift_answers_above_tests, skip_unneeded_displays
from grader.notebook.template import Template


def repair(template: Template, cells: list[Cell]) -> tuple[list[Step], list[str]]:
    """The steps that mark a submitted notebook, and a note on each repair."""
    steps = [Step(cell, None, number) for number, cell in enumerate(cells, start=1)]
    found = [[steps[place] for place in places] for places in recognise(template, cells)]
    notes: list[str] = []
    if any(cell.name for cell in template.cells) and not any(cell.name for cell in cells):
        notes.append("The cells had lost their metadata, and were recognised by their content.")
    placed: list[Step] = []
    for index, original in enumerate(template.cells):
        copies, released = found[index], template.released[index]
        if copies and original.is_answer:
            places = [place for place in range(len(found)) if index in template.answers_for(place)]
            tests = [copy for place in places for copy in found[place]]
            placed.append(_take_answer(original, copies, tests, notes))
        elif copies and original.is_locked:
            answers = [copy for answer in template.answers_for(index) for copy in found[answer]]
            placed.append(_restore(original, released, copies, answers, steps, notes))
        elif copies:
            placed.append(copies[-1])
            copies[-1].original = original
        elif template.is_needed(index):
            position = steps.index(placed[-1]) + 1 if placed else 0
            if original.is_test:  # It goes as low as possible, below any cell with the answer.
                after = next((later[0] for later in found[index:] if later), None)
                position = max(position, steps.index(after) if after else len(steps))
            placed.append(Step(original, original, run=not original.is_answer))
            steps.insert(position, placed[-1])
            # A missing answer scores 0, so it is reported even if it was added to the lab later.
            if original.is_answer or original.name not in template.added_later:
                notes.append(f"{placed[-1].label} was missing, and was put back.")
    _find_blank_answers(steps)
    notes += lift_answers_above_tests(template, placed, steps)
    skip_unneeded_displays(template, steps)
    return steps, notes


def unrepaired(steps: list[Step]) -> list[Step]:
    """The `steps` as plain nbgrader takes them: none moved or added, locked cells overwritten."""
    by_place = {step.number: step for step in steps if step.number and not step.original}
    by_place |= {step.number: step for step in steps if step.number and step.original}
    return [replace(by_place[place], outputs=[]) for place in sorted(by_place)]


def _last_place(steps: list[Step]) -> int:
    return max((step.number or 0 for step in steps), default=0)


def _take_answer(original: Cell, copies: list[Step], tests: list[Step], notes: list[str]) -> Step:
    """Choose which copy of an answer to mark: the last filled-in one above its test, if any."""
    usable = [copy for copy in copies if copy.cell.kind == original.kind] or copies
    begun = [copy for copy in usable if not is_stub(copy.cell.source, original.source)] or usable
    tested = [copy for copy in begun if _last_place([copy]) < _last_place(tests)] or begun
    step = tested[-1]
    step.original = original
    if begun[-1].cell.source != step.cell.source:
        step.later_version = begun[-1]
    if len(copies) > 1:
        notes.append(f"{step.label} is the one of {len(copies)} copies that was marked.")
    if step.cell.kind != original.kind:
        notes.append(f"{step.label} was turned back into a {original.kind} cell.")
        step.cell = replace(step.cell, kind=original.kind)
    return step


def _restore(
    original: Cell,
    released: str,
    copies: list[Step],
    answers: list[Step],
    steps: list[Step],
    notes: list[str],
) -> Step:
    """Put the instructor's version of a locked cell in place of its first copy below the answer."""
    taken = next((c for c in copies if _last_place([c]) > _last_place(answers)), copies[-1])
    step = Step(original, original, taken.number)
    steps.insert(steps.index(taken) + 1, step)
    if len(copies) > 1:
        notes.append(f"{step.label} is one of {len(copies)} copies; it was counted once.")
    for copy in copies:
        same = (copy.cell.kind, copy.cell.source.strip()) == (original.kind, released.strip())
        edited = not (same or copy.cell.is_as_released)
        if edited:
            notes.append(f"{step.label} had been changed; the assignment's version was used.")
        # A student's edited copy is kept, so that their additions run. An edited copy of assert
        # tests is dropped, because running them twice could change their result.
        asserts = original.is_test and not check_call(original.source)
        if (copy is taken and (asserts or not edited)) or (original.is_test and not edited):
            steps.remove(copy)
    return step


def _find_blank_answers(steps: list[Step]) -> None:
    def is_students_text(step: Step) -> bool:
        given = step.original.source if step.original else ""
        editable = not (step.original and (step.original.is_answer or step.original.is_locked))
        return editable and step.cell.source.strip() not in ("", given.strip())

    written = [step for step in steps if step.original or step.cell.source.strip()]
    for place, step in enumerate(written):
        if step.original and step.original.is_answer and step.number:
            untouched = step.cell.source == step.original.source or step.cell.is_as_released
            before = [other for other in written[:place][-1:] if other.cell.kind == step.cell.kind]
            beside = [*before, *written[place + 1 : place + 2]] if step.original.is_graded else []
            step.is_blank = untouched and not any(map(is_students_text, beside))
