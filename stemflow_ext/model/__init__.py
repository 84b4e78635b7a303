"""Stixel models: local models or calibrators, averaged over random partitions of space and time."""

from ._ensemble.coverage import LowCoverageWarning
from ._shared.classifier import StixelCalibratedClassifier
from .AdaSTEM import AdaSTEMClassifier, AdaSTEMRegressor
from .STEM import STEMClassifier, STEMRegressor

__all__ = [
    "AdaSTEMClassifier",
    "AdaSTEMRegressor",
    "LowCoverageWarning",
    "STEMClassifier",
    "STEMRegressor",
    "StixelCalibratedClassifier",
]
