"""One distribution of one target in mpmath, straight from the definitions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import zip_longest
from typing import Any

import mpmath as mp

Real = Any
Function = Callable[[Real], Real]


class ParetoTail:
    """A tail whose Mills ratio runs straight between corners, and on from the last."""

    def __init__(
        self, sign: int, join: Real, held: Real, mills: Real, scale: Real, shape: Real
    ) -> None:
        def law(t: Real) -> Real:
            return max(scale + shape * t, scale / 4)

        bridge = scale / 2
        if mills - 0.9 * bridge > law(bridge):
            bridge = mills * mp.findroot(lambda u: 1 - 0.9 * u - law(u * mills) / mills, 1)
        self.sign, self.join, self.held, self.last_slope = sign, join, held, max(shape, 0.15)
        self.corners = [(0, mills), (bridge, law(bridge))]
        end = scale * (mp.expm1(7 * shape) / shape if shape else 7)
        end = min(end, -0.75 * scale / shape) if shape < 0 else end
        if shape < 0.15 and end > bridge:
            self.corners.append((end, law(end)))

    def at(self, y: Real) -> tuple[Real, Real] | None:
        """The probability beyond y and the density there, if y is past the join."""
        t, held = self.sign * (y - self.join), self.held
        if t <= 0:
            return None
        for (start, mills), after in zip_longest(self.corners, self.corners[1:]):
            slope = (after[1] - mills) / (after[0] - start) if after else self.last_slope
            length = (min(t, after[0]) if after else t) - start
            end = mills + slope * length
            held *= (end / mills) ** (-1 / slope) if slope else mp.exp(-length / mills)
            if not after or t <= after[0]:
                break
        return held, held / end


def outwards(f: Function, start: Real, span: int) -> Real:
    """The integral of f from start to e^span times that, in the logarithm."""
    cuts = [0, 0.25, 1, 4, 15, span]
    return mp.quad(lambda u: f(y := start * mp.exp(u)) * abs(y), cuts, method="gauss-legendre")


@dataclass(eq=False)
class Model:
    family: str
    weights: list[float]
    locs: list[float]
    scales: list[float]
    dofs: list[float]
    lower: float | None = None
    upper: float | None = None
    knee: float = 1.0
    shift: float = 0.0
    scale: float = 1.0
    masses: dict[float, float] = field(default_factory=dict)
    whole: bool = False
    laws: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    """The probability, scale and shape of the lower (-1) and upper (1) tail."""

    def serialised(self) -> dict[str, Any]:
        names = ["lower", "upper", "knee", "shift", "scale"]
        fields = ["probability", "scale", "shape"]
        laws = {sign: dict(zip(fields, law, strict=True)) for sign, law in self.laws.items()}
        return ({"tails": [laws.get(-1), laws.get(1)]} if laws else {}) | {
            "components": {
                "family": self.family,
                "rows": 1,
                "count": len(self.weights),
                "dims": 1,
                "weights": self.weights,
                "locs": {"per_row": self.locs},
                "scales": {"diagonal": {"per_row": self.scales}},
                "dof": {"shared": self.dofs} if self.family == "student_t" else None,
            },
            "space": {
                "maps": [{name: getattr(self, name) for name in names}],
                "point_masses": list(self.masses),
                "grid": {"origin": 0, "step": 1} if self.whole else None,
            },
            "mass_weights": list(self.masses.values()),
        }

    def value(self, z: Real) -> Real:
        g = self.shift + self.scale * mp.mpf(z)
        # Nothing changes beyond this, and the exponential of a huge number is slow.
        small = mp.exp(-min(abs(g), 5000))
        if self.lower is not None and self.upper is not None:
            return self.lower + (self.upper - self.lower) * (small if g < 0 else 1) / (1 + small)
        if self.lower is not None:
            return self.lower + self.knee * (max(g, 0) + mp.log1p(small))
        if self.upper is not None:
            return self.upper - self.knee * (max(-g, 0) + mp.log1p(small))
        return g

    def latent(self, y: Real) -> Real:
        y = mp.mpf(y)
        if self.lower is not None and y <= self.lower:
            return -mp.inf
        if self.upper is not None and y >= self.upper:
            return mp.inf
        if self.lower is not None and self.upper is not None:
            y = mp.log((y - self.lower) / (self.upper - y))
        elif self.lower is not None:
            distance = (y - self.lower) / self.knee
            y = distance + mp.log(-mp.expm1(-min(distance, 5000)))
        elif self.upper is not None:
            distance = (self.upper - y) / self.knee
            y = -distance - mp.log(-mp.expm1(-min(distance, 5000)))
        return (y - self.shift) / self.scale

    def total(self, of: Callable[[Real, Real, Real], Real], z: Real) -> Real:
        parts = zip(self.weights, self.locs, self.scales, self.dofs, strict=True)
        return sum(w * of((z - mp.mpf(m)) / s, s, mp.mpf(dof)) for w, m, s, dof in parts)

    @cached_property
    def tails(self) -> list[ParetoTail]:
        bare = replace(self, masses={}, whole=False, laws={})
        total, tails = sum(self.weights), []
        for sign, (probability, scale, shape) in self.laws.items():
            held = mp.mpf(probability) * total
            while sign * mp.diff(bare.pdf, join := bare.quantile(held, sign), h=1e-12 * join) > 0:
                held /= 2
            scale *= abs(join - bare.quantile(total / 2, sign))
            tails.append(ParetoTail(sign, join, held, held / bare.pdf(join), scale, mp.mpf(shape)))
        return tails

    def corners(self) -> list[Real]:
        return [tail.join + tail.sign * t for tail in self.tails for t, _ in tail.corners]

    def latent_pdf(self, z: Real) -> Real:
        for tail in self.tails:
            if found := tail.at(self.value(z)):
                return found[1] * self.slope(z)
        return self.total(lambda t, scale, dof: standard_pdf(self.family, t, dof) / scale, z)

    def latent_tail(self, z: Real, sign: int) -> Real:
        for tail in self.tails:
            if found := tail.at(self.value(z)):
                return found[0] if sign == tail.sign else sum(self.weights) - found[0]
        return self.total(lambda t, _, dof: standard_cdf(self.family, -sign * t, dof), z)

    def tail(self, y: Real, sign: int) -> Real:
        """P(Y <= y) for sign -1, and P(Y > y) for sign 1."""
        held = sum(weight for mass, weight in self.masses.items() if (mass > y) == (sign > 0))
        return held + self.latent_tail(self.latent(mp.floor(y) + 0.5 if self.whole else y), sign)

    def pdf(self, y: Real) -> Real:
        if self.whole:
            edges = self.latent(y - 0.5), self.latent(y + 0.5)
            sign = 1 if edges[0] > 0 else -1
            inside = abs(self.latent_tail(edges[0], sign) - self.latent_tail(edges[1], sign))
            return inside + self.masses.get(y, 0)
        if y in self.masses:
            return mp.mpf(self.masses[y])
        z = self.latent(y)
        return mp.mpf(0) if mp.isinf(z) else self.latent_pdf(z) / self.slope(z)

    def slope(self, z: Real) -> Real:
        g = mp.mpf(min(max(self.shift + self.scale * z, -5000), 5000))
        if self.lower is not None and self.upper is not None:
            return self.scale * (self.upper - self.lower) / (2 + 2 * mp.cosh(g))
        if self.lower is None and self.upper is None:
            return mp.mpf(self.scale)
        return self.scale * self.knee / (1 + mp.exp(g if self.lower is None else -g))

    def quantile(self, level: float, sign: int) -> Real:
        low, high = mp.mpf(-40), mp.mpf(40)
        for _ in range(64):
            middle = (low + high) / 2
            reached = sign * (level - self.tail(self.value(mp.sinh(middle)), sign)) >= 0
            low, high = (low, middle) if reached else (middle, high)
        y = self.value(mp.sinh(high))
        for mass in self.masses:
            before = self.tail(mass - mp.mpf(10) ** -25, sign)
            if sign * (level - before) < 0 <= sign * (level - self.tail(mass, sign)):
                return mp.mpf(mass)
        return mp.floor(y + 1e-3) if self.whole else y

    def over_latent(self, f: Function, kinks: list[Real]) -> Real:
        cuts = [*self.locs, *(self.latent(y) for y in [*kinks, *self.masses, *self.corners()])]
        cuts += [-mp.inf, -300, -30, -6, 6, 30, 300, mp.inf]
        with mp.workdps(18):
            if not self.laws:
                return mp.quad(f, sorted(set(cuts)))
            far = (outwards(f, start, 200) for start in (-300, 300))
            return mp.quad(f, sorted(set(cuts))[1:-1]) + sum(far)

    def over_cells(self, f: Function) -> Real:
        """The sum of f over the grid; far out, by the Euler-Maclaurin formula."""
        if self.laws:
            ends = [600] if self.lower is not None else [-600, 600]
            rests = (
                outwards(f, end - mp.sign(end) / 2, 40) + (f(end) - f(end - mp.sign(end))) / 24
                for end in map(mp.mpf, ends)
            )
            first = -599 if self.lower is None else int(self.lower + 0.5)
            return sum(f(mp.mpf(k)) for k in range(first, 600)) + sum(rests)
        assert self.lower is not None
        first = int(self.lower + 0.5)
        if self.upper is not None:
            return sum(f(mp.mpf(k)) for k in range(first, int(self.upper + 0.5)))
        end = mp.mpf(600)
        rest = mp.quad(f, [end - 0.5, 3 * end, 1e2 * end, 1e5 * end, 1e9 * end], maxdegree=5)
        return sum(f(mp.mpf(k)) for k in range(first, 600)) + rest + (f(end) - f(end - 1)) / 24

    def expect(self, f: Function, kinks: list[Real]) -> Real:
        if self.whole:
            return self.over_cells(lambda y: f(y) * self.pdf(y))
        held = sum(weight * f(mp.mpf(mass)) for mass, weight in self.masses.items())
        return held + self.over_latent(lambda z: f(self.value(z)) * self.latent_pdf(z), kinks)

    def crps(self, y: float) -> Real:
        def miss(z: Real, value: Real) -> Real:
            sign = 1 if value >= y else -1
            held = sum(w for mass, w in self.masses.items() if (mass > value) == (sign > 0))
            return (held + self.latent_tail(z, sign)) ** 2

        if self.whole:
            return self.over_cells(lambda k: miss(self.latent(k + 0.5), k))
        return self.scale * self.over_latent(
            lambda z: miss(z, self.value(z)) * self.slope(z) / self.scale, [y]
        )

    def entropy(self) -> Real:
        def surprise(p: Real) -> Real:
            return -p * mp.log(p) if p > 0 else 0

        def term(z: Real) -> Real:
            g, bounds = self.shift + self.scale * z, ((self.lower, -1), (self.upper, 1))
            # `slope` stops falling at 5000.
            beyond = sum(max(sign * g - 5000, 0) for bound, sign in bounds if bound is not None)
            return surprise(p := self.latent_pdf(z)) + p * (mp.log(self.slope(z)) - beyond)

        if self.whole:
            return self.over_cells(lambda y: surprise(self.pdf(y)))
        return self.over_latent(term, []) + sum(map(surprise, self.masses.values()))

    def squared_pdf_integral(self) -> Real:
        if self.whole:
            return self.over_cells(lambda y: self.pdf(y) ** 2)
        curve = self.over_latent(lambda z: self.latent_pdf(z) ** 2 * self.scale / self.slope(z), [])
        return curve / self.scale + sum(weight**2 for weight in self.masses.values())


@cache
def student_peak(dof: Real) -> Real:
    return mp.gamma((dof + 1) / 2) / mp.gamma(dof / 2) / mp.sqrt(dof * mp.pi)


def standard_pdf(family: str, t: Real, dof: Real) -> Real:
    if family == "student_t":
        return student_peak(dof) * (1 + t * t / dof) ** (-(dof + 1) / 2)
    return mp.npdf(t) if family == "normal" else mp.exp(-abs(t)) / 2


@cache
def standard_cdf(family: str, t: Real, dof: Real) -> Real:
    if mp.isinf(t):
        small = mp.mpf(0)
    elif family == "student_t":
        with mp.extradps(15):
            small = mp.betainc(dof / 2, 0.5, 0, dof / (dof + t * t), regularized=True) / 2
    else:
        small = mp.ncdf(-abs(t)) if family == "normal" else mp.exp(-abs(t)) / 2
    return small if t < 0 else 1 - small
