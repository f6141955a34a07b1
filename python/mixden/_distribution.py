"""The queries of a batch of distributions. The engine computes each; this gives them shape."""

from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _mixden
from ._arguments import Floats, Rng, count, flags, floats, seed
from ._regions import Regions
from ._warnings import HorizonWarning, warn

Tail = Literal["lower", "upper"]
_Values = TypeVar("_Values", bound=ArrayLike)


class Distribution(Regions):
    """A batch of distributions, one for each row, from `predict_distribution` or `normal`.

    An argument is one value for all rows or one for each row; a single distribution takes any
    number. Only `quantiles` and the grid methods cross rows with values.

    >>> Distribution.normal([[1.0]], [[0.0]], [[1.0]]).expected_shortfall(0.01).round(6)
    array([-2.665214])
    """

    def pdf(self, y: ArrayLike) -> Floats:
        """The density; the probability, at a point mass or on a grid."""
        return self._at("pdf", y)

    def logpdf(self, y: ArrayLike) -> Floats:
        """The logarithm of `pdf`; −∞ only at values that can't occur."""
        return self._at("logpdf", y)

    def cdf(self, y: ArrayLike) -> Floats:
        """P(Y ≤ y). With several targets, the probability that each is at most its value."""
        return self._probability("cdf", y)

    def cdf_left(self, y: ArrayLike) -> Floats:
        """P(Y < y): the cdf just before any jump at y."""
        return self._probability("cdf_left", y)

    def logcdf(self, y: ArrayLike) -> Floats:
        """The logarithm of `cdf`, finite long after that underflows."""
        return self._probability("logcdf", y)

    def sf(self, y: ArrayLike) -> Floats:
        """P(Y > y). With several targets, the probability that each exceeds its value."""
        return self._probability("sf", y)

    def logsf(self, y: ArrayLike) -> Floats:
        """The logarithm of `sf`, finite long after that underflows."""
        return self._probability("logsf", y)

    def cdf_with_error(self, y: ArrayLike) -> tuple[Floats, Floats]:
        """`cdf`, and an estimate of its error of integration, which is 0 for one target."""
        values, shape = self._points("y", y)
        cdf, error = _mixden.ask(self._engine, "cdf_with_error", values).reshape(2, *shape)
        return cdf, error

    def log_likelihood(
        self,
        y: ArrayLike,
        *,
        right_censored: ArrayLike | None = None,
        left_censored: ArrayLike | None = None,
    ) -> Floats:
        """`logpdf`, but `logsf` where right-censored and `logcdf` where left-censored."""
        right, left = flags("right_censored", right_censored), flags("left_censored", left_censored)
        if (right * left).any():
            raise ValueError("a row can't be censored on both the left and the right")
        values, shape = self._points("y", y)
        return _mixden.ask(self._engine, "log_likelihood", values, right - left).reshape(shape)

    def pdf_grid(self, ys: ArrayLike) -> Floats:
        """The pdf of every row at every point: (rows, points)."""
        return self._crossed("pdf_grid", ys)

    def cdf_grid(self, ys: ArrayLike) -> Floats:
        """The cdf of every row at every point: (rows, points)."""
        self._flag("cdf_grid", ys)
        return self._crossed("cdf_grid", ys)

    def mass_probabilities(self) -> Floats:
        """The probability of each of `point_masses`: (rows, masses)."""
        flat = _mixden.ask(self._engine, "mass_probabilities")
        return flat.reshape(len(self), len(self.point_masses))

    def ppf(self, q: ArrayLike) -> Floats:
        """The smallest y with P(Y ≤ y) ≥ q."""
        return self._flag("ppf", self._for("ppf", "q", q))

    def isf(self, q: ArrayLike) -> Floats:
        """`ppf(1 - q)`, without the rounding of 1 − q."""
        return self._flag("isf", self._for("isf", "q", q))

    def interval(self, coverage: ArrayLike) -> Floats:
        """The ends of the central interval that holds `coverage`: (rows, 2)."""
        return self._flag("interval", self._for("interval", "coverage", coverage, 2))

    def quantiles(self, levels: ArrayLike) -> Floats:
        """The quantile of every row at every level: (rows, levels). They never cross."""
        levels = floats("levels", levels).ravel()
        flat = _mixden.ask(self._engine, "quantiles", levels)
        return self._flag("quantiles", flat.reshape(len(self), len(levels)))

    def median(self) -> Floats:
        """The median: (rows,), or (rows, targets), like the mode and the moments."""
        return self._flag("median", self._of_targets("median"))

    def mode(self) -> Floats:
        """The highest peak. A point mass is the mode if it outweighs the continuous part."""
        return self._flag("mode", self._of_targets("mode"))

    def mean(self) -> Floats:
        """The mean; ±∞ where one tail is too heavy to have one, and NaN where both are."""
        return self._moment("mean")

    def var(self) -> Floats:
        """The variance; ∞ where it diverges."""
        return self._moment("var")

    def std(self) -> Floats:
        """The standard deviation."""
        return self._moment("std")

    def skewness(self) -> Floats:
        """The skewness; not finite unless the third moment is."""
        return self._moment("skewness")

    def kurtosis(self) -> Floats:
        """The excess kurtosis; not finite unless the fourth moment is."""
        return self._moment("kurtosis")

    def cov(self) -> Floats:
        """The covariance matrices: (rows, targets, targets)."""
        self._flag("cov", np.inf)
        return _mixden.ask(self._engine, "cov").reshape(len(self), self.n_targets, self.n_targets)

    def restricted_mean(self, horizon: ArrayLike | None = None) -> Floats:
        """E[min(Y, horizon)]; by default up to the longest follow-up of the training data."""
        if (limit := self.horizon if horizon is None else horizon) is None:
            raise ValueError("give a horizon, since the model wasn't fitted to right-censored data")
        self._flag("restricted_mean", limit)
        return self._for("restricted_mean", "horizon", limit)

    def beyond_horizon(self, values: ArrayLike) -> NDArray[np.bool_]:
        """Whether each value, such as a quantile, lies where the training data say nothing."""
        return floats("values", values) > (np.inf if self.horizon is None else self.horizon)

    def value_at_risk(self, level: ArrayLike, tail: Tail = "lower") -> Floats:
        """The quantile that leaves probability `level`, at most ½, in `tail`. Its sign is kept."""
        return self._flag("value_at_risk", self._risk("value_at_risk", level, tail))

    def expected_shortfall(self, level: ArrayLike, tail: Tail = "lower") -> Floats:
        """The mean of the quantile function over the share `level`, at most ½, of `tail`."""
        shortfall = self._risk("expected_shortfall", level, tail)
        if self.horizon is not None:
            reach = np.inf if tail == "upper" else self._risk("value_at_risk", level, tail)
            self._flag("expected_shortfall", reach)
        return shortfall

    def crps(self, y: ArrayLike) -> Floats:
        """The continuous ranked probability score, ∫ (F(t) − 1{y ≤ t})² dt. Lower is better."""
        return self._at("crps", y)

    def sample(self, draws: int = 1, rng: Rng = None) -> Floats:
        """Independent draws: (draws, rows), or (draws, rows, targets)."""
        flat = _mixden.ask(self._engine, "sample", draws=(count("draws", draws), seed(rng)))
        self._flag("sample", flat)
        return flat.reshape(draws, len(self), *self._target_axis)

    def _probability(self, query: str, y: ArrayLike) -> Floats:
        self._flag(query, y)
        return self._at(query, y)

    def _crossed(self, query: str, ys: ArrayLike) -> Floats:
        points = floats("ys", ys) if self.n_targets == 1 else self._joint("ys", ys)
        flat = _mixden.ask(self._engine, query, points.ravel())
        return flat.reshape(len(self), points.size // self.n_targets)

    def _of_targets(self, query: str) -> Floats:
        return _mixden.ask(self._engine, query).reshape(self._rows, *self._target_axis)

    def _moment(self, query: str) -> Floats:
        self._flag(query, np.inf)
        return self._of_targets(query)

    def _risk(self, query: str, level: ArrayLike, tail: Tail) -> Floats:
        if tail not in ("lower", "upper"):
            raise ValueError(f"tail must be 'lower' or 'upper', not {tail!r}")
        return self._for(f"{tail} {query}", "level", level)

    def _flag(self, query: str, reach: _Values) -> _Values:
        """Warns if a query reads the distribution as far out as `reach`, past the horizon."""
        if self.horizon is not None and self.beyond_horizon(reach).any():
            warn(
                f"{query} reaches past the longest follow-up, {self.horizon:g}, where the data say "
                "nothing; see restricted_mean() and beyond_horizon()",
                HorizonWarning,
            )
        return reach
