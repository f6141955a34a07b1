"""Simulated tables with each kind of target, and the default models that are fitted to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mixden
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

MODELS = {"MDN": mixden.MixtureDensityNetwork, "KMN": mixden.KernelMixtureNetwork}
INPUTS = [f"x{at}" for at in range(6)]

Floats = NDArray[np.float64]
Targets = Callable[[Floats, pd.DataFrame, np.random.Generator], dict[str, Any]]
"""The targets and roles, from correlated normal columns that depend on the inputs."""


@dataclass(frozen=True)
class Case:
    columns: Targets
    width: int = 1
    roles: tuple[str, ...] = ()
    """Each is also the name of its column."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def targets(self) -> list[str]:
        return [f"y{at}" for at in range(self.width)]

    def table(self, rows: int, seed: int) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.normal(size=(rows, len(INPUTS))), columns=INPUTS)
        turns = np.arange(self.width)
        centres = np.outer(np.sin(2 * x.x0) + 0.5 * x.x1 * x.x2, np.cos(turns))
        centres += np.outer(x.x3, np.sin(turns))
        noise = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, self.width))
        return x.assign(**self.columns((centres + 0.4 * noise).T, x, rng))

    def model(self, name: str, rows: int, path: Path) -> Any:
        """The default model, which is fitted only if `path` doesn't hold it yet."""
        if not path.exists():
            model = MODELS[name](random_state=0, **self.options)
            roles = {role: role for role in self.roles}
            model.fit(self.table(rows, seed=0), self.targets, **roles).save(path)
        return mixden.load(path).set_params(n_jobs=1)


def _each(*maps: Callable[[Floats], Floats]) -> Targets:
    return lambda z, x, rng: {f"y{at}": maps[at % len(maps)](it) for at, it in enumerate(z)}


def _real(z: Floats) -> Floats:
    return z


def _amount(z: Floats) -> Floats:
    return np.maximum(np.exp(z) - 0.5, 0)


def _count(z: Floats) -> Floats:
    return np.floor(3 * np.exp(z))


def _heavy_counts(z: Floats, x: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    return {"y0": np.floor(5 * np.exp(0.5 * z[0]) * rng.pareto(1.2, len(x)))}


def _claims(z: Floats, x: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    exposure = rng.uniform(0.1, 2, len(x))
    return {"y0": rng.poisson(exposure * np.exp(z[0])), "exposure": exposure}


def _censored(z: Floats, x: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    lives, ends = np.exp(z[0]), rng.uniform(0.5, 6, len(x))
    return {"y0": np.minimum(lives, ends), "right_censored": (lives > ends).astype(int)}


def _truncated(z: Floats, x: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    return {"y0": np.exp(z[0]), "truncated_below": np.exp(z[0]) * rng.uniform(0, 0.8, len(x))}


_MIXED = _each(_amount, _count, _real)
CASES = {
    "real": Case(_each(_real)),
    "positive": Case(_each(np.exp)),
    "bounded": Case(_each(expit), options={"support": (0, 1)}),
    "masses": Case(_each(_amount)),
    "counts": Case(_each(_count)),
    "heavy-counts": Case(_heavy_counts),
    "poisson": Case(_claims, roles=("exposure",), options={"family": "poisson"}),
    "negative-binomial": Case(
        _claims, roles=("exposure",), options={"family": "negative_binomial"}
    ),
    "censored": Case(_censored, roles=("right_censored",)),
    "truncated": Case(_truncated, roles=("truncated_below",)),
    "real-2": Case(_each(_real), 2),
    "positive-2": Case(_each(np.exp), 2),
    "mixed-2": Case(_MIXED, 2),
    "real-5": Case(_each(_real), 5),
    "mixed-5": Case(_MIXED, 5),
    "real-20": Case(_each(_real), 20),
}
