"""Weights and censoring flags reach every score, through scikit-learn's wrappers too."""

import dask
import dask.dataframe as dd
import mixden.dask
import numpy as np
import pandas as pd
import pytest
import sklearn
from conftest import mdn
from mixden import metrics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

HALVES = [(np.arange(200), np.arange(200, 400))]


@pytest.fixture
def lives(rng):
    x = rng.normal(size=400)
    life = np.exp(x + rng.normal(0, 0.5, 400))
    return pd.DataFrame({"x": x, "days": np.minimum(life, 1.5), "alive": life > 1.5})


@pytest.mark.parametrize("role", ["right_censored", "left_censored", "event"])
def test_nothing_judges_a_censored_model_without_its_flags(role, lives):
    X, y, flags = lives[["x"]], lives.days, ~lives.alive if role == "event" else lives.alive
    model = mdn().fit(X, y, **{role: flags})
    judges = [model.score, model.conformalize, model.report]
    judges.append(lambda *rows, **roles: metrics.Scorer()(model, *rows, **roles))
    for judge in (metrics.evaluate, metrics.permutation_importance):
        judges.append(lambda *rows, judge=judge, **roles: judge(model, *rows, **roles))
    for judge in [*judges, model.set_params(warm_start=True).fit]:
        with pytest.raises(ValueError, match=f"Pass `{role}=`"):
            # A column of the flags' name may mean their opposite.
            judge(lives, y)
    with pytest.raises(ValueError, match="eval_set"):
        mdn().fit(X, y, **{role: flags}, eval_set=(X, y))
    none = {role: role == "event"}
    exact = model.predict_distribution(X).logpdf(y).mean()
    assert model.score(X, y, **none) == pytest.approx(exact)
    for judge in [*judges, model.fit]:
        judge(X, y, **none)
    with pytest.raises(ValueError, match="censoring flags"):
        model.score(X, y)


def test_event_is_the_opposite_of_right_censored(lives):
    model, X, died = mdn().fit(lives, "days", right_censored="alive"), lives[["x"]], ~lives.alive
    other, d = mdn().fit(X, lives.days, event=died), model.predict_distribution(X)
    assert_array_equal(other.predict_distribution(X).cdf(1.0), d.cdf(1.0))
    due = np.where(died, d.log_likelihood(lives.days), np.log(d.sf(lives.days))).mean()
    frame = dd.from_pandas(X.assign(days=lives.days, died=died), npartitions=2)
    with dask.config.set(scheduler="synchronous"):
        spread = mixden.dask.fit(mdn(n_members=2), frame, "days", event="died")
        assert spread.summary_["censored"] == lives.alive.sum()
        with pytest.raises(ValueError, match="censoring flags"):
            mixden.dask.score(model, frame, "days")
        assert mixden.dask.score(model, frame, "days", right_censored=False) < due
        scores = [mixden.dask.score(model, frame, "days", event="died")]
    scores += [model.score(X, lives.days, event=died), metrics.Scorer()(model, lives, "days")]
    scores += [other.score(lives, "days", right_censored="alive")]
    assert_allclose([*scores, metrics.log_likelihood(d, lives.days, event=died).value], due)
    with pytest.raises(ValueError, match="Pass `right_censored=`"):
        metrics.crps(d, lives.days)
    with pytest.raises(ValueError, match="opposite"):
        model.score(lives, "days", right_censored="alive", event=died)


@pytest.mark.parametrize("scoring", [None, metrics.Scorer()])
def test_cross_validation_uses_the_flags_or_refuses(scoring, lives):
    X, y, table = lives[["x"]], lives.days, lives.drop(columns="days")
    due = mdn().fit(lives[:200], "days", right_censored="alive").score(lives[200:], "days")

    def score(model, X, flags):
        params = {"right_censored": flags}
        return cross_val_score(
            model, X, y, cv=HALVES, scoring=scoring, params=params, error_score="raise"
        )

    with pytest.raises(ValueError, match="metadata routing"):
        score(mdn(), X, lives.alive)
    assert_allclose(score(mdn(), table, "alive"), due)
    search = GridSearchCV(mdn(), {"n_training_epochs": [1, 40]}, cv=HALVES, scoring=scoring)
    assert search.fit(table, y, right_censored="alive").best_index_ == 1
    with sklearn.config_context(enable_metadata_routing=True):
        model = mdn().set_fit_request(right_censored=True).set_score_request(right_censored=True)
        assert_allclose(score(model, X, lives.alive), due)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scoring", [None, metrics.Scorer(), {"nll": metrics.Scorer()}])
def test_a_search_that_loses_the_flags_stops_and_picks_nothing(scoring, lives):
    grid = {"n_training_epochs": [1, 2]}
    search = GridSearchCV(mdn(), grid, cv=HALVES, scoring=scoring, refit=False)
    with pytest.raises(UserWarning, match="keep the flags in X"):
        search.fit(lives[["x"]], lives.days, right_censored=lives.alive)


def test_a_scorer_takes_weights_in_every_way(line, rng):
    (X, y), w = line, 1.0 * (rng.random(400) < 0.7)
    y, table = y + 50 * (1 - w), pd.DataFrame(X, columns=["a", "b"]).assign(w=w)
    due = mdn().fit(X[:200], y[:200], w[:200]).score(X[200:], y[200:], w[200:])
    assert due > -1.5
    for scoring, key in (metrics.Scorer(), "score"), ({"it": metrics.Scorer()}, "it"):
        search = GridSearchCV(mdn(), {}, cv=HALVES, scoring=scoring, refit=False)
        for rows, weights in (X, w), (table, "w"):
            found = search.fit(rows, y, sample_weight=weights).cv_results_
            assert_allclose(found[f"mean_test_{key}"], due)
        options = {"cv": HALVES, "scoring": scoring}
        found = cross_validate(mdn(), table, y, params={"sample_weight": "w"}, **options)
        assert_allclose(found[f"test_{key}"], due)
        with sklearn.config_context(enable_metadata_routing=True):
            model = mdn().set_fit_request(sample_weight=True)
            found = cross_validate(model, X, y, params={"sample_weight": w}, **options)
        assert_allclose(found[f"test_{key}"], due)
    with sklearn.config_context(enable_metadata_routing=True):
        model = mdn().set_fit_request(sample_weight="mine")
        for request, is_due in ("mine", True), (False, False):
            scorer = metrics.Scorer().set_score_request(sample_weight=request)
            found = cross_val_score(model, X, y, cv=HALVES, scoring=scorer, params={"mine": w})
            assert np.allclose(found, due) == is_due


def test_metrics_look_inside_pipelines(line, rng):
    table = pd.DataFrame(100 * line[0], columns=["a", "b"])
    table = table.assign(y=line[1], w=rng.random(400), town=rng.choice(["Ely", "Hull"], 400))
    first, second = (
        make_pipeline(
            make_column_transformer((it, ["a", "b"]), verbose_feature_names_out=False), mdn()
        ).fit(table, table.y)
        for it in (StandardScaler(), MinMaxScaler())
    )
    search = GridSearchCV(first, {}, cv=2).fit(table, table.y)
    found = metrics.evaluate(search, table, "y", against=second, by="town", sample_weight="w")
    due = [it[-1].score(it[0].transform(table), table.y, table.w) for it in (first, second)]
    assert_allclose(
        [found.scores["nll"].model.value, found.scores["nll"].baseline.value], np.negative(due)
    )
    assert [it.label for it in found.slices] == ["Ely", "Hull"]
    assert metrics.Scorer()(first, table, table.y, "w") == pytest.approx(due[0])
    importance = metrics.permutation_importance(first, table, "y")
    assert importance["a"].value > 3 and abs(importance["b"].value) < 0.1
    assert "400 rows scored" in metrics.report(first, table, "y").html


def test_intervals_for_several_coverages(line):
    X, y = line
    for targets, shape in (y, (400, 2, 2)), (np.c_[y, -y, y * y], (400, 3, 2, 2)):
        model = mdn().fit(X, targets)
        both = model.predict_interval(X, [0.8, 0.9])
        assert both.shape == shape
        for at, coverage in enumerate([0.8, 0.9]):
            assert_array_equal(both[..., at, :], model.predict_interval(X, coverage))


def test_a_balance_respects_each_role():
    d, y = mixden.Distribution.normal([[1.0]], [[2.0]], [[1e-3]]), np.array([1.0, 1, 4, 4])
    found = metrics.balance(d, y, sample_weight=[2, 2, 1, 1], frequency=[1, 1, 1, 3])
    assert_allclose([found.actual, found.expected, found.ratio.value], [20, 16, 1.25])
    # The gaps are ±1.5 from their mean.
    errors = [metrics.balance(d, y, **it).gap.standard_error for it in ({}, {"groups": [*"aabb"]})]
    assert_allclose(errors, [1.5 / np.sqrt(3), 1.5])
    slices = metrics.balance(d, y, by=["a", "a", "b", "b"])
    assert {name: it.ratio.value for name, it in slices.items()} == {"a": 0.5, "b": 2}
    with pytest.raises(ValueError, match="censored"):
        metrics.balance(d, y, right_censored=y > 2)
