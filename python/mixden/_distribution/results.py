"""Results that are more than one array."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .arguments import Floats


class Modes(NamedTuple):
    """The peaks of one distribution, in increasing order; for several targets, highest first."""

    values: Floats
    """(peaks,), or (peaks, targets)."""
    densities: Floats


class TailLaw(NamedTuple):
    """A generalised Pareto tail, which takes over from each row's mixture."""

    probability: float
    """The share of the continuous part that it replaces; at most 0.25."""
    scale: float
    """In units of each row's distance from its median to where the tail begins."""
    shape: float
    """From −0.8 to below 1. A tail ends as a power law, with moments below 1 / max(shape, 0.15)."""


class Region(NamedTuple):
    """The values of one distribution whose pdf is at least a threshold."""

    intervals: Floats
    """(pieces, 2): closed, disjoint and in increasing order. A lone value has equal ends."""
    threshold: float
    """The lowest pdf within."""
    probability: float
    """The probability within. On a grid or with point masses it can exceed the coverage asked."""


def regions(found: Iterable[tuple[list[list[float]], float, float]]) -> list[Region]:
    return [Region(np.reshape(ends, (-1, 2)), threshold, held) for ends, threshold, held in found]


class Divergences(NamedTuple):
    """The divergences of q from p, one for each row."""

    kl: Floats
    jensen_shannon: Floats
    hellinger: Floats
