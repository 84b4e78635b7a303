"""`nbgrader generate_assignment` that works after marking, and loses nothing if it fails."""

import json
import os
import shutil
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.converters.base import NbGraderException
from nbgrader.preprocessors import SaveCells
from traitlets.utils.importstring import import_item

from grader.notebook.cells import Cell, as_cell
from grader.notebook.finding import list_files
from grader.patches import replaced, take_over_conversion
from grader.releasing.cases import provide_cases
from grader.releasing.released_cells import update_lab
from grader.releasing.solution import warn_if_solution_loses_points
from grader.standing import CourseLayout, records
from grader.standing.digests import CLUTTER
from grader.standing.released import ReleasedLab


class Releaser(NotebookExporter):
    """Generates a release in a temporary folder, and changes the course only if that succeeds.

    nbgrader builds its exporter just before it converts, which lets this one take over the loop.
    """

    def __init__(self, **kwargs: Any) -> None:
        self._notebooks: dict[str, tuple[str, list[Cell]]] = {}  # Each one's kernelspec and cells.
        self._saves_cells = False
        super().__init__(**kwargs)
        self._converter = converter = kwargs["parent"]
        self._layout = CourseLayout.of(converter.coursedir)
        self._stock_loop = take_over_conversion(converter, self._release_all)

    def register_preprocessor(self, preprocessor: Any, enabled: bool = False) -> Any:
        """Note the cells in place of SaveCells, which refuses new ones once there are marks."""
        kind = import_item(preprocessor) if isinstance(preprocessor, str) else preprocessor
        if kind is SaveCells and SaveCells(parent=self).enabled:
            preprocessor, self._saves_cells = self._note_cells, True
        return super().register_preprocessor(preprocessor, enabled)

    def _note_cells(self, notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        kernelspec = json.dumps(notebook.metadata.get("kernelspec", {}))
        cells = [as_cell(cell) for cell in deepcopy(notebook).cells]
        self._notebooks[resources["nbgrader"]["notebook"]] = kernelspec, cells
        return notebook, resources

    def _release_all(self) -> None:
        converter, layout = self._converter, self._layout
        names = {layout.path("source", ".", lab): lab for lab in layout.labs()}
        failures = []
        for source, notebooks in sorted(converter.assignments.items()):
            lab = names.get(Path(source), converter.coursedir.assignment_id)
            release = layout.path("release", ".", lab)
            if not converter.force and self._is_released(release, notebooks):
                converter.log.info("Skipping existing assignment: %s", release)
                continue
            try:
                with layout.sole_run(lab, converter.log):
                    self._release(lab, source, notebooks)
            except (NbGraderException, ValueError, OSError) as error:
                converter.log.error("%s was not released. %s", lab, error)
                failures.append(lab)
            else:
                if self._saves_cells:
                    warn_if_solution_loses_points(converter, lab)
        if failures:
            raise NbGraderException(f"Not released: {', '.join(failures)}.")

    def _is_released(self, release: Path, notebooks: list[str]) -> bool:
        if self._converter.coursedir.notebook_id == "*":
            return release.exists()
        return all((release / Path(notebook).name).exists() for notebook in notebooks)

    def _release(self, lab: str, source: str, notebooks: list[str]) -> None:
        converter, course = self._converter, self._converter.coursedir
        release = self._layout.path("release", ".", lab)
        converter.notebooks, self._notebooks = sorted(notebooks), {}
        converter.run_pre_convert_hook()
        provide_cases(self._layout, lab, [Path(path) for path in notebooks])
        folder = records.records_folder(self._layout.root, lab)
        with TemporaryDirectory(prefix=".releasing-", dir=folder) as aside:
            # The hooks run outside, where they see the real release.
            no_hooks = {"run_pre_convert_hook": lambda: None, "run_post_convert_hook": lambda: None}
            no_database = converter.no_database or self._saves_cells
            with (
                replaced(course, release_directory=os.path.relpath(aside, course.root)),
                replaced(converter, assignments={source: notebooks}, no_database=no_database),
                replaced(converter, **no_hooks),
            ):
                self._stock_loop()
                fresh = Path(course.format_path(course.release_directory, ".", lab))
            removed = self._update_gradebook(lab) if self._saves_cells else []
            self._move_in(lab, fresh, release, removed)
        if course.groupshared:
            converter.set_permissions(lab, ".")
        converter.log.info("The students' version is in %s.", release)
        converter.run_post_convert_hook()

    def _update_gradebook(self, name: str) -> list[str]:
        """Returns the notebooks that are no longer part of the lab."""
        converter, course = self._converter, self._converter.coursedir
        with Gradebook(course.db_url, course.course_id) as book:  # This creates a missing one.
            if converter.create_assignment:
                book.update_or_create_assignment(name)
        with self._layout.gradebook() as connection:
            lab = ReleasedLab(self._layout, connection, name)
            is_whole = course.notebook_id == "*"
            dropped = [n.name for n in lab.notebooks if is_whole and n.name not in self._notebooks]
            self._notebooks |= {notebook: ("", []) for notebook in dropped}
            update_lab(connection, lab, self._notebooks, converter.log)
        return dropped

    def _move_in(self, lab: str, fresh: Path, release: Path, removed: list[str]) -> None:
        """Replace what the last release made. Other files there are the instructor's, and stay."""
        earlier = records.read_names(self._layout.root, lab, records.RELEASED_FILES)
        made = {path.relative_to(fresh).as_posix() for path in list_files(fresh, [])}
        if self._converter.coursedir.notebook_id != "*":
            made |= {name for name in earlier if name.endswith(".ipynb")}
        for name in {*earlier, *(f"{notebook}.ipynb" for notebook in removed)} - made:
            (release / name).unlink(missing_ok=True)
        for path in list_files(fresh, []):
            target = release / path.relative_to(fresh)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
        records.write_names(self._layout.root, lab, records.RELEASED_FILES, made)
        present = {path.relative_to(release).as_posix() for path in list_files(release, CLUTTER)}
        if kept := sorted(present - made):
            where = os.path.relpath(release, self._layout.root)
            message = "These stay in %s, though they do not come from its source: %s."
            self._converter.log.warning(message, where, ", ".join(kept))
