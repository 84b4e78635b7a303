"""Deal a lab's cases when it is released, and never replace those that students may have."""

import json
import shutil
from pathlib import Path

import numpy as np

from grader.checks.cases import CASES_FILE, CASES_FOLDER, deal_cases, fingerprint_of
from grader.checks.lab import load_lab
from grader.checks.seed import course_seed
from grader.notebook.cells import read_cells
from grader.notebook.source import check_call
from grader.standing import CourseLayout
from grader.standing.case_list import CaseList


def provide_cases(layout: CourseLayout, name: str, notebooks: list[Path]) -> None:
    """See that the lab's source holds its cases and the course their truths, if it has cases."""
    source, release = (layout.path(step, ".", name) for step in ("source", "release"))
    cells = [cell for path in notebooks for cell in read_cells(path)]
    checks = {call[0] for cell in cells if (call := check_call(cell.source))}
    checks = checks if any("open_case" in cell.source for cell in cells) else set()
    labs = (load_lab(one, source) for one in sorted(checks))
    if not (lab := next((one for one in labs if one.deal), None)) or not lab.deal:
        return
    folder, released = layout.root / CASES_FOLDER, fingerprint_of(release)
    if released and not fingerprint_of(source):
        shutil.copyfile(release / CASES_FILE, source / CASES_FILE)
    # The cases that students may have: the released ones, or else those that were assigned.
    known = [path.stem for path in folder.glob("*.json") if _lab_of(path) == name]
    handed_out = [released] if released else known if CaseList(layout.root, name).exists else []
    fingerprint = present = fingerprint_of(source)
    if present not in known:
        for format, deal in reversed(list(enumerate([*lab.earlier_deals, lab.deal], start=1))):
            arrays, truths = deal_cases(deal, lab.cases, name, course_seed(layout.root), format)
            fingerprint = arrays["truths"]
            if fingerprint in (present, *handed_out) or not (present or handed_out):
                break
    if present not in (None, fingerprint) or (handed_out and fingerprint not in handed_out):
        raise ValueError(
            "Its cases may have been handed out, and this course's seed and checks do not give the "
            f"same ones. To mark them, restore the original grading/ and {CASES_FILE}. For a new "
            f"class, delete {CASES_FILE} from source/{name} and release/{name}, and any "
            f"{CASES_FOLDER / name}.csv."
        )
    if present not in known:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{fingerprint}.json").write_text(truths)
    if not present:
        np.savez_compressed(folder / "partial.npz", **arrays)
        shutil.move(folder / "partial.npz", source / CASES_FILE)


def _lab_of(truths: Path) -> str:
    return str(json.loads(truths.read_bytes())["lab"])
