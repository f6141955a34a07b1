"""Coverage on the benchmark's small tables, whose one split has too few test rows to tell."""

from pathlib import Path

import numpy as np
from mixden import MixtureDensityNetwork

from ..markdown import table
from ..quality.tables import TABLES

NAMES = ("auto", "college", "births", "quakes", "carseats", "windsor", "sacramento", "salaries")
SPLITS_PER_SEED = 2


def measure(data: Path, n_seeds: int) -> str:
    line = {"": "MDN"}
    for name in NAMES:
        inside = []
        for index in range(SPLITS_PER_SEED * n_seeds):
            split = TABLES[name].split(data, index)
            model = MixtureDensityNetwork().fit(split.task.x, split.task.y)
            low, high = model.predict_quantiles(split.test_x, [0.05, 0.95]).T
            inside.append((low <= split.test_y) & (split.test_y <= high))
        line[name] = f"{np.mean(inside):.1%}"
    return table([line])
