"""How often the summary says that inputs of pure noise are of use."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..markdown import table
from ..quality.tables import Floats
from .methods import ESTIMATORS

N_INPUTS = 5
FITS_PER_SEED = 8

Rows = tuple[Floats, Floats, dict[str, Any]]


def _independent(n_rows: int, draw: Callable[..., Floats]) -> Callable[[np.random.Generator], Rows]:
    return lambda rng: (rng.normal(size=(n_rows, N_INPUTS)), draw(rng, size=n_rows), {})


def _grouped(rng: np.random.Generator) -> Rows:
    """Each group has its own level of the target and of every input, so inputs name groups."""
    groups = np.repeat(np.arange(40), 15)
    x = rng.normal(size=(40, N_INPUTS))[groups] + 0.3 * rng.normal(size=(len(groups), N_INPUTS))
    return x, rng.normal(size=40)[groups] + rng.normal(size=len(groups)), {"groups": groups}


CASES = {
    "100 normal rows": _independent(100, np.random.Generator.normal),
    "1,000 normal rows": _independent(1000, np.random.Generator.normal),
    "1,000 log-normal rows": _independent(1000, np.random.Generator.lognormal),
    "40 groups of 15 rows": _grouped,
}


def measure(n_seeds: int) -> str:
    lines, n_fits = [], FITS_PER_SEED * n_seeds
    for name, draw in CASES.items():
        tables, line = (
            [draw(np.random.default_rng(seed)) for seed in range(n_fits)],
            {"Table": name},
        )
        for label, estimator in ESTIMATORS.items():
            summaries = (estimator().fit(x, y, **roles).summary() for x, y, roles in tables)
            useful = sum("the inputs gain 0." in summary for summary in summaries)
            line[label] = f"{useful} of {n_fits}"
        lines.append(line)
    return table(lines)
