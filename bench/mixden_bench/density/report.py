"""The table and chart of CRPS over the reference's, from our results and the published ones."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..markdown import replace_block, table
from ..quality.chart import OUR_COLOR, PEER_COLOR, save
from ..quality.report import PAGE
from .protocol import REFERENCE

CHART = PAGE.parent / "img" / "density.svg"
#: The published methods that are shown.
LABELS = {
    "TabICL-Quantiles": "TabICLv2",
    REFERENCE: REFERENCE,
    "MDN": "MDN, tuned",
    "Flow-Spline": "Spline flow, tuned",
    "Quantile-Tree": "Quantile trees, tuned",
}
#: The least distance between the chart's labels, as a share of its height.
LABEL_GAP = 0.05


def ratios(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Geometric means, methods × sizes, best first. A method that lacks a table has none."""
    peers = published.assign(method=published["method"].map(LABELS)).dropna(subset="method")
    crps = pd.concat([ours, peers]).pivot(index=["rows", "table"], columns="method", values="crps")
    crps = crps.dropna(subset=REFERENCE)
    logs = crps.div(crps[REFERENCE], axis="index").apply(np.log).groupby("rows")
    means = logs.mean().where(logs.count().eq(logs.size(), axis="index")).apply(np.exp).T
    return means.dropna(how="all").sort_values(means.columns[0])


def summary(means: pd.DataFrame) -> str:
    def cells(row: pd.Series) -> dict[str, str]:
        return {f"{n:,} rows": "" if np.isnan(it) else f"{it:.3f}" for n, it in row.items()}

    head = f"CRPS over {REFERENCE}'s"
    return table([{head: str(method), **cells(row)} for method, row in means.iterrows()])


def _draw(means: pd.DataFrame) -> None:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    gap, height = LABEL_GAP * (means.max().max() - means.min().min()), -np.inf
    for method, last in means.ffill(axis="columns").iloc[:, -1].sort_values().items():
        color = PEER_COLOR if method in LABELS.values() else OUR_COLOR
        axes.plot(means.columns, means.loc[str(method)], "o-", color=color)
        height = max(last, height + gap)
        place = (1.0, height)
        axes.annotate(
            str(method),
            place,
            xycoords=("axes fraction", "data"),
            va="center",
            color=color,
            annotation_clip=False,
        )
    axes.set(
        xscale="log",
        xlabel="Rows",
        ylabel=f"CRPS over {REFERENCE}'s (geometric mean)",
        title="Lower is better",
    )
    axes.set_xticks(means.columns, [f"{rows:,}" for rows in means.columns])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    save(figure, CHART)


def write(means: pd.DataFrame) -> None:
    """Fills the quality page's block `density`."""
    chart = f"![CRPS against the number of rows]({CHART.relative_to(PAGE.parent).as_posix()})"
    page = replace_block(
        PAGE.read_text(encoding="utf-8"), "density", f"{summary(means)}\n\n{chart}"
    )
    _draw(means)
    PAGE.write_text(page, encoding="utf-8")
    print(f"Wrote {PAGE}.")
