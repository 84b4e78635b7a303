"""Assign the files in a Canvas or Moodle download to students, by their names."""

import math
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from statistics import median
from zipfile import ZipFile, ZipInfo

# The number is a participant's or a group's. Moodle's default group has none.
_MOODLE = re.compile(
    r"(?:.*?/)??(?P<name>[^/]*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.+)"
)
_CANVAS_FILE = r"_(?:(?P<upload>\d{1,20})_|(?=(?:text|link)\.html$))(?P<file>[^/]+)"
_CANVAS = re.compile(
    r"(?:[^/]*/)*(?:(?P<anon_late>LATE_)?anon_(?P<anon>[A-Za-z0-9]+)"
    r"|(?P<name>[^/]*?)_(?P<late>LATE_)?(?P<id>\d{1,20}))" + _CANVAS_FILE
)
_CANVAS_NUMBERED_GROUP = re.compile(r"(?:[^/]*/)*(?P<name>[^/]*?_\d+)_(?P<id>\d+)" + _CANVAS_FILE)
_MAX_GROUP_NUMBER = 99
# What Canvas puts before the extension when a student uploads a name that they have used before.
_CANVAS_REPEAT = re.compile(
    r"-(?:\d{1,2}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(?:\.\w+)*$)"
)
_SYSTEM_FILES = re.compile(
    r"(?:^|/)(?:__MACOSX/|\._|\.DS_Store$|Thumbs\.db$|desktop\.ini$|\.ipynb_checkpoints/)"
)
_UTF8_FLAG = 0x800

DEFAULT_GROUP = "0"
_NameParts = dict[str, str]


@dataclass
class ZippedSubmission:
    """One student's or group's files, by the names under which they are to be filed."""

    platform: str
    platform_id: str
    name: str
    late: bool = False
    files: dict[str, ZipInfo] = field(default_factory=dict)
    upload_ids: dict[str, int] = field(default_factory=dict)

    @property
    def student(self) -> str:
        """A readable student id that is safe as a folder's name."""
        name = "_".join(re.findall(r"[^\W_]+", self.name))[:50]
        return f"{name}_{self.platform_id}".lstrip("_")


def list_submissions(
    archive: ZipFile, lab_files: Collection[str]
) -> tuple[list[ZippedSubmission], list[str]]:
    """The submissions in a download, and notes on every file that is left out of them."""
    entries = list(list_files(archive))
    # A student chooses the end of a file's name, so one name alone must not decide the platform.
    platform, pattern = max(
        [("Moodle", _MOODLE), ("Canvas", _CANVAS)],
        key=lambda pair: sum(bool(pair[1].fullmatch(path)) for path, _ in entries),
    )
    notes, matches = [], {}
    for path, entry in entries:
        match = pattern.fullmatch(path)
        reason = reason_to_skip(path, match["file"], entry) if match else "it names no student"
        if match and not reason:
            matches[entry] = match
        else:
            notes.append(f"Skipped {path!r}: {reason}.")
    uploads = {entry: match.groupdict("") for entry, match in matches.items()}
    if platform == "Canvas":
        uploads |= _of_numbered_groups(matches, lab_files)

    submissions: dict[tuple[str, str], ZippedSubmission] = {}
    for entry, parts in sorted(uploads.items(), key=lambda item: int(item[1].get("upload") or 0)):
        platform_id = f"anon_{parts['anon']}" if parts.get("anon") else parts["id"] or DEFAULT_GROUP
        # A Canvas id always means the same person, but Moodle reuses its numbers.
        owner = platform_id, parts["name"] if platform == "Moodle" else ""
        submission = submissions.setdefault(
            owner, ZippedSubmission(platform, platform_id, parts["name"])
        )
        submission.late = bool(parts.get("late") or parts.get("anon_late"))
        file = _lab_file(parts["file"], lab_files) if platform == "Canvas" else parts["file"]
        if file in submission.files:
            notes.append(f"{submission.student} uploaded {file!r} again; the later one is filed.")
        submission.files[file] = entry
        if parts.get("upload"):
            submission.upload_ids[file] = int(parts["upload"])
    for submission in submissions.values():
        if platform == "Canvas":
            _add_first_names(submission.files, lab_files)
    return sorted(submissions.values(), key=lambda submission: submission.student), notes


def list_files(archive: ZipFile) -> Iterator[tuple[str, ZipInfo]]:
    """The path of each file in a zip, less what operating systems and Jupyter leave behind."""
    for entry in archive.infolist():
        path = entry.orig_filename
        if not entry.flag_bits & _UTF8_FLAG:
            # Canvas and macOS write UTF-8 without saying so.
            path = path.encode("cp437").decode("utf-8", errors="replace")
        path = unicodedata.normalize("NFC", path).replace("\\", "/")
        if not (path.endswith("/") or _SYSTEM_FILES.search(path)):
            yield path, entry


def reason_to_skip(path: str, file: str, entry: ZipInfo) -> str | None:
    """Why the entry at `path` in a zip may not become `file` in a student's folder."""
    leaves_folder = ".." in path.split("/") or {"", "."} & set(file.split("/"))
    if leaves_folder or re.search(r"^/|[\0-\x1f]", path) or re.search(r"(?:^|/)\w:", file):
        return "its path is unsafe"
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "it is a link"
    if file.lower() in ("timestamp.txt", "submission_secret.txt"):
        return "nbgrader would take it for a file of its exchange"
    return None


def is_notebook(file: str) -> bool:
    return file.lower().endswith(".ipynb")


def _of_numbered_groups(
    matches: dict[ZipInfo, re.Match[str]], lab_files: Collection[str]
) -> dict[ZipInfo, _NameParts]:
    """The Canvas files whose first number belongs to a group's name.

    `team_7_21_511_hw.ipynb` is file 511 of user 21, but `doe_11_502_2027_hw.ipynb` is file 502 of
    user 11. A download's file ids lie close together, so the names that leave no doubt decide.
    """
    doubtful = {
        entry: (match, group)
        for entry, match in matches.items()
        if match["name"] is not None
        and (group := _CANVAS_NUMBERED_GROUP.fullmatch(match.string))
        and group["name"] == f"{match['name']}_{match['id']}"
        and not match["late"]
        and _lab_file(match["file"], lab_files) not in lab_files
    }
    certain = [int(m["upload"]) for e, m in matches.items() if m["upload"] and e not in doubtful]
    usual_size = math.log1p(median(certain or [0]))
    numbers_by_name = defaultdict(set)
    for match, _ in doubtful.values():
        numbers_by_name[match["name"]].add(match["id"])

    def is_group(person: re.Match[str], group: re.Match[str]) -> bool:
        if certain and group["upload"]:
            gaps = [abs(math.log1p(int(one["upload"])) - usual_size) for one in (group, person)]
            return gaps[0] < gaps[1]
        return int(person["id"]) <= _MAX_GROUP_NUMBER or len(numbers_by_name[person["name"]]) > 1

    return {entry: pair[1].groupdict("") for entry, pair in doubtful.items() if is_group(*pair)}


def _lab_file(file: str, lab_files: Collection[str]) -> str:
    """`util-1.py` is a second upload of the lab's `util.py`, unless the lab has a `util-1.py`."""
    name = file
    while name not in lab_files:
        name, found = _CANVAS_REPEAT.subn("", name)
        if not found:
            return file
    return name


def _add_first_names(files: dict[str, ZipInfo], lab_files: Collection[str]) -> None:
    """Offer a student's own `data-1.csv` as `data.csv` too: the notebook may ask for either."""
    if not any(map(is_notebook, files)):
        return
    uploads = defaultdict(list)
    for file in files.keys() - lab_files:
        uploads[_CANVAS_REPEAT.sub("", file)].append(file)
    for name, (file, *others) in uploads.items():
        if not (others or is_notebook(name) or reason_to_skip(name, name, files[file])):
            files.setdefault(name, files[file])
