"""Lab 1's rubric."""

from grader import Lab

from .forest_checks import check_calibrated, check_forest
from .score_checks import check_brier, check_ece
from .study_check import check_study
from .table_check import check_table

READY_MADE = (
    "sklearn.metrics.brier_score_loss",
    "sklearn.metrics.d2_brier_score",
    "sklearn.metrics.mean_squared_error",
    "sklearn.metrics.root_mean_squared_error",
    "sklearn.calibration.calibration_curve",
    "stemflow_ext.metrics.brier_score",
    "stemflow_ext.metrics.brier_decomposition",
    "stemflow_ext.metrics.reliability_table",
    "stemflow_ext.metrics.expected_calibration_error",
    "stemflow_ext.metrics.relative_calibration_error",
    "stemflow_ext.metrics.calibration_test",
    "stemflow_ext.metrics.classwise_calibration_error",
    "stemflow_ext.metrics.consistency_bands",
    "stemflow_ext.calibration.calibration_bins",
    "stemflow_ext.calibration.calibration_by_group",
    "stemflow_ext.calibration.calibration_report",
    "stemflow_ext.calibration.calibration_scores",
)

lab = Lab()
lab.part("brier", function="brier_score", points=10, forbids=READY_MADE)(check_brier)
lab.part("table", function="reliability_table", points=25, forbids=READY_MADE)(check_table)
lab.part("ece", function="expected_calibration_error", points=15, forbids=READY_MADE)(check_ece)
lab.part("forest", function="fit_forest", points=10)(check_forest)
lab.part("calibrated", function="fit_calibrated_forest", points=20)(check_calibrated)
lab.part("study", function="calibration_study", points=20)(check_study)
