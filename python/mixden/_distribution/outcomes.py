"""Reads what rows say of their targets, to be set against a batch of distributions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._tables.rows import is_neutral
from .arguments import Floats, floats, sides
from .mixtures import Mixtures


def outcomes(
    distribution: Mixtures,
    values: Floats,
    sample_weight: ArrayLike | None = None,
    frequency: ArrayLike | None = None,
    right_censored: ArrayLike | None = None,
    left_censored: ArrayLike | None = None,
    event: ArrayLike | None = None,
    interval_end: ArrayLike | None = None,
    truncated_below: ArrayLike | None = None,
    truncated_above: ArrayLike | None = None,
    times: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> tuple[Floats, list[Floats | None]]:
    if event is not None:
        if right_censored is not None:
            raise ValueError("event is the opposite of right_censored, so give only one")
        if not np.isin(event := floats("event", event), (0, 1)).all():
            raise ValueError("event must be 1 (it happened) or 0 (censored)")
        right_censored = 1 - event
    if distribution.horizon is not None and right_censored is None and interval_end is None:
        raise ValueError(
            "the distributions were fitted to censored rows, and without flags these outcomes "
            "would all count as exact. Pass `right_censored=` or `event=` with a flag for each "
            "row, or `right_censored=False` if none is censored"
        )
    rows = len(values) // distribution.n_targets

    def for_each_row(label: str, given: Any, neutral: ArrayLike = np.nan) -> Floats | None:
        if given is None:
            return None
        array = floats(label, neutral if is_neutral(label, given) else given).ravel()
        return np.repeat(array, rows) if array.size == 1 else array

    records = [
        for_each_row("flags", sides(right_censored, left_censored)),
        for_each_row("interval_end", interval_end, values),
        for_each_row("truncated_below", truncated_below),
        for_each_row("truncated_above", truncated_above),
    ]
    amounts = {"sample_weight": sample_weight, "frequency": frequency}
    weights = [None if it is None else floats(name, it).ravel() for name, it in amounts.items()]
    return values, [*weights, *records, _ranks(times), _ranks(groups)]


def _ranks(labels: ArrayLike | None) -> Floats | None:
    if labels is None:
        return None
    return np.unique(np.ravel(labels), return_inverse=True)[1].astype(np.float64)
