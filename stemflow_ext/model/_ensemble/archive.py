"""A stixel model's own files in an archive.

The manifest describes the members, `stixels.npz` holds the cells and each stixel's record, and
`models/` holds the stixel models.
"""

import io
from typing import Any

import numpy as np
import pandas as pd

from stemflow_ext._saving import Archive

from .._execution.learners import ModelLearner
from .._execution.stixels import Stixels
from .._execution.store import Store
from .._partition.members import Member, Partition, Window
from .._partition.quadtree import Quadtree
from .._reading.schema import Schema

_MODELS_PER_FILE = 32  # Bounds the memory that saving or loading a lazy model needs.
_RECORDS = ("status", "training_n", "target_sum", "constant", "coefficients", "columns")


def write_stixels(archive: Archive, stixels: Stixels) -> dict[str, Any]:
    """Write the stixels' files, and return their entries for the manifest."""
    partition, real = stixels.partition, stixels.with_real_model
    cells = [(window.grid.first, window.grid.level) for _, window, _ in partition.windows()]
    arrays = {name: getattr(stixels, name) for name in _RECORDS}
    with archive.file.open(f"{archive.folder}stixels.npz", "w", force_zip64=True) as file:
        cell_table = np.hstack([np.empty((2, 0), dtype=np.int64), *cells])
        np.savez(file, cells=cell_table, counts=partition.counts, **arrays)
    chunks = [real[at : at + _MODELS_PER_FILE] for at in range(0, len(real), _MODELS_PER_FILE)]
    for number, chunk in enumerate(chunks):
        archive.put(f"models/{number}", [stixels.model(at) for at in chunk], check=number == 0)
    return {
        "window_length": partition.window_length,
        "period": None if partition.period is None else float(partition.period),
        "members": [_describe(member) for member in partition.members],
        "models": chunks,
    }


def read_stixels(archive: Archive, store: Store) -> Stixels:
    manifest = archive.manifest()
    arrays = dict(np.load(io.BytesIO(archive.file.read(f"{archive.folder}stixels.npz"))))
    members = [_member(described, arrays["cells"]) for described in manifest["members"]]
    partition = Partition(members, manifest["window_length"], manifest["period"], arrays["counts"])
    for number, chunk in enumerate(manifest["models"]):
        for stixel, fitted in zip(chunk, archive.get(f"models/{number}"), strict=True):
            store[int(stixel)] = fitted
    return Stixels(partition, store, **{name: arrays[name] for name in _RECORDS})


def learner_state(learner: ModelLearner) -> dict[str, Any]:
    return {
        "columns": learner.schema.names,
        "categories": [
            (name, _plain_categories(dtype.categories), bool(dtype.ordered))
            for name, dtype in learner.schema.categories.items()
        ],
        "learner": (learner.n_predictors, learner.classifies, learner.time_name),
    }


def read_learner(state: dict[str, Any], period: float | None) -> ModelLearner:
    categories = {
        name: pd.CategoricalDtype(_pandas_categories(values), ordered)
        for name, values, ordered in state["categories"]
    }
    n_predictors, classifies, time_name = state["learner"]
    schema = Schema(state["columns"], categories)
    return ModelLearner(schema, n_predictors, classifies, time_name, period)


def _describe(member: Member) -> dict[str, Any]:
    return {
        "angle": member.angle,
        "offset": member.offset.tolist(),
        "bootstrap_seed": member.bootstrap_seed,
        "windows": [
            {
                "number": window.number,
                "start": window.start,
                "stixels": [window.first_stixel, window.first_stixel + len(window.grid)],
                "corner": window.grid.corner.tolist(),
                "unit": window.grid.unit,
                "depth": window.grid.depth,
            }
            for window in member.windows
        ],
    }


def _member(described: dict[str, Any], cells: np.ndarray) -> Member:
    windows = []
    for window in described["windows"]:
        begin, end = window["stixels"]
        first, level = cells[:, begin:end]
        grid = Quadtree(np.array(window["corner"]), window["unit"], window["depth"], first, level)
        windows.append(Window(window["number"], window["start"], grid, begin))
    offset = np.array(described["offset"])
    return Member(described["angle"], offset, described["bootstrap_seed"], windows)


def _plain_categories(categories: pd.Index) -> dict[str, Any]:
    if isinstance(categories, pd.IntervalIndex):  # as from pd.cut
        sides = {side: getattr(categories, side).to_numpy() for side in ("left", "right")}
        return {**sides, "closed": categories.closed}
    return {"values": categories.to_numpy()}


def _pandas_categories(plain: dict[str, Any]) -> pd.Index:
    return pd.Index(plain["values"]) if "values" in plain else pd.IntervalIndex.from_arrays(**plain)
