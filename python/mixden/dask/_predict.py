"""Predictions and scores, a partition at a time."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from operator import methodcaller
from typing import Any

import dask
import numpy as np
import pandas as pd

from .._arguments import Floats, floats
from .._distribution import Distribution
from .._fitted import Predictor, ScoreSums, mean_score
from ._frames import check_names, no_rows

_Query = Callable[[Distribution], Floats]


def predict(model: Predictor, frame: Any, queries: Mapping[str, _Query] | None = None) -> Any:
    """A lazy Dask DataFrame with the index of `frame`, and the mean of each target.

    Parameters
    ----------
    queries
        Other columns in place of the means: for each name, a function that gives one value for
        each row of a `Distribution`, such as `lambda d: d.sf(1000)`.
    """
    model._fitted()
    if queries is None:
        return _by_partition(model, frame, Distribution.mean, model.target_names_)
    if not queries:
        raise ValueError("queries is empty; leave it out to get the means")
    return _by_partition(model, frame, partial(_stack, dict(queries)), list(queries))


def predict_quantiles(model: Predictor, frame: Any, levels: Any) -> Any:
    """A lazy Dask DataFrame with the index of `frame`, and columns `q0.05` and so on."""
    model._fitted()
    levels = floats("levels", levels).ravel().tolist()
    names = [f"q{level}" for level in levels]
    return _by_partition(model, frame, methodcaller("quantiles", levels), names)


def score(
    model: Predictor,
    frame: Any,
    y: str | Sequence[str],
    sample_weight: str | None = None,
    *,
    right_censored: str | None = None,
    left_censored: str | None = None,
) -> float:
    """The mean log-likelihood, as the model's own `score` gives it. Arguments name columns."""
    given = {"right_censored": right_censored, "left_censored": left_censored}
    given["sample_weight"] = sample_weight
    check_names(y, given)
    add_up = partial(_score_sums, _for_a_task(model), y, given)
    add_up(no_rows(frame))
    return mean_score(dask.compute(*map(dask.delayed(add_up, "score"), frame.to_delayed())))


def _for_a_task(model: Predictor) -> Predictor:
    """A copy that later changes don't reach, and that keeps to the one core of a task."""
    model = copy(model)
    model.n_jobs = 1 if model.n_jobs is None else model.n_jobs
    return model


def _by_partition(model: Predictor, frame: Any, query: _Query, names: Sequence[str]) -> Any:
    # As an argument of its own, Dask would rebuild the dataclass from its fields, unfitted.
    answer = partial(_answer, _for_a_task(model), query, names)
    meta = answer(no_rows(frame))
    return frame.map_partitions(answer, meta=meta)


def _answer(model: Predictor, query: _Query, names: Sequence[str], partition: Any) -> Any:
    return pd.DataFrame(model._in_chunks(partition, query), partition.index, names)


def _stack(queries: Mapping[str, _Query], chunk: Distribution) -> Floats:
    answers = {name: query(chunk) for name, query in queries.items()}
    for name, answer in answers.items():
        if np.shape(answer) not in ((len(chunk),), (len(chunk), 1)):
            raise ValueError(
                f"query `{name}` must give one value for each row; name a query for each column"
            )
    return np.column_stack(list(answers.values()))


def _score_sums(model: Predictor, y: Any, given: Mapping[str, Any], partition: Any) -> ScoreSums:
    return model._score_sums(partition, y, given)
