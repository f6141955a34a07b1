"""What a cluster's shards cost in quality, against a fit on all the rows at once."""

from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

from .markdown import table
from .quality.tables import TABLES

DEFAULT_TABLES = ("power", "protein")
DEFAULT_SHARDS = (2, 8)
SMALL_SAMPLE = 8_192
"""The most rows whose inputs the client samples from a very wide table."""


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
        frame = from_pandas(rows, npartitions=8)
        # These tables would fit in the client's sample, as a table that needs a cluster doesn't.
        sampled = [(f"{max(shards)} shards, small sample", max(shards), SMALL_SAMPLE)]
        for label, count, sample in [(f"{it} shards", it, None) for it in shards] + sampled:
            model = mixden.MixtureDensityNetwork(**default)
            with patch("mixden.dask._fit._SAMPLE_ROWS", sample):
                models[label] = mixden.dask.fit(model, frame, "y", n_shards=count)
        line = {"Table": name, "training rows": f"{len(rows):,}"}
        for label, model in models.items():
            line[label] = f"{-model.score(split.test_x, split.test_y):.3f}"
        lines.append(line)
    print(f"Negative log-likelihood of the test rows; lower is better.\n\n{table(lines)}")
