"""Mark a class: keep every core busy, and save each result as it comes."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from logging import Logger
from pathlib import Path

from tqdm import tqdm

from grader.autograde.store import Store
from grader.autograde.summary import report
from grader.sandbox.launch import Launcher
from grader.standing.status import Verdict

_LOG_EVERY_SECONDS = 30  # Where the progress goes to a file rather than a terminal.


@dataclass
class Batch:
    """One assignment's run."""

    store: Store
    launch: Launcher
    workers: int
    log: Logger

    def run(self, folders: dict[str, Path]) -> list[str]:
        """Mark what is new or changed, and return the students who could not be marked."""
        started, saved = time.monotonic(), list[str]()
        try:
            with ExitStack() as stack:
                # These end from the bottom up: the workers' processes, their threads, their files.
                work = tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True)
                stack.enter_context(work)
                pool = ThreadPoolExecutor(self.workers)
                stack.callback(pool.shutdown, cancel_futures=True)
                stack.callback(self.launch.close)
                self.store.require_cases()
                if due := self.store.due(folders):
                    self.store.assignment.load_checks()  # While the warm process imports, too.
                    self.launch.verify()
                    pause = 0.1 if sys.stderr.isatty() else _LOG_EVERY_SECONDS
                    marked = self._mark(due, pool, Path(work.name))
                    saved += tqdm(
                        marked, total=len(due), leave=False, mininterval=pause, delay=pause
                    )
        except KeyboardInterrupt:
            advice = "Run it again, without --force, to mark the rest."
            self.log.warning("Stopped early, with %d saved. %s", len(saved), advice)
            raise
        report(self.log, self.store.standings(), folders, due, time.monotonic() - started)
        return [student for student in due if student not in saved]

    def _mark(self, due: dict[str, Path], pool: ThreadPoolExecutor, work: Path) -> Iterator[str]:
        """Yields each student once their result is saved."""
        running: dict[Future[dict[str, Verdict]], tuple[str, str, Path]] = {}
        queue, store = list(due)[::-1], self.store
        while queue or running:
            # A spare job for each worker, so that none waits while results are saved.
            while queue and len(running) < 2 * self.workers:
                student, files = queue.pop(), Path(tempfile.mkdtemp(dir=work))
                digest, case = store.begin(due[student]), store.lab.cases.of(student)
                job = pool.submit(store.assignment.mark, due[student], self.launch, files, case)
                running[job] = student, digest, files
            for job in wait(running, return_when=FIRST_COMPLETED).done:
                student, digest, files = running.pop(job)
                try:
                    store.save(student, digest, job.result(), files)
                except Exception as error:
                    self.log.error("%s: %s: %s", student, type(error).__name__, error)
                    self.log.debug("Traceback", exc_info=error)
                else:
                    yield student
                shutil.rmtree(files)
