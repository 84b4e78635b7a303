"""The one reader of users' tables: files as vendors export and spreadsheets save them."""

from course.tables.layout import name_key
from course.tables.lines import list_lines
from course.tables.sheet import Sheet, read_sheet
from course.tables.table import Table, read_table

__all__ = ["Sheet", "Table", "list_lines", "name_key", "read_sheet", "read_table"]
