"""Estimators that choose their own hyperparameters by cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from stemflow_ext._base_models.calls import array_columns, predict_values
from stemflow_ext._folds.cv_argument import Folds
from stemflow_ext._inputs.checks import check_count
from stemflow_ext._inputs.frames import as_float32
from stemflow_ext._wrappers.base import ClassifierWrapper, RegressorWrapper, Wrapper
from stemflow_ext._wrappers.nesting import withhold
from stemflow_ext._wrappers.training_rows import Rows
from stemflow_ext.metrics._scores import log_losses
from stemflow_ext.tuning._search import Loss, optuna_search, random_search, space_parts


@dataclass(eq=False, repr=False)
class _SelfTuning(Wrapper):
    estimator: Any
    param_distributions: Any
    cv: Any = None
    n_trials: int = 4
    random_state: Any = 42
    search: str = "random"
    search_estimator_params: dict[str, Any] | None = None
    exclude_features: Any = None
    verbose: bool = False

    def _fit(self, estimator: Any, rows: Rows, folds: Folds, X: Any) -> None:
        parts = self._checked_space()
        self.best_params_: dict[str, Any] = {}
        self.trials_ = []
        if folds.supported:
            searched = _with_settings(estimator, self.search_estimator_params or {})
            task = self._loss(searched, rows, folds), parts, self.n_trials, self._seed()
            if self.search == "optuna":
                self.trials_ = optuna_search(*task, estimator.get_params(), self.verbose)
            else:
                self.trials_ = random_search(*task)
            best = min(self.trials_, key=lambda trial: trial["loss"])
            if not np.isfinite(best["loss"]):
                raise ValueError(
                    "Every candidate predicted NaN or infinity for some held-out rows. To search "
                    "the settings of a stixel model that covers only some rows, use GridSearchCV."
                )
            self.best_params_, self.best_score_ = dict(best["params"]), best["loss"]
        self.estimator_ = self._fit_inner(_with_settings(estimator, self.best_params_), rows)
        self.status_ = "tuned" if folds.supported else "insufficient_nested_class_support"

    def _checked_space(self) -> list:
        check_count(self.n_trials, "n_trials", 1)
        if self.search not in ("random", "optuna"):
            raise ValueError(f"search must be 'random' or 'optuna', not {self.search!r}.")
        parts = space_parts(self.param_distributions)
        if self.search == "optuna" and len(parts) > 1:
            raise ValueError("search='optuna' takes one dict of param_distributions, not several.")
        searched = {name for part in parts for name in part}
        if both := sorted(searched.intersection(self.search_estimator_params or ())):
            raise ValueError(f"{both} cannot be both searched and in search_estimator_params.")
        return parts

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        # Without a seed, scikit-learn would draw from NumPy's global generator.
        if self.random_state is None or isinstance(self.random_state, np.random.Generator):
            return int(np.random.default_rng(self.random_state).integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _loss(self, estimator: Any, rows: Rows, folds: Folds) -> Loss:
        """The function from a candidate's settings to its loss, pooled over the validated rows."""
        sides: list = [(rows.take(train), rows.take(held).X, {}) for train, held in folds.pairs]
        validated = np.concatenate([held for _, held in folds.pairs])
        y, weights = rows.y[validated], None if rows.weights is None else rows.weights[validated]

        def loss(params: dict[str, Any]) -> float:
            candidate = _with_settings(estimator, params)
            predicted = np.concatenate([self._predict_held_out(candidate, *fold) for fold in sides])
            if not np.isfinite(predicted).all():
                return float("inf")
            if self._classifier:
                losses = log_losses(y if self._many_classes else y == 1, predicted)
            else:
                losses = (y - predicted) ** 2
            return float(np.average(losses, weights=weights))

        return loss

    def _predict_held_out(self, candidate: Any, train: Rows, held: Any, shared: dict) -> np.ndarray:
        """A candidate's predictions. XGBoost's trials on one fold keep their matrix in `shared`."""
        is_plain = train.options.keys() <= {"sample_weight", "groups"} and not self._many_classes
        if is_plain and hasattr(candidate, "fit_trial"):
            weights = train.options.get("sample_weight")
            model = clone(candidate).fit_trial(train.X, train.y, weights, shared)
            if array_columns(model) is not None:
                return model.predict_array(as_float32(held)).astype(float)
        else:
            model = self._fit_inner(candidate, train)
        return predict_values(model, held, self._classifier)

    def _models(self) -> list:
        return [self.estimator_]

    def _combine(self, outputs: list[np.ndarray], X: Any) -> np.ndarray:
        return np.asarray(outputs[0], dtype=float)


def _with_settings(estimator: Any, params: dict[str, Any]) -> Any:
    # A choice may itself be an estimator, whose own settings may be searched too.
    copies = {name: clone(value, safe=False) for name, value in params.items()}
    changed = clone(estimator).set_params(**copies) if params else estimator
    # A search over an inner wrapper's exclusions must not undo those of the outer one.
    return withhold(changed, estimator._exclusions() if isinstance(estimator, Wrapper) else ())


class SelfTuningClassifier(ClassifierWrapper, _SelfTuning):
    """A classifier that picks the settings of least cross-validated log loss, then refits.

    Parameters
    ----------
    estimator : classifier
        It needs ``predict_proba``. It is cloned, and it sees the classes as 0, 1, ...
    param_distributions : dict
        For each parameter name, a list of choices or a SciPy distribution.
    cv, exclude_features
        As in `CrossValidatedCalibratedClassifier`. Every trial uses the same folds.
    n_trials : int
        How many candidates to try.
    random_state : int or None
        The search's seed. It does not seed the estimator or the folds.
    search : {"random", "optuna"}
        scikit-learn's sampler, or TPE, which tries the estimator's own settings first if they all
        lie in the space.
    search_estimator_params : dict, optional
        Settings for the search alone, such as fewer trees.
    verbose : bool
        Whether Optuna logs each trial.

    Attributes
    ----------
    estimator_ : classifier
        The estimator with ``best_params_``, fitted on all rows.
    best_params_, best_score_
        The winner and its loss (lower is better).
    trials_ : list of dict
        Each trial's ``params`` and ``loss``, in order.
    status_ : str
        ``"tuned"``, or ``"insufficient_nested_class_support"`` if the folds lack a class. Then
        there is no search and no ``best_score_``, and the estimator keeps its settings.

    Examples
    --------
    Where one threshold is all there is to learn, a deep tree learns noise:

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(600, 2))
    >>> y = rng.random(600) < np.where(X[:, 0] > 0, 0.8, 0.2)
    >>> tree = DecisionTreeClassifier(random_state=0)
    >>> SelfTuningClassifier(tree, {"max_depth": [1, 6, 12]}).fit(X, y).best_params_
    {'max_depth': 1}
    """


class SelfTuningRegressor(RegressorWrapper, _SelfTuning):
    """A regressor that picks the settings of least cross-validated squared error, then refits.

    The parameters and attributes are those of `SelfTuningClassifier`. The search is skipped only
    if the rows cannot be split.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> x = np.linspace(0, 1, 30).reshape(-1, 1)
    >>> SelfTuningRegressor(Ridge(), {"alpha": [0.01, 100]}).fit(x, 3 * x[:, 0]).best_params_
    {'alpha': 0.01}
    """
