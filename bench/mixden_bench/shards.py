"""What a cluster's shards cost in quality, against a fit on all the rows at once.

Run as a module, it measures the memory of a fit on a frame that is larger than the cluster.
"""

import resource
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .markdown import table
from .quality.tables import TABLES

DEFAULT_TABLES = ("power", "protein")
DEFAULT_SHARDS = (2, 8)

PARTITIONS, PARTITION_ROWS, INPUTS = 50, 100_000, 49
WORKER_BYTES = 800_000_000


def run(data: Path, tables: Sequence[str], shards: Sequence[int]) -> None:
    # The other benchmarks run without Dask.
    import mixden.dask
    from dask.dataframe import from_pandas

    lines = []
    for name in tables:
        split = TABLES[name].split(data, 0)
        rows = split.task.x.assign(y=split.task.y)
        default = {"time_column": split.task.time_column}
        if split.task.plain_density:
            default |= {"point_masses": [], "resolution": 0}
        models = {"one machine": mixden.MixtureDensityNetwork(**default).fit(rows, "y")}
        for count in shards:
            model = mixden.MixtureDensityNetwork(**default)
            frame = from_pandas(rows, npartitions=8)
            models[f"{count} shards"] = mixden.dask.fit(model, frame, "y", n_shards=count)
        line = {"Table": name, "training rows": f"{len(rows):,}"}
        for label, model in models.items():
            line[label] = f"{-model.score(split.test_x, split.test_y):.3f}"
        lines.append(line)
    print(f"Negative log-likelihood of the test rows; lower is better.\n\n{table(lines)}")


def _partition(seed: int) -> pd.DataFrame:
    """y = 2 x0 + N(0, 0.5²), whose own negative log-likelihood is 0.726."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.random((PARTITION_ROWS, INPUTS))).add_prefix("x")
    return rows.assign(y=2 * rows["x0"] + rng.normal(0, 0.5, PARTITION_ROWS))


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 1_000_000


def memory() -> None:
    import mixden.dask
    from dask.dataframe import from_map
    from distributed import Client

    size = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": WORKER_BYTES}
    brief = {"hidden_sizes": [16], "n_centers": 1, "n_frequencies": 0, "n_training_epochs": 1}
    with Client(**size, host="127.0.0.1", dashboard_address=None) as client:
        frame, lines = from_map(_partition, range(PARTITIONS)), []

        def record(step: str) -> None:
            peaks = client.run(_peak_megabytes).values()
            workers = {f"worker {at + 1}": str(peak) for at, peak in enumerate(peaks)}
            lines.append({"After": step, "client": str(_peak_megabytes()), **workers})

        record("starting")
        model = mixden.dask.fit(mixden.MixtureDensityNetwork(**brief), frame, "y")
        record("fit")
        nll = -mixden.dask.score(model, frame, "y")
        mixden.dask.predict(model, frame).mean().compute()
        record("score and predict")
    megabytes = PARTITIONS * PARTITION_ROWS * (INPUTS + 1) * 8 // 1_000_000
    print(f"Peak resident megabytes, for a frame of {megabytes:,}.\n\n{table(lines)}\n")
    print(f"{model.options_['n_members']} shards; negative log-likelihood {nll:.3f}")


if __name__ == "__main__":
    memory()
