"""Importing changes nothing global, and loads no more than it must."""

import subprocess
import sys

import pytest

HEAVY = {"sklearn", "matplotlib", "nbgrader", "yfinance", "xgboost", "optuna", "duckdb", "dask"}
SNAPSHOT = """
import os, pickle, sys, warnings
import matplotlib, numpy, pandas, scipy.optimize, scipy.stats, sklearn.ensemble, matplotlib.pyplot

def state():
    style = {key: value for key, value in dict.items(matplotlib.rcParams) if key != "backend"}
    return list(warnings.filters), dict(os.environ), pickle.dumps(numpy.random.get_state()), style

before = state()
import course.cli, course.data, course.teaching, grader
import stemflow_ext.metrics, stemflow_ext.model, stemflow_ext.plots, stemflow_ext.tuning
from stemflow_ext.calibration import *
assert state() == before
"""


@pytest.mark.parametrize(
    ("module", "allowed"),
    [
        ("course.cli", set()),
        ("course.data", set()),
        ("grader", set()),
        ("stemflow_ext.metrics", set()),
        ("stemflow_ext.calibration", set()),
        ("stemflow_ext.tuning", {"sklearn"}),
        ("stemflow_ext.model", {"sklearn"}),
    ],
)
def test_no_heavy_module_is_loaded_before_it_is_needed(module, allowed):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert HEAVY.intersection(loaded) <= allowed


def test_importing_changes_nothing_global():
    subprocess.run([sys.executable, "-c", SNAPSHOT], check=True)
