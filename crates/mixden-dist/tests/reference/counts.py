"""Mixtures of Poisson and negative binomial laws in mpmath, by sums over their probabilities."""

from functools import cached_property
from itertools import accumulate
from typing import Any

import mpmath as mp
from model import Function, Model, Real

LAST = 6000
"""No mixture here has any probability to speak of past this count."""


def log_probability(mean: Real, size: Real, count: Real) -> Real:
    mean, size = mp.mpf(mean), mp.mpf(size)
    if size == mp.inf:
        return count * mp.log(mean) - mean - mp.loggamma(count + 1)
    ways = mp.loggamma(count + size) - mp.loggamma(size) - mp.loggamma(count + 1)
    return ways + count * mp.log(mean / (mean + size)) + size * mp.log(size / (mean + size))


def single_law(mean: Real, size: Real, count: Real) -> list[Real]:
    """The logs of P(Y = count), P(Y <= count) and P(Y > count). The smaller tail is the integral
    that defines the incomplete gamma or beta function, taken over the log of the mean."""
    cut = count + 1
    sign, start = -1 if cut > mean else 1, log_probability(mean, size, cut)
    slope, unit = abs(cut - mean) / (1 + mean / size), mp.sqrt(1 / cut + 1 / mp.mpf(size))
    unit = 1 / (slope + 1 / unit)

    def rate(t: Real) -> Real:
        return mp.exp(log_probability(mean * mp.exp(sign * unit * t), size, cut) - start)

    cuts = [0, 0.25, 1, 3, 9, 27, 81, 243]
    outer = start + mp.log(cut * unit * mp.quad(rate, cuts, method="gauss-legendre"))
    return [log_probability(mean, size, count), *[outer, mp.log1p(-mp.exp(outer))][::sign]]


class Counts(Model):
    """The locations are means, and the degrees of freedom are sizes."""

    def serialised(self) -> dict[str, Any]:
        fields = super().serialised()
        fields["space"]["maps"] = [{"lower": -0.5, "knee": 2**-10, "shift": 512, "scale": 1024}]
        if self.family != "poisson":
            fields["components"]["dof"] = {"per_row": self.dofs}
        return fields

    @cached_property
    def cells(self) -> list[Real]:
        sizes = [mp.inf] * len(self.dofs) if self.family == "poisson" else self.dofs
        parts = list(zip(self.weights, self.locs, sizes, strict=True))
        return [
            self.masses.get(k, 0) + sum(w * mp.exp(log_probability(*law, k)) for w, *law in parts)
            for k in range(LAST)
        ]

    @cached_property
    def sums(self) -> dict[int, list[Real]]:
        return {-1: [*accumulate(self.cells)], 1: [*accumulate(self.cells[:0:-1])][::-1] + [0]}

    def value(self, z: Real) -> Real:
        return mp.mpf(max(0, max(self.locs) * (0.4 + z / 25) + z))

    def pdf(self, y: Real) -> Real:
        return self.cells[int(y)]

    def tail(self, y: Real, sign: int) -> Real:
        return self.sums[sign][int(y)]

    def quantile(self, level: float, sign: int) -> Real:
        return mp.mpf(next(k for k in range(LAST) if sign * (level - self.tail(k, sign)) >= 0))

    def over_cells(self, f: Function) -> Real:
        return sum(f(mp.mpf(k)) for k in range(LAST))

    def crps(self, y: float) -> Real:
        return self.over_cells(lambda k: self.tail(k, 1 if k >= y else -1) ** 2)
