"""Correlation between predictions and opinion scores."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from .common import Array


@dataclass(frozen=True)
class CorrelationMetrics:
    plcc: float
    srocc: float
    rmse: float


def compute_plcc(x: Array, y: Array) -> float:
    """0 where either is constant, where the correlation is undefined."""
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else 0.0


def compute_srocc(x: Array, y: Array) -> float:
    return compute_plcc(stats.rankdata(x), stats.rankdata(y))


def compute_correlation_metrics(scores: Array, opinions: Array) -> CorrelationMetrics:
    rmse = float(np.sqrt(np.mean((scores - opinions) ** 2)))
    return CorrelationMetrics(compute_plcc(scores, opinions), compute_srocc(scores, opinions), rmse)


def compute_fitted_correlation_metrics(predictions: Array, opinions: Array) -> CorrelationMetrics:
    """The paper's metrics: after the logistic fit, so that neither scale nor direction counts."""
    mapped = compute_correlation_metrics(fit_logistic(predictions, opinions), opinions)
    # Taken before the fit, whose flat ends would round distinct predictions into ties.
    return CorrelationMetrics(mapped.plcc, abs(compute_srocc(predictions, opinions)), mapped.rmse)


def fit_logistic(predictions: Array, opinions: Array) -> Array:
    """The predictions, mapped to the opinions by the best four-parameter logistic curve."""
    if not np.ptp(predictions):
        return np.full_like(opinions, opinions.mean())
    x = (predictions - predictions.mean()) / predictions.std()
    x *= -1 if compute_srocc(x, opinions) < 0 else 1

    def evaluate_logistic(b: Array) -> Array:
        return np.asarray((b[0] - b[1]) * special.expit((x - b[2]) / b[3]) + b[1])

    start = [opinions.max(), opinions.min(), 0, 1 / 4]
    method = "lm" if len(x) >= len(start) else "trf"
    # Where the best curve is a straight line, the parameters diverge while the curve converges.
    fit = optimize.least_squares(
        lambda b: evaluate_logistic(b) - opinions, start, method=method, max_nfev=500
    )
    return evaluate_logistic(fit.x)
