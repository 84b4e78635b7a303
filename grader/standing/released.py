"""A lab as last released: its templates, and the version that a mark belongs to."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from sqlalchemy import Connection

from grader.checks.seed import SEED_FILE, course_seed
from grader.notebook.cells import Cell, cells_if_readable, read_cells
from grader.notebook.finding import is_notebook, list_files
from grader.notebook.template import Template
from grader.standing.case_list import CaseList
from grader.standing.digests import CLUTTER, digest_of, files_digest
from grader.standing.gradebook import NotebookRow, find_lab, read_notebooks
from grader.standing.layout import CourseLayout
from grader.standing.records import ADDED_CELLS, Version, read_names


class ReleasedLab:
    """Tests and points come from the gradebook, as in nbgrader; the other cells from `release`."""

    def __init__(self, layout: CourseLayout, connection: Connection, name: str) -> None:
        self.layout, self.name = layout, name
        self.id = find_lab(connection, name)
        self.notebooks = read_notebooks(connection, self.id)
        self.source = layout.path("source", ".", name)
        self.cases = CaseList(layout.root, name)
        self._release = layout.path("release", ".", name)
        self._versions: dict[tuple[str, ...], Version] = {}
        for notebook in self.notebooks:
            cells = cells_if_readable(self._file(notebook))
            order = {cell.name: place for place, cell in enumerate(cells)}
            notebook.parts.sort(key=lambda part: order.get(part.name, len(order)))

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each part's heading in a table, by its id. A shared name becomes `notebook/name`."""
        parts = [(notebook, part) for notebook in self.notebooks for part in notebook.parts]
        uses = Counter([part.name for _, part in parts] + ["student", "total", "status"])
        return {
            part.id: part.name if uses[part.name] == 1 else f"{notebook.name}/{part.name}"
            for notebook, part in parts
        }

    def template(self, notebook: NotebookRow) -> Template:
        path = self._file(notebook)
        stored, layout = notebook.cells, read_cells(path) if path.is_file() else []
        laid_out = {cell.name for cell in layout}
        layout += [cell for name, cell in stored.items() if name not in laid_out]
        cells = [
            replace(cell, source=stored[cell.name].source, grading=stored[cell.name].grading)
            if cell.name in stored
            else replace(cell, grading={})
            for cell in layout
        ]
        shown = layout if path.parent == self._release else cells
        added = read_names(self.layout.root, self.name, ADDED_CELLS)
        later = frozenset(name for name in stored if f"{notebook.name}/{name}" in added)
        return Template(notebook.name, cells, [cell.source for cell in shown], self.source, later)

    def files(self, ignore: list[str]) -> list[Path]:
        """The instructor's files that go with the notebooks."""
        files = list_files(self.source, [*ignore, *CLUTTER], follow_links=True)
        return [path for path in files if not is_notebook(path)]

    def version(self, notebook: NotebookRow, ignore: list[str]) -> Version:
        """The lab's current version. `ignore` lists the file patterns that the marking left out."""
        key = (notebook.id, *ignore)
        if key not in self._versions:
            root, cells = self.layout.root, self.template(notebook).cells
            self._versions[key] = Version(
                points=digest_of({part.name: part.max_points for part in notebook.parts}),
                cells=digest_of(
                    [(c.kind, c.source, c.tags, c.grading.get("checksum")) for c in cells]
                ),
                files=files_digest(self.files(ignore), self.source),
                seed=digest_of(course_seed(root) if (root / SEED_FILE).is_file() else None),
                ignore=ignore,
            )
        return self._versions[key]

    def unreleased_edits(self) -> list[str]:
        """A warning for each notebook whose points or tests in `source` are not in force."""
        warnings = []
        for notebook in self.notebooks:
            path = self.source / f"{notebook.name}.ipynb"
            if edited := [c.name for c in cells_if_readable(path) if _is_edited(c, notebook.cells)]:
                warnings.append(
                    f"{path.name} has edits that do not count yet ({', '.join(edited)}). To "
                    f"release them, run `nbgrader generate_assignment {self.name} --force`."
                )
        return warnings

    def _file(self, notebook: NotebookRow) -> Path:
        released = self._release / f"{notebook.name}.ipynb"
        return released if released.is_file() else self.source / released.name


def _is_edited(cell: Cell, released: dict[str, Cell]) -> bool:
    if not cell.is_graded and not cell.grading.get("task"):
        return False
    if cell.name not in released:
        return True
    # Releasing writes out the tests that nbgrader's AUTOTEST lines stand for.
    is_plain_test = cell.is_test and "AUTOTEST" not in cell.source
    return cell.grading.get("points") != released[cell.name].grading.get("points") or (
        is_plain_test and cell.source.split() != released[cell.name].source.split()
    )
