"""Lab 3's rubric. Its other 15 points are for the conclusion, which a person marks."""

from grader import Lab

from .block_checks import check_blocks, check_folds
from .model_check import check_local
from .score_checks import check_compare, check_regions

READY_MADE = (
    "stemflow_ext.calibration.calibration_by_group",
    "stemflow_ext.calibration.stixel_calibration_diagnostics",
)

lab = Lab()
lab.part("blocks", function="block_ids", points=10)(check_blocks)
lab.part("folds", function="blocked_folds", points=20)(check_folds)
lab.part("regions", function="ece_by_region", points=20, forbids=READY_MADE)(check_regions)
lab.part("local", function="fit_local", points=20)(check_local)
lab.part("compare", function="compare_models", points=15)(check_compare)
