"""Outcomes and forecasts from a user's table."""

from pathlib import Path

import pandas as pd

from course.tables import Table, list_lines, read_table

MAX_GROUPS = 500


def read_forecasts(
    path: Path,
    outcome: str,
    forecasts: list[str],
    *,
    by: str | None,
    percent: bool,
    decimal: str | None,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """For each forecast column its complete rows (`y`, `p`, `group`), and notes on the others."""
    table = read_table(path, expect=[outcome, *forecasts], decimal=decimal)
    common = table.outcomes(outcome).to_frame("y")
    if by is not None:
        common["group"] = _groups(table, by)
    complete, notes = {}, []
    for name in dict.fromkeys(map(table.column, forecasts)):
        rows = common.assign(p=_probabilities(table, name, percent))
        gaps = rows["y"].isna() | rows["p"].isna()
        if gaps.all():
            raise ValueError(f"{table.file_name} has no row with both '{outcome}' and '{name}'.")
        if gaps.any():
            notes.append(
                f"{name}: dropped {gaps.sum():,} of {len(rows):,} rows for want of an outcome or "
                f"a forecast ({list_lines(rows.index[gaps].tolist())})."
            )
        complete[name] = rows[~gaps]
    first, *others = complete.values()
    if not all(rows.index.equals(first.index) for rows in others):
        notes.append("The columns are scored on different rows, so compare them with care.")
    return complete, notes


def _probabilities(table: Table, name: str, percent: bool) -> pd.Series:
    p = table.numbers(name)
    if percent:
        p = p.where(table.text(name).str.endswith("%"), p / 100)
    outside = (p < 0) | (p > 1)
    if outside.any():
        line = outside.idxmax()
        hint = " If they are percentages, pass --percent." if p.min() >= 0 and not percent else ""
        raise table.error_at(
            line,
            f"has {table.text(name)[line]} under '{name}', but probabilities run from 0 to "
            f"{100 if percent else 1}.{hint}",
        )
    return p


def _groups(table: Table, name: str) -> pd.Series:
    groups = table.text(name).replace("", "(empty)")
    if groups.nunique() > MAX_GROUPS:
        raise ValueError(
            f"'{name}' has {groups.nunique():,} different values; --by takes at most {MAX_GROUPS}."
        )
    return groups
