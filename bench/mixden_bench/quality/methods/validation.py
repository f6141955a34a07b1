"""The rows on which a peer stops early or picks a setting, all taken from the training rows."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..tables import Task

SMALL_TABLE_ROWS = 5000
#: Training stops after this many rounds or epochs without a better validation score.
PATIENCE = 50

Model = TypeVar("Model")
Rows: TypeAlias = NDArray[np.intp]


class Holdout:
    """A small table holds out a fifth and is then refitted whole; a large one holds out a tenth."""

    def __init__(self, task: Task) -> None:
        n_rows = len(task.y)
        self.is_small = n_rows < SMALL_TABLE_ROWS
        if task.time_column:
            self.all: Rows = np.argsort(task.x[task.time_column].to_numpy())
        else:
            self.all = np.random.default_rng(0).permutation(n_rows)
        n_valid = n_rows // (5 if self.is_small else 10)
        self.train, self.valid = self.all[:-n_valid], self.all[-n_valid:]

    def climb(
        self,
        settings: Sequence[int],
        fit: Callable[[int, Rows], Model],
        loss: Callable[[Model, Rows], float],
    ) -> Model:
        """Tries the settings in order for as long as the validation loss falls."""
        best_setting = settings[0]
        best = fit(best_setting, self.train)
        best_loss = loss(best, self.valid)
        for setting in settings[1:]:
            model = fit(setting, self.train)
            model_loss = loss(model, self.valid)
            if not model_loss < best_loss:
                break
            best_setting, best, best_loss = setting, model, model_loss
        return fit(best_setting, self.all) if self.is_small else best
