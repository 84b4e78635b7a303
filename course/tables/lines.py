"""A table's text with exactly one row on each line, so that no row can get lost."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from course.tables.layout import Layout, csv_reader, is_figures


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


def join_quoted_lines(lines: list[str], layout: Layout, file_name: str) -> list[int]:
    """Join in place the lines that a quoted cell spans, and return the numbers of the later ones.

    A quote mark that would swallow other cells or rows, as a ditto mark does, is refused.
    """
    separator, width, done = layout.separator, len(layout.names), layout.header_lines.stop
    lone = f'{separator}"{separator}'
    continued: list[int] = []
    for place, line in enumerate(lines):
        if '"' not in line or place < done or not (line.count('"') % 2 or lone in separator + line):
            continue
        rest = (lines[later] + "\n" for later in range(place, len(lines)))
        reader, row = csv_reader(rest, separator, strict=True), []
        with suppress(csv.Error):
            row = next(reader)
        done = place + reader.line_num
        alone, *later = (_split_leniently(one, separator) for one in lines[place:done])
        takes_cells = len(row) < width == line.count(separator) + 1
        takes_rows = len(alone) == width and any(_alike(alone, other) for other in later)
        if not row or takes_cells or takes_rows:
            raise ValueError(
                f"{file_name}, line {place + 1} has a quote mark with no partner, which would "
                "swallow the next cells or rows; check its quotes."
            )
        continued += range(place + 2, done + 1)
        lines[place:done] = [" ".join(lines[place:done])] + [""] * len(later)
    return continued


def _split_leniently(line: str, separator: str) -> list[str]:
    """A line's cells, where a quote that does not close its own cell is only text."""
    end = re.escape(separator)
    found = re.findall(rf'"((?:[^"]|"")*)"{end}|([^{end}]*){end}', line + separator)
    return [quoted.replace('""', '"') or plain for quoted, plain in found]


def _alike(row: list[str], other: list[str]) -> bool:
    """Whether two lines are rows of one table: equally wide, with figures in the same column."""
    pairs = zip(row, other, strict=False)
    return len(row) == len(other) and any(is_figures(a) and is_figures(b) for a, b in pairs)
