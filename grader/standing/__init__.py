"""The state of every mark: what is stored about it, and whether it may be used.

Nothing here runs a notebook or imports nbgrader.
"""

from grader.standing.decision import Standing, Standings
from grader.standing.layout import CourseLayout
from grader.standing.reporting import as_text, separate_shared_notes
from grader.standing.status import Status

__all__ = ["CourseLayout", "Standing", "Standings", "Status", "as_text", "separate_shared_notes"]
