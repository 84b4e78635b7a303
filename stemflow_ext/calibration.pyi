# The names that calibration.py loads on first use.

from ._base_models.constant import ConstantClassifier as ConstantClassifier
from ._base_models.some_classes import SomeClassesModel as SomeClassesModel
from ._diagnostics.report import NotHeldOutWarning as NotHeldOutWarning
from ._diagnostics.report import stixel_calibration_diagnostics as stixel_calibration_diagnostics
from ._folds.space_time import InsufficientSplitError as InsufficientSplitError
from ._folds.space_time import SpatioTemporalKFold as SpatioTemporalKFold
from ._folds.space_time import space_time_blocks as space_time_blocks
from ._groups.report import CalibrationReport as CalibrationReport
from ._groups.report import calibration_report as calibration_report
from ._groups.tables import calibration_bins as calibration_bins
from ._groups.tables import calibration_by_group as calibration_by_group
from ._groups.tables import calibration_scores as calibration_scores
from ._local.calibrator import LocalCalibrator as LocalCalibrator
from ._maps.affine import AffineCalibrator as AffineCalibrator
from ._maps.beta import BetaCalibrator as BetaCalibrator
from ._maps.beta_formula import beta_map as beta_map
from ._maps.beta_formula import beta_penalty as beta_penalty
from ._maps.beta_formula import fit_beta as fit_beta
from ._maps.multiclass import MulticlassCalibrator as MulticlassCalibrator
from ._maps.temperature import TemperatureCalibrator as TemperatureCalibrator
from ._wrappers.calibrated import (
    CrossValidatedCalibratedClassifier as CrossValidatedCalibratedClassifier,
)
from ._wrappers.calibrated import (
    CrossValidatedCalibratedRegressor as CrossValidatedCalibratedRegressor,
)
from ._wrappers.nesting import ColumnsWithheld as ColumnsWithheld
from .plots import plot_calibration_diagnostics as plot_calibration_diagnostics
