"""The mean log-likelihood of a table that is scored in parts."""

from collections.abc import Sequence
from typing import NamedTuple

from .._warnings import ZeroProbabilityWarning, warn

_ROWS_NAMED = 20


class ScoreSums(NamedTuple):
    """What some rows add to a score."""

    rows: int
    log_likelihood: float
    weight: float
    impossible: list[int]


def mean_score(parts: Sequence[ScoreSums]) -> float:
    """The mean log-likelihood of a table, from its parts in order."""
    weight = sum(part.weight for part in parts)
    if weight == 0:
        raise ValueError("no row has a target and a weight above zero")
    impossible: list[int] = []
    first_row = 0
    for part in parts:
        impossible += (first_row + row for row in part.impossible)
        first_row += part.rows
    if impossible:
        warn(
            f"the model gives zero probability to {len(impossible)} of the rows, the first at "
            f"positions {impossible[:_ROWS_NAMED]}; see the target in summary()",
            ZeroProbabilityWarning,
        )
    return sum(part.log_likelihood for part in parts) / weight
