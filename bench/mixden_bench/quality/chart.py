"""The chart of quality against fit time."""

from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from .methods import METHODS

OUR_COLOR, PEER_COLOR = "#c2410c", "#475569"


def draw(seconds: pd.Series, relative_score: pd.Series, path: Path) -> None:
    """One labelled point a method; both series are indexed by method."""
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name in seconds.index:
        method = METHODS[name]
        point = (seconds[name], relative_score[name])
        color = PEER_COLOR if method.is_peer else OUR_COLOR
        axes.plot(*point, "o", color=color)
        axes.annotate(
            method.label, point, (7, 0), textcoords="offset points", va="center", color=color
        )
    axes.set(
        xscale="log",
        xlim=(seconds.min() / 1.5, seconds.max() * 3),
        xlabel="Fit time on two cores, summed over the sets (seconds)",
        ylabel="Quantile score over the best (geometric mean)",
        title="Lower and further left is better",
    )
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)

    path.parent.mkdir(exist_ok=True)
    # A fixed salt and no date: the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "mixden", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
