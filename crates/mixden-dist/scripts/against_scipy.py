"""Time quantiles of ten-component normal mixtures against SciPy's vectorised root finder.

The argument is the path of the built `queries` example, which makes the same mixtures.
"""

import os
import subprocess
import sys
import timeit

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri

ROWS, COUNT = 100_000, 10


def scattered(width: int, prime: int) -> np.ndarray:
    return (np.arange(1, ROWS * width + 1) * np.sqrt(prime) % 1).reshape(ROWS, width)


def scipy_microseconds() -> float:
    weights = np.exp(4 * scattered(COUNT, 2))
    weights /= weights.sum(axis=1, keepdims=True)
    locs, scales = 3 * scattered(COUNT, 3) - 1.5, np.exp(-2 * scattered(COUNT, 5))
    levels = scattered(1, 11)

    def miss(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        shares = ndtr((y[:, None] - locs[rows]) / scales[rows])
        return np.einsum("ij,ij->i", weights[rows], shares) - levels[rows, 0]

    def solve() -> None:
        own = locs + scales * ndtri(levels)
        bracket = own.min(axis=1), own.max(axis=1)
        found = find_root(miss, bracket, args=(np.arange(ROWS),), tolerances={"xrtol": 1e-12})
        assert found.success.all()

    return min(timeit.repeat(solve, number=1, repeat=3)) * 1e6 / ROWS


def mixden_microseconds(threads: int) -> float:
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
    return float(subprocess.check_output([sys.argv[1], "roots"], env=environment))


if __name__ == "__main__":
    theirs, one, two = scipy_microseconds(), mixden_microseconds(1), mixden_microseconds(2)
    print(
        f"SciPy {theirs:.2f} us, mixden {one:.2f} us a quantile: {theirs / one:.1f} times as fast"
    )
    print(f"Two threads are {one / two:.2f} times as fast as one")
