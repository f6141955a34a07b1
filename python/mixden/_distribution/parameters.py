"""Builds mixtures from arrays of their parameters, and gives those arrays back."""

import numpy as np
from numpy.typing import ArrayLike

from .._mixden import Batch
from .arguments import Floats, floats


def mixture(
    family: str, weights: ArrayLike, locs: ArrayLike, scales: ArrayLike, **dofs: ArrayLike
) -> Batch:
    given = {"weights": weights, "locs": locs, "scales": scales, **dofs}
    arrays = {name: np.atleast_2d(floats(name, values)) for name, values in given.items()}
    dims = arrays["locs"].shape[2] if arrays["locs"].ndim == 3 else 1
    are_factors = arrays["scales"].ndim == 4
    axes = {"locs": (dims,), "scales": (dims, dims) if are_factors else (dims,)}
    if are_factors and np.triu(arrays["scales"], 1).any():
        raise ValueError("scales must be lower Cholesky factors, not covariance matrices")

    def flat(name: str, rows: int, count: int) -> tuple[Floats, bool]:
        array, last = arrays[name], axes.get(name, ())
        is_shared = name != "weights" and len(array) == 1
        array = array[..., None] if last and array.ndim == 2 else array
        return np.broadcast_to(array, (1 if is_shared else rows, count, *last)).ravel(), is_shared

    try:
        rows, count = np.broadcast_shapes(*(array.shape[:2] for array in arrays.values()))
        parts = {name: flat(name, rows, count) for name in arrays}
    except ValueError:
        found = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise ValueError(f"these don't broadcast to (rows, components): {found}") from None
    parameters = (parts["locs"], parts["scales"], are_factors, parts.get("dofs"))
    return Batch(family, (rows, count, dims), parts["weights"][0], parameters, None)


def shapes(batch: Batch) -> tuple[Floats, Floats]:
    """The locations and scales, with a row for each of the batch's."""
    if (found := batch.shapes(False)) is None:
        raise ValueError(
            "the target has bounds, which bend the components out of their family; read them "
            "from latent(), or fit with support='real'"
        )
    (locs, scales, are_factors, _), (rows, count, dims) = found, batch.size

    def shaped(parameter: tuple[Floats, bool], target_axes: int) -> Floats:
        shape = (count, *[dims] * target_axes) if dims > 1 else (count,)
        return np.broadcast_to(parameter[0].reshape(-1, *shape), (rows, *shape))

    return shaped(locs, 1), shaped(scales, 2 if are_factors else 1)


def dofs_of(batch: Batch) -> Floats | None:
    """The degrees of freedom, with a row for each of the batch's."""
    stored, (rows, count, _) = batch.shapes(True), batch.size
    if stored is None or stored[3] is None:
        return None
    return np.broadcast_to(stored[3][0].reshape(-1, count), (rows, count))
