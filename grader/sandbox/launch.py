"""Start workers: from a fork server on Linux, or as new interpreters on any system."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import psutil

from grader.calls import JUDGED_OUTSIDE
from grader.sandbox.child import CannotStart, Child, read_status
from grader.sandbox.limits import Limits
from grader.sandbox.view import import_path

_SYSTEM_VARIABLES = ("LANG", "LC_ALL", "LD_LIBRARY_PATH", "SYSTEMROOT", "COMSPEC", "TZ")


def can_fork() -> bool:
    """macOS has fork, but its system libraries do not survive one."""
    return sys.platform == "linux" and hasattr(os, "fork")


def _environment(home: Path) -> dict[str, str]:
    """Enough to run Python, and none of the instructor's secrets."""
    threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    return {
        **{name: os.environ[name] for name in _SYSTEM_VARIABLES if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(home)),
        **dict.fromkeys(("USER", "LOGNAME", "USERNAME"), "student"),
        **dict.fromkeys(threads, "1"),
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath]),
        "PYTHONPATH": os.pathsep.join(import_path()),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        # Matplotlib takes seconds to list the fonts again without its cache.
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "LOKY_MAX_CPU_COUNT": "2",
        "PIP_NO_INDEX": "1",
        "NBGRADER_EXECUTION": "autograde",
        JUDGED_OUTSIDE: "1",
    }


class Spawner:
    """Starts each worker as a new, unconfined interpreter."""

    def __init__(self, home: Path, imports: list[str], seed: int) -> None:
        self._home = home
        self._options = json.dumps({"imports": imports, "seed": seed})

    def __call__(self, files: Path) -> Child:
        process = psutil.Popen(
            [sys.executable, "-P", "-m", "grader.sandbox.worker", self._options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=files,
            env=_environment(self._home),
        )
        return Child(process, process.stdin, process.stdout, supervisors=0)

    def verify(self) -> None:
        """There is nothing to verify, because no confinement is requested."""

    def close(self) -> None:
        """There is nothing to close, because no server process is started."""


class Forker:
    """Starts each worker from one fork server, confined to `view` if that is given."""

    def __init__(
        self,
        home: Path,
        imports: list[str],
        seed: int,
        limits: Limits,
        view: list[tuple[str, str]] | None,
    ) -> None:
        self._confined = view is not None
        (home / "root").mkdir()
        self._empty = home / "empty"
        self._empty.mkdir()
        self._control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        options = {"imports": imports, "seed": seed, "limits": asdict(limits), "view": view}
        with theirs:
            self._zygote = subprocess.Popen(
                [sys.executable, "-P", "-m", "grader.sandbox.zygote", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd=home,
                env=_environment(home),
                start_new_session=True,
            )
        assert self._zygote.stdin
        with self._zygote.stdin as pipe:
            pipe.write(json.dumps({**options, "root": str(home / "root")}).encode())

    def __call__(self, files: Path) -> Child:
        from grader.sandbox.confine import map_users  # Imports on Linux alone.

        (their_requests, ours), (our_replies, theirs) = os.pipe(), os.pipe()
        requests, replies = os.fdopen(ours, "wb"), os.fdopen(our_replies, "rb")
        try:
            try:
                socket.send_fds(self._control, [bytes(files)], [their_requests, theirs])
            finally:
                os.close(their_requests)
                os.close(theirs)
            supervisor = psutil.Process(read_status(replies)["pid"])
            if self._confined:
                map_users(supervisor.pid)
            os.write(ours, b"\n")
        except (OSError, psutil.Error) as error:
            requests.close()
            replies.close()
            raise CannotStart(str(error)) from error
        return Child(supervisor, requests, replies, supervisors=2 if self._confined else 1)

    def verify(self) -> None:
        """Raise `CannotStart` now if no worker will start."""
        with closing(self(self._empty)) as child:
            child.await_ready()
            child.kill()

    def close(self) -> None:
        """End the fork server, and with it every worker."""
        self._zygote.kill()
        self._zygote.wait()
        self._control.close()


Launcher = Spawner | Forker  # Calling one starts a worker in a folder of files.
