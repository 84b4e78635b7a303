"""The second stage of `MulticlassCalibrator`: a multinomial regression on log probabilities.

Each class's logit gains a slope shared by all classes, a slope of its own, a shift, and terms in
the principal components of all the log probabilities. The regression is fitted under each row of
`_PRIORS`, and the fits are averaged by their marginal likelihood. Laplace's approximation gives it,
from the Hessian's block for each class; the blocks also precondition the optimiser. So the cost
grows in proportion to the number of classes.
"""

import numpy as np
from scipy.optimize import minimize

from stemflow_ext._maps.softmax_map import Cases, softmax

# The prior probability, then the standard deviations of the shared slope, a class's slope, its
# shift and its terms between classes. Chosen on the design tables of benchmarks/multiclass.py.
_PRIORS = np.array(
    [
        [0.55, 0.05, 0.02, 0.03, 0.02],  # calibrated already, without the temperature
        [0.1, 0.5, 0.02, 0.03, 0.02],  # the temperature is enough
        [0.15, 0.5, 0.07, 0.15, 0.1],  # each class is slightly miscalibrated
        [0.04, 0.5, 0.05, 1.2, 0.05],  # trained on other class rates
        [0.08, 0.5, 0.2, 0.5, 0.3],  # each class is clearly miscalibrated
        [0.04, 0.5, 0.3, 1.5, 0.8],  # other class rates, and clearly miscalibrated
        [0.04, 1.0, 0.6, 2.0, 2.5],  # anything
    ]
)
# The cost of the terms between classes grows with the square of the number of components, and that
# of finding the components with the cube of the number of classes.
_MOST_COMPONENTS, _MOST_CLASSES_WITH_COMPONENTS = 12, 100
_LEAST_VARIANCE = 1e-3  # Keeps the components of nearly constant forecasts from being magnified.
# The optimiser stops when every gradient is below this, in posterior standard deviations.
_GRADIENT_TOLERANCE, _MOST_STEPS = 0.05, 100


def fit_matrix_scaling(cases: Cases, floor: float, temperature: float) -> tuple[np.ndarray, ...]:
    """The average of the fits under all priors, from log probabilities after a temperature.

    It gives the intercepts, slopes, components and loadings that `MulticlassCalibrator` describes.
    """
    regression = _Regression(cases, floor)
    n_classes, n_components = len(regression.centres), len(regression.components)
    # The shared slope, then for each class its slope, its shift and its loadings.
    coefficients = np.zeros(1 + n_classes * (2 + n_components))
    curvature, fits, log_evidence = regression.curvature(coefficients), [], []
    for number, (probability, *deviations) in enumerate(_PRIORS):
        precisions = np.repeat(deviations, [1, 1, 1, n_components]) ** -2.0
        mean = np.zeros(len(coefficients))
        if number == 0:  # Its shared slope undoes the temperature.
            mean[0], precisions[0] = temperature - 1, precisions[0] / temperature**2
        coefficients, objective = _fit_one_prior(
            regression, mean, precisions, coefficients, curvature
        )
        curvature = regression.curvature(coefficients)
        shared, blocks = curvature
        log_volume = np.log1p(shared / precisions[0])
        log_volume += np.linalg.slogdet(blocks / precisions[1:] + np.eye(2 + n_components))[1].sum()
        fits.append(coefficients)
        log_evidence.append(np.log(probability) - objective - log_volume / 2)
    average = softmax(np.array(log_evidence)[:, None])[0][:, 0] @ fits
    by_class = average[1:].reshape(n_classes, -1).T
    slopes, shifts, loadings = by_class[0], by_class[1], by_class[2:]
    intercepts = shifts - slopes * regression.centres - regression.component_means @ loadings
    return intercepts, average[0] + slopes, regression.components, loadings


class _Regression:
    """The summed log loss and its derivatives, as functions of the coefficients."""

    def __init__(self, cases: Cases, floor: float) -> None:
        z, counts = np.maximum(cases.values, floor), cases.counts
        # A class's slope turns about its most informative forecasts, so as not to act as a shift.
        variance = -np.exp(z) * np.expm1(z) + 1e-12
        self.centres = (variance * z @ counts) / (variance @ counts)
        self.components = _principal_components(z, counts)
        self.component_means = self.components @ (z @ counts) / counts.sum()
        self._pieces = []
        for piece in cases.pieces():
            z = np.maximum(piece.values, floor)
            scores = self.components @ z - self.component_means[:, None]
            common = np.vstack([np.ones(z.shape[1]), scores])  # the predictors of every class
            self._pieces.append((piece, z, common))

    def _logits(
        self, coefficients: np.ndarray, x: np.ndarray, z: np.ndarray, common: np.ndarray
    ) -> np.ndarray:
        by_class = coefficients[1:].reshape(len(x), -1)
        logits = by_class[:, 1:] @ common
        logits += (coefficients[0] + by_class[:, :1]) * z
        logits -= by_class[:, :1] * self.centres[:, None]
        logits += x
        return logits

    def loss_and_gradient(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = 0.0, np.zeros(len(coefficients))
        by_class = gradient[1:].reshape(len(self.centres), -1)
        for piece, z, common in self._pieces:
            logits = self._logits(coefficients, piece.values, z, common)
            residuals, log_total = softmax(logits)
            loss += (log_total - piece.at_outcomes(logits)) @ piece.counts
            residuals[piece.outcomes, np.arange(z.shape[1])] -= 1
            residuals *= piece.counts
            by_class[:, 0] += np.einsum("ij,ij->i", residuals, z)
            by_class[:, 1:] += residuals @ common.T
        gradient[0] = by_class[:, 0].sum()
        by_class[:, 0] -= self.centres * by_class[:, 1]
        return loss, gradient

    def curvature(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The Hessian's entry for the shared slope, and its block for each class."""
        size = 2 + len(self.components)
        shared, blocks = 0.0, np.zeros((len(self.centres), size, size))
        for piece, z, common in self._pieces:
            q = softmax(self._logits(coefficients, piece.values, z, common))[0]
            shared += (q * (z - (q * z).sum(axis=0)) ** 2).sum(axis=0) @ piece.counts
            variance, centred = q * (1 - q) * piece.counts, z - self.centres[:, None]
            products = (common[:, None] * common).reshape(-1, z.shape[1])
            blocks[:, 1:, 1:] += (variance @ products.T).reshape(-1, size - 1, size - 1)
            variance *= centred
            blocks[:, 1:, 0] += variance @ common.T
            blocks[:, 0, 0] += np.einsum("ij,ij->i", variance, centred)
        blocks[:, 0, 1:] = blocks[:, 1:, 0]
        return shared, blocks


def _principal_components(floored: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The leading components, scaled to a total variance of 1."""
    if (n_classes := len(floored)) > _MOST_CLASSES_WITH_COMPONENTS:
        return np.empty((0, n_classes))
    covariance = np.cov(floored, aweights=counts, ddof=0)
    centring = np.eye(n_classes) - 1 / n_classes  # Only differences between logits matter.
    variances, vectors = np.linalg.eigh(centring @ covariance @ centring)
    kept = slice(-min(_MOST_COMPONENTS, n_classes - 1), None)
    return vectors.T[kept] @ centring / np.sqrt(abs(variances[kept].sum()) + _LEAST_VARIANCE)


def _fit_one_prior(
    regression: _Regression,
    mean: np.ndarray,
    precisions: np.ndarray,
    start: np.ndarray,
    curvature: tuple[float, np.ndarray],
) -> tuple[np.ndarray, float]:
    """The coefficients of least penalised loss, and that loss, by L-BFGS in whitened units."""
    shared, blocks = curvature
    shared_scale = (shared + precisions[0]) ** -0.5
    scales = np.linalg.inv(np.linalg.cholesky(blocks + np.diag(precisions[1:])))
    ridges = np.concatenate([precisions[:1], np.tile(precisions[1:], len(blocks))])

    def rescale(vector: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        by_class = matrices @ vector[1:].reshape(len(blocks), -1, 1)
        return np.concatenate([shared_scale * vector[:1], by_class.ravel()])

    def objective(whitened: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = start + rescale(whitened, scales.swapaxes(1, 2))
        loss, gradient = regression.loss_and_gradient(coefficients)
        penalty_gradient = ridges * (coefficients - mean)
        penalty = penalty_gradient @ (coefficients - mean) / 2
        return loss + penalty, rescale(gradient + penalty_gradient, scales)

    options = {"gtol": _GRADIENT_TOLERANCE, "maxiter": _MOST_STEPS}
    found = minimize(objective, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
    return start + rescale(found.x, scales.swapaxes(1, 2)), found.fun
