"""One student's lab through a term, with the gradebook's rows in memory and no notebook run."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from grader.notebook.cells import MARKED_CELL_ID, Cell, read_cells
from grader.standing import CourseLayout, Standings, Status
from grader.standing.digests import digest_of, folder_digest
from grader.standing.gradebook import GradedCell, NotebookRow, SubmittedRow
from grader.standing.records import Record, write_record
from grader.standing.revision import revise
from grader.standing.status import WHOLE_NOTEBOOK, Verdict


def cell(source, name=None, kind="code", **grading):
    grading |= {"grade_id": name, "checksum": digest_of([source, grading])}
    return Cell(kind, source, grading=grading if name else {})


SETUP = cell("import math", "setup", locked=True)
ANSWER = cell("# YOUR CODE HERE", "double", solution=True)
TEST = cell("assert double(2) == 4", "doubles", grade=True, points=4)
WHY = cell("YOUR ANSWER HERE", "why", "markdown", grade=True, solution=True, points=3)
LAB = [SETUP, ANSWER, TEST, WHY]


def work(code="def double(x): return 2 * x", why="Because."):
    return [SETUP, replace(ANSWER, source=code), TEST, replace(WHY, source=why)]


def write(path, content, prefix="", outputs=None):
    """Write text, or cells as a notebook. `outputs` go by the cell's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str):
        cells = [
            {
                "id": f"{prefix}{place}",
                "cell_type": one.kind,
                "source": one.source,
                "metadata": {"nbgrader": one.grading},
            }
            | ({"outputs": outputs[one.name]} if one.name in (outputs or {}) else {})
            for place, one in enumerate(content)
        ]
        content = json.dumps({"cells": cells})
    path.write_text(content)


def unread(status=Status.UNREADABLE, **scores):
    return Verdict(status, ["It cannot be read."], [WHOLE_NOTEBOOK], scores=scores)


class Term:
    """The lab is `hw` and the student `ann`. A part's key in the gradebook is `key-<its name>`."""

    def __init__(self, root):
        self.root, self.layout = root, CourseLayout(root, {})
        self.source, self.folder = root / "source/hw", root / "submitted/ann/hw"
        self.output = root / "autograded/ann/hw"
        self.labs, self.rows, self.late_rule = {}, {}, None

    def release(self, cells, notebook="hw"):
        self.labs[notebook] = cells
        write(self.source / f"{notebook}.ipynb", cells)

    def notebook_rows(self):
        return [
            NotebookRow(
                name,
                name,
                {one.name: one for one in cells if one.name},
                [
                    GradedCell(f"key-{c.name}", c.name, c.points)
                    for c in cells
                    if c.points is not None
                ],
            )
            for name, cells in self.labs.items()
        ]

    def hand_in(self, content, name="hw.ipynb"):
        write(self.folder / name, content)

    def standings(self):
        return Standings(self.layout, self, "hw")

    def standing(self):
        return self.standings().of("ann")

    def outcome(self):
        """The status, and the number that would reach a grade sheet."""
        standing = self.standing()
        return standing.status, standing.final_total

    def notes(self):
        return " ".join(self.standing().notes)

    def _enter(self, notebook):
        return self.rows.setdefault("ann", {}).setdefault(notebook, SubmittedRow(f"row-{notebook}"))

    def _copy_files(self, target):
        shutil.copytree(
            self.folder, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.ipynb")
        )
        given = {Path(path.name) for path in self.source.iterdir() if path.suffix != ".ipynb"}
        for name in given:
            shutil.copyfile(self.source / name, target / name)
        return given

    def autograde(self, verdict=None, notebook="hw", outputs=None, dies=None, **scores):
        """Save a verdict as a run does. It `dies` before the "gradebook", "files" or "record"."""
        verdict = verdict or Verdict(scores=scores)
        self._enter(notebook)
        standings, scratch = self.standings(), self.root / "scratch"
        old = standings.notebooks("ann")[list(self.labs).index(notebook)]
        given, marked = self._copy_files(scratch), scratch / old.marked.name
        cells = read_cells(self.folder / marked.name) if verdict.was_read else self.labs[notebook]
        write(marked, cells, MARKED_CELL_ID, outputs)
        record = Record(
            verdict,
            folder_digest(self.folder),
            version=standings.lab.version(old.notebook, self.layout.ignore),
            case=standings.lab.cases.of("ann"),
        )
        row, while_saving = revise(old, record, marked, given, self.late_rule, self.root)
        write_record(old.record_path, record if dies is None else while_saving)
        if dies != "gradebook":
            self.rows["ann"][notebook] = row
        if dies not in ("gradebook", "files"):
            shutil.copytree(scratch, self.output, dirs_exist_ok=True)
        shutil.rmtree(scratch)

    def plain_autograde(self, notebook="hw", cells=None, **scores):
        """Leave what plain nbgrader does: no record, and every hand mark to be resolved."""
        row, handed_in = self._enter(notebook), self.folder / f"{notebook}.ipynb"
        self._copy_files(self.output)
        if handed_in.is_file():
            write(self.output / handed_in.name, cells or read_cells(handed_in))
        for part in (one.name for one in self.labs[notebook] if one.points is not None):
            grade = row.grades[f"key-{part}"]
            grade.automatic = scores.get(part)
            grade.highlighted = grade.manual is not None or grade.automatic is None

    @property
    def row(self):
        return self.rows["ann"]["hw"]

    def grade(self, part, notebook="hw"):
        return self.rows["ann"][notebook].grades[f"key-{part}"]

    def give(self, part, mark, extra=None, notebook="hw"):
        """Save a part's boxes in Formgrader."""
        grade = self.grade(part, notebook)
        grade.manual, grade.extra_credit = mark, extra
        grade.highlighted = grade.points is None

    def resolve(self, part):
        self.grade(part).highlighted = False

    def highlighted(self):
        return [key.removeprefix("key-") for key, one in self.row.grades.items() if one.highlighted]
