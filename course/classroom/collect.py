"""File a download's submissions under `submitted/`. Nothing there is ever deleted."""

import hashlib
import itertools
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from course.classroom.downloads import ZippedSubmission, is_notebook, list_submissions
from course.classroom.folder import CourseFolder
from course.classroom.owners import Owners
from course.classroom.receipts import Receipt, read_receipts, write_receipt
from course.classroom.recognition import UNKNOWN_LAB, LabRecogniser
from course.classroom.unpacking import UNPACKING_ERRORS, Unpacker, open_download
from grader.standing.gradebook import name_students


@dataclass
class Collection:
    """What became of a download: each student is new, resubmitted, unchanged or failed."""

    platform: str
    notes: list[str]
    outcomes: Counter[str] = field(default_factory=Counter)


@dataclass
class _Arrival:
    """A submission that waits, unpacked, for the whole download to be accepted."""

    submission: ZippedSubmission
    folder: Path
    downloaded_at: float
    remarks: list[str] = field(default_factory=list)
    made_for: str | None = None
    failed: bool = False


def collect(path: Path, course: CourseFolder, lab: str, *, force: bool = False) -> Collection:
    """File the download at `path`. Without `force`, another lab's download is refused."""
    lab_files, recogniser = course.files(lab), LabRecogniser(course)
    receipts = read_receipts(course, lab)
    downloaded_at = min(path.stat().st_mtime, time.time())
    # Unpack on the same disk as the submissions, so that filing one is an atomic rename.
    nearby = next(filter(Path.is_dir, course.path("submitted", ".any", lab).parents))
    with (
        open_download(path) as archive,
        tempfile.TemporaryDirectory(prefix=".collecting-", dir=nearby) as scratch,
    ):
        submissions, notes = list_submissions(archive, lab_files)
        if not submissions:
            raise ValueError(
                f"{path.name} holds no Canvas or Moodle submissions. Use the zip from Canvas's "
                "'Download Submissions' or Moodle's 'Download all submissions'."
            )
        unpacker = Unpacker(archive, sum(map(is_notebook, lab_files)))
        arrivals = [
            _Arrival(one, Path(scratch, str(number)), downloaded_at)
            for number, one in enumerate(submissions)
        ]
        for arrival in arrivals:
            try:
                arrival.remarks = unpacker.unpack(arrival.submission.files, arrival.folder)
                arrival.made_for = recogniser.lab_of(arrival.folder, lab)
            except UNPACKING_ERRORS as error:
                cause = getattr(error, "strerror", None) or error
                arrival.remarks, arrival.failed = [f"was not collected: {cause}"], True
        if not force:
            _refuse_another_lab(arrivals, lab, path.name)

        collection, names = Collection(submissions[0].platform, notes), {}
        owners = Owners(receipts, submissions)
        for arrival in arrivals:
            submission, outcome = arrival.submission, "failed"
            student, doubts = owners.of(submission)
            if not arrival.failed:
                folder = course.path("submitted", student, lab)
                outcome = _file(arrival, folder, receipts.get(student), lab, recogniser)
                names[student] = submission.name or student
            collection.outcomes[outcome] += 1
            notes += [f"{student} {remark}." for remark in [*doubts, *arrival.remarks]]
    _name_students(course, names)
    return collection


def _refuse_another_lab(arrivals: list[_Arrival], lab: str, file_name: str) -> None:
    votes = Counter(arrival.made_for for arrival in arrivals if arrival.made_for)
    other = max([lab, *votes], key=lambda name: votes[name])
    if other != lab:
        cure = "Check the download" if other == UNKNOWN_LAB else f"Pass --lab {other}"
        raise ValueError(
            f"Nothing was collected: {votes[other]:,} of the {len(arrivals):,} submissions in "
            f"{file_name} are for {other}, not {lab}. {cure}, or --force if they do belong here."
        )


def _file(
    arrival: _Arrival, folder: Path, earlier: Receipt | None, lab: str, recogniser: LabRecogniser
) -> str:
    """Move a submission into its folder unless that is up to date. Returns the outcome."""
    submission, remarks = arrival.submission, arrival.remarks
    files = sorted(
        path.relative_to(arrival.folder).as_posix()
        for path in arrival.folder.rglob("*")
        if path.is_file()
    )
    receipt = Receipt(
        platform=submission.platform,
        platform_id=submission.platform_id,
        name=submission.name,
        late=submission.late,
        upload_number=max(submission.upload_ids.values(), default=0),
        upload_ids=submission.upload_ids,
        digest=_digest(arrival.folder, files),
        collected_at=arrival.downloaded_at,
    )
    is_older = earlier and 0 < receipt.upload_number < earlier.upload_number
    # Another lab's download, filed here by mistake, must not keep the right one out.
    if is_older and (arrival.made_for != lab or recogniser.lab_of(folder, lab) in (lab, None)):
        remarks[:] = ["has a later submission already, which stays"]
        return "unchanged"
    if submission.late:
        remarks.append("is flagged late")
    if not any(map(is_notebook, files)):
        remarks.append(f"handed in no notebook, only {', '.join(map(repr, files[:10]))}")
    if arrival.made_for not in (lab, None):
        remarks.append(f"seems to have handed in work for {arrival.made_for}")
    # Comparing with the receipt, not the folder, keeps any repair that the instructor has made.
    if earlier and earlier.digest == receipt.digest:
        latest = max(earlier.collected_at, receipt.collected_at)
        write_receipt(folder, replace(receipt, collected_at=latest))
        return "unchanged"
    kept = _put_in_place(arrival.folder, folder, receipt)
    if kept:
        remarks.append(f"resubmitted; the earlier files are in {kept}")
    return "resubmitted" if kept else "new"


def _digest(folder: Path, files: list[str]) -> str:
    digest = hashlib.sha256()
    for name in files:
        content = (folder / name).read_bytes()
        digest.update(f"{name}\0{len(content)}\0".encode())
        digest.update(content)
    return digest.hexdigest()


def _put_in_place(fresh: Path, folder: Path, receipt: Receipt) -> Path | None:
    """Swap the files and write their receipt, or neither. Returns where earlier files went."""
    places = (folder.with_name(f".{folder.name}.{n}") for n in itertools.count(1))
    kept = next(place for place in places if not place.exists()) if folder.exists() else None
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        if kept:
            folder.rename(kept)
        fresh.rename(folder)
        write_receipt(folder, receipt)
    except BaseException:
        if not fresh.exists():
            folder.rename(fresh)
        if kept and kept.exists():
            kept.rename(folder)
        raise
    return kept


def _name_students(course: CourseFolder, names: dict[str, str]) -> None:
    """Give Formgrader a name to show. A download does not say which part is the family name."""
    if not (names and course.has_gradebook()):
        return
    with course.gradebook() as connection:
        name_students(connection, names, create=course.config.Autograde.get("create_student", True))
        connection.commit()
