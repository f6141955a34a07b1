"""The benchmark's rows, splits and scores, as its authors define them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid

from ..quality.tables import Floats, Split

SIZES = [1_000, 5_000, 20_000]
REFERENCE = "TabPFN-2.5"
GRID_POINTS = 200
#: The grid passes each end of the training targets' range by this share of it.
GRID_MARGIN = 0.05
LEAST_DENSITY = 1e-10


@dataclass(frozen=True)
class Benchmark:
    folder: Path

    def published(self) -> pd.DataFrame:
        """The published CRPS, in the columns `method`, `rows`, `table`, `crps` and `splits`."""
        figures = pd.read_csv(self.folder / "published.csv")
        names = {"dataset": "table", "n": "rows", "value": "crps"}
        return figures[figures["metric"] == "CRPS"].drop(columns="metric").rename(columns=names)

    def split(self, table: str, rows: int, index: int) -> Split:
        frame = pd.read_parquet(self.folder / f"{table}.parquet").iloc[:rows]
        line = (self.folder / f"n{rows}.test-rows.txt").read_text().splitlines()[index]
        is_test = np.isin(np.arange(len(frame)), np.array(line.split(), dtype=int))
        return Split.of(frame[~is_test], frame[is_test], "target")


def score(cdf_grid: Callable[[Floats], Floats], split: Split) -> dict[str, float]:
    """The mean CRPS and log-likelihood, given the test rows' cdf at any points: (rows, points)."""
    least, most = split.task.y.min(), split.task.y.max()
    margin = GRID_MARGIN * (most - least)
    grid, step = np.linspace(least - margin, most + margin, GRID_POINTS, retstep=True)
    cdf = cdf_grid(np.concatenate([[grid[0] - step], grid, [grid[-1] + step]]))
    density = (cdf[:, 2:] - cdf[:, :-2]) / (2 * step)
    density /= np.maximum(np.trapezoid(density, grid), np.finfo(float).tiny)[:, None]
    errors = cumulative_trapezoid(density, grid, initial=0) - (grid >= split.test_y[:, None])
    at_targets = [
        np.interp(y, grid, row, left=0, right=0)
        for y, row in zip(split.test_y, density, strict=True)
    ]
    return {
        "crps": float(np.trapezoid(errors**2, grid).mean()),
        "log_lik": float(np.log(np.maximum(at_targets, LEAST_DENSITY)).mean()),
    }
