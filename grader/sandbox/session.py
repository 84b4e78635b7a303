"""One notebook's worker: enforce its limits, and restart it after it has been killed."""

import base64
import json
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from pathlib import PurePath
from typing import Any

from grader.calls.messages import Reply, Request, RunCell
from grader.notebook.source import definitions_only
from grader.sandbox.child import Child
from grader.sandbox.limits import MAX_REPLY_BYTES, Limits, Stopped

_POLL_SECONDS = 0.2
_SECONDS_TO_OBEY_INTERRUPT = 2
# After this many stops, a cell gets the shorter time limit of a check's call. Otherwise every cell
# that calls one endless function would use up the full limit.
_STOPS_AT_FULL_LIMIT = 2


class WorkerSession(AbstractContextManager["WorkerSession"]):
    """Runs cells and a check's calls in order. Both raise `Stopped` at a limit or a crash."""

    def __init__(self, launch: Callable[[], Child], limits: Limits) -> None:
        self._launch = launch
        self._limits = limits
        self._history: list[RunCell] = []
        self._seconds_left = limits.notebook_seconds
        self._stops = 0
        self._pipes = ThreadPoolExecutor(1)
        self._child: Child | None = None

    def __exit__(self, *_: object) -> None:
        self._discard()
        self._pipes.shutdown()

    def run(self, source: str, *, trusted: bool, is_test: bool, lenient: bool) -> Reply:
        """Run a cell. If it is stopped, later cells still find the functions that it defines."""
        request = RunCell(
            kind="cell", source=source, trusted=trusted, is_test=is_test, lenient=lenient
        )
        limits = self._limits
        is_full = trusted or self._stops < _STOPS_AT_FULL_LIMIT
        seconds = limits.cell_seconds if is_full else min(limits.cell_seconds, limits.call_seconds)
        try:
            reply = self._exchange(self._restored(), request, seconds)
        except Stopped as stop:
            stop.by_our_limit |= stop.cause == "cpu" and seconds < limits.cell_seconds
            self._history.append({**request, "source": definitions_only(source)})
            raise
        self._history.append(request)
        return reply

    def ask(self, request: Request) -> Reply:
        """Pass a check's request to the student's code."""
        return self._exchange(self._restored(), request, self._limits.call_seconds)

    def written_files(self) -> dict[PurePath, bytes]:
        """What the notebook has saved in its folder."""
        with suppress(Stopped, AttributeError, KeyError, TypeError, ValueError):
            files = {PurePath(name): text for name, text in self.ask("files").value.items()}
            inside = [path for path in files if not path.anchor and ".." not in path.parts]
            return {path: base64.b64decode(files[path]) for path in inside}
        return {}

    def _restored(self) -> Child:
        """The worker. A new one first runs the cells that its predecessors ran."""
        while self._seconds_left > 0:
            if self._child:
                return self._child
            child = self._child = self._launch()
            child.await_ready()
            for request in list(self._history):
                try:
                    self._exchange(child, request, self._limits.cell_seconds)
                except Stopped:
                    self._history.remove(request)
                    self._discard()
                    break
        allowed = self._limits.notebook_seconds
        raise Stopped("wall", f"was not run, as the notebook had used its {allowed:g} s")

    def _exchange(self, child: Child, request: Request, seconds: float) -> Reply:
        def talk() -> Reply | None:
            with suppress(OSError, ValueError, RecursionError, KeyError, TypeError):
                child.requests.write(json.dumps(request).encode() + b"\n")
                child.requests.flush()
                return Reply.parse(json.loads(child.replies.readline(MAX_REPLY_BYTES)))
            return None

        pending = self._pipes.submit(talk)
        cause = self._watch(child, pending, seconds, self._limits.idle_seconds)
        # As nbgrader does, interrupt first: the notebook then keeps its variables.
        if cause in ("cpu", "wall") and child.interrupt():
            self._watch(child, pending, _SECONDS_TO_OBEY_INTERRUPT, _SECONDS_TO_OBEY_INTERRUPT)
        reply = pending.result() if pending.done() else None
        if reply and any(failure.error == "MemoryError" for failure in reply.failures):
            cause, reply = "memory", None  # Restart, as the memory may not have been freed.
        if reply and not cause:
            return reply
        if not reply:
            self._discard()
        self._stops += 1
        self._seconds_left -= 1  # A restart costs time too, so that restarts cannot go on for ever.
        where = reply.failures[0].where if reply and reply.failures else ""
        raise self._limits.stop(cause or "crash", seconds, where)

    def _watch(
        self, child: Child, pending: Future[Any], cpu_seconds: float, idle_seconds: float
    ) -> str | None:
        """Wait for a reply, or name the limit that was reached first.

        Time spent waiting for a busy CPU counts as neither CPU time nor idle time.
        """
        spent = idle = 0.0
        previous: tuple[float, float] | None = None
        while not wait([pending], _POLL_SECONDS).done:
            if (usage := child.usage(self._limits.memory_mb * 2**20)) is None:
                return "crash"
            now = time.monotonic()
            if previous:
                computed = max(0.0, usage.cpu_seconds - previous[0])
                waited = 0.0 if usage.is_running else max(0.0, now - previous[1] - computed)
                spent, idle = spent + computed, idle + waited
                self._seconds_left -= computed + waited
            previous = usage.cpu_seconds, now
            if usage.is_over_memory:
                return "memory"
            if spent > cpu_seconds:
                return "cpu"
            if idle > idle_seconds:
                return "wall"
        return None

    def _discard(self) -> None:
        if self._child:
            self._child.kill()
            self._pipes.submit(self._child.close)
        self._child = None
