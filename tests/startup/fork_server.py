"""Import the large dependencies once, then run each requested Python script in a fork.

A request is a line of JSON on stdin, and the answer is a line with the script's exit status. None
of our own packages is imported in advance, and a script exits as it would in a new interpreter.
"""

import gc
import importlib
import json
import os
import runpy
import sys

import numpy as np

DEPENDENCIES = [
    "matplotlib.pyplot",
    "nbgrader.apps.nbgraderapp",
    "pandas",
    "sklearn.calibration",
    "sklearn.ensemble",
    "sqlalchemy.dialects.sqlite",
    "typer",
]


def run(command, cwd, env, stdout, stderr):
    for descriptor, path in enumerate([os.devnull, stdout, stderr]):
        with open(path, "ab" if descriptor else "rb") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    np.random.seed()  # Otherwise every fork would draw the same numbers.
    sys.argv, sys.path[0] = command, os.path.dirname(command[0])
    runpy.run_path(command[0], run_name="__main__")


def serve():
    for name in DEPENDENCIES:
        importlib.import_module(name)
    gc.freeze()  # A collection in a fork would otherwise copy every page.
    for line in sys.stdin:
        if not (pid := os.fork()):
            return run(**json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
