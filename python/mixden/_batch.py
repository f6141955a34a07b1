"""A batch of distributions as a container: its parts, its rows, and the shapes of its arguments."""

import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _mixden
from ._arguments import Floats, floats
from ._mixture import mixture


class Batch:
    # Without this, NumPy would take a batch for a nested sequence, since each item is a batch.
    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a Distribution isn't an array; ask it for mean(), quantiles() or sample()")

    def __init__(self, engine: _mixden.Distribution, targets: Sequence[str] | None = None) -> None:
        if not isinstance(engine, _mixden.Distribution):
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
        return _restore, (type(self), parts, self.target_names)

    def __repr__(self) -> str:
        facts = [f"rows={self._rows}", f"components={self.n_components}", f"family={self.family!r}"]
        targets = self.target_names or (self.n_targets > 1 and self.n_targets)
        optional = {
            "targets": targets,
            "support": np.isfinite(self.support).any() and self.support.tolist(),
            "point_masses": self.point_masses.tolist(),
            "resolution": self.resolution,
            "horizon": self.horizon,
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
        columns = np.broadcast_arrays(*(self._each("a given value", y)[0] for y in given.values()))
        engine = self._engine.conditional(targets, np.transpose(columns).ravel())
        names = [name for at, name in enumerate(self.target_names or []) if at not in targets]
        return type(self)(engine, names or None)

    def latent(self) -> Self:
        """The continuous part on the latent line, where components have their plain shapes."""
        engine, shapes = self._engine, self._engine.shapes(True)
        assert shapes is not None
        return type(self)(
            _mixden.Distribution(engine.family, engine.size, engine.weights(), shapes, None)
        )

    @property
    def family(self) -> str:
        return self._engine.family

    @property
    def weights(self) -> Floats:
        """(rows, components). With the point masses' weights, each row sums to 1."""
        return self._engine.weights().reshape(self._rows, self.n_components)

    @property
    def locs(self) -> Floats:
        """(rows, components), with a last axis for several targets."""
        return self._parameter(self._shapes()[0], self._target_axis)

    @property
    def scales(self) -> Floats:
        """Shaped like `locs`; with full covariance, lower Cholesky factors, with one more axis."""
        _, scales, are_factors, _ = self._shapes()
        return self._parameter(scales, self._target_axis * (2 if are_factors else 1))

    @property
    def dofs(self) -> Floats | None:
        """The degrees of freedom of Student-t components: (rows, components)."""
        dofs = self._shapes(latent=True)[3]
        return None if dofs is None else self._parameter(dofs, ())

    @property
    def support(self) -> Floats:
        """The lower and upper bound: (2,), or (targets, 2)."""
        space = self._space()
        bounds = np.array([[it["lower"], it["upper"]] for it in space["maps"]], float)
        if space["grid"]:
            # The map's bounds are the outer edges of the first and last cells.
            bounds += np.array([0.5, -0.5]) * space["grid"]["step"]
        return np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).reshape(*self._target_axis, 2)

    @property
    def point_masses(self) -> Floats:
        """The values that have a probability of their own."""
        return np.array(self._space()["point_masses"], float)

    @property
    def resolution(self) -> float:
        """The step of the target's grid; 0 if it is continuous."""
        grid = self._space()["grid"]
        return grid["step"] if grid else 0.0

    @property
    def horizon(self) -> float | None:
        """The longest follow-up of right-censored training data, past which they say nothing."""
        return self._engine.horizon

    @property
    def _target_axis(self) -> tuple[int, ...]:
        return (self.n_targets,) if self.n_targets > 1 else ()

    def _space(self) -> dict[str, Any]:
        return json.loads(self._engine.space()[0])

    def _shapes(self, latent: bool = False) -> "_mixden._Shapes":
        if (shapes := self._engine.shapes(latent)) is None:
            raise ValueError(
                "the target has bounds, which bend the components out of their family; read them "
                "from latent(), or fit with support='real'"
            )
        return shapes

    def _parameter(self, parameter: tuple[Floats, bool], axes: tuple[int, ...]) -> Floats:
        values, shape = parameter[0], (self.n_components, *axes)
        return np.broadcast_to(values.reshape(-1, *shape), (self._rows, *shape))

    def _position(self, target: int | str) -> int:
        names = list(self.target_names or [])
        if isinstance(target, str):
            if target not in names:
                raise ValueError(f"no target is named `{target}`; the names are {names}")
            return names.index(target)
        if not -self.n_targets <= operator.index(target) < self.n_targets:
            raise ValueError(f"target {target} is out of range for {self.n_targets} targets")
        return target % self.n_targets

    def _at(self, query: str, y: ArrayLike, draws: tuple[int, int] = (0, 0)) -> Floats:
        """Asks a query whose argument is values of the targets."""
        values, shape = self._points("y", y)
        return _mixden.ask(self._engine, query, values, None, draws).reshape(shape)

    def _for(self, query: str, name: str, argument: ArrayLike, *axes: int) -> Floats:
        """Asks a query whose argument is one number a row."""
        values, shape = self._each(name, argument)
        return _mixden.ask(self._engine, query, values).reshape(*shape, *axes)

    def _each(self, name: str, values: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        """One number for all rows or for each, flat, and the shape of the results."""
        array = floats(name, values)
        is_column = array.ndim == 2 and array.shape[1] == 1
        return array.ravel(), self._results(name, array.shape[:1] if is_column else array.shape)

    def _points(self, name: str, values: Any) -> tuple[Floats, tuple[int, ...]]:
        """As `_each`, for values of all the targets."""
        if self.n_targets == 1:
            return self._each(name, values)
        array = self._joint(name, values)
        return array.ravel(), self._results(name, array.shape[:-1])

    def _joint(self, name: str, values: Any) -> Floats:
        """An array whose last axis is the targets. A table with their names is put in order."""
        array = floats(name, values)
        if array.shape[-1:] != (self.n_targets,):
            raise ValueError(
                f"{name} needs {self.n_targets} targets a row, not shape {array.shape}"
            )
        names = list(getattr(values, "column_names", getattr(values, "columns", [])))
        if self.target_names and set(names) == set(self.target_names):
            return array[:, [names.index(target) for target in self.target_names]]
        return array

    def _results(self, name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
        if self._rows == 1:
            return shape or (1,)
        if len(shape) > 1:
            raise ValueError(
                f"{name} must be one value for all rows or one for each, not {shape}; to cross "
                "rows with values use quantiles, pdf_grid or cdf_grid"
            )
        return (self._rows,)


def _restore(kind: type[Batch], parts: Any, targets: Sequence[str] | None) -> Batch:
    return kind(_mixden.Distribution(*parts), targets)
