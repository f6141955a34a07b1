"""What a batch of distributions is made of: building one, taking it apart and describing it."""

import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _mixden
from .._batch import _restore
from .._tables.rows import place_of_target
from .arguments import Floats, joint, labelled, per_row
from .parameters import dofs_of, mixture, shapes
from .results import TailLaw

Tail = Literal["lower", "upper"]


class Mixtures:
    """A `Distribution` without its queries."""

    # Without this, NumPy would take a batch for a nested sequence, since each item is a batch.
    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a Distribution isn't an array; ask it for mean(), quantiles() or sample()")

    def __init__(self, engine: _mixden.Batch, targets: Sequence[str] | None = None) -> None:
        if not isinstance(engine, _mixden.Batch):
            raise TypeError("use Distribution.normal(weights, locs, scales), or a fitted model")
        self._engine = engine
        self._rows, self.n_components, self.n_targets = engine.size
        self.target_names = targets

    @classmethod
    def normal(cls, weights: ArrayLike, locs: ArrayLike, scales: ArrayLike) -> Self:
        """Mixtures of normals. Each argument is (rows, components), or broadcasts to that.

        Each row's weights are normalised, and scales are standard deviations. For several targets
        `locs` is (rows, components, targets), and `scales` is the same, or (rows, components) if
        isotropic, or lower Cholesky factors (rows, components, targets, targets).
        """
        return cls(mixture("normal", weights, locs, scales))

    @classmethod
    def laplace(cls, weights: ArrayLike, locs: ArrayLike, scales: ArrayLike) -> Self:
        """Mixtures of Laplace components, with arguments as in `normal`."""
        return cls(mixture("laplace", weights, locs, scales))

    @classmethod
    def student_t(
        cls, weights: ArrayLike, locs: ArrayLike, scales: ArrayLike, dofs: ArrayLike
    ) -> Self:
        """Mixtures of Student-t components, with degrees of freedom shaped like `weights`."""
        return cls(mixture("student_t", weights, locs, scales, dofs=dofs))

    @classmethod
    def poisson(cls, weights: ArrayLike, means: ArrayLike) -> Self:
        """Mixtures of Poisson components, with means shaped like `weights`."""
        return cls(mixture("poisson", weights, means, 1.0))

    @classmethod
    def negative_binomial(cls, weights: ArrayLike, means: ArrayLike, sizes: ArrayLike) -> Self:
        """Mixtures of negative binomial components, each of variance mean + mean² / size."""
        return cls(mixture("negative_binomial", weights, means, 1.0, dofs=sizes))

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, index: Any) -> Self:
        """The rows at a position, a slice, positions or a mask; always a batch."""
        if isinstance(index, int | np.integer):
            if not -self._rows <= index < self._rows:
                raise IndexError(f"row {index} is out of range for {self._rows} distributions")
            rows = np.array([index % self._rows], np.uintp)
        else:
            rows = np.arange(self._rows, dtype=np.uintp)[index]
            if rows.ndim > 1:
                raise IndexError("a Distribution has one axis, its rows")
        return type(self)(self._engine.select(np.atleast_1d(rows)), self.target_names)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(self._rows))

    def __reduce__(self) -> tuple[Any, ...]:
        engine = self._engine
        parts = (engine.family, engine.size, engine.weights(), engine.shapes(True), engine.space())
        return _restore, (type(self), (*parts, engine.factors()), self.target_names, engine.tails)

    def __repr__(self) -> str:
        facts = [f"rows={self._rows}", f"components={self.n_components}", f"family={self.family!r}"]
        targets = self.target_names or (self.n_targets > 1 and self.n_targets)
        masses = [kind["point_masses"] for kind in self._kinds()]
        optional = {
            "targets": targets,
            "support": np.isfinite(self.support).any() and self.support.tolist(),
            "point_masses": any(masses) and (masses if self.n_targets > 1 else masses[0]),
            "resolution": np.any(self.resolution) and np.asarray(self.resolution).tolist(),
            "horizon": self.horizon,
            "tails": [side for side, law in self.tails.items() if law],
        }
        facts += [f"{name}={value}" for name, value in optional.items() if value]
        return f"Distribution({', '.join(facts)})"

    def marginal(self, target: int | str) -> Self:
        """The distributions of one target alone, by position or name."""
        at = self._position(target)
        return type(self)(self._engine.marginal(at), self.target_names and [self.target_names[at]])

    def conditional(self, given: Mapping[Any, ArrayLike]) -> Self:
        """The distributions of the other targets, given values of some: `{position or name: y}`."""
        targets = [self._position(target) for target in given]
        values = (per_row("a given value", y, self._rows)[0] for y in given.values())
        columns = np.broadcast_arrays(*values)
        engine = self._engine.conditional(targets, np.transpose(columns).ravel())
        names = [name for at, name in enumerate(self.target_names or []) if at not in targets]
        return type(self)(engine, names or None)

    def linear(self, weights: ArrayLike | Mapping[Any, ArrayLike]) -> Self:
        """The exact distributions of a weighted sum of the targets, such as a portfolio.

        `weights` is (targets,), (rows, targets), or `{position or name: weight}` with the others
        at 0. The components must be normal or Student-t, and the targets that have a weight
        continuous and unbounded; otherwise weigh the draws of `sample`.

        >>> from mixden import Distribution
        >>> Distribution.normal([[1]], [[[1, 2]]], [[[3, 4]]]).linear([1, -1]).std()
        array([5.])
        """
        weights = labelled(weights, self.target_names)
        if isinstance(weights, Mapping):
            columns = [np.zeros(1)] * self.n_targets
            for target, weight in weights.items():
                columns[self._position(target)] = per_row("a weight", weight, self._rows)[0]
            weights = np.transpose(np.broadcast_arrays(*columns))
        array = joint("weights", weights, self.n_targets, self.target_names)
        if array.ndim > 2:
            raise ValueError(f"weights must be (targets,) or (rows, targets), not {array.shape}")
        return type(self)(self._engine.linear(array.ravel()))

    def latent(self) -> Self:
        """The bare mixture on the latent line: no bounds, point masses, grid or fitted `tails`."""
        return type(self)(self._engine.latent())

    def with_tails(
        self,
        lower: tuple[float, float, float] | None = None,
        upper: tuple[float, float, float] | None = None,
    ) -> Self:
        """The same mixtures with these `tails`, each (probability, scale, shape). None leaves the
        mixture's own, so `with_tails()` is what `weights`, `locs` and `scales` describe."""
        return type(self)(self._engine.with_tails([lower, upper]), self.target_names)

    @property
    def tails(self) -> dict[Tail, TailLaw | None]:
        """The laws that replace the mixture's own tails, where the components no longer apply."""
        lower, upper = (None if law is None else TailLaw(*law) for law in self._engine.tails)
        return {"lower": lower, "upper": upper}

    @property
    def family(self) -> str:
        return self._engine.family

    @property
    def weights(self) -> Floats:
        """(rows, components). Each row sums to 1, with the weights of a lone target's point
        masses. The components describe the distribution only up to any fitted `tails`."""
        return self._engine.weights().reshape(self._rows, self.n_components)

    @property
    def locs(self) -> Floats:
        """(rows, components), with a last axis for several targets. For counts, the means."""
        return shapes(self._engine)[0]

    @property
    def scales(self) -> Floats:
        """Shaped like `locs`; with full covariance, lower Cholesky factors, with one more axis.
        For counts, the standard deviations."""
        return shapes(self._engine)[1]

    @property
    def dofs(self) -> Floats | None:
        """The degrees of freedom of Student-t components: (rows, components)."""
        return dofs_of(self._engine) if self.family == "student_t" else None

    @property
    def sizes(self) -> Floats | None:
        """The sizes of negative binomial components: (rows, components)."""
        return dofs_of(self._engine) if self.family == "negative_binomial" else None

    @property
    def support(self) -> Floats:
        """The lower and upper bound: (2,), or (targets, 2)."""
        kinds = self._kinds()
        bounds = np.array([[it["map"]["lower"], it["map"]["upper"]] for it in kinds], float)
        # On a grid, the map's bounds are the outer edges of the first and last cells.
        bounds += np.outer([_step(kind) for kind in kinds], [0.5, -0.5])
        bounds = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds)
        return bounds if self.n_targets > 1 else bounds[0]

    @property
    def point_masses(self) -> Any:
        """The values that have a probability of their own: an array, or a list of one a target."""
        masses = [np.array(kind["point_masses"], float) for kind in self._kinds()]
        return masses if self.n_targets > 1 else masses[0]

    @property
    def resolution(self) -> Any:
        """The step of the target's grid, or 0 if it is continuous: a number, or (targets,)."""
        steps = [_step(kind) for kind in self._kinds()]
        return np.array(steps) if self.n_targets > 1 else steps[0]

    @property
    def horizon(self) -> float | None:
        """The longest follow-up of right-censored training data, past which they say nothing."""
        return self._engine.horizon

    @property
    def known_range(self) -> tuple[float, float]:
        """The values of which the training data say anything, given censoring and truncation."""
        return self._engine.known_range

    def _kinds(self) -> list[dict[str, Any]]:
        return json.loads(self._engine.space()[0])["kinds"]

    def _position(self, target: int | str) -> int:
        names = list(self.target_names or [])
        if isinstance(target, str):
            if (place := place_of_target(target, names)) is None:
                raise ValueError(f"no target is named `{target}`; the names are {names}")
            return place
        if not -self.n_targets <= operator.index(target) < self.n_targets:
            raise ValueError(f"target {target} is out of range for {self.n_targets} targets")
        return target % self.n_targets


def _step(kind: dict[str, Any]) -> float:
    return kind["grid"]["step"] if kind["grid"] else 0.0
