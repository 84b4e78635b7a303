"""Running one task per time window through joblib, with progress per member."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import Any

from joblib import Parallel, cpu_count, delayed, effective_n_jobs, parallel_config
from joblib.parallel import BACKENDS, get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController, threadpool_limits
from tqdm import tqdm  # tqdm.auto would warn on import in a notebook that lacks ipywidgets.

logger = logging.getLogger("stemflow_ext.model")

Task = Callable[[], Any]

Limit = Callable[[], AbstractContextManager]
"""Caps the native threads of what runs inside it."""


@dataclass(frozen=True)
class Workers:
    """How the work is spread."""

    n_jobs: int | None
    backend: str | None
    verbosity: int
    max_threads: int | None = None
    prefer: str | None = None

    def for_fitting(self, model: Any) -> "Workers":
        """Threads for a plain XGBoost model, unless a back end was chosen.

        It runs almost wholly outside the interpreter lock, and threads start at once, where each
        process must first import the libraries.
        """
        threads = self.backend is None and getattr(model, "fits_arrays", False)
        return replace(self, prefer="threads") if threads else self

    def run(self, activity: str, unit: str, parts: Sequence[Iterable[Task]]) -> Iterator[Any]:
        """The results of every part's tasks, in order. Progress is reported after each part."""
        tasks = chain.from_iterable(chain(part, [_end_of_part]) for part in parts)
        done, total = 0, len(parts)
        with tqdm(total=total, desc=activity) if self.verbosity else nullcontext() as bar:
            for result in self._results(tasks):
                if result is not None:
                    yield result
                    continue
                done += 1
                logger.info("%s: %s %d of %d done", activity, unit, done, total)
                if bar is not None:
                    bar.update()

    def _results(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """Results in the order of the tasks, which are made only as workers come free."""
        if self.backend == "dask" and not find_spec("distributed"):
            raise ImportError("Dask needs the `dask` extra: pip install 'calibration-course[dask]'")
        with ExitStack() as stack:
            # "loky" is joblib's default; not setting it lets a caller's parallel_config decide.
            if self.backend not in (None, "loky"):
                stack.enter_context(parallel_config(backend=self.backend))
            if self.max_threads is not None:
                stack.enter_context(parallel_config("loky", inner_max_num_threads=self.max_threads))
                stack.enter_context(threadpool_limits(self.max_threads))
            # Once it is given a preference, joblib forgets the n_jobs of a parallel_config.
            n_jobs = self.n_jobs or get_active_backend()[1]
            with parallel_config() as callers:
                prefer = None if callers["prefer"] == "processes" else self.prefer
            backend = get_active_backend(prefer=prefer)[0]
            limit: Limit = nullcontext
            if prefer == "threads" and isinstance(backend, BACKENDS["threading"]) and n_jobs != 1:
                limit = _cores_per_thread(effective_n_jobs(n_jobs))
                stack.enter_context(limit())  # for systems with one limit for the whole process
            # The data is bound to the callable, not passed as an argument. Dask keeps arguments
            # on one worker, and cannot get them back if that worker dies.
            config = get_config()
            yield from Parallel(
                n_jobs,
                prefer=prefer,
                return_as="generator" if backend.supports_return_generator else "list",
                batch_size=1,
                pre_dispatch="n_jobs + 1",
                max_nbytes=None,
            )(delayed(partial(_with_settings, config, limit, task))() for task in tasks)


def _cores_per_thread(n_workers: int) -> Limit:
    """joblib divides the cores among processes, but would let each thread's OpenMP take all."""
    openmp = ThreadpoolController().select(user_api="openmp")
    allowed = [pool["num_threads"] for pool in openmp.info()]
    return partial(openmp.limit, limits=min([max(1, cpu_count() // n_workers), *allowed]))


def _with_settings(config: dict[str, Any], limit: Limit, task: Task) -> Any:
    # scikit-learn's settings are per thread, and can change what a base model does.
    with config_context(**config), limit():
        return task()


def _end_of_part() -> None:
    """The one task without a result."""
