"""The parameters of all stixel models, their checks, and the partitions that they describe."""

import math
import numbers
import os
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stemflow_ext._inputs.checks import check_count

from .._partition.members import Member, Partition, Points, Window
from .._partition.quadtree import Quadtree, adaptive_grid

MAX_WINDOWS = 100_000  # More suggests that `temporal_step` is in the wrong unit.


# Dataclasses write the constructors, which only store their arguments, as scikit-learn asks.
@dataclass(eq=False, repr=False, kw_only=True)
class EnsembleSettings:
    """Parameters common to every stixel model; `AdaSTEMClassifier` explains each."""

    ensemble_fold: int = 10
    min_ensemble_required: int | None = None
    grid_len_upper_threshold: float = 25
    grid_len_lower_threshold: float = 5
    points_lower_threshold: int = 50
    stixel_training_size_threshold: int | None = None
    temporal_start: float = 1
    temporal_end: float = 366
    temporal_step: float = 20
    temporal_bin_interval: float = 50
    temporal_period: float | None = None
    temporal_bin_start_jitter: float | str = "adaptive"
    spatio_bin_jitter_magnitude: float | str = "adaptive"
    completely_random_rotation: bool = False
    ensemble_bootstrap: bool = False
    random_state: Any = None
    Spatio1: str = "longitude"
    Spatio2: str = "latitude"
    Temporal1: str = "DOY"
    use_temporal_to_train: bool = True
    n_jobs: int | None = 1
    joblib_backend: str | None = None
    lazy_loading: bool = False
    lazy_loading_dir: str | os.PathLike | None = None
    max_mem: str = "2GB"
    verbosity: int = 0
    save_gridding_plot: bool = False
    plot_xlims: tuple[float, float] | None = None
    plot_ylims: tuple[float, float] | None = None
    plot_empty: bool = False

    _cell_sides: ClassVar = ["grid_len_upper_threshold", "grid_len_lower_threshold"]

    def _grid_lengths(self) -> str:
        """The settings that give cell sizes, for messages."""
        return ", ".join(f"{name}={getattr(self, name):g}" for name in self._cell_sides)

    @property
    def _coordinate_names(self) -> list[Hashable]:
        return [self.Spatio1, self.Spatio2, self.Temporal1]

    @property
    def _members_required(self) -> int:
        if self.min_ensemble_required is None:  # stemflow's default is 7 of 10 members.
            return min(7, max(1, round(0.7 * self.ensemble_fold)))
        return self.min_ensemble_required

    @property
    def _fewest_rows(self) -> int:
        return max(self.points_lower_threshold, self.stixel_training_size_threshold or 1)

    @property
    def _preload_bytes(self) -> int:
        """Tables up to a sixteenth of `max_mem` are read once instead of window by window."""
        size = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([KMGT])(i?)B\s*", str(self.max_mem), re.I)
        if not size:
            raise ValueError(f"max_mem must be a size such as '2GB', not {self.max_mem!r}.")
        unit = (1024 if size[3] else 1000) ** ("KMGT".index(size[2].upper()) + 1)
        return int(float(size[1]) * unit) // 16

    def _check_settings(self) -> None:
        check_count(self.ensemble_fold, "ensemble_fold", 1)
        check_count(self._members_required, "min_ensemble_required", 1)
        check_count(self.points_lower_threshold, "points_lower_threshold", 0)
        if self.stixel_training_size_threshold is not None:
            check_count(self.stixel_training_size_threshold, "stixel_training_size_threshold", 0)
        if self._members_required > self.ensemble_fold:
            raise ValueError(
                f"min_ensemble_required={self.min_ensemble_required} is more than "
                f"ensemble_fold={self.ensemble_fold}, so no row could be predicted. Lower it."
            )
        if len(set(self._coordinate_names)) < 3:
            raise ValueError("Spatio1, Spatio2 and Temporal1 must name three different columns.")
        start, end = self._number("temporal_start"), self._number("temporal_end")
        length = self._positive("temporal_bin_interval")
        if self.temporal_period is None and end <= start:
            raise ValueError(f"temporal_end={end:g} must be after temporal_start={start:g}.")
        if self.temporal_period is not None and self._positive("temporal_period") < length:
            raise ValueError(f"temporal_bin_interval={length:g} is longer than temporal_period.")
        sides = [self._positive(name) for name in self._cell_sides]
        if sides[-1] > sides[0]:
            raise ValueError(f"The smallest cell exceeds the largest: {self._grid_lengths()}.")

    def _draw(self, points: Points) -> Partition:
        """Each member's rotation, offset and windows, with a grid for the rows of each window."""
        if not len(points):
            raise ValueError("X has no rows.")
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        seeds = np.random.default_rng(seed).integers(2**63, size=self.ensemble_fold)
        extent = max(np.ptp(points.x), np.ptp(points.y))
        reach = abs(self._jitter("spatio_bin_jitter_magnitude", adaptive=extent))
        length = float(self.temporal_bin_interval)
        fewest = 1 if self.plot_empty else max(self.points_lower_threshold, 1)
        members = []
        counts: list[int] = []
        for number, rng in enumerate(map(np.random.default_rng, seeds)):
            turn, shift = rng.random(2)
            member = Member(
                angle=90 * (turn if self.completely_random_rotation else number / len(seeds)),
                offset=rng.uniform(-reach, reach, size=2),
                bootstrap_seed=int(rng.integers(2**32)) if self.ensemble_bootstrap else None,
            )
            copies = member.bootstrap(len(points))
            starts = self._starts(self._jitter("temporal_bin_start_jitter", shift * length))
            for position, present in points.during(starts, length):
                rows = present.repeat(copies[present])
                if not len(rows):
                    continue
                turned = member.to_grid(points.x[rows], points.y[rows])
                grid = self._grid(turned, member.offset, fewest)
                if len(grid):
                    member.windows.append(Window(position, starts[position], grid, len(counts)))
                    counts.extend(np.bincount(grid.locate(turned) + 1)[1:].tolist())
            members.append(member)
        return Partition(members, length, points.period, np.array(counts, dtype=int))

    def _starts(self, shift: float) -> np.ndarray:
        first, step = float(self.temporal_start) - shift, self._positive("temporal_step")
        count = math.ceil((self.temporal_period or self.temporal_end - first) / step)
        if count > MAX_WINDOWS:
            raise ValueError(
                f"temporal_step={step:g} gives each member {count:,} time windows, and the "
                f"limit is {MAX_WINDOWS:,}. Give it in the units of the time column."
            )
        return first + step * np.arange(count, dtype=float)

    def _grid(self, points: np.ndarray, offset: np.ndarray, fewest: int) -> Quadtree:
        upper, lower = map(self._positive, self._cell_sides)
        enough = self.points_lower_threshold
        return adaptive_grid(points, offset, upper, lower, enough, fewest, self._fewest_rows)

    def _number(self, name: str) -> float:
        value = getattr(self, name)
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise ValueError(f"{name} must be a finite number, not {value!r}.")
        return float(value)

    def _positive(self, name: str) -> float:
        if (value := self._number(name)) <= 0:
            raise ValueError(f"{name} must be above 0, not {value:g}.")
        return value

    def _jitter(self, name: str, adaptive: float) -> float:
        return adaptive if getattr(self, name) == "adaptive" else self._number(name)
