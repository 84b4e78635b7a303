"""The two searches. Each returns its trials in order, as dicts of `params` and `loss`."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

Loss = Callable[[dict[str, Any]], float]

_STARTUP_TRIALS = 3  # Random trials before TPE takes over, as in the specification.
_LOG_LOCK = threading.Lock()


def space_parts(space: Any) -> list[Mapping]:
    """A search space as a list of dicts, each value of which is a list or a distribution."""
    parts = list(space) if isinstance(space, list | tuple) else [space]
    if not parts or not all(isinstance(part, Mapping) for part in parts):
        raise ValueError("param_distributions must be a dict from parameter names to choices.")
    for part in parts:
        for name, values in part.items():
            is_list = hasattr(values, "__getitem__") and not isinstance(values, str | Mapping)
            if not (hasattr(values, "rvs") or (is_list and len(values))):
                raise ValueError(
                    f"param_distributions[{name!r}] must be a list of choices or a SciPy "
                    f"distribution, not {values!r}."
                )
    return parts


def random_search(loss: Loss, parts: list[Mapping], n_trials: int, seed: Any) -> list[dict]:
    """scikit-learn's sampler, which tries no candidate of a grid twice."""
    if not any(hasattr(values, "rvs") for part in parts for values in part.values()):
        n_trials = min(n_trials, len(ParameterGrid(parts)))
    candidates = ParameterSampler(parts, n_trials, random_state=seed)
    return [{"params": params, "loss": loss(params)} for params in candidates]


def optuna_search(
    loss: Loss, parts: list[Mapping], n_trials: int, seed: int, current: Mapping, verbose: bool
) -> list[dict]:
    """Seeded TPE, which starts from the `current` settings if they all lie in the space."""
    try:
        import optuna
    except ImportError as error:
        raise ImportError(
            "search='optuna' needs Optuna: pip install 'calibration-course[tuning]', "
            "or use search='random'."
        ) from error

    (space,) = parts
    with _log_level(optuna, verbose):
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_STARTUP_TRIALS)
        study = optuna.create_study(direction="minimize", sampler=sampler)
    start = {
        name: position
        for name, values in space.items()
        if name in current and not hasattr(values, "rvs")
        for position, value in enumerate(values)
        if np.array_equal(value, current[name])
    }
    if len(start) == len(space):
        study.enqueue_trial(start)
    trials, known = [], {}
    for number in range(n_trials):
        trial = study.ask()
        params = {name: _suggest(trial, name, values) for name, values in space.items()}
        if (key := tuple(trial.params.values())) not in known:
            known[key] = loss(params)
        study.tell(trial, known[key])
        trials.append({"params": params, "loss": known[key]})
        with _log_level(optuna, verbose) as log:
            log.info("Trial %d finished with value %g: %s", number, known[key], params)
    return trials


def _suggest(trial: Any, name: str, values: Any) -> Any:
    """Optuna accepts only plain choices, so it picks a list's position or a quantile."""
    if not hasattr(values, "rvs"):
        return list(values)[trial.suggest_categorical(name, range(len(values)))]
    value = values.ppf(trial.suggest_float(name, 1e-6, 1 - 1e-6))
    return int(value) if hasattr(values, "pmf") else float(value)


@contextmanager
def _log_level(optuna: Any, verbose: bool) -> Iterator[logging.Logger]:
    """Optuna has one level for the process, so one thread at a time may change it."""
    with _LOG_LOCK:
        before = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(logging.INFO if verbose else logging.WARNING)
        try:
            yield logging.getLogger("optuna")
        finally:
            optuna.logging.set_verbosity(before)
