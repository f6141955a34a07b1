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
    columns = rows.read("by", by)
    names = columns.names or numbered("by", columns.shape[1])
    as_text = [name for at, name in enumerate(names) if columns.declares_categories(at)]
    return [rows.add(name, columns.column(at, name, as_text)) for at, name in enumerate(names)]
