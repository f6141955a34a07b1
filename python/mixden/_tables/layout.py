"""Matches new rows to the columns that a model was fitted on."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_like_series

from .._mixden import fold_name, if_absent
from .columns import Columns, FewRows
from .rows import (
    KNOWN,
    NEUTRAL,
    REQUIRED,
    ROLES,
    Rows,
    is_neutral,
    named_targets,
    numbered,
    place_of_target,
    read_inputs,
)

_WIDEST_ROW = 20_000
_ALIKE = [
    ("right_censored", "event"),
    *((it,) for it in sorted(REQUIRED - {"right_censored", "event"})),
]
"""The required roles, with those that can stand for each other together."""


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
        inputs = {name for name, kind in self.kinds.items() if kind == "categorical"}
        return inputs.union(self.roles.get("categorical", ()))

    def _is_one_row(self, X: Any) -> bool:
        """Whether X is a pandas Series whose labels are columns, as `table.iloc[0]` is."""
        if not is_pandas_like_series(X) or len(X) > max(len(self.names), _WIDEST_ROW):
            return False
        if list(X.index) == list(range(len(X))):
            return len(X) == len(self.names) > 1
        return any(isinstance(it, str) and fold_name(it) in self._inputs for it in X.index)

    def inputs(self, X: Any, also: Collection[str] = ()) -> Rows:
        """The columns of X that the model reads, and those named in `also`."""
        return self._matched(read_inputs([X] if self._is_one_row(X) else X), also)

    def _plain_inputs(self, X: Any, also: Collection[str] = ()) -> Rows:
        """As `inputs`, where nothing but the model will read them."""
        return self._matched(FewRows(X), also) if FewRows.suits(X) else self.inputs(X, also)

    def _matched(self, inputs: Columns | FewRows, also: Collection[str]) -> Rows:
        names, wanted = inputs.names, self._inputs | {fold_name(name) for name in also}
        if names is None or not (inputs.has_names or self.has_names):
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

    @cached_property
    def known(self) -> str | None:
        """Which of `exposure` and `offset` the model has."""
        return next(filter(self.roles.get, KNOWN), None)

    def to_predict(self, X: Any, given: Mapping[str, Any]) -> Rows:
        """The inputs, with the exposure or offset that is `given`, or else in its column of X."""
        for role in KNOWN:
            if role != self.known and given.get(role) is not None:
                raise ValueError(f"the model was fitted without an {role}, so it takes none")
        if self.known is None:
            return self._plain_inputs(X)
        name, data = self.roles[self.known], given.get(self.known)
        source = name if data is None else data
        if not isinstance(source, str):
            rows = self._plain_inputs(X)
            rows.columns[name] = rows.role_column(self.known, source)[1]
            return rows
        rows = self._plain_inputs(X, [source])
        others = {fold_name(it): it for it in rows.columns if it not in self.kinds}
        found = source if source in rows.columns else others.get(fold_name(source))
        if found is None:
            raise ValueError(
                f"every prediction needs the {self.known}, and X has no column named `{source}`. "
                f"Pass `{self.known}=` with one number, a value for each row or a column's name"
            )
        rows.columns[name] = rows.columns[found]
        return rows

    def observed(
        self,
        X: Any,
        y: Any,
        given: Mapping[str, Any],
        time: str | None = None,
        also: Collection[str] = (),
    ) -> Rows:
        """Inputs, targets and other roles, with any columns of X that are named in `also`.

        A role not `given` keeps its column, if X has it.
        """
        named, targets = named_targets(y), self.roles["targets"]
        kept = {role: self.roles.get(role) for role in ROLES.values()} | {"time": time}
        asked = [name for name in (*given.values(), time) if isinstance(name, str)] + (named or [])
        rows = self.inputs(X, [*asked, *also, *filter(None, kept.values())])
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
        if named is not None and len(targets) > 1 and named != numbered("", len(targets)):
            values = [values[at] for at in _places_of_targets(targets, named)]
        rows.columns.update(zip(targets, values, strict=True))

        rows.add_roles(given)
        taken = {fold_name(name) for name in rows.roles.values()}
        kept = {
            role: it for role, it in kept.items() if it and fold_name(it) in found.keys() - taken
        }
        rows.roles |= {
            role: it for role, it in kept.items() if role not in {*rows.roles, *REQUIRED}
        }
        for side in _ALIKE:
            if not rows.roles.keys() & side:
                self._keep_required(rows, side, given, kept)
        rows.roles.update(targets=targets, ignore=[], categorical=[])
        return rows

    def _keep_required(
        self, rows: Rows, side: Collection[str], given: Mapping[str, Any], kept: Collection[str]
    ) -> None:
        """Gives rows whichever of these roles the fit had, or refuses them."""
        for role in filter(self.roles.get, side):
            name = self.roles[role]
            if any(is_neutral(label, given.get(label)) for label in side):
                usual = np.nan if role.startswith("truncated") else float(NEUTRAL[role])
                rows.columns[name] = rows.read(role, np.full(rows.count, usual)).column(0, name)
                if role == "interval_end":
                    rows.columns[name] = rows.columns[self.roles["targets"][0]]
            elif role not in kept:
                raise _lost_role(role)
            rows.roles[role] = name

    def held_out(
        self, X: Any, y: Any, given: Mapping[str, Any], also: Collection[str] = ()
    ) -> Rows:
        """As `observed`, with the rows' time if X has it, and the columns named in `also`."""
        time = self.roles["time"]
        present = self.inputs(X, [*also, *filter(None, [time])]).columns
        rows = self.observed(X, y, given, time if time in present else None)
        rows.columns = present | rows.columns
        return rows


def _lost_role(role: str) -> ValueError:
    """The refusal of rows that lack a role that the fit had."""
    what, effect = if_absent(role)
    cause = f"the fit had {what}, and without theirs these rows would all {effect}"
    # A scikit-learn search would quote the error in a warning, score every candidate NaN, and
    # pick the first. That one warning is made to stop it.
    warnings.filterwarnings("error", f"(?s)Scoring failed.*{cause}", UserWarning)
    state = "truncated" if role.startswith("truncated") else "censored"
    noun = "flags" if "flags" in what else "values"
    otherwise = f", or `{role}={NEUTRAL[role]}` if none is {state}" if role in NEUTRAL else ""
    return ValueError(
        f"{cause}. Pass `{role}=` with a value for each row or the name of a column of X"
        f"{otherwise}. In `eval_set` it goes in a third item, a dict. In a scikit-learn search or "
        f"cross-validation, keep the {noun} in X and name their "
        "column in `fit`, or enable metadata routing"
    )


def _places_of_targets(targets: list[str], names: list[str]) -> list[int]:
    places: list[int] = []
    for target in targets:
        if (place := place_of_target(target, names)) is None or place in places:
            raise ValueError(
                f"y has no column named `{target}`; its columns are {', '.join(names)}"
            )
        places.append(place)
    return places


def validation_rows(owner: str, training: Rows, names: list[str], eval_set: Any) -> Rows:
    """The rows of `eval_set`, with each column named as in training."""
    match eval_set:
        case (X, y):
            given: Mapping[str, Any] = {}
        case (X, y, Mapping() as given):
            pass
        case _:
            raise TypeError("eval_set must be (X, y), or (X, y, dict of roles)")
    roles = training.roles
    reserved = {*roles["targets"], *(roles.get(role) for role in (*ROLES.values(), "time"))}
    kinds = {
        name: "categorical" if training.columns[name].kind == "levels" else "numeric"
        for name in names
        if name in training.columns and name not in reserved
    }
    rows = Layout(owner, names, roles, kinds).observed(X, y, given)
    for label, role in ROLES.items():
        if role in rows.roles and role in roles:
            rows.columns[roles[role]] = rows.columns[rows.roles[role]]
        elif role in rows.roles:
            raise ValueError(f"eval_set has {label}, so the training rows need it too")
    return rows
