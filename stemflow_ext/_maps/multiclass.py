"""The default calibration map for three or more classes."""

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.classes import column_names
from stemflow_ext._maps.matrix_scaling import fit_matrix_scaling
from stemflow_ext._maps.softmax_map import Cases, SoftmaxMap, softmax
from stemflow_ext._maps.temperature import as_logits, choose_eps, fit_temperature

# The values of eps to choose from. The larger suit models whose small probabilities are too small.
_SMALLEST_EPS, _LARGER_EPS = 1e-40, (1e-12, 1e-6, 1e-3, 0.03)
# The log likelihood that a larger eps must gain: Akaike's penalty for one parameter.
_PENALTY_FOR_EPS = 1.0
_LOWEST_FLOOR = -30.0  # Lower log probabilities, as of masked classes, would dominate the terms.


class MulticlassCalibrator(SoftmaxMap):
    """A temperature, then a shift and a slope for each class, and terms between classes.

    This is the structured matrix scaling of Berta et al. (2026), with its shrinkage chosen from
    the data: fits under several priors, from "calibrated already" to "anything", are averaged by
    their marginal likelihood. Good forecasts stay nearly as they are, and wrong class rates are
    corrected even with few rows. Unlike a temperature, it can change which class is the likeliest.

    ``logits`` and ``frequency_weights``, and the attributes ``n_classes_`` and ``columns_``, are
    those of `TemperatureCalibrator`.

    Attributes
    ----------
    eps_, temperature_ : float
        The first stage is ``x = log_softmax(log(P + eps_) / temperature_)``.
    floor_ : float
        The smallest x in `fit`, or -30 if that is more. The second stage reads
        ``z = maximum(x, floor_)``, so that it does not extrapolate.
    intercepts_, slopes_ : ndarray of shape (n_classes,)
    components_, loadings_ : ndarray of shape (n_components, n_classes)
        The result is ``softmax(x + intercepts_ + slopes_ * z + z @ components_.T @ loadings_)``.
        The last term, between classes, has at most 12 components, and none above 100 classes.

    Examples
    --------
    A model that was trained on balanced classes, whose true rates are 80%, 15% and 5%:

    >>> P, y = [[1 / 3, 1 / 3, 1 / 3]] * 1000, [0] * 800 + [1] * 150 + [2] * 50
    >>> MulticlassCalibrator().fit(P, y).predict(P[:1]).round(2)
    array([[0.8 , 0.15, 0.05]])
    """

    def __init__(self, logits: bool = False, *, frequency_weights: bool = False) -> None:
        self.logits = logits
        self.frequency_weights = frequency_weights

    def predict(self, P: ArrayLike) -> np.ndarray:
        """Calibrated probabilities, in the shape of P, whose columns must be ordered as in fit."""
        mapped, names = super().predict(P), column_names(P)
        if names and self.columns_ and names != self.columns_:
            raise ValueError(f"P has the columns {names}, but had {self.columns_} in fit.")
        return mapped

    def _fit(self, cases: Cases) -> None:
        least = choose_eps(cases, self.logits, _SMALLEST_EPS)
        has_mask = not least and cases.values.min() == -np.inf
        candidates = [least, *(eps for eps in _LARGER_EPS if eps > least and not has_mask)]
        fits = {eps: fit_temperature(cases, self.logits, eps, ridge=1) for eps in candidates}
        self.eps_ = min(fits, key=lambda eps: fits[eps][1] + _PENALTY_FOR_EPS * (eps > least))
        self.temperature_, _ = fits[self.eps_]
        scaled = cases._replace(values=self._first_stage(cases.values))
        self.floor_ = max(float(scaled.values.min()), _LOWEST_FLOOR)
        self.intercepts_, self.slopes_, self.components_, self.loadings_ = fit_matrix_scaling(
            scaled, self.floor_, self.temperature_
        )

    def _first_stage(self, values: np.ndarray) -> np.ndarray:
        logits = as_logits(values, self.logits, self.eps_) / self.temperature_
        return logits - softmax(logits)[1]

    def _calibrated_logits(self, values: np.ndarray) -> np.ndarray:
        x = self._first_stage(values)
        z = np.maximum(x, self.floor_)
        between_classes = self.loadings_.T @ (self.components_ @ z)
        return x + self.intercepts_[:, None] + self.slopes_[:, None] * z + between_classes
