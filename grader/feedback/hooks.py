"""The classes that `grader.configure` names to nbgrader, for feedback and for Formgrader."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import nbgrader
from nbconvert.exporters import HTMLExporter
from nbgrader.exchange.default import ExchangeReleaseFeedback

from grader.feedback.lab_feedback import LabFeedback
from grader.feedback.page import GENERATOR
from grader.patches import replaced
from grader.standing import CourseLayout


class FeedbackExporter(HTMLExporter):
    """Writes the pages of `nbgrader generate_feedback`, unless the course has its own template."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._labs: dict[str, LabFeedback] = {}

    def from_filename(self, filename: str, resources: Any = None, **kw: Any) -> tuple[Any, Any]:
        stock = Path(nbgrader.__file__).resolve().parent
        folders = [Path(folder).resolve() for folder in self.extra_template_basedirs]
        if self.template_name != "feedback" or not all(stock in one.parents for one in folders):
            return super().from_filename(filename, resources, **kw)
        about = resources["nbgrader"]
        if (lab := about["assignment"]) not in self._labs:
            layout = CourseLayout.of(self.parent.coursedir)  # type: ignore[union-attr]
            self._labs[lab] = LabFeedback(layout, lab, self.config)
        page = self._labs[lab].page(about["student"], about["notebook"])
        return page, {**resources, "output_extension": self.file_extension}


class ReleaseFeedback(ExchangeReleaseFeedback):
    """Releases the pages that the exchange can deliver and whose mark is final."""

    def start(self) -> Any:
        if "fetch_feedback" in self.config.ExchangeFactory:
            self.fail(
                "Students fetch feedback from an exchange plug-in. Set its "
                "c.ExchangeFactory.release_feedback in the course's own nbgrader_config.py."
            )
        return super().start()

    def copy_files(self) -> None:
        course, layout, sent = self.coursedir, CourseLayout.of(self.coursedir), 0
        for lab in [lab for lab in layout.labs() if fnmatchcase(lab, course.assignment_id)]:
            held = course.student_id_exclude.split(",")
            try:
                feedback = LabFeedback(layout, lab, self.config)
            except ValueError as error:
                self.fail(str(error))
            for student in sorted(feedback.students):
                folder = layout.path("feedback", student, lab)
                asked_for = fnmatchcase(student, course.student_id or "*") and student not in held
                if not (asked_for and any(folder.glob("*.html"))):
                    continue
                if reason := _reason_to_hold(feedback, student, folder):
                    self.log.warning("Not released to %s: %s", student, reason)
                    held.append(student)
                sent += not reason
            with replaced(course, student_id_exclude=",".join(held), assignment_id=lab):
                self.init_src()
                super().copy_files()
        if not sent:
            self.fail("No feedback was released. Generate it first, or see the reasons in the log.")


def _reason_to_hold(feedback: LabFeedback, student: str, folder: Path) -> str | None:
    if not all((folder / name).is_file() for name in ("timestamp.txt", "submission_secret.txt")):
        return "the work did not come through the exchange. Use `calcourse feedback`."
    standing = feedback.standing(student)
    if standing.final_total is None:
        return f"{standing.status}. {' '.join(standing.notes)}"
    for path in folder.glob("*.html"):
        page = path.read_bytes()
        if GENERATOR.encode() in page and page != feedback.page(student, path.stem).encode():
            return "the page is older than the marks. Generate the feedback again, with --force."
    return None
