"""Which lines of a file are the table's data. Every other line that holds anything gets a note."""

import io
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from course.tables.layout import SAMPLE_ROWS, SHIFTED_CELLS, Layout, csv_reader
from course.tables.lines import join_quoted_lines, list_lines, split_lines
from course.tables.margins import (
    MAX_LABEL_ROWS,
    count_closing_rows,
    count_label_rows,
    has_summary_label,
)
from course.tables.numbers import MISSING, decimal_marks, is_number
from course.tables.source import check_cell_count

_MISSING_SPELLINGS = [*MISSING, *map(str.upper, MISSING), "NaN", "None"]


class Body(NamedTuple):
    """The rows of data, indexed by line number. Columns go by their place, from 0."""

    names: list[str]
    cells: pd.DataFrame  # A column holds numbers if all its cells plainly are, and else text.
    as_written: Callable[[int], pd.Series]
    usual_decimal: str | None
    notes: list[str]


def parquet_body(frame: pd.DataFrame, file_name: str) -> Body:
    if frame.empty:
        raise ValueError(f"{file_name} has no rows.")
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(frame.index + 2)
    names = list(map(str, frame.columns))
    return Body(names, cells, lambda place: cells[place].astype("string").fillna(""), ".", [])


def text_body(
    text: str, layout: Layout, notes: list[str], decimal: str | None, file_name: str
) -> Body:
    """Find the rows of data and parse them. What else was found is added to `notes`."""
    names, separator, header = layout.names, layout.separator, layout.header_lines
    every_line = split_lines(text)
    check_cell_count(len(every_line) * len(names), file_name)
    continued = join_quoted_lines(every_line, layout, file_name)
    lines = pd.Series(every_line, range(1, len(every_line) + 1), dtype=object)
    stripped = map(str.strip, every_line, repeat(f' \t"{separator}'))
    lines = lines[np.fromiter(map(bool, stripped), bool)]

    def note(sentence: str, numbers: Sequence[int]) -> None:
        if len(numbers):
            notes.append(sentence.format(list_lines(numbers)))

    def cells_of(some: pd.Series) -> list[list[str]]:
        return [[cell.strip() for cell in row] for row in csv_reader(some, separator)]

    note("Skipped the lines above the header ({}).", lines.loc[: header.start].index)
    lines = lines.loc[header.stop + 1 :]
    if (is_header := lines.to_numpy() == every_line[header.stop - 1]).any():
        note("Skipped a repeated header ({}).", lines.index[is_header])
        lines = lines[~is_header]
    if lines.empty:
        raise ValueError(f"{file_name} has a header but no rows.")
    first_lines = lines.head(SAMPLE_ROWS)
    is_quoted = first_lines.str.startswith('"').all()
    if _has_row_names(cells_of(first_lines), is_quoted, separator, len(names)):
        notes.append("The header is one name short, so the first column is taken as row names.")
        names = ["", *names]
    n_labels = count_label_rows(cells_of(lines.head(MAX_LABEL_ROWS + 1)))
    for number, line in lines.head(n_labels).items():
        notes.append(f"Left out line {number}, which holds no number or date: {line[:60]!r}.")
    lines = lines.iloc[n_labels:]
    last_rows = cells_of(lines.tail(SAMPLE_ROWS))
    if len(names) > 1 and (n_closing := count_closing_rows(last_rows, len(lines))):
        note("Skipped closing totals or remarks ({}).", lines.index[-n_closing:])
        lines, last_rows = lines.iloc[:-n_closing], last_rows[:-n_closing]
    if has_summary_label(last_rows[-1]):
        sentence = "The last row ({}) is labelled like a summary but reads like data, and is used."
        note(sentence, lines.index[-1:])
    note("A quoted cell runs on from the line above, so {} began no new row.", continued)

    counts = np.fromiter(map(str.count, lines.to_numpy(), repeat(separator)), int)
    wide = lines[counts >= len(names)]
    for number, row in zip(wide.index, csv_reader(wide.to_numpy(), separator), strict=False):
        if len(row) > len(names):
            check_cell_count(len(row) * len(lines), file_name)  # pandas pads rows to the widest.
            if "".join(row[len(names) :]).strip():
                raise ValueError(f"{file_name}, line {number} {SHIFTED_CELLS}")
    # An interrupted download ends without a line break, in a row shorter than the others.
    *widths, last_width = map(len, last_rows)
    if last_width < min([*widths, len(names)]) and lines.index[-1] == len(every_line):
        problem = "stops in the middle of a row. Complete it, or delete it."
        raise ValueError(f"{file_name}, line {len(every_line)} {problem}")

    decimal = decimal or _usual_decimal(cells_of(lines.head(SAMPLE_ROWS)), separator)
    parse = _parser(lines, separator, len(names), file_name)
    # Unless the decimal mark is known, pandas must not turn any cell into a number.
    typing = {"decimal": decimal} if decimal else {"dtype": str}
    cells = parse(range(len(names)), na_values=_MISSING_SPELLINGS, **typing)
    return Body(names, cells, lambda place: parse([place], dtype=str)[place], decimal, notes)


def _parser(lines: pd.Series, separator: str, width: int, file_name: str) -> Callable:
    """A function that parses some columns of these lines, with options of `pandas.read_csv`."""
    # An empty row comes first, as pandas takes the width from there.
    rows = map(str.rstrip, lines.to_numpy(), repeat(separator))
    content, index = "\n".join([separator * (width - 1), *rows]).encode(), lines.index

    def parse(places: Sequence[int], **options: Any) -> pd.DataFrame:
        try:
            return pd.read_csv(
                io.BytesIO(content),
                sep=separator,
                header=0,
                names=range(width),
                index_col=False,
                usecols=places,
                skip_blank_lines=False,
                skipinitialspace=separator != " ",
                keep_default_na=False,
                low_memory=False,
                **options,
            ).set_axis(index)
        except ValueError as error:  # pandas found fewer rows than lines, or an open quote.
            raise ValueError(
                f"{file_name} has quote marks that do not pair up. Remove the stray ones."
            ) from error

    return parse


def _has_row_names(rows: list[list[str]], is_quoted: bool, separator: str, n_names: int) -> bool:
    """Whether R's `write.table` wrote the rows: each opens with a name that the header lacks."""
    if any(len(row) != n_names + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    row_names = {row[0] for row in rows}
    # Between commas, a cell too many may be an unquoted decimal comma instead.
    is_numbered = separator != "," and all(map(str.isdigit, row_names))
    return len(row_names) == len(rows) and (is_numbered or is_quoted)


def _usual_decimal(rows: list[list[str]], separator: str) -> str | None:
    """The decimal mark that the first rows determine, or else a point if commas separate cells."""
    cells = {cell for row in rows for cell in row}
    if marks := decimal_marks(cells):
        return marks.pop() if len(marks) == 1 else None
    has_commas = any("," in cell and is_number(cell) for cell in cells)
    return "." if separator == "," and not has_commas else None
