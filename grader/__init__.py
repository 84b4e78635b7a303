"""A plug-in that makes `nbgrader autograde` fair, confined and fast.

`configure` goes into `nbgrader_config.py`, `check` and `total` into a notebook's cells, and the
rest into a lab's `checks.py`.
"""

import os
import sys
from typing import Any
from urllib.parse import quote, unquote

from grader import patches
from grader.checks.exam import Build, Exam, Mistake, Remote, StudentCase, StudentError
from grader.checks.in_notebook import check, open_case, total
from grader.checks.lab import Lab

__all__ = [
    "Build",
    "Exam",
    "Lab",
    "Mistake",
    "Remote",
    "StudentCase",
    "StudentError",
    "check",
    "configure",
    "open_case",
    "total",
]


def configure(config: Any) -> None:
    """Hand nbgrader's marking and feedback to this grader. Its settings are under `c.Grader`."""
    config.Autograde.exporter_class = "grader.autograde.plugin.Grader"
    config.Autograde.Exporter.Execute.on_notebook_start = _refuse_to_run
    config.GenerateAssignment.exporter_class = "grader.releasing.releaser.Releaser"
    config.GenerateFeedback.exporter_class = "grader.feedback.hooks.FeedbackExporter"
    config.ExportApp.setdefault("plugin_class", "grader.autograde.export.StandingExport")
    config.HTMLExporter.setdefault("preprocessors", ["grader.formgrader.page.AddPanel"])
    config.ExchangeFactory.setdefault("release_feedback", "grader.feedback.hooks.ReleaseFeedback")
    if "nbgrader.converters" in sys.modules:
        from grader.autograde.selection import init_notebooks

        patches.patch_autograde(init_notebooks)
    if "nbgrader.server_extensions.formgrader.base" in sys.modules:
        from grader.formgrader.lists import StandingAPI

        patches.patch_formgrader(StandingAPI)
    _escape_root(config.CourseDirectory)


def _escape_root(course: Any) -> None:
    """nbgrader puts the course's path, unescaped, into patterns and into the gradebook's URL."""
    root = os.path.abspath(course.get("root", "."))
    patches.patch_glob(root)
    is_course = "root" in course or os.path.isfile("nbgrader_config.py")
    if is_course and "db_url" not in course and ("?" in root or unquote(root) != root):
        from sqlalchemy import URL

        # SQLAlchemy 2.0 has no escapes in a file's path, but SQLite's own URIs have.
        file = "file:" + quote(os.path.join(root, "gradebook.db"))
        course.db_url = str(URL.create("sqlite", database=file, query={"uri": "true"}))


def _refuse_to_run(**_: Any) -> None:
    """nbgrader calls this if it is ever about to run a submission in a kernel of its own."""
    raise SystemExit(
        "Marking was stopped: nbgrader did not hand the submissions to the grader, and would have "
        "run them unconfined. Install the version of nbgrader that calibration-course requires."
    )
