"""Scripts written for cde run, and get right numbers in cde's shapes."""

import pickle

import numpy as np
import pytest
from mixden.cde import KernelMixtureNetwork, MixtureDensityNetwork
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.base import clone

QUICK = {"hidden_sizes": (8,), "n_training_epochs": 3, "random_seed": 1}
KINDS = [MixtureDensityNetwork, KernelMixtureNetwork]


def test_tail_risk_is_right(rng):
    X = rng.uniform(-1, 1, 1500)
    model = MixtureDensityNetwork("risk", 1, 1, 1, (8,), n_training_epochs=25, learning_rate=0.02)
    model.fit(X, rng.normal(X, 0.1))
    (var,), (shortfall,) = model.tail_risk_measures(np.zeros((1, 1)))
    # N(0, 0.1²) has these at 1%; each is 0.034 from the other.
    assert_allclose([var, shortfall], [-0.2326, -0.2665], atol=0.015)
    ys = np.linspace(-2, model.value_at_risk([[0]], 0.8)[0], 4001)
    below = integrate.simpson(ys * model.pdf([[0]], ys), x=ys) / 0.8
    assert_allclose(model.conditional_value_at_risk([[0]], 0.8), below, rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ndim_y", [1, 2])
def test_results_have_cdes_shapes(kind, ndim_y, rng):
    X, Y = rng.normal(size=(100, 3)), rng.poisson(2, (100, ndim_y))
    model = kind("name", 3, ndim_y, **QUICK).fit(X, Y, eval_set=(X, Y), verbose=False)
    assert model.model_.options_["guide"] == "none"
    X, Y = X[:5], Y[:5]
    flat = [model.pdf(X, Y + 0.5), model.log_pdf(X, Y), model.cdf(X, Y)]
    if ndim_y == 1:
        flat += [model.skewness(X), model.kurtosis(X), model.value_at_risk(x_cond=X, alpha=0.05)]
    assert {it.shape for it in flat} == {(5,)}
    assert (flat[0] > 0).all()
    wide = [model.mean_(X), model.std_(X, n_samples=10), *model.mean_std(X), model.sample(X)[1]]
    assert {it.shape for it in wide} == {(5, ndim_y)}
    assert model.covariance(X).shape == (5, ndim_y, ndim_y)
    assert (model.x_mean.shape, model.y_std.shape) == ((3,), (ndim_y,))
    assert model.score(X, Y) == pytest.approx(model.log_pdf(X, Y).mean())
    assert (model.sample(X)[1] != model.sample(X)[1]).all()


def test_cdes_spellings_of_options(line):
    class ReLU:
        pass

    options = {"hidden_nonlinearity": ReLU, "init_scales": "default", **QUICK}
    model = KernelMixtureNetwork(adaptive_noise_fn=lambda rows, dims: 2000 * dims / rows, **options)
    model = clone(model).fit(*line)
    found = model.model_.options_
    assert_allclose([*model.x_std, *model.y_std], 10, rtol=0.12)
    assert (found["hidden_nonlinearity"], found["random_state"]) == ("relu", 1)
    assert model.get_configuration()["estimator"] == "KernelMixtureNetwork"


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_shows_the_values_that_it_used(kind, line):
    model = kind(n_training_epochs=2)
    assert (model.n_centers, model.data_statistics) == (None, {})
    used = model.fit(*line).model_.options_
    assert (model.n_centers, model.hidden_sizes) == (used["n_centers"], (*used["hidden_sizes"],))
    assert model.get_configuration()["n_centers"] == used["n_centers"] > 0
    assert_allclose(model.data_statistics["X_mean"], line[0].mean(axis=0))
    assert_allclose(model.data_statistics["Y_std"], line[1].std())
    assert clone(model).n_centers is None


@pytest.mark.parametrize("kind", KINDS)
def test_noise_is_in_each_columns_own_units(kind, rng):
    X, Y = rng.normal(size=1500), rng.normal(0, [0.001, 0.2], (1500, 2))
    model = kind(y_noise_std=0.1, hidden_sizes=(8,), n_training_epochs=40).fit(X, Y)
    assert_allclose(model.std_(X).mean(axis=0), np.hypot([0.001, 0.2], 0.1), rtol=0.08)


def test_noise_hides_no_training_row_in_a_validation_set(line):
    model = MixtureDensityNetwork(x_noise_std=0.01, **QUICK).fit(*line, eval_set=line)
    assert f"{len(line[1])} of its rows are trained on" in model.model_.summary()


def test_a_search_judges_noise_on_clean_rows(line):
    model, grid = MixtureDensityNetwork(**QUICK), {"y_noise_std": [20.0, 0.01, 50.0]}
    assert model.fit_by_cv(*line, 2, grid, verbose=False) == {"y_noise_std": 0.01}


def test_searches(line):
    model = MixtureDensityNetwork(**QUICK)
    grid = {"learning_rate": [1e-9, 0.05], "random_seed": [2]}
    best = model.fit_by_cv(*line, n_folds=2, param_grid=grid, verbose=False)
    assert best == {"learning_rate": 0.05, "random_seed": 2}
    assert model.get_params()["learning_rate"] == 0.05
    score = model.set_params(n_training_epochs=40).eval_by_cv(*line, n_splits=4, verbose=False)
    # Ignoring x would lose 1.42, and a spread that is half as wide again 0.13.
    assert score == pytest.approx(
        stats.norm.logpdf(line[1], 2 * line[0][:, 0], 0.5).mean(), abs=0.08
    )


@pytest.mark.parametrize("kind", KINDS)
def test_state_is_saved_and_reset(kind, line, tmp_path):
    model, other = kind(**QUICK).fit(*line), kind()
    model.save_state(tmp_path / "new" / "state")
    other.load_state(tmp_path / "new" / "state")
    for copy in (other, pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.pdf(*line), model.pdf(*line))
    model.reset_fit()
    assert not model.fitted


def test_plots(line):
    model = MixtureDensityNetwork(**QUICK).fit(line[0][:, 0], line[1], False)
    for mode in ("pdf", "cdf"):
        figure = model.plot2d([0, 1], mode=mode, show=False)
        ys, heights = figure.axes[0].lines[0].get_data()
        assert_allclose(heights, getattr(model, mode)(0 * ys, ys))
    assert model.plot3d(resolution=8, numpyfig=True).shape[2] == 3
