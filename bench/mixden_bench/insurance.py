"""Claim frequency beside a GLM and LightGBM, and count families beside the default for counts."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mixden import MixtureDensityNetwork
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

from .markdown import table

PARTS = ("motor", "families")
MONOTONE = {"BonusMalus": 1}
#: Gives the yearly rate of each row.
Tariff = Callable[[pd.DataFrame], Any]


def constant(train: pd.DataFrame, seed: int) -> Tariff:
    return lambda rows: np.full(len(rows), train.ClaimNb.sum() / train.Exposure.sum())


def glm(train: pd.DataFrame, seed: int) -> Tariff:
    """Ages and power are in bands. Rates weighted by exposure fit just as an offset does."""

    def design(rows: pd.DataFrame) -> pd.DataFrame:
        bands = {
            "VehPower": [4, 5, 6, 7, 8],
            "VehAge": [0, 10],
            "DrivAge": [20, 25, 30, 40, 50, 70],
        }
        columns = {name: pd.cut(rows[name], [-1, *ends, 999]) for name, ends in bands.items()}
        columns |= {"BonusMalus": rows.BonusMalus.clip(upper=150), "Density": np.log(rows.Density)}
        return pd.get_dummies(
            rows[list(train.select_dtypes("category"))].assign(**columns), drop_first=True
        )

    model = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-8)
    model.fit(design(train), train.ClaimNb / train.Exposure, train.Exposure)
    return lambda rows: model.predict(design(rows))


def boosted(train: pd.DataFrame, seed: int, monotone: bool = False) -> Tariff:
    import lightgbm

    inputs = list(train.columns.drop(["ClaimNb", "Exposure"]))
    rate = train.ClaimNb.sum() / train.Exposure.sum()
    is_held = np.random.default_rng(seed).random(len(train)) < 0.1
    fitted, held = (
        lightgbm.Dataset(rows[inputs], rows.ClaimNb, init_score=np.log(rate * rows.Exposure))
        for rows in (train[~is_held], train[is_held])
    )
    options = {"objective": "poisson", "min_data_in_leaf": 200, "num_threads": 1, "verbose": -1}
    options["monotone_constraints"] = [MONOTONE.get(name, 0) * monotone for name in inputs]
    stop = lightgbm.early_stopping(30, verbose=False)
    model = lightgbm.train(options, fitted, 2000, [held], callbacks=[stop])
    return lambda rows: rate * model.predict(rows[inputs])


def ours(train: pd.DataFrame, seed: int, monotone: bool = False) -> Tariff:
    model = MixtureDensityNetwork(
        monotone=MONOTONE if monotone else None, random_state=seed, n_jobs=1
    )
    model.fit(train, "ClaimNb", exposure="Exposure")
    return lambda rows: model.predict(rows, exposure=1)


def motor(data: Path, n_seeds: int) -> Iterator[dict[str, str]]:
    rows = pd.read_parquet(data / "tables" / "motor.parquet")
    rows = rows.astype(
        {name: float if it.kind in "if" else "category" for name, it in rows.dtypes.items()}
    )
    train, test = (rows[rows.test == flag].drop(columns="test") for flag in (0, 1))
    scores = np.arange(50.0, 351.0)
    ladder = test.iloc[np.repeat(np.arange(0, len(test), len(test) // 200), len(scores))]
    ladder = ladder.assign(BonusMalus=np.resize(scores, len(ladder)))
    methods: dict[str, tuple[Callable[[pd.DataFrame, int], Tariff], int]] = {
        "A constant": (constant, 1),
        "GLM": (glm, 1),
        "LightGBM": (boosted, n_seeds),
        "mixden": (ours, n_seeds),
        "LightGBM, monotone": (lambda *given: boosted(*given, monotone=True), n_seeds),
        "mixden, monotone": (lambda *given: ours(*given, monotone=True), n_seeds),
    }
    for name, (fit, seeds) in methods.items():
        found = []
        for seed in range(seeds):
            start = time.process_time()
            tariff = fit(train, seed)
            seconds = time.process_time() - start
            means = tariff(test) * test.Exposure
            falls = (np.diff(tariff(ladder).reshape(-1, len(scores))) < 0).any(axis=1).mean()
            deviance = 100 * mean_poisson_deviance(test.ClaimNb, means)
            found.append([deviance, test.ClaimNb.sum() / means.sum(), falls, seconds])
        deviances, balance, falls, seconds = np.transpose(found)
        yield {
            "Model": name,
            "Deviance × 100": f"{deviances.mean():.3f}",
            "Over the seeds": f"{deviances.min():.3f}–{deviances.max():.3f}" if seeds > 1 else "",
            "Actual over expected": f"{np.mean(balance):.3f}",
            "Policies whose price falls": f"{np.mean(falls):.0%}",
            "Fit, core-seconds": f"{np.mean(seconds):.0f}",
        }


def count_tables(data: Path, seed: int) -> Iterator[tuple[str, pd.DataFrame, int]]:
    """Each table, with its counts in `y`, and how many of its first rows are for training."""
    rng = np.random.default_rng(seed)
    visits = [pd.read_csv(data / "tables" / f"visits.{part}.csv") for part in ("train", "test")]
    yield "visits", pd.concat(visits).rename(columns={"visits": "y"}), len(visits[0])
    bikes = pd.read_parquet(data / "tables" / "motorcycle.parquet").drop(columns="ClaimAmount")
    bikes = bikes.rename(columns={"ClaimNb": "y"}).sample(frac=1, random_state=seed)
    yield "motorcycle, with the exposure as an input", bikes, 40_000
    x = rng.normal(size=(5500, 5))
    mean = np.exp(0.5 * x[:, 0] - 0.3 * x[:, 1] + 0.4 * np.sin(2 * x[:, 2]))
    simulated = {
        "Poisson": rng.poisson(3 * mean),
        "Geometric": rng.poisson(3 * mean * rng.exponential(size=len(x))),
        "Poisson of a Pareto mean": rng.poisson(3 * mean * rng.pareto(2, len(x))),
        "Binomial of 10 trials": rng.binomial(10, mean / (1 + mean)),
        "A quarter of the Poisson's variance": np.floor(rng.gamma(12 * mean, 0.25)),
    }
    for name, counts in simulated.items():
        yield name, pd.DataFrame(x).add_prefix("x").assign(y=counts), 1500


def families(data: Path, n_seeds: int) -> Iterator[dict[str, str]]:
    losses: dict[str, list[list[float]]] = {}
    for seed in range(n_seeds):
        for name, rows, size in count_tables(data, seed):
            models = (
                MixtureDensityNetwork(family=family, random_state=seed, n_jobs=1)
                for family in (None, "negative_binomial")
            )
            found = [-model.fit(rows[:size], "y").score(rows[size:], "y") for model in models]
            losses.setdefault(name, []).append(found)
    for name, each in losses.items():
        grid, counts = np.mean(each, axis=0)
        yield {
            "Counts": name,
            "Default": f"{grid:.4f}",
            "`negative_binomial`, less that": f"{counts - grid:+.4f}",
        }


def run(data: Path, parts: Sequence[str], n_seeds: int) -> None:
    for part in parts:
        print(table(list({"motor": motor, "families": families}[part](data, n_seeds))), end="\n\n")
