"""For each time window in turn: read its rows, and fit its stixels or predict with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import cloudpickle
import numpy as np

from .._partition.members import Partition, Points, WindowRows, group_by_stixel
from .._reading.tables import Reader
from .._reading.target import Outcomes
from .learners import COEFFICIENTS, NO_MODEL, Learner, StixelFit
from .store import Store, unpack
from .workers import Task, Workers


@dataclass
class Stixels:
    """A partition, and what was learned in each stixel. Arrays have a row per stixel."""

    partition: Partition
    models: Store
    status: np.ndarray
    training_n: np.ndarray
    target_sum: np.ndarray
    constant: np.ndarray  # the prediction of a stixel that needs no model, else NaN
    coefficients: np.ndarray
    columns: np.ndarray  # which columns of the matrix the model was given

    @cached_property
    def has_model(self) -> np.ndarray:
        return ~np.isin(self.status, NO_MODEL)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The stixels that have a model, by their keys in `model_dict`."""
        names = self.partition.names()
        return {f"{names[at]}_model": at for at in np.flatnonzero(self.has_model).tolist()}

    @property
    def with_real_model(self) -> list[int]:
        return np.flatnonzero(self.has_model & np.isnan(self.constant)).tolist()

    def model(self, stixel: int) -> Any:
        return unpack(self.models[stixel])

    def covering(self, points: Points) -> np.ndarray:
        """For each row, the number of members in which a stixel with a model holds it."""
        counts = np.zeros(len(points), dtype=int)
        for member in range(len(self.partition.members)):
            held = np.zeros(len(points), dtype=bool)
            for window in self.partition.window_rows(member, points, self.has_model):
                held[window.rows] = True
            counts += held
        return counts

    def member_values(
        self, points: Points, reader: Reader, learner: Learner, workers: Workers, persist: bool
    ) -> np.ndarray:
        """For each member and row, the mean over the stixels that hold the row, or NaN."""
        shape = len(self.partition.members), len(points)
        totals, counts = np.zeros(shape), np.zeros(shape, dtype=np.int32)

        def tasks(member: int) -> Iterator[Task]:
            for window in self.partition.window_rows(member, points, self.has_model):
                groups = [
                    (stixel, at, self.models[stixel], self.columns[stixel])
                    for stixel, at in group_by_stixel(window.stixels)
                    if np.isnan(self.constant[stixel])
                ]
                values = learner.prepare(reader(window.rows), window.start) if groups else None
                constants = self.constant[window.stixels]
                yield partial(_predict_window, learner, values, window, groups, constants, persist)

        members = [tasks(member) for member in range(len(self.partition.members))]
        for window, preds, changed in workers.run("Predicting", "member", members):
            known = ~np.isnan(preds)
            totals[window.member][window.rows[known]] += preds[known]
            counts[window.member][window.rows[known]] += 1
            for stixel, packed in changed.items():
                self.models[stixel] = packed
        with np.errstate(invalid="ignore"):
            return np.divide(totals, counts, out=totals)


def fit_stixels(
    partition: Partition,
    points: Points,
    reader: Reader,
    outcomes: Outcomes,
    learner: Learner,
    fewest_rows: int,
    models: Store,
    workers: Workers,
) -> Stixels:
    """Fit every stixel that has enough rows."""

    def tasks(member: int) -> Iterator[Task]:
        copies = partition.members[member].bootstrap(len(points))
        for window in partition.window_rows(member, points, partition.counts >= fewest_rows):
            rows = window.rows
            values = learner.prepare(reader(rows), window.start)
            yield partial(_fit_window, learner, values, window, outcomes.take(rows), copies[rows])

    n = len(partition.counts)
    records: dict[str, np.ndarray] = {
        "status": np.full(n, "too_few_rows", dtype=object),
        "training_n": np.zeros(n, dtype=int),
        "target_sum": np.zeros(n),
        "constant": np.full(n, np.nan),
        "coefficients": np.full((n, len(COEFFICIENTS)), np.nan),
        "columns": np.ones((n, len(learner.schema.names)), dtype=bool),
    }
    members = [tasks(member) for member in range(len(partition.members))]
    for fitted in workers.run("Fitting", "member", members):
        for stixel, fit in fitted.items():
            if fit.model is not None:
                models[stixel] = fit.model
            for name, values in records.items():
                values[stixel] = getattr(fit, name)
    return Stixels(partition, models, **records | {"status": records["status"].astype(str)})


def _fit_window(
    learner: Learner, values: np.ndarray, window: WindowRows, outcomes: Outcomes, copies: np.ndarray
) -> dict[int, StixelFit]:
    fitted = {}
    for stixel, distinct in group_by_stixel(window.stixels):
        at = distinct.repeat(copies[distinct])
        own = outcomes.take(at)
        try:
            fit = learner.fit(values.take(at, axis=0), window.rows[at], own)
        except Exception as error:
            error.add_note(
                f"Raised while fitting a stixel of {len(at):,} rows in member {window.member}, "
                f"in the time window that starts at {window.start:g}."
            )
            raise
        fitted[stixel] = fit._replace(training_n=len(at), target_sum=own.y.sum())
    return fitted


def _predict_window(
    learner: Learner,
    values: Any,  # None if `groups` is empty, as the rows then need not be read
    window: WindowRows,
    groups: list[tuple[int, np.ndarray, Any, np.ndarray]],
    constants: np.ndarray,
    persist: bool,
) -> tuple[WindowRows, np.ndarray, dict[int, bytes]]:
    """The window, its predictions, and the lazy models that changed while predicting."""
    preds, changed = constants.copy(), {}
    for stixel, at, stored, columns in groups:
        model = unpack(stored)
        preds[at] = learner.predict(model, columns, values.take(at, axis=0), window.rows[at])
        if persist and isinstance(stored, bytes) and (packed := cloudpickle.dumps(model)) != stored:
            changed[stixel] = packed
    return window, preds, changed
