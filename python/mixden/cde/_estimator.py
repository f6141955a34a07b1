"""cde's methods, over a mixden estimator. Every result is exact, so `n_samples` has no effect."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, ParameterGrid

from .._distribution.arguments import Floats, floats
from .._distribution.distribution import Distribution
from .._estimator.estimator import Estimator
from .._networks import load
from ._options import NOISES, noises, translated

Limits = tuple[float, float]

# cde's models are plain networks, of a continuous target on the real line.
_PLAIN: dict[str, Any] = {"guide": "none", "support": "real", "point_masses": [], "resolution": 0}
_ALWAYS_LISTED = ("n_centers", "center_sampling_method", "x_noise_std", "y_noise_std")


def matrix(name: str, values: Any) -> Floats:
    """cde reads a flat array as one column."""
    array = floats(name, values)
    return array.reshape(-1, 1) if array.ndim < 2 else array


class CdeEstimator(BaseEstimator):
    _NATIVE: ClassVar[type[Estimator]]
    model_: Estimator
    """The fitted mixden estimator."""
    _rng: np.random.Generator

    can_sample = has_pdf = has_cdf = True

    @property
    def fitted(self) -> bool:
        return hasattr(self, "model_")

    @property
    def data_statistics(self) -> dict[str, Floats]:
        """The means and standard deviations of the training columns; empty before a fit."""
        names = ("X_mean", "X_std", "Y_mean", "Y_std")
        return {name: vars(self)[name.lower()] for name in names if name.lower() in vars(self)}

    def __getattribute__(self, name: str) -> Any:
        """An option that was left unset reads as the value that the fit used."""
        value = super().__getattribute__(name)
        if value is None and name not in NOISES and "model_" in vars(self):
            used = self.model_.options_.get(name)
            return tuple(used) if isinstance(used, list) else used
        return value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters as they were set, so that a new fit fills in the others afresh."""
        return {name: vars(self)[name] for name in super().get_params(deep=False)}

    def fit(self, X: Any, Y: Any, eval_set: Any = None, verbose: Any = False) -> Self:
        """Fits the model, validating on `eval_set = (X, Y)` if it is given."""
        X, Y = matrix("X", X), matrix("Y", Y)
        noisy = self._noise(X.shape)
        rows = noisy(X, Y)
        if eval_set is not None:
            given = [matrix("eval_set", part) for part in eval_set]
            eval_set = [np.array(part) for part in noisy(*given)]
            # A training row keeps its noise, or the fit couldn't tell that it is one.
            places = {key: at for at, key in enumerate(_row_keys(X, Y))}
            for row, key in enumerate(_row_keys(*given)):
                if key in places:
                    eval_set[0][row], eval_set[1][row] = (part[places[key]] for part in rows)
        self._keep(self._unfitted(verbose).fit(*rows, eval_set=eval_set), *rows)
        return self

    def fit_by_cv(
        self,
        X: Any,
        Y: Any,
        n_folds: int = 3,
        param_grid: Any = None,
        verbose: Any = True,
        n_jobs: int = -1,
        random_state: int | None = None,
    ) -> dict[str, Any]:
        """Searches `param_grid`, refits with the best parameters, and returns them."""
        X, Y = matrix("X", X), matrix("Y", Y)
        params, candidates = self.get_params(), list(ParameterGrid(param_grid or {}))
        if unknown := {name for it in candidates for name in it} - {*params}:
            raise ValueError(f"param_grid has unknown parameters: {sorted(unknown)}")
        if param_grid is not None and any(any(noises(params | it, X.shape)) for it in candidates):
            trials = (clone(self).set_params(**it) for it in candidates)
            scores = [it._cross_validate(X, Y, n_folds, random_state) for it in trials]
            best = candidates[np.argmax(scores)]
            self.set_params(**best).fit(X, Y, verbose=verbose)
            return best
        model = self._unfitted(verbose).set_params(n_jobs=n_jobs)
        if model.random_state is None:
            model.set_params(random_state=random_state)
        grids = [{name: [it] for name, it in translated(one).items()} for one in candidates]
        X, Y = self._noise(X.shape)(X, Y)
        self._keep(model.fit_by_cv(X, Y, None if param_grid is None else grids, cv=n_folds), X, Y)
        if param_grid is None:
            best = {name: it for name, it in model.best_params_.items() if name not in NOISES}
        else:
            best = candidates[model.best_index_]
        self.set_params(**{name: it for name, it in best.items() if name in params})
        return best

    def eval_by_cv(self, X: Any, Y: Any, n_splits: int = 5, verbose: Any = True) -> float:
        """Fits on all the rows, and returns the cross-validated mean log-likelihood."""
        X, Y = matrix("X", X), matrix("Y", Y)
        return self.fit(X, Y, verbose=verbose)._cross_validate(X, Y, n_splits, None)

    def get_configuration(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and the name of the class as `estimator`."""
        named = {"estimator": type(self).__name__}
        used = {name: getattr(self, name) for name in self.get_params(deep)}
        return dict.fromkeys(_ALWAYS_LISTED) | used | named

    def reset_fit(self) -> None:
        """Forgets the fit."""
        for name in ("model_", "x_mean", "x_std", "y_mean", "y_std"):
            self.__dict__.pop(name, None)

    def save_state(self, path: str | PathLike[str]) -> None:
        """Writes a mixden model file, and makes its folder if need be."""
        model = self._model()
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        model.save(path)

    def load_state(self, path: str | PathLike[str], map_location: Any = None) -> None:
        """Reads a mixden model file. The statistics of the training rows aren't in it."""
        model = load(path)
        if not isinstance(model, self._NATIVE):
            raise ValueError(f"{path} holds a {type(model).__name__}")
        self.reset_fit()
        self._start(model)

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
        from .. import plot
        from ..plot._canvas import axes

        given, labels = self._given(x_cond), [f"{prefix}x = {x}" for x in x_cond]
        if mode == "pdf":
            ax = plot.densities(given, labels, limits=ylim, points=resolution)
        elif mode == "cdf":
            ax, ys = axes(None), np.linspace(*ylim, resolution)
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

    def _model(self) -> Estimator:
        if not self.fitted:
            raise NotFittedError("the model must be fitted first")
        return self.model_

    def _given(self, X: Any) -> Distribution:
        return self._model().predict_distribution(matrix("X", X))

    def _unfitted(self, verbose: Any) -> Estimator:
        return self._NATIVE(**translated(self.get_params()) | _PLAIN, verbose=bool(verbose))

    def _noise(self, shape: tuple[int, ...]) -> Callable[[Floats, Floats], list[Floats]]:
        """What adds the noise to X and Y: once, and in their own units, as cde does."""
        params = self.get_params()
        # Apart from the stream of a user's rows that were drawn with the same seed.
        rng, scales = np.random.default_rng([params["random_seed"] or 0, 1]), noises(params, shape)
        for name, scale in zip(NOISES, scales, strict=True):
            if not 0 <= scale < np.inf:
                raise ValueError(f"{name} must be a finite number from 0, not {scale}")
        return lambda *parts: [
            it + rng.normal(0, scale, it.shape) if scale else it
            for it, scale in zip(parts, scales, strict=True)
        ]

    def _cross_validate(self, X: Floats, Y: Floats, folds: int, seed: int | None) -> float:
        """The mean log-likelihood of clean rows, under fits to noisy ones."""
        splits = KFold(folds, shuffle=True, random_state=seed or 0).split(X)
        fits = ((clone(self).fit(X[train], Y[train]), test) for train, test in splits)
        return float(np.mean([model.score(X[test], Y[test]) for model, test in fits]))

    def _start(self, model: Estimator) -> None:
        self.model_ = model
        self.ndim_x: int | None = model.n_features_in_
        self.ndim_y: int | None = len(model.target_names_)
        self._rng = np.random.default_rng(self.get_params()["random_seed"])

    def _keep(self, model: Estimator, X: Any, Y: Any) -> None:
        self._start(model)
        self.x_mean, self.x_std = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
        self.y_mean, self.y_std = np.nanmean(Y, axis=0), np.nanstd(Y, axis=0)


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


def _row_keys(X: Floats, Y: Floats) -> list[tuple[bytes, bytes]]:
    return [(x.tobytes(), y.tobytes()) for x, y in zip(X, Y, strict=False)]
