"""How often `calcourse score`, with no options, finds fault with simulated forecast files.

Arguments: the number of files of each kind, then words that pick kinds by name.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from timing import markdown_table

# isort: split
import numpy as np
import pandas as pd
from dependent_rows import Generator, days, distorted, outcomes, persistent, races
from scipy.special import expit, logit, ndtr, ndtri
from typer.testing import CliRunner

from course.cli import app
from stemflow_ext.metrics import calibration_test

Draw = Callable[[Generator], pd.DataFrame]
drifting = partial(races, news=0.5)


def dated(rows: pd.DataFrame, day: np.ndarray | None = None) -> pd.DataFrame:
    day = np.arange(len(rows)) if day is None else day
    return rows.assign(date=np.datetime64("2020-01-01") + day)


def shuffled(rng: Generator, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(frac=1, random_state=rng)


def tenths(rng: Generator) -> pd.DataFrame:
    p = rng.integers(11, size=1600) / 10
    return pd.DataFrame({"y": rng.binomial(1, p), "p": p})


def with_results(rng: Generator) -> pd.DataFrame:
    """Independent matches, with columns that tell the outcome or bear on it."""
    rows = days(rng)
    margin = (2 * rows["y"] - 1) * rng.geometric(0.15, len(rows))
    loser = rng.poisson(1, len(rows))
    return dated(rows, np.arange(len(rows)) // 8).assign(
        margin=margin,
        result=np.where(rows["y"], "W", "L"),
        score=[
            f"{g + max(m, 0)}-{g - min(m, 0)}" for g, m in zip(loser, margin // 5 | 1, strict=True)
        ],
        shots=rng.poisson(10 + 3 * rows["y"]),
        team=rng.integers(30, size=len(rows)).astype(str).astype(object) + " FC",
    )


def staggered(rng: Generator) -> pd.DataFrame:
    """Markets that open on different days, with prices in whole cents."""
    rows = drifting(rng, n_races=60)
    return rows[rows["day"] >= rng.integers(58, size=60)[rows["race"]]].round(2)


def both_sides(rows: pd.DataFrame) -> pd.DataFrame:
    other = rows.assign(y=1 - rows["y"], p=1 - rows["p"], side="away")
    return pd.concat([rows.assign(side="home"), other]).sort_index(kind="stable")


def horses(rng: Generator) -> pd.DataFrame:
    p = rng.dirichlet(np.ones(8), 250)
    winner = (rng.random((250, 1)) > p.cumsum(axis=1)).sum(axis=1)
    won = np.eye(8, dtype=int)[winner]
    return pd.DataFrame({"y": won.ravel(), "p": p.ravel(), "race": np.arange(250).repeat(8)})


def crowd(rng: Generator) -> pd.DataFrame:
    """Many people answer each question, each from a private signal."""
    question = np.arange(50).repeat(rng.integers(10, 80, 50))
    prior = rng.beta(2, 2, 50)
    y = (rng.random(50) < prior)[question]
    p = expit(logit(prior[question]) + 0.8 * rng.normal(0.8 * (y - 0.5)))
    rows = pd.DataFrame({"y": y * 1, "p": p, "question": question})
    return shuffled(rng, rows.assign(person=rng.integers(100, size=len(y))))


def playoffs(rng: Generator) -> pd.DataFrame:
    """Thirty teams in each of four seasons, forecast 25 times a season."""
    rows = drifting(rng, n_races=120, n_days=25)
    season, team = np.divmod(rows.pop("race"), 30)
    day = 365 * season + 7 * rows.pop("day")
    return dated(rows, day.to_numpy()).assign(season=2020 + season, team=team.astype(str) + " FC")


def lead_times(rng: Generator) -> pd.DataFrame:
    """Each day of an autocorrelated year is forecast five times, ever more sharply."""
    known, noise = persistent(rng, 0.7, 5, 365), persistent(rng, 0.7, 365)
    lead = 0.4 * known.cumsum(axis=0)
    p = ndtr(lead / np.sqrt(1 + 0.16 * np.arange(4, -1, -1))[:, None])
    rows = pd.DataFrame({"y": np.tile(lead[-1] + noise > 0, 5) * 1, "p": p.ravel()})
    return dated(rows, np.tile(np.arange(365), 5))


def stations(rng: Generator, memory: float, shared: float) -> pd.DataFrame:
    """Twenty stations for 200 days. The noise is partly the day's, and partly the station's."""
    weather = shared**0.5 * persistent(rng, memory, 2, 1, 200)
    local = (1 - shared) ** 0.5 * persistent(rng, memory, 2, 20, 200)
    rows = outcomes(*(weather + local))
    station, day = np.indices((20, 200)).reshape(2, -1)
    return dated(rows, day).assign(station=[f"S{number}" for number in station])


def overlapping(rng: Generator) -> pd.DataFrame:
    """Will the price be higher in 20 days? Asked daily."""
    noise = np.convolve(rng.normal(size=2019), np.full(20, 20**-0.5), "valid")
    return outcomes(0.4 * persistent(rng, 0.9, 2000), noise)


def two_speeds(rng: Generator) -> pd.DataFrame:
    """A tenth of the noise drifts over months."""
    noise = 0.1**0.5 * persistent(rng, 0.99, 3000) + 0.9**0.5 * persistent(rng, 0.3, 3000)
    return outcomes(rng.normal(size=3000), noise)


def regimes(rng: Generator) -> pd.DataFrame:
    """The noise stays the same in regimes whose lengths have a heavy tail."""
    lengths = np.ceil(3 * rng.pareto(1.5, 2000)).astype(int)
    return outcomes(persistent(rng, 0.8, 2000), ndtri(rng.random(2000)).repeat(lengths)[:2000])


def regions(rng: Generator) -> pd.DataFrame:
    region = rng.integers(8, size=4000)
    return distorted(days(rng, n=4000), shift=1.2 * (region < 3)).assign(region=region)


INDEPENDENT: dict[str, Draw] = {
    "Independent rows": days,
    "Independent, sorted by forecast": lambda rng: tenths(rng).sort_values(["p", "y"]),
    "Independent, sorted by outcome": lambda rng: days(rng).sort_values("y"),
    "Independent, with dates, teams and results": with_results,
    "Independent, sorted by team and outcome": lambda rng: with_results(rng).sort_values(
        ["team", "y"]
    ),
}
DEPENDENT: dict[str, Draw] = {
    "36 races quoted daily": races,
    "Races with drifting forecasts": drifting,
    "Drifting races, sorted by outcome": lambda rng: drifting(rng).sort_values("y"),
    "12 lopsided races": partial(races, n_races=12, shape=0.2),
    "Races that open on different days": staggered,
    "Races with a row for each side": lambda rng: both_sides(drifting(rng)),
    "Playoffs, by season and team": playoffs,
    "A crowd answers 50 questions": crowd,
    "Matches with a row for each side": lambda rng: both_sides(
        days(rng, n=800).reset_index(names="match")
    ),
    "Fields of eight with one winner": horses,
    "Days, autocorrelation 0.3": partial(days, memory=0.3),
    "Days, autocorrelation 0.8": partial(days, memory=0.8),
    "Days, autocorrelation 0.95": partial(days, memory=0.95),
    "One year, autocorrelation 0.6": partial(days, memory=0.6, n=365),
    "90 days, autocorrelation 0.6": partial(days, memory=0.6, n=90),
    "Autocorrelation, 3% events": partial(days, memory=0.8, shift=-4),
    "Autocorrelation with dates, sorted by forecast": lambda rng: dated(days(rng, 0.8)).sort_values(
        "p"
    ),
    "Regimes of heavy-tailed length": regimes,
    "Autocorrelation with slow drift": two_speeds,
    "Autocorrelated days at five lead times": lead_times,
    "Overlapping 20-day horizons": overlapping,
    "Stations with their own autocorrelation": partial(stations, memory=0.8, shared=0),
    "Stations under one weather": partial(stations, memory=0.7, shared=0.5),
    "Stations that share each day's noise": partial(stations, memory=0, shared=0.4),
}
FAULTS = {
    "log odds × 1.3": {"slope": 1.3},
    "log odds + 0.15": {"shift": 0.15},
}


def score(rows: pd.DataFrame, folder: str, *options: str) -> dict:
    path = Path(folder, "forecasts.csv")
    rows.to_csv(path, index=False, float_format="%.6g")
    arguments = ["score", str(path), "--outcome", "y", "--forecast", "p", "--json", *options]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


def rates(name: str, draw: Draw, runs: int, **fault: float) -> list[str]:
    """The shares of files found at fault if rows count as independent, and by the command."""
    rng, counts = np.random.default_rng(list(name.encode())), np.zeros(3)
    # The repair takes most of the time, and has no part in the test.
    no_repair = patch("course.scoring.score.try_recalibration", return_value=None)
    with tempfile.TemporaryDirectory() as folder, no_repair:
        for _ in range(runs):
            rows = distorted(draw(rng), **fault) if fault else draw(rng)
            result = score(rows, folder)["p"]
            counts += [
                calibration_test(rows["y"], rows["p"], n_draws=199).pvalue <= 0.05,
                result["fault"] is not None,
                result["dependence"]["kind"] != "none",
            ]
    return [f"{share:.1%}" for share in counts / runs]


def false_claims(draw: Draw, runs: int) -> list[str]:
    """The shares of files with a group at fault, a repair that gains, and a better twin."""
    rng, counts = np.random.default_rng(0), np.zeros(3)
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(runs):
            rows = draw(rng)
            rows["group"] = rows.get("race", rng.integers(6, size=len(rows))) % 6
            calibrated = score(rows, folder, "--by", "group")["p"]
            # As often too high as too low, where the other is the reverse: they are equally good.
            error = 0.3 * rng.choice([-1, 1], 10_000)[rows.get("race", np.arange(len(rows)))]
            twins = distorted(rows, shift=error).assign(q=distorted(rows, shift=-error)["p"])
            counts += [
                any(group["fault"] for group in calibrated["groups"].values()),
                "would lower" in calibrated["repair"]["sentence"],
                "is better than" in json.dumps(score(twins, folder, "--forecast", "q")),
            ]
    return [f"{share:.1%}" for share in counts / runs]


if __name__ == "__main__":
    runs, words = int(sys.argv[1]) if sys.argv[1:] else 500, sys.argv[2:] or [""]
    header = ["File", "Rows taken as independent", "`calcourse score`", "Dependence reported"]
    calibrated = [(name, draw, {}) for name, draw in (INDEPENDENT | DEPENDENT).items()]
    miscalibrated = [
        (f"{name}: {title}", draw, fault)
        for name, draw in INDEPENDENT.items()
        for title, fault in FAULTS.items()
    ]
    miscalibrated += [
        (f"{name}: log odds × 2", draw, {"slope": 2})
        for name, draw in {
            "Days, autocorrelation 0.8": DEPENDENT["Days, autocorrelation 0.8"],
            "300 races quoted ten times": partial(drifting, n_races=300, n_days=10),
        }.items()
    ]
    miscalibrated.append(("Three of eight regions too high", regions, {}))
    for title, cases in (("Calibrated", calibrated), ("Miscalibrated", miscalibrated)):
        print(f"### {title} forecasts found at fault, in {runs:,} files of each kind\n")
        picked = (case for case in cases if any(word in case[0] for word in words))
        table = ([name, *rates(name, draw, runs, **fault)] for name, draw, fault in picked)
        print(markdown_table(header, table), "\n", flush=True)
    print(f"### Other false claims, in {runs:,} files of each kind\n")
    kinds = {
        "Independent rows": days,
        "Autocorrelation": partial(days, memory=0.8),
        "Races": drifting,
    }
    header = ["File", "A group is at fault", "A repair gains", "One of two equals is better"]
    print(
        markdown_table(header, ([name, *false_claims(draw, runs)] for name, draw in kinds.items()))
    )
