"""The regions of two targets that have point masses or grids, where level lines would mislead."""

from collections.abc import Sequence

import numpy as np

from .._distribution.arguments import Floats
from .._distribution.distribution import Distribution
from .._mixden import number
from ._canvas import Axes, plt


def shade(
    ax: Axes, distribution: Distribution, values: Sequence[Floats], coverages: Sequence[float]
) -> None:
    """Fills the mesh of `values`. What lies on one mass is a line, and on two a dot."""
    levels = sorted(coverages)
    thresholds = distribution.density_threshold(levels, draws=20_000)
    shades = plt.get_cmap("Blues")(np.linspace(0.9, 0.25, len(levels)))
    colours = np.vstack([shades, np.zeros(4)])
    kinds = zip(distribution.point_masses, distribution.resolution, strict=True)
    masses = [own[:0] if step else own for own, step in kinds]
    xs, ys = (np.setdiff1d(own, taken) for own, taken in zip(values, masses, strict=True))

    def colour(across: Floats, up: Floats) -> Floats:
        heights = distribution.pdf(np.stack(np.meshgrid(across, up), axis=-1))
        return colours[((heights[..., None] < thresholds) | (heights[..., None] == 0)).sum(axis=-1)]

    if len(xs) and len(ys):
        ax.pcolormesh(xs, ys, colour(xs, ys), rasterized=True)
    for across, up, size in (masses[0], ys, 25), (xs, masses[1], 25), (masses[0], masses[1], 140):
        if len(across) and len(up):
            x, y = (axis.ravel() for axis in np.meshgrid(across, up))
            ax.scatter(x, y, c=colour(across, up).reshape(-1, 4), s=size, lw=0, clip_on=False)
    for level, own in zip(levels, shades, strict=True):
        ax.fill([], [], color=own, label=f"{number(100 * level)}%")
    ax.legend()
