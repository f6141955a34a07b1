"""The private extension module, built from crates/mixden-py."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Protocol, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Parameter: TypeAlias = tuple[_Floats, bool]
_Shapes: TypeAlias = tuple[_Parameter, _Parameter, bool, _Parameter | None]
_Draws: TypeAlias = tuple[int, int]

VERSION: str
OPTIONS: str

@final
class Table:
    def __new__(
        cls, columns: Sequence[tuple[str, str, NDArray[Any], Sequence[str | None]]], rows: int
    ) -> Self: ...
    @property
    def rows(self) -> int: ...

@final
class Distribution:
    def __new__(
        cls,
        family: str,
        size: tuple[int, int, int],
        weights: _Floats,
        shapes: _Shapes,
        space: tuple[str, _Floats] | None,
    ) -> Self: ...
    @property
    def size(self) -> tuple[int, int, int]: ...
    @property
    def family(self) -> str: ...
    @property
    def horizon(self) -> float | None: ...
    def space(self) -> tuple[str, _Floats]: ...
    def weights(self) -> _Floats: ...
    def shapes(self, latent: bool) -> _Shapes | None: ...
    def select(self, rows: NDArray[np.uintp]) -> Self: ...
    def marginal(self, target: int) -> Self: ...
    def conditional(self, targets: Sequence[int], given: _Floats) -> Self: ...

@final
class Model:
    def __new__(cls, bytes: bytes) -> Self: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def describe(self) -> str: ...
    @property
    def chunk_rows(self) -> int: ...
    def predict(self, table: Table, start: int, stop: int, n_jobs: int | None) -> Distribution: ...

class _Job(Protocol):
    options: str
    table: Table
    roles: str
    validation: Table | None
    progress: Callable[[str, float], None] | None

def fit(job: _Job, earlier: Model | None) -> Model: ...
def tune(
    job: _Job,
    grids: str | None,
    folds: int | Sequence[tuple[Sequence[int], Sequence[int]]],
    time_budget: float | None,
    drop_early: bool,
) -> tuple[Model, int, str]: ...
def score(
    model: Model, table: Table, roles: str, n_jobs: int | None
) -> tuple[float, list[int]]: ...
def ask(
    of: Distribution,
    query: str,
    first: _Floats | None = None,
    second: _Floats | None = None,
    draws: _Draws = ...,
) -> _Floats: ...
def modes(of: Distribution) -> list[list[tuple[float, float]]]: ...
def regions(
    of: Distribution, extents: _Floats, are_thresholds: bool
) -> list[tuple[list[list[float]], float, float]]: ...
def divergences(
    of: Distribution,
    other: Distribution,
    logpdf: Callable[[int, list[float]], float] | None,
    draws: _Draws,
) -> _Floats: ...
def run_command(args: Sequence[str]) -> int: ...
