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
    for rank, name in enumerate(relative_score.sort_values().index):
        method = METHODS[name]
        point = (seconds[name], relative_score[name])
        color = PEER_COLOR if method.is_peer else OUR_COLOR
        axes.plot(*point, "o", color=color)
        # Neighbours in height take opposite sides, which keeps their labels apart.
        offset, align = (-7, "right") if rank % 2 else (7, "left")
        axes.annotate(
            method.label,
            point,
            (offset, 0),
            textcoords="offset points",
            ha=align,
            va="center",
            color=color,
        )
    axes.set(
        xscale="log",
        xlim=(seconds.min() / 3, seconds.max() * 3),
        xlabel="Fit time on two cores, summed over the sets (seconds)",
        ylabel="Quantile score over the best (geometric mean)",
        title="Lower and further left is better",
    )
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    save(figure, path)


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    # A fixed salt and no date: the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "mixden", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
