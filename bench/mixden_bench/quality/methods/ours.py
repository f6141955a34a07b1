"""mixden's two models at their defaults, on the table as it is."""

from typing import Any

import pandas as pd
from mixden import KernelMixtureNetwork, MixtureDensityNetwork

from ..scores import LEVELS, Prediction, Predictor
from ..tables import Task

# The first fit in a process pays one-off costs, such as late imports, which no time includes.
MixtureDensityNetwork(n_training_epochs=1).fit(pd.DataFrame({"x": range(50)}), list(range(50)))


def fit_mdn(task: Task, threads: int) -> Predictor:
    return _fit(MixtureDensityNetwork, task, threads)


def fit_kmn(task: Task, threads: int) -> Predictor:
    return _fit(KernelMixtureNetwork, task, threads)


def search_mdn(task: Task, threads: int) -> Predictor:
    return _fit(MixtureDensityNetwork, task, threads, search=True)


def _fit(estimator: Any, task: Task, threads: int, search: bool = False) -> Predictor:
    options: dict[str, Any] = {"random_state": 0, "n_jobs": threads}
    if task.plain_density:
        options.update(point_masses=[], resolution=0)
    if task.time_column:
        options.update(time_column=task.time_column)
    model = estimator(**options)
    (model.fit_by_cv if search else model.fit)(task.x, task.y)

    def predict(x: pd.DataFrame) -> Prediction:
        distribution = model.predict_distribution(x)
        return Prediction(distribution.quantiles(LEVELS), distribution.logpdf)

    return predict
