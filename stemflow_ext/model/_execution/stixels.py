"""For each time window in turn: read its rows, and fit its stixels or predict with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, compress, count
from typing import Any

import numpy as np

from .._partition.members import Partition, Points, WindowRows, group_by_stixel
from .._reading.readers import Reader
from .learners import COEFFICIENTS, NO_MODEL, Learner, StixelFit
from .store import DiskStore, PackedModel, Store, pack, unpack
from .workers import Task, Workers, progress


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
        """The stixels that have a model, by id."""
        return dict(compress(zip(self.partition.names(), count()), self.has_model))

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

        def tasks() -> Iterator[Task]:
            members = range(len(self.partition.members))
            walks = (self.partition.window_rows(k, points, self.has_model) for k in members)
            for window in chain.from_iterable(walks):
                groups = [
                    (stixel, at, self.models[stixel], self.columns[stixel])
                    for stixel, at in group_by_stixel(window.stixels)
                    if np.isnan(self.constant[stixel])
                ]
                block = reader(window.rows) if groups else None
                preds = self.constant[window.stixels]
                yield (
                    window,
                    partial(_predict_window, learner, block, window, groups, preds, persist),
                )

        with (
            progress("Predicting", shape[0], workers.verbosity) as report_members,
            workers.run(tasks()) as results,
        ):
            for window, (preds, changed) in results:
                report_members(window.member)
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
    y: np.ndarray,
    reader: Reader,
    width: int,
    learner: Learner,
    fewest_rows: int,
    models: Store,
    workers: Workers,
    **per_row: np.ndarray,
) -> Stixels:
    """Fit every stixel that has enough rows.

    The learner gets the stixel's part of each array in `per_row` as a keyword.
    """
    n_stixels = len(partition.counts)
    status = ["too_few_rows"] * n_stixels
    training_n, target_sum = np.zeros(n_stixels, dtype=int), np.zeros(n_stixels)
    constant = np.full(n_stixels, np.nan)
    coefficients = np.full((n_stixels, len(COEFFICIENTS)), np.nan)
    columns = np.ones((n_stixels, width), dtype=bool)
    lazy = isinstance(models, DiskStore)

    def tasks() -> Iterator[Task]:
        wanted = partition.counts >= fewest_rows
        for number, member in enumerate(partition.members):
            copies = member.bootstrap(len(points))
            for window in partition.window_rows(number, points, wanted):
                block, rows = reader(window.rows), window.rows
                arrays = {name: values[rows] for name, values in {"y": y, **per_row}.items()}
                task = partial(_fit_window, learner, block, window, arrays, copies[rows], lazy)
                yield window, task

    with (
        progress("Fitting", len(partition.members), workers.verbosity) as report_members,
        workers.run(tasks()) as results,
    ):
        for window, fitted in results:
            report_members(window.member)
            for stixel, n_rows, total, fit in fitted:
                status[stixel], constant[stixel] = fit.status, fit.constant
                training_n[stixel], target_sum[stixel] = n_rows, total
                coefficients[stixel] = fit.coefficients
                if fit.columns is not None:
                    columns[stixel] = fit.columns
                if fit.model is not None:
                    models[stixel] = fit.model
    learned = (np.array(status), training_n, target_sum, constant, coefficients, columns)
    return Stixels(partition, models, *learned)


def _fit_window(
    learner: Learner,
    block: np.ndarray,
    window: WindowRows,
    arrays: dict[str, np.ndarray],
    copies: np.ndarray,
    lazy: bool,
) -> list[tuple[int, int, float, StixelFit]]:
    values = learner.prepare(block, window.start)
    fitted = []
    for stixel, distinct in group_by_stixel(window.stixels):
        at = distinct.repeat(copies[distinct])
        own = {name: array[at] for name, array in arrays.items()}
        try:
            fit = learner.fit(values.take(at, axis=0), rows=window.rows[at], **own)
        except Exception as error:
            error.add_note(
                f"Raised while fitting a stixel of {len(at):,} rows in member {window.member}, "
                f"in the time window that starts at {window.start:g}."
            )
            raise
        if lazy and fit.model is not None:
            fit = fit._replace(model=pack(fit.model))
        fitted.append((stixel, len(at), arrays["y"][at].sum(), fit))
    return fitted


def _predict_window(
    learner: Learner,
    block: np.ndarray | None,
    window: WindowRows,
    groups: list[tuple[int, np.ndarray, Any, np.ndarray]],
    constants: np.ndarray,
    persist: bool,
) -> tuple[np.ndarray, dict[int, PackedModel]]:
    """One window's predictions, and the lazy models that changed themselves while predicting."""
    if block is None:
        return constants, {}
    values = learner.prepare(block, window.start)
    preds, changed = constants.copy(), {}
    for stixel, at, stored, columns in groups:
        model = unpack(stored)
        preds[at] = learner.predict(model, columns, values.take(at, axis=0), window.rows[at])
        if persist and isinstance(stored, PackedModel) and (packed := pack(model)) != stored:
            changed[stixel] = packed
    return preds, changed
