"""A small table that is filled in and handed back, with every other cell as it was."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from course.tables.layout import SHIFTED_CELLS, find_column, open_table
from course.tables.lines import join_quoted_lines, split_lines
from course.tables.numbers import decimal_marks, is_number, parse_numbers

MAX_MEGABYTES = 20


@dataclass(frozen=True)
class Sheet:
    """Every row of the file, titles and empty rows too. Change the cells of `rows` in place."""

    file_name: str
    rows: list[list[str]]
    header: int
    separator: str
    encoding: str
    line_end: str
    notes: list[str]

    @cached_property
    def names(self) -> list[str]:
        return [name.strip() for name in self.rows[self.header]]

    @property
    def body(self) -> list[list[str]]:
        return self.rows[self.header + 1 :]

    @cached_property
    def decimal(self) -> str:
        """The decimal mark of the numbers that the sheet already holds."""
        return "," if decimal_marks({cell for row in self.body for cell in row}) == {","} else "."

    def find(self, *names: str) -> int | None:
        """The place of the first of these columns that exists."""
        return find_column(self.names, names, self.file_name)

    @staticmethod
    def cell(row: list[str], column: int | None) -> str:
        """A cell's trimmed text; empty if there is no such cell."""
        return row[column].strip() if column is not None and column < len(row) else ""

    def number(self, cell: str) -> float | None:
        return float(parse_numbers([cell], None, self.decimal)[0]) if is_number(cell) else None

    def to_bytes(self) -> bytes:
        """The sheet in its own encoding. A letter which that lacks is written as in HTML."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator=self.line_end).writerows(
            self.rows
        )
        return text.getvalue().encode(self.encoding, errors="xmlcharrefreplace")


def read_sheet(path: Path, *, expect: Iterable[str] = ()) -> Sheet:
    """Read a file for filling in. `expect` is as for `read_table`."""
    source, layout, notes = open_table(path, expect, MAX_MEGABYTES)
    text, width = source.text, len(layout.names)
    join_quoted_lines(split_lines(text), layout, path.name)  # Only to refuse stray quote marks.
    # Spaces belong to their cell, unless the header shows that they pad every separator.
    padded = all(
        f"{layout.separator} {name}" in text or f'{layout.separator} "{name}' in text
        for name in layout.names[1:]
    )
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=layout.separator,
        skipinitialspace=padded,
        strict=True,
    )
    try:
        rows = list(reader)
    except csv.Error as error:
        raise ValueError(
            f"{path.name}, line {reader.line_num} cannot be read; check its quotes ({error})."
        ) from error
    for line, row in enumerate(rows[layout.header :], layout.header + 1):
        if "".join(row[width:]).strip():
            raise ValueError(f"{path.name}, line {line} {SHIFTED_CELLS}")
    line_end = "\r\n" if "\r\n" in text else "\n"
    return Sheet(path.name, rows, layout.header, layout.separator, source.encoding, line_end, notes)
