"""Running one task per time window through joblib, with progress per member."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

logger = logging.getLogger("stemflow_ext.model")

Task = tuple[Any, Callable[[], Any]]
"""A label, which stays here and comes back with the result, and the call to make."""


@dataclass(frozen=True)
class Workers:
    """How the work is spread."""

    n_jobs: int | None
    backend: str
    verbosity: int
    max_threads: int | None = None
    prefer: str | None = None

    @contextmanager
    def _configured(self) -> Iterator[None]:
        if self.backend == "dask" and not find_spec("distributed"):
            raise ImportError("Dask needs the `dask` extra: pip install 'calibration-course[dask]'")
        with ExitStack() as stack:
            # "loky" is joblib's default; leaving it unsaid lets a caller's parallel_config decide.
            if self.backend != "loky":
                stack.enter_context(parallel_config(backend=self.backend))
            if self.max_threads is not None:
                stack.enter_context(
                    parallel_config(backend="loky", inner_max_num_threads=self.max_threads)
                )
                stack.enter_context(threadpool_limits(self.max_threads))
            yield

    def share_a_disk(self) -> bool:
        with self._configured():
            return type(get_active_backend()[0]).__module__ == "joblib._parallel_backends"

    @contextmanager
    def run(self, tasks: Iterable[Task]) -> Iterator[Iterator[tuple[Any, Any]]]:
        """Results in the order of the tasks, which are made only as workers come free."""
        waiting: deque[Any] = deque()
        config = get_config()

        def calls() -> Iterator[Any]:
            for label, task in tasks:
                waiting.append(label)
                # The data rides inside the callable. Dask would scatter it as an argument, and
                # scattered data is lost for good with the worker that holds it.
                yield delayed(partial(_with_config, config, task))()

        with self._configured():
            streams = get_active_backend(prefer=self.prefer)[0].supports_return_generator
            results = Parallel(
                self.n_jobs,
                prefer=self.prefer,
                return_as="generator" if streams else "list",
                batch_size=1,
                pre_dispatch="n_jobs + 1",
                max_nbytes=None,
            )(calls())
            yield ((waiting.popleft(), result) for result in results)


def _with_config(config: dict[str, Any], task: Callable[[], Any]) -> Any:
    # scikit-learn's settings are per thread, and can change what a base model does.
    with config_context(**config):
        return task()


@contextmanager
def progress(activity: str, total: int, verbosity: int) -> Iterator[Callable[[int], None]]:
    """Report through the function given here how many members are finished."""
    done = 0
    with ExitStack() as stack:
        bar = stack.enter_context(tqdm(total=total, desc=activity)) if verbosity else None

        def reach(finished: int) -> None:
            nonlocal done
            while done < finished:
                done += 1
                logger.info("%s: member %d of %d done", activity, done, total)
                if bar is not None:
                    bar.update()

        yield reach
        reach(total)
