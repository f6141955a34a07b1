"""Truncated and interval-censored targets, against the truth or a non-parametric estimate."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from mixden import HorizonWarning, KernelMixtureNetwork, MixtureDensityNetwork
from statsmodels.duration.survfunc import SurvfuncRight

from . import CHECKOUT
from .markdown import replace_block, table

PAGE = CHECKOUT / "docs" / "survival.md"
ESTIMATORS = {"MDN": MixtureDensityNetwork, "KMN": KernelMixtureNetwork}
POLICIES, DEDUCTIBLES, SIGMA = 10_000, (0, 500, 1000, 2500), 1.0
AGES = np.arange(60, 90.01, 0.5)

Figures: TypeAlias = Iterator[tuple[str, float]]


def deductibles(_: Path, model: Any, is_naive: bool) -> Figures:
    rng = np.random.default_rng(model.random_state)
    x, new = rng.uniform(-1, 1, (POLICIES, 3)), rng.uniform(-1, 1, (2000, 3))
    medians, new_medians = (1000 * np.exp(it @ [0.6, 0.3, 0]) for it in (x, new))
    claims, limits = rng.lognormal(np.log(medians), SIGMA), rng.choice(DEDUCTIBLES, POLICIES)
    seen = claims > limits
    model.fit(x[seen], claims[seen], truncated_below=None if is_naive else limits[seen])
    predicted = model.predict_distribution(new)
    yield "deductibles: medians over the truth", predicted.median().sum() / new_medians.sum()
    means = new_medians * np.exp(SIGMA**2 / 2)
    yield "deductibles: means over the truth", predicted.mean().sum() / means.sum()


def old_age(data: Path, model: Any, is_naive: bool) -> Figures:
    spells = pd.read_csv(data / "tables" / "old_age.csv")
    inputs = spells.drop(columns="enter")
    entry = None if is_naive else spells.enter
    model.fit(inputs, "exit", event="event", groups="id", truncated_below=entry)
    alive = 1 - model.predict_distribution(inputs).cdf_grid(AGES)
    curve = SurvfuncRight(spells.exit, spells.event, entry=spells.enter)
    due = np.r_[1, curve.surv_prob][np.searchsorted(curve.surv_times, AGES, "right")]
    yield "old_age: largest gap, given 60", abs((alive / alive[:, :1]).mean(axis=0) - due).max()
    yield "old_age: largest gap, from birth", abs(alive.mean(axis=0) - due).max()


def nephropathy(data: Path, model: Any, is_naive: bool) -> Figures:
    rows = pd.read_csv(data / "tables" / "nephropathy.csv")
    model.fit(rows[["gender"]], rows.left, interval_end=None if is_naive else rows.right)
    years = np.arange(rows.right.max() + 1)
    alive = 1 - model.predict_distribution(rows).cdf_grid(years).mean(axis=0)
    yield "nephropathy: largest gap", abs(alive - turnbull(rows.left, rows.right, years)).max()


def turnbull(left: Any, right: Any, years: Any) -> Any:
    """The self-consistent estimate of P(Y > year), where Y is one of `years` in (left, right]."""
    left, right = np.c_[left], np.c_[right]
    holds = ((left < years) | (left == right) & (left == years)) & (years <= right)
    masses = np.full(len(years), 1 / len(years))
    for _ in range(5000):
        masses = masses * (holds / np.c_[holds @ masses]).mean(axis=0)
    return 1 - masses.cumsum()


CASES: dict[str, Callable[[Path, Any, bool], Figures]] = {
    "deductibles": deductibles,
    "old_age": old_age,
    "nephropathy": nephropathy,
}


def run(data: Path, cases: Sequence[str], n_seeds: int, n_jobs: int, save: bool) -> None:
    columns = [(label, estimator, False) for label, estimator in ESTIMATORS.items()]
    found: dict[str, dict[str, list[float]]] = {}
    for case in cases:
        for label, estimator, is_naive in [*columns, ("MDN without the role", columns[0][1], True)]:
            for seed in range(1 if is_naive else n_seeds):
                model = estimator(random_state=seed, n_jobs=n_jobs)
                with warnings.catch_warnings(action="ignore", category=HorizonWarning):
                    for name, value in CASES[case](data, model, is_naive):
                        found.setdefault(name, {}).setdefault(label, []).append(value)
    lines = [
        {"Over the seeds": name} | {label: _span(values) for label, values in line.items()}
        for name, line in found.items()
    ]
    print(text := table(lines))
    if save:
        PAGE.write_text(replace_block(PAGE.read_text(), "survival", text))


def _span(values: list[float]) -> str:
    return "–".join(dict.fromkeys(f"{it:.3f}" for it in (min(values), max(values))))
