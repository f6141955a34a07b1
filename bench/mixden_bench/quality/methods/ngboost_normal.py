"""NGBoost with a normal distribution."""

import pandas as pd
from ngboost import NGBRegressor

from ..scores import Prediction, Predictor, normal
from ..tables import Task
from .encoding import DenseEncoder, TargetMap
from .validation import PATIENCE, Holdout

MAX_ROUNDS = 500
# The default of 0.01 is far from converged after the default 500 rounds.
LEARNING_RATE = 0.04


def fit(task: Task, threads: int) -> Predictor:
    encode, target_map, holdout = DenseEncoder(task), TargetMap(task.y), Holdout(task)
    inputs, y = encode(task.x), target_map(task.y)

    def booster(rounds: int) -> NGBRegressor:
        return NGBRegressor(
            n_estimators=rounds,
            learning_rate=LEARNING_RATE,
            # On a small table, handing a tree to a thread costs more than fitting it.
            n_jobs=1 if holdout.is_small else threads,
            random_state=0,
            verbose=False,
        )

    model = booster(MAX_ROUNDS).fit(
        inputs[holdout.train],
        y[holdout.train],
        X_val=inputs[holdout.valid],
        Y_val=y[holdout.valid],
        early_stopping_rounds=PATIENCE,
    )
    rounds = model.best_val_loss_itr + 1
    if holdout.is_small:
        model = booster(rounds).fit(inputs, y)

    def predict(x: pd.DataFrame) -> Prediction:
        params = model.pred_dist(encode(x), max_iter=rounds).params
        return target_map.restore(normal(params["loc"], params["scale"]))

    return predict
