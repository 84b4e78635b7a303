"""The zip of feedback that Canvas or Moodle hands back to the students."""

import io
import json
import re
from collections.abc import Collection
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from course.classroom.downloads import DEFAULT_GROUP, is_notebook
from course.classroom.folder import CourseFolder
from course.classroom.receipts import Receipt, read_receipts
from course.output.own_files import write_own_file
from grader.feedback import LabFeedback

_HOW_TO_UPLOAD = {
    "Canvas": "In the Canvas assignment, choose Re-Upload Submissions.",
    "Moodle": "In the Moodle assignment, choose 'Upload multiple feedback files in a zip'.",
}


class _Undeliverable(Exception):
    """A student's feedback stays out of the zip, for the reason given."""


def write_feedback(
    course: CourseFolder, lab: str, out: Path, only: Collection[str] = ()
) -> list[str]:
    """Zip the feedback on every final mark, or on `only` these students'. Returns notes."""
    feedback, receipts = LabFeedback(course, lab, course.config), read_receipts(course, lab)
    students = course.submitters(lab)
    if unknown := set(only) - set(students):
        raise ValueError(f"No folder under submitted/ has {lab} from {', '.join(sorted(unknown))}.")
    students = sorted(set(only)) or students
    notes, sent = [], []
    with ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for student in students:
            try:
                notes += _add(archive, feedback, lab, student, receipts.get(student))
                sent.append(student)
            except _Undeliverable as reason:
                notes.append(f"{student} is left out: {reason}")
    if not sent:
        if out.exists():
            notes.append(f"{out} is left as it was, so the marks in it may be out of date.")
        raise ValueError("\n".join([f"There is no feedback to send for {lab}.", *notes]))
    write_own_file(out, content.getvalue())
    advice = " ".join({_HOW_TO_UPLOAD[receipts[student].platform] for student in sent})
    return [*notes, f"{out} has feedback on {len(sent):,} of {len(students):,}. {advice}"]


def _add(
    archive: ZipFile, feedback: LabFeedback, lab: str, student: str, receipt: Receipt | None
) -> list[str]:
    standing = feedback.standing(student)
    if standing.final_total is None:
        raise _Undeliverable(f"{standing.status}. {' '.join(standing.notes)}".strip())
    by_hand = f"Send the page from `nbgrader generate_feedback {lab}` yourself."
    if receipt is None:
        raise _Undeliverable(f"the work is not from a Canvas or Moodle download. {by_hand}")
    page_name = f"{lab}-feedback.html"
    if receipt.platform == "Moodle":
        if receipt.platform_id == DEFAULT_GROUP:
            raise _Undeliverable(
                f"Moodle takes no zipped feedback for its default group. {by_hand}"
            )
        # Every version of Moodle reads the folder's name with a last underscore.
        name = receipt.name.replace("_", " ")
        folder = f"{name}_{receipt.platform_id}_assignsubmission_file_"
        archive.writestr(f"{folder}/{page_name}", _encode(feedback.page(student)))
        return []

    if not receipt.upload_ids:
        if receipt.upload_number:
            raise _Undeliverable("its receipt lacks Canvas's file ids. Collect the download again.")
        raise _Undeliverable(f"Canvas returns feedback only on an uploaded file. {by_hand}")
    # Canvas gives the feedback the name of the student's own file, so it must be of that type.
    upload = max(receipt.upload_ids, key=lambda file: (is_notebook(file), _is_zip(file)))
    stem = f"{_canvas_owner(receipt)}_{receipt.upload_ids[upload]}_feedback"
    if is_notebook(upload):
        notebook = json.dumps(feedback.notebook(student), indent=1, ensure_ascii=False)
        archive.writestr(f"{stem}.ipynb", _encode(notebook))
    elif _is_zip(upload):
        with ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as inner:
            inner.writestr(page_name, _encode(feedback.page(student)))
        archive.writestr(f"{stem}.zip", content.getvalue())
    else:
        archive.writestr(f"{stem}.html", _encode(feedback.page(student)))
        return [
            f"{student} gets a web page that Canvas will call {upload!r}. Tell them to rename it."
        ]
    return []


def _canvas_owner(receipt: Receipt) -> str:
    """Canvas takes the first two numbers between underscores for the user's and the file's ids."""
    if receipt.platform_id.startswith("anon_"):
        return receipt.platform_id
    name = re.sub(r"[\W_]", "", receipt.name)
    return f"{name if name.strip('0123456789') else f'group{name}'}_{receipt.platform_id}"


def _is_zip(file: str) -> bool:
    return file.lower().endswith(".zip")


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON allows lone surrogates, and UTF-8 does not.
