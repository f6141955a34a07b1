"""Training speed on one core: the same network in mixden, cde and JAX."""

#: The module and function that turn a `Workload` into a `Train`.
TRAINERS = {
    "mixden": "with_mixden:trainer",
    "cde": "with_cde:trainer",
    "jax": "with_jax:trainer",
    "jax-transposed": "with_jax:transposed_trainer",
}
