"""The parameters of all stixel models, and their checks."""

import math
import numbers
import os
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stemflow_ext._inputs.checks import check_count

from .._partition.members import PartitionDesign
from .._partition.quadtree import Quadtree, adaptive_grid

GridMaker = Callable[[np.ndarray, np.ndarray], Quadtree]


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

    def _grid_maker(self, fewest: int) -> GridMaker:
        upper = self._positive("grid_len_upper_threshold")
        lower = self._positive("grid_len_lower_threshold")
        if lower > upper:
            raise ValueError(
                f"The smallest cell is larger than the largest: {self._grid_lengths()}."
            )
        return partial(
            adaptive_grid,
            upper=upper,
            lower=lower,
            enough=self.points_lower_threshold,
            fewest=fewest,
            trainable=self._fewest_rows,
        )

    def _grid_lengths(self) -> str:
        """The settings that give cell sizes, for messages."""
        return (
            f"grid_len_upper_threshold={self.grid_len_upper_threshold:g}, "
            f"grid_len_lower_threshold={self.grid_len_lower_threshold:g}"
        )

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

    def _design(self) -> PartitionDesign:
        """Check the settings of the partition, and gather them."""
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
        reach = self._jitter("spatio_bin_jitter_magnitude")
        return PartitionDesign(
            n_members=self.ensemble_fold,
            time_range=(start, end),
            step=self._positive("temporal_step"),
            window_length=length,
            time_shift=self._jitter("temporal_bin_start_jitter"),
            offset_range=None if reach is None else abs(reach),
            random_rotation=self.completely_random_rotation,
            bootstrap=self.ensemble_bootstrap,
            make_grid=self._grid_maker(1 if self.plot_empty else self.points_lower_threshold or 1),
        )

    def _number(self, name: str) -> float:
        value = getattr(self, name)
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise ValueError(f"{name} must be a finite number, not {value!r}.")
        return float(value)

    def _positive(self, name: str) -> float:
        if (value := self._number(name)) <= 0:
            raise ValueError(f"{name} must be above 0, not {value:g}.")
        return value

    def _jitter(self, name: str) -> float | None:
        return None if getattr(self, name) == "adaptive" else self._number(name)
