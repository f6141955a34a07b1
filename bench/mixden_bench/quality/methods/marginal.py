"""The yardstick that ignores x: the training targets' own quantiles, for every row."""

import numpy as np

from ..scores import LEVELS, Prediction, Predictor
from ..tables import Task


def fit(task: Task, threads: int) -> Predictor:
    quantiles = np.quantile(task.y, LEVELS)
    return lambda x: Prediction(np.tile(quantiles, (len(x), 1)))
