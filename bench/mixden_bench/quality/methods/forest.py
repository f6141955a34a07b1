"""A quantile regression forest, with its leaf size chosen on validation rows."""

from quantile_forest import RandomForestQuantileRegressor

from ..scores import LEVELS, Prediction, Predictor, quantile_score
from ..tables import Task
from .encoding import DenseEncoder
from .validation import Holdout, Rows

LEAF_SIZES = (30, 10, 3, 1)


def fit(task: Task, threads: int) -> Predictor:
    encode = DenseEncoder(task)
    inputs = encode(task.x)

    def train(leaf_size: int, rows: Rows) -> RandomForestQuantileRegressor:
        return RandomForestQuantileRegressor(
            default_quantiles=list(LEVELS),
            min_samples_leaf=leaf_size,
            max_samples_leaf=10,
            max_features=0.5,
            n_jobs=threads,
            random_state=0,
        ).fit(inputs[rows], task.y[rows])

    def loss(forest: RandomForestQuantileRegressor, rows: Rows) -> float:
        return quantile_score(forest.predict(inputs[rows]), task.y[rows])

    forest = Holdout(task).climb(LEAF_SIZES, train, loss)
    return lambda x: Prediction(forest.predict(encode(x)))
