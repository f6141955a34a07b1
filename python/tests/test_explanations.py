"""Shapley values, monotone inputs and `return_std`."""

import mixden
import numpy as np
import pandas as pd
import pytest
from conftest import mdn
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def totals(found):
    return found.base + found.values.sum(axis=1)


def test_every_column_is_one_input_and_the_values_add_up(either, mixed):
    X, model = mixed[0], either().fit(*mixed)
    found = model.explain(X[:20])
    assert found.names == list(X.columns)
    assert found.base == pytest.approx(model.predict(X[:20]).mean())
    assert_allclose(totals(found), model.predict(X[:20]), atol=1e-12)
    assert set(np.argsort(abs(found.values).mean(axis=0))[-2:]) == {0, 2}
    spread = model.explain(X[:1], X[:10], "std")
    assert_allclose(totals(spread), model.predict(X[:1], return_std=True)[1])


def test_one_row_alone_is_compared_with_a_typical_one(line):
    X, y = line[0][:399], line[1][:399]
    model, typical = mdn().fit(X, y), np.median(X, axis=0)
    rows = [typical, [1.0, typical[1]]]
    found, (before, after) = (
        model.explain(rows[1:], statistic=0.5),
        model.predict_quantiles(rows, 0.5)[:, 0],
    )
    assert_allclose([found.base, *found.values[0]], [before, after - before, 0])


def test_an_exposure_gets_a_value(rng):
    X = pd.DataFrame({"x": rng.normal(size=300), "years": rng.uniform(0.2, 1, 300)})
    model = mdn().fit(X, rng.poisson(X["years"] * np.exp(X["x"])), exposure="years")
    found = model.explain(X[:2], X[:10])
    assert found.names == ["x", "years"]
    assert_allclose(totals(found), model.predict(X[:2]))
    found = model.explain(X[["x"]][:2], X[["x"]][:10], exposure=2)
    assert_allclose(totals(found), model.predict(X[:2], exposure=2))
    assert not found.values[:, 1].any()


def test_a_pipelines_background_keeps_the_exposures_that_a_step_drops(rng):
    X = pd.DataFrame({"x": rng.normal(size=80), "years": rng.uniform(1, 9, 80)})
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), ["x"])), mdn())
    pipeline.fit(X, rng.poisson(X.years), mixturedensitynetwork__exposure=X.years)
    found = mixden.explain(pipeline, X[:2], X, exposure="years")
    assert found.base == pytest.approx(pipeline.predict(X, exposure=X.years).mean())


def test_a_pipeline_and_one_of_several_targets(line):
    X, y = pd.DataFrame(line[0], columns=["a", "b"]), np.column_stack([line[0][:, 1], line[1]])
    pipeline = make_pipeline(StandardScaler(), mdn()).fit(X, y)
    found = mixden.explain(pipeline, X[:2], X[:10], target=1)
    assert found.names == ["a", "b"]
    assert_allclose(totals(found), pipeline.predict(X[:2])[:, 1])
    assert pipeline.predict(X[:3], return_std=True)[1].shape == (3, 2)
    with pytest.raises(ValueError, match="must name one of `y0`, `y1`"):
        mixden.explain(pipeline, X[:2])


def test_a_censored_models_mean_warns(line):
    X, y = line
    model = mdn().fit(X, y.clip(max=1), right_censored=y > 1)
    with pytest.warns(mixden.HorizonWarning):
        model.explain(X[:1])
    found = model.explain(X[:1], statistic="restricted_mean")
    assert_allclose(totals(found), model.predict_distribution(X[:1]).restricted_mean())


def test_a_monotone_input_moves_a_counts_extra_zeros(rng):
    x = rng.normal(size=(1_500, 1))
    y = (rng.random(1_500) < expit(1.5 * x[:, 0])) * rng.poisson(6, 1_500)
    model = mixden.MixtureDensityNetwork(monotone={0: 1}, effort="quick", random_state=0).fit(x, y)
    assert_allclose(model.predict([[-1], [1]]), 6 * expit([-1.5, 1.5]), atol=0.5)


def test_monotone_inputs_by_position_survive_saving(line, tmp_path):
    mdn(monotone={0: 1, 1: -1}).fit(*line).save(tmp_path / "model")
    model = mixden.load(tmp_path / "model")
    assert model.monotone == {"x0": 1, "x1": -1}
    steps = np.linspace(-8, 8, 50)
    rises = np.diff(model.predict_quantiles(np.column_stack([steps, -steps]), [0.01, 0.99]), axis=0)
    assert rises.min() > -1e-9 and rises.sum(axis=0).min() > 15
