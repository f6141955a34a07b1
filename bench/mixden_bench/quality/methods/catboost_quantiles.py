"""One CatBoost model for all the quantile levels."""

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor, Pool

from ..scores import LEVELS, Prediction, Predictor
from ..tables import Task
from .encoding import CategoryEncoder
from .validation import PATIENCE, Holdout, Rows

MAX_ROUNDS = 5000
LEARNING_RATE = 0.05


def fit(task: Task, threads: int) -> Predictor:
    encode, holdout = CategoryEncoder(task), Holdout(task)

    def pool(x: pd.DataFrame, y: np.ndarray | None = None) -> Pool:
        inputs = encode(x)
        # CatBoost takes no missing level, so each goes by its code.
        codes = {name: inputs[name].cat.codes for name in inputs.select_dtypes("category")}
        return Pool(inputs.assign(**codes), y, cat_features=list(codes))

    def part(rows: Rows) -> Pool:
        return pool(task.x.iloc[rows], task.y[rows])

    def booster(rounds: int) -> CatBoostRegressor:
        return CatBoostRegressor(
            loss_function=f"MultiQuantile:alpha={','.join(map(str, LEVELS))}",
            iterations=rounds,
            learning_rate=LEARNING_RATE,
            thread_count=threads,
            verbose=False,
            allow_writing_files=False,
        )

    model = booster(MAX_ROUNDS)
    model.fit(part(holdout.train), eval_set=part(holdout.valid), early_stopping_rounds=PATIENCE)
    if holdout.is_small:
        model = booster(model.tree_count_).fit(part(holdout.all))

    def predict(x: pd.DataFrame) -> Prediction:
        return Prediction(np.sort(model.predict(pool(x), thread_count=threads), axis=1))

    return predict
