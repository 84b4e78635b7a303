"""What is held out: whole years or whole space-time blocks, never single rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from course.audit.survey import COORDINATES, Survey
from stemflow_ext.calibration import space_time_blocks

HELD_OUT_SHARE = 0.25
MIN_ROWS = 400
MIN_EVENTS = 10
YEAR = 366

_FEWEST_YEARS = 4
_YEARS_WANTED = 5  # An interval from fewer held-out years is valid, but very wide.
_FEWEST_BLOCKS = 5
_FEWEST_FOLDS = 3
_BLOCKS = 10, 10, YEAR  # Cut points in space, cut points in time, and the period.


@dataclass(frozen=True)
class AuditSettings:
    """The user's choices. One that is None is chosen from the data."""

    hold_out: str | None = None
    test_years: list[int] = field(default_factory=list)
    members: int = 10
    cell_size: float | None = None
    window: int | None = None
    seed: int = 0
    jobs: int = -1
    models: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class HoldOut:
    """Which rows are held out, and the groups of rows that are taken to be independent."""

    is_test: np.ndarray
    years: list[int]  # Empty if blocks are held out.
    training_units: np.ndarray
    test_units: np.ndarray
    training_units_code: str  # A Python expression for `training_units`.

    def scope(self) -> str:
        """A sentence on the population to which the confidence intervals apply."""
        start, count = "Intervals are for these fitted models", len(self.years)
        if count > 1:
            few = " So few years make them wide." * (count < _YEARS_WANTED)
            return f"{start} over many other years, judging by the {count} held out.{few}"
        when = self.years[0] if self.years else "the period that the table covers"
        return (
            f"{start} at other places and days in {when}. They say nothing of other years, "
            "which takes two held-out years."
        )

    def describe(self) -> str:
        what = "space-time blocks"
        if self.years:
            what = "year" + "s" * (len(self.years) > 1) + " " + ", ".join(map(str, self.years))
        held = int(self.is_test.sum())
        return f"Trained on {len(self.is_test) - held:,} rows, and held out {held:,}: whole {what}."


def choose_hold_out(survey: Survey, settings: AuditSettings) -> HoldOut:
    if len(survey.y) < MIN_ROWS:
        raise ValueError(f"An audit needs {MIN_ROWS} rows; {survey.name} has {len(survey.y)}.")
    rng = np.random.default_rng(settings.seed)
    coordinates = survey.X[COORDINATES].to_numpy(dtype=float)
    blocks = space_time_blocks(coordinates, *_BLOCKS)
    held_years = _held_out_years(survey, settings, rng)
    years = survey.years if held_years and survey.years is not None else np.zeros_like(blocks)
    is_test = (
        np.isin(years, held_years)
        if held_years
        else np.isin(blocks, _draw_held_out(blocks, 1, rng))
    )

    for side, y in (("held-out", survey.y[is_test]), ("training", survey.y[~is_test])):
        if min(y.sum(), len(y) - y.sum()) < MIN_EVENTS:
            raise ValueError(
                f"The {len(y):,} {side} rows have {y.sum():,} events, but {MIN_EVENTS} of each "
                f"outcome are needed. Check '{survey.outcome}', or hold out other rows."
            )
    training_units, code = years[~is_test], "years"
    if len(np.unique(training_units)) < _FEWEST_FOLDS:
        training_units = space_time_blocks(coordinates[~is_test], *_BLOCKS)
        code = f"space_time_blocks(X[{COORDINATES}].to_numpy(), {str(_BLOCKS)[1:-1]})"
    by_year = len(held_years) > 1
    test_units = np.unique((years if by_year else blocks)[is_test], return_inverse=True)[1]
    too_few_blocks = not by_year and test_units.max() + 1 < _FEWEST_BLOCKS
    if too_few_blocks or len(np.unique(training_units)) < _FEWEST_FOLDS:
        raise ValueError(
            f"The rows of {survey.name} lie at too few places and days to be split into blocks."
        )
    return HoldOut(is_test, held_years, training_units, test_units, code)


def _held_out_years(survey: Survey, settings: AuditSettings, rng: np.random.Generator) -> list[int]:
    if settings.hold_out == "blocks":
        if settings.test_years:
            raise ValueError("--test-year holds out years, so it cannot go with --hold-out blocks.")
        return []
    years = [] if survey.years is None else np.unique(survey.years).tolist()
    if len(years) < 2 and (settings.hold_out or settings.test_years):
        raise ValueError(
            f"Holding out years needs two of them, and {survey.name} shows {len(years)}. "
            "Name the column with --year, or use --hold-out blocks."
        )
    if absent := sorted(set(settings.test_years) - set(years)):
        raise ValueError(f"No row is from {absent[0]}; the years are {years[0]} to {years[-1]}.")
    if settings.test_years:
        return sorted(set(settings.test_years))
    if not settings.hold_out and len(years) < _FEWEST_YEARS:
        return []
    return _draw_held_out(years, min(_YEARS_WANTED, len(years) // 2), rng)


def _draw_held_out(labels: Any, at_least: int, rng: np.random.Generator) -> list[int]:
    distinct = np.unique(labels)
    count = max(at_least, round(HELD_OUT_SHARE * len(distinct)))
    return sorted(rng.choice(distinct, count, replace=False).tolist())
