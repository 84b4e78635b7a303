"""The student's side of a check: call what the judge asks for, and report what came back."""

import io
import pkgutil
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from types import FrameType
from typing import Any

from joblib import parallel_config

from grader.calls.codec import decode, encode
from grader.calls.messages import RUN_ABOVE, Call, Failure, Reply, StandIns
from grader.calls.slips import repairs_of

_compiled = cache(compile)


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


class Responder:
    """Answers a check's requests from the namespace of a notebook."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._objects: list[Any] = []

    def __call__(self, request: Call) -> Reply:
        used: set[str] = set()
        stand_ins, forbids = request["options"].get("stand_ins"), request["options"].get("forbids")
        # Plain nbgrader gives no points to a cell that writes on stderr.
        with (
            redirect_stdout(_Discard()),
            redirect_stderr(_Discard()),
            warnings.catch_warnings(action="ignore"),
            # With n_jobs=8, starting the processes alone would use up a call's CPU time.
            parallel_config(backend="threading"),
        ):
            try:
                arguments = decode(request["arguments"], self._fetch)
                with self._standing_in(stand_ins), _watching(forbids or [], used):
                    result = self._target(request)
                    if arguments:
                        result = result(*arguments[0], **arguments[1])
                    reply = Reply(encode(result, self._keep))
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                reply = Reply(failures=[Failure.of(error, self._namespace)])
        reply.forbidden = min(used, default="")
        return reply

    def _target(self, request: Call) -> Any:
        name = request["name"]
        if request["owner"] is not None:
            return getattr(self._objects[request["owner"]], name)
        if name not in self._namespace:
            raise NameError(f"{name} is not defined. {RUN_ABOVE}", name=name)
        function = self._namespace[name]
        match request["options"].get("repair"):
            case "list":
                return [[repair.slip, repair.line] for repair in repairs_of(function)]
            case int(number):
                return repairs_of(function)[number].function
        return function

    def _keep(self, value: Any) -> dict[str, Any]:
        self._objects.append(value)
        return {"handle": len(self._objects) - 1, "kind": type(value).__name__}

    def _fetch(self, encoded: dict[str, Any]) -> Any:
        if "handle" in encoded:
            return self._objects[encoded["handle"]]
        args, kwargs = decode(encoded["arguments"], self._fetch)
        return pkgutil.resolve_name(encoded["build"])(*args, **kwargs)

    @contextmanager
    def _standing_in(self, stand_ins: StandIns | None) -> Iterator[None]:
        """Put correct earlier parts in place of the student's own for one call."""
        source, names = stand_ins or ("", [])
        private: dict[str, Any] = {"__name__": "solutions"}
        exec(_compiled(source, "<solutions>", "exec"), private)
        own = {name: self._namespace[name] for name in names if name in self._namespace}
        self._namespace.update({name: private[name] for name in names})
        try:
            yield
        finally:
            for name in names:
                self._namespace.pop(name, None)
            self._namespace.update(own)


@contextmanager
def _watching(forbids: Sequence[str], used: set[str]) -> Iterator[None]:
    """Add to `used` each forbidden function that runs, under whatever alias it was imported."""
    if not forbids:
        yield
        return
    by_place = {(path.partition(".")[0], path.rpartition(".")[2]): path for path in forbids}
    names = {name for _, name in by_place}

    def watch(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code.co_name in names:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if path := by_place.get((package, frame.f_code.co_name)):
                used.add(path)

    previous = sys.getprofile()
    threading.setprofile(watch)
    sys.setprofile(watch)
    try:
        yield
    finally:
        if sys.getprofile() is not watch:
            used.add("sys.setprofile")
        sys.setprofile(previous)
        threading.setprofile(None)
