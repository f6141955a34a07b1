"""Predictions for real rows along time, with their outcomes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._distribution.arguments import floats
from .._distribution.distribution import Distribution
from .._mixden import number
from ._canvas import Axes, axes, draw_bands, text
from ._times import along_time, times_of

_FEW_ROWS = 200


def forecast(
    distribution: Distribution,
    y: ArrayLike | None = None,
    times: ArrayLike | None = None,
    *,
    coverages: Sequence[float] = (0.5, 0.8, 0.95),
    ax: Axes | None = None,
) -> Axes:
    """Each row's median and central intervals at its time, and its outcome if `y` has one.

    `times` are dates or numbers, in any order; by default the rows' positions. Outcomes outside
    the widest band are marked, and the legend gives their share.
    """
    if not isinstance(distribution, Distribution):
        raise TypeError("forecast takes a Distribution, as from model.predict_distribution(X)")
    rows, xs = len(distribution), times_of(times, len(distribution))
    outcomes = np.full(rows, np.nan) if y is None else floats("y", y).ravel()
    if len(outcomes) != rows:
        raise ValueError(f"y has {len(outcomes)} values for {rows} distributions")
    ax, order = axes(ax), np.argsort(xs, kind="stable")
    xs, outcomes, predicted = xs[order], outcomes[order], distribution[order]
    lower, upper = draw_bands(ax, xs, predicted, coverages)
    if is_known := np.isfinite(outcomes).sum():
        size, is_out = 5 if rows <= _FEW_ROWS else 2, (outcomes < lower) | (outcomes > upper)
        ax.plot(xs, outcomes, ".", color="black", ms=size, label="outcome")
        share = f"{100 * is_out.sum() / is_known:.1f}%"
        label = f"outside the {number(100 * max(coverages))}% band: {share}"
        ax.plot(xs[is_out], outcomes[is_out], ".", color="C1", ms=1.5 * size, label=label)
    ax.set_ylabel(text(distribution.target_names[0]) if distribution.target_names else "y")
    along_time(ax, xs, times)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax
