"""Plots of why a model predicts what it does."""

import json
from typing import Any

import numpy as np

from .. import _mixden
from .._estimator.estimator import checked
from .._estimator.explanation import Explanation, Statistic, target_name, to_json, unit_table
from .._estimator.pipeline import last_step
from .._tables.rows import column_name
from ._canvas import Axes, axes, dates, label_dates, plt, text

_LONGEST_LABEL = 36
_LETTERS_ACROSS = 60
_RISE, _FALL = "tab:red", "tab:blue"


def effect(
    model: Any,
    X: Any,
    along: str | int = 0,
    *,
    statistic: Statistic = "mean",
    target: int | str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """One input's average effect: the mean prediction for the rows of X, had they all each value.

    The band holds 80% of those rows' predictions. `statistic`, `target` and `options` are as in
    `explain`. An exposure is taken as 1, and an offset as 0.
    """
    step = last_step(model, X)
    fitted, layout = checked(step.model)._fitted(), step.model._layout
    shown = step.shown_names()
    name = column_name("along", along, layout.names)
    name = next((own for own, given in shown.items() if given == name), name)
    table = unit_table(layout, step.inputs, {"exposure": 1.0, "offset": 0.0})
    asked = to_json(statistic, target_name(layout, target), options)
    found = json.loads(_mixden.effect(fitted, table, name, step.model._running, asked))

    ax, means, (low, high) = axes(ax), found["means"], np.transpose(found["bands"])
    xs, deciles = np.array(found["positions"]), np.array(found["deciles"])
    if found["kind"] == "categorical":
        xs = np.argsort(np.argsort(means))
        ax.plot(xs, means, "o", color="navy", label="average")
        ax.bar(xs, high - low, 0.5, low, color="C0", alpha=0.2, label="80% of rows")
        labels = [text(_short(level or "(missing)")) for level in found["levels"]]
        ax.set_xticks(xs, labels)
        if len(labels) * max(map(len, labels)) > _LETTERS_ACROSS:
            plt.setp(ax.get_xticklabels(), rotation=45, ha="right")
        ax.use_sticky_edges = False
    else:
        if found["kind"] == "date":
            xs, deciles = dates(xs), dates(deciles)
        ax.plot(xs, means, color="navy", label="average")
        ax.fill_between(xs, low, high, color="C0", alpha=0.2, lw=0, label="80% of rows")
        foot = ax.get_xaxis_transform()
        ax.plot(deciles, np.zeros(len(deciles)), "k|", ms=14, transform=foot, label="deciles")
        label_dates(ax)
    unit = " for a unit of exposure" if layout.known == "exposure" else ""
    ax.set_xlabel(text(shown.get(found["input"], found["input"])))
    ax.set_ylabel(text(f"{found['statistic']} of {found['target']}{unit}"))
    ax.legend()
    return ax


def explanation(
    found: Explanation, row: int = 0, *, most: int = 12, ax: Axes | None = None
) -> Axes:
    """One row of `explain`'s result, as steps from the base to the prediction.

    The `most` largest values get a bar each, and the rest share one.
    """
    if not isinstance(found, Explanation):
        raise TypeError(f"expected the result of explain(), not {type(found).__name__}")
    values, prediction = found.values[row], found.predictions[row]
    order = np.argsort(-np.abs(values), kind="stable")
    shown, rest = np.split(order, [most if len(order) > most + 1 else len(order)])
    labels = [
        f"{_short(found.names[at])} = {_short(found.cells[row, at] or '(missing)')}" for at in shown
    ]
    steps = values[shown]
    if len(rest):
        labels, steps = [*labels, f"{len(rest)} other inputs"], np.append(steps, values[rest].sum())

    ax, starts = axes(ax), found.base + np.cumsum(steps) - steps
    places = np.arange(len(steps))
    ax.barh(places, steps, 0.7, starts, color=np.where(steps > 0, _RISE, _FALL))
    ax.vlines(starts[1:], places[:-1], places[1:], color="0.5", lw=0.8)
    for place, start, step in zip(places, starts, steps, strict=True):
        words = f"{'+' if step > 0 else ''}{_mixden.number(float(f'{step:.3g}'))}"
        end = max(start, start + step), place
        ax.annotate(words, end, (3, 0), textcoords="offset points", va="center", fontsize="small")
    for name, value, style in ("base", found.base, ":"), ("this row", prediction, "--"):
        label = f"{name}: {_mixden.number(float(f'{value:.4g}'))}"
        ax.axvline(value, color="0.3", ls=style, lw=1, zorder=0, label=label)
    ax.use_sticky_edges = False
    ax.margins(x=0.14)
    ax.set_yticks(places, [text(label) for label in labels])
    ax.set(
        xlabel=text(f"{found.statistic} of {found.target}"), ylim=(max(len(steps), 1) - 0.4, -0.6)
    )
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def _short(words: str) -> str:
    return words if len(words) <= _LONGEST_LABEL else words[: _LONGEST_LABEL - 1] + "…"
