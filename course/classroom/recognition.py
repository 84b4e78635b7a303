"""Which of the course's labs a submission was made for."""

from dataclasses import dataclass, field
from pathlib import Path

from course.classroom.downloads import is_notebook
from course.classroom.folder import CourseFolder
from grader.notebook.cells import cells_if_readable
from grader.notebook.finding import MAX_NOTEBOOKS

UNKNOWN_LAB = "an assignment that this course does not have"
_BOILERPLATE_SHARE = 0.2  # Unrelated assignments share about this much: a header, the imports.


@dataclass
class _Notebooks:
    file_names: set[str] = field(default_factory=set)
    cell_ids: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)

    def similarity(self, other: "_Notebooks") -> tuple[float, int]:
        """The share of cell ids and texts in common and, to break a tie, the file names."""
        mine, theirs = self.cell_ids | self.texts, other.cell_ids | other.texts
        share = len(mine & theirs) / (len(mine | theirs) or 1)
        return share, len(self.file_names & other.file_names)


class LabRecogniser:
    """Compares a folder's notebooks with those that each lab hands out."""

    def __init__(self, course: CourseFolder) -> None:
        self._labs = {}
        for lab in course.labs():
            release = course.path("release", ".", lab)
            self._labs[lab] = _read(
                release if release.is_dir() else course.path("source", ".", lab)
            )

    def lab_of(self, folder: Path, expected: str) -> str | None:
        """The most similar lab, which is `expected` in a tie; None where the files give no sign."""
        found = _read(folder)
        best = max([expected, *self._labs], key=lambda lab: found.similarity(self._labs[lab]))
        share, same_names = found.similarity(self._labs[best])
        foreign_ids = found.cell_ids and not found.cell_ids & self._labs[best].cell_ids
        if foreign_ids and share < _BOILERPLATE_SHARE and not same_names:
            return UNKNOWN_LAB
        return best if share or same_names else None


def _read(folder: Path) -> _Notebooks:
    found = _Notebooks()
    paths = sorted(
        path
        for path in folder.rglob("*")
        if is_notebook(path.name) and path.is_file() and ".ipynb_checkpoints" not in path.parts
    )
    for path in paths[:MAX_NOTEBOOKS]:
        found.file_names.add(path.name.lower())
        cells = cells_if_readable(path)
        found.texts |= {cell.source.strip() for cell in cells} - {""}
        found.cell_ids |= {cell.name for cell in cells} - {""}
    return found
