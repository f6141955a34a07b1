"""Very large tables: how near the default comes to a hard truth, and to LightGBM's quantiles."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import mixden
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy import stats

from .markdown import table
from .quality.tables import TABLES, Floats, Split, Task
from .size import BLOCK_ROWS, measure

PARTS = ("sines", "peers")
ROWS = (100_000, 1_000_000, 5_000_000)
INPUTS, SINES, INPUTS_A_SINE, TEST_ROWS = 12, 60, 3, 100_000
LEVELS = {"flights": [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99], "motor": [0.9, 0.95, 0.99, 0.999]}

#: Gives the quantiles of some rows.
Quantiles = Callable[[pd.DataFrame], Floats]


def sines(rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, float]:
    """Inputs and a target `y`, and their mean log-likelihood under the truth."""
    fixed, directions = np.random.default_rng(0), np.zeros((INPUTS, SINES))
    for direction in directions.T:
        slopes = 1.25 * fixed.normal(size=INPUTS_A_SINE)
        direction[fixed.choice(INPUTS, INPUTS_A_SINE, replace=False)] = slopes
    x = rng.standard_normal((rows, INPUTS), np.float32)
    means = np.sin(x @ directions + fixed.uniform(0, 2 * np.pi, SINES)).sum(axis=1)
    truth = stats.norm(means / np.sqrt(SINES / 2), 0.3 * np.exp(0.4 * np.tanh(x[:, 0])))
    y = truth.rvs(random_state=rng).astype(np.float32)
    return pd.DataFrame(x).add_prefix("x").assign(y=y), truth.logpdf(y).mean()


def sines_line(rows: int, folder: Path) -> dict[str, str]:
    path, saved, rng = folder / "sines.parquet", folder / "sines.mixden", np.random.default_rng(1)
    test, best = sines(TEST_ROWS, rng)
    with parquet.ParquetWriter(path, pa.Table.from_pandas(test).schema) as writer:
        for start in range(0, rows, BLOCK_ROWS):
            writer.write_table(pa.Table.from_pandas(sines(min(BLOCK_ROWS, rows - start), rng)[0]))
    seconds, megabytes = measure("fit", path, "--target", "y", "--out", saved)
    return {
        "Rows": f"{rows:,}",
        "NLL above the truth's": f"{best - mixden.load(saved).score(test, 'y'):.3f}",
        "Seconds": f"{seconds:.0f}",
        "µs a row": f"{seconds / rows * 1e6:.0f}",
        "Peak MB": f"{megabytes:,.0f}",
        "Against the table as f32": f"{megabytes * 1e6 / (4 * rows * test.shape[1]):.1f}×",
    }


def ours(task: Task, levels: Sequence[float]) -> Quantiles:
    exposure = "Exposure" if "Exposure" in task.x else None
    model = mixden.MixtureDensityNetwork(n_jobs=1).fit(task.x, task.y, exposure=exposure)
    return lambda x: model.predict_distribution(x).quantiles(levels)


def boosted(task: Task, levels: Sequence[float]) -> Quantiles:
    from .quality.methods.lightgbm_quantiles import fit

    predict = fit(task, 1, levels)
    return lambda x: predict(x).quantiles


def real_split(name: str, data: Path) -> Split:
    if name in TABLES:
        return TABLES[name].split(data, 0)
    rows = pd.read_parquet(data / "tables" / f"{name}.parquet")
    is_test = rows.pop("test").astype(bool)
    return Split.of(rows[~is_test], rows[is_test], "ClaimNb")


def peer_lines(name: str, data: Path) -> Iterator[dict[str, str]]:
    split, levels = real_split(name, data), np.array(LEVELS[name])
    for label, method in {"mixden": ours, "LightGBM": boosted}.items():
        start = time.process_time()
        predict = method(split.task, LEVELS[name])
        fitted = time.process_time()
        excess = split.test_y[:, None] - predict(split.test_x)
        losses = np.maximum(levels * excess, (levels - 1) * excess).mean(axis=0)
        yield {
            "Table": f"{name}, {label}",
            "Pinball loss": f"{losses.mean():.4g}",
            "At the highest level": f"{losses[-1]:.4g}",
            "Fit, core-seconds": f"{fitted - start:.0f}",
            "Predict, µs a row": f"{(time.process_time() - fitted) / len(excess) * 1e6:.0f}",
        }


def run(data: Path, parts: Sequence[str], sizes: Sequence[int]) -> None:
    if "sines" in parts:
        with TemporaryDirectory() as folder:
            print(table([sines_line(rows, Path(folder)) for rows in sizes]), end="\n\n", flush=True)
    if "peers" in parts:
        print(table([line for name in LEVELS for line in peer_lines(name, data)]))
