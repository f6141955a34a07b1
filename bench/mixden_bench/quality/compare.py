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
    """Methods by tables. `cell` takes one table's figures, as splits by methods, and a method."""
    fits = fits[fits["table"].isin(tables) & fits[column].notna()]
    lines = {method: {"": METHODS[method].label} for method in _methods_in(fits)}
    for name in tables:
        by_split = fits[fits["table"] == name].pivot(index="split", columns="method", values=column)
        for method, line in lines.items():
            line[name] = cell(by_split, method) if method in by_split else ""
    return table(list(lines.values()))


def _is_best(by_split: pd.DataFrame, method: str) -> bool:
    """Whether it is no worse than any other method, over the splits that the two share."""
    excess = by_split.drop(columns=method).rsub(by_split[method], axis="index").mean()
    return not excess.empty and bool((excess <= 0).all())


def means(
    fits: pd.DataFrame, column: str, tables: Sequence[str], show: Format, rank: bool = True
) -> str:
    """Each mean; where splits are missing, also their count and the reference's mean on them."""

    def cell(by_split: pd.DataFrame, method: str) -> str:
        own_splits = by_split[by_split[method].notna()]
        figures = own_splits.mean(skipna=False).dropna()
        text = show(figures[method])
        if rank and _is_best(by_split, method):
            text = f"**{text}**"
        if len(own_splits) == len(by_split):
            return text
        has_reference = method != REFERENCE and REFERENCE in figures
        reference = f": {show(figures[REFERENCE])}" if has_reference else ""
        return f"{text} ({len(own_splits)}{reference})"

    return _grid(fits, column, tables, cell)


def against_marginal(fits: pd.DataFrame, tables: Sequence[str]) -> str:
    """A difference, since under Cauchy noise a few test rows swamp both sides of a ratio."""

    def cell(by_split: pd.DataFrame, method: str) -> str:
        if method == MARGINAL:
            return "0"
        excess = by_split[method] - by_split[MARGINAL]
        return f"{excess.mean():+.3f} ({excess.max():+.3f})"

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
