"""A running worker, seen from outside: its pipes, what it uses, and how to stop it."""

import json
import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import psutil


class CannotStart(ChildProcessError):
    """No worker could be started, through no fault of a student's."""


class Usage(NamedTuple):
    cpu_seconds: float
    is_running: bool  # A process is running, or is waiting for a core.
    is_over_memory: bool


def read_status(replies: IO[bytes]) -> dict[str, Any]:
    """Read the status line that a worker sends as it starts."""
    status = json.loads(replies.readline() or '{"failure": "the worker process did not start"}')
    if "failure" in status:
        raise CannotStart(status["failure"][:300])
    return dict(status)


@dataclass
class Child:
    """A worker's pipes, and the root of its process tree."""

    process: psutil.Process
    requests: IO[bytes]
    replies: IO[bytes]
    supervisors: int  # Idle ancestors of the worker, which share its memory.

    def await_ready(self) -> None:
        read_status(self.replies)

    def usage(self, allowed_bytes: int) -> Usage | None:
        """None once the worker has ended."""
        if not (family := self._family()):
            return None
        cpu, running, resident = 0.0, False, {}
        for process in family:
            with suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:4])
                running |= process.status() == psutil.STATUS_RUNNING
                resident[process] = process.memory_info().rss
        held = {process: resident.get(process, 0) for process in family[self.supervisors :]}
        if sum(held.values()) > allowed_bytes:
            # Forks share most of their pages. Counting those once is slow, so it comes second.
            for process in held:
                with suppress(psutil.Error):
                    memory = process.memory_full_info()
                    held[process] = getattr(memory, "pss", memory.uss)
        return Usage(cpu, running, sum(held.values()) > allowed_bytes)

    def interrupt(self) -> bool:
        """Press Ctrl-C in the worker, where the system allows it."""
        if os.name != "posix":
            return False
        for process in self._family()[self.supervisors :]:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGINT)
        return True

    def kill(self) -> None:
        # A supervisor ends by itself, once the last process below it has.
        for process in self._family()[min(1, self.supervisors) :]:
            with suppress(psutil.Error):
                process.kill()
        with suppress(psutil.Error):
            self.process.wait(10)

    def close(self) -> None:
        with suppress(OSError):
            self.requests.close()
        self.replies.close()

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self.process.status() != psutil.STATUS_ZOMBIE:
                return [self.process, *self.process.children(recursive=True)]
        return []
