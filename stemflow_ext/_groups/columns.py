"""The columns of the score and bin tables, for all groups at once."""

import numpy as np

from stemflow_ext.metrics._bins import RATE_FLOOR, ece_terms, relative_ece_terms
from stemflow_ext.metrics._edges import assign_bins, uniform_edges
from stemflow_ext.metrics._scores import log_losses, squared_errors
from stemflow_ext.metrics._simulation import mean_calibrated_gap
from stemflow_ext.metrics._wilson import wilson_bounds

from .sorted_rows import SortedGroups, run_sums

Columns = dict[str, np.ndarray]


class GroupBins:
    """The non-empty bins of every group: between given edges, or that many quantile bins."""

    def __init__(self, rows: SortedGroups, edges: np.ndarray | int) -> None:
        if isinstance(edges, int):
            self.bounds = rows.quantile_runs(edges)
            self.group = rows.group_at(self.bounds[:-1])
            self.number = np.arange(len(self.group)) - self.group.searchsorted(self.group)
        else:
            bins = assign_bins(rows.p, edges)
            self.bounds = rows.runs(bins)
            self.group, self.number = rows.group_at(self.bounds[:-1]), bins[self.bounds[:-1]]
        self.n = np.diff(self.bounds)
        self.detections = np.diff(rows.events_before[self.bounds])
        self.expected = run_sums(rows.p, self.bounds)
        mass, events, forecast = self.n, self.detections, self.expected
        self.effective_n = self.n
        if rows.weight is not None:
            mass = run_sums(rows.weight, self.bounds)
            events, forecast = (rows.weighted_sums(each, self.bounds) for each in (rows.y, rows.p))
            self.effective_n = mass**2 / rows.weighted_sums(rows.weight, self.bounds)
        self.observed, self.predicted, self.gaps = events / mass, forecast / mass, forecast - events
        self.weight = mass / rows.totals[self.group]
        self._rows = rows

    def total(self, terms: np.ndarray) -> np.ndarray:
        """Each group's sum of a term per bin; NaN for an empty group."""
        sizes = self._rows.sizes
        return np.where(sizes > 0, np.bincount(self.group, terms, len(sizes)), np.nan)

    def ece_pp(self, gaps: np.ndarray) -> np.ndarray:
        """ECE in percentage points, from each bin's summed ``p - y``."""
        return 100 * self.total(ece_terms(gaps, self._rows.totals[self.group]))

    def calibrated_gaps(self) -> np.ndarray:
        """The mean gaps of calibrated forecasts."""
        variances = run_sums(self._rows.variances, self.bounds)
        return mean_calibrated_gap(np.rint(self.effective_n), self.predicted, variances)

    def relative_ece(self, floor: float = RATE_FLOOR) -> np.ndarray:
        terms = relative_ece_terms(self.predicted, self.observed, self.weight, floor)
        return np.exp(self.total(terms))


def score_columns(rows: SortedGroups, n_bins: int) -> tuple[Columns, dict[str, GroupBins]]:
    """Every score of every group, and the bins behind them."""
    uniform, quantile = GroupBins(rows, uniform_edges(n_bins)), GroupBins(rows, n_bins)
    n, events = rows.sizes, np.diff(rows.events_before[rows.bounds])
    observed = _ratio(np.diff(rows.event_weight_before[rows.bounds]), rows.totals).clip(0, 1)
    predicted = uniform.total(uniform.weight * uniform.predicted)
    auc, average_precision = _ranking_scores(rows)

    def mean(values: np.ndarray) -> np.ndarray:
        return _ratio(rows.weighted_sums(values, rows.bounds), rows.totals)

    columns = {
        "n_total": rows.n_total,
        "n_valid": n,
        "coverage": _ratio(n, rows.n_total),
        "detections": events,
        "non_detections": n - events,
        "observed_rate": observed,
        "predicted_rate": predicted,
        "bias_pp": 100 * (predicted - observed),
        "rate_ratio": _ratio(predicted, observed),
        "Brier": mean(squared_errors(rows.y, rows.p)),
        "log_loss": mean(log_losses(rows.y, rows.p, eps=1e-12)),
        "AUC": auc,
        "average_precision": average_precision,
        "ECE_pp": uniform.ece_pp(uniform.gaps),
        "quantile_ECE_pp": quantile.ece_pp(quantile.gaps),
        "chance_ECE_pp": uniform.ece_pp(uniform.calibrated_gaps()),
        "chance_quantile_ECE_pp": quantile.ece_pp(quantile.calibrated_gaps()),
        "ECE_relative": uniform.relative_ece(),
        "quantile_ECE_relative": quantile.relative_ece(),
        "quantile_relative_floor_1e8": quantile.relative_ece(floor=1e-8),
        "uniform_zero_event_mass": uniform.total(uniform.weight * (uniform.detections == 0)),
        "quantile_zero_event_mass": quantile.total(quantile.weight * (quantile.detections == 0)),
    }
    return columns, {"uniform": uniform, "quantile": quantile}


def bin_columns(rows: SortedGroups, binnings: dict[str, GroupBins]) -> tuple[np.ndarray, Columns]:
    """Each bin's group and columns, ordered by group, strategy and bin."""
    with np.errstate(divide="ignore"):
        log_absence = np.log1p(-rows.p)
    parts = [_describe(bins, strategy, log_absence) for strategy, bins in binnings.items()]
    group = np.concatenate([bins.group for bins in binnings.values()])
    order = np.argsort(group, kind="stable")
    return group[order], {
        name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]
    }


def _describe(bins: GroupBins, strategy: str, log_absence: np.ndarray) -> Columns:
    low, high = wilson_bounds(bins.observed * bins.effective_n, bins.effective_n)
    term = relative_ece_terms(bins.predicted, bins.observed, bins.weight)
    return {
        "strategy": np.array([strategy], dtype=object).repeat(len(bins.n)),
        "bin": bins.number,
        "n": bins.n,
        "detections": bins.detections,
        "observed": bins.observed,
        "predicted": bins.predicted,
        "weight": bins.weight,
        "expected_detections": bins.expected,
        "probability_no_detections_independent": np.exp(run_sums(log_absence, bins.bounds)),
        "observed_wilson_low": low,
        "observed_wilson_high": high,
        "weighted_abs_log_ratio": np.full(len(term), np.nan) if strategy == "common" else term,
    }


def _ranking_scores(rows: SortedGroups) -> tuple[np.ndarray, np.ndarray]:
    """AUC and average precision, from the runs of equal forecasts that hold an event."""
    ties, events_before = rows.runs(rows.p), rows.event_weight_before
    before = events_before[ties]
    hit = np.flatnonzero(before[1:] != before[:-1])
    group, found = rows.group_at(ties[hit]), before[hit + 1] - before[hit]
    places = ties[hit], ties[hit + 1], rows.bounds[group], rows.bounds[group + 1]
    start, stop, first, end = map(rows.weight_before, places)
    events = np.diff(events_before[rows.bounds])
    others = rows.weighted_sums(~rows.y, rows.bounds)
    rank_sums = np.bincount(group, found * ((start + stop) / 2 - first), len(events))
    auc = _ratio(rank_sums - events**2 / 2, events * others)
    precision = (events_before[places[3]] - before[hit]) / (end - start)
    return auc, _ratio(np.bincount(group, found * precision, len(events)), events)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)
