"""Dependence among many targets, against the truth or a strong simple model."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from mixden import Distribution, KernelMixtureNetwork, MixtureDensityNetwork

from ..markdown import table
from . import tables
from .peers import ridge_with_errors
from .tables import Assets, JointSplit

MODELS: dict[str, tuple[Any, dict[str, str]]] = {
    "MDN": (MixtureDensityNetwork, {}),
    "MDN, `effort=quick`": (MixtureDensityNetwork, {"effort": "quick"}),
    "KMN": (KernelMixtureNetwork, {}),
}
LEVEL = 0.01


def _predict(model: str, split: JointSplit, seed: int) -> Distribution:
    kind, options = MODELS[model]
    fitted = kind(n_jobs=1, random_state=seed, **options).fit(split.x, split.y)
    return fitted.predict_distribution(split.test_x)


def _divergence(predicted: Distribution, split: JointSplit) -> float:
    return np.mean(split.truth - predicted.logpdf(split.test_y))


def _span(values: Any, digits: int) -> str:
    return f"{min(values):.{digits}f} to {max(values):.{digits}f}"


def portfolios(n_seeds: int) -> str:
    def line(dims: int, is_heavy: bool, model: str) -> dict[str, str]:
        found: dict[str, list[float]] = {}
        for seed in range(n_seeds):
            assets = Assets(dims, is_heavy, seed)
            predicted = _predict(model, assets.split, seed)
            for name, weights in assets.portfolios.items():
                risks = predicted.linear(weights).value_at_risk(LEVEL)
                found.setdefault(name, []).append(
                    np.median(risks / assets.quantile(weights, LEVEL))
                )
            found.setdefault("KL", []).append(_divergence(predicted, assets.split))
        returns = f"{dims} assets, {'Student-t' if is_heavy else 'normal'}"
        return {"Returns": returns, "Model": model} | {k: _span(it, 2) for k, it in found.items()}

    return table([line(*case) for case in product((10, 30), (False, True), MODELS)])


def posterior(n_seeds: int) -> str:
    def divergences(model: str) -> Iterator[float]:
        for seed in range(n_seeds):
            split = tables.posterior(seed)
            yield _divergence(_predict(model, split, seed), split)

    return table([{"Model": it, "KL": _span(list(divergences(it)), 3)} for it in MODELS])


def demand(n_seeds: int) -> str:
    def ours(model: str, split: JointSplit, seed: int) -> float:
        predicted = _predict(model, split, seed)
        return np.mean([predicted.marginal(at).crps(y) for at, y in enumerate(split.test_y.T)])

    def ridge(split: JointSplit) -> float:
        x, test_x = ((it - split.x.mean()) / split.x.std() for it in (split.x, split.test_x))
        mean, errors = ridge_with_errors(x.to_numpy(), split.y)
        misses = split.test_y - mean(test_x.to_numpy())
        return np.abs(errors - misses[:, None]).mean() - np.abs(errors - errors[:, None]).mean() / 2

    splits = [tables.demand(seed) for seed in range(n_seeds)]
    found = {model: [ours(model, it, seed) for seed, it in enumerate(splits)] for model in MODELS}
    found["Ridge, with resampled residuals"] = [ridge(split) for split in splits]
    return table(
        [
            {"Model": model, "CRPS": f"{np.mean(scores):.0f}", "Range": _span(scores, 0)}
            for model, scores in found.items()
        ]
    )
