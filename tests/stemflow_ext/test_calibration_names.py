"""`stemflow_ext.calibration` loads its names lazily, and a stub gives them their types."""

import ast
from importlib import import_module
from pathlib import Path

from stemflow_ext import calibration


def test_the_stub_declares_exactly_the_names_that_load():
    stub = ast.parse(Path(calibration.__file__).with_suffix(".pyi").read_text())
    declared = {
        name.asname: getattr(import_module(f"stemflow_ext.{line.module}"), name.name)
        for line in stub.body
        for name in line.names
    }
    assert declared == {name: getattr(calibration, name) for name in calibration.__all__}
