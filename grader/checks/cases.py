"""A case for each student: data that they are given, and a truth that stays in the course."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.checks.exam import Mistake, StudentCase

if TYPE_CHECKING:
    import numpy as np

# From random numbers to a case: arrays for the student, and a truth that JSON can hold.
Deal = Callable[["np.random.Generator"], tuple[dict[str, Any], Any]]
CASES_FILE = "cases.npz"
CASES_FOLDER = Path("grading", "cases")  # In the course: the truths, and who has which case.
ASSIGNED_CASE_FILE = ".assigned-case"  # Beside a notebook that is being marked.


@dataclass(frozen=True)
class CaseChoice:
    """The case to check. A real case's truth is read only when the instructor marks."""

    name: Any
    with_truth: bool = False


def _generator(text: str) -> "np.random.Generator":
    import numpy as np

    return np.random.default_rng(int.from_bytes(hashlib.sha256(text.encode()).digest()))


def deal_cases(
    deal: Deal, count: int, lab: str, seed: int, format: int = 1
) -> tuple[dict[str, Any], str]:
    """The arrays of a file of cases, and their truths as JSON. `format` is the version of `deal`.

    The array `truths` is a fingerprint of the seed and the truths, and reveals neither.
    """
    given: dict[str, Any] = {}
    truths = []
    for number in range(1, count + 1):
        arrays, truth = deal(_generator(f"{seed} {lab} {number}"))
        given |= {f"{number}/{name}": array for name, array in arrays.items()}
        truths.append(truth)
    stored = json.dumps({"format": format, "lab": lab, "truths": truths})
    fingerprint = hashlib.sha256(f"{seed} {stored}".encode()).hexdigest()[:16]
    return {"truths": fingerprint, "count": count, **given}, stored


def fingerprint_of(folder: Path) -> str | None:
    """That of the file of cases in `folder`, if there is one."""
    import numpy as np

    if not (folder / CASES_FILE).is_file():
        return None
    with np.load(folder / CASES_FILE) as cases:
        return str(cases["truths"])


def count_cases(folder: Path) -> int:
    """The number of cases in `folder`. It raises if the course lacks their truths."""
    return len(_truths(fingerprint_of(folder), folder))


def is_practice(name: Any) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"practice \d{1,9}", name))


def practice_case(deal: Deal, name: str) -> StudentCase:
    return StudentCase(name, *deal(_generator(name)))


def real_case(number: Any, folder: Path, *, with_truth: bool = False) -> StudentCase:
    """A case from the file in `folder`. Its truth is looked for in the course around that."""
    import numpy as np

    path = folder / CASES_FILE
    if type(number) is not int:
        advice = f'CASE is {number!r}. Make it your own number, without quotes, or "practice 1".'
        raise Mistake("no such case", advice)
    if not path.is_file():
        advice = f"Put your instructor's {CASES_FILE} beside this notebook, or use a practice case."
        raise Mistake("no file of cases", advice)
    with np.load(path) as cases:
        if not 1 <= number <= cases["count"]:
            advice = f"The cases go from 1 to {cases['count']}, not to {number}."
            raise Mistake("no such case", advice)
        own = [key for key in cases if key.startswith(f"{number}/")]
        truth = _truths(cases["truths"], folder)[number - 1] if with_truth else None
        return StudentCase(number, {key.partition("/")[2]: cases[key] for key in own}, truth)


def load_case(deal: Deal, choice: CaseChoice, folder: Path) -> StudentCase:
    if not is_practice(choice.name):
        return real_case(choice.name, folder, with_truth=choice.with_truth)
    if choice.with_truth:
        raise Mistake("a practice case", "Only the case that you were given earns points.")
    return practice_case(deal, choice.name)


def _truths(fingerprint: Any, folder: Path) -> list[Any]:
    for path in (parent / CASES_FOLDER / f"{fingerprint}.json" for parent in folder.parents):
        if path.is_file():
            return list(json.loads(path.read_bytes())["truths"])
    raise FileNotFoundError(
        f"The truths of the cases, {CASES_FOLDER / str(fingerprint)}.json, are gone. Restore the "
        "folder grading/. If grading/seed is the original, releasing the lab again restores them."
    )
