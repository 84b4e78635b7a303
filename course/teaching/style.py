"""The look of every figure in the course."""

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler

from stemflow_ext.plots import PALETTE

BLUE, ORANGE, GREEN = PALETTE["blue"], PALETTE["orange"], PALETTE["green"]
RED, PURPLE, SKY, GREY = (PALETTE[name] for name in ("vermilion", "purple", "sky", "grey"))


def use_style() -> None:
    """Give every later Matplotlib figure the course's colours, sizes and grid."""
    mpl.rcParams.update(
        {
            "axes.axisbelow": True,
            "axes.grid": True,
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 11,
            "figure.constrained_layout.use": True,
            "figure.figsize": (5, 3.6),
            "font.size": 10.5,
            "grid.color": "#E8E8E8",
            "image.cmap": "cividis",
            "legend.edgecolor": "none",
            "legend.fontsize": 10.5,
            "lines.linewidth": 1.8,
            "lines.markersize": 5,
        }
    )


def diagonal(ax: Axes, *, ylabel: str = "Share of events") -> None:
    """Prepare `ax` for reliability curves: the labels, and the line of perfect calibration."""
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="Mean forecast", ylabel=ylabel)
