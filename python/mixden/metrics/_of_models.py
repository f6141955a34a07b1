"""Measures that take rows, and an estimator or a pipeline or search that ends in one."""

import json
from os import PathLike
from typing import Any

from .. import _mixden
from .._estimator.estimator import Estimator, checked
from .._estimator.pipeline import LastStep, last_step
from .._estimator.report import Report
from .._tables.rows import ROLES, Rows, training_rows
from ._arguments import add_groups, names_in, to_json, weight_columns
from ._results import Estimate, Evaluation, read, read_evaluation


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    against: Any = None,
    by: Any = None,
    **options: Any,
) -> Evaluation:
    """Everything that `mixden score` measures, beside a model that ignores X.

    Parameters
    ----------
    against
        A fitted rival, to stand in place of the model that ignores X.
    by
        Breaks the results down: a column's name, a tuple of names, or values for each row.
    linear
        Measures a weighted sum of the targets in their place: a weight for each, or
        `{target: weight}`. A weight may be the name of a column of X.
    options
        The `roles`, and any of `scores`, `pit`, `balance`, `far_tails`, `coverage`, `slices`,
        `var`, `tail`, `concordance`, `brier`, `risk_groups`, `lags` and `random_state`.
    """
    roles, options = _split(options)
    step, rival = last_step(model, X), None
    if (names := names_in(by)) is not None:
        by = step.original(tuple(names))
    rows = _held_out(step, y, roles, [*(names_in(by) or []), *weight_columns(options)])
    if against is not None:
        other = last_step(against, X)
        theirs = _held_out(other, y, roles, [])
        # Two pipelines can give one name to different values.
        is_apart = other.inputs is not step.inputs
        rival = other.model._fitted(), theirs.table() if is_apart else None
        rows.columns = theirs.columns | rows.columns
    asked, running = to_json(options | {"by": add_groups(rows, by)}), step.model._running
    return read_evaluation(
        _mixden.evaluate(step.model._fitted(), rows.table(), running, rival, asked)
    )


def report(
    model: Any, X: Any, y: Any, path: str | PathLike[str] | None = None, **roles: Any
) -> Report:
    """The estimator's own `report`. A pipeline's is on the inputs of its last step."""
    step = last_step(model, X)
    roles = {label: step.find(it) for label, it in roles.items()}
    return checked(step.model).report(step.inputs, step.find(y), path, **roles)


def walk_forward(
    model: Estimator,
    X: Any,
    y: Any,
    *,
    folds: int | None = None,
    initial: float | None = None,
    by: str | tuple[str, ...] = (),
    **options: Any,
) -> Evaluation:
    """Refits as time advances, and evaluates all the forecasts; the first slices are the periods.

    `model` gives the options, among them `time_column`, and isn't changed. The share `initial`
    (0.5) of the rows is only trained on, and the rest is cut into `folds` (5) periods. `by` names
    columns of X, and `options` are as in `evaluate`.
    """
    roles, options = _split(options)
    if checked(model).time_column is None:
        raise ValueError("a walk forward needs the estimator's time_column")
    if (names := names_in(by)) is None:
        raise TypeError("by must be the name of a column of X, or a tuple of names")
    rows, inputs = training_rows(X, y, roles, model.time_column, model.categorical)
    job, walk = model._job(rows, inputs), to_json({"folds": folds, "initial": initial})
    return read_evaluation(_mixden.walk_forward(job, walk, to_json(options | {"by": names})))


def permutation_importance(model: Any, X: Any, y: Any, **options: Any) -> dict[str, Estimate]:
    """The log-likelihood that a row loses when each input is shuffled, the greatest first.

    `options` are the `roles`, `n_repeats` (3), `max_rows` (5,000) and `random_state` (0). A
    pipeline's inputs are those of its last step.
    """
    roles, options = _split(options)
    step = last_step(model, X)
    table, model = _held_out(step, y, roles, []).table(), step.model
    found = json.loads(_mixden.importance(model._fitted(), table, model._running, to_json(options)))
    names = step.shown_names()
    return {names.get(it["name"], it["name"]): read(Estimate, it["loss"]) for it in found}


def _held_out(step: LastStep, y: Any, roles: dict[str, Any], also: list[str]) -> Rows:
    checked(step.model)._fitted()
    roles = {label: step.find(it) for label, it in roles.items()}
    return step.model._layout.held_out(step.inputs, step.find(y), roles, also)


def _split(arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The roles, and the options."""
    roles = {name: it for name, it in arguments.items() if name in ROLES}
    return roles, {name: it for name, it in arguments.items() if name not in ROLES}
