"""Timing and Markdown tables for the benchmarks. Import it first: it asks for one thread."""

import os
import resource
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


class Row(NamedTuple):
    """One comparison. Times are in seconds; the target is the least ratio wanted."""

    work: str
    size: str
    peer: float | None
    ours: float
    target: float | None = None


def cpu_seconds(call: Callable[[], object], *, budget: float = 0.5) -> float:
    """The least CPU time of a call, repeated until the budget (in seconds) is spent."""
    times: list[float] = []
    deadline = time.process_time() + budget
    while not times or time.process_time() < deadline:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def command_seconds(argv: Sequence[Any], *, repeats: int = 3, **options: Any) -> float:
    """The least CPU time of a command and its children, start-up included."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(repeats):
        start = spent()
        subprocess.run(argv, **{"check": True, "capture_output": True, **options})
        times.append(spent() - start)
    return min(times)


def duration(seconds: float) -> str:
    """Three significant digits, in a unit that suits them."""
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table with one line per row."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def print_comparison(title: str, rows: Iterable[Row]) -> None:
    """Print our times beside the peer's, and say which targets were missed."""
    header = ["Work", "Size", "Peer", "Ours", "Ratio", "Target"]
    print(f"### {title}\n\n{markdown_table(header, map(_cells, rows))}\n", flush=True)


def _cells(row: Row) -> list[str]:
    if row.peer is None:
        return [row.work, row.size, "", duration(row.ours), "", ""]
    ratio = row.peer / row.ours
    target = "" if row.target is None else f"{row.target:g}x" + " (missed)" * (ratio < row.target)
    return [row.work, row.size, duration(row.peer), duration(row.ours), f"{ratio:.1f}x", target]
