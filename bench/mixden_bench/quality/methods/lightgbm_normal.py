"""LightGBMLSS with a normal distribution."""

from typing import Any

import lightgbm as lgb
import pandas as pd
from lightgbmlss.distributions.Gaussian import Gaussian
from lightgbmlss.model import LightGBMLSS

from ..scores import Prediction, Predictor, normal
from ..tables import Task
from . import pytorch
from .encoding import CategoryEncoder, TargetMap
from .lightgbm_boosting import boost
from .validation import Holdout

# With the default 31 leaves and unbounded steps, the scale collapses or diverges.
LEAF_COUNTS = (4, 8, 16)
MAX_STEP = 1.0


def fit(task: Task, threads: int) -> Predictor:
    pytorch.prepare(threads)
    encode, target_map = CategoryEncoder(task), TargetMap(task.y)
    model = LightGBMLSS(Gaussian(stabilization="L2"))

    def train(*args: Any, **kwargs: Any) -> lgb.Booster:
        model.train(*args, **kwargs)
        return model.booster

    params = {"max_delta_step": MAX_STEP, "num_threads": threads}
    candidates = [{**params, "num_leaves": count} for count in LEAF_COUNTS]
    model.booster = boost(train, candidates, encode(task.x), target_map(task.y), Holdout(task))

    def predict(x: pd.DataFrame) -> Prediction:
        fitted = model.predict(encode(x), pred_type="parameters", n_samples=1).astype(float)
        return target_map.restore(normal(fitted["loc"].to_numpy(), fitted["scale"].to_numpy()))

    return predict
