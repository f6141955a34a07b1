"""Puts X, y and the columns with other roles together into the engine's tables."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

from . import _mixden
from ._columns import Column, Columns
from ._mixden import fold_name

ROLES = {
    "sample_weight": "weight",
    "groups": "group",
    "right_censored": "right_censored",
    "left_censored": "left_censored",
}
"""The engine's name for each argument that is one value a row."""


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{position}" for position in range(count)]


def _read_inputs(X: Any) -> Columns:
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

    def table(self) -> _mixden.Table:
        return _mixden.Table([(name, *it) for name, it in self.columns.items()], self.count)

    def read(self, label: str, data: Any) -> Columns:
        columns = Columns(label, data)
        if columns.shape[0] != self.count:
            raise ValueError(f"{label} has {columns.shape[0]} rows, but X has {self.count}")
        return columns

    def add(self, name: str, column: Column) -> str:
        """Adds a column under a free name. One that X holds already just stops being an input."""
        if name in self._taken and name in self.columns and column.same_as(self.columns[name]):
            return name
        while name in self._taken or name in self.columns:
            name += "_"
        self.columns[name] = column
        return name

    def add_roles(self, given: Mapping[str, Any]) -> None:
        """Each is None, the name of a column of X, or one value a row."""
        for label, data in given.items():
            if label not in ROLES:
                raise TypeError(f"unknown argument `{label}`; expected {', '.join(ROLES)}")
            if isinstance(data, str):
                self.roles[ROLES[label]] = data
            elif data is not None:
                columns = self.read(label, data)
                if columns.shape[1] != 1:
                    raise ValueError(f"{label} must be one value a row, not {columns.shape}")
                name = columns.names[0] if columns.names else label
                column = columns.column(0, name, [name] if label == "groups" else [])
                self.roles[ROLES[label]] = self.add(name, column)


def _target_names(y: Any) -> list[str] | None:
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
    inputs = _read_inputs(X)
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

    if (targets := _target_names(y)) is None:
        outputs = rows.read("y", y)
        width = outputs.shape[1]
        wanted = outputs.names or (["y"] if width == 1 else numbered("y", width))
        targets = [rows.add(name, outputs.column(at, name)) for at, name in enumerate(wanted)]
    rows.add_roles(given)
    if time_column is not None:
        rows.roles["time"] = column_name("time_column", time_column, names)
    reserved = {fold_name(name) for name in (*targets, *rows.roles.values())}
    declared = [name for at, name in enumerate(names) if inputs.declares_categories(at)]
    categorical += [name for name in declared if fold_name(name) not in reserved]
    rows.roles.update(targets=targets, ignore=[], categorical=list(dict.fromkeys(categorical)))
    return rows, names


def column_name(option: str, key: Any, names: Sequence[str]) -> str:
    if isinstance(key, str):
        return key
    if not isinstance(key, Integral) or isinstance(key, bool):
        raise TypeError(f"{option} takes the names or positions of columns, not {key!r}")
    if not -len(names) <= int(key) < len(names):
        raise ValueError(f"{option} names position {key}, but X has {len(names)} columns")
    return names[int(key)]


@dataclass(frozen=True)
class Layout:
    """The columns of a fitted model, to which new rows are matched."""

    owner: str
    names: list[str]
    """The columns of X, in the order that an array must have."""
    roles: dict[str, Any]
    kinds: dict[str, str]
    """The kind of each input."""

    @property
    def has_names(self) -> bool:
        return self.names != numbered("x", len(self.names))

    @cached_property
    def _inputs(self) -> set[str]:
        return {fold_name(name) for name in self.kinds}

    @cached_property
    def _categorical(self) -> set[str]:
        return {name for name, kind in self.kinds.items() if kind == "categorical"}

    def inputs(self, X: Any, also: Collection[str] = ()) -> Rows:
        """The columns of X that the model reads, and those named in `also`."""
        inputs = _read_inputs(X)
        names, wanted = inputs.names, self._inputs | {fold_name(name) for name in also}
        if names is None or not (self.has_names or self._inputs <= {*map(fold_name, names)}):
            is_bare = self.has_names and inputs.shape[1] == len(self.kinds)
            names = list(self.kinds) if is_bare else self.names
            if inputs.shape[1] != len(names):
                raise ValueError(
                    f"X has {inputs.shape[1]} features, but {self.owner} is expecting {len(names)} "
                    f"features as input: {', '.join(names[:30])}"
                )
        elif not self._inputs <= {*map(fold_name, names)}:
            # The engine names what is missing, and lists what there is.
            wanted = {*map(fold_name, names)}
        columns = {
            name: inputs.column(at, name, self._categorical)
            for at, name in enumerate(names)
            if fold_name(name) in wanted
        }
        return Rows(columns, inputs.shape[0], self.kinds)

    def observed(self, X: Any, y: Any, given: Mapping[str, Any], time: str | None = None) -> Rows:
        """Inputs, targets and other roles. A role not `given` keeps its column, if X has it."""
        named, targets = _target_names(y), self.roles["targets"]
        kept = {role: self.roles.get(role) for role in ROLES.values()} | {"time": time}
        asked = [name for name in (*given.values(), time) if isinstance(name, str)] + (named or [])
        rows = self.inputs(X, [*asked, *filter(None, kept.values())])
        found = {fold_name(name): name for name in rows.columns} | {it: it for it in rows.columns}
        for name in asked:
            if fold_name(name) not in found:
                raise ValueError(f"X has no column named `{name}`")

        if named is None:
            outputs = rows.read("y", y)
            named = outputs.names
            width = outputs.shape[1]
            values = [outputs.column(at, "y") for at in range(width)]
        else:
            values = [rows.columns[found.get(name) or found[fold_name(name)]] for name in named]
        if len(values) != len(targets):
            raise ValueError(f"y has {len(values)} columns, but the model predicts {len(targets)}")
        by_name = named is not None and set(named) == set(targets)
        rows.columns.update(zip(named if by_name and named else targets, values, strict=True))

        rows.roles = {role: it for role, it in kept.items() if it and fold_name(it) in found}
        rows.add_roles(given)
        rows.roles.update(targets=targets, ignore=[], categorical=[])
        return rows
