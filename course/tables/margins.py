"""The rows around a table's data: labels above it, and totals and remarks below it."""

import re
from contextlib import suppress

import numpy as np

from course.tables.layout import is_figures, name_key
from course.tables.numbers import OUTCOME_WORDS, CellError, is_missing, parse_numbers

MAX_LABEL_ROWS = 3  # yfinance writes two below its header.
_MAX_CLOSING_ROWS = 50
_SUMMARY = re.compile(
    r"(?:grand|sub|column)?(?:totals?|totale|totaal|totaux|sum|summe|somme|suma|gesamt\w*|итого|"
    r"всего|合计|合計|average|avg|mean|median|mittelwert|moyenne|overall|all|count|min|max)"
    r"(?:general|result|\d+\w*)?"
)


def count_label_rows(rows: list[list[str]]) -> int:
    """How many of these first rows have words above numbers or dates, and nowhere else.

    A row that holds an outcome, or fills a column of text other than in brackets, is data.
    """
    count = next((n for n, row in enumerate(rows) if any(map(is_figures, row))), 0)
    for row in rows[:count]:
        pairs = [pair for pair in zip(row, rows[count], strict=False) if not is_missing(pair[0])]
        bare = [(cell, below) for cell, below in pairs if cell[0] not in "(["]
        is_data = any(_is_outcome(cell) or _kind(below) == "text" for cell, below in bare)
        if is_data or not any(is_figures(below) for _, below in pairs):
            return 0
    return count


def count_closing_rows(rows: list[list[str]], n_rows: int) -> int:
    """How many of `rows`, the last of a table's `n_rows`, are remarks or summaries."""
    candidates = []
    for row in rows[:0:-1][:_MAX_CLOSING_ROWS]:
        if not (_is_remark(row) or has_summary_label(row) or not row[0]):
            break
        candidates.append(row)
    above, n_above = rows[: len(rows) - len(candidates)], n_rows - len(candidates)
    closing = (_is_remark(row) or _sums_up(row, above, n_above) for row in candidates)
    return next((n for n, is_closing in enumerate(closing) if not is_closing), len(candidates))


def has_summary_label(row: list[str]) -> bool:
    label = next(filter(None, row), "")
    return not is_figures(label) and _SUMMARY.fullmatch(name_key(label)) is not None


def _is_remark(row: list[str]) -> bool:
    filled = list(filter(None, row))
    return len(filled) == 1 and not (is_figures(filled[0]) or _is_outcome(filled[0]))


def _is_outcome(cell: str) -> bool:
    return cell.lower() in OUTCOME_WORDS


def _sums_up(row: list[str], above: list[list[str]], n_rows: int) -> bool:
    """Whether a row is a summary. The label alone does not tell: "Total" is also a kind of bet."""
    columns = [[one[n] if n < len(one) else "" for one in above] for n in range(len(row))]
    is_odd = is_sum = False
    for cell, column in zip(row, columns, strict=True):
        if cell and cell in column and has_summary_label([cell]):
            return False
        is_odd |= _kind(cell) not in set(map(_kind, column))
        with suppress(CellError):
            *values, value = parse_numbers([*column, cell], None, ".")
            known = np.array(values)[~np.isnan(values)]
            # Of a long table only the last rows are summed, so its total is larger.
            most = np.inf if n_rows > len(above) else 1.01 * known.sum()
            is_sum |= known.max(initial=0) < value and 0.99 * known.sum() <= value <= most
            is_odd |= value % 1 > 0 and not (known % 1).any()
    return is_odd or is_sum if has_summary_label(row) else is_odd and is_sum


def _kind(cell: str) -> str:
    return "missing" if is_missing(cell) else "figures" if is_figures(cell) else "text"
