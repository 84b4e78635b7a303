"""Put the gradebook's marks and comments into a marked notebook."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

from grader.notebook.outputs import verbatim
from grader.standing import Standing, Status
from grader.standing.gradebook import GradeRow

JsonCell = dict[str, Any]

_WHY_NO_TOTAL = {
    Status.UNREADABLE: "The submission could not be read.",
    Status.MISSING: "The notebook was not among the submitted files.",
    Status.NOT_MARKED: "What follows is out of date, and will be marked again.",
}


@dataclass(frozen=True)
class MarkedPart:
    """A graded cell. `points` is None while its mark is missing, stale or in doubt."""

    label: str
    max_points: float
    points: float | None
    grade: GradeRow

    @property
    def anchor(self) -> str:
        return "part-" + re.sub(r"[^\w-]", "-", self.label)

    @property
    def mark(self) -> str:
        if self.points is None:
            return "no mark yet"
        return f"{_number(self.points)} of {_number(self.max_points)}"

    @property
    def explanation(self) -> str:
        """How the mark came about, unless it is simply the automatic one."""
        grade, sentences = self.grade, []
        if grade.manual is not None and grade.automatic is None:
            sentences.append("Marked by hand.")
        elif grade.manual is not None and grade.manual != grade.automatic:
            sentences.append(f"Set by hand, in place of the automatic {_number(grade.automatic)}.")
        if grade.extra_credit:
            sentences.append(f"Includes {_number(grade.extra_credit)} of extra credit.")
        return "" if self.points is None else " ".join(sentences)


def summary(lab: str, standing: Standing, parts: list[MarkedPart]) -> JsonCell:
    """The total, and a table of the parts."""
    if (total := standing.final_total) is None:
        reason = _WHY_NO_TOTAL.get(standing.status, "Your instructor has yet to finish marking.")
        heading = f"<h1>{escape(lab)}: no mark yet</h1><p>{reason}</p>"
    else:
        out_of = _number(sum(part.max_points for part in parts))
        heading = f"<h1>{escape(lab)}: {_number(total)} of {out_of} points</h1>"
    rows = [
        (f'<a href="#{part.anchor}">{escape(part.label)}</a>', part.mark, part.explanation)
        for part in parts
    ]
    if standing.penalty and total is not None:
        rows.append(("Late penalty", f"−{_number(standing.penalty)}", ""))
    body = "".join("<tr><td>{}</td><td>{}</td><td>{}</td></tr>".format(*row) for row in rows)
    table = f"<table><tr><th>Part</th><th>Points</th><th></th></tr>{body}</table>"
    return _markdown(f"<div>{heading}{table}</div>", "summary")


def annotate(
    cells: list[JsonCell], parts: dict[str, MarkedPart], comments: dict[str, str], status: Status
) -> Iterator[JsonCell]:
    """The cells, with a mark above each part and a comment below. Both go by the cell's id."""
    for cell in cells:
        if cell.get("id") == "for-markers":  # Release 0.2.0 stored its panel in the notebook.
            continue
        name = cell["metadata"].get("nbgrader", {}).get("grade_id")
        if part := parts.get(name):
            text = f"<b>{escape(part.label)}: {part.mark}.</b> {part.explanation}"
            yield _markdown(f'<p id="{part.anchor}">{text}</p>', "mark")
            if cell.get("outputs") and _is_bare_score(cell["outputs"][-1], part.grade):
                cell = {**cell, "outputs": cell["outputs"][:-1]}
        # Where nothing could be read, the named cells are the lab's blank ones.
        if not (name and status in (Status.UNREADABLE, Status.MISSING, Status.MARKED_BY_HAND)):
            yield cell
        if comment := comments.get(name):
            yield _markdown(f"<div><p><b>Comment</b></p>{verbatim(comment)}</div>", "comment")


def _is_bare_score(output: dict[str, Any], grade: GradeRow) -> bool:
    """A check ends in its points as a number, which is there for nbgrader to read."""
    return "".join(output.get("data", {}).get("text/plain", "")) == repr(grade.automatic)


def _markdown(source: str, role: str) -> JsonCell:
    return {"cell_type": "markdown", "metadata": {"feedback": role}, "source": source}


def _number(points: float | None) -> str:
    return f"{round(points or 0, 2):zg}"
