"""The columns of the score and bin tables, for all groups at once."""

import numpy as np

from stemflow_ext.metrics._bins import RATE_FLOOR, ece_terms, relative_ece_terms
from stemflow_ext.metrics._edges import assign_bins, uniform_edges
from stemflow_ext.metrics._scores import log_losses, squared_errors
from stemflow_ext.metrics._simulation import mean_calibrated_gap
from stemflow_ext.metrics._wilson import wilson_interval

from .sorted_rows import SortedGroups, run_sums

Columns = dict[str, np.ndarray]


class GroupBins:
    """The non-empty bins of every group: between given edges, or that many quantile bins."""

    def __init__(self, rows: SortedGroups, edges: np.ndarray | int) -> None:
        if isinstance(edges, int):
            bounds = rows.quantile_runs(edges)
            self.group = rows.group[bounds[:-1]]
            self.number = np.arange(len(self.group)) - self.group.searchsorted(self.group)
        else:
            bins = assign_bins(rows.p, edges)
            bounds = rows.runs(bins)
            self.group, self.number = rows.group[bounds[:-1]], bins[bounds[:-1]]
        self._rows, self._bounds = rows, bounds
        mass = squares = np.diff(bounds)
        if rows.weight is not None:
            mass, squares = run_sums(rows.weight, bounds), run_sums(rows.weight**2, bounds)
        events, forecast = (run_sums(rows.weighted(each), bounds) for each in (rows.y, rows.p))
        self.observed, self.predicted, self.gaps = events / mass, forecast / mass, forecast - events
        self.weight, self.effective_n = mass / rows.totals[self.group], mass**2 / squares

    def total(self, terms: np.ndarray) -> np.ndarray:
        """Each group's sum of a term per bin; NaN for an empty group."""
        sizes = self._rows.sizes
        return np.where(sizes > 0, np.bincount(self.group, terms, len(sizes)), np.nan)

    def ece_pp(self, gaps: np.ndarray) -> np.ndarray:
        """ECE in percentage points, from each bin's summed ``p - y``."""
        return 100 * self.total(ece_terms(gaps, self._rows.totals[self.group]))

    def calibrated_gaps(self) -> np.ndarray:
        """The mean gaps of calibrated forecasts."""
        variances = run_sums(self._rows.variance, self._bounds)
        return mean_calibrated_gap(np.rint(self.effective_n), self.predicted, variances)

    def relative_ece(self, floor: float = RATE_FLOOR) -> np.ndarray:
        terms = relative_ece_terms(self.predicted, self.observed, self.weight, floor)
        return np.exp(self.total(terms))

    def columns(self, strategy: str) -> Columns:
        """The columns of the table of bins."""
        rows, bounds = self._rows, self._bounds
        with np.errstate(divide="ignore"):
            log_absence = run_sums(np.log1p(-rows.p), bounds)
        low, high = wilson_interval(self.observed * self.effective_n, self.effective_n)
        term = relative_ece_terms(self.predicted, self.observed, self.weight)
        return {
            "strategy": np.full(len(term), strategy, dtype=object),
            "bin": self.number,
            "n": np.diff(bounds),
            "detections": run_sums(rows.y, bounds).astype(int),
            "observed": self.observed,
            "predicted": self.predicted,
            "weight": self.weight,
            "expected_detections": run_sums(rows.p, bounds),
            "probability_no_detections_independent": np.exp(log_absence),
            "observed_wilson_low": low,
            "observed_wilson_high": high,
            "weighted_abs_log_ratio": term * np.nan if strategy == "common" else term,
        }


def bin_columns(binnings: dict[str, GroupBins]) -> tuple[np.ndarray, Columns]:
    """Each bin's group and columns, in order of group, strategy and bin."""
    parts = [bins.columns(strategy) for strategy, bins in binnings.items()]
    group = np.concatenate([bins.group for bins in binnings.values()])
    order = group.argsort(kind="stable")
    columns = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    return group[order], columns


def score_columns(rows: SortedGroups, n_bins: int) -> tuple[Columns, dict[str, GroupBins]]:
    """Every score of every group, and the bins behind them."""

    def mean(values: np.ndarray) -> np.ndarray:
        return _ratio(run_sums(rows.weighted(values), rows.bounds), rows.totals)

    uniform, quantile = GroupBins(rows, uniform_edges(n_bins)), GroupBins(rows, n_bins)
    n, events = rows.sizes, run_sums(rows.y, rows.bounds).astype(int)
    observed, predicted = mean(rows.y), mean(rows.p)
    auc, average_precision = _ranking_scores(rows)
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
        "uniform_zero_event_mass": uniform.total(uniform.weight * (uniform.observed == 0)),
        "quantile_zero_event_mass": quantile.total(quantile.weight * (quantile.observed == 0)),
    }
    return columns, {"uniform": uniform, "quantile": quantile}


def _ranking_scores(rows: SortedGroups) -> tuple[np.ndarray, np.ndarray]:
    """AUC and average precision, from the runs of equal forecasts that hold an event."""
    # The weight of the events, and of the other rows, before each position.
    events, others = (np.append(0, rows.weighted(each).cumsum()) for each in (rows.y, ~rows.y))
    hit = np.flatnonzero(np.diff(events[rows.ties]) > 0)
    start, stop = rows.ties[hit], rows.ties[hit + 1]
    group, found = rows.group[start], events[stop] - events[start]
    first, end = rows.bounds[group], rows.bounds[group + 1]
    outranked = (others[start] + others[stop]) / 2 - others[first]  # A tie counts half.
    events_above, others_above = events[end] - events[start], others[end] - others[start]
    precision = events_above / (events_above + others_above)
    all_events, all_others = np.diff(events[rows.bounds]), np.diff(others[rows.bounds])
    pairs, area = (np.bincount(group, found * x, len(all_events)) for x in (outranked, precision))
    return _ratio(pairs, all_events * all_others), _ratio(area, all_events)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)
