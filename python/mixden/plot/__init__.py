"""Plots of distributions and fits. Each takes an optional `Axes`, and returns the one it drew on.

Those along one input take a model and rows X. They move that input over its range in X, and hold
the others at their medians, or commonest levels.
"""

from ._densities import contours, densities, fan_chart, heat_map, surface
from ._diagnostics import (
    breaches,
    coverage_by,
    coverage_curve,
    importance,
    learning_curves,
    pit_histogram,
)

__all__ = [
    "breaches",
    "contours",
    "coverage_by",
    "coverage_curve",
    "densities",
    "fan_chart",
    "heat_map",
    "importance",
    "learning_curves",
    "pit_histogram",
    "surface",
]
