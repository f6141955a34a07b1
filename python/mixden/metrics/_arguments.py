"""Reads the arguments that the functions of `metrics` share."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._estimator.options import plain
from .._tables.rows import Rows, numbered

NOTHING: dict[str, Any] = {
    "scores": [],
    "pit": False,
    "balance": False,
    "far_tails": False,
    "coverage": [],
    "concordance": False,
    "brier": [],
}
"""The options of an evaluation that measures nothing."""


def to_json(options: Mapping[str, Any]) -> str:
    """The options that are set. One score or level stands for a list of one."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"scores", "coverage", "var", "brier"}:
        given[name] = np.ravel(given[name]).tolist()
    found = {name: plain(name, value) for name, value in given.items() if name != "linear"}
    return json.dumps(found | {"linear": _weights(given["linear"])} if "linear" in given else found)


def _weights(linear: Any) -> dict[str, str | float] | list[str | float]:
    def weight(value: Any) -> str | float:
        if not isinstance(value, str) and (np.ndim(value) or not np.isfinite(value)):
            raise ValueError("a weight of `linear` must be a finite number, or a column's name")
        return value if isinstance(value, str) else float(value)

    if isinstance(linear, str):
        raise TypeError("`linear` must be a list of weights, or a dict from targets to weights")
    if hasattr(linear, "items"):
        return {str(target): weight(value) for target, value in linear.items()}
    return [weight(value) for value in linear]


def weight_columns(options: Mapping[str, Any]) -> list[str]:
    """The columns that hold weights of the option `linear`."""
    weights = [] if options.get("linear") is None else _weights(options["linear"])
    values = weights.values() if isinstance(weights, dict) else weights
    return [weight for weight in values if isinstance(weight, str)]


def names_in(by: Any) -> list[str] | None:
    """The columns that `by` names; None if it holds values."""
    if by is None or isinstance(by, str):
        return [] if by is None else [by]
    return list(by) if isinstance(by, tuple) and all(isinstance(it, str) for it in by) else None


def add_groups(rows: Rows, by: Any) -> list[str]:
    """Adds any columns that `by` holds to `rows`, and returns the names to group by."""
    if (names := names_in(by)) is not None:
        return names
    columns = rows.read("by", by)
    names = columns.names or numbered("by", columns.shape[1])
    as_text = [name for at, name in enumerate(names) if columns.declares_categories(at)]
    return [rows.add(name, columns.column(at, name, as_text)) for at, name in enumerate(names)]
