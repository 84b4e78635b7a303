"""Simulated tables of outcomes `y` and forecasts `p` that are the true probabilities."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr, ndtri

Generator = np.random.Generator


def persistent(rng: Generator, memory: float, *shape: int) -> np.ndarray:
    """Standard normal values whose neighbours along the last axis correlate by `memory`."""
    noise = rng.normal(size=shape)
    noise[..., 0] /= np.sqrt(1 - memory**2)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)


def outcomes(signal: np.ndarray, noise: np.ndarray, shift: float = 0.0) -> pd.DataFrame:
    """Rows whose outcomes are tied together only through their standard normal noise."""
    p = expit(signal.ravel() + shift)
    return pd.DataFrame({"y": (ndtr(noise.ravel()) < p).astype(int), "p": p})


def days(rng: Generator, memory: float = 0.0, n: int = 1600, shift: float = 0.0) -> pd.DataFrame:
    """Forecasts and noise that both persist from day to day."""
    return outcomes(*persistent(rng, memory, 2, n), shift)


def sites(
    rng: Generator, n_sites: int, shift: float = 0.0, share: float = 0.5, uneven: bool = False
) -> pd.DataFrame:
    """About forty visits to each site, which share part of the variance of their noise."""
    visits = np.ceil(rng.lognormal(3.2, 1, n_sites)).astype(int) if uneven else 40
    site = np.arange(n_sites).repeat(visits)
    shared, own = rng.normal(size=(2, n_sites))[:, site], rng.normal(size=(2, len(site)))
    return outcomes(*(share**0.5 * shared + (1 - share) ** 0.5 * own), shift).assign(site=site)


def races(
    rng: Generator, n_races: int = 36, n_days: int = 60, news: float = 0.0, shape: float = 0.6
) -> pd.DataFrame:
    """Each race is quoted on each day. `news` is the share of its noise revealed meanwhile."""
    lead = ndtri(rng.beta(shape, shape, n_races).clip(1e-4, 1 - 1e-4))
    lead = lead + rng.normal(0, (news / n_days) ** 0.5, (n_days, n_races)).cumsum(axis=0)
    unknown = 1 - news * np.arange(1, n_days + 1)[:, None] / n_days
    won = lead[-1] + rng.normal(0, (1 - news) ** 0.5, n_races) > 0
    day, race = np.indices(lead.shape).reshape(2, -1)
    p = ndtr(lead / unknown**0.5).ravel()
    return pd.DataFrame({"y": won[race].astype(int), "p": p, "race": race, "day": day})


def distorted(
    rows: pd.DataFrame, slope: float = 1.0, shift: float | np.ndarray = 0.0
) -> pd.DataFrame:
    """Miscalibrated forecasts, whose log odds are stretched and shifted."""
    return rows.assign(p=expit(slope * logit(rows["p"]) + shift))
