"""The two figures of `stixel_calibration_diagnostics`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stemflow_ext._inputs.checks import check_count

from ._palette import PALETTE
from ._reliability import draw_diagonal

_BLUE, _RED, _GREY = PALETTE["blue"], PALETTE["vermilion"], PALETTE["grey"]


def plot_calibration_diagnostics(
    diagnostics: Mapping[str, pd.DataFrame],
    output_path: str | PathLike[str],
    max_curves: int = 200,
) -> None:
    """Save ``calibration_diagnostics`` and ``stixel_calibration_overlay``, as PNG and as PDF.

    They are the figures of `plot_diagnostics_overview` and `plot_stixel_overlay`.

    Parameters
    ----------
    diagnostics : dict of DataFrame
        The tables of `stixel_calibration_diagnostics`, with their bins.
    output_path : path
        The folder for the four files, which replace any of the same names. It is made if need be.
    max_curves : int
        The most stixels to draw one by one. The red mean curve weights all stixels equally.
    """
    figures = {
        "calibration_diagnostics": plot_diagnostics_overview(diagnostics),
        "stixel_calibration_overlay": plot_stixel_overlay(diagnostics, max_curves),
    }
    folder = Path(output_path)
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=180)
        figure.set_layout_engine("none")  # the layout is settled, and slow to work out again
        figure.savefig(folder / f"{name}.pdf", dpi=180)


def plot_diagnostics_overview(diagnostics: Mapping[str, pd.DataFrame]) -> Figure:
    """Six panels: reliability, stixel means, both stixel ECEs, bias by place, rates by season."""
    overall, scores = _bins_of(diagnostics, "overall"), diagnostics["scores"]
    scores = scores[scores["n_valid"] > 0]
    spatial, temporal, stixels = (
        scores[scores["level"] == level] for level in ("spatial", "temporal", "stixel")
    )
    trained = stixels[stixels["training_supported"].isin([True])]
    figure = Figure(figsize=(15, 9), layout="constrained")
    axes = figure.subplots(2, 3).ravel()
    _reliability(axes[0], overall)
    _stixel_means(axes[1], stixels, trained)
    _distribution(axes[2], stixels, trained, "quantile_ECE_pp", "chance_quantile_ECE_pp")
    axes[2].set(title="Error within stixels", xlabel="Quantile ECE (percentage points)")
    _distribution(axes[3], stixels, trained, "quantile_ECE_relative")
    axes[3].set(title="Relative error within stixels", xlabel="Relative quantile ECE (1 is ideal)")
    axes[3].set_xscale("log")
    _spatial_bias(axes[4], spatial)
    _temporal_means(axes[5], temporal)
    return figure


def plot_stixel_overlay(diagnostics: Mapping[str, pd.DataFrame], max_curves: int = 200) -> Figure:
    """Reliability curves of single stixels on log axes, under the mean of all stixels."""
    bins = _bins_of(diagnostics, "stixel")
    names = np.asarray(bins["group"].unique())
    n_drawn = min(check_count(max_curves, "max_curves", 0), len(names))
    drawn = bins[bins["group"].isin(np.random.default_rng(42).permutation(names)[:n_drawn])]
    mean = bins[bins["strategy"] == "common"].groupby("bin")[["predicted", "observed"]].mean()
    figure = Figure(figsize=(12, 6), layout="constrained")
    for ax, strategy in zip(figure.subplots(1, 2), ("uniform", "quantile"), strict=True):
        curves = drawn[drawn["strategy"] == strategy]
        ends = np.flatnonzero(curves["group"] != curves["group"].shift())
        points = np.insert(_positive(curves), ends, np.nan, axis=1)
        label = f"{n_drawn:,} of {len(names):,} stixels"
        ax.plot(*points, ".-", color=_BLUE, alpha=0.3, linewidth=0.5, markersize=2, label=label)
        label = "Mean of all stixels, in common bins"
        ax.plot(*_positive(mean), "o-", color=_RED, linewidth=2, markersize=3, label=label)
        ax.plot([1e-8, 1], [1e-8, 1], "--", color=PALETTE["black"], linewidth=0.8)
        ax.set(xscale="log", yscale="log", xlim=(1e-8, 1), ylim=(1e-8, 1))
        ax.set(title=f"{strategy.capitalize()} bins", xlabel="Forecast probability")
        ax.set_ylabel("Observed rate (a rate of 0 breaks the line)")
        ax.legend(loc="lower right", frameon=False)
    return figure


def _bins_of(diagnostics: Mapping[str, pd.DataFrame], level: str) -> pd.DataFrame:
    bins = diagnostics.get("bins")
    if bins is None or "level" not in bins:
        raise ValueError("These plots need the bins. Compute diagnostics with include_bins=True.")
    if bins.empty:
        raise ValueError("No row has both an outcome and a forecast, so there are no bins to plot.")
    return bins[bins["level"] == level]


def _positive(bins: pd.DataFrame) -> np.ndarray:
    points = bins[["predicted", "observed"]].to_numpy().T
    return np.where(points > 0, points, np.nan)


def _reliability(ax: Axes, bins: pd.DataFrame) -> None:
    draw_diagonal(ax, bins["predicted"].max())
    for strategy, color, marker in (("uniform", _BLUE, "o"), ("quantile", _RED, "s")):
        part = bins[bins["strategy"] == strategy]
        x = part["predicted"]
        ax.vlines(x, part["observed_wilson_low"], part["observed_wilson_high"], color=color)
        ax.plot(x, part["observed"], marker=marker, color=color, label=f"{strategy} bins")
    ax.set(xlabel="Forecast probability", ylabel="Observed rate, with 95% Wilson interval")
    ax.set_title("Reliability of all rows")
    ax.legend(loc="upper left", frameon=False)


def _stixel_means(ax: Axes, stixels: pd.DataFrame, trained: pd.DataFrame) -> None:
    draw_diagonal(ax, stixels["predicted_rate"].max())
    others = stixels.drop(trained.index)
    for part, color, name in ((others, _GREY, "other"), (trained, _BLUE, "training-supported")):
        x, y, label = part["predicted_rate"], part["observed_rate"], f"{name} ({len(part):,})"
        ax.plot(x, y, ".", color=color, alpha=0.5, markersize=5, label=label, rasterized=True)
    ax.set(title="Mean of each stixel", xlabel="Mean forecast", ylabel="Observed rate")
    ax.legend(loc="upper left", frameon=False)


def _distribution(
    ax: Axes,
    stixels: pd.DataFrame,
    trained: pd.DataFrame,
    metric: str,
    calibrated: str | None = None,
) -> None:
    for part, color, name in ((stixels, _GREY, "all"), (trained, _BLUE, "training-supported")):
        cumulative = np.arange(1, len(part) + 1) / max(len(part), 1)
        label = f"{name} ({len(part):,})"
        ax.step(np.sort(part[metric]), cumulative, where="post", color=color, label=label)
        if calibrated and len(part):
            chance = np.sort(part[calibrated])
            ax.step(chance, cumulative, ":", where="post", color=color, label="if calibrated")
    ax.set(ylim=(0, 1.02), ylabel="Cumulative fraction of stixels")
    ax.legend(loc="lower right", fontsize="small", edgecolor="none")


def _spatial_bias(ax: Any, cells: pd.DataFrame) -> None:
    # Cells with a handful of rows would otherwise set the scale, and hide all other colour.
    reach = max(np.quantile(cells["bias_pp"].abs(), 0.95), 0.1)
    dots = ax.scatter(
        cells["longitude"],
        cells["latitude"],
        c=cells["bias_pp"],
        s=6 + min(120, 12_000 / len(cells)) * np.sqrt(cells["n_valid"] / cells["n_valid"].max()),
        cmap="RdBu_r",
        vmin=-reach,
        vmax=reach,
        edgecolors=_GREY,
        linewidths=0.3,
    )
    ax.figure.colorbar(dots, label="Forecast minus observed (percentage points)", extend="both")
    ax.set(title="Bias by place (larger dots hold more rows)")
    ax.set(xlabel="Longitude", ylabel="Latitude")


def _temporal_means(ax: Axes, cells: pd.DataFrame) -> None:
    cells = cells.sort_values("DOY")
    ax.plot(cells["DOY"], cells["observed_rate"], "o-", color=PALETTE["black"], label="observed")
    ax.plot(cells["DOY"], cells["predicted_rate"], "s--", color=_RED, label="forecast")
    ax.set(title="Rates over time", xlabel="Day of year", ylabel="Rate")
    ax.set_ylim(0, ax.get_ylim()[1] * 1.1)
    ax.legend(frameon=False)
