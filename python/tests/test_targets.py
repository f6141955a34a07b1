"""Bounds, point masses, counts, censoring and weights, as Python passes them."""

import numpy as np
import pandas as pd
import pytest
from conftest import mdn
from mixden import HorizonWarning, ZeroProbabilityWarning
from numpy.testing import assert_allclose, assert_array_equal


def test_zero_claims_get_their_own_probability(rng):
    X = rng.integers(0, 2, (1500, 1))
    y = rng.exponential(size=1500) * (rng.random(1500) > 0.2 + 0.5 * X[:, 0])
    model = mdn().fit(X, y)
    d = model.predict_distribution([[0], [1]])
    assert (d.point_masses.tolist(), d.support.tolist()) == ([0], [0, np.inf])
    assert_allclose(d.mass_probabilities(), [[0.2], [0.7]], atol=0.06)
    assert_allclose(d.cdf(0) - d.cdf_left(0), d.mass_probabilities()[:, 0])
    assert "point_masses=[0.0]" in repr(d)
    with pytest.raises(ValueError, match="latent"):
        _ = d.locs
    assert d.latent().locs.shape == (2, d.n_components)
    with pytest.warns(ZeroProbabilityWarning, match=r"positions \[1\]"):
        assert model.score([[0], [1]], [1, -1]) == -np.inf


def test_counts_have_whole_quantiles(either, rng):
    X = rng.normal(size=(400, 1))
    d = either().fit(X, rng.poisson(np.exp(X[:, 0] / 2))).predict_distribution(X[:5])
    assert (d.resolution, d.support.tolist()) == (1, [0, np.inf])
    assert (d.quantiles([0.1, 0.5, 0.9]) % 1 == 0).all()
    assert_allclose(d.pdf_grid(np.arange(200)).sum(axis=1) + d.sf(199), 1)
    assert d.sf(199).max() < 1e-5


@pytest.mark.parametrize(
    ("support", "bounds"),
    [("real", [-np.inf, np.inf]), ((-20, np.inf), [-20, np.inf]), ([None, 20], [-np.inf, 20])],
)
def test_a_stated_support(support, bounds, line):
    model = mdn(support=support, n_training_epochs=1).fit(*line)
    assert model.predict_distribution(line[0][:1]).quantiles([0, 1]).tolist() == [bounds]


@pytest.mark.parametrize(("side", "sign"), [("right_censored", 1), ("left_censored", -1)])
def test_censored_rows_are_fitted_and_scored_as_limits(side, sign, rng):
    X, truth, limits = rng.normal(size=(1000, 1)), rng.normal(size=1000), rng.normal(size=1000)
    y, flags = sign * np.minimum(truth, limits), truth > limits
    model = mdn(n_centers=1).fit(X, y, **{side: flags})
    d = model.predict_distribution(X)
    # Taken as exact, the recorded values have a median of ∓0.55.
    assert d.median().mean() == pytest.approx(0, abs=0.15)
    expected = np.where(flags, d.logsf(y) if sign > 0 else d.logcdf(y), d.logpdf(y))
    assert_allclose(d.log_likelihood(y, **{side: flags}), expected)
    assert model.score(X, y, **{side: flags}) == pytest.approx(expected.mean())


def test_results_past_the_horizon_are_flagged(rng):
    lives = rng.exponential(size=400)
    table = pd.DataFrame({"x": rng.normal(size=400), "days": lives.clip(max=1), "alive": lives > 1})
    model = mdn().fit(table, "days", right_censored="alive")
    assert model.score(table, "days") == model.score(table, "days", right_censored=lives > 1)
    d = model.predict_distribution(table[:50])
    assert d.horizon == 1
    assert d.restricted_mean().mean() == pytest.approx(1 - np.exp(-1), abs=0.08)
    assert not d.beyond_horizon(d.ppf(0.2)).any()
    with pytest.warns(HorizonWarning, match="ppf") as caught:
        assert d.beyond_horizon(d.ppf(0.99)).all()
    assert caught[0].filename == __file__
    for query in d.pdf, d.sf, d.pdf_grid, d.restricted_mean:
        query(1)
        with pytest.warns(HorizonWarning, match=f"^{query.__name__} .* follow-up, 1, "):
            query(1.01)
    d.expected_shortfall(0.1)
    with pytest.warns(HorizonWarning, match="expected_shortfall"):
        d.expected_shortfall(0.1, "upper")
    with pytest.warns(HorizonWarning, match="mean"):
        model.predict(table[:5])
    with pytest.warns(HorizonWarning, match="sample"):
        d.sample(rng=0)
    with pytest.raises(ValueError, match="censoring flags.*In `eval_set` it goes"):
        mdn().fit(table, "days", right_censored="alive", eval_set=(table[["x"]], table["days"]))


def test_weights_count_in_the_score_of_an_unweighted_fit(line, rng):
    X, y = line
    model, weights = mdn().fit(X, y), rng.uniform(size=len(y))
    expected = np.average(model.predict_distribution(X).logpdf(y), weights=weights)
    assert model.score(X, y, weights) == pytest.approx(expected, rel=1e-12)
    with pytest.raises(ValueError, match="row 1, column `sample_weight`"):
        model.score(X, y, -weights)


def test_a_weight_of_zero_leaves_the_row_out(line):
    X, y = line
    weighted = mdn().fit(X, y, np.arange(400) < 300)
    assert_array_equal(weighted.predict(X), mdn().fit(X[:300], y[:300]).predict(X))


def test_several_targets_keep_their_names_and_axes(either, rng):
    X = rng.normal(size=(300, 1))
    y = pd.DataFrame(rng.normal([0, 10, 20], 1, (300, 3)), columns=["a", "b", "c"])
    model = either().fit(X, y)
    d = model.predict_distribution(X[:3])
    assert_allclose(d.mean(), [[0, 10, 20]] * 3, atol=0.4)
    assert_allclose(d.marginal("c").mean(), d.mean()[:, 2])
    assert d.conditional({"b": 10}).target_names == ["a", "c"]
    assert_array_equal(d.logpdf(y[["c", "a", "b"]][:3]), d.logpdf(y[:3].to_numpy()))
    assert model.score(X, y[["c", "a", "b"]]) == model.score(X, y.to_numpy())
