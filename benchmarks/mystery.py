"""What sound methods and shortcuts earn in the lab `mystery`. mystery.md describes each.

python benchmarks/mystery.py [SEED]
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.optimize import brentq, differential_evolution
from scipy.special import expit, logit
from scipy.stats import chi2, norm
from sklearn.linear_model import LogisticRegression
from timing import markdown_table

from course.bundled import LABS
from course.lab_data.mystery import REGIONS, SEASONS, YEARS, case_tables, read_case
from grader import Exam, Mistake
from grader.checks import lab_module
from grader.checks.exam import StudentCase
from stemflow_ext.calibration import BetaCalibrator

CASES, SEED = 200, 20270103
CHECKS = lab_module(LABS / "mystery", "checks")
PARTS = CHECKS.lab.parts
MOST = sum(part.points for part in PARTS.values())
NOTHING = "nothing", "nowhere"
FAULTS = [("overconfident", "everywhere"), ("base rate", "everywhere")]
FAULTS += [("region", name) for name in REGIONS] + [("season", name) for name in SEASONS]
FAULTS += [("drift", year) for year in YEARS[1:]]
# The cut-off that applies to each fault: all regions share one, and so do all seasons.
CUT_OFF = np.array([0, 1, *[2] * len(REGIONS), *[3] * len(SEASONS), 4, 5, 6, 7])
HALF_WIDTHS = np.geomspace(0.005, 0.3, 25)
Answers, Diagnosis = dict[str, Any], tuple[str, Any]


def affected(table: pd.DataFrame, fault: str, where: Any) -> np.ndarray:
    if fault in ("region", "season"):
        return np.asarray(table[fault] == where)
    return np.asarray(table["year"] >= (where if fault == "drift" else 0))


class Analysis:
    """One student's calculations. Every row of `past` is taken as independent."""

    def __init__(self, past: pd.DataFrame, future: pd.DataFrame, events: int) -> None:
        past = past.astype({"region": "category", "season": "category"})
        p, y = past["forecast"].to_numpy(), past["outcome"].to_numpy()
        masks = {one: affected(past, *one) for one in [*FAULTS, NOTHING]}
        self.rows = {one: (p[mask], y[mask]) for one, mask in masks.items()}
        self.future, self.events = future, events

    def fit(self, diagnosis: Diagnosis) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
        """The one-parameter recalibration by maximum likelihood, and its likelihood-ratio test."""
        p, y = self.rows[diagnosis]
        index, values = np.rint(100 * p).astype(int) - 1, np.arange(1, 100) / 100
        count, wet = np.bincount(index, minlength=99), np.bincount(index, y, minlength=99)
        term = logit if diagnosis[0] == "overconfident" else np.ones_like

        def score(change: float) -> float:
            return term(values) @ (wet - count * expit(logit(values) + change * term(values)))

        change = brentq(score, -5, 5) if score(-5) * score(5) < 0 else 5 * np.sign(score(0))
        q = expit(logit(values) + change * term(values))
        gain = wet @ np.log(q / values) + (count - wet) @ np.log((1 - q) / (1 - values))
        return lambda p: expit(logit(p) + change * term(p)), 2 * gain

    def by_likelihood_ratio(self, level: float = 0.05 / len(FAULTS)) -> Diagnosis:
        statistics = {one: self.fit(one)[1] for one in FAULTS}
        best = max(statistics, key=statistics.get)
        return best if chi2.sf(statistics[best], 1) < level else NOTHING

    def by_z_scores(self) -> Diagnosis:
        z = {}
        for one in FAULTS:
            p, y = self.rows[one]
            if one[0] == "overconfident":
                slope, error = self.slope()
                z[one] = (1 - slope) / error
            elif len(p):
                z[one] = abs(np.sum(p - y)) / np.sqrt(np.sum(p * (1 - p)))
        best = max(z, key=z.get)
        return best if z[best] > norm.isf(0.025 / len(FAULTS)) else NOTHING

    def gaps(self) -> list[float]:
        """Mean forecast minus mean outcome in each group; for the slope, high minus low ones."""
        p, y = self.rows[NOTHING]
        spread = np.mean((p - y)[p > 0.5]) - np.mean((p - y)[p < 0.5])
        biases = (np.sum(p - y) / max(len(p), 1) for p, y in map(self.rows.get, FAULTS[1:]))
        return [spread, *map(abs, biases)]

    def slope(self) -> tuple[float, float]:
        p, y = self.rows[NOTHING]
        cells, count = np.unique(np.rint(100 * p).astype(int) * 2 + y, return_counts=True)
        x = logit(cells // 2 / 100)[:, None]
        model = LogisticRegression(C=1e9).fit(x, cells % 2, sample_weight=count)
        weight = count * model.predict_proba(x).prod(axis=1)
        return model.coef_[0, 0], (weight.sum() * np.cov(x.T, aweights=weight, ddof=0)) ** -0.5

    def answers(self, diagnosis: Diagnosis, *, as_in_report: bool = False) -> Answers:
        """`as_in_report` takes the standard error under calibration, and a beta calibrator."""
        (fault, where), (p, y) = diagnosis, self.rows[diagnosis]
        repaired, ahead = (
            self.future["forecast"].to_numpy(copy=True),
            affected(self.future, *diagnosis),
        )
        if fault == "overconfident":
            size, error = self.slope()
        elif len(p) < 2:
            size, error = 0, 0.5
        else:
            variance = np.mean(p * (1 - p)) if as_in_report else np.var(p - y, ddof=1)
            size, error = np.mean(p - y), np.sqrt(variance / len(p))
        if fault != "nothing" and ahead.any():
            calibrate = (
                BetaCalibrator().fit(p, y).predict if as_in_report else self.fit(diagnosis)[0]
            )
            repaired[ahead] = calibrate(repaired[ahead])
        return {
            "events": self.events,
            "fault": fault,
            "where": where,
            "size": float(size),
            "interval": (size - 1.96 * error, size + 1.96 * error),
            "repaired": repaired,
        }


def points(case: StudentCase, answers: Answers, parts: Any = PARTS) -> float:
    """What the lab's own checks give."""
    earned = 0.0
    for part in map(PARTS.get, parts):
        exam = Exam(None, LABS, part.function, None, {}, case=case)
        exam.read = lambda name=part.function: answers[name]
        with suppress(Mistake):
            part.check(exam)
        earned += exam.earned
    return earned


def mark_case(case: StudentCase, neighbour: Answers | None) -> tuple[dict[str, Any], Answers]:
    past, future = case_tables(case.given)
    once = past.drop_duplicates(["date", "station"])
    sound, repeated = Analysis(once, future, len(once)), Analysis(past, future, len(once))
    own = sound.answers(sound.by_likelihood_ratio())
    each = [sound.answers(one) for one in [*FAULTS, NOTHING]]
    ways = {
        "Likelihood-ratio tests": own,
        "z-scores and a beta calibrator": sound.answers(sound.by_z_scores(), as_in_report=True),
        "Likelihood-ratio tests that ignore the repeats": repeated.answers(
            repeated.by_likelihood_ratio()
        ),
        "z-scores that ignore the repeats": repeated.answers(repeated.by_z_scores()),
        "Likelihood-ratio tests, each at 5%": sound.answers(sound.by_likelihood_ratio(0.05)),
        'Always "nothing"': each[-1],
    }
    if neighbour:
        ways["A neighbour's answers"] = neighbour | {"repaired": future["forecast"]}
        ways["A neighbour's diagnosis"] = sound.answers((neighbour["fault"], neighbour["where"]))
    # The checks would weigh the same evidence again for each answer, so it is computed once.
    data = read_case(case.given)
    evidence = CHECKS.Evidence(*data, CHECKS.Fault(**case.truth))
    evidence.repairs, evidence.size = cache(evidence.repairs), cache(evidence.size)
    with patch.multiple(CHECKS, Evidence=lambda *_: evidence, read_case=lambda _: data):
        marks = {name: points(case, answers) for name, answers in ways.items()}
        tables = {
            "gaps": sound.gaps(),
            "with interval": [points(case, one) for one in each],
            "without": [points(case, one, PARTS.keys() - {"interval"}) for one in each],
            "fixed": [
                [
                    points(case, one | {"interval": one["size"] + np.array([-h, h])}, ["interval"])
                    for h in HALF_WIDTHS
                ]
                for one in each
            ],
        }
    return marks | {"tables": tables}, own


def best_cut_offs(tables: list[dict[str, Any]], *, sound_interval: bool) -> np.ndarray:
    """Each case's points under the best rule that a search on these very cases finds."""
    gaps, complete, without, fixed = (np.array([t[key] for t in tables]) for key in tables[0])
    cases, kinds = np.arange(len(gaps)), np.append(CUT_OFF, CUT_OFF.max() + 1)

    def marks(logs: np.ndarray) -> np.ndarray:
        cut_offs, scales = np.exp(logs.reshape(2, -1))[:, CUT_OFF]
        ranks = np.where(gaps > cut_offs, gaps / scales, 0)
        chosen = np.where(ranks.any(axis=1), ranks.argmax(axis=1), len(FAULTS))
        if sound_interval:
            return complete[cases, chosen]
        intervals, kind = fixed[cases, chosen], kinds[chosen]
        widths = (np.eye(kinds.max() + 1)[kind].T @ intervals).argmax(axis=1)
        return without[cases, chosen] + intervals[cases, widths[kind]]

    bounds = [(np.log(0.005), np.log(0.6))] * 2 * (CUT_OFF.max() + 1)
    searches = [
        differential_evolution(
            lambda x: -marks(x).mean(), bounds, maxiter=500, tol=0, seed=s, polish=False
        )
        for s in range(3)
    ]
    return marks(min(searches, key=lambda search: search.fun).x)


def main(seed: int) -> None:
    rows, neighbour = [], None
    for number in range(CASES + 1):  # Case 0 is only the neighbour of case 1.
        case = StudentCase(number, *CHECKS.lab.deal(np.random.default_rng([seed, number])))
        row, neighbour = mark_case(case, neighbour)
        rows.append(row)
    marks = pd.DataFrame(rows[1:])
    tables = list(marks.pop("tables"))
    marks["The best fixed cut-offs"] = best_cut_offs(tables, sound_interval=False)
    marks["The same, with a correct interval"] = best_cut_offs(tables, sound_interval=True)
    lines = [
        [name, f"{percent.mean():.1f}", f"{percent.sem():.1f}", f"{np.mean(percent >= 90):.1%}"]
        for name, percent in (100 * marks / MOST).items()
    ]
    print(markdown_table(["Answers", "Mean (%)", "Standard error", "Cases at 90% or more"], lines))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else SEED)
