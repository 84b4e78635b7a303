"""The calibration map for the probability of one of two classes."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._inputs.checks import as_vector, check_forecasts, check_probabilities
from stemflow_ext._inputs.weights import effective_counts
from stemflow_ext._maps.base import CalibrationMap, check_eps, check_ridge
from stemflow_ext._maps.beta_auto import choose_clip, fit_beta_by_evidence
from stemflow_ext._maps.beta_formula import beta_map, fit_beta


@dataclass(eq=False, repr=False)
class BetaCalibrator(CalibrationMap):
    """The increasing calibration map ``sigmoid(a log p - b log(1 - p) + c)`` of Kull et al. (2017).

    By default it corrects as much as the outcomes give evidence for: good forecasts stay nearly
    as they are, and a clear error is removed even with few rows. a and b lie in [0.02, 20], and c
    in [-30, 30].

    Parameters
    ----------
    ridge : "auto", "ensemble" or float
        ``"auto"`` averages fits under nine priors, from "calibrated already" to "anything", by
        their marginal likelihood. A number minimises summed, weighted log loss plus
        ``ridge / 2 * ((a-1)**2 + (b-1)**2 + c**2)``, which shrinks towards the identity map.
        ``"ensemble"``, which takes the place of ``"auto"`` in a stixel ensemble, flattens less,
        because the average of many calibrated models is underconfident.
    eps : "auto" or float
        A number clips forecasts to ``[eps, 1 - eps]``. ``"auto"`` moves an exact 0 or 1 to about
        the rate observed among such forecasts, but not past any other forecast.
    frequency_weights : bool
        As in `calibration_test`. A numeric ridge uses the weights as given either way.

    Attributes
    ----------
    theta_ : ndarray
        (a, b, c).
    eps_ : ndarray
        Forecasts are clipped to ``[eps_[0], 1 - eps_[1]]``.
    n_samples_ : int
        The number of rows given.
    penalty_, objective_ : float
        The ridge term and the whole objective; for ``"auto"``, their averages over the priors.

    Examples
    --------
    Forecasts of 0.1 and 0.9 whose events occurred a quarter and three quarters of the time:

    >>> p, y = [0.1] * 4 + [0.9] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    >>> BetaCalibrator(ridge=0).fit(p, y).predict([0.1, 0.9]).round(2)
    array([0.25, 0.75])

    Eight rows are little evidence, and eight hundred are plenty:

    >>> BetaCalibrator().fit(p, y).predict([0.1, 0.9]).round(2)
    array([0.12, 0.88])
    >>> BetaCalibrator().fit(p * 100, y * 100).predict([0.1, 0.9]).round(2)
    array([0.25, 0.75])
    """

    ridge: float | Literal["auto", "ensemble"] = "auto"
    eps: float | Literal["auto"] = "auto"
    _: KW_ONLY
    frequency_weights: bool = False

    def fit(self, p: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the map from held-out forecasts and their 0/1 outcomes."""
        outcomes, forecasts, weight = check_forecasts(y, p, sample_weight)
        counts = effective_counts(weight, outcomes, frequency_weights=self.frequency_weights)
        if self.eps == "auto":
            clip = choose_clip(forecasts, outcomes, counts)
        else:
            clip = (check_eps(self.eps),) * 2
        if self.ridge in ("auto", "ensemble"):
            for_ensemble = self.ridge == "ensemble"
            fitted = fit_beta_by_evidence(forecasts, outcomes, counts, clip, for_ensemble)
        elif isinstance(self.ridge, str):
            raise ValueError(f"ridge must be 'auto', 'ensemble' or a number, not {self.ridge!r}.")
        else:
            fitted = fit_beta(forecasts, outcomes, weight, check_ridge(self.ridge), clip)
        self.theta_, self.eps_ = fitted.theta, np.array(clip)
        self.objective_, self.penalty_ = fitted.objective, fitted.penalty
        self.n_samples_ = np.shape(p)[0]
        return self

    def predict(self, p: ArrayLike) -> np.ndarray:
        """Calibrated probabilities."""
        clip = self._clip()
        return beta_map(check_probabilities(as_vector(p, "p")), self.theta_, clip)

    def to_sql(self, column: str) -> str:
        """An SQL expression for the calibrated probability, for DuckDB and SQLite.

        It equals `predict` up to rounding. It is NULL where the forecast is NULL, and where
        `predict` would refuse it, as it does a number outside [0, 1]. SQLite needs its math
        functions, which came in version 3.35.

        Parameters
        ----------
        column : str
            The name of the column that holds the forecasts. It is quoted as one identifier, so it
            may hold any character, and cannot be an expression or include a table's name.
        """
        clip = self._clip()
        if not isinstance(column, str) or not column or "\0" in column:
            raise ValueError(f"column must be the name of a column, not {column!r}.")
        name = '"' + column.replace('"', '""') + '"'
        p = f"CAST({name} AS DOUBLE)"
        # With an exponent, DuckDB reads a number as a double and not as a decimal.
        a, b, c, low, high, lowest, highest = (
            np.format_float_scientific(number, trim="0")
            for number in (*self.theta_, *clip, *self.predict([0, 1]))
        )
        # The casts of 0 and 1 make SQLite compare a text column's values as numbers.
        return (
            f"CASE WHEN {name} NOT BETWEEN CAST(0 AS DOUBLE) AND CAST(1 AS DOUBLE) THEN NULL "
            f"WHEN {p} < {low} THEN {lowest} WHEN 1 - {p} < {high} THEN {highest} "
            f"ELSE 1 / (1 + EXP({b} * LN(1 - {p}) - {a} * LN({p}) - ({c}))) END"
        )

    def _clip(self) -> tuple[float, float]:
        check_is_fitted(self, "theta_")
        # Maps saved in format 1 have no eps_.
        low, high = getattr(self, "eps_", (self.eps, self.eps))
        return float(low), float(high)
