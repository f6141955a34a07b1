"""Puts X, y and the columns with other roles together into the engine's tables."""

import json
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._mixden import Table, fold_name
from .cells import Column
from .columns import Columns

ROLES = {
    "sample_weight": "weight",
    "frequency": "frequency",
    "groups": "group",
    "right_censored": "right_censored",
    "left_censored": "left_censored",
    "event": "event",
    "interval_end": "interval_end",
    "truncated_below": "truncated_below",
    "truncated_above": "truncated_above",
    "exposure": "exposure",
    "offset": "offset",
}
"""The engine's name for each argument that is one value a row."""
NEUTRAL = {
    "right_censored": False,
    "left_censored": False,
    "event": True,
    "interval_end": False,
    "truncated_below": False,
    "truncated_above": False,
}
"""What is given for a role to say that no row is censored or truncated in that way."""
KNOWN = "exposure", "offset"
"""The roles that a prediction needs too."""
AMOUNTS = "truncated_below", "truncated_above", *KNOWN
"""The roles for which one number may stand for every row."""
REQUIRED = {*NEUTRAL, *AMOUNTS}
"""The roles that later rows must have if the fit did."""


def by_role(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that are roles."""
    return {label: it for label, it in arguments.items() if label in ROLES}


def is_neutral(label: str, data: Any) -> bool:
    return isinstance(data, bool | np.bool_) and bool(data) is NEUTRAL.get(label)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{position}" for position in range(count)]


def place_of_target(target: str, names: Sequence[str]) -> int | None:
    """Where a target is among some names. One that shared an input's name was given a `_`."""
    if target in names:
        return names.index(target)
    for fold in (fold_name, lambda name: fold_name(name.rstrip("_"))):
        if fold(target) in (folded := [fold(name) for name in names]):
            return folded.index(fold(target))
    return None


def read_inputs(X: Any) -> Columns:
    columns = Columns("X", X)
    if columns.is_flat:
        raise ValueError(
            "X must have rows and columns. Reshape your data with X.reshape(-1, 1) if it is one "
            "column, or X.reshape(1, -1) if it is one row"
        )
    return columns


class Rows:
    """A table in the making, and the roles of its columns."""

    def __init__(self, columns: dict[str, Column], count: int, taken: Collection[str]) -> None:
        self.columns, self.count = columns, count
        self.roles: dict[str, Any] = {}
        self._taken = taken

    def table(self) -> Table:
        roles = json.dumps(self.roles) if self.roles else None
        return Table([(name, *it) for name, it in self.columns.items()], self.count, roles)

    def read(self, label: str, data: Any) -> Columns:
        columns = Columns(label, data)
        if columns.shape[0] != self.count:
            raise ValueError(f"{label} has {columns.shape[0]} rows, but X has {self.count}")
        return columns

    def add(self, name: str, column: Column) -> str:
        """Adds a column under a free name. One that X holds already just stops being an input."""
        if self._holds(name, column):
            return name
        while name in self._taken or name in self.columns:
            name += "_"
        self.columns[name] = column
        return name

    def _holds(self, name: str, column: Column) -> bool:
        return name in self._taken and name in self.columns and column.same_as(self.columns[name])

    def role_column(self, label: str, data: Any) -> tuple[str, Column]:
        """The values of a role, and the name that they came with."""
        if label in AMOUNTS and isinstance(data, Real) and not isinstance(data, bool):
            data = np.full(self.count, float(data))
        if np.isscalar(data):
            raise ValueError(f"{label} must be one value a row, not {data!r}")
        columns = self.read(label, data)
        if columns.shape[1] != 1:
            raise ValueError(f"{label} must be one value a row, not {columns.shape}")
        name = columns.names[0] if columns.names else label
        return name, columns.column(0, name, [name] if label == "groups" else [])

    def add_roles(self, given: Mapping[str, Any]) -> None:
        """Each is None, the name of a column of X, or one value a row."""
        for label, data in given.items():
            if label not in ROLES:
                raise TypeError(f"unknown argument `{label}`; expected {', '.join(ROLES)}")
            if isinstance(data, str):
                self.roles[ROLES[label]] = data
            elif data is not None and not is_neutral(label, data):
                name, column = self.role_column(label, data)
                # `~table.died` is still named `died`: a later table's column means the opposite.
                is_own = label not in REQUIRED or self._holds(name, column)
                self.roles[ROLES[label]] = self.add(name if is_own else label, column)


def named_targets(y: Any) -> list[str] | None:
    """The columns of X that `y` names, if it does."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if isinstance(y, str):
        return [y]
    is_names = isinstance(y, list | tuple) and y and all(isinstance(item, str) for item in y)
    return list(y) if is_names else None


def training_rows(
    X: Any, y: Any, given: Mapping[str, Any], time_column: Any, categorical: Any
) -> tuple[Rows, list[str]]:
    """The table of a first fit, and the names of X's columns."""
    inputs = read_inputs(X)
    if inputs.shape[1] == 0:
        raise ValueError(
            f"X has 0 feature(s) (shape={inputs.shape}) while a minimum of 1 is required."
        )
    names = inputs.names or numbered("x", inputs.shape[1])
    if len(set(names)) < len(names):
        raise ValueError(f"two columns of X are named `{max(names, key=names.count)}`")
    if isinstance(categorical, str | Integral):
        categorical = [categorical]
    listed = [] if categorical is None else categorical
    categorical = [column_name("categorical", key, names) for key in listed]
    groups = given.get("groups")
    as_text = {*categorical, groups if isinstance(groups, str) else getattr(groups, "name", "")}
    columns = {name: inputs.column(at, name, as_text) for at, name in enumerate(names)}
    rows = Rows(columns, inputs.shape[0], set(names))

    if (targets := named_targets(y)) is None:
        _refuse_survival_records(y)
        outputs = rows.read("y", y)
        width = outputs.shape[1]
        wanted = outputs.names or (["y"] if width == 1 else numbered("y", width))
        targets = [rows.add(name, outputs.column(at, name)) for at, name in enumerate(wanted)]
    rows.add_roles(given)
    if time_column is not None:
        rows.roles["time"] = column_name("time_column", time_column, names)
    reserved = {fold_name(name) for name in (*targets, *rows.roles.values())}
    declared = [name for at, name in enumerate(names) if inputs.declares_categories(at)]
    declared = [name for name in declared if not columns[name].is_index]
    categorical += [name for name in declared if fold_name(name) not in reserved]
    rows.roles.update(targets=targets, ignore=[], categorical=list(dict.fromkeys(categorical)))
    return rows, names


def _refuse_survival_records(y: Any) -> None:
    """scikit-survival's (event, time) would be fitted as two uncensored targets."""
    fields = y.dtype.names if isinstance(y, np.ndarray) else None
    if fields and len(fields) == 2 and y.dtype[0].kind == "b" and y.dtype[1].kind in "fiu":
        raise ValueError(
            f"y looks like events and their times; fit y[{fields[1]!r}] with "
            f"event=y[{fields[0]!r}], or pass a DataFrame if they are two targets"
        )


def column_name(option: str, key: Any, names: Sequence[str]) -> str:
    if isinstance(key, str):
        return key
    if not isinstance(key, Integral) or isinstance(key, bool):
        raise TypeError(f"{option} takes the names or positions of columns, not {key!r}")
    if not -len(names) <= int(key) < len(names):
        raise ValueError(f"{option} names position {key}, but X has {len(names)} columns")
    return names[int(key)]
