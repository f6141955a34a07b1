"""Time and peak memory of the command as the table grows, printed as Markdown tables."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from .markdown import table

N_COLUMNS = 20
BLOCK_ROWS = 250_000
FIT_ROWS = (100_000, 1_000_000, 10_000_000)
STREAM_ROWS = (300_000, 1_000_000)
WRITERS = {"parquet": parquet.ParquetWriter, "csv": csv.CSVWriter}
STREAMS = {"predict": ["--quantiles", "0.05,0.5,0.95"], "score": [], "sample": ["--draws", "2"]}

# Linux starts a child's peak memory at its parent's, so a small process must stand between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*arguments: str | Path) -> Cost:
    """The cost of one run of `mixden`, the start of its interpreter included."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "mixden", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, kibibytes = map(float, done.stdout.split())
    return Cost(seconds, kibibytes * 1024 / 1e6)


def write_table(path: Path, n_rows: int) -> None:
    """Normal inputs, and a target with two modes whose places and width depend on them."""
    rng = np.random.default_rng(0)
    names = [*(f"x{column}" for column in range(N_COLUMNS - 1)), "y"]
    schema = pa.schema([(name, pa.float32()) for name in names])
    with WRITERS[path.suffix[1:]](path, schema) as writer:
        for start in range(0, n_rows, BLOCK_ROWS):
            block = rng.standard_normal((N_COLUMNS, min(BLOCK_ROWS, n_rows - start)), np.float32)
            side = rng.choice([-1, 1], block.shape[1])
            noise = 0.3 * np.exp(block[3] / 3) * block[-1]
            block[-1] = side * np.sin(block[0]) + block[1] * block[2] / 2 + noise
            writer.write_table(pa.table(list(block.round(4)), schema=schema))


def fit_line(path: Path, n_rows: int, model: Path) -> dict[str, str]:
    write_table(path, n_rows)
    seconds, megabytes = measure("fit", path, "--target", "y", "--out", model)
    as_f32 = n_rows * N_COLUMNS * 4 / 1e6
    return {
        "File": path.suffix[1:],
        "rows": f"{n_rows:,}",
        "seconds": f"{seconds:.1f}",
        "µs a row": f"{seconds / n_rows * 1e6:.1f}",
        "peak MB": f"{megabytes:,.0f}",
        "MB as f32": f"{as_f32:,.0f}",
        "peak against f32": f"{megabytes / as_f32:.2f}×",
    }


def stream_line(path: Path, n_rows: int, model: Path) -> dict[str, str]:
    write_table(path, n_rows)
    line = {"File": path.suffix[1:], "rows": f"{n_rows:,}"}
    for command, flags in STREAMS.items():
        seconds, megabytes = measure(command, model, path, *flags)
        line[f"`{command}`"] = f"{megabytes:,.0f} MB, {seconds:.1f} s"
    return line


def run(fit_rows: Sequence[int], stream_rows: Sequence[int], formats: Sequence[str]) -> None:
    with TemporaryDirectory() as folder:
        model = Path(folder, "model.mixden")
        parts = {
            f"`mixden fit` with its defaults, on {N_COLUMNS} columns.": (fit_line, fit_rows),
            "Peak memory and time of the commands that stream.": (stream_line, stream_rows),
        }
        for caption, (line, sizes) in parts.items():
            paths = [Path(folder, f"table.{kind}") for kind in formats]
            lines = [line(path, n_rows, model) for path in paths for n_rows in sizes]
            print(f"{caption}\n\n{table(lines)}\n", flush=True)
    print(f"`mixden --version` alone peaks at {measure('--version').megabytes:.0f} MB.")
