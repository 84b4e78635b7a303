"""Mark a class: keep every core busy, and save each result as it comes."""

import shutil
import sys
import time
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from tqdm import tqdm

from grader.autograde.store import Store
from grader.autograde.summary import report
from grader.sandbox.launch import Launcher
from grader.standing.status import Verdict

_LOG_EVERY_SECONDS = 30  # Where the progress goes to a file rather than a terminal.


def mark_class(store: Store, folders: dict[str, Path], launch: Launcher, workers: int) -> list[str]:
    """Mark what is new or changed, and return the students who could not be marked."""
    started, saved = time.monotonic(), list[str]()
    pause = 0.1 if sys.stderr.isatty() else _LOG_EVERY_SECONDS
    try:
        store.require_cases()
        if due := store.due(folders):
            store.assignment.load_judge()  # This overlaps with the fork server's imports.
            launch.verify()
            with closing(_mark(store, due, launch, workers)) as marked:
                saved += tqdm(marked, total=len(due), leave=False, mininterval=pause, delay=pause)
    except KeyboardInterrupt:
        advice = "Run it again, without --force, to mark the rest."
        store.log.warning("Stopped early, with %d saved. %s", len(saved), advice)
        raise
    report(store.log, store.standings(), folders, due, time.monotonic() - started)
    return [student for student in due if student not in saved]


def _mark(store: Store, due: dict[str, Path], launch: Launcher, workers: int) -> Generator[str]:
    """Yields each student once their result is saved."""
    running: dict[Future[dict[str, Verdict]], tuple[str, str, Path]] = {}
    queue, pool = list(due)[::-1], ThreadPoolExecutor(workers)
    with ExitStack() as stack:
        # The stack unwinds in reverse: it kills the workers, joins the threads, deletes the files.
        work = stack.enter_context(TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True))
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(launch.close)
        while queue or running:
            # Queue a spare job for each worker, so that none waits while results are saved.
            while queue and len(running) < 2 * workers:
                student, files = queue.pop(), Path(mkdtemp(dir=work))
                digest, case = store.begin(due[student]), store.lab.cases.of(student)
                job = pool.submit(store.assignment.mark, due[student], launch, files, case)
                running[job] = student, digest, files
            for job in wait(running, return_when=FIRST_COMPLETED).done:
                student, digest, files = running.pop(job)
                try:
                    store.save(student, digest, job.result(), files)
                except Exception as error:
                    store.log.error("%s: %s: %s", student, type(error).__name__, error)
                    store.log.debug("Traceback", exc_info=error)
                else:
                    yield student
                shutil.rmtree(files)
