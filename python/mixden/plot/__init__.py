"""Plots of distributions and fits. Each takes an optional `Axes`, and returns the one it drew on.

Those along one input take a model and rows X, and move that input over its range in X. `effect`
averages over the real rows; the rest hold the other inputs at their medians, or commonest levels.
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
from ._explanations import effect, explanation
from ._forecasts import forecast
from ._survival import survival

__all__ = [
    "breaches",
    "contours",
    "coverage_by",
    "coverage_curve",
    "densities",
    "effect",
    "explanation",
    "fan_chart",
    "forecast",
    "heat_map",
    "importance",
    "learning_curves",
    "pit_histogram",
    "surface",
    "survival",
]
