"""How each public name is called. A label begins with the name that it covers."""

import copy
import inspect
import re
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mixden import Distribution, MixtureDensityNetwork, metrics, plot
from sklearn.base import BaseEstimator

from .cases import Case

LEVELS = np.arange(1, 20) / 20
COMMAND = [sys.executable, "-m", "mixden"]


class Subject:
    """Some new rows for a model. All that a call needs is made before its clock starts."""

    def __init__(self, case: Case, model: Any, path: Path, table: pd.DataFrame) -> None:
        self.model, self.path, self.x, self.targets = model, path, table, case.targets
        self.y = table[case.targets].to_numpy()
        self.d = model.predict_distribution(table)
        self.other = self.d[::-1]
        self.roles = {role: table[role] for role in case.roles if role != "exposure"}
        self.lone_rows = [table[:1]] * len(table)
        self.middle = float(np.median(self.y))
        self.grid = np.linspace(self.y.min(axis=0), self.y.max(axis=0), 20)
        self.weights = np.ones(case.width)

    @cached_property
    def file(self) -> Path:
        path = self.path.with_name(f"{len(self.x)}.csv")
        self.x.to_csv(path, index=False)
        return path

    @property
    def quick(self) -> Any:
        """An estimator for the calls that fit, whose own speed other benchmarks measure."""
        return type(self.model)(effort="quick", n_jobs=1)

    def command(self, *words: object) -> None:
        done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True)
        if done.returncode:
            raise ValueError(done.stderr)

    def apply(self, name: str, *flags: object) -> None:
        self.command(name, self.path, self.file, "--n-jobs", 1, *flags)

    def train(self, name: str, *flags: object) -> None:
        kind = "mdn" if isinstance(self.model, MixtureDensityNetwork) else "kmn"
        usual = "--target", "y0", "--model", kind, "--effort", "quick", "--n-jobs", 1
        self.command(name, self.file, *usual, *flags)

    @property
    def scratch(self) -> Path:
        return self.path.with_name("scratch.mixden")


Call = Callable[[Subject], object]


def _methods(names: str, arguments: Callable[[Subject], tuple[Any, ...]]) -> dict[str, Call]:
    def call(name: str) -> Call:
        return lambda s: getattr(s.d, name)(*arguments(s))

    return {f"d.{name}": call(name) for name in names.split()}


def _metrics(names: str, arguments: Callable[[Subject], tuple[Any, ...]]) -> dict[str, Call]:
    def call(name: str) -> Call:
        return lambda s: getattr(metrics, name)(s.d, s.y, *arguments(s), **s.roles)

    return {f"metrics.{name}": call(name) for name in names.split()}


def _effect(s: Subject) -> None:
    from matplotlib.figure import Figure

    plot.effect(s.model, s.x, "x0", target=0, ax=Figure().subplots())


#: Calls that take any number of rows.
QUERIES: dict[str, Call] = {
    **_methods(
        "median mode modes mean var std skewness kurtosis cov entropy mass_probabilities "
        "squared_pdf_integral latent",
        lambda s: (),
    ),
    **_methods(
        "pdf logpdf log_likelihood cdf cdf_left logcdf sf logsf cdf_with_error hazard "
        "cumulative_hazard crps energy_score density_rank beyond_horizon",
        lambda s: (s.y,),
    ),
    **_methods("pdf_grid cdf_grid", lambda s: (s.grid,)),
    **_methods("ppf isf interval highest_density_region density_threshold", lambda s: (0.9,)),
    **_methods("value_at_risk expected_shortfall region_above", lambda s: (0.01,)),
    **_methods("restricted_mean layer", lambda s: (s.middle,)),
    **_methods("sample sample_total", lambda s: (100, 0)),
    "d.quantiles": lambda s: s.d.quantiles(LEVELS),
    "d.density_rank, far out": lambda s: s.d.density_rank(s.y + 200_000),
    "d.highest_density_region, 99.99%": lambda s: s.d.highest_density_region(0.9999),
    "d.region_contains": lambda s: s.d.region_contains(s.y, 0.01),
    "d.divergences": lambda s: s.d.divergences(s.other),
    "d.marginal": lambda s: s.d.marginal(0),
    "d.conditional": lambda s: s.d.conditional({0: s.y[:, 0]}),
    "d.linear": lambda s: s.d.linear(s.weights),
    "d.with_tails": lambda s: s.d.with_tails(**s.d.tails),
    **_metrics(
        "log_likelihood crps interval_score cde_loss energy_score poisson_deviance pit pit_test "
        "coverage balance far_tails backtest",
        lambda s: (),
    ),
    **_metrics("pinball_loss", lambda s: (0.9,)),
    **_metrics("coverage_by", lambda s: (s.x.x0,)),
    "metrics.compare": lambda s: metrics.compare(s.d, s.other, s.y, **s.roles),
    "metrics.Scorer": lambda s: metrics.Scorer()(s.model, s.x, s.y),
    "metrics.evaluate": lambda s: metrics.evaluate(s.model, s.x, s.y),
    "model.predict_distribution": lambda s: s.model.predict_distribution(s.x),
    "model.iter_distributions": lambda s: list(s.model.iter_distributions(s.x)),
    "model.predict_distribution, row by row": lambda s: [
        s.model.predict_distribution(row) for row in s.lone_rows
    ],
    "model.predict": lambda s: s.model.predict(s.x),
    "model.predict, return_std": lambda s: s.model.predict(s.x, return_std=True),
    "model.predict_quantiles": lambda s: s.model.predict_quantiles(s.x, [0.05, 0.5, 0.95]),
    "model.predict_interval": lambda s: s.model.predict_interval(s.x),
    "model.predict_region": lambda s: s.model.predict_region(s.x),
    "model.region_threshold": lambda s: s.model.region_threshold(s.x),
    "model.region_contains": lambda s: s.model.region_contains(s.x, s.y),
    "model.member_spread": lambda s: s.model.member_spread(s.x),
    "model.outside_training": lambda s: s.model.outside_training(s.x),
    "model.score": lambda s: s.model.score(s.x, s.y),
    "model.conformalize": lambda s: copy.copy(s.model).conformalize(s.x, s.y),
    "model.explain": lambda s: s.model.explain(s.x, target=0),
}
#: Calls that need a table's worth of rows, or that start a process.
TABLES: dict[str, Call] = {
    **_metrics("concordance survival_curves", lambda s: ()),
    **_metrics("brier", lambda s: (s.middle,)),
    "metrics.permutation_importance": lambda s: metrics.permutation_importance(s.model, s.x, s.y),
    "metrics.report": lambda s: metrics.report(s.model, s.x, s.y),
    "plot.effect": _effect,
    "mixden.predict": lambda s: s.apply("predict"),
    "mixden.score": lambda s: s.apply("score"),
    "mixden.sample": lambda s: s.apply("sample", "--draws", 10),
    "mixden.explain": lambda s: s.apply("explain", "--target", "y0", "--max-background", 1),
    "mixden.report": lambda s: s.apply("report", "--out", "-"),
    "mixden.conformalize": lambda s: s.apply("conformalize", "--out", s.scratch),
}
#: Calls that fit, read no rows, or only wrap a costly one above. The first case stands for all.
ONCE: dict[str, Call] = {
    "model.summary": lambda s: s.model.summary(),
    "model.save": lambda s: s.model.save(s.scratch),
    "model.report": lambda s: s.model.report(s.x, s.y),
    "model.fit": lambda s: s.quick.fit(s.x, "y0"),
    "model.fit_by_cv": lambda s: s.quick.fit_by_cv(s.x, "y0", {"n_centers": [3, 5]}, cv=2),
    "metrics.walk_forward": lambda s: metrics.walk_forward(
        s.quick.set_params(time_column="x5"), s.x, "y0", folds=2
    ),
    "mixden.inspect": lambda s: s.command("inspect", s.path),
    "mixden.fit": lambda s: s.train("fit", "--out", s.scratch),
    "mixden.tune": lambda s: s.train("tune", "--folds", 2, "--time-budget", 0, "--out", s.scratch),
    "mixden.walk-forward": lambda s: s.train("walk-forward", "--time", "x5", "--folds", 2),
}


def uncovered() -> list[str]:
    """The public methods, metrics and subcommands that no call stands for."""

    def methods(kind: type) -> list[str]:
        own = inspect.getmembers(kind, inspect.isfunction)
        return [name for name, it in own if name[0] != "_" and "mixden" in it.__module__]

    usage = subprocess.run([*COMMAND, "--help"], capture_output=True, text=True, check=True).stdout
    commands = re.findall(r"^  (\S+)", usage.split("Commands:")[1].split("\n\n")[0], re.MULTILINE)
    public = {
        *(f"d.{name}" for name in methods(Distribution)),
        *(f"model.{it}" for it in methods(MixtureDensityNetwork) if not hasattr(BaseEstimator, it)),
        *(f"metrics.{name}" for name in metrics.__all__ if name.islower()),
        *(f"mixden.{name}" for name in commands if name != "help"),
    }
    return sorted(public - {label.split(",")[0] for label in QUERIES | TABLES | ONCE})
