"""How often `calibration_test` raises an alarm, and `compare_forecasts` covers the truth.

An argument sets the number of runs.
"""

import sys
from collections.abc import Callable
from functools import partial

from timing import markdown_table

# isort: split
import numpy as np
import pandas as pd
from dependent_rows import Generator, days, distorted, races, sites
from scipy.special import logit

from stemflow_ext import metrics

Draw = Callable[[Generator], pd.DataFrame]


def weighted(rng: Generator) -> pd.DataFrame:
    return days(rng).assign(weight=rng.lognormal(0, 1.5, 1600))


def thinned(rng: Generator) -> pd.DataFrame:
    """One non-event in ten is kept, with ten times the weight."""
    rows = days(rng, n=10_000, shift=-4)
    rows = rows[(rows["y"] == 1) | (rng.random(len(rows)) < 0.1)]
    return rows.assign(weight=10 - 9 * rows["y"])


# Each case's rows, and its blocks as a length or a column.
CALIBRATED: dict[str, tuple[Draw, int | str]] = {
    "1,600 independent days, blocks of 40": (days, 40),
    "100 independent days, blocks of 5": (partial(days, n=100), 5),
    "1,600 independent days, 1% events, blocks of 40": (partial(days, shift=-5), 40),
    "1,600 independent days, log-normal weights, blocks of 40": (weighted, 40),
    "3% events, weights that undo thinning, blocks of 40": (thinned, 40),
    "1,600 days, autocorrelation 0.8, blocks of 40": (partial(days, memory=0.8), 40),
    "1,600 days, autocorrelation 0.95, blocks of 100": (partial(days, memory=0.95), 100),
    "1,600 days, autocorrelation 0.8, 1% events, blocks of 40": (
        partial(days, memory=0.8, shift=-5),
        40,
    ),
    "50 sites": (partial(sites, n_sites=50), "site"),
    "10 sites": (partial(sites, n_sites=10), "site"),
    "20 sites of uneven size": (partial(sites, n_sites=20, uneven=True), "site"),
    "50 sites, 7% events": (partial(sites, n_sites=50, shift=-3), "site"),
    "50 sites, 1% events": (partial(sites, n_sites=50, shift=-5), "site"),
    "200 sites, 0.4% events": (partial(sites, n_sites=200, shift=-6), "site"),
    "8 sites": (partial(sites, n_sites=8), "site"),
    "36 races with drifting forecasts": (partial(races, news=0.5), "race"),
    "36 lopsided races, each quoted 60 times": (partial(races, shape=0.2), "race"),
}
MISCALIBRATED: dict[str, tuple[Draw, int | str]] = {
    "Log odds × 1.2, independent, blocks of 40": (lambda rng: distorted(days(rng), 1.2), 40),
    "Log odds × 1.5, autocorrelation 0.8, blocks of 40": (
        lambda rng: distorted(days(rng, 0.8), 1.5),
        40,
    ),
    "Log odds + 0.5, 50 sites": (lambda rng: distorted(sites(rng, 50), shift=0.5), "site"),
    "Log odds × 2, 100 races": (lambda rng: distorted(races(rng, 100, 20), 2), "race"),
    "Odds × 3, 50 sites, 1% events": (
        lambda rng: distorted(sites(rng, 50, -5), shift=np.log(3)),
        "site",
    ),
    "Odds × 1.25, weights that undo thinning, blocks of 40": (
        lambda rng: distorted(thinned(rng), shift=np.log(1.25)),
        40,
    ),
}
COMPARED: dict[str, tuple[Draw, int | str | None]] = {
    "30 independent rows": (partial(days, n=30), None),
    "1,600 independent rows": (days, None),
    "300 independent rows, 1% events": (partial(days, n=300, shift=-5), None),
    "1,600 independent rows, log-normal weights": (weighted, None),
    "Autocorrelation 0.8, blocks of 40": (partial(days, memory=0.8), 40),
    'Autocorrelation 0.95, `"auto"`': (partial(days, memory=0.95), "auto"),
    **{f"{n} sites": (partial(sites, n_sites=n), "site") for n in (2, 3, 5, 10, 50)},
    "8 sites of uneven size": (partial(sites, n_sites=8, uneven=True), "site"),
    "10 sites, 7% events": (partial(sites, n_sites=10, shift=-3), "site"),
    "50 sites, 1% events": (partial(sites, n_sites=50, shift=-5), "site"),
    "36 races, each quoted 60 times": (races, "race"),
}


def wild_bootstrap(rows: pd.DataFrame, blocks: int | str, rng: Generator) -> float:
    """The wild cluster score bootstrap (Kline and Santos, 2012) of the intercept and the slope."""
    labels = rows[blocks] if isinstance(blocks, str) else np.arange(len(rows)) // blocks
    residual = rows.get("weight", 1) * (rows["y"] - rows["p"])
    sums = np.column_stack([np.bincount(labels, residual * x) for x in (1, logit(rows["p"]))])
    signs = np.vstack([np.ones(len(sums)), rng.choice([-1, 1], (199, len(sums)))])
    statistics = np.square(signs @ np.linalg.qr(sums)[0]).sum(axis=1)
    return np.mean(statistics >= statistics[0] - 1e-9)


def alarm_rates(draw: Draw, blocks: int | str, runs: int) -> list[str]:
    """The share of runs with an alarm: without blocks, and by three tests with them."""
    rng, alarms = np.random.default_rng(0), np.zeros(4)
    for _ in range(runs):
        rows = draw(rng)
        test = partial(metrics.calibration_test, rows["y"], rows["p"], n_draws=199)
        test = partial(test, sample_weight=rows.get("weight"), random_state=rng)
        blocked = test(blocks=rows.get(blocks, blocks))
        wild = wild_bootstrap(rows, blocks, rng)
        alarms += np.array([test().pvalue, blocked.pvalue, blocked.ece_pvalue, wild]) <= 0.05
    return [f"{rate:.1%}" for rate in alarms / runs]


def coverage(draw: Draw, blocks: int | str | None, runs: int) -> list[str]:
    """For each score and rival, the share of intervals that hold the long-run difference."""
    rng = np.random.default_rng(0)
    samples = [draw(rng) for _ in range(runs)]
    p = np.concatenate([rows["p"] for rows in samples])
    cells = []
    for name, score in (("brier", metrics.brier_score), ("log_loss", metrics.log_loss)):
        for fault in ({"slope": 1.5}, {"shift": 0.5}):
            rival = distorted(pd.DataFrame({"p": p}), **fault)["p"].to_numpy()
            # Each row stands twice, as an event and not, weighted by its true probabilities.
            both = partial(score, np.repeat([1, 0], len(p)), sample_weight=np.r_[p, 1 - p])
            truth = both(np.tile(p, 2)) - both(np.tile(rival, 2))
            held = 0
            for rows in samples:
                forecasts = rows["p"], distorted(rows, **fault)["p"]
                result = metrics.compare_forecasts(
                    rows["y"], *forecasts, name, rows.get(blocks, blocks), rows.get("weight")
                )
                held += result.low <= truth <= result.high
            cells.append(f"{held / runs:.1%}")
    return cells


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    for title, cases in (("False", CALIBRATED), ("True", MISCALIBRATED)):
        print(f"### {title} alarms of `calibration_test` at the 5% level, in {runs:,} runs\n")
        rows = [[name, *alarm_rates(*case, runs)] for name, case in cases.items()]
        print(
            markdown_table(
                ["Rows", "No blocks", "Blocks", "`ece_pvalue`, blocks", "Wild bootstrap"], rows
            ),
            "\n",
            flush=True,
        )
    print(f"### Coverage of the 95% intervals of `compare_forecasts`, in {runs:,} runs\n")
    header = ["Rows", "Brier, × 1.5", "Brier, + 0.5", "Log loss, × 1.5", "Log loss, + 0.5"]
    print(
        markdown_table(header, [[name, *coverage(*case, runs)] for name, case in COMPARED.items()])
    )
