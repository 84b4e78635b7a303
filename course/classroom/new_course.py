"""Make an ordinary nbgrader course folder."""

import contextlib
import logging
import os
import re
import shutil
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import grader
from course.data import LAB_DAYS, labelled_days
from course.exams import copy_sources
from course.lab_data import PRICES_FILE, require_usable
from grader.checks import course_seed, installed_labs

_CONFIG = """\
from pathlib import Path

import grader

c = get_config()  # noqa: F821

here = Path(__file__).resolve().parent
c.CourseDirectory.course_id = "{course_id}"
c.CourseDirectory.root = str(here)
c.Exchange.root = str(here / "exchange")
c.Exchange.cache = str(here / "exchange-cache")

grader.configure(c)
"""
_GITIGNORE = """\
# The seed, students' work, the gradebook, downloads and filled-in sheets are private. So git
# sees only what is listed here; add your own files in the same way. source/ holds the solutions.
/*
!/.gitignore
!/nbgrader_config.py
!/source/
!/release/
!/exam-problems/
!/materials/
!/slides/
!/*.md
.ipynb_checkpoints/
__pycache__/
"""


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not an empty folder. Name a new or empty one.")


def create_course(
    folder: Path, prices: pd.Series, finish: Callable[[Path], None] | None = None
) -> list[str]:
    """Fill an empty folder, whole or not at all, and return the names of its labs.

    `finish` may add to the course before it moves into the folder.
    """
    require_empty(folder)
    # The lab's examples use the first 505 days, and its checks fit folds of some 40.
    require_usable(labelled_days(prices)[1].tail(LAB_DAYS), least=600, shortest_fold=36)
    course_id = re.sub(r"[^A-Za-z0-9_-]+", "-", folder.resolve().name).strip("-") or "calibration"
    labs = installed_labs()
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        (root / "nbgrader_config.py").write_text(_CONFIG.format(course_id=course_id))
        (root / ".gitignore").write_text(_GITIGNORE)
        (root / "exchange").mkdir()
        course_seed(root)
        for name, lab in labs.items():
            (root / "source" / name).mkdir(parents=True)
            shutil.copyfile(lab / f"{name}.ipynb", root / "source" / name / f"{name}.ipynb")
        prices.to_csv(root / "source" / "calibration" / PRICES_FILE)
        _generate_release(root, course_id, list(labs))
        copy_sources(root)
        if finish:
            finish(root)
        _move_in(root, folder)
    return list(labs)


def _move_in(made: Path, folder: Path) -> None:
    """Move everything into the empty folder, or on an error or Ctrl-C nothing."""
    require_empty(folder)
    names = [path.name for path in made.iterdir()]
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.move(made / name, folder)
    except BaseException:
        with contextlib.suppress(OSError):
            for path in (folder / name for name in names):
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            for path in new_folders:
                path.rmdir()
        raise


def scripts_first() -> dict[str, str]:
    """nbgrader runs `alembic` by name, which fails if its environment is not activated."""
    return {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])}


def _generate_release(root: Path, course_id: str, labs: list[str]) -> None:
    from nbgrader.converters import GenerateAssignment
    from nbgrader.coursedir import CourseDirectory
    from traitlets.config import Config

    log = logging.Logger("generate_assignment", logging.ERROR)
    os.environ.update(scripts_first())
    config = Config({"CourseDirectory": {"root": str(root), "course_id": course_id}})
    grader.configure(config)
    for lab in labs:
        course = CourseDirectory(config=config, assignment_id=lab)
        GenerateAssignment(coursedir=course, config=config, log=log).start()
