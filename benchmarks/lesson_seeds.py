"""Rerun the lessons under other seeds, and check the conclusions that they state.

    python benchmarks/lesson_seeds.py [LESSON ...] [--seeds 1 2 3 4 5] [--jobs 2]

A lesson draws all its random numbers from `SEED`. Its conclusions are listed in
`lesson_claims/NN.toml`: each key quotes the lesson, and each value is a Python expression that is
evaluated after the lesson's last cell. The script exits with 1 if any conclusion fails.
"""

import argparse
import contextlib
import io
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

import matplotlib
import nbformat
from joblib import Parallel, delayed

import course.teaching
from course.bundled import LESSONS

CLAIMS = Path(__file__).with_name("lesson_claims")
SEED_LINE = re.compile(r"^SEED = 0\b", re.MULTILINE)


def code_of(number: int) -> str:
    (path,) = LESSONS.glob(f"{number:02}-*.ipynb")
    cells = nbformat.read(path, as_version=4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "code")


def claims_of(number: int) -> dict[str, str]:
    return tomllib.loads((CLAIMS / f"{number:02}.toml").read_text(encoding="utf-8"))


def failed_claims(number: int, seed: int) -> list[str]:
    """Run one lesson under `seed`, without rendering its figures."""
    matplotlib.use("agg")
    matplotlib.rcParams["figure.max_open_warning"] = 0
    course.teaching.show = course.teaching.slider = lambda *_, **__: None
    namespace: dict[str, Any] = {"display": print}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(SEED_LINE.sub(f"SEED = {seed}", code_of(number)), namespace)
    return [claim for claim, test in claims_of(number).items() if not eval(test, namespace)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lessons", nargs="*", type=int, help="default: every lesson")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    lessons = args.lessons or sorted(int(path.name[:2]) for path in LESSONS.glob("[0-9]*.ipynb"))

    print("| Lesson | Conclusions | Runs | Failed |\n|---|---|---|---|")
    all_held = True
    for number in lessons:
        seeds = args.seeds if SEED_LINE.search(code_of(number)) else [0]
        results = Parallel(args.jobs)(delayed(failed_claims)(number, seed) for seed in seeds)
        failures = [
            f"seed {seed}: {claim}"
            for seed, claims in zip(seeds, results, strict=True)
            for claim in claims
        ]
        all_held &= not failures
        failed = "; ".join(failures) or "none"
        print(f"| {number} | {len(claims_of(number))} | {len(seeds)} | {failed} |", flush=True)
    sys.exit(0 if all_held else 1)


if __name__ == "__main__":
    main()
