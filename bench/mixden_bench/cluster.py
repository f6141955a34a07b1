"""The memory of a fit on a Dask frame that is larger than its cluster."""

import resource

import numpy as np
import pandas as pd

from .markdown import table

PARTITIONS, PARTITION_ROWS, INPUTS = 50, 100_000, 49
WORKER_BYTES = 800_000_000


def _partition(seed: int) -> pd.DataFrame:
    """y = 2 x0 + N(0, 0.5²), whose own negative log-likelihood is 0.726."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.random((PARTITION_ROWS, INPUTS))).add_prefix("x")
    return rows.assign(y=2 * rows["x0"] + rng.normal(0, 0.5, PARTITION_ROWS))


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 1_000_000


def run() -> None:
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
    print(f"Negative log-likelihood {nll:.3f}")
