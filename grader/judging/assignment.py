"""Mark submissions of one assignment. Nothing here changes the course folder or the gradebook."""

import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from functools import cached_property, partial
from pathlib import Path, PurePath

from grader.checks.cases import ASSIGNED_CASE_FILE, CaseChoice
from grader.checks.lab import SOLUTIONS_FILE, find_part, installed_labs
from grader.checks.seed import course_seed
from grader.judging.judge import Judge
from grader.judging.notebook_run import RunOptions
from grader.notebook import finding
from grader.notebook.cells import Unreadable
from grader.notebook.steps import Step
from grader.notebook.writing import write_marked
from grader.sandbox.child import Child
from grader.sandbox.session import WorkerSession
from grader.sandbox.view import importable
from grader.standing.digests import digest_of
from grader.standing.released import ReleasedLab
from grader.standing.status import WHOLE_NOTEBOOK, Status, Verdict


class Assignment:
    """A released lab, and how a run marks it.

    `pattern` is a glob for the notebooks to mark. The instructor's files replace a student's
    copies, except those that are `theirs`. With `is_solution`, the instructor's own notebook is
    marked, on its practice case.
    """

    def __init__(
        self,
        lab: ReleasedLab,
        options: RunOptions,
        pattern: str,
        theirs: Collection[Path],
        is_solution: bool,
    ) -> None:
        self.lab, self.options, self.is_solution = lab, options, is_solution
        self.seed = course_seed(lab.layout.root)
        self.templates = [lab.template(notebook) for notebook in lab.notebooks]
        self.wanted = [template for template in self.templates if fnmatch(template.name, pattern)]
        self.given = [path for path in lab.files(lab.layout.ignore) if path not in theirs]
        self.check_calls = [call for template in self.templates for call in template.check_calls]

    @cached_property
    def setup(self) -> str:
        """A hash of the settings, the grader, the installed checks and the packages in use."""
        installed = installed_labs()
        labs = {installed[lab] for lab, _ in self.check_calls if lab in installed}
        folders = [*labs, *importable([])]
        code = [path.name for folder in folders for path in folder.glob("*.dist-info")]
        # A checkout in editable mode changes without a new version, so its files count too.
        for folder in (one for one in folders if (one / "__init__.py").is_file() or one in labs):
            paths = [*folder.rglob("*.py"), *folder.glob("*.ipynb")]
            code += [f"{one.name} {one.stat().st_size} {one.stat().st_mtime_ns}" for one in paths]
        return digest_of([repr(self.options), self.seed, sorted(code)])

    def load_judge(self) -> None:
        """Call this before `mark`. It raises if a check is missing or broken."""
        checks = {call: find_part(*call, self.lab.source) for call in self.check_calls}
        self._judge = Judge(checks, self.options, self.seed)

    def mark(
        self, folder: Path, launch: Callable[[Path], Child], result: Path, case: int | None = None
    ) -> dict[str, Verdict]:
        """Mark a student's folder on their `case`, and fill `result` as `autograded/` should be."""
        files = list(finding.list_files(folder, self.lab.layout.ignore))
        # The exchange needs these to return feedback, whatever becomes of the notebooks.
        stamps = [path for path in files if path.name in finding.EXCHANGE_FILES]
        finding.copy_files([path for path in stamps if path.stat().st_size < 1000], folder, result)
        verdicts = {}
        choice = None if self.is_solution else CaseChoice(case, with_truth=True)
        carried = {PurePath(ASSIGNED_CASE_FILE): str(case).encode()} if case else {}
        for template in self.wanted:
            try:
                finding.check_size(files)
                path, cells = finding.find_notebook(template, self.templates, files)
                finding.copy_files(files, path.parent, result)
                finding.copy_files(self.given, self.lab.source, result)
                beside = filter(finding.is_notebook, (f for f in files if f.parent == path.parent))
                notebooks = {one.name: one for one in beside} | {f"{template.name}.ipynb": path}
                written = None if template is self.wanted[-1] else dict[PurePath, bytes]()
                sessions = partial(self._session, launch, result, notebooks, carried, written)
                verdict, steps = self._judge.mark(template, cells, sessions, choice)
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
