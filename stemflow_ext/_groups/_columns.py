"""The columns of the score and bin tables, for all groups at once."""

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from stemflow_ext.metrics._bins import abs_log_ratio
from stemflow_ext.metrics._edges import assign_bins, uniform_edges
from stemflow_ext.metrics._scores import log_losses, squared_errors
from stemflow_ext.metrics._wilson import wilson_bounds

from ._sorted import SortedGroups, run_sums

FLOOR, SECOND_FLOOR = 1e-6, 1e-8
_LOG_LOSS_CLIP = 1e-12
_WILSON_Z = 1.96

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
        self.observed, self.predicted = self.detections / self.n, self.expected / self.n
        self.weight = self.n / rows.sizes[self.group]
        self._sizes = rows.sizes

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each group's mean over its rows of a value per bin; NaN for an empty group."""
        sums = np.bincount(self.group, values * self.weight, len(self._sizes))
        return np.where(self._sizes > 0, sums, np.nan)

    def ece_pp(self) -> np.ndarray:
        """Expected calibration error in percentage points."""
        return 100 * self.mean(np.abs(self.predicted - self.observed))

    def relative_ece(self, floor: float) -> np.ndarray:
        """The typical factor between forecast and outcome."""
        return np.exp(self.mean(abs_log_ratio(self.predicted, self.observed, floor)))

    def chance_ece_pp(self, variances: np.ndarray) -> np.ndarray:
        """The mean ECE of honest forecasts, given each row's ``p * (1 - p)``.

        A bin's mean gap is de Moivre's for a binomial count, narrowed to the bin's true variance.
        """
        n, rate = self.n, self.predicted
        m = np.minimum(np.floor(self.expected) + 1, n)
        ways = gammaln(n + 1) - gammaln(m) - gammaln(n - m + 1)
        gap = 2 * np.exp(ways + xlogy(m, rate) + xlog1py(n - m + 1, -rate))
        binomial_variance = np.maximum(n * rate * (1 - rate), np.finfo(float).tiny)
        narrowing = np.sqrt(np.minimum(run_sums(variances, self.bounds) / binomial_variance, 1))
        return 100 * self.mean(gap * narrowing / n)


def score_columns(
    rows: SortedGroups, n_total: np.ndarray, n_bins: int
) -> tuple[Columns, dict[str, GroupBins]]:
    """Every score of every group, and the bins behind them."""
    uniform, quantile = GroupBins(rows, uniform_edges(n_bins)), GroupBins(rows, n_bins)
    n, events = rows.sizes, np.diff(rows.events_before[rows.bounds])
    observed, predicted = _ratio(events, n), uniform.mean(uniform.predicted)
    auc, average_precision = _ranking_scores(rows, events)
    variances = rows.p * (1 - rows.p)
    columns = {
        "n_total": n_total,
        "n_valid": n,
        "coverage": _ratio(n, n_total),
        "detections": events,
        "non_detections": n - events,
        "observed_rate": observed,
        "predicted_rate": predicted,
        "bias_pp": 100 * (predicted - observed),
        "rate_ratio": _ratio(predicted, observed),
        "Brier": _ratio(run_sums(squared_errors(rows.y, rows.p), rows.bounds), n),
        "log_loss": _ratio(run_sums(log_losses(rows.y, rows.p, _LOG_LOSS_CLIP), rows.bounds), n),
        "AUC": auc,
        "average_precision": average_precision,
        "ECE_pp": uniform.ece_pp(),
        "quantile_ECE_pp": quantile.ece_pp(),
        "chance_ECE_pp": uniform.chance_ece_pp(variances),
        "chance_quantile_ECE_pp": quantile.chance_ece_pp(variances),
        "ECE_relative": uniform.relative_ece(FLOOR),
        "quantile_ECE_relative": quantile.relative_ece(FLOOR),
        "quantile_relative_floor_1e8": quantile.relative_ece(SECOND_FLOOR),
        "uniform_zero_event_mass": uniform.mean(uniform.detections == 0),
        "quantile_zero_event_mass": quantile.mean(quantile.detections == 0),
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
    low, high = wilson_bounds(bins.detections, bins.n, _WILSON_Z)
    term = bins.weight * abs_log_ratio(bins.predicted, bins.observed, FLOOR)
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


def _ranking_scores(rows: SortedGroups, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """AUC and average precision, from the runs of equal forecasts that hold an event."""
    ties = rows.runs(rows.p)
    before = rows.events_before[ties]
    hit = np.flatnonzero(before[1:] != before[:-1])
    start, stop, found = ties[hit], ties[hit + 1], before[hit + 1] - before[hit]
    group = rows.group_at(start)
    first, end = rows.bounds[group], rows.bounds[group + 1]
    rank_sums = np.bincount(group, found * ((start + stop + 1) / 2 - first), len(events))
    auc = _ratio(rank_sums - events * (events + 1) / 2, events * (rows.sizes - events))
    precision = (rows.events_before[end] - before[hit]) / (end - start)
    return auc, _ratio(np.bincount(group, found * precision, len(events)), events)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)
