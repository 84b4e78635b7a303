"""How much a submission may use."""

from dataclasses import dataclass

MAX_REPLY_BYTES = 32 * 2**20
MAX_CARRIED_BYTES = 20 * 2**20  # The total size of the files passed on to the next notebook.
MAX_CELL_TEXT = 100_000
MAX_CELL_DISPLAY = 5 * 2**20
MAX_NOTEBOOK_OUTPUT = 30 * 2**20


class Stopped(Exception):
    """The student's process hit a limit or died. `cause` is cpu, wall, memory or crash."""

    def __init__(self, cause: str, what_happened: str) -> None:
        super().__init__(what_happened)
        self.cause = cause
        self.by_our_limit = cause in ("wall", "memory")  # Plain nbgrader has no such limit.


@dataclass(frozen=True)
class Limits:
    """The defaults are far above what a correct notebook needs."""

    cell_seconds: float = 30  # CPU time for one cell.
    call_seconds: float = 10  # CPU time for one call that a check makes.
    idle_seconds: float = 60  # Wall-clock time in which the code does not compute at all.
    memory_mb: int = 2048
    disk_mb: int = 256
    processes: int = 128

    @property
    def notebook_seconds(self) -> float:
        return 10 * max(self.cell_seconds, self.call_seconds, self.idle_seconds)

    def stop(self, cause: str, cpu_seconds: float, where: str = "") -> Stopped:
        """Say which limit was reached. `where` is the line that was running, if that is known."""
        what_happened = {
            "cpu": f"was stopped after {cpu_seconds:g} s of CPU time",
            "wall": f"was stopped after sleeping or waiting for {self.idle_seconds:g} s",
            "memory": f"was stopped for needing more than {self.memory_mb} MB of memory",
            "crash": "ended or crashed Python",
        }[cause]
        return Stopped(cause, f"{what_happened}, {where}" if where else what_happened)
