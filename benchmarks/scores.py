"""Scores, maps, folds, diagnostics and plots, beside their peers. Validation is included."""

import io
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from timing import Row, command_seconds, cpu_seconds, print_comparison

# isort: split
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from betacal import BetaCalibration
from scipy.stats import binomtest, ttest_rel
from sklearn import metrics as sk
from sklearn.calibration import CalibrationDisplay, calibration_curve
from sklearn.dummy import DummyClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression

from course.data import simulate_checklists
from stemflow_ext import calibration, metrics
from stemflow_ext.model import AdaSTEMClassifier
from stemflow_ext.plots import plot_reliability

Call = Callable[[], object]


def forecasts(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Outcomes, and forecasts of them that are a little overconfident."""
    rng = np.random.default_rng(n)
    p = rng.beta(1.5, 3, n)
    return (rng.random(n) < 0.05 + 0.85 * p).astype(int), p


def compare(work: str, n: int, peer: Call | None, ours: Call, target: float | None = None) -> Row:
    """Time both sides, one straight after the other."""
    theirs = None if peer is None else cpu_seconds(peer, budget=0.3)
    return Row(work, f"{n:,} row{'s' * (n > 1)}", theirs, cpu_seconds(ours, budget=0.3), target)


def group_scores_with_sklearn(group: pd.DataFrame) -> pd.Series:
    """The scores that scikit-learn has. Ours also gives the other columns, and the bins."""
    y, p = group["y"].to_numpy(), group["p"].to_numpy()
    scores = {
        "Brier": sk.brier_score_loss(y, p),
        "log_loss": sk.log_loss(y, p),
        "AUC": sk.roc_auc_score(y, p),
        "average_precision": sk.average_precision_score(y, p),
    }
    for strategy in ("uniform", "quantile"):
        observed, predicted = calibration_curve(y, p, n_bins=8, strategy=strategy)
        scores[strategy] = np.abs(observed - predicted).mean()
    return pd.Series(scores)


def targets() -> Iterator[Row]:
    """The comparisons that have a stated target."""
    sizes = (300, 10_000, 1_000_000)
    for n in (*sizes[:2], 400_000, sizes[2]):
        y, p = forecasts(n)
        peer = partial(calibration_curve, y, p, n_bins=10)
        ours = partial(metrics.expected_calibration_error, y, p)
        yield compare("ECE; `calibration_curve`", n, peer, ours, 5)
    for n, target in zip(sizes, (5, 2, 2), strict=True):
        y, p = forecasts(n)
        peer = partial(BetaCalibration().fit, p, y)
        ours = partial(calibration.BetaCalibrator(ridge=0).fit, p, y)
        yield compare("Beta fit, ridge 0; `betacal`", n, peer, ours, target)
    for n, target in ((10_000, None), (1_000_000, 30)):
        y, p = forecasts(n)
        groups = np.random.default_rng(0).integers(n // 200, size=n)
        grouped = pd.DataFrame({"y": y, "p": p}).groupby(groups)
        peer = partial(grouped.apply, group_scores_with_sklearn)
        ours = partial(calibration.calibration_by_group, y, p, groups)
        work = f"All scores in {n // 200:,} groups; `groupby().apply`"
        yield compare(work, n, peer, ours, target)


def decompose_with_sklearn(y: np.ndarray, p: np.ndarray) -> list[float]:
    """The three Brier scores whose differences are the decomposition."""
    corrected, base_rate = IsotonicRegression().fit_transform(p, y), np.full(len(y), y.mean())
    return [sk.brier_score_loss(y, forecast) for forecast in (p, corrected, base_rate)]


def others(n: int) -> Iterator[Row]:
    """Every other function of `(y, p)`, beside the nearest thing in another library."""
    y, p = forecasts(n)
    curve = partial(calibration_curve, n_bins=10)
    quantile_curve = partial(curve, strategy="quantile")
    quantile_ece = partial(metrics.expected_calibration_error, strategy="quantile")
    cases: list[tuple[str, Any, Any]] = [
        ("`brier_score`; scikit-learn", sk.brier_score_loss, metrics.brier_score),
        ("`log_loss`; scikit-learn", sk.log_loss, metrics.log_loss),
        ("`reliability_table`; `calibration_curve`", curve, metrics.reliability_table),
        ("Quantile ECE; `calibration_curve`", quantile_curve, quantile_ece),
        ("Relative ECE; `calibration_curve`", curve, metrics.relative_calibration_error),
        (
            "`brier_decomposition`; scikit-learn",
            decompose_with_sklearn,
            metrics.brier_decomposition,
        ),
        ("`calibration_test`", None, metrics.calibration_test),
        ("`calibration_test` in blocks", None, partial(metrics.calibration_test, blocks=20)),
        ('`calibration_test`, `"auto"`', None, partial(metrics.calibration_test, blocks="auto")),
        ("`consistency_bands`", None, metrics.consistency_bands),
        ("`calibration_report` (limit: 2 s)", None, calibration.calibration_report),
        (
            "`calibration_report` by month",
            None,
            partial(calibration.calibration_report, by=np.arange(n) % 12),
        ),
        ("`calibration_scores`", None, calibration.calibration_scores),
        ("`calibration_bins`", None, calibration.calibration_bins),
    ]
    for work, peer, ours in cases:
        yield compare(work, n, peer and partial(peer, y, p), partial(ours, y, p))
    rival, P = p**1.1, np.column_stack([1 - p, p / 2, p / 2])

    def paired_t_test() -> object:
        return ttest_rel((p - y) ** 2, (rival - y) ** 2).confidence_interval()

    ours = partial(metrics.compare_forecasts, y, p, rival)
    yield compare("`compare_forecasts`; SciPy's paired t-test", n, paired_t_test, ours)
    for peer, score in (
        (sk.brier_score_loss, metrics.brier_score),
        (sk.log_loss, metrics.log_loss),
    ):
        work = f"`{score.__name__}`, three classes; scikit-learn"
        theirs, ours = (partial(one, y, P, labels=[0, 1, 2]) for one in (peer, score))
        yield compare(work, n, theirs, ours)
    theirs, ours = BetaCalibration().fit(p, y), calibration.BetaCalibrator().fit(p, y)
    yield compare("Beta predict; `betacal`", n, lambda: theirs.predict(p), lambda: ours.predict(p))
    peer = partial(LinearRegression().fit, p[:, None], y)
    ours = partial(calibration.AffineCalibrator().fit, p, y)
    yield compare("Affine fit; `LinearRegression`", n, peer, ours)
    peer = partial(render, lambda: CalibrationDisplay.from_predictions(y, p, n_bins=10))
    ours = partial(render, lambda: plot_reliability(y, p))
    yield compare("`plot_reliability` to PNG; `CalibrationDisplay`, bare curve", n, peer, ours)


def render(draw: Call) -> None:
    """Draw a figure and turn it into a PNG."""
    draw()
    plt.savefig(io.BytesIO())
    plt.close()


def intervals() -> Iterator[Row]:
    """SciPy gives one Wilson interval at a time."""
    for n in (1, 1_000):
        k = np.arange(n) % 100

        def peer(k: np.ndarray = k) -> list[Any]:
            return [binomtest(each, 100).proportion_ci(method="wilson") for each in k]

        yield compare("`wilson_interval`; SciPy", n, peer, partial(metrics.wilson_interval, k, 100))


def space_and_time(n: int) -> Iterator[Row]:
    """Folds and diagnostics on simulated checklists, with the default ten members."""
    columns = ["longitude", "latitude", "DOY", "forest_cover"]
    train, test = simulate_checklists(min(n, 200_000)), simulate_checklists(n, seed=1)
    X, y, p = test[columns], test["detected"], test["true_probability"]
    split = partial(calibration.SpatioTemporalKFold().split, X, y)
    yield compare("`SpatioTemporalKFold.split`", n, None, split)
    model = AdaSTEMClassifier(DummyClassifier(), random_state=0)
    model.fit(train[columns], train["detected"])
    tables: dict[str, pd.DataFrame] = {}

    def diagnose() -> None:
        tables.update(model.calibration_diagnostics(X, y, pred=p))

    work = f"Diagnostics of {len(model.ensemble_df):,} stixels (limit: 10 s for a million rows)"
    yield compare(work, n, None, diagnose)
    with tempfile.TemporaryDirectory() as folder:
        plot = partial(calibration.plot_calibration_diagnostics, tables, folder)
        yield compare("`plot_calibration_diagnostics`, four files", n, None, plot)


def start_up() -> Row:
    """A whole process that imports the scores."""
    peer, ours = (
        command_seconds([sys.executable, "-c", f"import {module}"])
        for module in ("sklearn.calibration", "stemflow_ext.metrics")
    )
    return Row("Import the scores; `sklearn.calibration`", "", peer, ours)


if __name__ == "__main__":
    plt.switch_backend("agg")
    print_comparison("Scores and maps with a target", targets())
    rows = [row for pair in zip(others(300), others(1_000_000), strict=True) for row in pair]
    print_comparison("Other scores and maps", [*rows, *intervals(), start_up()])
    print_comparison("Folds and diagnostics", [*space_and_time(20_000), *space_and_time(1_000_000)])
