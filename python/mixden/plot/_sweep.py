"""A model's distributions along one input, with the others held at typical values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._distribution.distribution import Distribution
from .._estimator.estimator import Estimator, checked
from .._mixden import median, usual_range
from .._tables.cells import Column
from .._tables.rows import Rows, column_name
from ._canvas import dates


class Sweep(NamedTuple):
    name: str
    observed: NDArray[Any]
    """The input's values in X."""
    grid: NDArray[Any]
    distribution: Distribution
    holds_others: bool


def sweep(model: Estimator, X: Any, along: str | int, points: int) -> Sweep:
    fitted, layout = checked(model)._fitted(), model._layout
    columns, name = layout.to_predict(X, {}).columns, column_name("along", along, layout.names)
    usable = [it for it in columns if columns[it].kind != "levels"]
    if name not in usable:
        raise ValueError(f"along must be an input that holds numbers or dates: one of {usable}")
    kind, values = columns[name][:2]
    if (ends := usual_range(values.astype(float))) is None:
        raise ValueError(f"`{name}` has no finite value in X")
    grid = np.linspace(ends[0], ends[1], points, dtype=values.dtype)
    held = {it: _typical(column, points) for it, column in columns.items()}
    table = Rows(held | {name: Column(kind, grid)}, points, ()).table()
    distribution = Distribution(
        fitted.predict(table, 0, points, model._running), model.target_names_
    )
    if kind == "dates":
        values, grid = dates(values), dates(grid)
    return Sweep(name, values, grid, distribution, len(columns) > 1)


def _typical(column: Column, rows: int) -> Column:
    values = column.values
    if column.kind == "levels":
        codes, counts = np.unique(values, return_counts=True)
        typical = codes[counts.argmax()]
    else:
        typical = median(values.astype(float))
    return column._replace(values=np.full(rows, typical, values.dtype))
