"""Figures. None of them changes Matplotlib's settings, and each loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._palette import PALETTE

if TYPE_CHECKING:
    from ._correction import plot_correction as plot_correction
    from ._diagnostics import plot_calibration_diagnostics as plot_calibration_diagnostics
    from ._diagnostics import plot_diagnostics_overview as plot_diagnostics_overview
    from ._diagnostics import plot_stixel_overlay as plot_stixel_overlay
    from ._prediction_maps import plot_prediction_maps as plot_prediction_maps
    from ._reliability import plot_reliability as plot_reliability

_MODULE_OF = {
    "plot_calibration_diagnostics": "._diagnostics",
    "plot_correction": "._correction",
    "plot_diagnostics_overview": "._diagnostics",
    "plot_prediction_maps": "._prediction_maps",
    "plot_reliability": "._reliability",
    "plot_stixel_overlay": "._diagnostics",
}

__all__ = ["PALETTE", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
