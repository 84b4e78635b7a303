"""The course's rule for late work, as nbgrader's configuration sets it."""

import logging
from typing import Any

from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties

from grader.standing.gradebook import SubmittedRow
from grader.standing.revision import LateRule


def late_rule(converter: Any) -> LateRule | None:
    settings = AssignLatePenalties(parent=converter)
    settings.init_plugin()
    plugin = settings.plugin_inst
    plugin.log = logging.Logger("grader", logging.WARNING)

    def penalties(student: str, row: SubmittedRow) -> list[float]:
        if not row.seconds_late:
            return []
        penalty = plugin.late_submission_penalty(student, row.score, row.seconds_late)
        return [] if penalty is None else [float(min(max(penalty, 0), row.score))]

    is_off = type(plugin) is LateSubmissionPlugin and plugin.penalty_method == "none"
    return None if is_off else penalties
