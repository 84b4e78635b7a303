"""Mark submissions of one assignment. Nothing here touches the course folder or the gradebook."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property, partial
from pathlib import Path, PurePath

from grader.checks.cases import ASSIGNED_CASE_FILE, CaseChoice
from grader.checks.lab import SOLUTIONS_FILE, find_part, installed_labs
from grader.judging.judge import Judge
from grader.judging.notebook_run import Checks, RunOptions
from grader.judging.versions import installed_code
from grader.notebook import finding
from grader.notebook.cells import Unreadable
from grader.notebook.steps import Step
from grader.notebook.template import Template
from grader.notebook.writing import write_marked
from grader.sandbox.child import Child
from grader.sandbox.session import WorkerSession
from grader.standing.status import WHOLE_NOTEBOOK, Status, Verdict


@dataclass(frozen=True)
class Assignment:
    """`given` lists the instructor's files in `source`; they replace a student's copies."""

    name: str
    templates: list[Template]
    pattern: str  # A glob pattern for the names of the notebooks to mark.
    source: Path
    given: list[Path]
    ignore: list[str]
    options: RunOptions
    seed: int
    is_solution: bool = False  # The instructor's own notebook is marked, on its practice case.
    _checks: Checks = field(default_factory=dict)

    @property
    def wanted(self) -> list[Template]:
        return [template for template in self.templates if fnmatch(template.name, self.pattern)]

    @cached_property
    def check_calls(self) -> list[tuple[str, str]]:
        return [call for template in self.templates for call in template.check_calls]

    @cached_property
    def setup(self) -> str:
        """A hash of the settings, the grader, the installed checks and the packages in use."""
        installed = installed_labs()
        labs = {installed[lab] for lab, _ in self.check_calls if lab in installed}
        facts = self.options, self.seed, installed_code(labs)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def load_checks(self) -> None:
        """Call this before `mark`. It raises if a check is missing or broken."""
        self._checks.update({call: find_part(*call, self.source) for call in self.check_calls})

    def mark(
        self, folder: Path, launch: Callable[[Path], Child], result: Path, case: int | None = None
    ) -> dict[str, Verdict]:
        """Mark a student's folder on their `case`, and fill `result` as `autograded/` should be."""
        files = list(finding.list_files(folder, self.ignore))
        # The exchange needs these to return feedback, whatever becomes of the notebooks.
        stamps = [path for path in files if path.name in finding.EXCHANGE_FILES]
        finding.copy_files([path for path in stamps if path.stat().st_size < 1000], folder, result)
        verdicts, judge = {}, Judge(self._checks, self.options, self.seed)
        choice = None if self.is_solution else CaseChoice(case, with_truth=True)
        carried = {PurePath(ASSIGNED_CASE_FILE): str(case).encode()} if case else {}
        for template in self.wanted:
            try:
                finding.check_size(files)
                path, cells = finding.find_notebook(template, self.templates, files)
                finding.copy_files(files, path.parent, result)
                finding.copy_files(self.given, self.source, result)
                beside = filter(finding.is_notebook, (f for f in files if f.parent == path.parent))
                notebooks = {one.name: one for one in beside} | {f"{template.name}.ipynb": path}
                written = None if template is self.wanted[-1] else dict[PurePath, bytes]()
                sessions = partial(self._session, launch, result, notebooks, carried, written)
                verdict, steps = judge.mark(template, cells, sessions, choice)
                carried |= written or {}
                if path != folder / f"{template.name}.ipynb":
                    note = f"The notebook was handed in as {path.relative_to(folder)}."
                    verdict.note(note, Status.REPAIRED)
                if template.similarity(cells) < finding.RESEMBLES:
                    note = f"{path.name} hardly resembles the assignment. Is it the wrong file?"
                    verdict.note(note, Status.REPAIRED, doubt=WHOLE_NOTEBOOK)
            except (Unreadable, finding.Missing, PermissionError) as problem:
                is_missing = isinstance(problem, finding.Missing)
                status = Status.MISSING if is_missing else Status.UNREADABLE
                verdict = Verdict(status, [str(problem)], [WHOLE_NOTEBOOK])
                steps = [Step(cell, cell) for cell in template.cells if cell.name]
            write_marked(result / f"{template.name}.ipynb", steps, verdict.notes)
            verdicts[template.name] = verdict
        missing = [t for t in self.wanted if verdicts[t.name].status == Status.MISSING]
        if len(missing) < len(self.templates):
            # nbgrader counts one absent notebook among several as unanswered.
            for template in missing:
                graded = [cell.name for cell in template.cells if "points" in cell.grading]
                verdicts[template.name].scores = dict.fromkeys(graded, 0.0)
        return verdicts

    @contextmanager
    def _session(
        self,
        launch: Callable[[Path], Child],
        files: Path,
        notebooks: dict[str, Path],
        carried: dict[PurePath, bytes],
        written: dict[PurePath, bytes] | None,
    ) -> Iterator[WorkerSession]:
        """A worker in a fresh copy of `files`, with the notebooks and the `carried` files added.

        `written` gains the files that it saves, for the next notebook. Those of a second run, as
        handed in, replace those of the first.
        """
        with tempfile.TemporaryDirectory(dir=files.parent, ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            # An instructor's own checks contain the right answers, so they are not copied.
            own = {lab for lab, _ in self.check_calls if "." in lab and not self.is_solution}
            withheld = shutil.ignore_patterns(*own, *([SOLUTIONS_FILE] if own else []))
            shutil.copytree(files, scratch, dirs_exist_ok=True, ignore=withheld)
            for target, notebook in notebooks.items():
                shutil.copyfile(notebook, scratch / target)
            for relative, content in carried.items():
                with suppress(OSError, ValueError):
                    (scratch / relative).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / relative).write_bytes(content)
            with WorkerSession(partial(launch, scratch), self.options.limits) as session:
                yield session
                if written is not None:
                    written |= session.written_files()
