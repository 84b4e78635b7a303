"""The files in `grading/records/`: each notebook's last marking, and each lab's last release."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.checks.cases import CASES_FILE
from grader.notebook.cells import cells_if_readable
from grader.notebook.source import chosen_case
from grader.standing.digests import folder_digest
from grader.standing.status import WHOLE_NOTEBOOK, Status, Verdict

FORMAT = 3
RELEASED_FILES = "released-files.json"  # The files that the last release made.
ADDED_CELLS = "added-cells.json"  # As `notebook/id`, the cells that the first release lacked.


@dataclass(frozen=True)
class Version:
    """Digests of what the instructor gave: a notebook's points and cells, the files, the seed."""

    points: str
    cells: str
    files: str
    seed: str
    ignore: list[str]  # The patterns of the files that were left out.


@dataclass(frozen=True)
class MarkedAnswer:
    """What a marker sees of one part, as hashes and points. An empty hash matches nothing.

    `grade_id` is the id of the part's gradebook row, and is renewed whenever the rest changes.
    So a mark from an old Formgrader page or an old gradebook is never taken as current.
    """

    submission: str
    answer: str
    max_points: float
    automatic: float | None
    grade_id: str = ""  # Formats 1 and 2 did not store it.


@dataclass(frozen=True)
class Hold:
    """A hand mark that waits to be confirmed. `given_for` is None where that is unknown."""

    score: float | None
    extra_credit: float | None
    given_for: MarkedAnswer | None
    reason: str
    earlier_answer: str = ""


@dataclass
class Record:
    """One notebook's marking. Parts are keyed by their gradebook id, which survives a rename.

    `setup` is a digest of the limits and the software: a change is a reason to mark again, but not
    to withhold the mark. Any late penalty other than `rule_penalties` was set by hand.
    """

    verdict: Verdict = field(default_factory=Verdict)
    submission: str = ""  # The digest of the student's folder.
    output_digests: list[str] = field(default_factory=list)  # Of the marked notebook, old and new.
    version: Version | None = None  # Format 1 and plain nbgrader stored none.
    case: int | None = None  # The case on which it was marked, in a lab that has cases.
    setup: str = ""
    saving: bool = False  # True while results are being saved, or if saving was interrupted.
    parts: dict[str, MarkedAnswer] = field(default_factory=dict)
    holds: dict[str, Hold] = field(default_factory=dict)
    raised_flag: bool = False  # Formgrader's flag was set by the grader, not by a person.
    rule_penalties: list[float] = field(default_factory=list)
    lateness: list[float] | None = None  # The seconds and the score that the late rule was given.
    earlier_work: str = ""  # A note on the last readable submission, if this one is unreadable.


def records_folder(root: Path, lab: str) -> Path:
    return root / "grading" / "records" / lab


def write_record(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps({"format": FORMAT, **vars(record)}, default=vars))
    os.replace(partial, path)


def read_record(root: Path, path: Path) -> Record | None:
    """The record at `path`, in any format, of the course at `root`."""
    if not path.is_file():
        return None
    try:
        fields = json.loads(path.read_bytes())
        if (number := fields.pop("format")) <= FORMAT:
            for upgrade in (_to_format_2, _to_format_3)[number - 1 :]:
                fields = upgrade(root, fields)
            return _from_json(fields)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(f"{path} is damaged. Delete it and run autograde again.") from None
    raise ValueError(f"{path} comes from a later release of the grader. Upgrade to read it.")


def _from_json(fields: dict[str, Any]) -> Record:
    nested: dict[str, Any] = {
        "verdict": Verdict(**fields["verdict"] | {"status": Status(fields["verdict"]["status"])}),
        "version": fields.get("version") and Version(**fields["version"]),
        "parts": {part: MarkedAnswer(**seen) for part, seen in fields.get("parts", {}).items()},
        "holds": {
            part: Hold(
                **hold | {"given_for": hold["given_for"] and MarkedAnswer(**hold["given_for"])}
            )
            for part, hold in fields.get("holds", {}).items()
        },
    }
    return Record(**fields | nested)


def _to_format_2(root: Path, fields: dict[str, Any]) -> dict[str, Any]:
    old, folder, digest = fields["record"], root / fields["submitted"], fields["submitted_digest"]
    # Format 1's digest also covered files such as .DS_Store, which are now left out.
    is_unchanged = folder_digest(folder, ignore=["__pycache__"]) == digest
    kept = {name: old[name] for name in ("status", "notes", "mistakes", "feedback")}
    return {
        "record": kept | {"doubts": [WHOLE_NOTEBOOK] if old["needs_person"] else []},
        "submission": folder_digest(folder) if is_unchanged else digest,
        "output": fields["output"],
        "output_digests": [fields["output_digest"]],
        "raised_flag": old["needs_person"],
        "rule_penalties": [] if fields["late_penalty"] is None else [fields["late_penalty"]],
    }


def _to_format_3(root: Path, fields: dict[str, Any]) -> dict[str, Any]:
    verdict, marked = fields.pop("record"), root / fields.pop("output")
    return fields | {"verdict": verdict, "case": case_written_in(marked)}


def case_written_in(marked: Path) -> int | None:
    """The notebook's own CASE, on which plain nbgrader marks it, as formats 1 and 2 did."""
    case = marked.with_name(CASES_FILE).is_file() and chosen_case(cells_if_readable(marked))
    return case if type(case) is int else None


def read_names(root: Path, lab: str, listing: str) -> set[str]:
    """The names in `RELEASED_FILES` or `ADDED_CELLS`."""
    path = records_folder(root, lab) / listing
    try:
        return set(map(str, json.loads(path.read_bytes()))) if path.is_file() else set()
    except (ValueError, TypeError):
        raise ValueError(f"{path} is damaged. Delete it.") from None


def write_names(root: Path, lab: str, listing: str, names: set[str]) -> None:
    (records_folder(root, lab) / listing).write_text(json.dumps(sorted(names)))
