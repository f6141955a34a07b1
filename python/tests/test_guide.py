"""Fits at the default effort, which stand on a guide, and the tails that a fit settles."""

import pickle

import matplotlib.pyplot as plt
import mixden
import numpy as np
import pandas as pd
import pytest
from conftest import command, mdn
from numpy.testing import assert_array_equal


def test_a_guided_model_survives_a_pickle_a_file_and_a_report(either, mixed, tmp_path):
    X, y = mixed
    model = either(effort=None, n_members=2).fit(X, y)
    assert (model.options_["effort"], model.options_["guide"]) == ("normal", "kernel")
    model.save(tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), mixden.load(tmp_path / "model")):
        assert_array_equal(*(it.predict_quantiles(X, [1e-4, 0.5]) for it in (copy, model)))
        assert copy.summary() == model.summary()
        assert copy.summary_ == model.summary_
    assert "shares of the networks" in command("inspect", tmp_path / "model")
    assert "shares of the networks" in model.report(X, y).html


@pytest.fixture(scope="module")
def claims():
    """Pareto(1.5) claims, whose tail has the shape 2/3 and no variance, and their model."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 1, 4000)})
    y = pd.Series(np.exp(X.x) * rng.pareto(1.5, 4000), name="claim")
    return mdn(effort=None, n_members=2).fit(X, y), X[:300], y[:300]


def test_the_summary_gives_the_tails_that_predictions_have(claims):
    model, X, _ = claims
    tails, predicted = model.summary_["tails"], model.predict_distribution(X)
    assert tails["lower"] is None and predicted.tails["lower"] is None
    upper = tails["upper"]
    assert (upper["probability"], upper["scale"], upper["shape"]) == predicted.tails["upper"]
    assert upper["shape"] == pytest.approx(2 / 3, abs=0.15)
    assert upper["rows"] == pytest.approx(4000 * upper["probability"], rel=0.25)
    # The standard error of a generalised Pareto shape is (1 + shape) / √rows.
    assert upper["shape_error"] == pytest.approx(5 / 3 / np.sqrt(upper["rows"]), rel=0.4)


def test_an_infinite_variance_is_given_as_such_and_spoils_nothing_else(claims, tmp_path):
    model, X, y = claims
    predicted = model.predict_distribution(X)
    assert np.isposinf(predicted.std()).all() and np.isfinite(predicted.mean()).all()
    assert model.member_spread(X).min() > 0 and model.member_spread(X).max() < 1
    page = model.report(X, y).html
    assert "the variance is infinite" in page and "NaN" not in page

    # The median is about 1, and the 99.9% quantile about 160.
    assert 3 < mixden.plot.densities(predicted[:3]).get_xlim()[1] < 300
    assert 3 < mixden.plot.fan_chart(model, X, "x").get_ylim()[1] < 300
    assert 3 < mixden.plot.heat_map(model, X, "x", points=20).get_ylim()[1] < 300
    plt.close("all")

    model.save(tmp_path / "model")
    X[:1].to_csv(tmp_path / "new.csv", index=False)
    printed = command("predict", tmp_path / "model", tmp_path / "new.csv", "--stats", "std")
    assert float(printed.split()[-1].split(",")[-1]) == np.inf


def test_a_line_in_a_positive_target_goes_on_straight(rng):
    x = rng.gamma(2, size=(600, 1))
    model = mixden.MixtureDensityNetwork(random_state=0).fit(
        x, 100 * x[:, 0] * rng.normal(1, 0.02, 600)
    )
    far = 1.5 * x.max()
    assert model.predict_distribution([[far]]).median() == pytest.approx(100 * far, rel=0.1)
