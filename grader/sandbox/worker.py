"""The process that holds a student's code. Requests and replies are lines of JSON."""

import asyncio
import base64
import gc
import json
import os
import random
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy.random

from grader.calls.messages import Call, Reply, Request
from grader.sandbox.kernel import ZMQInteractiveShell, start_kernel
from grader.sandbox.limits import MAX_CARRIED_BYTES

# scikit-learn imports more when it first meets a data frame, which every worker would repeat.
_FIRST_FIT = """
import pandas, sklearn.ensemble
sklearn.ensemble.RandomForestClassifier(2).fit(pandas.DataFrame({"x": [0.0, 1.0]}), [0, 1])
"""


def warm_up(imports: list[str]) -> ZMQInteractiveShell:
    """Start the kernel and run the imports that every submission shares."""
    gc.disable()  # Imports make many objects and no garbage.
    shell = start_kernel()
    if "import grader" in imports:
        imports = [*imports, "import grader.calls.responder"]
    for statement in imports:
        # One that needs the submission's folder fails here, and works later in its own cell.
        with suppress(Exception):
            exec(statement, {})
    if {"sklearn", "pandas"} <= sys.modules.keys():
        exec(_FIRST_FIT, {})
    # A collection in a fork would otherwise copy every page of the imported modules.
    gc.freeze()
    gc.enable()
    return shell


def serve(shell: ZMQInteractiveShell, requests: int, replies: int, seed: int) -> None:
    """Answer the judge until it closes the pipe."""
    folder, pid = Path.cwd(), os.getpid()
    _import_first_from(folder)
    # Unseeded code then draws the same numbers for every student and in every regrade.
    random.seed(seed)
    numpy.random.seed(seed)
    shell.enter_worker()
    files_at_start = _changed_at(folder)

    @cache
    def responder() -> Callable[[Call], Reply]:
        from grader.calls.responder import Responder  # It needs pandas, and assert cells do not.

        return Responder(shell.user_ns)

    async def answer(request: Request) -> Reply:
        if request == "files":
            return Reply(_written_files(folder, files_at_start))
        return await shell.execute(request) if request["kind"] == "cell" else responder()(request)

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    dumps, loads = json.dumps, json.loads
    with open(requests, "rb") as incoming, open(replies, "wb") as outgoing:
        reply = Reply()  # The first one says that the worker is ready.
        while os.getpid() == pid:  # A copy made by a student's os.fork() must not answer too.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            outgoing.write(dumps(reply, default=vars).encode() + b"\n")
            outgoing.flush()
            if not (line := incoming.readline()):
                break
            signal.signal(signal.SIGINT, signal.default_int_handler)
            reply = loop.run_until_complete(answer(loads(line)))
    os._exit(0)


def _import_first_from(folder: Path) -> None:
    """As in a kernel, the notebook's folder comes after the standard library and before packages,
    even those that were imported in advance."""
    standard = os.path.dirname(os.__file__)
    sys.path.insert(sys.path.index(standard) + 1 if standard in sys.path else 0, "")
    local = {path.stem for path in folder.glob("*.py")}
    local |= {path.parent.name for path in folder.glob("*/__init__.py")}
    shadowed = local - sys.stdlib_module_names - {"grader"}
    for name in [name for name in sys.modules if name.partition(".")[0] in shadowed]:
        del sys.modules[name]


def _changed_at(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def _written_files(folder: Path, before: dict[Path, int]) -> dict[str, str]:
    files, room = {}, MAX_CARRIED_BYTES
    for path, changed in _changed_at(folder).items():
        if changed != before.get(path) and (size := path.stat().st_size) <= room:
            room -= size
            files[str(path.relative_to(folder))] = base64.b64encode(path.read_bytes()).decode()
    return files


def main() -> None:
    """Serve one notebook over the standard streams, on any system."""
    requests, replies = os.dup(0), os.dup(1)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
    options = json.loads(sys.argv[1])
    serve(warm_up(options["imports"]), requests, replies, options["seed"])


if __name__ == "__main__":
    main()
