"""The power and the false alarms of `calibration_test`, beside four other tests.

An argument sets the number of runs. power.md gives the method and the results.
"""

import sys
from collections.abc import Callable

from timing import markdown_table

# isort: split
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, rel_entr, xlogy
from scipy.stats import chi2

from stemflow_ext.metrics import calibration_test

RNG = np.random.default_rng(1)
TESTS = ["`pvalue`", "0.2.0 (ECE)", "Hosmer-Lemeshow", "Spiegelhalter", "Likelihood ratio"]
# Twice the Kullback-Leibler divergence of a sized fault. A test that knew it has about 98% power.
DIVERGENCE = 16

Case = tuple[np.ndarray, np.ndarray]  # Forecasts, and the true probabilities.
Fault = Callable[[np.ndarray, float], np.ndarray]


def normal(mean: float, deviation: float, n: int) -> np.ndarray:
    return expit(RNG.normal(mean, deviation, n))


def fixed(p: np.ndarray, truth: Callable[[np.ndarray], np.ndarray]) -> Case:
    return p, truth(p)


def sized(p: np.ndarray, fault: Fault) -> Case:
    """The fault at the size at which it has the standard divergence from the forecasts."""

    def surplus(size: float) -> float:
        q = fault(p, size).clip(0, 1)
        return 2 * (rel_entr(q, p) + rel_entr(1 - q, 1 - p)).sum() - DIVERGENCE

    return p, fault(p, brentq(surplus, 0, 3)).clip(0, 1)


def in_logit(shape: Callable[[np.ndarray], np.ndarray]) -> Fault:
    return lambda p, size: expit(logit(p) + size * shape(p))


def steeper(p: np.ndarray) -> np.ndarray:
    q = expit(1.3 * logit(p))
    return q * p.mean() / q.mean()


def design_faults() -> dict[str, Case]:
    """The faults on which five of the test's six parts were chosen."""
    return {
        "Logit shifted by 0.2": fixed(normal(0, 1.2, 1000), lambda p: expit(logit(p) + 0.2)),
        "Slope 0.8": fixed(normal(0, 1.2, 1000), lambda p: expit(0.8 * logit(p))),
        "Forecasts near 0 and 1 fail 2% of the time": fixed(
            RNG.beta(0.3, 0.3, 1000).clip(1e-4, 1 - 1e-4), lambda p: 0.02 + 0.96 * p
        ),
        "Rare events, slope 1.3": fixed(normal(-5, 1, 20_000), steeper),
        "Rare events, 20% too few": fixed(normal(-5, 1, 20_000), lambda p: 0.8 * p),
        "A wave along the diagonal": fixed(
            RNG.random(1000), lambda p: p + 0.05 * np.sin(4 * np.pi * p)
        ),
        "Underconfident": sized(normal(0, 0.6, 500), in_logit(logit)),
        "The top tenth is too high": sized(
            normal(-1, 1.2, 2000), in_logit(lambda p: -1.0 * (p > np.quantile(p, 0.9)))
        ),
        "Curvature": sized(normal(0, 1.2, 1000), in_logit(lambda p: logit(p) ** 2 / 1.44 - 1)),
        "A bump near 0.4": sized(
            RNG.random(2000), in_logit(lambda p: np.exp(-(((p - 0.4) / 0.08) ** 2)))
        ),
        "A background risk is missed": sized(normal(-3, 1.5, 5000), lambda p, t: p + t * (1 - p)),
        "An overconfident top label": sized(
            normal(3, 1.5, 500), lambda p, t: expit(logit(p) / (1 + t))
        ),
    }


def revision_faults() -> dict[str, Case]:
    """The faults that showed the need for the sixth part, which finds ragged curves."""
    tenths, leaves = RNG.integers(1, 10, 600) / 10, RNG.beta(2, 4, 30)
    leaf, errors = RNG.integers(30, size=3000), RNG.normal(size=30)
    return {
        "A jump at 0.5": sized(normal(0, 1, 1500), in_logit(lambda p: np.sign(p - 0.5))),
        "Only forecasts above 0.7 are too high": sized(
            RNG.random(800), in_logit(lambda p: -1.0 * (p > 0.7))
        ),
        "The truth levels off": sized(
            normal(-0.5, 1.3, 1200), lambda p, t: np.minimum(p, 1 - t / 3.1)
        ),
        "Some events go unrecorded": sized(RNG.beta(2, 2, 700), lambda p, t: p * (1 - t / 9)),
        "Power-law distortion": sized(RNG.beta(1, 3, 400), lambda p, t: p ** (1 + t)),
        "Tenths, of which 0.5 means less": sized(tenths, in_logit(lambda p: -1.0 * (p == 0.5))),
        "A tree with 30 noisy leaves": sized(leaves[leaf], in_logit(lambda p: errors[leaf])),
        "Four waves": sized(RNG.random(3000), in_logit(lambda p: np.sin(8 * np.pi * p))),
        "No skill, in a narrow range": sized(
            normal(0.15, 0.15, 1600), in_logit(lambda p: 0.15 - logit(p))
        ),
        "Rare events, the lower half too low": sized(
            normal(-5, 1.2, 30_000), in_logit(lambda p: 1.0 * (p < np.median(p)))
        ),
        "Rare events, the top 1% too high": sized(
            normal(-4.5, 1.5, 10_000), in_logit(lambda p: -1.0 * (p > np.quantile(p, 0.99)))
        ),
        "80 rows, shifted and overconfident": sized(
            normal(0, 1.5, 80), in_logit(lambda p: -0.5 - logit(p) / 2)
        ),
    }


def unseen_faults() -> dict[str, Case]:
    """Faults that were written after the test was final."""
    votes, fives = RNG.binomial(15, RNG.beta(2, 3, 1500)), RNG.integers(1, 20, 400) / 20
    return {
        "A probit link read as a logit": sized(
            normal(0, 2, 3000), lambda p, t: p + t * (ndtr(logit(p) / 1.5) - p)
        ),
        "Labels flipped at random": sized(normal(-1, 2, 800), lambda p, t: p + t * (1 - 2 * p) / 6),
        "Class weights left in": sized(normal(-2, 1, 600), in_logit(lambda p: -np.ones(len(p)))),
        "Long shots overpriced": sized(
            RNG.beta(1, 6, 4000), in_logit(lambda p: -np.exp(-p / 0.05))
        ),
        "Votes of 15 neighbours": sized((votes + 0.5) / 16, lambda p, t: p + t * (0.4 - p) / 3),
        "Fives, with 0.95 overstated": sized(fives, in_logit(lambda p: -1.0 * (p > 0.92))),
        "The middle third is too low": sized(
            RNG.random(1500), in_logit(lambda p: 1.0 * (abs(p - 0.5) < 1 / 6))
        ),
        "Flat between 0.3 and 0.7": sized(
            RNG.random(2500), lambda p, t: p + t * (0.5 - p) * (abs(p - 0.5) < 0.2)
        ),
        "A cubic in the logit": sized(normal(0, 1, 2000), in_logit(lambda p: logit(p) ** 3 / 10)),
        "Rare events, overconfident": sized(
            normal(-6, 1.5, 25_000), in_logit(lambda p: -(logit(p) + 4) / 2)
        ),
        "Rare events, too many": sized(normal(-5, 0.8, 3000), lambda p, t: p * (1 + t)),
        "A wet bias in rain forecasts": sized(
            RNG.beta(0.7, 1.5, 365), in_logit(lambda p: -1.0 * (p < 0.35))
        ),
    }


def calibrated() -> dict[str, Case]:
    forecasts = {
        **{f"Ordinary, {n:,} rows": normal(0, 1.2, n) for n in (10, 30, 100, 1000, 20_000)},
        **{f"1% events, {n:,} rows": normal(-5, 1, n) for n in (30, 100, 300, 1000, 20_000)},
        "U-shaped": RNG.beta(0.2, 0.2, 300).clip(1e-9, 1 - 1e-9),
        "Confident top labels": normal(5, 3, 500),
        "Tenths": RNG.integers(1, 10, 200) / 10,
        "One value, 0.02": np.full(100, 0.02),
        "A narrow range": normal(0.15, 0.15, 1600),
    }
    return {name: (p, p) for name, p in forecasts.items()}


def hosmer_lemeshow(y: np.ndarray, p: np.ndarray) -> float:
    """Deciles of the forecast, with a degree of freedom each since nothing was fitted."""
    decile = np.unique(np.quantile(p, np.arange(1, 10) / 10).searchsorted(p), return_inverse=True)[
        1
    ]
    n, observed, expected = (np.bincount(decile, each) for each in (None, y, p))
    return chi2.sf(((observed - expected) ** 2 / (expected * (1 - expected / n))).sum(), len(n))


def spiegelhalter(y: np.ndarray, p: np.ndarray) -> float:
    return chi2.sf(((y - p) @ (1 - 2 * p)) ** 2 / ((1 - 2 * p) ** 2 @ (p * (1 - p))), 1)


def likelihood_ratio(y: np.ndarray, p: np.ndarray) -> float:
    """Intercept 0 and slope 1, against a logistic regression on the logit."""
    X, q, theta = np.column_stack([np.ones(len(p)), logit(p)]), p, np.array([0.0, 1.0])
    null = best = xlogy(y, p).sum() + xlogy(1 - y, 1 - p).sum()
    for _ in range(30):
        step = np.linalg.pinv(X.T * (q * (1 - q)) @ X) @ (X.T @ (y - q))
        theta += step / max(1, np.abs(step).max())
        q = expit(X @ theta)
        best = max(best, xlogy(y, q).sum() + xlogy(1 - y, 1 - q).sum())
        if np.abs(step).max() < 1e-3:
            break
    return chi2.sf(2 * (best - null), 2)


def rejections(p: np.ndarray, truth: np.ndarray, runs: int) -> np.ndarray:
    """The share of runs in which each test rejects at the 5% level."""
    rng, counts = np.random.default_rng(0), np.zeros(len(TESTS))
    for _ in range(runs):
        y = (rng.random(len(p)) < truth).astype(float)
        ours = calibration_test(y, p, strategy="uniform", n_draws=399, random_state=rng)
        others = [test(y, p) for test in (hosmer_lemeshow, spiegelhalter, likelihood_ratio)]
        counts += np.array([ours.pvalue, ours.ece_pvalue, *others]) <= 0.05
    return counts / runs


def print_table(title: str, cases: dict[str, Case], runs: int, summary: Callable) -> None:
    rates = [rejections(*case, runs) for case in cases.values()]
    labels = [(name, f"{len(p):,}") for name, (p, _) in cases.items()]
    labels.append((f"**{summary.__name__.capitalize()}**", ""))
    rates.append(summary(rates, axis=0))
    rows = [[*a, *(f"{rate:.1%}" for rate in b)] for a, b in zip(labels, rates, strict=True)]
    print(f"## {title}, in {runs:,} runs\n\n{markdown_table(['', 'Rows', *TESTS], rows)}\n")


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 500
    print_table("Power on the faults used in the design", design_faults(), runs, np.mean)
    print_table("Power on the faults used in its revision", revision_faults(), runs, np.mean)
    print_table("Power on faults that played no part", unseen_faults(), runs, np.mean)
    print_table("False alarms", calibrated(), 3 * runs, np.max)
