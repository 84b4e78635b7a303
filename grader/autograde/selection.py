"""Which submissions a run of `autograde` is asked for."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from nbgrader.converters import BaseConverter

from grader.standing import CourseLayout


def submitted(coursedir: Any) -> dict[str, dict[str, Path]]:
    """Students' folders by assignment. nbgrader's own list omits those with no notebook."""
    layout, excluded = CourseLayout.of(coursedir), (coursedir.student_id_exclude or "").split(",")
    asked = coursedir.assignment_id
    labs = [lab for lab in {*layout.labs(), *layout.labs("release")} if _matches(lab, asked)]
    found = {
        lab: {
            student: layout.path("submitted", student, lab)
            for student in layout.submitters(lab)
            if _matches(student, coursedir.student_id) and student not in excluded
        }
        for lab in sorted(labs) or [asked]
    }
    return {lab: folders for lab, folders in found.items() if folders}


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def init_notebooks(converter: Any) -> None:
    """Let a run reach the grader even if all that it is asked for is, say, one student's PDF."""
    if converter.exporter_class.__module__.startswith("grader."):
        labs = submitted(converter.coursedir).values()
        pattern = f"{converter.coursedir.notebook_id}.ipynb"
        if labs and not any(any(path.glob(pattern)) for lab in labs for path in lab.values()):
            return
    BaseConverter.init_notebooks(converter)
