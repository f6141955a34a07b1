"""Reads the arguments of a distribution's queries."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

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


def flags(name: str, values: ArrayLike | None) -> Floats:
    """Censoring flags as a flat array of 0 and 1."""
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
