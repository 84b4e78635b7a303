"""Which folder under `submitted/` a submission belongs in, given those collected before."""

import re
from collections import Counter, defaultdict

from course.classroom.downloads import ZippedSubmission
from course.classroom.receipts import Receipt


class Owners:
    """The folders that have receipts, beside the submissions of one new download."""

    def __init__(self, receipts: dict[str, Receipt], download: list[ZippedSubmission]) -> None:
        platform = download[0].platform
        self._receipts = {key: one for key, one in receipts.items() if one.platform == platform}
        self._by_id, self._by_name = defaultdict(list), defaultdict(list)
        for student, receipt in self._receipts.items():
            self._by_id[receipt.platform_id].append(student)
            self._by_name[receipt.name].append(student)
        self._ids = {one.platform_id for one in download}
        self._names = Counter(one.name for one in download)
        # Under anonymous marking, Moodle calls everyone by one word, in the user's language.
        self._anonymous = {"Participant"}
        for names in (self._names, Counter(one.name for one in self._receipts.values())):
            if len(names) == 1 and names.total() > 1:
                self._anonymous |= names.keys()

    def of(self, new: ZippedSubmission) -> tuple[str, list[str]]:
        """The student id to file under, and remarks on earlier folders that may be the same."""
        remarks, numbered = [], self._by_id[new.platform_id]
        if new.student in numbered:
            return new.student, []
        for student in numbered:
            # Canvas's id is one person's whatever their name. Moodle's may also be a group's, or
            # come from another site.
            if new.platform == "Canvas" or self._same_person(
                self._receipts[student].name, new.name
            ):
                return student, []
            remarks.append(f"has the number of {student} but another name")
        if new.platform == "Canvas" and new.name and self._names[new.name] == 1:
            for student in self._by_name[new.name]:
                if (old := self._receipts[student]).platform_id not in self._ids:
                    if student == new.student or _same_group(old, new):
                        return student, []
                    remarks.append(f"has the name of {student} but another id")
        cure = "and is filed apart. If they are the same, move the earlier folder out of submitted/"
        return new.student, [f"{remark}, {cure}" for remark in remarks]

    def _same_person(self, old: str, new: str) -> bool:
        """Whether one name is a shorter form of the other, or either is withheld."""
        shorter, longer = sorted(map(_words, (old, new)), key=len)
        return shorter <= longer or not self._anonymous.isdisjoint([old, new])


def _same_group(old: Receipt, new: ZippedSubmission) -> bool:
    """Canvas files a group's work under any one member's id, and two students may share a name.

    But two students never share an upload, and a person's name has no digit.
    """
    shares_upload = not set(old.upload_ids.values()).isdisjoint(new.upload_ids.values())
    return shares_upload or any(map(str.isdigit, new.name))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))
