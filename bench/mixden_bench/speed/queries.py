"""Queries on one core: quantiles against SciPy, and one row's density against cde."""

from functools import partial

import numpy as np
from mixden import Distribution, MixtureDensityNetwork
from numpy.typing import NDArray
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri

from ..markdown import table
from ..timing import in_turns, seconds
from .fits import rows
from .run import one_core

N_MIXTURES = 50_000
N_COMPONENTS = 10
GRID = np.arange(1, 20) / 20
CALLS = 300

Floats = NDArray[np.float64]


def against_first(head: str, unit: str, times: dict[str, float]) -> str:
    first = next(iter(times.values()))
    lines = [
        {head: name, unit: f"{time * 1e6:,.2f}", "speed": f"{first / time:.1f}×"}
        for name, time in times.items()
    ]
    return table(lines)


def quantiles(scale: float) -> str:
    rng, count = np.random.default_rng(0), round(N_MIXTURES * scale)
    shape = (count, N_COMPONENTS)
    weights = np.exp(rng.uniform(0, 4, shape))
    weights /= weights.sum(axis=1, keepdims=True)
    locs, scales = rng.uniform(-1.5, 1.5, shape), np.exp(rng.uniform(-2, 0, shape))
    levels, mixtures = rng.random(count), Distribution.normal(weights, locs, scales)

    def miss(y: Floats, at: NDArray[np.intp]) -> Floats:
        shares = ndtr((y[:, None] - locs[at]) / scales[at])
        return np.einsum("ij,ij->i", weights[at], shares) - levels[at]

    def with_scipy() -> Floats:
        own = locs + scales * ndtri(levels[:, None])
        bracket = own.min(axis=1), own.max(axis=1)
        return find_root(miss, bracket, args=(np.arange(count),), tolerances={"xrtol": 1e-12}).x

    np.testing.assert_allclose(mixtures.ppf(levels), with_scipy(), atol=1e-9)
    with one_core():
        times = in_turns(
            {
                "SciPy's `find_root`": lambda: seconds(with_scipy) / count,
                "mixden": lambda: seconds(lambda: mixtures.ppf(levels)) / count,
                f"mixden, a grid of {len(GRID)} levels": lambda: (
                    seconds(lambda: mixtures.quantiles(GRID)) / count / len(GRID)
                ),
            }
        )
    caption = f"Quantiles of {count:,} mixtures of {N_COMPONENTS} normals, on one core."
    return f"{caption}\n\n{against_first('Method', 'µs a quantile', times)}"


def one_row(scale: float) -> str:
    # PyTorch takes seconds to import, and no other part needs it.
    import torch
    from cde.density_estimator import MixtureDensityNetwork as CdeNetwork

    torch.set_num_threads(1)
    x, y = rows(scale / 2)
    theirs = CdeNetwork(ndim_x=x.shape[1], ndim_y=1, n_training_epochs=1, random_seed=0)
    theirs.fit(x, y[:, None], verbose=False)
    same = MixtureDensityNetwork(recipe="classic", n_training_epochs=1).fit(x, y)
    row, value = x[:1], y[:1, None]
    works = {
        "cde's `log_pdf`": lambda: theirs.log_pdf(row, value),
        "mixden, the same network": lambda: same.predict_distribution(row).logpdf(value),
    }
    with one_core():
        times = in_turns({name: partial(seconds, work, CALLS) for name, work in works.items()})
    caption = f"The log-density of one row of {x.shape[1]} inputs from Python, on one core."
    return f"{caption}\n\n{against_first('Method', 'µs a call', times)}"
