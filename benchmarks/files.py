"""Users' files: forecasts, downloads and the gradebook, beside the usual alternatives."""

import shutil
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Row, command_seconds, cpu_seconds, markdown_table, print_comparison

# isort: split
import numpy as np
import pandas as pd
from nbgrader.api import Gradebook

from course import data

CALCOURSE, NBGRADER = (Path(sys.executable).with_name(name) for name in ("calcourse", "nbgrader"))

SCORE_BY_HAND = """
import sys
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import brier_score_loss
table = pd.read_csv(sys.argv[1])
y, p = table["y"], table["p"]
print(brier_score_loss(y, p), calibration_curve(y, p, n_bins=10))
print(brier_score_loss(y, IsotonicRegression().fit_transform(p, y)))
"""
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True, check=True)
kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(kilobytes // 1024 ** (2 if sys.platform == "darwin" else 1))
"""
ZIP_COLLECT_CONFIG = r"""
c.FileNameCollectorPlugin.named_regexp = r".*/(?P<student_id>[a-z]+_\d+)_\d+_(?P<file_id>.*)"
"""


def loaders() -> Iterator[Row]:
    prices = data.load_spy()
    yield Row("`load_spy`", "6,358 days", None, cpu_seconds(data.load_spy))
    yield Row(
        "`labelled_days`", "6,358 days", None, cpu_seconds(lambda: data.labelled_days(prices))
    )
    yield Row("`load_storms`", "16,402 rows", None, cpu_seconds(data.load_storms))
    for n in (20_000, 1_000_000):
        seconds = cpu_seconds(partial(data.simulate_checklists, n))
        yield Row("`simulate_checklists`", f"{n:,} rows", None, seconds)


def forecast_files(folder: Path, memory: list[list[object]]) -> Iterator[Row]:
    for n in (1_000, 100_000, 1_000_000):
        rng, path = np.random.default_rng(0), folder / "forecasts.csv"
        p = rng.beta(2, 3, n)
        table = {"site": rng.choice(list("ABCDEFGH"), n), "y": rng.binomial(1, p), "p": p}
        pd.DataFrame(table).to_csv(path, index=False)
        by_hand = [sys.executable, "-c", SCORE_BY_HAND, path]
        score = [CALCOURSE, "score", path, "--outcome", "y", "--forecast", "p"]
        size = f"{n:,} rows"
        yield Row("`score`", size, command_seconds(by_hand), command_seconds(score), 2)
        options = ["--by", "site", "--plot", folder / "diagram.png"]
        yield Row("`score --by --plot`", size, None, command_seconds(score + options, repeats=1))
        memory.append(["`score`", size, peak_megabytes(by_hand), peak_megabytes(score)])


def peak_megabytes(command: list) -> int:
    return int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *command]))


def classes(folder: Path) -> Iterator[Row]:
    for n in (40, 400):
        course, size = folder / f"class-{n}", f"{n} students"
        download = make_course(course, n)
        once = partial(command_seconds, cwd=course, repeats=1)
        peer = once([NBGRADER, "zip_collect", "lab"])
        shutil.rmtree(course / "submitted")
        yield Row(
            "`collect`", size, peer, once([CALCOURSE, "collect", download, "--lab", "lab"]), 2
        )
        mark_everyone(course, n)
        peer = once([NBGRADER, "export"])
        for work in ("grades lab", "grades lab --canvas canvas.csv", "report lab"):
            ours = command_seconds([CALCOURSE, *work.split()], cwd=course)
            name = work.replace(" lab", "").removesuffix(" canvas.csv")
            yield Row(f"`{name}`", size, peer, ours, 2)


def make_course(course: Path, students: int) -> Path:
    """A course with a Canvas sheet and a download of 60 kB notebooks."""
    archive = course / "downloaded" / "lab" / "archive"
    for folder in (archive, course / "source" / "lab"):
        folder.mkdir(parents=True)
    (course / "source" / "lab" / "lab.ipynb").touch()
    (course / "nbgrader_config.py").write_text(ZIP_COLLECT_CONFIG)
    rows = "".join(f"Student,{n},\n" for n in range(students))
    (course / "canvas.csv").write_text("Student,ID,Lab (1)\n" + rows)
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(archive / "download.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for n in range(students):
            download.writestr(f"student_{n}_{n + 1}_lab.ipynb", rng.bytes(30_000).hex())
    return archive / "download.zip"


def mark_everyone(course: Path, students: int) -> None:
    rng = np.random.default_rng(0)
    url = f"sqlite:///{course}/gradebook.db"
    with Gradebook(url) as book, warnings.catch_warnings(action="ignore"):
        book.add_assignment("lab")
        book.add_notebook("lab", "lab")
        for part in "abcdef":
            book.add_grade_cell(part, "lab", "lab", max_score=10, cell_type="code")
        for n in range(students):
            book.add_student(f"student_{n}")
            for grade in book.add_submission("lab", f"student_{n}").notebooks[0].grades:
                grade.auto_score = float(rng.integers(11))
        book.db.commit()
    shutil.copytree(course / "submitted", course / "autograded", copy_function=shutil.copy)


def main() -> None:
    memory: list[list[object]] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_comparison("Bundled data", loaders())
        print_comparison(
            "Forecast files, beside a pandas and scikit-learn script",
            forecast_files(folder, memory),
        )
        print(markdown_table(["Peak memory", "Size", "Peer, MB", "Ours, MB"], memory) + "\n")
        print_comparison("A class, beside `nbgrader zip_collect` and `export`", classes(folder))


if __name__ == "__main__":
    main()
