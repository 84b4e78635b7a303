"""What `calcourse audit` costs, and how often its intervals hold the truth."""

from timing import duration, markdown_table  # isort: skip

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from course.audit._compare import METRICS, differences
from course.audit._models import MODELS
from course.data import simulate_checklists

REPEATS = 150
ROWS_PER_YEAR = 300


def cost(rows: int) -> list[str]:
    """CPU time and peak memory of the whole command, with one member and one worker."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "checklists.csv")
        simulate_checklists(rows).drop(columns="true_probability").to_csv(table, index=False)
        command = [Path(sys.executable).with_name("calcourse"), "audit", table]
        options = ["--out", f"{folder}/out", "--members", "1", "--jobs", "1"]
        process = subprocess.Popen(
            [*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"The audit of {rows:,} rows failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return [f"{rows:,}", duration(usage.ru_utime + usage.ru_stime), f"{megabytes:.0f} MiB"]


def simulated_difference(years: int, rng: np.random.Generator) -> pd.DataFrame:
    """A calibrated forecast minus an overconfident one, where each year shifts the outcomes."""
    year = np.repeat(np.arange(years), ROWS_PER_YEAR)
    logit = rng.normal(-0.5, 1, len(year))
    y = (rng.random(len(year)) < expit(logit + rng.normal(0, 0.3, years)[year])).astype(int)
    p = dict.fromkeys(MODELS, expit(logit)) | {"raw": expit(1.5 * logit)}
    table = differences(y, p, year if years <= 30 else year % 2)
    # Both forecasts rank the rows alike, so their AUCs cannot differ.
    wanted = "model == 'local_beta' and reference == 'raw' and metric != 'AUC'"
    return table.query(wanted).set_index("metric")


def coverage(years: int, truth: pd.Series, rng: np.random.Generator) -> list[str]:
    tables = (simulated_difference(years, rng) for _ in range(REPEATS))
    held = pd.DataFrame([truth.between(table["low"], table["high"]) for table in tables]).mean()
    return [str(years), *(f"{held[metric]:.0%}" for metric in truth.index)]


if __name__ == "__main__":
    costs = markdown_table(["Simulated rows", "CPU time", "Peak memory"], map(cost, (2000, 20_000)))
    print(f"### calcourse audit, for one member\n\n{costs}\n", flush=True)
    generator = np.random.default_rng(0)
    true_differences = simulated_difference(2000, generator)["difference"]
    header = ["Held-out years", *(METRICS[metric][0] for metric in true_differences.index)]
    lines = [coverage(years, true_differences, generator) for years in (5, 12)]
    print(f"### How often the audit's 95% intervals held the truth, in {REPEATS} simulations\n")
    print(markdown_table(header, lines))
