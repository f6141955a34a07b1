"""Measures that take an estimator and rows."""

import json
from typing import Any

from .. import _mixden
from .._estimator.estimator import Estimator, checked
from .._tables.rows import ROLES, training_rows
from ._arguments import add_groups, names_in, to_json
from ._results import Estimate, Evaluation, read, read_evaluation


def evaluate(
    model: Estimator,
    X: Any,
    y: Any,
    *,
    against: Estimator | None = None,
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
    options
        The `roles`, and any of `scores`, `pit`, `coverage`, `slices`, `var`, `tail`, `lags` and
        `random_state`.
    """
    roles, options = _split(options)
    rival = None if against is None else checked(against)._fitted()
    fitted = checked(model)._fitted()
    rows = model._layout.held_out(X, y, roles, names_in(by) or ())
    if against is not None:
        rows.columns = against._layout.held_out(X, y, {}).columns | rows.columns
    asked = to_json(options | {"by": add_groups(rows, by)})
    return read_evaluation(_mixden.evaluate(fitted, rows.table(), model.n_jobs, rival, asked))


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


def permutation_importance(model: Estimator, X: Any, y: Any, **options: Any) -> dict[str, Estimate]:
    """The log-likelihood that a row loses when each input is shuffled, the greatest first.

    `options` are the `roles`, `n_repeats` (3), `max_rows` (5,000) and `random_state` (0).
    """
    roles, options = _split(options)
    fitted, table = checked(model)._fitted(), model._held_out(X, y, roles)
    found = json.loads(_mixden.importance(fitted, table, model.n_jobs, to_json(options)))
    return {it["name"]: read(Estimate, it["loss"]) for it in found}


def _split(arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The roles, and the options."""
    roles = {name: it for name, it in arguments.items() if name in ROLES}
    return roles, {name: it for name, it in arguments.items() if name not in ROLES}
