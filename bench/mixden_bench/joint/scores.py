"""The NLL and the energy score of each method on each table."""

import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mixden import KernelMixtureNetwork, MixtureDensityNetwork

from .. import CHECKOUT
from ..markdown import table
from ..quality.tables import Floats
from . import TABLES, peers, tables
from .peers import DRAWS, JointPrediction
from .tables import JointSplit

RESULTS = CHECKOUT / "bench" / "results" / "joint" / "scores.csv"
COLUMNS = ["table", "method", "split", "nll", "energy"]
TITLES = {
    "mdn": "MDN",
    "kmn": "KMN",
    "independent": "An MDN a target",
    "ridge": "Ridge",
    "ngboost": "NGBoost",
}


def ours(kind: Any, split: JointSplit, targets: Any = slice(None)) -> JointPrediction:
    """But for counts, grids and point masses are off, so that every likelihood is a density."""
    kinds = {} if split.are_counts else {"resolution": 0, "point_masses": []}
    model = kind(n_jobs=1, **kinds).fit(split.x, split.y[:, targets])
    predicted = model.predict_distribution(split.test_x)
    if split.are_counts and not np.all(np.equal(predicted.resolution, 1)):
        raise ValueError("the counts were fitted as continuous, so their NLL can't be compared")
    draws = predicted.sample(DRAWS, rng=targets if isinstance(targets, int) else 0)
    return JointPrediction(predicted.logpdf(split.test_y[:, targets]), draws)


def predict(method: str, split: JointSplit) -> JointPrediction | None:
    dims = split.y.shape[1]
    if method == "independent":
        each = [ours(MixtureDensityNetwork, split, target) for target in range(dims)]
        likelihoods, draws = zip(*each, strict=True)
        return JointPrediction(np.sum(likelihoods, axis=0), np.stack(draws, axis=-1))
    if method == "ngboost" and dims > peers.MOST_NGBOOST_TARGETS:
        return None
    if method in ("ridge", "ngboost"):
        return peers.predict(getattr(peers, method), split)
    return ours(MixtureDensityNetwork if method == "mdn" else KernelMixtureNetwork, split)


def energy(draws: Floats, split: JointSplit) -> float:
    """In each target's standard deviations."""

    def distance(other: Floats) -> float:
        return np.linalg.norm((draws - other) / split.y.std(axis=0), axis=-1).mean()

    return distance(split.test_y) - distance(np.roll(draws, 1, axis=0)) / 2


def measure(data: Path, methods: Sequence[str], names: Sequence[str], save: bool) -> str:
    """Methods and tables that aren't asked for keep their stored results."""
    lines = []
    for name, method in product(names, methods):
        for seed in range(tables.splits_of(name)):
            split = tables.split(name, data, seed)
            if found := predict(method, split):
                scores = -found.log_likelihoods.mean(), energy(found.draws, split)
                lines.append(dict(zip(COLUMNS, (name, method, seed, *scores), strict=True)))
                print(*lines[-1].values(), file=sys.stderr, flush=True)
    stored = pd.read_csv(RESULTS).to_dict("records") if RESULTS.exists() else []
    results = pd.DataFrame(stored + lines).drop_duplicates(COLUMNS[:3], keep="last")
    if save:
        RESULTS.parent.mkdir(exist_ok=True)
        results.sort_values(COLUMNS[:3]).to_csv(RESULTS, index=False, float_format="%.5f")
    return "\n\n".join(_table(results, score) for score in ("nll", "energy"))


def _table(results: pd.DataFrame, score: str) -> str:
    means = results.pivot_table(score, "table", "method").reindex(TABLES, columns=list(TITLES))

    def line(name: str, row: pd.Series) -> dict[str, str]:
        cells = {TITLES[method]: "" if np.isnan(it) else f"{it:.3f}" for method, it in row.items()}
        best = TITLES[row.idxmin()]
        return {"NLL" if score == "nll" else "Energy": name, **cells, best: f"**{cells[best]}**"}

    return table([line(name, row) for name, row in means.dropna(how="all").iterrows()])
