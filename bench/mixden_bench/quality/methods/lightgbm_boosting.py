"""The settings and early stopping that both LightGBM peers share."""

from collections.abc import Callable, Sequence
from typing import Any

import lightgbm as lgb
import pandas as pd

from ..tables import Floats
from .validation import PATIENCE, Holdout, Rows

MAX_ROUNDS = 1000


def boost(
    train: Callable[..., lgb.Booster],
    candidates: Sequence[dict[str, Any]],
    inputs: pd.DataFrame,
    y: Floats,
    holdout: Holdout,
) -> lgb.Booster:
    """The best candidate, stopped early. `train` takes the arguments of `lightgbm.train`."""
    shared = {
        "learning_rate": 0.05 if holdout.is_small else 0.1,
        "min_data_in_leaf": 10 if holdout.is_small else 20,
        "verbose": -1,
    }

    def dataset(rows: Rows, reference: lgb.Dataset | None = None) -> lgb.Dataset:
        return lgb.Dataset(inputs.iloc[rows], y[rows], reference=reference)

    def stop_early(params: dict[str, Any]) -> tuple[float, dict[str, Any], lgb.Booster]:
        train_set = dataset(holdout.train)
        booster = train(
            params,
            train_set,
            MAX_ROUNDS,
            valid_sets=[dataset(holdout.valid, train_set)],
            callbacks=[lgb.early_stopping(PATIENCE, verbose=False)],
        )
        (loss,) = booster.best_score["valid_0"].values()
        return float(loss), params, booster

    trials = [stop_early({**shared, **candidate}) for candidate in candidates]
    _, params, booster = min(trials, key=lambda trial: trial[0])
    if holdout.is_small:
        return train(params, dataset(holdout.all), booster.best_iteration)
    return booster
