"""Results that are more than one array."""

from typing import NamedTuple

from .arguments import Floats


class Modes(NamedTuple):
    """The peaks of one distribution, in increasing order."""

    values: Floats
    densities: Floats


class Region(NamedTuple):
    """The values of one distribution whose pdf is at least a threshold."""

    intervals: Floats
    """(pieces, 2): closed, disjoint and in increasing order. A lone value has equal ends."""
    threshold: float
    """The lowest pdf within."""
    probability: float
    """The probability within. On a grid or with point masses it can exceed the coverage asked."""


class Divergences(NamedTuple):
    """The divergences of q from p, one for each row."""

    kl: Floats
    jensen_shannon: Floats
    hellinger: Floats
