"""Far tails against the truth, where y = exp(0.5 x₁ − 0.3 x₂) · noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import integrate, stats

from ..markdown import table
from ..quality.tables import Floats
from .methods import METHODS, QUANTILE_LEVEL, SHORTFALL_LEVEL

#: The noise, and 1 for its upper tail or -1 for its lower.
LAWS: dict[str, tuple[Any, int]] = {
    "Normal": (stats.norm(), 1),
    "Gamma(2)": (stats.gamma(2), 1),
    "Log-normal(1)": (stats.lognorm(1), 1),
    "Student-t(3)": (stats.t(3), 1),
    "Pareto(3)": (stats.pareto(3), 1),
    "Pareto(1.5)": (stats.pareto(1.5), 1),
    "Weibull(3)": (stats.weibull_min(3), 1),
    "Weibull(0.7)": (stats.weibull_min(0.7), 1),
    "Laplace, lower": (stats.laplace(), -1),
    "Student-t(5), lower": (stats.t(5), -1),
    "Gumbel, lower": (stats.gumbel_r(), -1),
}
SIZES = (2_000, 20_000)
#: The laws after this many are run at the smaller size alone.
N_MAIN_LAWS = 6
N_NEW = 500


def _truth(law: Any, sign: int) -> Floats:
    beyond = law.isf if sign > 0 else law.ppf
    # The quantile function is integrated over the level's logarithm, where it is smooth.
    shortfall = integrate.quad(lambda t: beyond(SHORTFALL_LEVEL * np.exp(-t)) * np.exp(-t), 0, 80)
    return np.array([shortfall[0], beyond(QUANTILE_LEVEL)])


def _ratios(name: str, method: str, n_rows: int, seed: int) -> Floats:
    (law, sign), rng = LAWS[name], np.random.default_rng(seed)
    x = rng.normal(size=(n_rows + N_NEW, 4))
    size = np.exp(0.5 * x[:, 0] - 0.3 * x[:, 1])
    y = size * law.rvs(len(x), random_state=rng)
    found = METHODS[method][1](x[:n_rows], y[:n_rows], x[n_rows:], sign)
    return np.median(np.array(found) / size[n_rows:], axis=1) / _truth(law, sign)


def measure(methods: Sequence[str], n_seeds: int) -> str:
    shortfalls, quantiles = [], []
    for index, name in enumerate(LAWS):
        for n_rows in SIZES if index < N_MAIN_LAWS else SIZES[:1]:
            lines = [{"Noise": name, "Rows": f"{n_rows:,}"} for _ in range(2)]
            for method in methods:
                ratios = [_ratios(name, method, n_rows, seed) for seed in range(n_seeds)]
                for line, seeds in zip(lines, np.transpose(ratios), strict=True):
                    line[METHODS[method][0]] = f"{np.median(seeds):.2f}"
                    if method == methods[0]:
                        line["its seeds"] = f"{seeds.min():.2f}–{seeds.max():.2f}"
            shortfalls.append(lines[0])
            quantiles.append(lines[1])
    return (
        f"The 0.1% expected shortfall over the truth:\n\n{table(shortfalls)}\n\n"
        f"The quantile that leaves 10⁻⁵, over the truth:\n\n{table(quantiles)}"
    )
