"""Detect target leakage: a column, such as a count, that would make every model look perfect."""

import numpy as np
import pandas as pd

# Real data contain errors, so a leak may miss this fraction of the rows with the rarer outcome.
_ERROR_RATE = 0.05


def refuse_leaks(predictors: pd.DataFrame, event: np.ndarray) -> None:
    if event.all() or not event.any():
        return
    for name, values in predictors.items():
        if matching := _rows_given_away(values, event):
            raise ValueError(
                f"The column '{name}' gives the outcome away in {matching:,} of {len(event):,} "
                "rows. Leave it out with --ignore, or list the predictors with --predictor."
            )


def _rows_given_away(values: pd.Series, event: np.ndarray) -> int:
    """How many outcomes a simple rule on this column gets right, or 0 if that is not a leak."""
    codes = pd.factorize(values, sort=True)[0] + 1  # Missing values get the code 0.
    yes, no = (np.bincount(codes, rows) for rows in (event, ~event))
    if values.dtype == "category":
        wrong = np.minimum(yes, no).sum()
    else:
        lead = np.append(0, np.cumsum(yes[1:] - no[1:]))  # Events less non-events, by threshold.
        wrong = min(yes[0], no[0]) + min(no[1:].sum() + lead.min(), yes[1:].sum() - lead.max())
    if wrong <= _ERROR_RATE * min(yes.sum(), no.sum()):
        return len(event) - int(wrong)
    # A count also leaks if it is non-zero for most events, and almost never without an event.
    filled = values.notna().to_numpy() & (values != 0).to_numpy()
    caught = (filled & event).sum()
    if caught > event.sum() / 2 and (filled & ~event).sum() <= _ERROR_RATE * min(caught, no.sum()):
        return int((filled == event).sum())
    return 0
