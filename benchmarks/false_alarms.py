"""How often `calibration_test` rejects, at the 5% level, forecasts whose honesty is known."""

from collections.abc import Callable
from functools import partial

from timing import markdown_table

# isort: split
import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtr

from stemflow_ext.metrics import calibration_test

RUNS = 1000
Sample = tuple[np.ndarray, np.ndarray, np.ndarray | int]


def days(
    rng: np.random.Generator, memory: float, block: int, n: int = 1600, shift: float = 0.0
) -> Sample:
    """Forecasts and luck that both persist from day to day. Each forecast is the true chance."""
    noise = rng.normal(size=(2, n + 200))
    signal, luck = lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[:, 200:]
    p = expit(signal + shift)
    return ndtr(luck) < p, p, block


def sites(rng: np.random.Generator, n_sites: int, shift: float = 0.0) -> Sample:
    """Forty visits to each site, which share half the variance of their luck."""
    site = np.arange(n_sites).repeat(40)
    shared, own = rng.normal(size=(2, n_sites))[:, site], rng.normal(size=(2, len(site)))
    signal, luck = (shared + own) / np.sqrt(2)
    p = expit(signal + shift)
    return ndtr(luck) < p, p, site


def overconfident(rng: np.random.Generator) -> Sample:
    """Dishonest forecasts, with log odds 1.5 times the true ones: here an alarm is right."""
    y, p, block = days(rng, memory=0.8, block=40)
    return y, expit(1.5 * np.log(p / (1 - p))), block


CASES: dict[str, Callable[[np.random.Generator], Sample]] = {
    "1,600 independent days, blocks of 40": partial(days, memory=0, block=40),
    "100 independent days, blocks of 5": partial(days, memory=0, block=5, n=100),
    "1,600 independent days, 1% events, blocks of 40": partial(days, memory=0, block=40, shift=-5),
    "1,600 days, autocorrelation 0.8, blocks of 40": partial(days, memory=0.8, block=40),
    "1,600 days, autocorrelation 0.95, blocks of 100": partial(days, memory=0.95, block=100),
    "1,600 days, autocorrelation 0.95, blocks of 10": partial(days, memory=0.95, block=10),
    "50 sites": partial(sites, n_sites=50),
    "10 sites": partial(sites, n_sites=10),
    "50 sites, 7% events": partial(sites, n_sites=50, shift=-3),
    "50 sites, 1% events": partial(sites, n_sites=50, shift=-5),
    "Overconfident, autocorrelation 0.8, blocks of 40 (true alarms)": overconfident,
}


def alarm_rates(draw: Callable[[np.random.Generator], Sample]) -> list[str]:
    """The share of runs with an alarm, without blocks and with them."""
    rng, alarms = np.random.default_rng(0), np.zeros(2)
    for _ in range(RUNS):
        y, p, blocks = draw(rng)
        test = partial(calibration_test, y, p, n_draws=199, random_state=rng)
        alarms += [test().pvalue <= 0.05, test(blocks=blocks).pvalue <= 0.05]
    return [f"{rate:.1%}" for rate in alarms / RUNS]


if __name__ == "__main__":
    print(f"### Alarms of `calibration_test` at the 5% level, in {RUNS:,} runs\n")
    rows = [[name, *alarm_rates(draw)] for name, draw in CASES.items()]
    print(markdown_table(["Rows", "Without blocks", "With blocks"], rows))
