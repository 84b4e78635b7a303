"""The hook into `nbgrader autograde`, and the grader's settings."""

import atexit
import gc
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters.base import NbGraderException
from nbgrader.preprocessors import Execute, IgnorePattern
from traitlets import Bool, Float, Integer, List, Unicode

from grader.autograde.batch import mark_class
from grader.autograde.selection import submitted
from grader.autograde.store import Store
from grader.checks.lab import providers
from grader.judging.assignment import Assignment
from grader.judging.notebook_run import RunOptions
from grader.patches import take_over_conversion
from grader.sandbox.child import CannotStart
from grader.sandbox.launch import Forker, Launcher, Spawner, can_fork
from grader.sandbox.limits import Limits
from grader.sandbox.view import visible_files
from grader.standing import CourseLayout
from grader.standing.released import ReleasedLab

_NO_LIMIT = 24 * 3600
_CANNOT_CONFINE = (
    "Nothing was marked: submitted code cannot be confined here (%s). Confinement needs Linux 5.14 "
    "or later with user namespaces allowed, and packages that every user can read; the manual's "
    "page Grading has the steps for Ubuntu, Docker, macOS and Windows. To let submitted code run "
    "with all of your rights instead, add `c.Grader.confine = False` to nbgrader_config.py."
)


class NeedsPlainNbgrader(Exception):
    """The assignment needs a kernel or a preprocessor that the grader does not have."""


class Grader(NotebookExporter):
    """nbgrader builds its exporter just before it marks, which lets this one take over the loop."""

    confine = Bool(True, help="Keep submitted code from files and the network.").tag(config=True)
    workers = Integer(0, min=0, help="Submissions at a time; 0 suits the cores.").tag(config=True)
    readable = List(Unicode(), help="More folders that submitted code may read.").tag(config=True)
    call_seconds = Float(Limits.call_seconds, help="CPU time for a check's call.").tag(config=True)
    idle_seconds = Float(None, allow_none=True, help="Time spent sleeping.").tag(config=True)
    memory_mb = Integer(Limits.memory_mb, help="Memory for one submission.").tag(config=True)
    disk_mb = Integer(Limits.disk_mb, help="Scratch space for one submission.").tag(config=True)
    processes = Integer(Limits.processes, help="Its processes and threads.").tag(config=True)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._converter = kwargs["parent"]
        self._layout = CourseLayout.of(self._converter.coursedir)
        self._execute = Execute(parent=self)
        # With --no-execute there is no code to run, and nbgrader reads the saved outputs.
        if self._execute.enabled:
            self._stock_loop = take_over_conversion(self._converter, self._mark_all)

    def _mark_all(self) -> None:
        log = self._converter.log
        # Garbage collection over nbgrader's many objects, now and at exit, would take a second.
        gc.freeze()
        atexit.register(gc.freeze)
        try:
            if {"sanitize_preprocessors", "autograde_preprocessors"} & set(self.config.Autograde):
                raise NeedsPlainNbgrader(
                    "The grader cannot run the preprocessors set under c.Autograde."
                )
            if failed := self._run_batches():
                raise ValueError(f"Not marked, for the reasons above: {', '.join(failed)}.")
        except NeedsPlainNbgrader as reason:
            if not self.confine:
                self.config.Autograde.Exporter.Execute.on_notebook_start = None
                return self._stock_loop()
            log.error("%s For plain nbgrader, unconfined, set c.Grader.confine = False.", reason)
            raise NbGraderException(reason) from None
        except KeyboardInterrupt:
            raise SystemExit(130) from None
        except CannotStart as reason:
            log.error(_CANNOT_CONFINE if self.confine else "Nothing was marked: %s.", reason)
            raise NbGraderException(reason) from None
        except (ValueError, OSError) as error:
            log.error("%s", error)
            raise NbGraderException(error) from None
        finally:
            gc.unfreeze()

    def _run_batches(self) -> list[str]:
        converter, layout, failed = self._converter, self._layout, []
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        # There is one more worker than cores, because a worker often waits for the checks.
        workers = self.workers or cores + 1
        for name, folders in submitted(converter.coursedir).items():
            with layout.gradebook() as connection, layout.sole_run(name, converter.log):
                assignment = self._assignment(ReleasedLab(layout, connection, name))
                with self._launcher(assignment) as launch:
                    store = Store(converter, connection, assignment)
                    failed += mark_class(store, folders, launch, workers)
        return failed

    def _assignment(self, lab: ReleasedLab, *, is_solution: bool = False) -> Assignment:
        if not lab.notebooks:
            raise ValueError(f"The gradebook lacks {lab.name}. Run `nbgrader generate_assignment`.")
        if languages := ", ".join({one.language for one in lab.notebooks} - {"python"}):
            raise NeedsPlainNbgrader(
                f"The grader confines Python alone, and {lab.name} is in {languages}."
            )
        converter = self._converter
        theirs = {lab.source / file for file in converter.exclude_overwriting.get(lab.name, [])}
        pattern = converter.coursedir.notebook_id
        return Assignment(lab, self._options(), pattern, theirs, is_solution)

    @contextmanager
    def _launcher(self, assignment: Assignment) -> Iterator[Launcher]:
        if self.confine and not can_fork():
            raise CannotStart("this is not Linux")
        imports = [line for template in assignment.wanted for line in template.imports]
        # Submitted code can read its own seed, so it gets only a hash of the course's secret one.
        seed = int.from_bytes(hashlib.sha256(str(assignment.seed).encode()).digest()[:4])
        limits = assignment.options.limits
        view = self._view(assignment.lab.source) if self.confine else None
        with TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True) as home:
            if can_fork():
                with closing(Forker(Path(home), imports, seed, limits, view)) as forker:
                    yield forker
            else:
                yield Spawner(Path(home), imports, seed)

    def _view(self, source: Path) -> list[tuple[str, str]]:
        root = self._converter.coursedir.root
        readable = [Path(folder) for folder in self.readable]
        private = [Path(root), Path(self.config.Exchange.get("root", root)), source]
        for provider in providers():
            readable += provider.SHARED
            private += [provider.LABS, *provider.PRIVATE]
        return visible_files(readable, private)

    def _options(self) -> RunOptions:
        timeout = self._execute.timeout
        cell_seconds = timeout if timeout and timeout > 0 else _NO_LIMIT
        limits = Limits(
            cell_seconds=cell_seconds,
            call_seconds=self.call_seconds,
            idle_seconds=self.idle_seconds or max(Limits.idle_seconds, 2 * cell_seconds),
            memory_mb=self.memory_mb,
            disk_mb=self.disk_mb,
            processes=self.processes,
        )
        ignoring = IgnorePattern(parent=self)
        pattern = ignoring.pattern if ignoring.enabled else ""
        skip_tag = self._execute.skip_cells_with_tag
        return RunOptions(limits, self.confine, tuple(self.readable), pattern, skip_tag)
