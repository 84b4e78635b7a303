"""Give the gradebook a lab's new cells, in one transaction that keeps the marks of the others."""

import csv
from difflib import SequenceMatcher
from logging import Logger

from sqlalchemy import Connection

from grader.notebook.cells import Cell
from grader.standing import as_text, gradebook, records
from grader.standing.released import ReleasedLab

_COLUMNS = ["student", "notebook", "cell", "points", "extra credit", "comment"]


def update_lab(
    connection: Connection, lab: ReleasedLab, new: dict[str, tuple[str, list[Cell]]], log: Logger
) -> None:
    """Store each notebook's kernelspec and cells, and keep the hand marks of the cells that go."""
    root, lost = lab.layout.root, []
    added = records.read_names(root, lab.name, records.ADDED_CELLS)
    for one in lab.notebooks:
        _, cells = new.get(one.name, ("", []))
        added |= {f"{one.name}/{c.name}" for c in cells if c.name not in ("", *one.cells)}
    records.write_names(root, lab.name, records.ADDED_CELLS, added)
    old = {one.name: lab.template(one).cells for one in lab.notebooks}
    for name, (kernelspec, cells) in new.items():
        renamed = _renamed([c for c in old.get(name, []) if c.name], [c for c in cells if c.name])
        for old_name, new_name in renamed.items():
            log.info("The cell %s is now called %s; its marks follow.", old_name, new_name)
        marks = gradebook.write_notebook(connection, lab.id, name, kernelspec, cells, renamed)
        lost += [[as_text(who), name, *rest, as_text(text or "")] for who, *rest, text in marks]
    if lost:
        path = records.records_folder(root, lab.name) / "removed-hand-marks.csv"
        with path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(lost if file.tell() else [_COLUMNS, *lost])
        log.warning("The hand marks and comments of the removed cells are kept in %s.", path)
    connection.commit()
    if lab.layout.submitters(lab.name):
        log.info("If it has changed, its marks wait for `nbgrader autograde %s`.", lab.name)


def _renamed(old: list[Cell], new: list[Cell]) -> dict[str, str]:
    """The new id of each cell whose id has changed, while its place and its text have not."""
    old_names, new_names, renamed = [c.name for c in old], [c.name for c in new], {}
    changes = SequenceMatcher(None, old_names, new_names, autojunk=False).get_opcodes()
    for change, old_start, old_end, new_start, new_end in changes:
        if change == "replace" and old_end - old_start == new_end - new_start:
            for was, now in zip(old[old_start:old_end], new[new_start:new_end], strict=True):
                is_new_id = was.name not in new_names and now.name not in old_names
                if is_new_id and was.source == now.source:
                    renamed[was.name] = now.name
    return renamed
