"""Training with mixden's classic recipe, through the Python package."""

from mixden import KernelMixtureNetwork, MixtureDensityNetwork

from .workload import Train, Workload


def trainer(workload: Workload) -> Train:
    x, y = workload.rows()
    estimator = MixtureDensityNetwork if workload.model == "mdn" else KernelMixtureNetwork
    options = {**workload.options(), "recipe": "classic", "n_jobs": 1, "random_state": 0}
    return lambda epochs: estimator(n_training_epochs=epochs, **options).fit(x, y)
