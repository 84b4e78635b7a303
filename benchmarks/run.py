"""Run every benchmark, and print the tables that the docs show. It takes about two hours.

PEER_PYTHON names an interpreter that has tests/peer/requirements.txt installed. local.py and
multiclass.py need the packages that their own docstrings list.
"""

import os
import subprocess
import sys
from pathlib import Path

SCRIPTS = [
    "grading.py",
    "files.py",
    "feedback.py",
    "copies.py",
    "mystery.py",
    "lesson_seeds.py",
    "scores.py",
    "power.py",
    "false_alarms.py",
    "verdicts.py 100",
    "maps.py",
    "multiclass.py",
    "local.py",
    "recipe.py",
    "engine.py speed tuned quality hurdle rest workers memory",
    "engine.py speed tuned --rows 200000",
    "wrappers.py",
    "audit.py",
]

if __name__ == "__main__":
    if "PEER_PYTHON" not in os.environ:
        sys.exit(__doc__)
    for script in SCRIPTS:
        print(f"## python benchmarks/{script}\n", flush=True)
        subprocess.run([sys.executable, *script.split()], cwd=Path(__file__).parent, check=True)
