"""Training with cde, which runs on PyTorch."""

import torch
from cde.density_estimator import KernelMixtureNetwork, MixtureDensityNetwork

from .workload import Train, Workload


def trainer(workload: Workload) -> Train:
    torch.set_num_threads(1)
    x, y = workload.rows()
    estimator = MixtureDensityNetwork if workload.model == "mdn" else KernelMixtureNetwork
    options = {**workload.options(), "ndim_x": workload.n_inputs, "ndim_y": 1, "random_seed": 0}

    def train(epochs: int) -> None:
        estimator(n_training_epochs=epochs, **options).fit(x, y[:, None], verbose=False)

    return train
