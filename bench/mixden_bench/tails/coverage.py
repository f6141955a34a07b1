"""Coverage on the benchmark's small tables, whose one split has too few test rows to tell."""

from itertools import product
from pathlib import Path

import numpy as np

from ..markdown import table
from ..quality.tables import TABLES
from .methods import ESTIMATORS

NAMES = ("auto", "college", "births", "quakes", "carseats", "windsor", "sacramento", "salaries")
SPLITS_PER_SEED = 2


def measure(data: Path, n_seeds: int) -> str:
    lines = [{"": label} for label in ESTIMATORS]
    for name, (line, estimator) in product(NAMES, zip(lines, ESTIMATORS.values(), strict=True)):
        inside = []
        for index in range(SPLITS_PER_SEED * n_seeds):
            split = TABLES[name].split(data, index)
            model = estimator().fit(split.task.x, split.task.y)
            low, high = model.predict_quantiles(split.test_x, [0.05, 0.95]).T
            inside.append((low <= split.test_y) & (split.test_y <= high))
        line[name] = f"{np.mean(inside):.1%}"
    return table(lines)
