"""Survival curves."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import metrics
from .._distribution.arguments import floats
from .._distribution.distribution import Distribution
from .._warnings import HorizonWarning
from ._canvas import Axes, axes

_MOST_NAMED = 10


def survival(
    distribution: Distribution,
    y: ArrayLike | None = None,
    *,
    risk_groups: int = 3,
    at: ArrayLike | None = None,
    ax: Axes | None = None,
    **roles: Any,
) -> Axes:
    """Predicted survival, by groups of predicted risk, with each group's Kaplan–Meier steps.

    For intervals the steps are Turnbull's. Without outcomes `y` it draws each row's own curve, at
    the values `at`, and with delayed entry given survival to the earliest entry in training.
    """
    if y is None:
        if roles:
            raise TypeError(f"`{min(roles)}` describes the outcomes y, which weren't given")
        return _of_rows(distribution, at, axes(ax))
    curves = metrics.survival_curves(distribution, y, risk_groups, **roles)
    ax, names = axes(ax), {0: "highest risk", len(curves) - 1: "lowest risk"}
    for group, curve in enumerate(curves):
        name = "all" if len(curves) == 1 else names.get(group, f"group {group + 1}")
        (line,) = ax.plot(curve.times, curve.predicted, label=f"{name} ({curve.rows} rows)")
        ax.step(curve.times, curve.observed, where="post", color=line.get_color(), lw=1, alpha=0.6)
    ax.legend(title="lines: predicted; steps: observed")
    ax.set(xlabel="time", ylabel="share surviving", ylim=(0, 1.02))
    return ax


def _of_rows(distribution: Distribution, at: ArrayLike | None, ax: Axes) -> Axes:
    least, most = distribution.known_range
    if at is None:
        with warnings.catch_warnings(action="ignore", category=HorizonWarning):
            bulk = distribution.quantiles([0.001, 0.995])
        at = np.linspace(max(least, bulk.min()), min(most, bulk.max()), 200)
    times = floats("at", at).ravel()
    start = distribution.sf(least)[:, None] if np.isfinite(least) else 1
    curves = (1 - distribution.cdf_grid(times)) / start
    for row, curve in enumerate(curves):
        ax.plot(times, curve, label=f"row {row}")
    if 1 < len(curves) <= _MOST_NAMED:
        ax.legend()
    ax.set(xlabel="time", ylabel="chance of surviving", ylim=(0, 1.02))
    return ax
