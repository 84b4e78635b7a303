"""Stixel models: many local models or maps, averaged over random partitions of space and time."""

from stemflow_ext.model._coverage import LowCoverageWarning
from stemflow_ext.model._shared import StixelCalibratedClassifier
from stemflow_ext.model.AdaSTEM import AdaSTEMClassifier, AdaSTEMRegressor
from stemflow_ext.model.STEM import STEMClassifier, STEMRegressor

__all__ = [
    "AdaSTEMClassifier",
    "AdaSTEMRegressor",
    "LowCoverageWarning",
    "STEMClassifier",
    "STEMRegressor",
    "StixelCalibratedClassifier",
]
