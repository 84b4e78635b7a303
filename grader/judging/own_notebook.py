"""Mark one notebook of one's own, with no course folder and no confinement."""

import secrets
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from grader.checks.lab import find_part, installed_labs
from grader.judging.judge import Judge
from grader.judging.notebook_run import RunOptions
from grader.notebook.cells import Cell, read_cells
from grader.notebook.finding import RESEMBLES
from grader.notebook.source import check_call
from grader.notebook.template import Template
from grader.sandbox.launch import Spawner
from grader.sandbox.session import WorkerSession
from grader.standing.status import Verdict


def check_notebook(path: Path) -> tuple[Template, Verdict]:
    """Mark a notebook as `autograde` would, on fresh random inputs. It runs in its own folder."""
    cells = read_cells(path)
    folder, options = path.resolve().parent, RunOptions()
    template = _template_for(path, cells, folder)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        launch = partial(Spawner(Path(home), template.imports, secrets.randbits(32)), folder)
        started = [launch()]  # The worker does its imports while the checks load.
        checks = {call: find_part(*call, folder) for call in template.check_calls}
        sessions = partial(WorkerSession, lambda: (started or [launch()]).pop(), options.limits)
        judge = Judge(checks, options, secrets.randbits(128))
        return template, judge.mark(template, cells, sessions, None)[0]


def _template_for(path: Path, cells: list[Cell], folder: Path) -> Template:
    def template(name: str, originals: list[Cell]) -> Template:
        return Template(name, originals, [cell.source for cell in originals], folder)

    labs = installed_labs()
    named = {call[0] for cell in cells if (call := check_call(cell.source))}
    candidates = [
        template(name, read_cells(lab / f"{name}.ipynb"))
        for name, lab in labs.items()
        if name in named or not named
    ]
    best = max(candidates, key=lambda candidate: candidate.similarity(cells), default=None)
    if best and (named or best.similarity(cells) >= RESEMBLES):
        return template(best.name, _as_handed_out(best.cells, cells))
    if any(cell.is_test and cell.points is not None for cell in cells):
        # With nothing to compare with, only the checksum tells that an answer is blank.
        blanked = [replace(cell, source="") if cell.is_answer else cell for cell in cells]
        return template(path.stem, blanked)
    raise ValueError(
        f"{path.name} has no graded cells, and is none of the labs: {', '.join(labs)}."
    )


def _as_handed_out(installed: list[Cell], submitted: list[Cell]) -> list[Cell]:
    """The installed lab, with the points, locked cells and parts that an instructor changed."""
    cells, place = list(installed), 0
    for cell in submitted:
        names = [original.name for original in cells]
        is_intact = cell.is_as_released and not cell.is_answer
        if cell.name and cell.name in names:
            place = names.index(cell.name)
            if is_intact:
                cells[place] = cell
            elif cell.is_answer and cell.points is not None:
                cells[place] = replace(cells[place], grading=cell.grading)
        elif cell.name and (is_intact or cell.is_answer):
            place += 1
            cells.insert(place, cell if is_intact else replace(cell, source=""))
    return cells
