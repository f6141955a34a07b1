"""cde's queries and plots. Every result is exact, so `n_samples` has no effect."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .._arguments import Floats, floats
from .._distribution import Distribution
from .._training import Estimator

Limits = tuple[float, float]


def matrix(name: str, values: Any) -> Floats:
    """cde reads a flat array as one column."""
    array = floats(name, values)
    return array.reshape(-1, 1) if array.ndim < 2 else array


class Queries(BaseEstimator):
    model_: Estimator
    """The fitted mixden estimator."""
    _rng: np.random.Generator

    can_sample = has_pdf = has_cdf = True

    @property
    def fitted(self) -> bool:
        return hasattr(self, "model_")

    def _model(self) -> Estimator:
        if not self.fitted:
            raise NotFittedError("the model must be fitted first")
        return self.model_

    def _given(self, X: Any) -> Distribution:
        return self._model().predict_distribution(matrix("X", X))

    def pdf(self, X: Any, Y: Any) -> Floats:
        return self._given(X).pdf(Y)

    def log_pdf(self, X: Any, Y: Any) -> Floats:
        return self._given(X).logpdf(Y)

    def cdf(self, X: Any, Y: Any) -> Floats:
        return self._given(X).cdf(Y)

    def score(self, X: Any, Y: Any) -> float:
        """The mean log-likelihood."""
        return self._model().score(matrix("X", X), matrix("Y", Y))

    def sample(self, X: Any) -> tuple[Floats, Floats]:
        """X, and one draw for each of its rows: (rows, ndim_y)."""
        return matrix("X", X), matrix("Y", self._given(X).sample(1, self._rng)[0])

    def mean_(self, x_cond: Any, n_samples: int | None = None) -> Floats:
        """(rows, ndim_y)."""
        return matrix("mean", self._given(x_cond).mean())

    def std_(self, x_cond: Any, n_samples: int | None = None) -> Floats:
        """(rows, ndim_y)."""
        return matrix("std", self._given(x_cond).std())

    def mean_std(self, x_cond: Any, n_samples: int | None = None) -> tuple[Floats, Floats]:
        return self.mean_(x_cond), self.std_(x_cond)

    def covariance(self, x_cond: Any, n_samples: int | None = None) -> Floats:
        """(rows, ndim_y, ndim_y)."""
        return self._given(x_cond).cov()

    def skewness(self, x_cond: Any, n_samples: int | None = None) -> Floats:
        return self._given(x_cond).skewness()

    def kurtosis(self, x_cond: Any, n_samples: int | None = None) -> Floats:
        """The excess kurtosis."""
        return self._given(x_cond).kurtosis()

    def value_at_risk(
        self, x_cond: Any, alpha: float = 0.01, n_samples: int | None = None
    ) -> Floats:
        """The quantile at `alpha`."""
        return self._given(x_cond).ppf(alpha)

    def conditional_value_at_risk(
        self, x_cond: Any, alpha: float = 0.01, n_samples: int | None = None
    ) -> Floats:
        """The mean below the quantile at `alpha`."""
        given = self._given(x_cond)
        if not 0.5 < alpha < 1:
            return given.expected_shortfall(alpha)
        return (given.mean() - (1 - alpha) * given.expected_shortfall(1 - alpha, "upper")) / alpha

    def tail_risk_measures(
        self, x_cond: Any, alpha: float = 0.01, n_samples: int | None = None
    ) -> tuple[Floats, Floats]:
        return self.value_at_risk(x_cond, alpha), self.conditional_value_at_risk(x_cond, alpha)

    def plot2d(
        self,
        x_cond: Any = (0, 1, 2),
        ylim: Limits = (-8, 8),
        resolution: int = 100,
        mode: str = "pdf",
        show: bool = True,
        prefix: str = "",
        numpyfig: bool = False,
    ) -> Any:
        """The pdf or cdf at each x, as a figure, or with `numpyfig` as an RGB array."""
        from .. import _canvas, plot

        given, labels = self._given(x_cond), [f"{prefix}x = {x}" for x in x_cond]
        if mode == "pdf":
            ax = plot.densities(given, labels, limits=ylim, points=resolution)
        elif mode == "cdf":
            ax, ys = _canvas.axes(None), np.linspace(*ylim, resolution)
            ax.plot(ys, given.cdf_grid(ys).T)
            ax.set(xlabel="y", ylabel="cumulative probability")
            ax.legend(labels)
        else:
            raise ValueError(f"mode must be 'pdf' or 'cdf', not {mode!r}")
        return _deliver(ax.figure, show, numpyfig)

    def plot3d(
        self,
        xlim: Limits = (-5, 5),
        ylim: Limits = (-8, 8),
        resolution: int = 100,
        show: bool = False,
        numpyfig: bool = False,
    ) -> Any:
        """The density over one input and one target, as `plot2d` returns it."""
        from .. import plot

        ax = plot.surface(self._model(), matrix("xlim", xlim), limits=ylim, points=resolution)
        return _deliver(ax.figure, show, numpyfig)


def _deliver(figure: Any, show: bool, as_array: bool) -> Any:
    import matplotlib.pyplot as plt
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    if show:
        plt.show()
    if not as_array:
        return figure
    plt.close(figure)
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]
