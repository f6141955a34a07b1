"""Dependence among many targets, and what is done with a joint prediction."""

import io
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import mdn
from mixden import Distribution, KernelMixtureNetwork, MixtureDensityNetwork, metrics
from numpy.testing import assert_allclose
from scipy import stats

QUICK = {"effort": "quick", "n_members": 1, "hidden_sizes": [16], "n_training_epochs": 25}
NAMES = list("abcdefghij")
CORRELATION = 0.5 + np.kron(np.eye(5), [[0.5, 0.4], [0.4, 0.5]])
PORTFOLIOS = np.array([[0.1] * 10, [1, -1] + [0] * 8, [1] * 4 + [-1] * 6])
UNITS = np.sqrt(((PORTFOLIOS @ CORRELATION) * PORTFOLIOS).sum(axis=1))


def assets(rows, seed=0, slope=0.4):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=rows)})
    noise = rng.multivariate_normal(np.zeros(10), CORRELATION, rows)
    return X, pd.DataFrame(np.exp(slope * X.to_numpy()) * noise, columns=NAMES)


@pytest.fixture(scope="module")
def wide():
    return MixtureDensityNetwork(**QUICK).fit(*assets(2500))


@pytest.fixture(scope="module")
def kernels():
    return KernelMixtureNetwork(**QUICK, n_centers=4).fit(*assets(2500))


@pytest.mark.parametrize("model", ["wide", "kernels"])
def test_ten_assets_give_true_portfolio_risks(model, request):
    X = assets(200, seed=1)[0]
    predicted = request.getfixturevalue(model).predict_distribution(X)
    for weights, unit in zip(PORTFOLIOS, UNITS, strict=True):
        truth = stats.norm.ppf(0.01) * unit * np.exp(0.4 * X["x"])
        assert abs(np.median(predicted.linear(weights).value_at_risk(0.01) / truth) - 1) < 0.12


def test_few_rows_keep_a_shared_correlation():
    X, y = assets(60, slope=0)
    covariance = MixtureDensityNetwork(**QUICK).fit(X, y).predict_distribution(X[:1]).cov()[0]
    spreads = np.sqrt(np.diag(covariance))
    assert np.abs(covariance / np.outer(spreads, spreads) - CORRELATION).mean() < 0.12


def test_a_common_factor_outlasts_shrinkage_among_many_targets():
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(200, 1)), rng.normal(size=(200, 1)) + rng.normal(size=(200, 80))
    model = MixtureDensityNetwork(**QUICK | {"n_training_epochs": 5}, n_centers=1).fit(X, y)
    assert_allclose(
        model.predict_distribution(X[:1]).linear(np.full(80, 1 / 80)).std(), 1, atol=0.2
    )


def test_the_errors_correlation_is_found_behind_opposed_means():
    X, noise = assets(1500, slope=0)
    y = noise + 5 * X.to_numpy() * np.resize([1, -1], 10)
    predicted = MixtureDensityNetwork(**QUICK).fit(X, y).predict_distribution(X[:50])
    assert_allclose(np.median(predicted.cov(), axis=0), CORRELATION, atol=0.15)


@pytest.mark.parametrize("other", [lambda x, y: 1.8 * y + 32, lambda x, y: np.sin(x[:, 1])])
def test_an_exactly_known_direction_narrows_no_other(other, rng):
    x = rng.normal(size=(1_000, 2))
    y = x[:, 0] + rng.normal(size=1_000)
    model = MixtureDensityNetwork(random_state=0).fit(x, np.c_[y, other(x, y)])
    assert np.median(model.predict_distribution(x).std()[:, 0]) == pytest.approx(1, abs=0.08)


def test_labelled_values_are_never_read_by_position(rng):
    y = pd.DataFrame(rng.normal([0, 5, -3], size=(100, 3)), columns=[*"abc"])
    d = mdn().fit(np.ones((100, 1)), y).predict_distribution([[1]])
    turned = y.iloc[:1, ::-1]
    for outcome in (turned, turned.iloc[0], turned.rename(columns=str.upper)):
        assert_allclose(d.logpdf(outcome), d.logpdf(y.iloc[0].tolist()))
    for labels in ([2020, 2021, "c"], [0, 1, 2]):
        table = y.set_axis(labels, axis=1)
        own = mdn().fit(np.ones((100, 1)), table).predict_distribution([[1]])
        assert_allclose(own.logpdf(table.iloc[:, ::-1]), own.logpdf(y.to_numpy()))
    assert_allclose(d.linear(pd.Series({"C": 1, "B": 0, "A": 0})).mean(), d.mean()[:, 2])
    with pytest.raises(ValueError, match="weights has `c`, `b`, `cash`, but the targets are `a`"):
        d.linear(turned.rename(columns={"a": "cash"}))


def test_targets_keep_their_names_beside_lags_of_the_same_names(rng):
    y = pd.DataFrame(rng.normal([0, 5], size=(100, 2)), columns=["u", "v"])
    X = y.shift()
    model = mdn().fit(X, y)
    d = model.predict_distribution(X)
    due = d.logpdf(y.to_numpy()).mean()
    assert_allclose([model.score(X, y[["v", "u"]]), d.logpdf(y[["v", "u"]]).mean()], due)
    assert_allclose(d.linear({"v": 1}).mean(), d.mean()[:, 1])


def test_a_wide_prediction_stays_small_and_keeps_its_meaning(wide):
    X, y = assets(100, seed=2)
    predicted = pickle.loads(pickle.dumps(wide)).predict_distribution(X)
    assert len(saved := pickle.dumps(predicted)) < 0.4 * predicted.scales.nbytes
    written_out = Distribution.normal(predicted.weights, predicted.locs, predicted.scales)
    for other in (predicted, pickle.loads(saved), written_out):
        assert_allclose(other.logpdf(y), wide.predict_distribution(X).logpdf(y))


def test_weights_by_name_by_position_and_for_each_row(wide):
    predicted = wide.predict_distribution(assets(3)[0])
    expected = np.einsum("i,rij,j->r", PORTFOLIOS[1], predicted.cov(), PORTFOLIOS[1])
    table = pd.DataFrame([PORTFOLIOS[1]] * 3, columns=NAMES)[NAMES[::-1]]
    for weights in ({"b": -1, 0: 1}, pd.Series({"b": -1, "a": 1}), table):
        assert_allclose(predicted.linear(weights).var(), expected)
    assert_allclose(
        predicted.linear({"a": [1, 2, 0], "b": [-1, -2, 0]}).var(), expected * [1, 4, 0]
    )
    with pytest.raises(ValueError, match="10 targets"):
        predicted.linear([1, 2])


def test_joint_peaks_come_highest_first():
    (found,) = Distribution.normal([[0.3, 0.7]], [[[0, 9], [20, -5]]], 1).modes()
    assert_allclose(found.values, [[20, -5], [0, 9]], atol=1e-9)
    assert_allclose(found.densities, np.array([0.7, 0.3]) / (2 * np.pi))


def test_the_command_and_python_agree_on_a_portfolio(wide, tmp_path):
    X, y = assets(300, seed=3)
    X["held"] = np.linspace(1, 2, len(X))
    wide.save(tmp_path / "m")
    X.join(y).to_csv(tmp_path / "t.csv", index=False)

    def run(command, *flags):
        words = [sys.executable, "-m", "mixden", command, "m", "t.csv", *flags]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    summed = wide.predict_distribution(X[["x"]]).linear({"a": X["held"], "b": -1})
    outcomes, flags = X["held"] * y["a"] - y["b"], ["--linear", "a=held,b=-1", "--var", "0.05"]
    risks = pd.read_csv(io.StringIO(run("predict", *flags).stdout))["var0.05"]
    assert_allclose(risks, summed.value_at_risk(0.05), rtol=1e-5)
    score = json.loads(run("score", *flags, "--json").stdout)
    assert score["nll"] == pytest.approx(-summed.logpdf(outcomes).mean())
    found = metrics.evaluate(wide, X, y, linear={"a": "held", "b": -1}, var=0.05)
    assert score["backtests"][0]["breaches"] == found.backtests[0].breaches == sum(outcomes < risks)
    assert "`z`, which isn't among" in run("predict", "--linear", "z=1").stderr


def test_the_report_finds_a_correlation_that_has_gone(wide, tmp_path):
    X, y = assets(150, seed=4)
    y["b"] *= np.random.default_rng(0).choice([-1, 1], len(y))
    wide.report(X, y, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    predicted, observed = re.search(r"a and b</td><td>(.*?)</td><td>(.*?)</td>", page).groups()
    assert abs(float(predicted) - 0.9) < 0.04 and abs(float(observed)) < 0.3
    assert page.split("Each target, with")[1].split("</table>")[0].count("<tr>") == 11
