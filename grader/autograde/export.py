"""`nbgrader export`, with a blank where a submission has no final mark."""

import csv
from typing import Any

from nbgrader.api import Gradebook
from nbgrader.plugins import CsvExportPlugin

from grader.standing import CourseLayout, Standings, as_text

_COLUMNS = (
    *("assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"),
    *("raw_score", "late_submission_penalty", "score", "max_score", "status"),
)


class StandingExport(CsvExportPlugin):
    """nbgrader's columns, and `status`."""

    def export(self, gradebook: Gradebook) -> None:
        layout, destination = CourseLayout.of(self.parent.coursedir), self.to or "grades.csv"
        wanted = set(map(str, self.assignment))
        self.log.info("Exporting grades to %s", destination)
        rows = []
        with layout.gradebook() as connection:
            for lab in gradebook.assignments:
                if not wanted or lab.name in wanted:
                    rows += self._rows(gradebook, lab, Standings(layout, connection, lab.name))
        with open(destination, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([_COLUMNS, *rows])

    def _rows(self, gradebook: Gradebook, lab: Any, standings: Standings) -> list[list[object]]:
        people = {one.id: (one.last_name, one.first_name, one.email) for one in gradebook.students}
        people |= dict.fromkeys(sorted(standings.submitters - people.keys()), ("", "", ""))
        times = {one.student_id: one.timestamp for one in lab.submissions}
        wanted, rows = set(map(str, self.student)), []
        for student, details in people.items():
            if wanted and student not in wanted:
                continue
            standing = standings.of(student)
            raw = float(sum(standing.points.values()))
            scores = [raw, standing.penalty, standing.final_total or 0.0]
            # As in nbgrader, handing in nothing earns 0.
            if is_blank := student in standings.submitters and standing.final_total is None:
                self.log.warning("%s, %s: left blank (%s).", lab.name, student, standing.status)
            person = [as_text(text or "") for text in (student, *details)]
            dates = lab.duedate, times.get(student)
            shown = [*([None] * 3 if is_blank else scores), lab.max_score, standing.status]
            rows.append([as_text(lab.name), *dates, *person, *shown])
        return rows
