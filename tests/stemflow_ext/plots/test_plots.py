"""The reliability diagram."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

from stemflow_ext.metrics import consistency_bands
from stemflow_ext.plots import PALETTE, plot_reliability

P = np.random.default_rng(0).beta(1, 3, 400)
Y = np.random.default_rng(1).random(400) < P


def test_it_draws_the_table_its_bands_and_its_counts():
    ax, table = Figure().subplots(), consistency_bands(Y, P, 5, blocks=20)
    assert plot_reliability(Y, P, 5, blocks=20, ax=ax) is ax
    np.testing.assert_allclose(
        ax.lines[-1].get_xydata(), table[["mean_predicted", "observed_rate"]]
    )
    bands, counts = (np.array(a.collections[0].get_segments()) for a in (ax, *ax.child_axes))
    np.testing.assert_allclose(bands[:, :, 1], table[["low", "high"]])
    assert counts[:, 1, 1].tolist() == table["count"].tolist()


def test_a_second_forecast_takes_the_next_colour_and_shares_the_strip():
    ax = plot_reliability(Y, P, label="raw", ax=Figure().subplots())
    plot_reliability(Y, P / 9, label="low", ax=ax)
    assert [line.get_color() for line in ax.lines[1:]] == list(PALETTE.values())[:2]
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["95% range if calibrated", "raw", "low"]
    (strip,) = ax.child_axes
    assert strip.get_ylim()[1] > np.sum(P / 9 <= 0.1)


def test_weights_reach_the_curve_and_the_bands():
    weight = np.arange(400) % 7
    ax = plot_reliability(Y, P, sample_weight=weight, ax=Figure().subplots())
    table = consistency_bands(Y, P, sample_weight=weight)
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), table["observed_rate"])
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[:, 1, 1], table["high"])


def test_it_zooms_to_rare_events_and_out_again_for_a_later_curve():
    rng = np.random.default_rng(2)
    p = rng.beta(1, 100, 5000)
    y = rng.random(5000) < p
    ax = plot_reliability(y, p, ax=Figure().subplots())
    points = ax.lines[-1].get_xydata()
    assert len(points) == 10
    assert points.max() < ax.get_xlim()[1] == ax.get_ylim()[1] < 0.07
    plot_reliability(y, p / 10, ax=ax)
    assert points.max() < ax.get_xlim()[1] < 0.07
    plot_reliability(Y, P, ax=ax)
    assert ax.get_xlim() == ax.get_ylim() == (-0.02, 1.02)


def test_bands_and_counts_can_be_left_out():
    ax = plot_reliability(Y, P, bands=False, counts=False, ax=Figure().subplots())
    assert (len(ax.collections), ax.child_axes, ax.get_legend()) == (0, [], None)


@pytest.mark.parametrize("layout", [None, "constrained", "tight"])
def test_the_strip_and_its_label_stay_inside_the_figure(layout):
    figure = Figure(layout=layout)
    ax = plot_reliability(Y, P, strategy="log", ax=figure.subplots())
    figure.draw_without_rendering()
    label, strip = ax.xaxis.label.get_window_extent(), ax.child_axes[0].get_window_extent()
    assert 0 <= label.y0 < label.y1 < strip.y0 < strip.y1 < ax.get_window_extent().y0


def test_it_makes_a_figure_only_for_good_input():
    before = plt.get_fignums()
    with pytest.raises(ValueError, match="0 or 1"):
        plot_reliability(P, Y)
    assert plt.get_fignums() == before
    figure = plot_reliability(Y, P).figure
    assert plt.get_fignums() == [*before, figure.number]
    plt.close(figure)
