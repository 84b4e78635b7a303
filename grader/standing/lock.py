"""One run at a time for each lab."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from logging import Logger
from pathlib import Path

from filelock import FileLock, Timeout

from grader.standing.records import records_folder


@contextmanager
def sole_run(root: Path, lab: str, log: Logger, *, groupshared: bool) -> Iterator[None]:
    """Wait until no other process is marking or releasing the lab."""
    with ExitStack() as stack:
        if groupshared:  # The next run may be a colleague's.
            mask = os.umask(0o007)
            os.umask(mask & ~0o070)
            stack.callback(os.umask, mask)
        lock = FileLock(records_folder(root, lab) / ".lock", mode=0o660 if groupshared else 0o644)
        try:
            stack.enter_context(lock.acquire(blocking=False))
        except Timeout:
            log.warning("Another run is marking or releasing %s. Waiting for it to end.", lab)
            stack.enter_context(lock)
        yield
