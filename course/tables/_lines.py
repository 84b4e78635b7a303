"""A table's text with exactly one row on each line, so that no row can get lost."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from course.tables._layout import is_figures


class QuoteProblems(NamedTuple):
    """Line numbers, by what a quote mark without a partner on its line turned out to be."""

    stray: list[int]  # It would have swallowed other rows, and was taken as text.
    continued: list[int]  # These lines went on with a quoted cell, and were joined to its row.
    unclosed: list[int]  # It never closes, and the line is no whole row without it.


def list_lines(lines: Sequence[int]) -> str:
    """'line 4' or 'lines 4, 9', and for many lines 'lines 4 to 9, 12', cut short after 20 runs."""
    shown = ", ".join(map(str, lines[:5]))
    if len(lines) > 5:
        *runs, rest = np.split(lines, [*np.flatnonzero(np.diff(lines) != 1) + 1, len(lines)][:20])
        shown = ", ".join(f"{run[0]}" + f" to {run[-1]}" * (len(run) > 1) for run in runs)
        shown += f" and {len(rest):,} more" if len(rest) else ""
    return f"line {shown}" if len(lines) == 1 else f"lines {shown}"


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def split_cells(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "):
        yield [cell.strip() for cell in row]


def pair_quotes(lines: list[str], first: int, separator: str, width: int) -> QuoteProblems:
    """From `lines[first]` on, rewrite the lines in place so that each closes its own quotes."""
    problems, done = QuoteProblems([], [], []), first
    for place in [place for place, line in enumerate(lines) if '"' in line]:
        line = lines[place]
        # Two ditto marks side by side would pair up, and leave their row a cell short.
        pieces = line.split(separator)
        has_dittos = len(pieces) == width and line.count('"') == pieces.count('"') > 1
        if place < done or not (has_dittos or line.count('"') % 2):
            continue
        alone = pieces if has_dittos else _split_leniently(line, separator)
        row, done = _quoted_row(lines, place, separator)
        swallowed = (_split_leniently(later, separator) for later in lines[place + 1 : done])
        is_stray = row is None or any(_alike(alone, other) for other in swallowed)
        if has_dittos or (is_stray and len(alone) == width):
            problems.stray.append(place + 1)
            row, done = alone, place + 1
        elif row is None:
            problems.unclosed.append(place + 1)
            row = alone
        problems.continued.extend(range(place + 2, done + 1))
        quoted = ('"' + cell.replace('"', '""').replace("\n", " ") + '"' for cell in row)
        lines[place:done] = [separator.join(quoted)] + [""] * (done - place - 1)
    return problems


def _quoted_row(lines: list[str], place: int, separator: str) -> tuple[list[str] | None, int]:
    """The row that starts here by the rules of CSV, if any, and the place after its end."""
    rest = (lines[later] + "\n" for later in range(place, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=separator != " ", strict=True)
    try:
        return next(reader), place + reader.line_num
    except csv.Error:
        return None, place + 1


def _split_leniently(line: str, separator: str) -> list[str]:
    """A line's cells, where a quote that does not close its own cell is only text."""
    end = re.escape(separator)
    found = re.findall(rf'"((?:[^"]|"")*)"{end}|([^{end}]*){end}', line + separator)
    return [quoted.replace('""', '"') or plain for quoted, plain in found]


def _alike(row: list[str], other: list[str]) -> bool:
    """Whether two lines are rows of one table: equally wide, with figures in the same column."""
    pairs = zip(row, other, strict=False)
    return len(row) == len(other) and any(is_figures(a) and is_figures(b) for a, b in pairs)
