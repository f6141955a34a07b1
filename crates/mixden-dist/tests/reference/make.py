"""Write values.jsonl, the reference values beside this script. Needs mpmath."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import mpmath as mp
from counts import Counts, single_law
from model import Function, Model, Real

FAMILIES = ["normal", "student_t", "laplace"]
COUNT_FAMILIES = ["poisson", "negative_binomial"]
POSITIVE = {"lower": 0.0, "knee": 4.0, "shift": 0.5, "scale": 1.25}
KINDS: dict[str, dict[str, Any]] = {
    "real": {"shift": 10.0, "scale": 2.0},
    "tiny": {"shift": 1e-9, "scale": 1e-9},
    "huge": {"shift": -1e9, "scale": 1e9},
    "positive": POSITIVE,
    "capped": {"upper": 0.0, "knee": 0.5, "shift": 2.0, "scale": 0.75},
    "bounded": {"lower": 0.0, "upper": 100.0, "shift": -0.5, "scale": 0.75},
    "zero_inflated": POSITIVE | {"masses": {0.0: 0.1875, 9.0: 0.0625}},
    "real_with_mass": {"scale": 2.0, "masses": {1.0: 0.25}},
    "counts": POSITIVE | {"lower": -0.5, "whole": True},
    "inflated_counts": POSITIVE | {"lower": -0.5, "whole": True, "masses": {0.0: 0.25}},
    "ratings": {"lower": 0.5, "upper": 5.5, "whole": True},
}
# Power laws with and without four moments, an exponential, and light tails with long bridges.
for kind, laws in {
    "real": {-1: (0.0625, 0.25, -0.25), 1: (0.125, 0.5, 0.2)},
    "tiny": {-1: (0.25, 2.0, 0.0), 1: (0.03125, 0.03125, -0.5)},
    "positive": {1: (0.0625, 0.75, 0.45)},
    "capped": {-1: (0.125, 0.5, 0.125)},
    "zero_inflated": {1: (0.25, 0.125, 0.1)},
    "real_with_mass": {1: (0.25, 1.0, -0.125)},
    "counts": {1: (0.125, 0.5, 0.35)},
    "inflated_counts": {1: (0.0625, 1.5, -0.0625)},
}.items():
    KINDS[f"{kind}_with_tails"] = KINDS[kind] | {"laws": laws}
KINDS["whole_with_tails"] = KINDS["real_with_tails"] | {"shift": 30.0, "scale": 6.0, "whole": True}
# The means and sizes of three components.
COUNTS = {
    "rare": ([1e-6, 3e-5, 2e-4], [0.5, 40.0, 0.02]),
    "few": ([0.75, 9.5, 31.0], [0.7, 60.0, 25.0]),
    "hundreds": ([180.0, 420.5, 900.0], [12.0, 3e4, 150.0]),
}
LEVELS = [1e-12, 1e-4, 0.1, 0.45, 0.8]


def model(family: str, kind: str) -> Model:
    if family in COUNT_FAMILIES:
        masses = {0.0: 0.25} if kind.startswith("inflated_") else {}
        weights = [(1 - sum(masses.values())) * weight for weight in (0.5, 0.125, 0.375)]
        means, sizes = COUNTS[kind.removeprefix("inflated_")]
        return Counts(family, weights, means, [1.0] * 3, sizes, masses=masses, whole=True)
    rest = 1 - sum(KINDS[kind].get("masses", {}).values())
    weights = [rest * weight for weight in (0.5, 0.125, 0.375)]
    shape = [-0.75, 0.25, 2.0], [0.5, 0.0625, 1.25], [5.5, 60.0, 7.0]
    return Model(family, weights, *shape, **KINDS[kind])


def answers(d: Model) -> Iterator[tuple[str, float, Real]]:
    """Each query, its argument and its answer."""
    for level in LEVELS:
        yield "ppf", level, d.quantile(level, -1)
        yield "isf", level, d.quantile(level, 1)
    places = [d.value(z) for z in (-25.75, -1.0, 0.26, 3.0, 64.5)]
    ys = {float(mp.nint(y) if d.whole else y) for y in places} | set(d.masses)
    for y in sorted(y for y in ys if d.pdf(y) > 0):
        yield "logpdf", y, mp.log(d.pdf(y))
        for name, sign in ("cdf", -1), ("sf", 1):
            own, other = d.tail(y, sign), d.tail(y, -sign)
            yield name, y, own
            yield "log" + name, y, mp.log(own) if own < 0.5 else mp.log1p(-other)

    def expect(f: Function, power: int = 1, kink: Real = 0) -> Real:
        # mpmath's tolerance is absolute, so the integrand is made of order 1.
        unit = mp.mpf(d.scale) ** power
        return d.expect(lambda y: f(y) / unit, [kink]) * unit

    mean = expect(lambda y: y)
    shape = max((law[2] for law in d.laws.values()), default=0)
    second, third, fourth = (
        expect(lambda y, p=p: (y - mean) ** p, p) if p * shape < 1 else mp.inf for p in (2, 3, 4)
    )
    yield "mean", 0, mean
    yield "var", 0, second
    yield "skewness", 0, third / second**1.5
    yield "kurtosis", 0, fourth / second**2 - 3
    for name, sign in ("lower_shortfall", -1), ("upper_shortfall", 1):
        edge = d.quantile(0.01, sign)
        beyond = expect(lambda y, e=edge, s=sign: y if s * (y - e) > 0 else 0, 1, edge)
        share = expect(lambda y, e=edge, s=sign: int(s * (y - e) > 0), 0, edge)
        yield name, 0.01, (beyond + edge * (0.01 - share)) / 0.01
    y = float(mp.nint(places[3]) if d.whole else places[3])
    yield "crps", y, d.crps(y)
    yield "restricted_mean", y, expect(lambda value: min(value, y), 1, y)
    spikes = d.family == "student_t" and not d.whole and (d.lower, d.upper) != (None, None)
    yield "squared_pdf_integral", 0, mp.inf if spikes else d.squared_pdf_integral()


def risks(d: Model) -> Iterator[tuple[str, float, Real]]:
    """Hazards, the entropy, and layers that start at their argument."""
    far = [] if d.whole or d.upper is not None else [3e3, 1e9]
    places = [d.value(z) for z in (-25.75, -1.0, 0.26, 3.0, 24.5, *far)]
    ys = {float(mp.nint(y) if d.whole else y) for y in places} | set(d.masses)
    for y in sorted(y for y in ys if d.pdf(y) > 0):
        beyond, before = d.tail(y, 1), d.tail(y, -1)
        yield "hazard", y, d.pdf(y) / (beyond + (d.pdf(y) if d.whole or y in d.masses else 0))
        yield "cumulative_hazard", y, -mp.log(beyond) if beyond < 0.5 else -mp.log1p(-before)
    yield "entropy", 0, d.entropy()
    for z in -1.0, 0.26, 9.5:
        lower = float(d.value(z))
        for name, width in ("layer", abs(lower) / 4), ("open_layer", mp.inf):
            # mpmath's tolerance is absolute, so the integrand is made of order 1.
            if (unit := d.tail(lower, 1) * d.scale) and width:
                upper = float(lower + width)

                def paid(y: Real, a: Real = lower, b: Real = upper, unit: Real = unit) -> Real:
                    return max(min(y, b) - a, 0) / unit

                yield name, lower, unit * d.expect(paid, [lower, upper])


def divergences(p: Function, q: Function, total: Any) -> list[Real]:
    """The KL, Jensen-Shannon and Hellinger divergences, where `total` sums or integrates."""

    def relative(a: Real, b: Real) -> Real:
        return a * mp.log(a / b) if a > 0 else 0

    def shannon(a: Real, b: Real) -> Real:
        return (relative(a, (a + b) / 2) + relative(b, (a + b) / 2)) / 2

    kl, js = (total(lambda y, f=f: f(p(y), q(y))) for f in (relative, shannon))
    return [kl, js, mp.sqrt(1 - total(lambda y: mp.sqrt(p(y) * q(y))))]


def comparisons() -> Iterator[tuple[str, str, list[Real]]]:
    def integral(*models: Model) -> Any:
        cuts = {d.value(z) for d in models for z in [*d.locs, -30, -8, -3, 4, 10, 100]}
        cuts |= {y for d in models for y in d.corners()}
        masses = {mass for d in models for mass in d.masses}
        ends = sorted(cuts | masses | {-mp.inf, -5, 0, 100, mp.inf})
        return lambda f: mp.quad(f, ends) + sum(f(mass) for mass in masses)

    for first, second in [
        ("student_t real", "normal real"),
        ("normal positive", "laplace real"),
        ("normal bounded", "normal positive"),
        ("normal zero_inflated", "laplace zero_inflated"),
        ("normal counts", "student_t inflated_counts"),
        ("normal real_with_tails", "student_t real"),
        ("laplace positive", "normal positive_with_tails"),
        ("normal inflated_counts_with_tails", "laplace counts_with_tails"),
        ("poisson few", "negative_binomial inflated_few"),
        ("negative_binomial few", "student_t counts"),
    ]:
        p, q = model(*first.split()), model(*second.split())
        yield first, second, divergences(p.pdf, q.pdf, p.over_cells if p.whole else integral(p, q))

    def skew_normal(y: Real) -> Real:
        return 2 / mp.mpf(3) * mp.npdf((y - 8) / 3) * mp.ncdf(max(5 * (y - 8) / 3, -1e6))

    q = model("normal", "real")
    yield "skew_normal", "normal real", divergences(skew_normal, q.pdf, integral(q))


def case(family: str, kind: str) -> dict[str, Any]:
    d = model(family, kind)
    found = [[query, at, repr(float(answer))] for query, at, answer in [*answers(d), *risks(d)]]
    return {"name": f"{family} {kind}", "batch": d.serialised(), "answers": found}


def large_counts() -> Iterator[dict[str, Any]]:
    """The log-probability and both log-tails of single laws, too wide to sum over."""
    for mean, size in product([3e3, 1e6, 1e9, 1e12], [0.05, 2.5, 900.0, 2e4, 1e10, mp.inf]):
        deviation = mp.sqrt(mean + mean**2 / size)
        counts = {mp.floor(max(mean + z * deviation, 0)) for z in (-12, -3, -0.1, 0, 0.7, 9, 14)}
        found = [[int(k), *map(float, single_law(mean, size, k))] for k in sorted(counts)]
        yield {"mean": mean, "size": None if size == mp.inf else size, "log_tails": found}


if __name__ == "__main__":
    mp.mp.dps = 40
    lines = [case(family, kind) for family in FAMILIES for kind in KINDS]
    lines += [case(*names) for names in product(COUNT_FAMILIES, [*COUNTS, "inflated_few"])]
    lines += large_counts()
    mp.mp.dps = 25
    for first, second, values in comparisons():
        lines.append({"first": first, "second": second, "divergences": list(map(float, values))})
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    Path(__file__).with_name("values.jsonl").write_text(text)
