"""What a method predicts, and the scores of that prediction on test rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import special, stats
from scipy.optimize.elementwise import find_root

from .tables import Floats

#: The first and last level bound the central 90% interval.
LEVELS = np.arange(1, 20) / 20


@dataclass(frozen=True)
class Prediction:
    #: One row for each test row, one column for each of `LEVELS`.
    quantiles: Floats
    logpdf: Callable[[Floats], Floats] | None = None


class Predictor(Protocol):
    def __call__(self, x: pd.DataFrame, /) -> Prediction: ...


@dataclass(frozen=True)
class Scores:
    nll: float | None
    quantile_score: float
    coverage: float


def quantile_score(quantiles: Floats, y: Floats) -> float:
    """Twice the mean pinball loss over `LEVELS`."""
    excess = y[:, None] - quantiles
    return float(2 * np.mean(np.maximum(LEVELS * excess, (LEVELS - 1) * excess)))


def score(prediction: Prediction, y: Floats) -> Scores:
    quantiles = prediction.quantiles
    log_densities = prediction.logpdf(y) if prediction.logpdf else None
    # On file a NaN would read as a fit never made, and drop out of the means.
    if np.isnan(quantiles).any() or (log_densities is not None and np.isnan(log_densities).any()):
        raise ValueError("the prediction holds a NaN")
    return Scores(
        nll=None if log_densities is None else -float(np.mean(log_densities)),
        quantile_score=quantile_score(quantiles, y),
        coverage=float(np.mean((quantiles[:, 0] <= y) & (y <= quantiles[:, -1]))),
    )


def normal(locs: Floats, scales: Floats) -> Prediction:
    """One normal distribution a row."""
    quantiles = stats.norm.ppf(LEVELS, locs[:, None], scales[:, None])
    return Prediction(quantiles, lambda y: stats.norm.logpdf(y, locs, scales))


def normal_mixture(weights: Floats, locs: Floats, scales: Floats) -> Prediction:
    """One mixture a row, from arrays of rows by components."""
    weights, locs, scales = (np.asarray(part, dtype=float) for part in (weights, locs, scales))
    weights = weights / weights.sum(axis=1, keepdims=True)

    def cdf_excess(y: Floats, rows: np.ndarray, level: Floats) -> Floats:
        z = (y[:, None] - locs[rows]) / scales[rows]
        return np.sum(weights[rows] * special.ndtr(z), axis=1) - level

    def logpdf(y: Floats) -> Floats:
        return special.logsumexp(stats.norm.logpdf(y[:, None], locs, scales), b=weights, axis=1)

    # Three scales beyond every component lies less mass than the outermost level leaves.
    bracket = (locs - 3 * scales).min(axis=1), (locs + 3 * scales).max(axis=1)
    rows = np.arange(len(locs))
    roots = [find_root(cdf_excess, bracket, args=(rows, level)).x for level in LEVELS]
    return Prediction(np.column_stack(roots), logpdf)
