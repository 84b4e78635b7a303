"""The score and bin tables as users get them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import as_vector, check_count
from stemflow_ext.metrics._edges import MAX_BINS, SMALLEST_LOG_EDGE, log_edges, uniform_edges

from .columns import Columns, GroupBins, bin_columns, score_columns
from .membership import Membership, read_groups
from .sorted_rows import Forecasts, SortedGroups

# The "common" and "log" bins of the specification.
COMMON_EDGES = log_edges(1e-8, 65)
_LOG_BINS = 17


def score_groups(
    forecasts: Forecasts,
    membership: Membership,
    n_bins: int,
    common_edges: np.ndarray | None,
    min_events: int,
    min_samples: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and the bins, each led by the groups' labels. No `common_edges` means no bins."""
    labels, groups, positions = membership
    rows = SortedGroups(forecasts, groups, positions, len(labels))
    scores, binnings = score_columns(rows, check_count(n_bins, "n_bins", 1, MAX_BINS))
    rarer = np.minimum(scores["detections"], scores["non_detections"])
    scores["supported"] = rarer >= check_count(min_events, "support_min_events", 0)
    scores["supported"] &= rows.sizes >= check_count(min_samples, "support_min_samples", 0)
    if common_edges is None:
        return labelled(labels, scores), pd.DataFrame()
    group, bins = bin_columns(binnings | {"common": GroupBins(rows, common_edges)})
    return labelled(labels, scores), labelled(labels.take(group), bins)


def calibration_by_group(
    y: ArrayLike,
    p: ArrayLike,
    groups: Any,
    n_bins: int = 8,
    include_bins: bool = True,
    common_bin_edges: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    support_min_events: int = 20,
    support_min_samples: int = 200,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables ``(scores, bins)``: a row per group, and a row per non-empty bin of each group.

    Parameters
    ----------
    y, p : array-like
        Outcomes and forecasts. A row that lacks either counts against ``coverage``.
    groups : array-like, data frame, mapping or list of pairs
        A label per row; label columns; names with their row positions or masks, which may
        overlap; or pairs of (dict of labels, row positions).
    n_bins : int
        The number of uniform bins, and of quantile bins. Times the groups, at most 50 million.
    include_bins : bool
        False leaves ``bins`` empty, which is quicker.
    common_bin_edges : array-like, optional
        Edges from 0 to 1 for the ``common`` strategy; by default 0, then 65 from 1e-8 to 1.
    sample_weight : array-like, optional
        How much each row matters in rates and scores; only the ratios count. Counts stay counts
        of rows, and rows of zero weight belong to no group.
    support_min_events, support_min_samples : int
        What a group needs, of each outcome and of rows, to be flagged ``supported``.

    Returns
    -------
    scores : DataFrame
        The labels (``group``, or the given columns; a missing label is a group too), and:

        - ``n_total``, ``n_valid``, ``coverage``: rows, those with y and p, and their ratio.
        - ``detections``, ``non_detections``, ``observed_rate``, ``predicted_rate``.
        - ``bias_pp``, ``rate_ratio``: predicted minus observed in points, and over observed.
        - ``Brier``, ``log_loss`` (clipped at 1e-12), ``AUC``, ``average_precision``.
        - ``ECE_pp``, ``quantile_ECE_pp``: in points. Prefer the second for rare events.
        - ``chance_ECE_pp``, ``chance_quantile_ECE_pp``: their means for calibrated forecasts of
          independent rows.
        - ``ECE_relative``, ``quantile_ECE_relative``, ``quantile_relative_floor_1e8``: as in
          `relative_calibration_error`. Few events make them huge even for a correct model.
        - ``uniform_zero_event_mass``, ``quantile_zero_event_mass``: the fraction of rows in
          bins without an event.
        - ``supported``. It depends on the outcomes, so comparing only such groups gives a bias.
    bins : DataFrame
        The labels, ``strategy`` (uniform, quantile or common), ``bin``, and:

        - ``n``, ``weight``: rows, and their fraction of the group.
        - ``detections``, ``expected_detections``, ``observed``, ``predicted``: sums, then means.
        - ``observed_wilson_low``, ``observed_wilson_high``: a 95% interval for independent rows.
        - ``probability_no_detections_independent``: the product of ``1 - p``.
        - ``weighted_abs_log_ratio``: the bin's term in the log of the relative ECE.

    Examples
    --------
    >>> y, p = [0, 1, 1, 1], [0.5, 0.5, 0.8, None]
    >>> scores, bins = calibration_by_group(y, p, ["east", "east", "west", "west"])
    >>> scores[["group", "coverage", "Brier", "ECE_pp", "chance_ECE_pp"]]
      group  coverage  Brier  ECE_pp  chance_ECE_pp
    0  east       1.0   0.25     0.0           25.0
    1  west       0.5   0.04    20.0           32.0
    """
    edges = COMMON_EDGES if common_bin_edges is None else _inner_edges(common_bin_edges)
    forecasts, membership = Forecasts(y, p, sample_weight), read_groups(groups, y, p)
    support = support_min_events, support_min_samples
    return score_groups(forecasts, membership, n_bins, edges if include_bins else None, *support)


def calibration_scores(
    y: ArrayLike, p: ArrayLike, n_bins: int = 8, *, sample_weight: ArrayLike | None = None
) -> tuple[dict[str, Any], pd.DataFrame]:
    """The scores of `calibration_by_group` for all rows together, as a dict, and their bins.

    Examples
    --------
    >>> scores, bins = calibration_scores([0, 1, 1], [0.2, 0.6, 0.7])
    >>> scores["AUC"], scores["detections"]
    (1.0, 2)
    """
    rows = _one_group(y, p, sample_weight)
    scores, binnings = score_columns(rows, check_count(n_bins, "n_bins", 1, MAX_BINS))
    bins = pd.DataFrame(bin_columns(binnings)[1])
    return {name: values.item() for name, values in scores.items()}, bins


def calibration_bins(
    y: ArrayLike,
    p: ArrayLike,
    strategy: str = "quantile",
    n_bins: int = 8,
    bin_edges: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """The bins of `calibration_by_group` for all rows together, under one strategy.

    ``"uniform"`` and ``"quantile"`` make ``n_bins`` bins. ``"log"`` has the edges 0, then 17
    geometric ones from 1e-6 to 1. ``"common"`` has 65 bins, or those of ``bin_edges``; giving
    ``bin_edges`` selects it.

    Examples
    --------
    >>> calibration_bins([0, 1, 1], [0.2, 0.6, 0.7], bin_edges=[0, 0.5, 1])[["n", "observed"]]
       n  observed
    0  1       0.0
    1  2       1.0
    """
    n_bins = check_count(n_bins, "n_bins", 1, MAX_BINS)
    choices: dict[str, np.ndarray | int] = {
        "uniform": uniform_edges(n_bins),
        "quantile": n_bins,
        "log": log_edges(SMALLEST_LOG_EDGE, _LOG_BINS),
        "common": COMMON_EDGES if bin_edges is None else _inner_edges(bin_edges),
    }
    strategy = strategy if bin_edges is None else "common"
    if strategy not in choices:
        raise ValueError(f"strategy must be one of {list(choices)}, not {strategy!r}.")
    rows = _one_group(y, p, sample_weight)
    return pd.DataFrame(GroupBins(rows, choices[strategy]).columns(strategy))


def _one_group(y: ArrayLike, p: ArrayLike, sample_weight: ArrayLike | None) -> SortedGroups:
    forecasts = Forecasts(y, p, sample_weight)
    rows = np.arange(len(forecasts.rank))
    return SortedGroups(forecasts, np.zeros_like(rows), rows, 1)


def _inner_edges(edges: ArrayLike) -> np.ndarray:
    edges = as_vector(edges, "Bin edges")
    if len(edges) < 2 or edges[0] != 0 or edges[-1] != 1 or not (np.diff(edges) > 0).all():
        raise ValueError("Bin edges must rise from 0 to 1, both included.")
    return edges[1:-1]


def labelled(labels: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """The columns, led by the labels."""
    if clashes := [name for name in labels.columns if name in columns]:
        raise ValueError(f"The result has its own column {clashes[0]!r}; rename that label.")
    return pd.concat([labels.reset_index(drop=True), pd.DataFrame(columns, copy=False)], axis=1)
