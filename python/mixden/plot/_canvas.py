"""What every plot needs from matplotlib, which is optional."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._distribution.arguments import Floats
from .._distribution.distribution import Distribution
from .._mixden import number, usual_range

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import PowerNorm
    from matplotlib.dates import AutoDateFormatter, AutoDateLocator
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install 'mixden[plot]'") from error

__all__ = ["Axes", "PowerNorm", "axes", "plt", "text"]

_DATE_FORMATS = {
    365: "%Y",
    30: "%b\n%Y",
    1: "%d %b\n%Y",
    1 / 1440: "%H:%M\n%d %b",
    1 / 86_400: "%H:%M\n%S s",
    1 / 86_400e6: "%H:%M\n%S.%f",
}
"""By the days between ticks. On two lines, labels are narrow enough not to overlap."""
_INCHES_A_DATE = 0.56


def axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def text(name: object) -> str:
    """Dollar signs in a user's names must not start mathematics."""
    return str(name).replace("$", r"\$")


def dates(seconds: NDArray[Any]) -> NDArray[np.datetime64]:
    return np.where(np.isfinite(seconds), seconds * 1e3, np.nan).astype("datetime64[ms]")


def label_dates(ax: Axes) -> None:
    """If the x axis shows dates, gives it as many labels as it has room for."""
    if isinstance(ax.xaxis.get_major_locator(), AutoDateLocator):
        most = max(int(ax.bbox.width / ax.figure.dpi / _INCHES_A_DATE), 5)
        # Ticks step to a finer unit below `least` of the coarser, which must then fit in `most`.
        least = min((most - 1) // 2, 3)
        locator = AutoDateLocator(minticks=least, maxticks=most, interval_multiples=False)  # type: ignore[no-untyped-call]
        formatter = AutoDateFormatter(locator)  # type: ignore[no-untyped-call]
        formatter.scaled = dict(_DATE_FORMATS)
        ax.xaxis.set(major_locator=locator, major_formatter=formatter)


def frame_usual(ax: Axes, xs: NDArray[Any]) -> None:
    """Keeps wild values among `xs` from stretching the x axis, whose label counts them."""
    label_dates(ax)
    values = np.asarray(ax.convert_xunits(xs), np.float64)  # type: ignore[no-untyped-call]
    if (ends := usual_range(values)) and (wild := np.sum((values < ends[0]) | (values > ends[1]))):
        margin = ax.margins()[0] * (ends[1] - ends[0])  # type: ignore[index]
        ax.set_xlim(ends[0] - margin, ends[1] + margin)
        ax.set_xlabel(f"{ax.get_xlabel()} ({wild} far outside this range)")


def draw_bands(
    ax: Axes, xs: NDArray[Any], distribution: Distribution, coverages: Sequence[float]
) -> Floats:
    """Draws each row's central intervals and median, and returns the ends of the widest."""
    if not len(coverages):
        raise ValueError("coverages must list at least one, such as 0.9")
    bands = {it: distribution.interval(it).T for it in sorted(coverages, reverse=True)}
    for rank, (coverage, ends) in enumerate(bands.items(), 1):
        shade = plt.get_cmap("Blues")(0.1 + 0.5 * rank / len(bands))
        ax.fill_between(xs, *ends, color=shade, label=f"{number(100 * coverage)}%")
    ax.plot(xs, distribution.median(), color="navy", lw=1, label="median")
    return bands[max(bands)]
