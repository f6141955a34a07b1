"""Several targets, each with its own bounds, point masses and grid."""

import pickle

import mixden
import numpy as np
import pandas as pd
import pytest
from conftest import kmn, mdn
from mixden import metrics
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats


def storms(rng, rows):
    """Calm rows, 70% or 40% by x, have no rain and few calls. Two gauges agree to within 0.3."""
    x = rng.integers(0, 2, rows)
    is_stormy = rng.random(rows) < 0.3 + 0.3 * x
    level = rng.normal(size=rows)
    y = {
        "rain": rng.exponential(size=rows) * is_stormy,
        "calls": rng.poisson(np.where(is_stormy, 3, 0.2)),
        "up": level,
        "down": level + 0.3 * rng.normal(size=rows),
    }
    return pd.DataFrame({"x": x}), pd.DataFrame(y)


@pytest.mark.parametrize("kind", [mdn, kmn])
def test_amounts_counts_and_continuous_targets_are_modelled_together(kind, rng, tmp_path):
    X, y = storms(rng, 1500)
    model = kind(n_centers=4 if kind is mdn else 60).fit(X, y)
    d = model.predict_distribution(pd.DataFrame({"x": [0, 1]}))
    assert [masses.tolist() for masses in d.point_masses] == [[0], [], [], []]
    assert d.resolution.tolist() == [0, 1, 0, 0]
    rain, calls, up, down = d.sample(2000).T
    assert rain.min() == calls.min() == 0
    assert_array_equal(calls, calls.round())
    assert_allclose((up - down).std(), 0.3, rtol=0.25)

    both = np.array([0.3, 0.6]) * stats.poisson.sf(0, 3)
    assert_allclose(d.sf([0, 0, -np.inf, -np.inf]), both, atol=0.05)
    assert_allclose(d.mass_probabilities(), [[0.7], [0.4]], atol=0.05)
    assert_allclose(d.conditional({"rain": 0}).marginal("calls").mean(), 0.2, atol=0.15)
    assert_allclose(d.conditional({"rain": 1}).marginal("calls").mean(), 3, atol=0.5)

    model.save(tmp_path / "model.mixden")
    loaded = mixden.load(tmp_path / "model.mixden").predict_distribution(X[:5])
    expected = model.predict_distribution(X[:5]).logpdf(y[:5])
    assert_array_equal(pickle.loads(pickle.dumps(loaded)).logpdf(y[:5]), expected)


@pytest.mark.parametrize("kind", [mdn, kmn])
def test_rounding_and_zeros_cost_no_correlation(kind, rng):
    y = 0.95 * rng.normal(size=(600, 1)) + 0.3 * rng.normal(size=(600, 10))
    y[:, :5] = (8 * y[:, :5]).round() / 8
    y[:, 5:] *= rng.random((600, 5)) > 0.1
    X = rng.normal(size=(600, 1))
    d = kind(n_centers=2 if kind is mdn else 10).fit(X, y).predict_distribution(X[:1])
    assert d.resolution.tolist() == [0.125] * 5 + [0] * 5
    assert [masses.tolist() for masses in d.point_masses] == [[]] * 5 + [[0]] * 5
    # Zeros in a tenth of the rows take √0.9 off a correlation.
    shrunk = np.sqrt([1] * 5 + [0.9] * 5)
    expected = 0.95**2 / (0.95**2 + 0.3**2) * np.outer(shrunk, shrunk)
    np.fill_diagonal(expected, 1)
    assert_allclose(d.cov()[0] / np.outer(d.std(), d.std()), expected, atol=0.09)


def test_lists_give_each_target_its_own_kind(rng):
    X, y = rng.normal(size=(200, 1)), rng.integers(1, 50, (200, 2)) / 50
    given = {"support": [(0, 1), (-np.inf, 3)], "point_masses": [[], [3]], "resolution": [0.02, 0]}
    d = mdn(**given).fit(X, y).predict_distribution(X[:1])
    assert_allclose(d.support, [[0, 1], [-np.inf, 3]])
    assert "point_masses=[[], [3.0]], resolution=[0.02, 0.0]" in repr(d)
    with pytest.raises(ValueError, match="`resolution`.*an entry for each target.*has 3"):
        mdn(resolution=[1, 0, 0]).fit(X, y)
    with pytest.raises(ValueError, match="`family = student_t` and `resolution`"):
        mdn(resolution=0.02, family="student_t").fit(X, y)
    assert not mdn(family="student_t").fit(X, y).predict_distribution(X).resolution.any()


def test_ties_leave_the_joint_pit_uniform_and_conformal_regions_whole(rng):
    X, y = storms(rng, 1000)
    y = y[["rain", "calls"]]
    model = mdn(n_centers=3).fit(X[:600], y[:600])
    d = model.predict_distribution(X[:400])
    assert metrics.pit_test(d, d.sample(1, rng=1)[0]).p_value > 0.01
    model = model.conformalize(X[600:800], y[600:800])
    found = metrics.evaluate(model, X[800:], y[800:], coverage=0.2)
    (joint,) = (it for it in found.coverage if it.conformal and it.target is None)
    # A dry row with no call is the likeliest by far, so a region of 20% holds them all.
    assert joint.observed.value >= (y[800:] == 0).all(axis=1).mean()


def test_a_search_leaves_out_the_family_that_takes_no_grid(rng):
    X, y = storms(rng, 120)
    model = mdn(effort="quick", n_training_epochs=2).fit_by_cv(X, y, cv=2)
    assert model.predict_distribution(X).resolution.tolist() == [0, 1, 0, 0]
