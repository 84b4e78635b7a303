"""Run every benchmark, and print the tables of docs/performance.md. It takes about an hour.

PEER_PYTHON names an interpreter that has tests/peer/requirements.txt installed.
"""

import os
import subprocess
import sys
from pathlib import Path

SCRIPTS = [
    "grading.py",
    "files.py",
    "scores.py",
    "recipe.py",
    "engine.py speed tuned quality rest workers memory",
    "engine.py speed tuned --rows 200000",
    "audit.py",
]

if __name__ == "__main__":
    if "PEER_PYTHON" not in os.environ:
        sys.exit(__doc__)
    for script in SCRIPTS:
        print(f"## python benchmarks/{script}\n", flush=True)
        subprocess.run([sys.executable, *script.split()], cwd=Path(__file__).parent, check=True)
