"""What `collect` remembers of a submission. It lies beside the submission, not inside it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from course.classroom.folder import CourseFolder

_VERSION = 2


@dataclass(frozen=True)
class Receipt:
    platform: str
    platform_id: str
    name: str  # Of the student or the group, as the download spells it.
    late: bool
    upload_number: int  # Canvas's highest file id, which grows with time; 0 where there is none.
    upload_ids: dict[str, int]  # Canvas's id of each uploaded file.
    digest: str
    collected_at: float  # Unix time of the latest download that held these files.


def read_receipts(course: CourseFolder, lab: str) -> dict[str, Receipt]:
    """The receipt of every student whose submission `collect` filed."""
    paths = {one: _path(course.path("submitted", one, lab)) for one in course.submitters(lab)}
    return {student: _read(path, student) for student, path in paths.items() if path.is_file()}


def came_from_moodle(submission: Path) -> bool:
    """Whether this student's submission for any lab was collected from Moodle."""
    return any(_read(path).platform == "Moodle" for path in submission.parent.glob(".*.receipt"))


def write_receipt(submission: Path, receipt: Receipt) -> None:
    unfinished = _path(submission).with_suffix(".part")
    unfinished.write_text(json.dumps({"version": _VERSION, **asdict(receipt)}), encoding="utf-8")
    unfinished.replace(_path(submission))


def _path(submission: Path) -> Path:
    return submission.with_name(f".{submission.name}.receipt")


def _read(path: Path, student: str = "") -> Receipt:
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("version")
        if version == 1:
            fields |= _added_in_format_2(fields, path, student)
        elif version != _VERSION:
            raise ValueError("it comes from a later release")
        return Receipt(**fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} cannot be read: {error}.") from error


def _added_in_format_2(fields: dict[str, Any], path: Path, student: str) -> dict[str, Any]:
    """Format 1 left the name to the student's folder, and kept only the last file's id."""
    files = [file.name for file in path.with_name(path.stem[1:]).glob("*")]
    only_file = len(files) == 1 and fields["upload_number"]
    return {
        "name": student.removesuffix(fields["platform_id"]).replace("_", " ").strip(),
        "upload_ids": {files[0]: fields["upload_number"]} if only_file else {},
    }
