"""Mark the instructor's own solution when a lab is released, and warn if it loses points."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nbgrader.converters import Autograde
from traitlets import Bool

from grader.autograde.plugin import Grader, NeedsPlainNbgrader
from grader.checks.cases import CASES_FILE
from grader.checks.lab import installed_labs
from grader.judging.assignment import Assignment
from grader.notebook.cells import read_cells
from grader.sandbox.child import CannotStart
from grader.standing.released import ReleasedLab
from grader.standing.status import Verdict


class SolutionCheck(Grader):
    """Marks `source/<lab>` as it would a submission, under the settings of `c.Grader`."""

    enabled = Bool(True, help="Mark the solution whenever a lab is released.").tag(config=True)

    def warn(self, lab: str) -> None:
        log = self._converter.log
        try:
            with self._layout.gradebook() as connection:
                released = ReleasedLab(self._layout, connection, lab)
            assignment = self._assignment(released, is_solution=True)
            verdicts = {} if _is_as_installed(released) else self._mark(assignment)
        except NeedsPlainNbgrader:
            return
        except (ValueError, OSError) as error:
            log.warning("%s is released, but its solution cannot be marked. %s", lab, error)
            return
        for template in (one for one in assignment.templates if one.name in verdicts):
            verdict = verdicts[template.name]
            for cell in (cell for cell in template.cells if cell.is_test):
                score = verdict.scores.get(cell.name) or 0.0
                if round(score, 2) < round(cell.points or 0.0, 2):
                    feedback = verdict.feedback.get(cell.name) or " ".join(verdict.notes)
                    loss = f"your own solution gets {score:g} of {cell.points:g} points"
                    log.warning(
                        "%s is released, but %s for %s.\n%s", lab, loss, cell.name, feedback
                    )

    def _mark(self, assignment: Assignment) -> dict[str, Verdict]:
        def run() -> dict[str, Verdict]:
            with self._launcher(assignment) as launch, TemporaryDirectory() as result:
                assignment.load_judge()
                return assignment.mark(assignment.lab.source, launch, Path(result))

        # A practice case is dealt by the checks, which confined code cannot see.
        if self.confine and not (assignment.lab.source / CASES_FILE).is_file():
            with suppress(CannotStart):
                return run()
        # The code is the instructor's own, who may well release on a Mac and mark elsewhere.
        self.confine = False
        return run()


def warn_if_solution_loses_points(releaser: Any, lab: str) -> None:
    """`releaser` is nbgrader's `GenerateAssignment`, which has just released the lab."""
    marker = Autograde(coursedir=releaser.coursedir, config=releaser.config, log=releaser.log)
    if (check := SolutionCheck(parent=marker, config=marker.config)).enabled:
        check.warn(lab)


def _is_as_installed(lab: ReleasedLab) -> bool:
    """Whether the code is that of an installed lab, whose solution has been tested already."""

    def code(folder: Path) -> list[str]:
        cells = [cell for path in sorted(folder.glob("*.ipynb")) for cell in read_cells(path)]
        return [cell.source for cell in cells if cell.kind == "code"]

    installed = installed_labs().get(lab.name)
    return installed is not None and code(installed) == code(lab.source)
