"""Blocks of correlated rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from stemflow_ext._inputs.checks import check_count, label_codes

from .measures import renumber

MIN_BLOCKS = 8  # With fewer, a cluster-robust variance is unreliable.
# With fewer than six blocks, a two-sided sign test cannot reach the 5% level.
FEWEST_TESTABLE_BLOCKS = 6


@dataclass(frozen=True, eq=False)
class Dependence:
    """Which rows are correlated. Pass it as ``blocks``; then no minimum number of blocks applies.

    Attributes
    ----------
    kind : {"none", "events", "spells", "clusters"}
        "none": the rows are independent. Otherwise a block holds the forecasts of one event, one
        interval of an autocorrelated series ("spells"), or the rows with a label that was given.
    blocks : ndarray
        Each row's block, as a whole number from 0.
    column : str or None
        The column that names the events or the times. None stands for the order of the rows.
    group_column : str or None
        A column whose groups differ in calibration. That is miscalibration and not dependence,
        so it has no part in the blocks.
    """

    kind: str
    blocks: np.ndarray
    column: str | None = None
    group_column: str | None = None

    @property
    def n_blocks(self) -> int:
        """How many blocks hold a row."""
        return int(np.count_nonzero(np.bincount(self.blocks)))

    def describe(self) -> str:
        """One sentence on what is taken as independent."""
        along = f"along '{self.column}'" if self.column else "in the order of the rows"
        count = f"{self.n_blocks:,}"
        subject = {
            "none": "Rows",
            "clusters": f"{count} blocks of rows",
            "events": f"Rows with the same '{self.column}' forecast one event, so {count} events",
            "spells": f"Residuals are autocorrelated {along}, so {count} intervals of time",
        }[self.kind]
        return f"{subject} were taken as independent."

    def take(self, rows: np.ndarray) -> Self:
        """The same dependence among some of the rows, given by position or as a mask."""
        return replace(self, blocks=renumber(self.blocks[rows]))


def block_numbers(blocks: Any, n_rows: int) -> np.ndarray:
    """Each row's block, from a label per row or a number of consecutive rows."""
    if np.ndim(blocks) == 0 and not isinstance(blocks, str):
        return np.arange(n_rows) // check_count(blocks, "blocks", 1)
    if np.ndim(blocks) != 1:
        raise ValueError(
            'blocks must be one label per row, a number of consecutive rows or "auto".'
        )
    return label_codes(blocks, "blocks", sort=False)
