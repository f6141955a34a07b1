"""Small data and quick fits that the tests share."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from mixden import KernelMixtureNetwork, MixtureDensityNetwork

os.environ["MPLBACKEND"] = "Agg"

QUICK = {"effort": "quick", "n_members": 1, "n_training_epochs": 15, "hidden_sizes": (16,)}
QUICK |= {"optimizer": "adam", "learning_rate": 0.02, "batch_size": 64}


def mdn(**options):
    return MixtureDensityNetwork(**QUICK | options)


def kmn(**options):
    return KernelMixtureNetwork(**QUICK | options)


def command(*args):
    """Runs the `mixden` command, and returns its standard output."""
    run = [sys.executable, "-m", "mixden", *map(str, args)]
    return subprocess.run(run, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


@pytest.fixture(params=[mdn, kmn])
def either(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def line(rng):
    """y = 2 x0 + N(0, 0.5²), and an input that says nothing."""
    X = rng.normal(size=(400, 2))
    return X, 2 * X[:, 0] + rng.normal(0, 0.5, 400)


@pytest.fixture
def mixed(rng):
    """A table with every kind of column, each with gaps, and its target."""
    rows = 300
    table = pd.DataFrame(
        {
            "size": rng.normal(size=rows).round(3),
            "rooms": pd.array(rng.integers(1, 6, rows), "Int64"),
            "town": rng.choice(["Ely", "Hull", "York"], rows),
            "lift": pd.array(rng.random(rows) < 0.5, "boolean"),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    price = table["size"] + 3 * (table["town"] == "York") + rng.normal(0, 0.3, rows)
    return table.mask(rng.random(table.shape) < 0.05), price.rename("price")
