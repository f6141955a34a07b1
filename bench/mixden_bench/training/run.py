"""Times the trainers side by side on one core, and prints a Markdown table."""

import os
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pkgutil import resolve_name

from threadpoolctl import threadpool_limits

from .. import CHECKOUT
from ..markdown import table
from ..timing import in_turns, seconds
from . import TRAINERS
from .workload import N_ROWS, NETWORKS, Train, Workload

#: The longer fit of a pair trains for at least this much longer than the shorter.
MIN_SECONDS = 0.5
PEAK_COMMAND = "cargo run --quiet --release -p mixden-kernel --example peak"


def speedometer(train: Train) -> Callable[[], float]:
    """Measures rows a second by how much longer than one epoch a fit takes, so set-up cancels."""

    def extra_seconds(epochs: int) -> float:
        return seconds(partial(train, 1 + epochs)) - seconds(partial(train, 1))

    # JAX compiles in its first call.
    train(1)
    epochs = 1
    while extra_seconds(epochs) < MIN_SECONDS:
        epochs *= 2
    return lambda: epochs * N_ROWS / extra_seconds(epochs)


def peak_gflops() -> float:
    return float(subprocess.check_output(PEAK_COMMAND.split(), cwd=CHECKOUT))


def run(trainers: Sequence[str], models: Sequence[str]) -> None:
    # Before the imports, so that every library's threads inherit the one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    makers = {name: resolve_name(f"{__package__}.{TRAINERS[name]}") for name in trainers}

    lines = []
    for model, network in product(models, NETWORKS):
        workload = Workload(model, *network)
        with threadpool_limits(1):
            measures = {name: speedometer(makers[name](workload)) for name in trainers}
            speeds = in_turns(measures | ({"peak": peak_gflops} if "mixden" in trainers else {}))
        peak = speeds.pop("peak", None)
        line = {"Model, inputs → hidden": workload.label}
        line |= {name: f"{speed / 1e3:,.0f} k" for name, speed in speeds.items()}
        if peak:
            ours = speeds.pop("mixden")
            line |= {f"against {name}": f"{ours / speed:.2f}×" for name, speed in speeds.items()}
            line["peak GFLOP/s"] = f"{peak:.0f}"
            line["share of peak"] = f"{ours * workload.flops_per_row / (peak * 1e9):.0%}"
        lines.append(line)
    print(f"Rows a second on one core.\n\n{table(lines)}")
