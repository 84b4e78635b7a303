"""The audit's two figures. Both are narrow enough to read on a phone."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from course.audit.compare import CONFIDENCE, Difference, HeldOutForecasts
from course.audit.models import BASE_RATE, title
from stemflow_ext.plots import PALETTE, plot_reliability

N_BINS = 10
_STYLES = {
    "better": (PALETTE["blue"], "o"),
    "unclear": (PALETTE["grey"], "s"),
    "equal": (PALETTE["black"], "D"),
    "worse": (PALETTE["vermilion"], "X"),
}


def save_figures(
    held_out: HeldOutForecasts, differences: Sequence[Difference], folder: Path
) -> None:
    if differences:
        _differences_figure(differences).savefig(folder / "differences.png", dpi=150)
    _reliability_figure(held_out).savefig(folder / "reliability.png", dpi=150)


def _differences_figure(differences: Sequence[Difference]) -> Figure:
    figure = Figure(figsize=(4.8, 1.2 + 0.43 * len(differences)), layout="constrained")
    ax, marks = figure.subplots(), {}
    for place, found in enumerate(differences):
        color, marker = _STYLES[found.verdict]
        change, low, high = (100 * share for share in found.shares)
        ax.hlines(place, low, high, color=color, linewidth=2)
        (marks[found.verdict],) = ax.plot(change, place, marker, color=color)
    labels = [f"{title(found.model)}\nvs {title(found.reference)}" for found in differences]
    ax.set_yticks(range(len(labels)), labels)
    ax.axvline(0, color=PALETTE["black"], linewidth=0.8, zorder=0)
    ax.set_xlabel(f"Change in log loss, %\n({CONFIDENCE:.0%} interval)")
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=5)
    shown = [verdict for verdict in _STYLES if verdict in marks]
    handles = [marks[verdict] for verdict in shown]
    figure.legend(
        handles, shown, loc="outside upper right", ncols=4, frameon=False, handletextpad=0
    )
    return figure


def _reliability_figure(held_out: HeldOutForecasts) -> Figure:
    """Reliability diagrams. They have no consistency bands, which would ignore clustering."""
    names = [name for name in held_out.p if name != BASE_RATE]
    figure = Figure(figsize=(4.8, 0.4 + 2.3 * ((len(names) + 1) // 2)), layout="constrained")
    columns = min(len(names), 2)
    axes = [figure.add_subplot((len(names) + 1) // 2, columns, k + 1) for k in range(len(names))]
    for ax, name in zip(axes, names, strict=True):
        plot_reliability(
            held_out.y,
            held_out.p[name],
            N_BINS,
            strategy="quantile",
            bands=False,
            counts=False,
            ax=ax,
        )
        ax.set_title(title(name), fontsize="medium")
        ax.label_outer()
    limits = max((ax.get_xlim() for ax in axes), key=lambda ends: ends[1])
    for ax in axes:
        ax.set(xlim=limits, ylim=limits)
    return figure
