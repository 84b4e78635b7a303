"""The audit's two figures. Both are narrow enough to read on a phone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from course.audit._compare import CONFIDENCE, METRICS, N_BINS
from course.audit._models import title
from stemflow_ext.plots import PALETTE, plot_reliability

_STYLES = {
    "better": (PALETTE["blue"], "o"),
    "unclear": (PALETTE["grey"], "s"),
    "equal": (PALETTE["black"], "|"),
    "worse": (PALETTE["vermilion"], "X"),
}


def differences_figure(differences: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(5.6, 7.6), layout="constrained")
    marks = {}
    for ax, metric in zip(
        figure.subplots(2, gridspec_kw={"hspace": 0.07}), ("log_loss", "ECE_pp"), strict=True
    ):
        rows = differences[differences["metric"] == metric]
        for place, row in enumerate(rows.itertuples()):
            color, marker = _STYLES[row.verdict]
            ax.hlines(place, row.low, row.high, color=color, linewidth=2)
            (marks[row.verdict],) = ax.plot(row.difference, place, marker, color=color)
        labels = [f"{title(row.model)}\nminus {title(row.reference)}" for row in rows.itertuples()]
        ax.set_yticks(range(len(rows)), labels, fontsize="small")
        ax.axvline(0, color=PALETTE["black"], linewidth=0.8, zorder=0)
        ax.set(
            xlabel=f"{METRICS[metric][0]} ({CONFIDENCE:.0%} interval)", ylim=(len(rows) - 0.5, -0.5)
        )
        ax.locator_params(axis="x", nbins=5)
    shown = [verdict for verdict in _STYLES if verdict in marks]
    figure.legend(
        [marks[v] for v in shown], shown, loc="outside upper right", ncols=4, frameon=False
    )
    return figure


def reliability_figure(y: np.ndarray, p: Mapping[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(5.6, 11), layout="constrained")
    axes = figure.subplots(len(p) // 2, 2, sharex=True, sharey=True, gridspec_kw={"hspace": 0.06})
    for ax, (name, forecast) in zip(axes.flat, p.items(), strict=True):
        plot_reliability(y, forecast, N_BINS, strategy="quantile", counts=False, ax=ax)
        ax.get_legend().remove()
        ax.set_title(title(name), fontsize="medium")
        ax.label_outer()
    # Forecasts of a rare event would otherwise crowd into one corner.
    top = max(line.get_xydata().max() for ax in axes.flat for line in ax.lines[1:])
    if top < 0.6:
        axes[0, 0].set(xlim=(-0.03 * top, 1.3 * top), ylim=(-0.03 * top, 1.3 * top))
    return figure
