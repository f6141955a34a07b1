"""Reads the arguments that the functions of `metrics` share."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _mixden
from ._arguments import Floats, flags, floats
from ._columns import Columns
from ._distribution import Distribution
from ._evaluation import Evaluation, read
from ._options import plain
from ._tables import Rows, numbered

NOTHING: dict[str, Any] = {"scores": [], "pit": False, "coverage": []}
"""Options that measure nothing, to which a few things can be added."""


def to_json(options: Mapping[str, Any]) -> str:
    """The options that are set. One score or level stands for a list of one."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"scores", "coverage", "var"}:
        given[name] = np.ravel(given[name]).tolist()
    return json.dumps({name: plain(name, value) for name, value in given.items()})


def names_in(by: Any) -> list[str] | None:
    """The columns that `by` names; None if it holds values."""
    if by is None or isinstance(by, str):
        return [] if by is None else [by]
    return list(by) if isinstance(by, tuple) and all(isinstance(it, str) for it in by) else None


def add_groups(rows: Rows, by: Any) -> list[str]:
    """Adds any columns that `by` holds to `rows`, and returns the names to group by."""
    if (names := names_in(by)) is not None:
        return names
    columns: Columns = rows.read("by", by)
    names = columns.names or numbered("by", columns.shape[1])
    as_text = [name for at, name in enumerate(names) if columns.declares_categories(at)]
    return [rows.add(name, columns.column(at, name, as_text)) for at, name in enumerate(names)]


def outcomes(
    distribution: Distribution,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    right_censored: ArrayLike | None = None,
    left_censored: ArrayLike | None = None,
) -> tuple[Floats, Floats | None, Floats | None]:
    if not isinstance(distribution, Distribution):
        found = type(distribution).__name__
        raise TypeError(f"expected a Distribution, as from predict_distribution(X), not {found}")
    right, left = flags("right_censored", right_censored), flags("left_censored", left_censored)
    if (right * left).any():
        raise ValueError("a row can't be censored on both the left and the right")
    weights = None if sample_weight is None else floats("sample_weight", sample_weight).ravel()
    is_exact = right_censored is None and left_censored is None
    return distribution._points("y", y)[0], weights, None if is_exact else right - left


def measure(
    distribution: Distribution,
    y: ArrayLike,
    options: Mapping[str, Any],
    roles: Mapping[str, Any],
    *,
    rival: Distribution | None = None,
    by: Any = None,
) -> Evaluation:
    """Measures only what `options` ask for, and raises if any of it is refused."""
    observed = outcomes(distribution, y, **roles)
    if rival is not None:
        outcomes(rival, y)
    if names_in(by):
        raise TypeError("by must hold a value for each row; only `evaluate` takes names")
    groups = Rows({}, len(observed[0]) // distribution.n_targets, ())
    asked = to_json({**NOTHING, **options, "by": add_groups(groups, by)})
    theirs = None if rival is None else rival._engine
    table = None if by is None else groups.table()
    found = read(
        _mixden.evaluate_distributions(distribution._engine, theirs, observed, table, asked)
    )
    for name, reason in found.refused.items():
        raise ValueError(f"{name} can't be measured, since {reason}")
    return found
