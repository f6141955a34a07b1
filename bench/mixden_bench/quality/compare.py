"""Markdown tables that compare the methods' results."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ..markdown import table
from .methods import MARGINAL, METHODS
from .tables import GROUPS

REFERENCE = "mixden-mdn"

Format = Callable[[float], str]


def four_digits(value: float) -> str:
    return f"{value:#.4g}".rstrip(".") if value < 1e4 else f"{value:.0f}"


def _methods_in(fits: pd.DataFrame) -> list[str]:
    return [method for method in METHODS if method in set(fits["method"])]


def _grid(
    fits: pd.DataFrame,
    column: str,
    tables: Sequence[str],
    cell: Callable[[pd.DataFrame, str], str],
) -> str:
    """Methods by tables, without the blank lines.

    `cell` takes one table's figures, as splits by methods, and a method.
    """
    fits = fits[fits["table"].isin(tables) & fits[column].notna()]
    lines = {method: dict[str, str]() for method in _methods_in(fits)}
    for name in tables:
        by_split = fits[fits["table"] == name].pivot(index="split", columns="method", values=column)
        for method, line in lines.items():
            line[name] = cell(by_split, method) if method in by_split else ""
    shown = {METHODS[method].label: line for method, line in lines.items() if any(line.values())}
    return table([{"": label, **line} for label, line in shown.items()])


def means(
    fits: pd.DataFrame, column: str, tables: Sequence[str], show: Format, rank: bool = True
) -> str:
    """The means of the methods that have every split. If all have, the least is bold."""

    def cell(by_split: pd.DataFrame, method: str) -> str:
        figures = by_split.mean(skipna=False)
        if np.isnan(figures[method]):
            return ""
        is_best = rank and figures[method] == figures.min(skipna=False)
        return f"**{show(figures[method])}**" if is_best else show(figures[method])

    return _grid(fits, column, tables, cell)


def difference(own: float, reference: float) -> str:
    return f"{own - reference:+.2f}"


def ratio(own: float, reference: float) -> str:
    return f"{own / reference:.{2 if own < 10 * reference else 0}f}×"


def against_reference(
    fits: pd.DataFrame, column: str, tables: Sequence[str], show: Callable[[float, float], str]
) -> str:
    """Each mean against the reference's, over the splits that the two share; bold if it is less."""

    def cell(by_split: pd.DataFrame, method: str) -> str:
        if method == REFERENCE or REFERENCE not in by_split:
            return ""
        own, reference = by_split[[method, REFERENCE]].dropna().mean()
        return f"**{show(own, reference)}**" if own < reference else show(own, reference)

    return _grid(fits, column, tables, cell)


def split_counts(fits: pd.DataFrame, tables: Sequence[str]) -> str:
    return _grid(fits, "quantile_score", tables, lambda found, method: str(found[method].count()))


def against_marginal(fits: pd.DataFrame, tables: Sequence[str], over_seeds: str) -> str:
    """A difference, since under Cauchy noise a few test rows swamp both sides of a ratio."""

    def cell(by_split: pd.DataFrame, method: str) -> str:
        excess = by_split[method] - by_split[MARGINAL]
        return "" if method == MARGINAL else f"{excess.agg(over_seeds):+.3f}"

    return _grid(fits, "quantile_score", tables, cell)


def first_split_seconds(fits: pd.DataFrame) -> pd.DataFrame:
    """Methods by UCI sets."""
    timed = fits[(fits["split"] == 0) & fits["seconds"].notna() & fits["table"].isin(GROUPS["uci"])]
    timed = timed[timed["method"] != MARGINAL]
    seconds = timed.pivot(index="method", columns="table", values="seconds")
    return seconds.reindex(index=_methods_in(timed), columns=list(GROUPS["uci"]))


def times(seconds: pd.DataFrame) -> str:
    lines = []
    for method in seconds.index:
        own = seconds.loc[method]
        line = {"": METHODS[method].label}
        line |= {str(name): "" if np.isnan(time) else f"{time:.1f}" for name, time in own.items()}
        line["Sum"] = f"{own.sum():.1f}"
        if REFERENCE in seconds.index:
            both = pd.DataFrame({"own": own, "ours": seconds.loc[REFERENCE]}).dropna().sum()
            line[f"Over {METHODS[REFERENCE].label}'s"] = f"{both['own'] / both['ours']:.1f}×"
        lines.append(line)
    return table(lines)
