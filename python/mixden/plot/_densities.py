"""Plots of predicted distributions: of some rows, or along one input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._distribution.arguments import Floats, floats
from .._distribution.distribution import Distribution
from .._mixden import number
from ._canvas import Axes, PowerNorm, axes, draw_bands, frame_usual, plt, text
from ._regions import shade
from ._sweep import Sweep, sweep

Limits = tuple[float, float] | None

_MOST_DENSITIES = 20


def densities(
    distribution: Distribution,
    labels: Sequence[str] | None = None,
    *,
    limits: Limits = None,
    points: int = 600,
    ax: Axes | None = None,
) -> Axes:
    """The density of each row. Point masses and counts are stems, as high as their probability."""
    if len(distribution) > _MOST_DENSITIES:
        raise ValueError(f"choose at most {_MOST_DENSITIES} rows, as in distribution[:5]")
    ax, ys = axes(ax), _targets(distribution, limits, points)
    curves, masses = _density(distribution, ys), distribution.point_masses
    names = [f"row {row}" for row in range(len(distribution))] if labels is None else labels
    colours = []
    for name, curve in zip(names, curves, strict=True):
        if distribution.resolution:
            (line,) = ax.plot(ys, curve, "o", markersize=4, label=text(name))
            ax.vlines(ys, 0, curve, color=line.get_color(), alpha=0.4)
        else:
            (line,) = ax.plot(ys, curve, label=text(name))
        colours.append(line.get_color())
    ax.set(xlabel=_target(distribution), ylabel=_height(distribution), ylim=(0, None))
    if len(masses) and not distribution.resolution:
        stems = ax.twinx()
        for colour, probabilities in zip(colours, distribution.mass_probabilities(), strict=True):
            stems.vlines(masses, 0, probabilities, color=colour, alpha=0.4)
            stems.plot(masses, probabilities, "o", color=colour)
        stems.set(ylabel="probability of a point mass", ylim=(0, 1))
    if labels is not None or len(distribution) > 1:
        ax.legend()
    return ax


def fan_chart(
    model: Any,
    X: Any,
    along: str | int = 0,
    *,
    y: ArrayLike | None = None,
    coverages: Sequence[float] = (0.5, 0.8, 0.95),
    points: int = 200,
    ax: Axes | None = None,
) -> Axes:
    """The median and central intervals along one input, with the others held at typical values.

    The points (X, y), if y is given, keep their own other inputs, so the bands aren't predictions
    of them. `forecast` draws those.
    """
    ax, swept = axes(ax), sweep(model, X, along, points)
    draw_bands(ax, swept.grid, swept.distribution, coverages)
    if y is not None:
        label = "real rows (the bands are not theirs)" if swept.holds_others else "outcome"
        outcomes = floats("y", y).ravel()
        ax.plot(swept.observed, outcomes, ".", color="black", ms=2, alpha=0.4, label=label)
    ax.legend()
    return _label(ax, swept)


def heat_map(
    model: Any,
    X: Any,
    along: str | int = 0,
    *,
    limits: Limits = None,
    points: int = 200,
    ax: Axes | None = None,
) -> Axes:
    """The density along one input, as colour on a square-root scale."""
    ax, swept = axes(ax), sweep(model, X, along, points)
    ys = _targets(swept.distribution, limits, points)
    heights = _density(swept.distribution, ys).T
    mesh = ax.pcolormesh(swept.grid, ys, heights, norm=PowerNorm(0.5, vmin=0), rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=_height(swept.distribution))
    return _label(ax, swept)


def surface(
    model: Any,
    X: Any,
    along: str | int = 0,
    *,
    limits: Limits = None,
    points: int = 100,
    ax: Axes | None = None,
) -> Axes:
    """The density along one input, as a surface. `ax` needs `projection="3d"`."""
    solid: Any = plt.figure().add_subplot(projection="3d") if ax is None else ax
    if solid.name != "3d":
        raise ValueError("a surface needs an Axes made with projection='3d'")
    swept = sweep(model, X, along, points)
    ys = _targets(swept.distribution, limits, points)
    places = np.meshgrid(solid.convert_xunits(_declared(solid, swept.grid)), ys)
    heights = _density(swept.distribution, ys).T
    solid.plot_surface(*places, heights, cmap="viridis", rcount=points, ccount=points)
    solid.set_zlabel(_height(swept.distribution))
    solid.xaxis.labelpad = 16 if swept.grid.dtype.kind == "M" else solid.xaxis.labelpad
    return _label(solid, swept)


def contours(
    distribution: Distribution,
    coverages: Sequence[float] = (0.5, 0.8, 0.95),
    *,
    points: int = 200,
    ax: Axes | None = None,
) -> Axes:
    """The outlines of the highest-density regions of one row with two targets.

    With point masses or grids the regions are filled instead.
    """
    if (len(distribution), distribution.n_targets) != (1, 2):
        raise ValueError(f"contours need one row with two targets, not {distribution}")
    ax, marginals = axes(ax), [distribution.marginal(0), distribution.marginal(1)]
    ax.set(xlabel=_target(marginals[0], "y0"), ylabel=_target(marginals[1], "y1"))
    values = [_targets(marginal, None, points) for marginal in marginals]
    if any(marginal.resolution or len(marginal.point_masses) for marginal in marginals):
        shade(ax, distribution, values, coverages)
        return ax
    mesh = np.meshgrid(*values)
    heights = distribution.pdf(np.stack(mesh, axis=-1))
    names = {
        distribution.density_threshold(coverage, draws=20_000)[0]: f"{number(100 * coverage)}%"
        for coverage in coverages
    }
    levels = sorted(names)
    shades = plt.get_cmap("Blues")(np.linspace(0.5, 1, len(levels)))
    ax.clabel(ax.contour(*mesh, heights, levels=levels, colors=shades), fmt=names)
    return ax


def _declared(ax: Axes, xs: Any) -> Any:
    """Tells the x axis what it shows, which 3-D plots don't do for dates."""
    ax.xaxis.update_units(xs)  # type: ignore[no-untyped-call]
    return xs


def _target(distribution: Distribution, unnamed: str = "y") -> str:
    return text(distribution.target_names[0]) if distribution.target_names else unnamed


def _height(distribution: Distribution) -> str:
    return "probability" if distribution.resolution else "density"


def _label(ax: Axes, swept: Sweep) -> Axes:
    ax.set(xlabel=text(swept.name), ylabel=_target(swept.distribution))
    if swept.holds_others:
        ax.set_title("A made-up row: other inputs are held at typical values", fontsize="medium")
    frame_usual(ax, swept.observed)
    return ax


def _targets(distribution: Distribution, limits: Limits, points: int) -> Floats:
    """The values at which to draw: evenly spread, or those of the target's own grid."""
    ends, body = distribution.interval(0.9998), distribution.interval(0.98)
    # A heavy tail may add only so much, or it would squeeze the rest into a corner.
    margin = 0.3 * np.ptp(body)
    shown = max(ends.min(), body.min() - margin), min(ends.max(), body.max() + margin)
    low, high = shown if limits is None else limits
    if not (step := distribution.resolution):
        # Half a step in from our own ends, since a density can spike right at a bound.
        inset = (high - low) / (2 * points) if limits is None else 0
        return np.linspace(low + inset, high - inset, points)
    first, last = np.ceil((low - ends.min()) / step), round((high - ends.min()) / step)
    return ends.min() + step * np.arange(first, last + 1, np.ceil((last + 1 - first) / points))


def _density(distribution: Distribution, ys: Floats) -> Floats:
    """The pdf, with a gap at each point mass, where it would be a probability."""
    is_mass = np.isin(ys, distribution.point_masses) & (not distribution.resolution)
    return np.where(is_mass, np.nan, distribution.pdf_grid(ys))
