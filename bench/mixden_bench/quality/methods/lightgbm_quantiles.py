"""One LightGBM model for each quantile level."""

from collections.abc import Iterable

import lightgbm as lgb
import numpy as np
import pandas as pd

from ..scores import LEVELS, Prediction, Predictor
from ..tables import Task
from .encoding import CategoryEncoder
from .lightgbm_boosting import boost
from .validation import Holdout


def fit(task: Task, threads: int, levels: Iterable[float] = LEVELS) -> Predictor:
    encode, holdout = CategoryEncoder(task), Holdout(task)
    inputs = encode(task.x)
    params = {"objective": "quantile", "num_threads": threads}
    boosters = [
        boost(lgb.train, [{**params, "alpha": level}], inputs, task.y, holdout) for level in levels
    ]

    def predict(x: pd.DataFrame) -> Prediction:
        test_inputs = encode(x)
        quantiles = [booster.predict(test_inputs, num_threads=threads) for booster in boosters]
        # Separate models cross, and sorting can only improve their score.
        return Prediction(np.sort(np.column_stack(quantiles), axis=1))

    return predict
