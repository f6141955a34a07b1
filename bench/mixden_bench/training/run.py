"""Times the trainers side by side on one core, and prints a Markdown table."""

import os
import subprocess
import time
from collections.abc import Sequence
from itertools import product
from pkgutil import resolve_name

from threadpoolctl import threadpool_limits

from .. import CHECKOUT
from ..markdown import table
from . import TRAINERS
from .workload import N_ROWS, NETWORKS, Train, Workload

REPEATS = 3
#: The longer fit of a pair trains for at least this much longer than the shorter.
MIN_SECONDS = 0.25
PEAK_COMMAND = "cargo run --quiet --release -p mixden-kernel --example peak"


def rows_per_second(train: Train) -> float:
    """From the difference between a one-epoch fit and a longer one, so that set-up cancels."""

    def seconds(epochs: int) -> float:
        start = time.perf_counter()
        train(epochs)
        return time.perf_counter() - start

    # Taking the best also drops the first call, in which JAX compiles.
    short = min(seconds(1) for _ in range(REPEATS))
    extra_epochs = 1
    while (long := seconds(1 + extra_epochs)) < short + MIN_SECONDS:
        extra_epochs *= 2
    long = min(long, *(seconds(1 + extra_epochs) for _ in range(REPEATS - 1)))
    return extra_epochs * N_ROWS / (long - short)


def run(trainers: Sequence[str], models: Sequence[str]) -> None:
    # Before the imports, so that every library's threads inherit the one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    makers = {name: resolve_name(f"{__package__}.{TRAINERS[name]}") for name in trainers}
    has_mixden = "mixden" in trainers
    peak = float(subprocess.check_output(PEAK_COMMAND.split(), cwd=CHECKOUT)) if has_mixden else 0

    lines = []
    for model, network in product(models, NETWORKS):
        workload = Workload(model, *network)
        with threadpool_limits(1):
            speeds = {name: rows_per_second(makers[name](workload)) for name in trainers}
        line = {"Model, inputs → hidden": workload.label}
        line |= {name: f"{speed / 1e3:,.0f} k" for name, speed in speeds.items()}
        if has_mixden:
            ours = speeds.pop("mixden")
            line |= {f"against {name}": f"{ours / speed:.2f}×" for name, speed in speeds.items()}
            line["share of peak"] = f"{ours * workload.flops_per_row / (peak * 1e9):.0%}"
        lines.append(line)

    print(f"Rows a second on one core.\n\n{table(lines)}")
    if has_mixden:
        print(f"\nThe core's FMA peak is {peak:.0f} GFLOP/s.")
