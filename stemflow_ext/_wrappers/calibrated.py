"""Estimators whose predictions pass through a calibrator fitted on out-of-fold predictions."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.isotonic import IsotonicRegression
from sklearn.utils.parallel import Parallel, delayed

from stemflow_ext._base_models.constant import ConstantClassifier
from stemflow_ext._base_models.some_classes import SomeClassesModel
from stemflow_ext._folds.cv_argument import Folds
from stemflow_ext._folds.space_time import InsufficientSplitError, fold_support
from stemflow_ext._inputs.frames import take_rows
from stemflow_ext._local.calibrator import LocalCalibrator
from stemflow_ext._maps.affine import AffineCalibrator
from stemflow_ext._maps.beta import BetaCalibrator
from stemflow_ext._maps.common import apply_map, fit_map
from stemflow_ext._maps.multiclass import MulticlassCalibrator
from stemflow_ext._wrappers.base import ClassifierWrapper, RegressorWrapper, Wrapper
from stemflow_ext._wrappers.scores import as_probabilities, fit_score_line
from stemflow_ext._wrappers.training_rows import Rows


@dataclass(eq=False, repr=False)
class _CrossValidatedCalibrated(Wrapper):
    estimator: Any
    calibrator: Any = None
    cv: Any = None
    exclude_features: Any = None
    _: KW_ONLY
    n_jobs: int | None = None
    ensemble: bool = True

    def _fit(self, estimator: Any, rows: Rows, folds: Folds, X: Any) -> None:
        events = rows.y == 1 if self._classifier and not self._many_classes else None
        self.n_train_ = len(rows.y)
        self.events_ = None if events is None else int(events.sum())
        calibrator = self._unfitted_map()
        if self.ensemble not in (True, False):
            raise ValueError(f"ensemble must be True or False, not {self.ensemble!r}.")
        if not folds.pairs:
            self._fit_without_folds(rows)
            return
        sides = list(folds.pairs)
        if not self.ensemble:  # The longest fit goes first, so that the workers end together.
            counted = np.flatnonzero(np.ones(len(rows.y)) if rows.weights is None else rows.weights)
            sides.insert(0, (counted, counted[:0]))
        fitted = Parallel(self.n_jobs)(delayed(self._fit_fold)(estimator, rows, *s) for s in sides)
        models, outputs = map(list, zip(*fitted[-len(folds.pairs) :], strict=True))
        if scored := [k for k, model in enumerate(models) if self._gives_scores(model)]:
            at = np.concatenate([folds.pairs[k][1] for k in scored])
            scores = np.concatenate([outputs[k] for k in scored])
            if self._many_classes and scores.shape[1:] != self.classes_.shape:
                raise ValueError("decision_function must give one score per class, as with 'ovr'.")
            weights = None if rows.weights is None else rows.weights[at]
            self.score_line_ = fit_score_line(scores, rows.y[at], weights)
        predictions = np.concatenate(list(map(self._as_prediction, models, outputs)))
        # A stixel model predicts NaN for the rows that it does not cover.
        covered = ~np.isnan(predictions[:, 0] if self._many_classes else predictions)
        if not covered.any():
            raise ValueError(
                "The estimator predicted NaN for every held-out row, so no calibrator was fitted. "
                "For a stixel model, enlarge its stixels or use smaller blocks in cv."
            )
        validated = np.concatenate([held for _, held in folds.pairs])[covered]
        p, y = predictions[covered], rows.y[validated]
        weights, groups = (None if v is None else v[validated] for v in (rows.weights, rows.groups))
        if isinstance(calibrator, LocalCalibrator):
            self.calibrator_ = clone(calibrator).fit(p, y, take_rows(X, validated), groups, weights)
        else:
            self.calibrator_ = fit_map(calibrator, p, y, weights)
        self.fold_models_ = models if self.ensemble else [fitted[0][0]]
        self.fold_support_ = [
            {**fold_support(*pair, events), "estimator_status": getattr(model, "status_", "fitted")}
            for model, pair in zip(models, folds.pairs, strict=True)
        ]
        self.status_ = "calibrated" if folds.supported else "rare_fold_fallback"

    def _fit_fold(
        self, estimator: Any, rows: Rows, train: np.ndarray, held: np.ndarray
    ) -> tuple[Any, Any]:
        """A model fitted on the rows `train`, and its output for the rows `held`, if any."""
        model = self._fit_inner(estimator, rows.take(train))
        return model, self._output(model, take_rows(rows.X, held)) if len(held) else None

    def _unfitted_map(self) -> Any:
        if self.calibrator is None:
            if self._many_classes:
                return MulticlassCalibrator()
            return BetaCalibrator() if self._classifier else AffineCalibrator()
        if isinstance(self.calibrator, str | type):
            raise TypeError(
                "calibrator must be an object, such as BetaCalibrator(), MulticlassCalibrator() "
                f"or IsotonicRegression(), not {self.calibrator!r}."
            )
        binary = BetaCalibrator | IsotonicRegression | LocalCalibrator
        if self._many_classes and isinstance(self.calibrator, binary):
            raise ValueError(
                f"y has {len(self.classes_):,} classes, but {type(self.calibrator).__name__} takes "
                "two. Leave calibrator out to get a MulticlassCalibrator; for counts, pass y > 0."
            )
        return self.calibrator

    def _as_prediction(self, model: Any, output: np.ndarray) -> np.ndarray:
        return as_probabilities(output, self.score_line_) if self._gives_scores(model) else output

    def _fit_without_folds(self, rows: Rows) -> None:
        if not self._classifier:
            raise InsufficientSplitError(
                f"These rows (n_samples={len(rows.y)}) cannot be split into the folds of cv, so "
                "no prediction can be held out for the calibrator. Use more rows or fewer folds."
            )
        many = self._many_classes
        constant = SomeClassesModel(None, len(self.classes_)) if many else ConstantClassifier()
        self.fold_models_ = [constant.fit(rows.X, rows.y, rows.weights)]
        self.fold_support_ = []
        self.calibrator_ = None
        self.status_ = "no_nonempty_st_split_constant"

    def _models(self) -> list:
        return self.fold_models_

    def _combine(self, outputs: list[np.ndarray], X: Any) -> np.ndarray:
        predictions = list(map(self._as_prediction, self.fold_models_, outputs))
        if self.calibrator_ is None:
            return predictions[0]
        if self._many_classes:
            return np.mean([self.calibrator_.predict(P) for P in predictions], axis=0)
        raw = np.array(predictions, dtype=float)
        covered = ~np.isnan(raw)
        raw[~covered] = 0
        if isinstance(self.calibrator_, LocalCalibrator):
            mapped = np.array([self.calibrator_.predict(p, X) for p in raw])
        else:
            mapped = apply_map(self.calibrator_, raw)
        with np.errstate(invalid="ignore"):  # NaN where every fold model predicts NaN.
            mean = (mapped * covered).sum(axis=0) / covered.sum(axis=0)
        return mean.clip(0, 1) if self._classifier else mean


class CrossValidatedCalibratedClassifier(ClassifierWrapper, _CrossValidatedCalibrated):
    """A classifier fitted once per fold, with one calibration map for all the folds.

    The map is fitted on the pooled out-of-fold probabilities. A prediction is the mean, over the
    fold models, of their mapped probabilities.

    Parameters
    ----------
    estimator : classifier
        It needs ``predict_proba`` or ``decision_function``. It is cloned, and it sees the classes
        as 0, 1, ...
    calibrator : object, optional
        A map with ``fit(p, y)`` and ``predict(p)``. The default is ``BetaCalibrator()`` for two
        classes, and ``MulticlassCalibrator()`` for more. A `LocalCalibrator` also gets all of X,
        even the excluded columns, and the `groups` given to `fit`.
    cv : splitter, list or int, optional
        A list holds (training, validation) positions. A number (default 3) asks for folds of whole
        `groups` if `fit` is given any, and else for shuffled, stratified folds with seed 42. No row
        may be validated twice. Rows that are never validated, like the first of a
        ``TimeSeriesSplit``, train the models but not the map.
    exclude_features : list, optional
        Columns of X that are not predictors. The default is the splitter's own exclusions, which
        for `SpatioTemporalKFold` are the two spatial columns.
    n_jobs : int, optional
        How many models to fit at once; -1 uses every core. It does not change the result.
    ensemble : bool
        False keeps one model, fitted on all rows, in place of the fold models. That costs one more
        fit, and makes the model smaller and quicker to predict.

    Attributes
    ----------
    fold_models_ : list
        The model of each fold, or with ``ensemble=False`` the one model of all rows.
    calibrator_ : object or None
        The fitted map.
    status_ : str
        ``"calibrated"``; ``"rare_fold_fallback"`` if the folds lack a class, though a map was
        fitted; or ``"no_nonempty_st_split_constant"`` if the rows could not be split, so that the
        model is a constant and ``calibrator_`` is None.
    fold_support_ : list of dict
        For each fold, its counts of rows and events, and ``estimator_status``. That is
        ``"single_class_constant"`` if it trained on one class, and so predicts
        (events + 0.5) / (rows + 1), or ``"missing_classes"`` if it lacked some of many classes,
        each of which gets the probability of half a row. No fallback establishes calibration.
    n_train_, events_ : int
        The number of rows, and of those in the second of two classes.
    score_line_ : ndarray
        Only around a ``decision_function``: the slope and intercept that make log-odds of it.
    cv_, features_, classes_
        The splitter as used, the predictors and the labels.

    Notes
    -----
    The default maps use only the ratios of the weights, so scikit-learn's estimator checks that a
    weight equals repeated rows (``check_sample_weight_equivalence_on_*``) do not apply. They pass
    with a map that has ``frequency_weights=True``. All its other checks pass.

    Examples
    --------
    Naive Bayes counts the same evidence five times here, and the map corrects its overconfidence:

    >>> from sklearn.naive_bayes import GaussianNB
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(5000, 1))
    >>> y = rng.random(5000) < 1 / (1 + np.exp(-x[:, 0]))
    >>> model = CrossValidatedCalibratedClassifier(GaussianNB()).fit(np.tile(x, 5), y)
    >>> model.status_
    'calibrated'
    >>> at_one = np.ones((1, 5))  # The truth is 0.73.
    >>> GaussianNB().fit(np.tile(x, 5), y).predict_proba(at_one).round(1)
    array([[0., 1.]])
    >>> model.predict_proba(at_one).round(1)
    array([[0.3, 0.7]])
    """

    _reads_methods = ("predict_proba", "decision_function")
    _calibrates_probabilities = True


class CrossValidatedCalibratedRegressor(RegressorWrapper, _CrossValidatedCalibrated):
    """A regressor fitted once per fold, with one calibration map for its predicted means.

    It calibrates point predictions, not intervals or distributions. The parameters and attributes
    are those of `CrossValidatedCalibratedClassifier`, but the default map is
    ``AffineCalibrator()``, the default folds are not stratified, and rows that cannot be split
    raise ``InsufficientSplitError``.

    Examples
    --------
    A heavy penalty flattens a ridge regression, and the map restores the slope:

    >>> from sklearn.linear_model import Ridge
    >>> x = np.linspace(0, 10, 3000).reshape(-1, 1)
    >>> model = CrossValidatedCalibratedRegressor(Ridge(alpha=20_000)).fit(x, 2 * x[:, 0])
    >>> model.predict([[9.0]]).round()
    array([18.])
    """
