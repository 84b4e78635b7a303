"""The rows round a table's data: units above it, gaps in it, and totals and remarks below it."""

import csv

import pandas as pd

from course.tables._dates import is_date
from course.tables._layout import Layout, is_figures, name_key
from course.tables._numbers import OUTCOME_WORDS, is_missing

_MOST_FOOTNOTES = 50


def count_rows_above_data(layout: Layout) -> int:
    """Pass the header, and up to three rows of units or tickers above columns of figures."""
    first = layout.header + 1
    filled = [n for n in range(first, len(layout.rows)) if "".join(layout.rows[n]).strip()]
    for place, n in enumerate(filled[:4]):
        row = layout.rows[n]
        figures = [column for column, cell in enumerate(row) if is_figures(cell) or is_date(cell)]
        if figures:
            above = [layout.rows[earlier] for earlier in filled[:place]]
            labelled = [
                any(not is_missing(cell) for column, cell in enumerate(one) if column in figures)
                for one in above
            ]
            return n if all(labelled) else first
    return first


def drop_empty_rows_and_footnotes(cells: pd.DataFrame) -> pd.DataFrame:
    filled = cells.notna()
    only_first = cells[0][filled[0] & ~filled.iloc[:, 1:].any(axis=1)]
    keep = filled.any(axis=1)
    keep[only_first.index[only_first.astype(str).str.isspace()]] = False
    for line in keep.index[keep][::-1][:_MOST_FOOTNOTES]:
        if cells.shape[1] == 1 or not _is_footnote(cells, line):
            break
        keep[line] = False
    return cells[keep]


def is_cut_off(content: bytes, layout: Layout) -> bool:
    """Whether the file stops short within its last row, as an interrupted download does."""
    last_line = content[content.rfind(b"\n") + 1 :][:100_000].decode(errors="replace")
    if not last_line or last_line.count('"') % 2:
        return False
    width = len(next(csv.reader([last_line], delimiter=layout.separator)))
    return all(width < len(row) for row in layout.rows[layout.header : -1] if any(row))


def _is_footnote(cells: pd.DataFrame, line: int) -> bool:
    row = cells.loc[line].dropna()
    first = str(row.iloc[0])
    if len(row) == 1:
        return not (is_figures(first) or is_date(first) or first.lower() in OUTCOME_WORDS)
    # "Average" is a category, not a summary, if other rows have it too.
    is_summary = name_key(first) in ("total", "totals", "sum", "average")
    return is_summary and (cells[row.index[0]] == first).sum() == 1
