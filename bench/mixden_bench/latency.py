"""The time of one row's log-density, from a NumPy array, in mixden and in cde."""

import timeit
from collections.abc import Callable

import numpy as np
import torch
from cde.density_estimator import MixtureDensityNetwork as PeerNetwork
from mixden import MixtureDensityNetwork

from . import markdown

N_INPUTS = 8
CALLS = 200


def _microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=CALLS, repeat=5)) / CALLS * 1e6


def run() -> None:
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(500, N_INPUTS)), rng.normal(size=(500, 1))
    row, target = x[:1], y[:1]

    def ours(recipe: str) -> float:
        model = MixtureDensityNetwork(n_training_epochs=1).set_params(recipe=recipe).fit(x, y)
        return _microseconds(lambda: model.predict_distribution(row).logpdf(target))

    peer = PeerNetwork(ndim_x=N_INPUTS, ndim_y=1, n_training_epochs=1)
    peer.fit(x, y, verbose=False)
    times = {
        "cde": _microseconds(lambda: peer.log_pdf(row, target)),
        "mixden, the same network (classic)": ours("classic"),
        "mixden, the default ensemble": ours("auto"),
    }
    lines = [
        {"MDN": name, "µs": f"{time:.0f}", "Speed against cde": f"{times['cde'] / time:.1f}×"}
        for name, time in times.items()
    ]
    print(markdown.table(lines))
