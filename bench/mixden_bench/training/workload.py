"""The networks and rows that every trainer is given."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

N_ROWS = 30_720
BATCH_SIZE = 256
LEARNING_RATE = 1e-3
MDN_COMPONENTS = 10
KMN_CENTERS = 50
KMN_SCALES = (0.7, 0.3)

MODELS = ("mdn", "kmn")
NETWORKS = ((1, (16, 16)), (8, (64, 64, 64)), (32, (256, 256, 256)))

#: Trains a new model for this many epochs.
Train = Callable[[int], object]


@dataclass(frozen=True)
class Workload:
    model: str
    n_inputs: int
    hidden_sizes: tuple[int, ...]

    @property
    def label(self) -> str:
        return f"{self.model.upper()}, {self.n_inputs} → {', '.join(map(str, self.hidden_sizes))}"

    @property
    def layer_shapes(self) -> list[tuple[int, int]]:
        n_outputs = 3 * MDN_COMPONENTS if self.model == "mdn" else KMN_CENTERS * len(KMN_SCALES)
        return list(pairwise((self.n_inputs, *self.hidden_sizes, n_outputs)))

    @property
    def flops_per_row(self) -> int:
        """Three products a layer, but two for the first, whose inputs need no gradient."""
        sizes = [n_in * n_out for n_in, n_out in self.layer_shapes]
        return 2 * (3 * sum(sizes) - sizes[0])

    def rows(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Standardised inputs, and a target with two modes."""
        rng = np.random.default_rng(0)
        x = rng.normal(size=(N_ROWS, self.n_inputs))
        y = rng.choice([-1, 1], N_ROWS) * np.sin(x[:, 0]) + 0.3 * rng.normal(size=N_ROWS)
        return x.astype(np.float32), (y / y.std()).astype(np.float32)

    def options(self) -> dict[str, Any]:
        """The options that mixden and cde spell alike."""
        shared = {
            "hidden_sizes": list(self.hidden_sizes),
            "hidden_nonlinearity": "tanh",
            "weight_normalization": False,
            "batch_size": BATCH_SIZE,
            "learning_rate": LEARNING_RATE,
        }
        if self.model == "mdn":
            return {**shared, "n_centers": MDN_COMPONENTS}
        return {
            **shared,
            "n_centers": KMN_CENTERS,
            "init_scales": list(KMN_SCALES),
            "train_scales": True,
            # Clustering is set-up, and would only add noise to the difference of two times.
            "center_sampling_method": "random",
            "keep_edges": False,
        }
