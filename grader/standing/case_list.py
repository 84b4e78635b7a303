"""The instructor's list of which case each student has: a CSV file that they may edit."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from grader.checks.cases import CASES_FOLDER


class CaseList:
    """`cases` maps each listed student to a number, or to None where that is left blank."""

    def __init__(self, root: Path, lab: str) -> None:
        self.path = root / CASES_FOLDER / f"{lab}.csv"
        self.exists = self.path.is_file()
        self.cases: dict[str, int | None] = {}
        self.header, self.separator = ["student", "case"], ","
        self._by_spelling: dict[tuple[str, ...], set[int | None]] = {}
        try:
            if self.exists:
                self._read(self.path.read_text("utf-8-sig").splitlines())
        except UnicodeDecodeError:
            raise ValueError(f"{self.path} is not UTF-8. Save it as 'CSV UTF-8'.") from None

    def _read(self, lines: list[str]) -> None:
        headers = (
            (place, separator, [name.strip().lower() for name in row])
            for separator in ",;\t"
            for place, row in enumerate(csv.reader(lines, delimiter=separator))
        )
        if not (found := [one for one in headers if {"student", "case"} <= set(one[2])]):
            raise ValueError(f"{self.path} needs a header with the columns student and case.")
        start, self.separator, self.header = found[0]
        for row in csv.DictReader(lines[start + 1 :], self.header, delimiter=self.separator):
            student, text = ((row[name] or "").strip() for name in ("student", "case"))
            if text and not (student and re.fullmatch(r"[1-9]\d{0,8}([.,]0+)?", text)):
                raise ValueError(f"{self.path} gives {student!r} the case {text!r}. Correct it.")
            if student:
                self._enter(student, int(re.split("[.,]", text)[0]) if text else None)

    def _enter(self, student: str, case: int | None) -> None:
        if self.cases.setdefault(student, case) != case:
            raise ValueError(f"{self.path} gives {student} two cases. Keep one.")
        self._by_spelling.setdefault(_spelling(student), set()).add(case)

    def __contains__(self, student: str) -> bool:
        return _spelling(student) in self._by_spelling

    def of(self, student: str) -> int | None:
        alike = self._by_spelling.get(_spelling(student), set())
        return self.cases.get(student, next(iter(alike)) if len(alike) == 1 else None)

    def notes_on_sharing(self, students: Iterable[str]) -> list[str]:
        by_case = defaultdict(list)
        for student in students:
            by_case[self.of(student)].append(student)
        return [
            f"Case {case} is listed for {' and '.join(who)}, so their answers may be the same."
            for case, who in by_case.items()
            if case and len(who) > 1
        ]

    def require_within(self, count: int) -> None:
        for student, case in self.cases.items():
            if case and case > count:
                raise ValueError(f"{self.path} gives {student} case {case}, of only {count}.")


def _spelling(student: str) -> tuple[str, ...]:
    """An id that ends in a platform's number has many spellings: `Doe_Jane_11` is `doejane_11`."""
    name, _, number = unicodedata.normalize("NFC", student).casefold().rpartition("_")
    return ("".join(filter(str.isalnum, name)), number) if number.isdigit() else (name, number)
