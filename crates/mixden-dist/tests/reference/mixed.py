"""Write mixed.jsonl: several targets with point masses and grids. Needs SciPy.

Each value is a product Gauss rule over SciPy's latent densities, with panels that end at the cells'
edges. For each target a query is a constant, from its masses, plus a weighted sum over nodes.
"""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

DOF = 9.0
WEIGHTS = [0.375, 0.625]
LOCS = np.array([[-0.75, 0.25, 0.5], [0.5, 0.75, -0.25]])
FACTORS = np.array(
    [
        [[0.5, 0, 0], [0.75, 0.5, 0], [-0.25, 0.25, 0.5]],
        [[0.75, 0, 0], [-0.25, 0.5, 0], [0.5, 0.25, 0.75]],
    ]
)
# For each component, the chances of a target's first and second mass.
CHANCES = [[0.625, 0.125], [0.0625, 0.25]]
PANELS = np.sinh(np.linspace(-5, 5, 41))
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)


@dataclass
class Kind:
    shift: float
    scale: float
    values: tuple[float, float]
    lower: float | None = None
    masses: tuple[float, ...] = ()
    step: float = 0.0

    def to_latent(self, y):
        with np.errstate(divide="ignore"):
            g = y if self.lower is None else np.log(np.expm1(np.maximum(y - self.lower, 0)))
        return (g - self.shift) / self.scale

    def from_latent(self, z):
        g = self.shift + self.scale * z
        y = g if self.lower is None else self.lower + np.logaddexp(0, g)
        return np.floor(y / self.step + 0.5) * self.step if self.step else y

    def rule(self, lower=-np.inf, upper=np.inf, by_cell=False):
        edges = (np.arange(-200, 200) + 0.5) * self.step if by_cell and self.step else []
        ends = np.concatenate([PANELS, LOCS.ravel(), self.to_latent(np.array(edges))])
        ends = np.unique(np.clip(ends, max(lower, PANELS[0]), min(upper, PANELS[-1])))
        half = np.diff(ends)[:, None] / 2
        return (ends[:-1, None] + half * (1 + NODES)).ravel(), (half * NODE_WEIGHTS).ravel()

    def ask(self, query, y):
        """What each mass contributes, and the nodes and weights of the rest."""
        masses, half = np.array(self.masses), self.step / 2
        if query == "mean":
            z, weights = self.rule(by_cell=True)
            return masses, z, weights * self.from_latent(z)
        if query == "cdf":
            return masses <= y, *self.rule(upper=self.to_latent(y + half))
        if query == "sf":
            return masses > y, *self.rule(lower=self.to_latent(y + half))
        if self.step or y in self.masses:
            return masses == y, *self.rule(self.to_latent(y - half), self.to_latent(y + half))
        slope = 1 if self.lower is None else 1 / -np.expm1(self.lower - y)
        return masses == y, np.array([self.to_latent(y)]), np.array([slope / self.scale])

    def as_json(self):
        ends = {"lower": self.lower, "upper": None, "knee": 1.0}
        return {
            "map": ends | {"shift": self.shift, "scale": self.scale},
            "point_masses": self.masses,
            "grid": {"origin": 0.0, "step": self.step} if self.step else None,
        }


KINDS = {
    "real": Kind(1.0, 2.0, (0.5, 3.0)),
    "amounts": Kind(0.5, 1.25, (0.0, 1.5), lower=0.0, masses=(0.0,)),
    "returns": Kind(0.0, 1.0, (-0.5, 0.0), masses=(0.0, 1.0)),
    "counts": Kind(0.5, 1.5, (0.0, 2.0), lower=-0.5, step=1.0),
    "inflated": Kind(2.0, 1.5, (0.0, 3.0), lower=-0.5, masses=(0.0,), step=1.0),
    "rounded": Kind(3.0, 2.0, (2.25, 4.5), step=0.25),
}
CASES = [
    *(("normal", is_full, names) for is_full in (False, True) for names in (
        "amounts amounts", "counts counts", "real counts", "returns rounded", "rounded rounded",
        "inflated amounts", "real returns amounts", "rounded real rounded",
    )),
    ("normal", True, "rounded rounded rounded"),
    ("laplace", False, "amounts counts"),
    ("student_t", False, "returns real"),
    ("student_t", True, "returns amounts"),
    ("student_t", True, "returns real returns"),
]  # fmt: skip


def density(family, loc, matrix, points):
    if family == "laplace":
        return stats.laplace.pdf(points, loc, np.sqrt(np.diag(matrix))).prod(axis=-1)
    if family == "normal":
        return stats.multivariate_normal.pdf(points, loc, matrix)
    return stats.multivariate_t.pdf(points, loc, matrix, df=DOF)


def expect(family, factors, asked):
    """The expectation of a product over the targets in `asked`, a dict from `Kind.ask`."""
    total = 0.0
    for weight, loc, factor, chances in zip(WEIGHTS, LOCS, factors, CHANCES, strict=True):
        own = {axis: np.array(chances[: len(it[0])]) for axis, it in asked.items()}
        for size in range(len(asked) + 1):
            for axes in map(list, itertools.combinations(asked, size)):
                term = weight * np.prod([own[at] @ asked[at][0] for at in asked if at not in axes])
                if term and axes:
                    mesh = np.meshgrid(*(asked[at][1] for at in axes), indexing="ij")
                    matrix = (factor @ factor.T)[np.ix_(axes, axes)]
                    points = np.stack(mesh, axis=-1).reshape(-1, size)
                    sums = np.reshape(density(family, loc[axes], matrix, points), mesh[0].shape)
                    for at in reversed(axes):
                        sums = sums @ asked[at][2] * (1 - own[at].sum())
                    term *= sums
                total += term
    return float(total)


def case(family, is_full, names):
    kinds = [KINDS[name] for name in names.split()]
    dims = len(kinds)
    factors = FACTORS[:, :dims, :dims] * (1 if is_full else np.eye(dims))
    scales = factors if is_full else np.einsum("kii->ki", factors)

    def ask(query, point):
        return expect(family, factors, {at: kinds[at].ask(query, y) for at, y in point.items()})

    points = list(itertools.product(*(kind.values for kind in kinds)))
    queries = [("pdf", y) for y in points] + [(q, y) for q in ("cdf", "sf") for y in points[1::2]]
    means = [ask("mean", {at: None}) for at in range(dims)]
    components = {
        "family": family, "rows": 1, "count": 2, "dims": dims, "weights": WEIGHTS,
        "locs": {"per_row": LOCS[:, :dims].ravel().tolist()},
        "scales": {"cholesky" if is_full else "diagonal": {"per_row": scales.ravel().tolist()}},
        "dof": {"shared": [DOF, DOF]} if family == "student_t" else None,
    }  # fmt: skip
    return {
        "name": f"{family} {'full' if is_full else 'diagonal'} {names}",
        "batch": {
            "components": components,
            "space": {"kinds": [kind.as_json() for kind in kinds]},
            "mass_weights": [p for own in CHANCES for it in kinds for p in own[: len(it.masses)]],
        },
        "answers": [[query, y, ask(query, dict(enumerate(y)))] for query, y in queries],
        "means": means,
        "covariances": [
            [i, j, ask("mean", {j: None, i: None}) - means[i] * means[j]]
            for i in range(dims)
            for j in range(i)
        ],
    }


if __name__ == "__main__":
    lines = (json.dumps(case(*it), separators=(",", ":")) + "\n" for it in CASES)
    Path(__file__).with_name("mixed.jsonl").write_text("".join(lines))
