"""`calcourse audit`: does local calibration pay on this table?"""

from course.audit.design import AuditSettings
from course.audit.run import run_audit
from course.audit.survey import Columns, read_survey, storm_survey

__all__ = ["AuditSettings", "Columns", "read_survey", "run_audit", "storm_survey"]
