"""The coverage of the audit's intervals, and what it costs. Parts: coverage, cost."""

from timing import command_seconds, duration, markdown_table  # isort: skip

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit, xlogy

from course.audit import AuditSettings
from course.audit.compare import HeldOutForecasts
from course.audit.design import choose_hold_out
from course.audit.survey import Survey
from course.data import simulate_checklists
from stemflow_ext.calibration import BetaCalibrator

REPEATS = 300
YEARS = (2, 3, 4, 6, 8, 12, 18, 25, 40)
PAIRS = [("global", "raw"), ("local", "global")]
# The rows in a year, the spread of the years' shifts in log odds, and the mean log odds.
KINDS = {
    "Years differ": (3000, 0.3, -0.5),
    "Years differ greatly": (400, 0.8, -0.5),
    "Rare events": (2000, 0.3, -4.0),
}


def simulate(
    years: np.ndarray, effects: np.ndarray, base: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Each year has its own rate and its own tilt from west to east, beside a lasting pattern."""
    rows = pd.DataFrame(rng.uniform(0, [30, 30, 365], (len(years), 3)))
    rows.columns, east = ["longitude", "latitude", "DOY"], rows[0] / 15 - 1
    clue, (shift, tilt) = rng.normal(base, 1, len(years)), effects[years].T
    lasting = 0.4 * np.sin(rows["longitude"] / 4) * np.sin(rows["latitude"] / 4)
    return rows.assign(truth=expit(clue + lasting + shift + tilt * east), raw=expit(1.5 * clue))


def fit_forecasts(rows: pd.DataFrame, y: np.ndarray) -> Callable[[pd.DataFrame], dict]:
    """Quick stand-ins for the models: overconfident, mapped globally, and shifted in each cell."""

    def cell(rows: pd.DataFrame) -> np.ndarray:
        return (rows["longitude"] // 6 * 5 + rows["latitude"] // 6).to_numpy(int)

    overall = BetaCalibrator(ridge=1, eps=1e-10).fit(rows["raw"], y)
    p = overall.predict(rows["raw"])
    shift = np.bincount(cell(rows), y - p, 25) / (np.bincount(cell(rows), p * (1 - p), 25) + 5)

    def forecast(new: pd.DataFrame) -> dict:
        p = overall.predict(new["raw"])
        local = expit(logit(p) + shift[cell(new)])
        return {"raw": new["raw"].to_numpy(), "global": p, "local": local}

    return forecast


def expected_score(metric: str, truth: np.ndarray, p: np.ndarray) -> float:
    if metric == "Brier":
        return float(np.mean((p - truth) ** 2 + truth * (1 - truth)))
    return float(-np.mean(xlogy(truth, p) + xlogy(1 - truth, 1 - p)))


def intervals_that_hold(
    n_years: int, kind: str, future: pd.DataFrame, rng: np.random.Generator
) -> list[bool]:
    """One table, through the command's default hold-out and its intervals."""
    per_year, spread, base = KINDS[kind]
    sizes = min(per_year, 24_000 // n_years) * rng.uniform(0.5, 1.5, n_years)
    years, effects = (
        np.arange(n_years).repeat(sizes.astype(int)),
        rng.normal(0, spread, (n_years, 2)),
    )
    rows = simulate(years, effects, base, rng)
    y = (rng.random(len(rows)) < rows["truth"]).to_numpy(int)
    try:
        held = choose_hold_out(Survey("simulated", rows, y, years, "y", [], []), AuditSettings())
    except ValueError:  # Too few events: the command prints no interval.
        return intervals_that_hold(n_years, kind, future, rng)
    test = held.is_test
    forecast = fit_forecasts(rows[~test], y[~test])
    contest = HeldOutForecasts(y[test], held.test_units, forecast(rows[test]))
    if not held.years:  # The intervals say that they are for the table's own years.
        future = simulate(rng.choice(years, len(future)), effects, base, rng)
    truth, p, holds = future["truth"].to_numpy(), forecast(future), []
    for model, reference in PAIRS:
        for metric in ("log_loss", "Brier"):
            a, b = (expected_score(metric, truth, p[name]) for name in (model, reference))
            found = contest.compare(model, reference, metric)
            holds.append(found.low <= a - b <= found.high)
            if metric == "log_loss":
                holds.append(found.shares[1] <= a / b - 1 <= found.shares[2])
    return holds


def coverage() -> None:
    rng, lines = np.random.default_rng(0), []
    for kind, (_, spread, base) in KINDS.items():
        future = simulate(np.arange(40_000), rng.normal(0, spread, (40_000, 2)), base, rng)
        runs = ([intervals_that_hold(n, kind, future, rng) for _ in range(REPEATS)] for n in YEARS)
        held = [np.mean(run, axis=0) for run in runs]
        print(kind, np.round(held, 2), sep="\n", file=sys.stderr, flush=True)
        lines.append([kind, *(f"{shares.min():.0%}" for shares in held)])
    print(f"### The lowest coverage of six 95% intervals, in {REPEATS} simulations each\n")
    print(markdown_table(["Years in the table", *map(str, YEARS)], lines), "\n", flush=True)


def cost() -> None:
    """CPU time, start-up included, on 5,000 simulated checklists with three columns of text."""
    rng, table = np.random.default_rng(0), simulate_checklists(5000)
    for name, levels in (("habitat", "abcd"), ("protocol", "ab"), ("weather", "abc")):
        table[name] = rng.choice(list(levels), len(table))
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        table.drop(columns="true_probability").to_csv(Path(folder, "table.csv"), index=False)
        command = [Path(sys.executable).with_name("calcourse"), "audit", "table.csv"]
        for options in ("--jobs 1", "--jobs 1 --members 4 --model all"):
            argv = [*command, "--out", "out", *options.split()]
            lines.append([f"`{options}`", duration(command_seconds(argv, repeats=1, cwd=folder))])
    print(f"### The cost of an audit\n\n{markdown_table(['Options', 'CPU time'], lines)}\n")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["coverage", "cost"]:
        {"coverage": coverage, "cost": cost}[part]()
