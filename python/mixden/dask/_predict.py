"""Predictions and scores, a partition at a time."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from operator import methodcaller
from typing import Any

import dask
import numpy as np
import pandas as pd

from .._distribution.arguments import Floats, floats
from .._distribution.distribution import Distribution
from .._estimator.estimator import Estimator
from .._estimator.scoring import mean_score
from .._mixden import spell
from .._tables.rows import by_role
from ._frames import check_names, no_rows

_Query = Callable[[Distribution], Floats]


def predict(
    model: Estimator,
    frame: Any,
    queries: Mapping[str, _Query] | None = None,
    *,
    exposure: str | float | None = None,
    offset: str | float | None = None,
) -> Any:
    """A lazy Dask DataFrame with the index of `frame`, and the mean of each target.

    Parameters
    ----------
    queries
        Other columns in place of the means: for each name, a function that gives one value for
        each row of a `Distribution`, such as `lambda d: d.sf(1000)`.
    exposure, offset
        One number or the name of a column, in place of the column that the fit had.
    """
    known = by_role(locals())
    model._fitted()
    if queries is None:
        return _by_partition(model, frame, Distribution.mean, model.target_names_, known)
    if not queries:
        raise ValueError("queries is empty; leave it out to get the means")
    return _by_partition(model, frame, partial(_stack, dict(queries)), list(queries), known)


def predict_quantiles(
    model: Estimator,
    frame: Any,
    levels: Any,
    *,
    exposure: str | float | None = None,
    offset: str | float | None = None,
) -> Any:
    """A lazy Dask DataFrame with the index of `frame`, and columns `q0.05` and so on."""
    known = by_role(locals())
    model._fitted()
    levels = floats("levels", levels).ravel().tolist()
    names = [f"q{spell(level)}" for level in levels]
    return _by_partition(model, frame, methodcaller("quantiles", levels), names, known)


def score(
    model: Estimator,
    frame: Any,
    y: str | Sequence[str],
    sample_weight: str | None = None,
    *,
    frequency: str | None = None,
    right_censored: str | bool | None = None,
    left_censored: str | bool | None = None,
    event: str | bool | None = None,
    interval_end: str | bool | None = None,
    truncated_below: str | float | None = None,
    truncated_above: str | float | None = None,
    exposure: str | float | None = None,
    offset: str | float | None = None,
) -> float:
    """The mean log-likelihood, as the model's own `score` gives it. Arguments name columns."""
    given = by_role(locals())
    check_names(y, given)
    add_up = partial(_for_a_task(model)._score_part, y=y, given=given)
    add_up(no_rows(frame))
    return mean_score(dask.compute(*map(dask.delayed(add_up, "score"), frame.to_delayed())))


def _for_a_task(model: Estimator) -> Estimator:
    """A copy that later changes don't reach, and that keeps to the one core of a task."""
    model = copy(model)
    model.n_jobs = 1 if model.n_jobs is None else model.n_jobs
    return model


def _by_partition(
    model: Estimator, frame: Any, query: _Query, names: Sequence[str], known: Mapping[str, Any]
) -> Any:
    check_names(model.target_names_, known)
    # As an argument of its own, Dask would rebuild the dataclass from its fields, unfitted.
    answer = partial(_answer, _for_a_task(model), query, names, known)
    meta = answer(no_rows(frame))
    return frame.map_partitions(answer, meta=meta)


def _answer(
    model: Estimator, query: _Query, names: Sequence[str], known: Mapping[str, Any], partition: Any
) -> Any:
    return pd.DataFrame(model._in_chunks(partition, query, known), partition.index, names)


def _stack(queries: Mapping[str, _Query], chunk: Distribution) -> Floats:
    answers = {name: query(chunk) for name, query in queries.items()}
    for name, answer in answers.items():
        if np.shape(answer) not in ((len(chunk),), (len(chunk), 1)):
            raise ValueError(
                f"query `{name}` must give one value for each row; name a query for each column"
            )
    return np.column_stack(list(answers.values()))
