"""Shapley values: the engine's, with the rows that it needs and the form that they take."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _mixden
from .._distribution.arguments import Floats, count
from .._tables.layout import Layout
from .._warnings import HorizonWarning, warn
from .options import plain

Statistic: TypeAlias = Literal["mean", "std", "spread", "iqr", "restricted_mean", "median"] | float


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why each row's prediction differs from the background's.

    `base + values.sum(axis=1)` equals `predictions`.
    """

    values: Floats
    """Each input's Shapley value: (rows, inputs), in the target's units."""
    base: float
    """The background's mean prediction."""
    names: list[str]
    """The model's inputs, and then any exposure or offset."""
    predictions: Floats
    statistic: str
    target: str
    cells: NDArray[np.object_] = field(repr=False)
    """Each row's inputs as text, shaped like `values`."""


@dataclass(frozen=True)
class Background:
    """Rows to compare with, and the exposure or offset that a pipeline dropped from them."""

    inputs: Any
    known: Mapping[str, Any]


def target_name(layout: Layout, target: int | str | None) -> str | None:
    targets = layout.roles["targets"]
    if target is None or isinstance(target, str):
        return targets[0] if target is None and len(targets) == 1 else target
    if count("target", target) >= len(targets):
        raise ValueError(f"target {target} is out of range for {len(targets)} targets")
    return targets[target]


def to_json(statistic: Statistic, target: str | None, options: Mapping[str, Any]) -> str:
    given = {name: plain(name, it) for name, it in options.items() if it is not None}
    return json.dumps(given | {"statistic": str(statistic), "target": target})


def unit_table(layout: Layout, X: Any, known: Mapping[str, Any]) -> _mixden.Table:
    """Rows to compare with. An exposure or offset that is not in X, nor one number, is 1 or 0."""
    if isinstance(X, Background):
        return layout.to_predict(X.inputs, X.known).table()
    if (role := layout.known) is None:
        return layout.inputs(X).table()
    given = known.get(role)
    source = layout.roles[role] if given is None or np.ndim(given) else given
    if isinstance(source, str):
        present = layout.inputs(X, [source]).columns
        if _mixden.fold_name(source) not in map(_mixden.fold_name, present):
            source = float(role == "exposure")
    return layout.to_predict(X, {role: source}).table()


def explain_rows(
    model: _mixden.Model,
    tables: tuple[_mixden.Table, _mixden.Table | None],
    running: "_mixden._Running",
    options: str,
) -> Explanation:
    values, predictions, cells, rest = _mixden.explain(model, *tables, running, options)
    found = json.loads(rest)
    if (silence := found.pop("silence")) is not None:
        warn(f"{found['statistic']} reaches {silence}, where the data say nothing", HorizonWarning)
    shape = len(predictions), len(found["names"])
    return Explanation(
        values=values.reshape(shape),
        predictions=predictions,
        target=json.loads(options)["target"],
        cells=np.array(cells, object).reshape(shape),
        **found,
    )
