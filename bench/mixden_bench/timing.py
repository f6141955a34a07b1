"""Times that can be compared, on a processor whose clock rate drifts."""

import timeit
from collections.abc import Callable, Mapping
from statistics import median
from typing import TypeVar

ROUNDS = 7

Key = TypeVar("Key")


def seconds(work: Callable[[], object], calls: int = 1) -> float:
    return timeit.timeit(work, number=calls) / calls


def in_turns(measures: Mapping[Key, Callable[[], float]]) -> dict[Key, float]:
    """The median of each measure, over rounds in which they all take a turn."""
    rounds = [{key: measure() for key, measure in measures.items()} for _ in range(ROUNDS)]
    return {key: median(found[key] for found in rounds) for key in measures}
