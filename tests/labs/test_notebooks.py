"""What holds for every lab's notebook."""

import re

import pytest

from grader.checks import installed_labs
from grader.notebook.cells import read_cells


@pytest.fixture(params=installed_labs())
def cells(request):
    return read_cells(installed_labs()[request.param] / f"{request.param}.ipynb")


def test_a_check_runs_in_a_fresh_kernel(cells):
    assert {cell.source.splitlines()[0] for cell in cells if cell.is_test} == {"import grader"}


def test_points_stand_only_in_the_metadata_so_that_one_edit_changes_them(cells):
    if "mystery forecaster" in cells[0].source:
        cells = cells[1:]  # A lab for credit lists its points. test_mystery.py checks the list.
    prose = "\n".join(cell.source for cell in cells if cell.kind == "markdown")
    assert not re.search(r"^#.*\d+ points|\| Points \|", prose, re.MULTILINE)
