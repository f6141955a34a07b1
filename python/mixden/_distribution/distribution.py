"""The queries of a batch of distributions. The engine computes each; this reads its arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _mixden
from .._mixden import Query
from .._warnings import HorizonWarning, warn
from .arguments import Floats, Rng, count, floats, joint, per_row, result_shape, seed, sides
from .mixtures import Mixtures, Tail
from .outcomes import outcomes
from .results import Divergences, Modes, Region, regions

DRAWS = 1000


class Distribution(Mixtures):
    """A batch of distributions, one for each row, from `predict_distribution` or `normal`.

    An argument is one value for all rows or one for each row; a single distribution takes any
    number. Only `quantiles` and the grid methods cross rows with values. Queries that take `draws`
    are exact for one target, and estimated from that many draws for several.

    >>> Distribution.normal([[1.0]], [[0.0]], [[1.0]]).expected_shortfall(0.01).round(6)
    array([-2.665214])
    """

    def pdf(self, y: ArrayLike) -> Floats:
        """The density; the probability, at a point mass or on a grid."""
        return self._at(Query.PDF, y)

    def logpdf(self, y: ArrayLike) -> Floats:
        """The logarithm of `pdf`; −∞ only at values that can't occur."""
        return self._at(Query.LOGPDF, y)

    def cdf(self, y: ArrayLike) -> Floats:
        """P(Y ≤ y). With several targets, the probability that each is at most its value."""
        return self._at(Query.CDF, y)

    def cdf_left(self, y: ArrayLike) -> Floats:
        """P(Y < y): the cdf just before any jump at y."""
        return self._at(Query.CDF_LEFT, y)

    def logcdf(self, y: ArrayLike) -> Floats:
        """The logarithm of `cdf`, finite long after that underflows."""
        return self._at(Query.LOGCDF, y)

    def sf(self, y: ArrayLike) -> Floats:
        """P(Y > y). With several targets, the probability that each exceeds its value."""
        return self._at(Query.SF, y)

    def logsf(self, y: ArrayLike) -> Floats:
        """The logarithm of `sf`, finite long after that underflows."""
        return self._at(Query.LOGSF, y)

    def hazard(self, y: ArrayLike) -> Floats:
        """`pdf` over `sf`; at a point mass or on a grid, P(Y = y | Y ≥ y)."""
        return self._for(Query.HAZARD, "y", y)

    def cumulative_hazard(self, y: ArrayLike) -> Floats:
        """−ln P(Y > y)."""
        return self._for(Query.CUMULATIVE_HAZARD, "y", y)

    def cdf_with_error(self, y: ArrayLike) -> tuple[Floats, Floats]:
        """`cdf`, and an estimate of its error of integration, which is 0 for one target."""
        values, shape = self._points(y)
        cdf, error = self._ask(Query.CDF_WITH_ERROR, values).reshape(2, *shape)
        return cdf, error

    def log_likelihood(
        self,
        y: ArrayLike,
        *,
        right_censored: ArrayLike | None = None,
        left_censored: ArrayLike | None = None,
        event: ArrayLike | None = None,
        interval_end: ArrayLike | None = None,
        truncated_below: ArrayLike | None = None,
        truncated_above: ArrayLike | None = None,
    ) -> Floats:
        """`logpdf`, but `logsf` where right-censored and `logcdf` where left-censored.

        The other roles are as in `fit`. With any of them, these are the terms of
        `metrics.log_likelihood`, and every role that the fit had is needed.
        """
        roles = event, interval_end, truncated_below, truncated_above
        if all(role is None for role in roles):
            return self._at(Query.LOG_LIKELIHOOD, y, sides=sides(right_censored, left_censored))
        values, shape = self._points(y)
        rows = np.broadcast_to(values, self._rows) if values.size == 1 else values
        observed = outcomes(self, rows, None, None, right_censored, left_censored, *roles)
        return _mixden.log_likelihoods(self._engine, observed).reshape(shape)

    def pdf_grid(self, ys: ArrayLike) -> Floats:
        """The pdf of every row at every point: (rows, points)."""
        return self._crossed(Query.PDF_GRID, ys)

    def cdf_grid(self, ys: ArrayLike) -> Floats:
        """The cdf of every row at every point: (rows, points)."""
        return self._crossed(Query.CDF_GRID, ys)

    def mass_probabilities(self) -> Floats:
        """The probability of each of `point_masses`, target after target: (rows, masses)."""
        return self._ask(Query.MASS_PROBABILITIES)

    def ppf(self, q: ArrayLike) -> Floats:
        """The smallest y with P(Y ≤ y) ≥ q."""
        return self._for(Query.PPF, "q", q)

    def isf(self, q: ArrayLike) -> Floats:
        """`ppf(1 - q)`, without the rounding of 1 − q."""
        return self._for(Query.ISF, "q", q)

    def interval(self, coverage: ArrayLike) -> Floats:
        """The ends of the central interval that holds `coverage`: (rows, 2)."""
        return self._for(Query.INTERVAL, "coverage", coverage)

    def quantiles(self, levels: ArrayLike) -> Floats:
        """The quantile of every row at every level: (rows, levels). They never cross."""
        return self._ask(Query.QUANTILES, floats("levels", levels).ravel())

    def median(self) -> Floats:
        """The median: (rows,), or (rows, targets), like the mode and the moments."""
        return self._ask(Query.MEDIAN)

    def mode(self) -> Floats:
        """The highest peak. A point mass is the mode if it outweighs the continuous part."""
        return self._ask(Query.MODE)

    def mean(self) -> Floats:
        """The mean; ±∞ where one tail is too heavy to have one, and NaN where both are."""
        return self._ask(Query.MEAN)

    def var(self) -> Floats:
        """The variance; ∞ where it diverges."""
        return self._ask(Query.VAR)

    def std(self) -> Floats:
        """The standard deviation."""
        return self._ask(Query.STD)

    def skewness(self) -> Floats:
        """The skewness; not finite unless the third moment is."""
        return self._ask(Query.SKEWNESS)

    def kurtosis(self) -> Floats:
        """The excess kurtosis; not finite unless the fourth moment is."""
        return self._ask(Query.KURTOSIS)

    def cov(self) -> Floats:
        """The covariance matrices: (rows, targets, targets)."""
        return self._ask(Query.COV)

    def entropy(self, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """The mean of −`logpdf` over the distribution itself, in nats."""
        return self._ask(Query.ENTROPY, draws=_draws(draws, rng))

    def restricted_mean(self, horizon: ArrayLike | None = None) -> Floats:
        """E[min(Y, horizon)]; by default up to the longest follow-up of the training data."""
        if (limit := self.horizon if horizon is None else horizon) is None:
            raise ValueError("give a horizon, since the model wasn't fitted to right-censored data")
        return self._for(Query.RESTRICTED_MEAN, "horizon", limit)

    def beyond_horizon(self, values: ArrayLike) -> NDArray[np.bool_]:
        """Whether each value, such as a quantile, lies where the training data say nothing."""
        array, (least, most) = floats("values", values), self.known_range
        return (array < least) | (array > most)

    def value_at_risk(self, level: ArrayLike, tail: Tail = "lower") -> Floats:
        """The quantile that leaves probability `level`, at most ½, in `tail`. Its sign is kept."""
        return self._for(Query.VALUE_AT_RISK, "level", level, upper=_is_upper(tail))

    def expected_shortfall(self, level: ArrayLike, tail: Tail = "lower") -> Floats:
        """The mean of the quantile function over the share `level`, at most ½, of `tail`."""
        return self._for(Query.EXPECTED_SHORTFALL, "level", level, upper=_is_upper(tail))

    def layer(self, lower: ArrayLike, upper: ArrayLike = np.inf) -> Floats:
        """What a layer pays on average: E[min(max(Y − lower, 0), upper − lower)]."""
        if self._rows == 1:
            lower, upper = np.broadcast_arrays(floats("lower", lower), floats("upper", upper))
        tops, _ = per_row("upper", upper, self._rows)
        return self._for(Query.LAYER, "lower", lower, thresholds=tops)

    def crps(self, y: ArrayLike) -> Floats:
        """The continuous ranked probability score, ∫ (F(t) − 1{y ≤ t})² dt. Lower is better."""
        return self._at(Query.CRPS, y)

    def sample(self, draws: int = 1, rng: Rng = None) -> Floats:
        """Independent draws: (draws, rows), or (draws, rows, targets)."""
        return self._ask(Query.SAMPLE, draws=_draws(draws, rng))

    def sample_total(self, draws: int = 1, rng: Rng = None, frequency: ArrayLike = 1) -> Floats:
        """Draws of the sum over the rows, taken as independent: (draws,), or (draws, targets).

        They are `sample(draws, rng).sum(axis=1)`, without the memory. With a `frequency`, each
        row stands for so many independent cases.
        """
        cases, _ = per_row("frequency", frequency, self._rows)
        return self._ask(Query.SAMPLE_TOTAL, cases, draws=_draws(draws, rng))

    def modes(self) -> list[Modes]:
        """Every local peak of each row. Off a grid, point masses aren't among them."""
        rows = (np.reshape(row, (-1, self.n_targets + 1)) for row in _mixden.modes(self._engine))
        return [Modes(row[:, :-1] if self.n_targets > 1 else row[:, 0], row[:, -1]) for row in rows]

    def highest_density_region(self, coverage: ArrayLike) -> list[Region]:
        """Each row's smallest region that holds `coverage`; it can be several intervals."""
        extents, _ = per_row("coverage", coverage, self._rows)
        return regions(_mixden.regions(self._engine, extents, are_thresholds=False))

    def region_above(self, threshold: ArrayLike) -> list[Region]:
        """Each row's region where the pdf is at least `threshold`."""
        extents, _ = per_row("threshold", threshold, self._rows)
        return regions(_mixden.regions(self._engine, extents, are_thresholds=True))

    def density_threshold(self, coverage: ArrayLike, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """The lowest pdf within the highest-density region that holds `coverage`."""
        return self._for(Query.DENSITY_THRESHOLD, "coverage", coverage, draws=_draws(draws, rng))

    def region_contains(self, y: ArrayLike, threshold: ArrayLike) -> NDArray[np.bool_]:
        """Whether y is in the region of `threshold`, for any number of targets."""
        values, thresholds = self._points(y)[0], per_row("threshold", threshold, self._rows)[0]
        return self._ask(Query.REGION_CONTAINS, values, thresholds=thresholds).astype(bool)

    def density_rank(self, y: ArrayLike, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """The coverage above which the highest-density region holds y."""
        return self._at(Query.DENSITY_RANK, y, draws=_draws(draws, rng))

    def energy_score(self, y: ArrayLike, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """E‖Y − y‖ − ½ E‖Y − Y′‖, which is the CRPS for one target. Lower is better."""
        return self._at(Query.ENERGY_SCORE, y, draws=_draws(draws, rng))

    def squared_pdf_integral(self, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """∫ p². The CDE loss is this less 2 p(y)."""
        return self._ask(Query.SQUARED_PDF_INTEGRAL, draws=_draws(draws, rng))

    def divergences(
        self,
        other: "Distribution",
        draws: int = DRAWS,
        rng: Rng = 0,
        *,
        logpdf: Callable[[int, list[float]], float] | None = None,
    ) -> Divergences:
        """The KL, Jensen–Shannon and Hellinger divergences of `other` (q) from this (p), by row.

        For a continuous p that is no mixture, give `logpdf(row, targets)`. This distribution then
        only shows where to integrate: it needs p's bounds, and a component at each of p's peaks.
        """
        if not isinstance(other, Distribution):
            raise TypeError(f"other must be a Distribution, not {type(other).__name__}")
        flat = _mixden.divergences(self._engine, other._engine, logpdf, _draws(draws, rng))
        return Divergences(*flat.reshape(-1, 3).T)

    def _ask(self, query: Query, points: Floats | None = None, **more: Any) -> Floats:
        answer, warning = query.ask(self._engine, points, **more)
        if warning:
            warn(warning, HorizonWarning)
        return answer

    def _at(self, query: Query, y: ArrayLike, **more: Any) -> Floats:
        """Asks a query whose argument is values of the targets."""
        values, shape = self._points(y)
        answer = self._ask(query, values, **more)
        return answer if len(shape) == 1 else answer.reshape(shape)

    def _for(self, query: Query, name: str, argument: ArrayLike, **more: Any) -> Floats:
        """Asks a query whose argument is one number a row."""
        values, shape = per_row(name, argument, self._rows)
        answer = self._ask(query, values, **more)
        return answer if len(shape) == 1 else answer.reshape(shape + answer.shape[1:])

    def _crossed(self, query: Query, ys: ArrayLike) -> Floats:
        """Asks every row at every point."""
        dims = self.n_targets
        points = floats("ys", ys) if dims == 1 else joint("ys", ys, dims, self.target_names)
        return self._ask(query, points.ravel())

    def _points(self, y: Any) -> tuple[Floats, tuple[int, ...]]:
        """Values of all the targets, flat, and the shape of the results."""
        if self.n_targets == 1:
            return per_row("y", y, self._rows)
        array = joint("y", y, self.n_targets, self.target_names)
        return array.ravel(), result_shape("y", array.shape[:-1], self._rows)


def _is_upper(tail: Tail) -> bool:
    if tail not in ("lower", "upper"):
        raise ValueError(f"tail must be 'lower' or 'upper', not {tail!r}")
    return tail == "upper"


def _draws(draws: int, rng: Rng) -> tuple[int, int]:
    return count("draws", draws), seed(rng)
