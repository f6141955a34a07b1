"""What a second core gains, and what the default recipe's extras cost."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from mixden import MixtureDensityNetwork
from numpy.typing import NDArray

from ..markdown import table
from ..timing import in_turns, seconds

N_ROWS = 20_000
N_INPUTS = 8
#: The networks alone; the part `effort` has the cost of a guide.
Quick = partial(MixtureDensityNetwork, effort="quick")


def rows(scale: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(round(N_ROWS * scale), N_INPUTS))
    return x, rng.choice([-1, 1], len(x)) * np.sin(x[:, 0]) + 0.3 * rng.normal(size=len(x))


def cores(scale: float) -> str:
    x, y = rows(scale)
    fitted = Quick(n_training_epochs=2).fit(x, y)
    many = np.tile(x, (5, 1))
    wide: dict[str, Any] = {"recipe": "classic", "hidden_sizes": [256] * 3, "n_training_epochs": 3}

    def search(n_jobs: int) -> object:
        model = Quick(n_members=1, n_training_epochs=3, n_jobs=n_jobs)
        return model.fit_by_cv(x, y, {"n_centers": [2, 4, 8]}, cv=4, drop_early=False)

    def separate_fits(n_jobs: int) -> object:
        models = [Quick(n_members=1, n_training_epochs=16, n_jobs=1) for _ in "ab"]
        with ThreadPoolExecutor(n_jobs) as threads:
            return list(threads.map(lambda model: model.fit(x, y), models))

    works: dict[str, Callable[[int], object]] = {
        "Two separate fits: what the machine allows": separate_fits,
        "An ensemble of 4": lambda n_jobs: Quick(
            n_members=4, n_training_epochs=8, n_jobs=n_jobs
        ).fit(x, y),
        "A search of 3 one-member candidates × 4 folds, with its refit": search,
        "The default search, at 3 epochs a fit": lambda n_jobs: Quick(
            n_training_epochs=3, n_jobs=n_jobs
        ).fit_by_cv(x, y),
        f"3 quantiles for each of {len(many):,} rows": lambda n_jobs: (
            copy(fitted).set_params(n_jobs=n_jobs).predict_quantiles(many, [0.05, 0.5, 0.95])
        ),
        "One network of 256 × 256 × 256": lambda n_jobs: Quick(**wide, n_jobs=n_jobs).fit(x, y),
    }
    lines = []
    for name, work in works.items():
        turns = {n_jobs: partial(seconds, partial(work, n_jobs)) for n_jobs in (1, 2)}
        one, two = in_turns(turns).values()
        times = {"one core": f"{one:.2f} s", "two cores": f"{two:.2f} s"}
        lines.append({"Work": name, **times, "gain": f"{one / two:.2f}×"})
    return f"Two cores against one. Fits are on {len(x):,} rows.\n\n{table(lines)}"


def extras(scale: float) -> str:
    x, y = rows(scale)
    chosen = Quick(n_training_epochs=1).fit(x, y).options_
    shape = ("n_centers", "family", "hidden_sizes", "hidden_nonlinearity", "batch_size")
    plain = {name: chosen[name] for name in shape} | {"recipe": "classic"}
    noise = {"x_noise_std": 0.1, "dropout": 0.05}
    # As many inputs as the default has features, so that the first layer's product is the same.
    wide = np.tile(x, 1 + chosen["n_frequencies"])
    recipes: dict[str, tuple[NDArray[np.float64], dict[str, Any]]] = {
        f"Plain, on {wide.shape[1]} inputs: the default's products and head alone": (wide, plain),
        f"Plain, on the {N_INPUTS} inputs": (x, plain),
        "The default, with Adam": (x, {"optimizer": "adam"}),
        "The default, with Adam, and noise and dropout throughout": (
            x,
            {"optimizer": "adam"} | noise,
        ),
        "The default": (x, {}),
        "The default, with noise and dropout throughout": (x, noise),
    }

    def microseconds_a_row(x: NDArray[np.float64], options: dict[str, Any]) -> float:
        """From the difference of two fits, so that set-up cancels."""

        def cost(epochs: int) -> tuple[float, float]:
            model = Quick(**options, n_members=1, n_training_epochs=epochs, n_jobs=1)
            took = seconds(lambda: model.fit(x, y))
            held_out = (model.summary_["validation"] or {"rows": 0})["rows"]
            return took, model.learning_curves_[0]["epochs"][-1] * (len(x) - held_out)

        (short, few), (long, many) = cost(2), cost(14)
        return (long - short) / (many - few) * 1e6

    costs = in_turns({name: partial(microseconds_a_row, *it) for name, it in recipes.items()})
    base = next(iter(costs.values()))
    lines = [
        {"Training": name, "µs a row": f"{cost:.2f}", "on top": f"{cost / base - 1:+.0%}"}
        for name, cost in costs.items()
    ]
    return f"One network on one core, with {N_INPUTS} numeric inputs.\n\n{table(lines)}"
