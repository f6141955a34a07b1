"""cde's MDN and KMN at their defaults, and its MDN with early stopping added."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from cde.density_estimator import KernelMixtureNetwork, MixtureDensityNetwork

from ..scores import Prediction, Predictor, normal_mixture
from ..tables import Floats, Task
from . import pytorch
from .encoding import DenseEncoder
from .validation import PATIENCE, Holdout

DEFAULT_EPOCHS = 1000
EPOCHS_BETWEEN_CHECKS = 10


def fit_mdn(task: Task, threads: int) -> Predictor:
    return _fit(MixtureDensityNetwork, task, threads)


def fit_kmn(task: Task, threads: int) -> Predictor:
    return _fit(KernelMixtureNetwork, task, threads)


def fit_stopped_mdn(task: Task, threads: int) -> Predictor:
    """cde has no early stopping, but another call of its MDN's `fit` goes on training."""
    pytorch.prepare(threads)
    encode, holdout = DenseEncoder(task), Holdout(task)
    x, y = encode(task.x), task.y[:, None]
    model = _new(MixtureDensityNetwork, x, n_training_epochs=EPOCHS_BETWEEN_CHECKS)

    best_score, best_epochs, best_state = -np.inf, 0, {}
    for epochs in range(EPOCHS_BETWEEN_CHECKS, DEFAULT_EPOCHS + 1, EPOCHS_BETWEEN_CHECKS):
        model.fit(x[holdout.train], y[holdout.train])
        score = model.score(x[holdout.valid], y[holdout.valid])
        if score > best_score:
            best_score, best_epochs, best_state = score, epochs, deepcopy(model.state_dict())
        elif epochs - best_epochs >= PATIENCE:
            break

    if holdout.is_small:
        return _fit(MixtureDensityNetwork, task, threads, n_training_epochs=best_epochs)
    model.load_state_dict(best_state)
    return _predictor(model, encode)


def _new(estimator: Any, x: Floats, **options: int) -> Any:
    return estimator(ndim_x=x.shape[1], ndim_y=1, random_seed=0, **options)


def _fit(estimator: Any, task: Task, threads: int, **options: int) -> Predictor:
    pytorch.prepare(threads)
    encode = DenseEncoder(task)
    x = encode(task.x)
    model = _new(estimator, x, **options)
    model.fit(x, task.y[:, None], verbose=False)
    return _predictor(model, encode)


def _predictor(model: Any, encode: DenseEncoder) -> Predictor:
    def predict(x: pd.DataFrame) -> Prediction:
        # cde's cdf disagrees with its pdf, so the quantiles come from the mixture's parameters.
        weights, locs, scales = model._get_mixture_components(encode(x))
        return normal_mixture(weights, locs[..., 0], scales[..., 0])

    return predict
