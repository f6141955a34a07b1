"""Validation sets, warm starts, progress, searches and saving."""

import sys

import mixden
import numpy as np
import pandas as pd
import pytest
from conftest import mdn
from mixden import MixtureDensityNetwork, metrics
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

GRID = {"learning_rate": [1e-9, 0.02], "hidden_sizes": [(8,), (8, 8)]}


@pytest.mark.parametrize("effort", ["quick", None])
@pytest.mark.parametrize("roles", [{}, {"time_column": "t"}, {"groups": np.arange(200) // 5}])
def test_a_validation_set_of_ones_own(either, mixed, rng, effort, roles):
    X, y, weights = mixed[0].assign(t=np.arange(300)), mixed[1], rng.uniform(size=300)
    new = X[200:], y[200:].to_numpy(), weights[200:]
    model = either(effort=effort, time_column=roles.get("time_column"))
    eval_set = (*new[:2], {"sample_weight": new[2]})
    rows = X[:200], y[:200], weights[:200]
    model.fit(*rows, groups=roles.get("groups"), eval_set=eval_set)
    validation = model.summary_["validation"]
    assert validation["rows"] == 100
    # The summary allows for what these rows chose, so it is the worse of the two.
    assert 0 < validation["nll"] + model.score(*new) < 2 * validation["standard_error"]
    # Rows that choose no checkpoint are scored by the model itself.
    model.set_params(early_stopping=False).fit(*rows, groups=roles.get("groups"), eval_set=eval_set)
    nll = model.summary_["validation"]["nll"]
    assert -nll == pytest.approx(model.score(*new), 1e-4)
    assert model.learning_curves_[0]["validation"][-1] == pytest.approx(nll, 1e-4)


@pytest.mark.parametrize("repeated", [300, 60])
def test_training_rows_are_no_validation_set(rng, repeated):
    X = rng.normal(size=(2_000, 6))
    y = X[:, 0] + rng.normal(size=2_000)
    given = slice(300 - repeated, 600 - repeated)
    model = MixtureDensityNetwork(effort="quick", random_state=0)
    model.fit(X[:300], y[:300], eval_set=(X[given], y[given]))
    assert f"wasn't used, since {repeated} of its rows" in model.summary()
    assert -model.score(X[600:], y[600:]) == pytest.approx(stats.norm.entropy(), abs=0.15)


def test_validation_rows_may_repeat_training_rows_by_chance(rng):
    X = rng.integers(4, size=(900, 3))
    y = rng.poisson(1 + X[:, 0])
    low = X[600:, 0] == 0
    cells, cases = np.unique(np.c_[X, y][:600], axis=0, return_counts=True)
    for rows in [(X[:600], y[:600]), (cells[:, :3], cells[:, 3], cases)]:
        model = mdn().fit(*rows, eval_set=(X[600:][low], y[600:][low]))
        assert model.summary_["validation"]["rows"] == low.sum()


def test_copies_of_a_row_with_a_count_are_not_learnt_by_heart(rng):
    X = rng.normal(size=(2_000, 6))
    rate = 5 * np.exp(0.5 * X[:, 0])
    y, drawn = rng.poisson(rate), rng.integers(300, size=900)
    model = MixtureDensityNetwork(effort="quick", random_state=0).fit(X[drawn], y[drawn])
    due = stats.poisson(rate).logpmf(y)[300:].mean()
    assert model.score(X[300:], y[300:]) == pytest.approx(due, abs=0.2)


def test_a_kmn_follows_a_long_tail(rng):
    truth = stats.t(3)
    few, many = (truth.ppf((np.arange(rows) + 0.5) / rows) for rows in (500, 5000))
    X = rng.uniform(-2, 2, (5000, 1))
    quick = {"n_members": 1, "hidden_sizes": [8], "n_training_epochs": 40, "early_stopping": False}
    model = mixden.KernelMixtureNetwork(**quick).fit(X[:500], few)
    assert model.score(X, many) == pytest.approx(truth.logpdf(many).mean(), abs=0.05)
    shortfall = model.predict_distribution(X[:50]).expected_shortfall(0.01).mean()
    assert shortfall == pytest.approx(many[:50].mean(), rel=0.15)


def test_a_warm_start_goes_on_and_a_second_fit_starts_afresh(either, line):
    X, y = line
    model = either(n_training_epochs=40).fit(X, y)
    before = model.score(X, y)
    lowest = model.learning_curves_[0]["validation"].min()
    model.set_params(warm_start=True, n_training_epochs=1, learning_rate=1e-6)
    # With no rows held out, the spread and the tails aren't settled again.
    assert model.set_params(early_stopping=False).fit(X, y).score(X, y) == pytest.approx(
        before, abs=0.001
    )
    (curve,) = model.set_params(early_stopping=None).fit(X, y).learning_curves_
    assert curve["validation"].min() == pytest.approx(lowest, abs=0.001)
    with pytest.raises(ValueError, match="hidden_sizes"):
        model.set_params(hidden_sizes=[3]).fit(X, y)
    assert model.set_params(warm_start=False).fit(X, y).score(X, y) < before - 0.5


def test_nothing_is_left_of_an_earlier_fit(mixed, line):
    model = mdn().fit_by_cv(*mixed, {}, cv=2).fit(*line)
    assert vars(model).keys() == vars(mdn().fit(*line)).keys()
    assert_array_equal(model.predict(line[0]), mdn().fit(*line).predict(line[0]))


@pytest.mark.parametrize("in_notebook", [False, True])
def test_progress_is_shown_only_when_asked(in_notebook, line, capsys, monkeypatch):
    if in_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    mdn().fit(*line)
    assert capsys.readouterr() == ("", "")
    model = mdn(verbose=True).fit(*line)
    shown = capsys.readouterr().err
    assert "100%" in shown and shown.endswith(model.summary())
    assert ("\r" in shown) == in_notebook


@pytest.mark.parametrize(
    "cv", [2, TimeSeriesSplit(2), GroupKFold(2), [([*range(300)], [300, 399])]]
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_search_refits_the_best_candidate(cv, line):
    X, y = line
    groups = np.arange(400) // 10
    model = mdn().fit_by_cv(X, y, GRID, cv=cv, groups=groups)
    results = pd.DataFrame(model.cv_results_)
    assert model.best_params_["learning_rate"] == 0.02
    assert results["param_hidden_sizes"].tolist() == [(8,), (8, 8)] * 2
    assert results["rank_test_score"][model.best_index_] == 1
    assert model.best_score_ == results["mean_test_score"].max()
    refitted = mdn(**model.best_params_).fit(X, y, groups=groups)
    assert_array_equal(model.predict(X), refitted.predict(X))


def test_a_time_column_makes_validation_look_forward(rng):
    times = rng.permutation(400)
    X = pd.DataFrame({"x": rng.normal(size=400), "day": times})
    y = rng.normal(size=400) + 50 * (times >= 380)
    forward = mdn(time_column="day").fit(X, y)
    assert forward.predict(X[["x"]]).mean() == pytest.approx(y.mean(), abs=1)
    ahead, anywhere = (it.summary_["validation"]["nll"] for it in (forward, mdn().fit(X[["x"]], y)))
    assert ahead > anywhere + 10


def test_a_loaded_model_is_the_same_estimator(either, mixed, tmp_path):
    model = either().fit(*mixed)
    model.save(tmp_path / "model")
    loaded = mixden.load(tmp_path / "model")
    assert (type(loaded), loaded.summary()) == (type(model), model.summary())
    assert loaded.score(*mixed) == model.score(*mixed)
    assert loaded.fit(*mixed).score(*mixed) == model.score(*mixed)


def test_file_errors_are_pythons_own(line, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        mixden.load(tmp_path / "absent")
    with pytest.raises(OSError, match="absent"):
        mdn().fit(*line).save(tmp_path / "absent" / "model")
    with pytest.raises(ValueError, match="not a usable model file"):
        mixden.load(__file__)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"n_centers": 0}, ValueError),
        ({"n_centers": 2.5}, ValueError),
        ({"hidden_sizes": 8}, ValueError),
        ({"learning_rate": np.nan}, ValueError),
        ({"family": "cauchy"}, ValueError),
        ({"family": np.mean}, TypeError),
        ({"support": (np.inf, 0)}, ValueError),
        ({"time_column": 9}, ValueError),
        ({"categorical": [0.5]}, TypeError),
    ],
)
def test_a_bad_option_is_refused_by_name(options, error, line):
    with pytest.raises(error, match=next(iter(options))):
        mdn(**options).fit(*line)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"param_grid": {"n_centres": [1]}}, "unknown option `n_centres`"),
        ({"param_grid": {"n_centers": 3}}, "list of values"),
        ({"cv": 1}, "folds"),
        ({"cv": [([0], [400])]}, "cv must give positions"),
        ({"time_budget": -1}, "time_budget"),
    ],
)
def test_a_bad_search_is_refused(arguments, message, line):
    with pytest.raises(ValueError, match=message):
        mdn().fit_by_cv(*line, **arguments)


def test_a_change_in_the_latest_rows_is_learnt_but_not_scored_as_foreseen(rng):
    t, x = np.arange(2000), rng.normal(size=2000)
    X = pd.DataFrame({"t": t, "x": x, "new": t >= 1820})
    y = x + 3 * X.new + rng.normal(size=2000)
    model = MixtureDensityNetwork(time_column="t", n_members=2).fit(X, y)
    rows = pd.DataFrame({"x": [-1.0, 1.0, 0.0], "new": [False, False, True]})
    assert model.predict(rows) == pytest.approx([-1, 1, 3], abs=0.35)
    # The true distribution scores 1.42, and one that misses the change 5.5.
    assert model.summary_["validation"]["nll"] > 3


def test_an_oversampled_tail_has_the_chance_that_its_weights_give(rng):
    y = np.r_[rng.normal(size=1500), rng.normal(-8, 3, size=1500)]
    X, weights = rng.normal(size=(3000, 2)), np.repeat([0.999, 0.001], 1500)
    chances = MixtureDensityNetwork().fit(X, y, weights).predict_distribution(X).cdf(-5)
    assert chances.mean() == pytest.approx(0.001 * 0.8413, rel=0.25)


@pytest.mark.parametrize(
    ("times", "groups", "looks_forward"),
    [
        (np.arange(400) >= 380, None, True),
        (np.arange(400) >= 20, None, False),
        (np.arange(400) // 2, np.arange(400) % 2, False),
        (np.arange(400), np.arange(400) // 10 * (np.arange(400) >= 360), False),
    ],
)
def test_few_times_or_groups_leave_each_member_enough_rows(rng, times, groups, looks_forward):
    x = rng.uniform(-2, 2, 400)
    table = pd.DataFrame({"t": 1 * times, "x": x, "y": np.sin(3 * x) + 0.1 * rng.normal(size=400)})
    model = MixtureDensityNetwork(time_column="t").fit(table, "y", groups=groups)
    assert model.predict_distribution(table).std().mean() < 0.16
    assert model.options_["early_stopping"]
    assert ("look forward" not in model.summary()) == looks_forward


@pytest.mark.parametrize(
    ("old", "new"), [(["a"], "b"), ([1], 2), ([np.nan], 2.0), ([1.0, np.nan], 2.0)]
)
def test_a_warm_start_notices_new_values_in_a_column_that_had_one(old, new, rng, tmp_path):
    shops = old * (300 // len(old)) + [new] * 400
    y = rng.normal(np.repeat([10, 20], [300, 400]))
    table = pd.DataFrame({"shop": shops, "x": rng.random(700), "y": y})
    first = MixtureDensityNetwork(effort="quick", n_members=1).fit(table[:300], "y")
    first.save(tmp_path / "model")
    model = mixden.load(tmp_path / "model").set_params(warm_start=True)
    with pytest.raises(ValueError, match=r"column `shop`: has values .* such as `[b2]`"):
        model.fit(table[300:], "y")
    model.fit(table[:200], "y")
    if len(old) == 1:
        model.fit(table[:200].drop(columns="shop"), "y")
    assert model.fit(table, "y").predict(table[298:302]) == pytest.approx([10, 10, 20, 20], abs=0.6)


def test_a_warm_start_leaks_no_late_rows_into_the_forward_score(rng):
    x, t = rng.normal(size=600), np.arange(600)
    table = pd.DataFrame({"t": t, "x": x, "y": x + 0.2 * rng.normal(size=600) + 3 * (t >= 540)})
    model = MixtureDensityNetwork(time_column="t", warm_start=True, n_members=2)
    first, second = (model.fit(table, "y").summary_["validation"]["nll"] for _ in range(2))
    assert first > 3 and second == pytest.approx(first, rel=0.2)


def shops(rng, count, each):
    """Targets that differ only by shop, and an input that is noise."""
    shop = np.arange(count * each) // each
    y = rng.normal(size=count)[shop] + 0.1 * rng.normal(size=len(shop))
    return pd.DataFrame({"shop": shop, "x": rng.normal(size=len(shop)), "y": y})


def test_the_baseline_does_not_learn_groups_by_heart(rng):
    fits = [mdn().fit(shops(rng, 30, 40), "y", groups="shop") for _ in range(4)]
    # Eight components would trail the true 1.42 by about 0.5.
    assert np.mean([fit.summary_["validation"]["baseline_nll"] for fit in fits]) < 1.65


def test_no_candidate_drops_out_on_grouped_rows(rng):
    grid, table = {"learning_rate": [1e-7, 0.02]}, shops(rng, 30, 10)
    table["y"] += 3 * table.x
    plain = mdn().fit_by_cv(table.drop(columns="shop"), "y", grid, cv=3).cv_results_
    grouped = mdn().fit_by_cv(table, "y", grid, cv=3, groups="shop").cv_results_
    assert np.isnan(plain["split2_test_score"][0]) and grouped["split2_test_score"][0] < 0
    first = plain["split0_test_score"]
    assert plain["behind_best"] == pytest.approx([first[1] - first[0], 0])


def test_a_forward_score_needs_most_of_the_rows(rng):
    table = shops(rng, 1, 600).assign(t=range(600), shop=rng.choice(3, 600, p=[0.96, 0.02, 0.02]))
    for seed in range(4):
        model = mdn(time_column="t", random_state=seed).fit(table, "y", groups="shop")
        assert "look forward" in model.summary()


@pytest.mark.parametrize("role", ["time", "group"])
def test_the_baseline_keeps_a_second_regime(role):
    rng, t = np.random.default_rng(11), np.arange(2000)
    x, y = rng.normal(size=2000), rng.normal(size=2000) + 10 * (t >= 1800)
    table = pd.DataFrame({"t": t if role == "time" else t // 100, "x": x, "y": y})
    model = mdn(time_column="t" if role == "time" else None)
    model.fit(table, "y", groups="t" if role == "group" else None)
    # A normal's 1.419, and 0.325 for which regime it is.
    baseline = metrics.evaluate(model, table, "y").scores["nll"].baseline
    assert baseline.value == pytest.approx(1.744, abs=0.08)
