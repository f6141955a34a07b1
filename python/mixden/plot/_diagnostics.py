"""The report's diagnostic charts, in matplotlib."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import metrics
from .._distribution.arguments import Floats, floats
from .._distribution.distribution import Distribution
from .._distribution.mixtures import Tail
from .._mixden import number
from ._canvas import Axes, axes, text
from ._times import along_time, times_of

_CHANCE = 1.96
"""The half-width, in standard errors, of the band that chance stays in 95% of the time."""


def _shade_chance(ax: Axes, xs: Floats, shares: Floats, rows: float) -> None:
    error = _CHANCE * np.sqrt(shares * (1 - shares) / rows)
    ax.fill_between(xs, shares - error, shares + error, color="0.85", zorder=0, label="chance")
    ax.plot(xs, shares, "--", color="0.4", lw=1)


def pit_histogram(
    distribution: Distribution, y: ArrayLike, *, ax: Axes | None = None, **roles: Any
) -> Axes:
    """The PIT values. Flat is right; a U is too narrow, and a hump too wide."""
    ax, found = axes(ax), metrics.pit_test(distribution, y, **roles)
    width = 1 / len(found.histogram)
    centres = width * (np.arange(len(found.histogram)) + 0.5)
    ax.bar(centres, found.histogram, 0.86 * width, alpha=0.75)
    _shade_chance(ax, np.array([0.0, 1.0]), np.full(2, width), found.effective_rows)
    ax.set(xlabel="PIT", ylabel="share of rows", xlim=(0, 1), ylim=(0, None))
    return ax


def coverage_curve(
    distribution: Distribution, y: ArrayLike, *, ax: Axes | None = None, **roles: Any
) -> Axes:
    """The outcomes held against the coverage promised. Below the diagonal is too narrow."""
    ax, found = axes(ax), metrics.pit_test(distribution, y, **roles)
    levels = np.linspace(0, 1, len(found.curve) + 2)
    ax.plot(levels, [0, *found.curve, 1])
    _shade_chance(ax, levels, levels, found.effective_rows)
    ax.set(xlabel="coverage promised", ylabel="outcomes held", xlim=(0, 1), ylim=(0, 1))
    return ax


def coverage_by(
    distribution: Distribution,
    y: ArrayLike,
    by: Any,
    level: float = 0.9,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """The coverage in each group or slice of `by`, with 95% error bars and a tick at its due."""
    ax, found = axes(ax), metrics.coverage_by(distribution, y, by, level, **options)
    values, errors = np.transpose([it.observed for it in found.values()])
    places = np.arange(len(found))
    ax.errorbar(values, places, xerr=_CHANCE * errors, fmt="o")
    ax.plot([it.expected for it in found.values()], places, "|", color="black", markersize=16)
    _name_rows(ax, found)
    ax.set(xlabel="outcomes held")
    return ax


def importance(importances: Mapping[str, metrics.Estimate], *, ax: Axes | None = None) -> Axes:
    """The result of `metrics.permutation_importance`, with 95% error bars."""
    ax, (values, errors) = axes(ax), np.reshape(list(importances.values()), (-1, 2)).T
    ax.barh(np.arange(len(values)), values, xerr=_CHANCE * errors)
    _name_rows(ax, importances)
    ax.set(xlabel="log-likelihood lost by shuffling")
    return ax


def breaches(
    distribution: Distribution,
    y: ArrayLike,
    level: float = 0.01,
    tail: Tail = "lower",
    *,
    times: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The outcomes over time, with the value at risk and its breaches."""
    ax, outcomes = axes(ax), floats("y", y).ravel()
    limits = np.broadcast_to(distribution.value_at_risk(level, tail=tail), outcomes.shape)
    xs = times_of(times, len(outcomes))
    order = np.argsort(xs, kind="stable")
    xs, outcomes, limits = xs[order], outcomes[order], limits[order]
    beyond = outcomes < limits if tail == "lower" else outcomes > limits
    ax.plot(xs, outcomes, ".", color="0.6", markersize=2)
    ax.plot(xs, limits, lw=1, label=f"{number(100 * level)}% value at risk")
    ax.plot(xs[beyond], outcomes[beyond], "o", color="C1", markersize=4, label="breach")
    along_time(ax, xs, times)
    ax.legend()
    return ax


def learning_curves(model: Any, *, ax: Axes | None = None) -> Axes:
    """Each member's loss in training and on validation, with a dot at the weights it kept."""
    ax = axes(ax)
    for member, curve in enumerate(model.learning_curves_):
        for name, colour in (("training", "C0"), ("validation", "C1")):
            if len(curve[name]):
                label = None if member else name
                ax.plot(curve["epochs"], curve[name], color=colour, alpha=0.7, lw=1, label=label)
        if len(curve["validation"]):
            loss = np.interp(curve["best_epoch"], curve["epochs"], curve["validation"])
            ax.plot(curve["best_epoch"], loss, "ko", ms=4, label=None if member else "kept")
    ax.set(xlabel="epoch", ylabel="negative log-likelihood")
    ax.legend()
    return ax


def _name_rows(ax: Axes, names: Mapping[str, Any]) -> None:
    ax.set_yticks(range(len(names)), [text(name) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
