"""Metrics against SciPy and scikit-learn, and the estimators' conformal sets and report."""

import html
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from conftest import command, mdn
from mixden import Distribution, load, metrics, plot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def normal(locs, scale):
    return Distribution.normal(1.0, np.reshape(locs, (-1, 1)), scale)


@pytest.fixture
def forecast(rng):
    """Slightly narrow forecasts, as ours and as SciPy's, and their outcomes."""
    locs = rng.normal(size=300)
    return normal(locs, 0.85), stats.norm(locs, 0.85), rng.normal(locs)


def test_scores_match_scipy(forecast, rng):
    ours, theirs, y = forecast
    logs, weights = theirs.logpdf(y), rng.random(len(y))
    assert_allclose(metrics.log_likelihood(ours, y), (logs.mean(), stats.sem(logs)))
    assert_allclose(
        metrics.pinball_loss(ours, y, 0.1, sample_weight=weights).value,
        mean_pinball_loss(y, theirs.ppf(0.1), alpha=0.1, sample_weight=weights),
    )
    ends = sum(mean_pinball_loss(y, theirs.ppf(q), alpha=q) for q in (0.1, 0.9))
    assert_allclose(metrics.interval_score(ours, y, 0.8).value, ends / 0.1)
    ys = np.linspace(-12, 12, 6001)[:, None]
    squares = integrate.trapezoid(theirs.pdf(ys) ** 2, ys, axis=0)
    assert_allclose(metrics.cde_loss(ours, y).value, np.mean(squares - 2 * theirs.pdf(y)))
    gaps = integrate.trapezoid((theirs.cdf(ys) - (ys >= y)) ** 2, ys, axis=0)
    assert_allclose(metrics.crps(ours, y).value, gaps.mean(), rtol=1e-3)


def test_the_energy_score_matches_the_chi_distribution():
    standard = Distribution.normal([[1.0]], np.zeros((1, 1, 3)), [[1.0]])
    expected = stats.chi(3).mean() * (1 - np.sqrt(0.5))
    assert_allclose(metrics.energy_score(standard, np.zeros((200, 3))).value, expected, rtol=0.02)


def test_tests_match_scipy(forecast):
    ours, theirs, y = forecast
    assert_allclose(metrics.pit(ours, y), theirs.cdf(y))
    found, expected = metrics.pit_test(ours, y), stats.kstest(theirs.cdf(y), "uniform")
    assert_allclose(found.distance, expected.statistic, atol=3e-5)
    assert_allclose(found.p_value, expected.pvalue, rtol=0.03)

    paired = stats.ttest_rel(theirs.logpdf(y), stats.norm(theirs.mean()).logpdf(y))
    assert_allclose(metrics.compare(ours, normal(theirs.mean(), 1), y).p_value, paired.pvalue)


def test_backtests_match_scipy(forecast):
    ours, theirs, y = forecast
    found, beyond = metrics.backtest(ours, y, 0.1, "upper"), y > theirs.isf(0.1)
    ratio = {"lambda_": "log-likelihood"}
    count = stats.power_divergence([beyond.sum(), (~beyond).sum()], [30, 270], **ratio)
    pairs = stats.contingency.crosstab(beyond[:-1], beyond[1:]).count
    runs = stats.chi2_contingency(pairs, correction=False, **ratio)
    both = stats.chi2(2).sf(count.statistic + runs.statistic)
    depths = np.maximum(1 - theirs.sf(y) / 0.1, 0)
    z = np.sqrt(300) * (depths.mean() - 0.05) / np.sqrt(0.1 / 3 - 0.05**2)
    assert found.breaches == beyond.sum()
    assert_allclose(
        [found.kupiec_p, found.independence_p, found.conditional_coverage_p, found.shortfall_p],
        [count.pvalue, runs.pvalue, both, 2 * stats.norm.sf(abs(z))],
    )


def test_coverage_by_group(forecast):
    ours, theirs, y = forecast
    towns, inside = np.repeat(["Ely", "York"], 150), np.abs(theirs.cdf(y) - 0.5) <= 0.4
    found = metrics.coverage_by(ours, y, list(towns), 0.8)
    assert_allclose([it.observed.value for it in found.values()], inside.reshape(2, -1).mean(1))
    assert list(found) == ["Ely", "York"]
    assert_allclose(metrics.coverage(ours, y, 0.8).width.value, 2 * 0.85 * stats.norm.ppf(0.9))


def test_refusals_name_their_cause(forecast):
    ours, _, y = forecast
    with pytest.raises(ValueError, match=r"crps.*censored"):
        metrics.crps(ours, y, right_censored=y > 1)
    with pytest.raises(ValueError, match="300 distributions for 299"):
        metrics.crps(ours, y[1:])
    with pytest.raises(ValueError, match="`cprs`"):
        metrics.Scorer("cprs")
    with pytest.raises(TypeError, match="predict_distribution"):
        metrics.crps(y, y)


def test_the_better_model_wins_a_search_through_a_pipeline(line):
    pipeline = make_pipeline(StandardScaler(), mdn(n_centers=1))
    grid = {"mixturedensitynetwork__learning_rate": [1e-7, 0.02]}
    scorer = pickle.loads(pickle.dumps(metrics.Scorer("crps")))
    search = GridSearchCV(pipeline, grid, scoring=scorer, cv=2, refit=False).fit(*line)
    assert search.best_index_ == 1
    # The true distribution's CRPS is σ / √π, and one that ignores x has four times that.
    assert search.best_score_ == pytest.approx(-0.5 / np.sqrt(np.pi), rel=0.15)


def test_conformal_sets_are_saved_and_dropped_by_a_new_fit(line, rng, tmp_path):
    model, X = mdn(n_members=2).fit(*line), rng.normal(size=(1500, 2))
    y = 2 * X[:, 0] + rng.normal(size=1500)
    own = model.predict_interval(X[:5])
    assert_allclose(own, model.predict_distribution(X[:5]).interval(0.9))
    low, high = model.conformalize(X[:750], y[:750]).predict_interval(X[750:], coverage=0.9).T
    assert np.mean((low <= y[750:]) & (y[750:] <= high)) == pytest.approx(0.9, abs=0.04)
    assert model.region_contains(X[750:], y[750:]).mean() == pytest.approx(0.9, abs=0.04)
    assert model.predict_region(X[:1])[0].threshold == model.region_threshold(X[:1])[0]
    assert model.outside_training([[0, 0], [99, 0]]).tolist() == [False, True]

    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_interval(X), model.predict_interval(X))
    assert np.isinf(model.conformalize(X[:6], y[:6]).predict_interval(X[:1])).all()
    with pytest.raises(ValueError, match="censored"):
        model.conformalize(X, y, right_censored=y > 0)
    assert_array_equal(model.fit(*line).predict_interval(X[:5]), own)


def test_the_spread_is_that_of_the_members_quantiles(line):
    model = mdn(n_members=3, n_centers=1, family="normal").fit(*line)
    d = model.predict_distribution(line[0])
    members = [normal(d.locs[:, it], d.scales[:, [it]]).with_tails(**d.tails) for it in range(3)]
    quantiles = np.array([it.quantiles(np.linspace(0.1, 0.9, 5)) for it in members])
    expected = np.sqrt(quantiles.var(axis=0, ddof=1).mean(axis=1))
    assert_allclose(model.member_spread(line[0]), expected, rtol=1e-6)


def test_results_have_their_declared_types(line):
    X, y = line
    found = metrics.evaluate(
        mdn().fit(X, y), X, y, by=X[:, 0], right_censored=y > 2, scores=["nll", "crps"]
    )
    assert type(found.slices[0].scores["nll"].gain) is metrics.Estimate
    assert type(found.events) is metrics.Events and "censored" in found.refused["crps"]
    assert list(pd.DataFrame(found.pit)) == list(metrics.Pit._fields)
    assert metrics.log_likelihood(normal([0, 0], 1), [0, 1e200]).value == -np.inf


def test_python_and_the_command_evaluate_alike(mixed, tmp_path):
    X, y = mixed
    model, paths = mdn().fit(X, y), [tmp_path / "model", tmp_path / "rows.csv"]
    model.save(paths[0])
    X.assign(price=y).to_csv(paths[1], index=False)
    theirs = json.loads(command("score", *paths, "--by", "town", "--json"))
    ours = metrics.evaluate(model, X, y, by="town")
    assert_allclose(ours.scores["nll"].model.value, [theirs["nll"], -model.score(X, y)])
    assert [it.rows for it in ours.slices] == [it["rows"] for it in theirs["slices"]]
    assert "By town" in str(ours) and ours.verdict[0].grade == "good"
    rival = mdn().fit(X[["rooms"]], y)
    baseline = metrics.evaluate(rival, X, y, against=model, scores="nll").scores["nll"].baseline
    assert baseline == ours.scores["nll"].model
    # Under normal tails, the loss goes with the variance of an input's effect: 2 against 1.
    bare = mdn(n_centers=1, family="normal", early_stopping=False).fit(X, y)
    assert list(metrics.permutation_importance(bare, X, y))[:2] == ["town", "size"]


def test_a_walk_forward_and_its_report(line, tmp_path):
    days = pd.date_range("2020-01-01", periods=400).strftime("%Y-%m-%d")
    X, y = pd.DataFrame({"day": days, "<i>x": line[0][:, 0]}), line[1]
    model = mdn(time_column="day")
    found = metrics.walk_forward(model, X, y, folds=2, var=0.1)
    assert [it.label for it in found.slices][0] == "2020-07-19 to 2020-10-26"
    assert found.backtests[0].rows == 200

    report = model.fit(X, y).report(X, y, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html
    assert "Breaches" in report.html and "<i>" not in report.html
    assert html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0]) == report.html


def test_diagnostic_plots_draw_the_statistics(forecast):
    ours, theirs, y = forecast
    bars = [bar.get_height() for bar in plot.pit_histogram(ours, y).patches]
    assert_allclose(bars, np.histogram(theirs.cdf(y), 20, (0, 1))[0] / 300)
    held = plot.coverage_curve(ours, y).lines[0].get_ydata()[10]
    assert_allclose(held, np.mean(np.abs(theirs.cdf(y) - 0.5) < 0.25))
    assert_allclose(plot.breaches(ours, y, 0.05).lines[2].get_ydata(), y[y < theirs.ppf(0.05)])
    assert len(plot.coverage_by(ours, y, theirs.mean(), slices=3).get_yticklabels()) == 3
    assert plot.importance({"$x$": metrics.Estimate(2, 0.1)}).patches[0].get_width() == 2


def test_two_models_are_compared_on_the_same_terms_in_either_order(rng):
    x, w = rng.normal(size=600), rng.choice([0.1, 1.5], 600)
    table = pd.DataFrame({"x": x, "w": w, "y": x + 2 * w + rng.normal(size=600)})
    plain, weighted = mdn().fit(table[["x", "y"]], "y"), mdn().fit(table, "y", "w")
    ours = metrics.evaluate(plain, table, "y", against=weighted, scores=["crps", "nll"])
    theirs = metrics.evaluate(weighted, table, "y", against=plain)
    assert ours.scores["nll"].gain.value == pytest.approx(-theirs.scores["nll"].gain.value)
    assert (ours.verdict[0].answer, theirs.verdict[0].answer) == ("No, it is worse.", "Yes.")
    assert "log-likelihood" in ours.verdict[0].details[0]
    reads_w = mdn().fit(table, "y")
    gains = [
        metrics.evaluate(first, table, "y", against=second).scores["nll"].gain.value
        for first, second in [(reads_w, weighted), (weighted, reads_w)]
    ]
    assert gains[0] == pytest.approx(-gains[1])


@pytest.mark.parametrize("dof", [0.7, 1.5])
def test_moments_that_dont_exist_spoil_nothing(dof, rng):
    table = pd.DataFrame({"x": rng.normal(size=1500), "y": rng.standard_t(dof, 1500)})
    model = mdn(family="student_t", n_centers=1, n_members=2, support="real").fit(table, "y")
    d = Distribution.student_t([[1.0]], [[0.0]], [[1.0]], [[dof]])
    assert not np.isfinite(d.var()).any()
    assert np.isfinite(model.member_spread(table)).all()
    assert not re.search(r"\b(NaN|inf)\b", model.report(table, "y").html)
    for ax in plot.densities(d), plot.fan_chart(model, table, "x"):
        assert np.isfinite(ax.axis()).all()
    if dof > 1:
        assert 0 < metrics.balance(d, table.y).gap.standard_error < 2


def test_the_report_finds_the_inputs_that_matter_among_hundreds(rng):
    X = rng.normal(size=(1500, 300))
    y = 3 * X[:, 170] + 2 * X[:, 171] + X[:, 299] + rng.normal(0, 0.3, 1500)
    page = mdn().fit(X[60:], y[60:]).report(X[:60], y[:60]).html
    named = re.findall(r">(x\d+)<", page[page.index("<h2>Inputs") :])
    assert [*dict.fromkeys(named)][:3] == ["x170", "x171", "x299"]
