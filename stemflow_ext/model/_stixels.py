"""The one execution path: walk the windows, read each one's rows, and fit or ask its stixels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext.model._learners import COEFFICIENTS, NO_MODEL, Learner, Outcome
from stemflow_ext.model._partition import Partition, Points, Visit, group_by_stixel
from stemflow_ext.model._store import DiskStore, Packed, Store, pack, unpack
from stemflow_ext.model._tables import Reader
from stemflow_ext.model._workers import Task, Workers, progress


@dataclass
class Stixels:
    """A partition, and what was learned in each stixel. Arrays have a row per stixel."""

    partition: Partition
    models: Store
    status: np.ndarray
    training_n: np.ndarray
    target_sum: np.ndarray
    constant: np.ndarray  # a dummy's answer, else NaN
    coefficients: np.ndarray
    columns: np.ndarray  # which columns of the matrix the model was given

    @cached_property
    def has_model(self) -> np.ndarray:
        return ~np.isin(self.status, NO_MODEL)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The stixels that have a model, by id."""
        return dict(compress(zip(self.partition.names(), count()), self.has_model))

    @property
    def with_real_model(self) -> list[int]:
        return np.flatnonzero(self.has_model & np.isnan(self.constant)).tolist()

    def model(self, stixel: int) -> Any:
        return unpack(self.models[stixel])

    def member_values(
        self, points: Points, reader: Reader, learner: Learner, workers: Workers, persist: bool
    ) -> np.ndarray:
        """For each member and row, the mean over the stixels that hold the row, or NaN."""
        shape = len(self.partition.members), len(points)
        totals, counts = np.zeros(shape), np.zeros(shape, dtype=np.int32)

        def tasks() -> Iterator[Task]:
            for visit in self.partition.visits(points, self.has_model):
                groups = [
                    (stixel, at, self.models[stixel], self.columns[stixel])
                    for stixel, at in group_by_stixel(visit.stixels)
                    if np.isnan(self.constant[stixel])
                ]
                block = reader(visit.rows) if groups else None
                answers = self.constant[visit.stixels]
                yield visit, partial(_ask, learner, block, visit, groups, answers, persist)

        with (
            progress("Predicting", shape[0], workers.verbosity) as reach,
            workers.run(tasks()) as results,
        ):
            for visit, (answers, changed) in results:
                reach(visit.member)
                answered = ~np.isnan(answers)
                totals[visit.member][visit.rows[answered]] += answers[answered]
                counts[visit.member][visit.rows[answered]] += 1
                for stixel, packed in changed.items():
                    self.models[stixel] = packed
        with np.errstate(invalid="ignore"):
            return np.divide(totals, counts, out=totals)


def fit_stixels(
    partition: Partition,
    points: Points,
    y: np.ndarray,
    reader: Reader,
    width: int,
    learner: Learner,
    fewest_rows: int,
    models: Store,
    workers: Workers,
) -> tuple[Stixels, np.ndarray]:
    """Fit every stixel that has enough rows. Also gives the members that cover each row."""
    n_stixels = len(partition.counts)
    status = ["too_few_rows"] * n_stixels
    training_n, target_sum = np.zeros(n_stixels, dtype=int), np.zeros(n_stixels)
    constant = np.full(n_stixels, np.nan)
    coefficients = np.full((n_stixels, len(COEFFICIENTS)), np.nan)
    columns = np.ones((n_stixels, width), dtype=bool)
    has_model = np.zeros(n_stixels, dtype=bool)
    covering = np.zeros(len(points), dtype=int)
    last_member = np.full(len(points), -1)
    lazy = isinstance(models, DiskStore)

    def tasks() -> Iterator[Task]:
        wanted = partition.counts >= fewest_rows
        for number, member in enumerate(partition.members):
            copies = member.bootstrap(len(points))
            for visit in partition.member_visits(number, points, wanted):
                block, rows = reader(visit.rows), visit.rows
                yield visit, partial(_fit, learner, block, visit, y[rows], copies[rows], lazy)

    with (
        progress("Fitting", len(partition.members), workers.verbosity) as reach,
        workers.run(tasks()) as results,
    ):
        for visit, fitted in results:
            reach(visit.member)
            for stixel, n_rows, total, outcome in fitted:
                status[stixel], constant[stixel] = outcome.status, outcome.constant
                training_n[stixel], target_sum[stixel] = n_rows, total
                coefficients[stixel] = outcome.coefficients
                has_model[stixel] = outcome.status not in NO_MODEL
                if outcome.columns is not None:
                    columns[stixel] = outcome.columns
                if outcome.model is not None:
                    models[stixel] = outcome.model
            rows = visit.rows[has_model[visit.stixels]]
            covering[rows] += last_member[rows] != visit.member
            last_member[rows] = visit.member
    learned = (np.array(status), training_n, target_sum, constant, coefficients, columns)
    return Stixels(partition, models, *learned), covering


def _fit(
    learner: Learner, block: ArrayLike, visit: Visit, y: np.ndarray, copies: np.ndarray, lazy: bool
) -> list[tuple[int, int, float, Outcome]]:
    values = learner.prepare(np.asarray(block), visit.start)
    fitted = []
    for stixel, distinct in group_by_stixel(visit.stixels):
        at = distinct.repeat(copies[distinct])
        target = y[at]
        try:
            outcome = learner.fit(values.take(at, axis=0), target, visit.rows[at])
        except Exception as error:
            error.add_note(
                f"Raised while fitting a stixel of {len(at):,} rows in member {visit.member}, "
                f"in the time window that starts at {visit.start:g}."
            )
            raise
        if lazy and outcome.model is not None:
            outcome = outcome._replace(model=pack(outcome.model))
        fitted.append((stixel, len(at), y[at].sum(), outcome))
    return fitted


def _ask(
    learner: Learner,
    block: ArrayLike | None,
    visit: Visit,
    groups: list[tuple[int, np.ndarray, Any, np.ndarray]],
    constants: np.ndarray,
    persist: bool,
) -> tuple[np.ndarray, dict[int, Packed]]:
    """One window's answers, and the lazy models that changed themselves while giving them."""
    if block is None:
        return constants, {}
    values = learner.prepare(np.asarray(block), visit.start)
    answers, changed = constants.copy(), {}
    for stixel, at, stored, columns in groups:
        model = unpack(stored)
        answers[at] = learner.predict(model, columns, values.take(at, axis=0), visit.rows[at])
        if persist and isinstance(stored, Packed) and (packed := pack(model)) != stored:
            changed[stixel] = packed
    return answers, changed
