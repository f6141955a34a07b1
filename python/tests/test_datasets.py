"""The simulators draw from the densities that they state, and the models approach them."""

import numpy as np
import pytest
from conftest import kmn, mdn
from mixden import datasets
from numpy.testing import assert_allclose
from scipy import stats

SIMULATORS = [getattr(datasets, name)() for name in datasets.__all__ if name != "Simulator"]


@pytest.mark.parametrize("simulator", SIMULATORS, ids=lambda it: type(it).__name__)
def test_rows_follow_the_stated_distribution(simulator):
    X, y = simulator.sample(3000, rng=0)
    ranks = simulator.distribution(X).marginal(0).cdf(y.reshape(3000, -1)[:, 0])
    for half in (X[:, 0] < np.median(X[:, 0]), X[:, 0] >= np.median(X[:, 0])):
        assert stats.kstest(ranks[half], "uniform").pvalue > 0.002


def test_the_skew_normal_matches_scipy():
    x, ys = np.array([[-1], [0.1], [0.5]]), np.linspace(-8, 8, 101)
    expected = stats.skewnorm.pdf(ys, 4 * np.tanh(2 * x), x / 2, 1 + x**2)
    assert_allclose(datasets.SkewNormal().distribution(x).pdf_grid(ys), expected, atol=1e-9)


def test_models_approach_the_truth_as_rows_grow(either):
    truth = datasets.Heteroscedastic()
    X = truth.sample(40, rng=1)[0]
    model = either(hidden_sizes=(16, 16), n_training_epochs=40)
    few, many = (
        np.mean(truth.divergences(model.fit(*truth.sample(rows, rng=0)), X), axis=1)
        for rows in (60, 2500)
    )
    assert (many < few / 3).all()
    # The truth itself has a KL divergence of 0.030 if a fifth too wide, and 0.058 if too narrow.
    assert many[0] < {mdn: 0.02, kmn: 0.045}[either]
