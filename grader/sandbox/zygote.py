"""A fork server that starts one worker per notebook. It never holds a check, a solution or a mark.

Each fork is a supervisor, which creates the namespaces. Its child is their init process, whose end
makes Linux kill all the other processes in them. The worker is the child of that init process.
"""

import json
import os
import resource
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from grader.sandbox import confine, linux
from grader.sandbox.kernel import ZMQInteractiveShell
from grader.sandbox.limits import Limits
from grader.sandbox.worker import serve, warm_up

_FONT_LISTS = "fontlist-*.json"


def _fork(child: Callable[[], None], replies: int) -> int:
    """Run `child` in a new process that ends with it and with this one."""
    if pid := os.fork():
        return pid
    try:
        linux.die_with_parent()
        child()
    except Exception as error:
        os.write(replies, json.dumps({"failure": str(error)}).encode() + b"\n")
    finally:
        os._exit(0)


def _wait_and_exit(pid: int) -> NoReturn:
    os.closerange(3, 256)
    while os.wait()[0] != pid:
        pass
    os._exit(0)


def _supervise(
    shell: ZMQInteractiveShell, options: dict[str, Any], files: Path, requests: int, replies: int
) -> None:
    limits, view = Limits(**options["limits"]), options["view"]
    become_nobody = view and confine.can_become_nobody()

    def init() -> None:
        linux.bring_up_loopback()
        confine.build_root(Path(options["root"]), view, files, limits)
        tempfile.tempdir = None
        _wait_and_exit(_fork(work, replies))

    def work() -> None:
        if view:
            confine.drop_privileges(limits, become_nobody=become_nobody)
            # A package that this user cannot read would cost students points.
            Path(sys.executable).open("rb").close()
            Path(__file__).open("rb").close()
        else:
            os.chdir(files)
        os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp()
        (fonts := Path(os.environ["XDG_CACHE_HOME"], "matplotlib")).mkdir()
        for name, content in options["fonts"].items():
            (fonts / name).write_bytes(content)
        confine.restrict(resource.RLIMIT_DATA, limits.memory_mb * 2**20)
        confine.restrict(resource.RLIMIT_FSIZE, limits.disk_mb * 2**20)
        confine.restrict(resource.RLIMIT_CORE, 0)
        serve(shell, requests, replies, options["seed"])

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    if view:
        linux.enter_namespaces()
    os.write(replies, json.dumps({"pid": os.getpid()}).encode() + b"\n")
    if os.read(requests, 1):  # The judge has mapped the users.
        _wait_and_exit(_fork(init if view else work, replies))


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    options = json.loads(sys.stdin.read())
    # Matplotlib takes seconds to list the fonts, and a confined worker cannot see its cache.
    cache = Path(os.environ["XDG_CACHE_HOME"], "matplotlib")
    listing = [] if any(cache.glob(_FONT_LISTS)) else ["import matplotlib.font_manager"]
    shell = warm_up([*options["imports"], *listing])
    options["fonts"] = {path.name: path.read_bytes() for path in cache.glob(_FONT_LISTS)}
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.switch_backend(os.environ["MPLBACKEND"])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, pipes, _, _ = socket.recv_fds(control, 2**16, 2)
        if not message:
            os._exit(0)

        def supervise(files: bytes = message, pipes: list[int] = pipes) -> None:
            control.close()
            _supervise(shell, options, Path(os.fsdecode(files)), *pipes)

        _fork(supervise, pipes[1])
        for pipe in pipes:
            os.close(pipe)


if __name__ == "__main__":
    main()
