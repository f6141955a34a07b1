"""Joins the engine's sums over the parts of a table into its mean log-likelihood."""

from collections.abc import Iterable
from typing import TypeAlias

from .._warnings import ZeroProbabilityWarning, warn

Part: TypeAlias = tuple[int, list[tuple[float, float, int, list[int]]]]
"""Its number of rows, and what `Model.score` gives for it."""

_ROWS_NAMED = 20


def mean_score(parts: Iterable[Part]) -> float:
    first_row, total, weight, impossible, positions = 0, 0.0, 0.0, 0, []
    for rows, chunks in parts:
        for its_total, its_weight, count, numbers in chunks:
            total, weight, impossible = total + its_total, weight + its_weight, impossible + count
            positions += [first_row + number - 1 for number in numbers]
        first_row += rows
    if weight == 0:
        raise ValueError("no row has a target and a weight above zero")
    if impossible:
        warn(
            f"the model gives zero probability to {impossible} of the rows, the first at "
            f"positions {positions[:_ROWS_NAMED]}; see the target in summary()",
            ZeroProbabilityWarning,
        )
    return total / weight
