"""Simulators whose true conditional density is known.

>>> truth = InverseSine()
>>> X, y = truth.sample(1000, rng=0)
>>> truth.distribution(X[:3]).quantiles([0.05, 0.95]).shape
(3, 2)
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._distribution.arguments import Floats, floats
from ._distribution.distribution import Distribution
from ._distribution.results import Divergences

__all__ = [
    "GaussianMixture",
    "Heteroscedastic",
    "InverseSine",
    "JumpAutoregression",
    "LinearStudentT",
    "Simulator",
    "SkewNormal",
]


class Simulator(ABC):
    """Draws rows, and gives the exact distribution of y for any x."""

    n_inputs: int = 1

    def sample(
        self, rows: int, rng: int | np.random.Generator | None = None
    ) -> tuple[Floats, Floats]:
        """X as (rows, inputs), and y as (rows,) or (rows, targets)."""
        return self._draw(rows, np.random.default_rng(rng))

    def distribution(self, X: ArrayLike) -> Distribution:
        """The true distribution of y for each row of X."""
        inputs = floats("X", X)
        if inputs.ndim != 2 or inputs.shape[1] != self.n_inputs:
            raise ValueError(f"X must be (rows, {self.n_inputs}), not {inputs.shape}")
        return self._truth(inputs)

    def divergences(self, model: Any, X: ArrayLike) -> Divergences:
        """How far a fitted model lies from the truth at each row of X."""
        return self.distribution(X).divergences(model.predict_distribution(X))

    @abstractmethod
    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _truth(self, X: Floats) -> Distribution: ...


def _normalised(log_weights: Floats) -> Floats:
    return np.exp(log_weights - log_weights.max(axis=1, keepdims=True))


@dataclass(frozen=True)
class InverseSine(Simulator):
    """Bishop's (1994) inverse problem: x = t + 0.3 sin 2πt + noise, so y ≈ t has up to 3 peaks.

    t is one of 200 even steps in (0, 1), and y is t blurred by one step. The noise is normal.
    """

    noise: float = 0.05

    _STEP = 0.005
    _T = np.arange(_STEP / 2, 1, _STEP)
    _X = _T + 0.3 * np.sin(2 * np.pi * _T)

    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        at = rng.integers(len(self._T), size=rows)
        return rng.normal(self._X[at], self.noise)[:, None], rng.normal(self._T[at], self._STEP)

    def _truth(self, X: Floats) -> Distribution:
        weights = _normalised(-0.5 * ((X - self._X) / self.noise) ** 2)
        return Distribution.normal(weights, self._T, self._STEP)


@dataclass(frozen=True)
class Heteroscedastic(Simulator):
    """x ~ U(−2, 2) and y ~ N(sin 2x, (0.1 + 0.2 x²)²)."""

    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        X = rng.uniform(-2, 2, (rows, 1))
        return X, self._truth(X).sample(1, rng)[0]

    def _truth(self, X: Floats) -> Distribution:
        return Distribution.normal(1, np.sin(2 * X), 0.1 + 0.2 * X**2)


@dataclass(frozen=True)
class JumpAutoregression(Simulator):
    """An AR(1) series with jumps; x is the value before y, and the rows are in order of time.

    y = persistence · x + N(0, noise²), and with `jump_probability` also N(jump_mean, jump_std²).
    """

    persistence: float = 0.5
    noise: float = 0.05
    jump_probability: float = 0.1
    jump_mean: float = -0.2
    jump_std: float = 0.1

    _BURN_IN = 200

    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        series = self._truth(np.zeros((1, 1))).sample(self._BURN_IN + rows, rng)[:, 0]
        for at in range(1, len(series)):
            series[at] += self.persistence * series[at - 1]
        return series[self._BURN_IN - 1 : -1, None].copy(), series[self._BURN_IN :]

    def _truth(self, X: Floats) -> Distribution:
        return Distribution.normal(
            [1 - self.jump_probability, self.jump_probability],
            self.persistence * X + [0, self.jump_mean],
            [self.noise, np.hypot(self.noise, self.jump_std)],
        )


@dataclass(frozen=True)
class SkewNormal(Simulator):
    """x ~ U(−1, 1) and y is skew-normal with location x / 2, scale 1 + x² and shape 4 tanh 2x.

    y is a normal shifted by a half-normal, so the truth is a mixture over the nodes of a
    quadrature. Its density is within 1e-9 of the closed form.
    """

    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        X = rng.uniform(-1, 1, (rows, 1))
        half = np.abs(rng.normal(size=(rows, 1)))
        return X, rng.normal(*self._given(X, half))[:, 0]

    def _truth(self, X: Floats) -> Distribution:
        nodes, weights = np.polynomial.legendre.leggauss(80)
        half = 4.5 * (nodes + 1)
        return Distribution.normal(weights * np.exp(-0.5 * half**2), *self._given(X, half))

    def _given(self, X: Floats, half: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of y, given the half-normal too."""
        shape = 4 * np.tanh(2 * X)
        std = (1 + X**2) / np.hypot(1, shape)
        return X / 2 + std * shape * half, std


@dataclass(frozen=True)
class LinearStudentT(Simulator):
    """x ~ N(0, I), and y is Student-t about the mean m of x, with scale 0.5 + 0.2 |m|."""

    n_inputs: int = 3
    dof: float = 4.0

    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        X = rng.normal(size=(rows, self.n_inputs))
        return X, self._truth(X).sample(1, rng)[0]

    def _truth(self, X: Floats) -> Distribution:
        mean = X.mean(axis=1, keepdims=True)
        return Distribution.student_t(1, mean, 0.5 + 0.2 * np.abs(mean), self.dof)


@dataclass(frozen=True)
class GaussianMixture(Simulator):
    """x and y come from one of several clusters, within which they are independent normals.

    `seed` fixes the clusters' centres, and the full covariance of each one's targets.
    """

    n_inputs: int = 2
    n_targets: int = 2
    n_components: int = 4
    seed: int = 0

    def _clusters(self) -> tuple[Floats, Floats, Floats]:
        rng, count, dims = np.random.default_rng(self.seed), self.n_components, self.n_targets
        factors = np.tril(rng.normal(0, 0.4, (count, dims, dims)), -1)
        factors += rng.uniform(0.3, 0.8, (count, dims, 1)) * np.eye(dims)
        return rng.normal(0, 1.5, (count, self.n_inputs)), rng.normal(0, 2, (count, dims)), factors

    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        X = rng.normal(self._clusters()[0][rng.integers(self.n_components, size=rows)])
        return X, self._truth(X).sample(1, rng)[0]

    def _truth(self, X: Floats) -> Distribution:
        centres, locs, factors = self._clusters()
        weights = _normalised(-0.5 * ((X[:, None] - centres) ** 2).sum(axis=2))
        return Distribution.normal(weights, locs[None], factors[None])
