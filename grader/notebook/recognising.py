"""Match a submitted notebook's cells to the assignment's, even if their metadata is missing."""

from difflib import SequenceMatcher

from grader.notebook.cells import Cell
from grader.notebook.source import bound_names, defined_names
from grader.notebook.template import Template


def recognise(template: Template, cells: list[Cell]) -> list[list[int]]:
    """For each of the assignment's cells, the positions of its copies in the submission."""
    originals = list(enumerate(template.cells))
    by_name = {cell.name: index for index, cell in originals if cell.name}
    by_id = {cell.id: index for index, cell in originals if cell.id}
    copies: list[list[int]] = [[] for _ in originals]
    free: list[int] = []
    for position, cell in enumerate(cells):
        index = by_name.get(cell.name)
        # Some editors renumber cells, so an id counts only if the cell's text is similar too.
        if index is None and cell.id in by_id and _similarity(template, by_id[cell.id], cell) > 0.5:
            index = by_id[cell.id]
        (free if index is None else copies[index]).append(position)

    def claim(index: int, position: int) -> None:
        copies[index].append(position)
        free.remove(position)

    def gap(index: int) -> list[int]:
        start = next((earlier[0] for earlier in reversed(copies[:index]) if earlier), -1)
        end = next((later[-1] for later in copies[index + 1 :] if later), len(cells))
        kind = template.cells[index].kind
        return [place for place in free if start < place < end and cells[place].kind == kind]

    # Match unchanged cells first. Blank answers all look alike, so they are placed by neighbours.
    for index, original in originals:
        if not copies[index] and not original.is_answer and template.released[index].strip():
            text = template.released[index].strip()
            same = [position for position in gap(index) if cells[position].source.strip() == text]
            if same:
                claim(index, same[0])
    for index, original in originals:
        if not copies[index] and (candidates := gap(index)):
            similarity = {place: _similarity(template, index, cells[place]) for place in candidates}
            best = max(reversed(candidates), key=similarity.__getitem__)
            if original.is_answer or similarity[best] > 0.9:
                claim(index, best)
    return copies


def _similarity(template: Template, index: int, cell: Cell) -> float:
    original = template.cells[index]
    if cell.kind != original.kind:
        return 0.0
    if cell.source == original.source or defined_names(original.source) & defined_names(
        cell.source
    ):
        return 1.0
    if cell.kind == "code" and set() != bound_names(original.source) == bound_names(cell.source):
        return 1.0  # A setting that the student is meant to change.
    words = template.released[index].split()[:300], cell.source[:10_000].split()[:300]
    return SequenceMatcher(None, *words).ratio()
