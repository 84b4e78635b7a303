"""The stixel engine beside stemflow 1.1.6, whose interpreter is named by PEER_PYTHON.

    python benchmarks/engine.py [SECTION ...] [--rows N]

Without arguments it runs `speed` and `rest` at 20,000 rows. The other sections take longer.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from timing import Row, duration, markdown_table, print_comparison  # isort: skip

import numpy as np
import pandas as pd

from course.data import load_storms, simulate_checklists
from stemflow_ext.metrics import log_loss

WORKER = Path(__file__).with_name("engine_worker.py")


def write(folder: Path, train: pd.DataFrame, test: pd.DataFrame) -> None:
    """Four Parquet files, with the saved index that stemflow needs."""
    for suffix, frame in (("", train), ("_test", test)):
        frame = frame.set_axis(pd.Index(np.arange(len(frame))))
        frame.drop(columns="y").to_parquet(folder / f"X{suffix}.parquet", index=True)
        frame[["y"]].to_parquet(folder / f"y{suffix}.parquet", index=True)


def checklists(n_rows: int, n_predictors: int, seed: int) -> pd.DataFrame:
    """Simulated checklists, with noise columns up to the number of predictors."""
    frame = simulate_checklists(n_rows, seed=seed).drop(columns=["year", "true_probability"])
    extra = n_predictors - len(frame.columns.drop(["longitude", "latitude", "detected"]))
    noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, extra)))
    return frame.rename(columns={"detected": "y"}).join(noise.add_prefix("noise_"))


def write_checklists(folder: Path, n_rows: int, n_predictors: int = 20) -> None:
    write(folder, checklists(n_rows, n_predictors, 0), checklists(n_rows, n_predictors, 1))


def run(library: str, folder: Path, base: str, **job: Any) -> dict:
    python = os.environ["PEER_PYTHON"] if library == "stemflow" else sys.executable
    predictions = folder / "p.npy"
    job |= {"library": library, "data": str(folder), "base": base, "predictions": str(predictions)}
    output = subprocess.check_output([python, WORKER, json.dumps(job)], cwd=folder, text=True)
    return json.loads(output.splitlines()[-1]) | {"p": np.load(predictions)}


def both(folder: Path, base: str, **job: Any) -> tuple[dict, dict]:
    return run("stemflow", folder, base, **job), run("stemflow_ext", folder, base, **job)


def quality_row(name: str, folder: Path, pairs: list[tuple[dict, dict]]) -> list[str]:
    """Means over seeds. Log loss is taken on the rows that both cover.

    The difference is ours less stemflow's, as a share of stemflow's. Its standard error is over
    the seeds of the partitions, on the same held-out rows.
    """
    y = pd.read_parquet(folder / "y_test.parquet")["y"].to_numpy()
    figures = []
    for pair in pairs:
        common = np.isfinite(pair[0]["p"] + pair[1]["p"])
        figures.append(
            [
                [log_loss(y[common], one["p"][common].clip(0, 1), eps=1e-6) for one in pair],
                [np.isfinite(one["p"]).mean() for one in pair],
                [one["stixels"] for one in pair],
            ]
        )
    loss, coverage, count = np.mean(figures, axis=0)
    gaps = np.array([ours - peer for (peer, ours), *_ in figures]) / loss[0]
    error = f"{gaps.std(ddof=1) / len(gaps) ** 0.5:.2%}" if len(gaps) > 1 else "one seed"
    return [
        name,
        "{:.4f} / {:.4f}".format(*loss),
        f"{gaps.mean():+.2%} ({error})",
        "{:.2%} / {:.2%}".format(*coverage),
        "{:,.0f} / {:,.0f}".format(*count),
    ]


def print_quality(rows: list[list[str]]) -> None:
    header = [
        "Data (stemflow / ours)",
        "Held-out log loss",
        "Difference (standard error)",
        "Coverage",
        "Stixels",
    ]
    print(markdown_table(header, rows), end="\n\n", flush=True)


def speed(folder: Path, n_rows: int) -> None:
    write_checklists(folder, n_rows)
    size = f"{n_rows:,} x 20, 3 members"
    trees = both(folder, "xgboost", one_row=True)
    rows = [
        Row("Fit, `XGBClassifier` (40 trees, depth 4)", size, *(r["fit"] for r in trees), 1.8),
        Row(f"Predict {n_rows:,} rows", size, *(r["predict"] for r in trees), 5),
        Row("Predict one row", size, *(r["one_row"] for r in trees), 50),
    ]
    for work, files, target in (
        ("Fit and predict, a base model that costs nothing", False, 10),
        ("The same from Parquet, default options", True, 20),
    ):
        peer, ours = (r["fit"] + r["predict"] for r in both(folder, "free", files=files))
        rows.append(Row(work, size, peer, ours, target))
    print_comparison("Stixel engine, CPU time", rows)
    print_quality([quality_row(f"simulated, {n_rows:,} rows", folder, [trees])])


def tuned(folder: Path, n_rows: int) -> None:
    """One season, cut into the same two windows for both, as a year takes stemflow too long."""
    write(folder, *(checklists(n_rows, 20, seed).query("121 <= DOY < 221") for seed in (0, 1)))
    season = {"temporal_start": 121, "temporal_end": 221, "temporal_step": 50}
    pair = both(folder, "tuned", settings=season | {"temporal_bin_start_jitter": 0})
    peer, ours = pair
    size = f"100 days of {n_rows:,} x 20, 3 members"
    each = peer["fit"] / peer["stixels"], ours["fit"] / ours["stixels"]
    rows = [
        Row("Fit, tuned local beta", size, peer["fit"], ours["fit"], 3),
        Row("The same, per stixel", size, *each, 3),
        Row("Predict as many rows", size, peer["predict"], ours["predict"]),
    ]
    print_comparison("Tuned local beta, CPU time", rows)
    print_quality([quality_row(f"simulated, {size}", folder, [pair])])


def count_errors(y: np.ndarray, runs: list[dict]) -> list[np.ndarray]:
    """Each run's RMSE, MAE and predicted total over the true one, on the rows that all cover."""
    predicted = np.array([one["p"] for one in runs]).clip(0)
    common = np.isfinite(predicted).all(axis=0)
    misses = (predicted - y)[:, common]
    total = predicted[:, common].sum(axis=1) / y[common].sum()
    return [np.sqrt((misses**2).mean(axis=1)), np.abs(misses).mean(axis=1), total]


def hurdle(folder: Path, n_rows: int) -> None:
    """Simulated counts: one bird and a flock that grows with the forest, where any is detected."""
    train, test = (checklists(n_rows, 20, seed) for seed in (0, 1))
    for seed, frame in enumerate((train, test)):
        frame["y"] *= 1 + np.random.default_rng(seed).poisson(3 * frame["forest_cover"])
    write(folder, train, test)
    size, times, errors = f"{n_rows:,} x 20, 3 members", [], []
    small = {"n_estimators": 40, "max_depth": 4}
    for name, base, trees in (
        ("`Hurdle`, 40 trees of depth 4", "hurdle", small),
        ("`Hurdle`, XGBoost's 100 trees of depth 6", "hurdle", {}),
        ("`Hurdle_for_AdaSTEM`, 40 trees of depth 4", "two ensembles", small),
    ):
        seeds = []
        for seed in range(3 if trees else 1):
            job = {"trees": trees, "settings": {"random_state": seed}}
            seeds.append(
                [
                    *both(folder, base, **job),
                    run("stemflow_ext", folder, base, expected=True, **job),
                ]
            )
        for step, work, target in (
            ("fit", f"Fit {name}", 1.8),
            ("predict", "Predict as many rows", 10),
        ):
            peer, ours, _ = np.mean(
                [[one[step] for one in runs] for runs in seeds], axis=0
            ).tolist()
            times.append(Row(work, size, peer, ours, target))
        figures = np.array([count_errors(test["y"].to_numpy(), runs) for runs in seeds])
        cells = [" / ".join(f"{value:.3f}" for value in row) for row in figures.mean(axis=0)]
        gaps = ", ".join(f"{ours / peer - 1:+.1%}" for peer, ours, _ in figures[:, 0])
        errors.append([name, cells[0], gaps, *cells[1:]])
    print_comparison("Hurdles, CPU time", times)
    header = [
        "stemflow / ours / `expected=True`",
        "Held-out RMSE",
        "Ours over stemflow's, by seed",
        "MAE",
        "Predicted over counted",
    ]
    print(markdown_table(header, errors), end="\n\n", flush=True)


def quality(folder: Path, n_rows: int) -> None:
    """Every fourth year held out; 10 members of which 7 must cover a row; three seeds."""
    tables = {"storms": load_storms().drop(columns="name").rename(columns={"intensifies": "y"})}
    if reference := os.environ.get("REFERENCE_DATA"):
        for path in sorted(Path(reference, "surveys").glob("*.csv.gz")):
            tables[path.name.split(".")[0]] = pd.read_csv(path).dropna()  # stemflow refuses gaps
    rows = []
    for name, table in tables.items():
        held_out = table.pop("year") % 4 == 0
        write(folder, table[~held_out], table[held_out])
        members = {"ensemble_fold": 10, "min_ensemble_required": 7}
        pairs = [both(folder, "xgboost", settings=members | {"random_state": s}) for s in range(3)]
        rows.append(quality_row(name, folder, pairs))
    print("### Held-out quality beside stemflow\n")
    print_quality(rows)
    print(
        "The standard error is over three seeds. With so few, sampling variation puts a difference "
        "beyond 4.3 standard errors one time in twenty.\n"
    )


def rest(folder: Path, n_rows: int) -> None:
    write_checklists(folder, n_rows)
    times = run("stemflow_ext", folder, "xgboost", rest=True)["rest"]
    shared = run("stemflow_ext", folder, "xgboost", shared=True, one_row=True)
    for step, name in (("fit", "fit"), ("predict", "predict_proba"), ("one_row", "one row")):
        times[f"StixelCalibratedClassifier: {name}"] = shared[step]
    header = [f"Call ({n_rows:,} x 20, 3 members)", "CPU time"]
    table = markdown_table(header, [(name, duration(spent)) for name, spent in times.items()])
    print(f"### Other calls, first use\n\n{table}\n", flush=True)


def memory(folder: Path, n_rows: int) -> None:
    """A million rows by 100 predictors, whatever --rows says."""
    # In another process, because on Linux a child inherits its parent's peak memory.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_checklists, folder, 1_000_000, 100).result()
    result = run("stemflow_ext", folder, "xgboost", files=True, settings={"lazy_loading": True})
    row = [
        f"{result['stixels']:,}",
        duration(result["fit"]),
        duration(result["predict"]),
        f"{result['peak_bytes'] / 2**30:.2f} GiB",
        "1.5 GiB" + " (missed)" * (result["peak_bytes"] > 1.5 * 2**30),
    ]
    table = markdown_table(["Stixels", "Fit", "Predict", "Peak memory", "Target"], [row])
    print(f"### 1,000,000 x 100 from Parquet, lazy XGBoost, 3 members\n\n{table}\n", flush=True)


def workers(folder: Path, n_rows: int) -> None:
    """Wall time, starting the workers included, so it needs two idle cores."""
    write_checklists(folder, n_rows)
    settings = [{"n_jobs": n_jobs, "ensemble_fold": 10} for n_jobs in (1, 2)]
    one, two = (run("stemflow_ext", folder, "xgboost", settings=each) for each in settings)
    size = f"{n_rows:,} x 20, 10 members"
    rows = [
        Row("Fit, `XGBClassifier`", size, one["fit_wall"], two["fit_wall"], 1.7),
        Row(f"Predict {n_rows:,} rows", size, one["predict_wall"], two["predict_wall"]),
    ]
    print_comparison("Two workers (ours) against one (peer), wall time", rows)


def main() -> None:
    sections = {f.__name__: f for f in (speed, tuned, hurdle, quality, rest, memory, workers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(sections))
    parser.add_argument("--rows", type=int, default=20_000)
    arguments = parser.parse_args()
    chosen = arguments.sections or ["speed", "rest"]
    if unknown := set(chosen) - set(sections):
        parser.error(f"There is no section {sorted(unknown)}.")
    if {"speed", "tuned", "hurdle", "quality"} & set(chosen) and "PEER_PYTHON" not in os.environ:
        parser.error("Set PEER_PYTHON to an interpreter that has stemflow 1.1.6.")
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            sections[name](Path(folder), arguments.rows)


if __name__ == "__main__":
    main()
