"""Training with JAX: a whole epoch is one compiled scan."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .workload import BATCH_SIZE, KMN_CENTERS, KMN_SCALES, LEARNING_RATE, N_ROWS, Train, Workload

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8

Params = dict[str, Any]
#: The parameters, Adam's two moments and the number of steps taken.
State = tuple[Params, Params, Params, Array]


def trainer(workload: Workload) -> Train:
    """The usual layout: activations are arrays of rows by features."""
    return _trainer(workload, feature_axis=1)


def transposed_trainer(workload: Workload) -> Train:
    """Arrays of features by rows, which lets XLA put rows in the SIMD lanes."""
    return _trainer(workload, feature_axis=0)


def _trainer(workload: Workload, feature_axis: int) -> Train:
    x, y = map(jnp.asarray, workload.rows())
    centers: np.ndarray = np.repeat(y[:KMN_CENTERS], len(KMN_SCALES))
    loss = partial(_loss, centers=centers, axis=feature_axis)

    @partial(jax.jit, donate_argnums=0)
    def epoch(state: State, x: Array, y: Array, batches: Array) -> State:
        def step(state: State, rows: Array) -> tuple[State, None]:
            return _adam(state, jax.grad(loss)(state[0], x[rows], y[rows])), None

        return jax.lax.scan(step, state, batches)[0]

    def train(epochs: int) -> State:
        rng = np.random.default_rng(0)
        state = _initial_state(workload, rng)
        for _ in range(epochs):
            # NumPy shuffles many times faster than `jax.random.permutation` does on a CPU.
            state = epoch(state, x, y, rng.permutation(N_ROWS).reshape(-1, BATCH_SIZE))
        return jax.block_until_ready(state)

    return train


def _initial_state(workload: Workload, rng: np.random.Generator) -> State:
    params: Params = {
        "layers": [
            (rng.normal(size=(n_in, n_out)) / np.sqrt(n_in), np.zeros(n_out))
            for n_in, n_out in workload.layer_shapes
        ]
    }
    if workload.model == "kmn":
        params["log_scales"] = np.log(KMN_SCALES)
    params = jax.tree.map(jnp.float32, params)
    first, second = (jax.tree.map(jnp.zeros_like, params) for _ in range(2))
    return params, first, second, jnp.float32(0)


def _loss(params: Params, x: Array, y: Array, centers: np.ndarray, axis: int) -> Array:
    """The mean negative log-likelihood, less its constant."""
    per_feature = partial(jnp.expand_dims, axis=1 - axis)

    def affine(inputs: Array, weights: Array, biases: Array) -> Array:
        return (inputs @ weights if axis else weights.T @ inputs) + per_feature(biases)

    *hidden, last = params["layers"]
    activations = x if axis else x.T
    for layer in hidden:
        activations = jnp.tanh(affine(activations, *layer))
    outputs = affine(activations, *last)

    if "log_scales" in params:
        logits, locs = outputs, per_feature(centers)
        log_scales = per_feature(jnp.tile(params["log_scales"], KMN_CENTERS))
    else:
        logits, locs, log_scales = jnp.split(outputs, 3, axis)
    z = (jnp.expand_dims(y, axis) - locs) * jnp.exp(-log_scales)
    joint = logits - log_scales - 0.5 * z * z
    return jnp.mean(jax.nn.logsumexp(logits, axis) - jax.nn.logsumexp(joint, axis))


def _adam(state: State, gradient: Params) -> State:
    params, first, second, steps = state
    steps += 1
    first = jax.tree.map(lambda m, g: BETA_1 * m + (1 - BETA_1) * g, first, gradient)
    second = jax.tree.map(lambda v, g: BETA_2 * v + (1 - BETA_2) * g * g, second, gradient)
    rate = LEARNING_RATE * jnp.sqrt(1 - BETA_2**steps) / (1 - BETA_1**steps)
    params = jax.tree.map(
        lambda p, m, v: p - rate * m / (jnp.sqrt(v) + EPSILON), params, first, second
    )
    return params, first, second, steps
