"""Read notebooks as plain JSON: nbformat refuses some that run well, and is slow to import."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_BYTES = 200 * 2**20
MAX_CELLS = 2_000
MAX_SOURCE = 2 * 2**20
MARKED_CELL_ID = "marked-"  # The ids in a notebook that this grader wrote start with it.


class Unreadable(ValueError):
    """The file holds no notebook that can be marked."""


@dataclass(frozen=True)
class Cell:
    """A cell without its outputs. `grading` is its nbgrader metadata."""

    kind: str
    source: str
    id: str = ""
    grading: dict[str, Any] = field(default_factory=dict)
    tags: tuple[Any, ...] = ()
    attachments: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.grading.get("grade_id", ""))

    @property
    def is_answer(self) -> bool:
        return bool(self.grading.get("solution"))

    @property
    def is_graded(self) -> bool:
        return bool(self.grading.get("grade"))

    @property
    def is_test(self) -> bool:
        return self.kind == "code" and self.is_graded and not self.is_answer

    @property
    def is_locked(self) -> bool:
        return not self.is_answer and (self.is_graded or bool(self.grading.get("locked")))

    @property
    def points(self) -> float | None:
        points = self.grading.get("points")
        return float(points) if isinstance(points, int | float) and 0 <= points < 1e9 else None

    @property
    def is_as_released(self) -> bool:
        """Whether the cell still has nbgrader's checksum, from whichever release it came."""
        facts = [self.source, self.kind, self.is_graded, self.is_answer, self.is_locked, self.name]
        text = "".join(map(str, [*facts, self.points] if self.is_graded else facts))
        checksum = hashlib.md5(text.encode(errors="replace"), usedforsecurity=False)
        return self.grading.get("checksum") == checksum.hexdigest()


def read_cells(path: Path) -> list[Cell]:
    """The cells of a notebook file, even if its metadata is missing."""
    size = path.stat().st_size
    if size == 0:
        raise Unreadable(f"{path.name} is empty.")
    if size > MAX_BYTES:
        raise Unreadable(f"{path.name} is larger than {MAX_BYTES >> 20} MB. Clear its outputs.")
    try:
        notebook = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{path.name} is not a notebook: its JSON is damaged ({error}).") from None
    entries = _entry(notebook, "cells", list)
    if not entries or not all(isinstance(entry, dict) for entry in entries):
        raise Unreadable(f"{path.name} is not a notebook of format 4, or has no cells.")
    if len(entries) > MAX_CELLS:
        raise Unreadable(f"{path.name} has more than {MAX_CELLS:,} cells.")
    cells = [as_cell(entry) for entry in entries]
    for number, cell in enumerate(cells, start=1):
        if cell.kind not in ("code", "markdown", "raw"):
            raise Unreadable(f"Cell {number} of {path.name} is not code, markdown or raw.")
    if sum(len(cell.source) for cell in cells if cell.kind == "code") > MAX_SOURCE:
        raise Unreadable(f"{path.name} holds more than {MAX_SOURCE >> 20} MB of code.")
    return cells


def cells_if_readable(path: Path) -> list[Cell]:
    """Like `read_cells`, but a file that is absent or damaged gives an empty list."""
    with suppress(Unreadable, FileNotFoundError):
        return read_cells(path)
    return []


def _entry(holder: Any, key: str, kind: type) -> Any:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, kind) else kind()


def as_cell(entry: dict[str, Any]) -> Cell:
    metadata = _entry(entry, "metadata", dict)
    source = _entry(entry, "source", str) or "".join(map(str, _entry(entry, "source", list)))
    return Cell(
        _entry(entry, "cell_type", str),
        source.replace("\r\n", "\n"),
        _entry(entry, "id", str),
        _entry(metadata, "nbgrader", dict),
        tuple(_entry(metadata, "tags", list)),
        _entry(entry, "attachments", dict),
    )
