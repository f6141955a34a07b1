"""Queries of a density's shape: its peaks, its regions, and its distance from values or others.

They are exact for one target. For several, those that take `draws` are estimated from that many.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _mixden
from ._arguments import Floats, Rng, count, seed
from ._batch import Batch
from ._results import Divergences, Modes, Region

DRAWS = 1000


def _draws(draws: int, rng: Rng) -> tuple[int, int]:
    return count("draws", draws), seed(rng)


class Regions(Batch):
    def modes(self) -> list[Modes]:
        """Every local peak of each row. Off a grid, point masses aren't among them."""
        return [Modes(*np.reshape(row, (-1, 2)).T) for row in _mixden.modes(self._engine)]

    def highest_density_region(self, coverage: ArrayLike) -> list[Region]:
        """Each row's smallest region that holds `coverage`; it can be several intervals."""
        return self._regions("coverage", coverage)

    def region_above(self, threshold: ArrayLike) -> list[Region]:
        """Each row's region where the pdf is at least `threshold`."""
        return self._regions("threshold", threshold)

    def density_threshold(self, coverage: ArrayLike, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """The lowest pdf within the highest-density region that holds `coverage`."""
        values, shape = self._each("coverage", coverage)
        flat = _mixden.ask(self._engine, "density_threshold", values, None, _draws(draws, rng))
        return flat.reshape(shape)

    def region_contains(self, y: ArrayLike, threshold: ArrayLike) -> NDArray[np.bool_]:
        """Whether y is in the region of `threshold`, for any number of targets."""
        values, thresholds = self._points("y", y)[0], self._each("threshold", threshold)[0]
        return _mixden.ask(self._engine, "region_contains", values, thresholds).astype(bool)

    def density_rank(self, y: ArrayLike, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """The coverage above which the highest-density region holds y."""
        return self._at("density_rank", y, _draws(draws, rng))

    def energy_score(self, y: ArrayLike, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """E‖Y − y‖ − ½ E‖Y − Y′‖, which is the CRPS for one target. Lower is better."""
        return self._at("energy_score", y, _draws(draws, rng))

    def squared_pdf_integral(self, draws: int = DRAWS, rng: Rng = 0) -> Floats:
        """∫ p². The CDE loss is this less 2 p(y)."""
        return _mixden.ask(self._engine, "squared_pdf_integral", draws=_draws(draws, rng))

    def divergences(
        self,
        other: Batch,
        draws: int = DRAWS,
        rng: Rng = 0,
        *,
        logpdf: Callable[[int, list[float]], float] | None = None,
    ) -> Divergences:
        """The KL, Jensen–Shannon and Hellinger divergences of `other` (q) from this (p), by row.

        For a continuous p that is no mixture, give `logpdf(row, targets)`. This distribution then
        only shows where to integrate: it needs p's bounds, and a component at each of p's peaks.
        """
        if not isinstance(other, Batch):
            raise TypeError(f"other must be a Distribution, not {type(other).__name__}")
        flat = _mixden.divergences(self._engine, other._engine, logpdf, _draws(draws, rng))
        return Divergences(*flat.reshape(-1, 3).T)

    def _regions(self, name: str, extents: ArrayLike) -> list[Region]:
        found = _mixden.regions(self._engine, self._each(name, extents)[0], name == "threshold")
        return [Region(np.reshape(ends, (-1, 2)), level, held) for ends, level, held in found]
