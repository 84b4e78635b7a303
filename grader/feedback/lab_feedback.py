"""One lab's feedback, made afresh from the marked notebooks and the gradebook."""

import json
from functools import cache
from typing import Any

from traitlets.config import Config
from traitlets.config.loader import LazyConfigValue

from grader.feedback.annotation import JsonCell, MarkedPart, annotate, summary
from grader.standing import CourseLayout, Standings
from grader.standing.gradebook import GradeRow

_STOCK_PREPROCESSORS = ("GetGrades", "CSSHTMLHeaderPreprocessor")


class LabFeedback:
    """The feedback for a class, from the current state of the gradebook.

    `config` is nbgrader's. Its `GenerateFeedback.preprocessors` are run, since they may hide tests.
    """

    def __init__(self, layout: CourseLayout, lab: str, config: Config) -> None:
        self._config = config
        with layout.gradebook() as connection:
            self._db_url = connection.engine.url.render_as_string(hide_password=False)
            standings = Standings(layout, connection, lab)
        self._lab, self._rows, self.students = standings.lab, standings.rows, standings.submitters
        self.standing = cache(standings.of)

    def notebook(self, student: str, only: str | None = None) -> dict[str, Any]:
        """The student's marked notebooks as one, or `only` that of one name, as JSON data."""
        lab, labels, standing = self._lab, self._lab.labels, self.standing(student)
        folder = lab.layout.path("autograded", student, lab.name)
        every_part: list[MarkedPart] = []
        cells: list[JsonCell] = []
        metadata = {}
        for notebook in lab.notebooks:
            row = self._rows.get(student, {}).get(notebook.name)
            parts = {
                part.name: MarkedPart(
                    labels[part.id],
                    part.max_points,
                    standing.points.get(labels[part.id]),
                    row.grades[part.id] if row else GradeRow(),
                )
                for part in notebook.parts
            }
            every_part += parts.values()
            path = folder / f"{notebook.name}.ipynb"
            if row and only in (None, notebook.name) and path.is_file():
                marked = self._preprocess(path.read_bytes(), student, notebook.name)
                cells += annotate(marked["cells"], parts, row.comments, standing.status)
                metadata = marked["metadata"]
        cells.insert(0, summary(lab.name, standing, every_part))
        numbered = [{**cell, "id": f"cell-{number}"} for number, cell in enumerate(cells)]
        return {"cells": numbered, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}

    def page(self, student: str, only: str | None = None) -> str:
        """The same as one HTML page."""
        from grader.feedback.page import render  # nbconvert takes a second to import.

        return render(f"Feedback on {self._lab.name}", self.notebook(student, only))

    def _preprocess(self, content: bytes, student: str, name: str) -> Any:
        steps = self._config.GenerateFeedback.get("preprocessors", [])
        steps = steps.get_value([]) if isinstance(steps, LazyConfigValue) else steps
        steps = [
            s for s in steps if not getattr(s, "__name__", str(s)).endswith(_STOCK_PREPROCESSORS)
        ]
        if not steps:
            return json.loads(content)

        import nbformat
        from nbconvert import Exporter

        exporter = Exporter(config=self._config, default_preprocessors=[], preprocessors=[])
        for step in steps:
            exporter.register_preprocessor(step)
        about = {"student": student, "assignment": self._lab.name, "notebook": name}
        resources = {"nbgrader": {**about, "db_url": self._db_url}}
        return exporter.from_notebook_node(nbformat.reads(content.decode(), 4), resources)[0]
