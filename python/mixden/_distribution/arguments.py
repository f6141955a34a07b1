"""Reads the arguments of a distribution's queries."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._tables.rows import numbered, place_of_target

Floats: TypeAlias = NDArray[np.float64]
Rng: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def floats(name: str, values: ArrayLike) -> Floats:
    """`values` as an aligned array of real numbers."""
    array = np.asarray(values)
    if values is None or array.dtype.kind not in "fiubO":
        found = "None" if values is None else array.dtype
        raise TypeError(f"{name} must be real numbers, not {found}")
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(np.float64), np.nan)
    try:
        return array.astype(np.float64, copy=not array.flags.aligned)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be real numbers: {error}") from None


def per_row(name: str, values: ArrayLike, rows: int) -> tuple[Floats, tuple[int, ...]]:
    """One number for all `rows` or for each, flat, and the shape of the results."""
    array = floats(name, values)
    is_column = array.ndim == 2 and array.shape[1] == 1
    return array.ravel(), result_shape(name, array.shape[:1] if is_column else array.shape, rows)


def result_shape(name: str, shape: tuple[int, ...], rows: int) -> tuple[int, ...]:
    """A single distribution takes an argument of any shape, and several take a flat one."""
    if rows == 1:
        return shape or (1,)
    if len(shape) > 1:
        raise ValueError(
            f"{name} must be one value for all rows or one for each, not {shape}; to cross "
            "rows with values use quantiles, pdf_grid or cdf_grid"
        )
    return (rows,)


def joint(name: str, values: Any, n_targets: int, targets: Sequence[str] | None) -> Floats:
    """An array whose last axis is the targets. A table or a Series is put in their order."""
    array = floats(name, values)
    if array.shape[-1:] != (n_targets,):
        raise ValueError(f"{name} needs {n_targets} targets a row, not shape {array.shape}")
    columns = getattr(values, "column_names", getattr(values, "columns", []))
    labels = list(values.keys() if _is_series(values) else columns)
    if not targets or not labels:
        return array
    # Targets that were fitted as an array are known by their positions.
    is_bare = list(targets) == numbered("y", n_targets)
    names = [f"y{it}" if is_bare and type(it) is int else str(it) for it in labels]
    places = [at for it in targets if (at := place_of_target(it, names)) is not None]
    if len(set(places)) == n_targets:
        return array[..., places]
    if not places and (is_bare or not any(isinstance(label, str) for label in labels)):
        return array
    given, wanted = ("`, `".join(map(str, names)) for names in (labels, targets))
    raise ValueError(
        f"{name} has `{given}`, but the targets are `{wanted}`; rename them, or pass an array"
    )


def _is_series(values: Any) -> bool:
    return getattr(values, "ndim", None) == 1 and hasattr(values, "items")


def labelled(values: Any, targets: Sequence[str] | None) -> Any:
    """A pandas Series that names any of the `targets` as a dict; anything else as it is."""
    labels = [it for it in dict(values) if isinstance(it, str)] if _is_series(values) else []
    is_named = any(place_of_target(target, labels) is not None for target in targets or ())
    return dict(values) if is_named else values


def sides(right_censored: ArrayLike | None, left_censored: ArrayLike | None) -> Floats | None:
    """Where each true value lies: 1 for above the recorded one, −1 for below, and 0 for at it."""
    if right_censored is None and left_censored is None:
        return None
    right, left = _flags("right_censored", right_censored), _flags("left_censored", left_censored)
    if (right * left).any():
        raise ValueError("a row can't be censored on both the left and the right")
    return right - left


def _flags(name: str, values: ArrayLike | None) -> Floats:
    array = np.zeros(1) if values is None else floats(name, values).ravel()
    if not np.isin(array, (0, 1)).all():
        raise ValueError(f"{name} must be 1 (censored) or 0")
    return array


def count(name: str, value: Any) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if not 0 <= whole < 2**64:
        raise ValueError(f"{name} must be from 0 to 2**64 - 1, not {whole}")
    return whole


def seed(rng: Rng) -> int:
    """A whole number is the seed itself, as in the command; None is a fresh one."""
    if rng is None:
        rng = np.random.default_rng()
    if isinstance(rng, np.random.Generator | np.random.RandomState):
        return int.from_bytes(rng.bytes(8), "little")
    return count("rng", rng)
