"""skpro's MDN. It has no early stopping, so its epochs are chosen on validation rows."""

import numpy as np
import pandas as pd
from skpro.regression.mdn import MDNRegressor

from ..scores import Prediction, Predictor, normal_mixture
from ..tables import Floats, Task
from . import pytorch
from .encoding import DenseEncoder, TargetMap
from .validation import Holdout, Rows

EPOCHS = (30, 100, 300, 1000)


def fit(task: Task, threads: int) -> Predictor:
    pytorch.prepare(threads)
    encode, target_map = DenseEncoder(task), TargetMap(task.y)
    inputs, y = encode(task.x), target_map(task.y)

    def train(epochs: int, rows: Rows) -> MDNRegressor:
        model = MDNRegressor(epochs=epochs, device="cpu", random_state=0)
        return model.fit(pd.DataFrame(inputs[rows]), pd.DataFrame(y[rows]))

    def nll(model: MDNRegressor, rows: Rows) -> float:
        distribution = model.predict_proba(pd.DataFrame(inputs[rows]))
        return -float(np.mean(distribution.log_pdf(y[rows, None]).to_numpy()))

    model = Holdout(task).climb(EPOCHS, train, nll)
    return lambda x: target_map.restore(_mixture(model, encode(x)))


def _mixture(model: MDNRegressor, inputs: Floats) -> Prediction:
    mixture = model.predict_proba(pd.DataFrame(inputs))
    return normal_mixture(mixture.pi, mixture.mu[..., 0], mixture.sigma[..., 0])
