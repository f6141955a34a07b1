"""Ways to predict a far tail. Each gives the shortfall and the far quantile of each new row."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from mixden import KernelMixtureNetwork, MixtureDensityNetwork
from scipy import stats
from sklearn.linear_model import GammaRegressor

from ..quality.tables import Floats, Task

SHORTFALL_LEVEL = 1e-3
QUANTILE_LEVEL = 1e-5
ESTIMATORS = {"MDN": MixtureDensityNetwork, "KMN": KernelMixtureNetwork}

#: Takes the inputs, the targets, new inputs, and 1 for the upper tail or -1 for the lower.
Method = Callable[[Floats, Floats, Floats, int], tuple[Floats, Floats]]


def _mixden(estimator: Any, x: Floats, y: Floats, new: Floats, sign: int) -> tuple[Floats, Floats]:
    predicted = estimator().fit(x, y).predict_distribution(new)
    tail = "upper" if sign > 0 else "lower"
    shortfall = predicted.expected_shortfall(SHORTFALL_LEVEL, tail=tail)
    return shortfall, predicted.value_at_risk(QUANTILE_LEVEL, tail=tail)


def _pareto(x: Floats, y: Floats, new: Floats, sign: int) -> tuple[Floats, Floats]:
    """Peaks over a threshold, after a gamma GLM of the size, which has the truth's own form."""
    size = GammaRegressor(alpha=0).fit(x, np.abs(y))
    residuals, share = sign * y / size.predict(x), 4 / np.sqrt(len(y))
    threshold = np.quantile(residuals, 1 - share)
    shape, _, scale = stats.genpareto.fit(residuals[residuals > threshold] - threshold, floc=0)
    near, far = stats.genpareto.isf(
        np.array([SHORTFALL_LEVEL, QUANTILE_LEVEL]) / share, shape, scale=scale
    )
    excess = (near + scale) / (1 - shape) if shape < 1 else np.inf
    sizes = sign * size.predict(new)
    return sizes * (threshold + excess), sizes * (threshold + far)


def _lightgbm(x: Floats, y: Floats, new: Floats, sign: int) -> tuple[Floats, Floats]:
    """A model for each level. The shortfall is the mean of four quantiles within its tail."""
    import lightgbm as lgb

    from ..quality.methods.lightgbm_boosting import boost
    from ..quality.methods.validation import Holdout

    task = Task(pd.DataFrame(x), sign * y)

    def quantile(level: float) -> Floats:
        params = {"objective": "quantile", "alpha": 1 - level}
        booster = boost(lgb.train, [params], task.x, task.y, Holdout(task))
        return sign * np.asarray(booster.predict(new))

    levels = SHORTFALL_LEVEL * (np.arange(4) + 0.5) / 4
    return np.mean([quantile(level) for level in levels], axis=0), quantile(QUANTILE_LEVEL)


METHODS: dict[str, tuple[str, Method]] = {
    "mdn": ("MDN", partial(_mixden, MixtureDensityNetwork)),
    "kmn": ("KMN", partial(_mixden, KernelMixtureNetwork)),
    "pareto": ("GLM and Pareto", _pareto),
    "lightgbm": ("LightGBM", _lightgbm),
}
