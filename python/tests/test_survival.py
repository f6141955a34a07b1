"""Truncation, intervals and the measures of survival, against SciPy and against definitions."""

import json

import dask
import dask.dataframe as dd
import mixden.dask
import numpy as np
import pandas as pd
import pytest
import sklearn
from conftest import command, mdn
from mixden import Distribution, HorizonWarning, MixtureDensityNetwork, metrics, plot
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.model_selection import cross_val_score

pytestmark = pytest.mark.filterwarnings("ignore::mixden.HorizonWarning")
ROLES = {"event": "died", "truncated_below": "entry"}


def normals(means, scale=1.0):
    ones = np.ones((len(means), 1))
    return Distribution.normal(ones, np.c_[means], scale * ones)


def cohort(rng, rows, years=np.inf):
    """Lives of N(5 + x, 1), which enter between 2 and 6 and are followed for some years."""
    x, entry = rng.normal(size=rows), rng.uniform(2, 6, rows)
    life, end = rng.normal(5 + x), entry + np.minimum(years, rng.exponential(5, rows))
    table = {"x": x, "entry": entry, "exit": np.minimum(life, end), "died": life <= end}
    return pd.DataFrame(table)[life > entry].reset_index(drop=True)


def test_each_kind_of_row_is_scored_given_its_window():
    # Exact, right, left, an interval, one that passes the window, and both open ends.
    y = [0.5, 0.5, 0.5, 0.0, -3.0, 0.5, np.nan]
    end = [0.5, 0.5, 0.5, 1.0, 9.0, np.inf, 0.5]
    roles = {"right_censored": np.arange(7) == 1, "left_censored": np.arange(7) == 2}
    roles |= {"interval_end": end, "truncated_below": -1, "truncated_above": 2}
    law, d = stats.truncnorm(-1, 2), normals([0.0])
    at, zero = law.cdf([0.5, 0])
    due = np.log([law.pdf(0.5), 1 - at, at, law.cdf(1) - zero, 1, 1 - at, at])
    for row, weights in enumerate(np.eye(7)):
        found = metrics.log_likelihood(d, y, sample_weight=weights, **roles)
        assert found.value == pytest.approx(due[row], abs=1e-12)
    draws = np.array([metrics.pit(d, y, seed, **roles) for seed in range(300)])
    assert_allclose(draws.min(axis=0), [at, at, 0, zero, 0, at, 0], atol=0.03)
    assert_allclose(draws.max(axis=0), [at, 1, at, law.cdf(1), 1, 1, at], atol=0.03)
    # Far out, neither probability could be told from 0.
    far = metrics.log_likelihood(d, [50.01], truncated_below=50).value
    assert far == pytest.approx(stats.truncnorm(50, np.inf).logpdf(50.01))


def test_checks_pass_the_truth_and_fail_it_when_entry_is_ignored(rng):
    rows = cohort(rng, 6000)
    d, roles = normals(5 + rows.x), {"event": rows.died, "truncated_below": rows.entry}
    assert metrics.pit_test(d, rows.exit, **roles).p_value > 0.01
    assert min(it.p_value for it in metrics.far_tails(d, rows.exit, **roles)) > 0.01
    assert metrics.pit_test(d, rows.exit, event=rows.died).p_value < 1e-9
    for measure in metrics.crps, metrics.coverage, metrics.balance, metrics.backtest:
        with pytest.raises(ValueError, match="truncated"):
            measure(d, rows.exit, truncated_below=rows.entry)


def test_one_normal_is_scipys_fit_to_truncated_brackets(rng):
    y = rng.normal(size=2000)
    limit = rng.choice([-0.5, 0.5], 2000)
    y, limit = (it[(y > limit) & (y < 2)] for it in (y, limit))
    start, end = np.where(y < 1, np.floor(2 * y) / 2, y), np.where(y < 1, np.ceil(2 * y) / 2, y)

    def loss(at):
        law = stats.norm(*at)
        own = np.where(y < 1, law.cdf(end) - law.cdf(start), law.pdf(y))
        return -np.log(own / (law.cdf(2) - law.cdf(limit))).mean()

    due = optimize.minimize(loss, [0.5, 0.7], method="Nelder-Mead").x
    model = MixtureDensityNetwork(recipe="classic", n_centers=1, hidden_sizes=(), batch_size=2048)
    model.set_params(learning_rate=0.03, n_training_epochs=500)
    roles = {"interval_end": end, "truncated_below": limit, "truncated_above": 2}
    d = model.fit(np.zeros((len(y), 1)), start, **roles).predict_distribution([[0.0]])
    assert_allclose([d.mean()[0], d.std()[0]], due, atol=0.03)
    assert d.known_range == (-0.5, 2)
    assert d.beyond_horizon([-1, 0, 3]).tolist() == [True, False, True]
    with pytest.warns(HorizonWarning, match="lowest truncation limit, -0.5"):
        d.cdf(-1)


def test_claims_are_recovered_from_above_their_deductibles(either, rng):
    x, limit = rng.uniform(-1, 1, (2500, 1)), rng.choice([0, 1, 2], 2500)
    claim = rng.lognormal(0.5 * x[:, 0], 0.7)
    seen = claim > limit
    model = either(n_members=2).fit(x[seen], claim[seen], truncated_below=limit[seen])
    d = model.predict_distribution([[0.0]])
    # The recorded claims have a median of 1.5 and a mean of 1.75.
    assert_allclose([d.median()[0], d.mean()[0]], [1, np.exp(0.245)], rtol=0.12)
    assert d.known_range == (-np.inf, np.inf)


@pytest.mark.parametrize("limit", [0, 1])
def test_a_limit_on_a_grid_is_recorded_only_if_some_value_is_on_it(limit, rng):
    y = np.maximum(np.round(rng.normal(1.5, 1, 600)), 0)
    X, y = np.zeros(((y > 0).sum(), 1)), y[y > 0]
    model = mdn(n_centers=1).fit(X, y, truncated_below=limit)
    d = model.predict_distribution(X)
    assert model.score(X, y, truncated_below=limit) == pytest.approx(
        np.mean(d.logpdf(y) - d.logsf(0))
    )
    assert d.beyond_horizon([0, 1]).tolist() == [True, False]


def test_a_limit_at_zero_is_no_bound(rng):
    y = rng.normal(0.5, 1, 1500)
    model = mdn(n_centers=1, n_training_epochs=40)
    model.fit(np.zeros(((y > 0).sum(), 1)), y[y > 0], truncated_below=0)
    assert model.predict_distribution([[0.0]]).cdf(0)[0] == pytest.approx(0.31, abs=0.12)


def test_a_fitted_tail_allows_for_late_entry_and_intervals(rng):
    # Of an exponential tail, late entrants would make a far heavier one.
    y, entry = rng.exponential(size=(2, 1500)) * [[1], [3]]
    entry[::2] = 0
    y, is_exact = y + entry, rng.random(1500) < 0.5
    start, end = np.where(is_exact, y, np.floor(y)), np.where(is_exact, y, np.ceil(y))
    model = mdn().fit(np.zeros((1500, 1)), start, interval_end=end, truncated_below=entry)
    assert model.summary_["tails"]["upper"] is not None
    assert_allclose(model.predict_distribution([[0.0]]).isf([1e-2, 1e-4]), [4.6, 9.2], rtol=0.12)


def test_limits_reach_every_judge_or_it_refuses(rng, tmp_path):
    rows = cohort(rng, 700)
    model, bare = mdn().fit(rows, "exit", **ROLES), rows.drop(columns="entry")
    d = model.predict_distribution(rows)
    own = np.where(rows.died, d.logpdf(rows.exit), d.logsf(rows.exit))
    due = np.mean(own - d.logsf(rows.entry))
    model.save(tmp_path / "model")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    printed = json.loads(command("score", tmp_path / "model", tmp_path / "rows.csv", "--json"))
    scores = [model.score(rows, "exit"), metrics.Scorer()(model, rows, "exit"), -printed["nll"]]
    with dask.config.set(scheduler="synchronous"):
        frame = dd.from_pandas(rows, npartitions=2)
        scores.append(mixden.dask.score(model, frame, "exit"))
        spread = mixden.dask.fit(mdn(n_members=2), frame, "exit", **ROLES)
    assert_allclose(scores, due)
    assert spread.score(rows, "exit") == pytest.approx(due, abs=0.1)
    assert spread.predict_distribution(rows).known_range == d.known_range
    assert printed["truncated"] == len(rows) and len(printed["brier"]) == 3
    assert printed["events"]["observed"] == pytest.approx(printed["events"]["expected"], rel=0.15)

    for judge in model.score, model.report, lambda *it: metrics.evaluate(model, *it):
        with pytest.raises(ValueError, match="Pass `truncated_below=`"):
            judge(bare, "exit")
    with pytest.raises(ValueError, match="give `truncated_below`"):
        metrics.pit(d, rows.exit, event=rows.died)
    assert model.score(bare, "exit", truncated_below=False) == pytest.approx(own.mean())
    with pytest.raises(ValueError, match="row 1 is truncated"):
        model.conformalize(rows, "exit", event=True)
    assert "Highest predicted risk" in model.report(rows, "exit").html

    halves = [(np.arange(200), np.arange(200, len(rows)))]
    due = mdn().fit(rows[:200], "exit", **ROLES).score(rows[200:], "exit")
    with sklearn.config_context(enable_metadata_routing=True):
        routed = mdn().set_fit_request(event=True, truncated_below=True)
        params = {role: rows[name] for role, name in ROLES.items()}
        options = {"cv": halves, "scoring": metrics.Scorer(), "params": params}
        assert_allclose(cross_val_score(routed, rows[["x"]], rows.exit, **options), due)
    searched = mdn().fit_by_cv(rows, "exit", {"n_centers": [8]}, cv=halves, **ROLES)
    assert searched.best_score_ == pytest.approx(due, abs=0.08)
    timed = rows.assign(day=rows.index)
    walked = metrics.walk_forward(mdn(time_column="day"), timed, "exit", folds=2, **ROLES)
    assert -walked.scores["nll"].model.value == pytest.approx(due, abs=0.12)
    assert walked.concordance.value > 0.6 and "crps" in walked.refused


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"truncated_below": [0, 2.5, 0]}, "row 2, .*at or below its target of 2"),
        ({"truncated_above": 2}, "row 3, .*at or above its target of 3"),
        ({"interval_end": [1, 1, 3]}, "row 2, .*can't lie below its start"),
        ({"interval_end": [2, 2, 3], "right_censored": [1, 0, 0]}, "row 1, .*flagged as censored"),
        ({"interval_end": [2, np.nan, 3], "event": [1, 1, 1]}, "row 2, .*flagged as uncensored"),
    ],
)
def test_contradictions_are_named(roles, message):
    with pytest.raises(ValueError, match=message):
        mdn().fit(np.eye(3), [1.0, 2, 3], **roles)
    with pytest.raises(ValueError, match=message):
        metrics.pit(normals([0.0]), [1.0, 2, 3], **roles)


def test_the_concordance_counts_the_pairs_under_observation(rng):
    rows = cohort(rng, 300).round(1).query("exit > entry")
    x, entry, exit, died = (rows[name].to_numpy() for name in rows)
    w = rng.integers(1, 4, len(x))
    outlives = (exit > exit[:, None]) | (exit == exit[:, None]) & ~died
    pairs = np.outer(w * died, w) * (outlives & (entry < exit[:, None]))
    due = np.sum(pairs * (1 + np.sign(x - x[:, None])) / 2) / pairs.sum()
    found = metrics.concordance(
        normals(5 + x), exit, event=died, truncated_below=entry, frequency=w
    )
    assert found.value == pytest.approx(due)


def test_the_concordance_has_its_sampling_error(rng):
    def measure(rows):
        return metrics.concordance(normals(5 + rows.x), rows.exit, event=rows.died)

    values, errors = np.transpose([measure(cohort(rng, 100)) for _ in range(100)])
    assert errors.mean() == pytest.approx(values.std(), rel=0.2)


def test_the_brier_score_is_grafs(rng):
    x, life, end = rng.normal(size=(3, 400))
    y, died, at = np.minimum(x + life, end), x + life <= end, 0.3
    staying = stats.ecdf(stats.CensoredData.right_censored(y, died)).sf.evaluate
    alive = stats.norm(x).sf(at)
    due = np.where(
        y > at, (1 - alive) ** 2 / staying(at), died * alive**2 / staying(np.minimum(y, at))
    )
    assert metrics.brier(normals(x), y, at, event=died).value == pytest.approx(due.mean())
    with pytest.raises(ValueError, match="too few rows are under observation at 9"):
        metrics.brier(normals(x), np.minimum(y, 1), [0, 9], event=died & (y < 1))


@pytest.mark.parametrize("years", [np.inf, 2.5])
def test_the_brier_score_is_right_under_delayed_entry(years, rng):
    rows = cohort(rng, 20_000, years)
    found = metrics.brier(
        normals(5 + rows.x), rows.exit, 6, event=rows.died, truncated_below=rows.entry
    )
    rows = rows[rows.entry + years > 6]
    alive = stats.norm(5 + rows.x).sf(6) / stats.norm(5 + rows.x).sf(rows.entry)
    assert found.value == pytest.approx(np.mean(alive * (1 - alive)), abs=0.005)


def test_the_brier_score_leaves_out_deaths_whose_follow_up_ended_earlier(rng):
    entry, life = rng.integers(500, 900, 9_000) / 10, np.round(rng.normal(80, 8, 9_000), 1)
    rows = pd.DataFrame({"entry": entry, "exit": np.minimum(life, entry + 1), "life": life})
    rows = rows.assign(died=rows.exit == life).query("life > entry")
    followed = rows.query("79.05 < entry < 80.05")
    alive = stats.norm(80, 8).sf(80.05) / stats.norm(80, 8).sf(followed.entry)
    due = np.mean(((followed.life > 80.05) - alive) ** 2)
    truth = Distribution.normal([1.0], [80.0], [8.0])
    cells = rows.value_counts(["entry", "exit", "died"]).reset_index()
    for table, cases in [(rows, None), (cells, cells["count"])]:
        roles = {"event": table.died, "truncated_below": table.entry, "frequency": cases}
        assert metrics.brier(truth, table.exit, 80.05, **roles).value == pytest.approx(due)


def test_the_brier_score_keeps_early_entrants_who_were_followed_to_their_deaths():
    entry, life = np.array([60, 60, 61, 90]), np.array([70, 75, 80, 99])
    alive = stats.norm(80, 8).sf(95) / stats.norm(80, 8).sf(entry)
    truth = Distribution.normal([1.0], [80.0], [8.0])
    found = metrics.brier(truth, life, 95, event=np.ones(4), truncated_below=entry)
    assert found.value == pytest.approx(np.mean(((life > 95) - alive) ** 2))


def test_a_monotone_effect_multiplies_censored_times(rng):
    x = rng.normal(size=(2_000, 1))
    life, end = 10 * np.exp(0.7 * (x[:, 0] + rng.normal(size=2_000))), rng.uniform(0, 25, 2_000)
    model = MixtureDensityNetwork(monotone={0: 1}, effort="quick", random_state=0)
    model.fit(x, np.minimum(life, end), event=life <= end)
    due = stats.norm.sf(np.log(2) / 0.7 - x).mean()
    assert model.predict_distribution(x).sf(20).mean() == pytest.approx(due, abs=0.03)


@pytest.mark.parametrize("exact", [1, 100])
def test_a_few_exact_rows_among_finer_intervals_settle_no_kind(exact, rng):
    life = rng.gamma(4, 2, 400)
    start = np.floor(life * 4) / 4
    start[:exact] = np.ceil(life[:exact])
    end = start + 0.25 * (np.arange(400) >= exact)
    predicted = mdn().fit(np.ones((400, 1)), start, interval_end=end).predict_distribution([[1]])
    assert predicted.resolution == 0 and len(predicted.point_masses) == 0


def test_scikit_survivals_records_are_not_taken_for_two_targets():
    y = np.array([(True, 2.0), (False, 3.0)] * 10, [("died", bool), ("days", float)])
    with pytest.raises(ValueError, match=r"y\['days'\] with event=y\['died'\]"):
        mdn().fit(np.eye(20), y)


def test_survival_curves_are_kaplan_meiers_or_turnbulls(rng):
    rows = cohort(rng, 8000)
    d, roles = normals(5 + rows.x), {"event": rows.died, "truncated_below": rows.entry}
    (curve,) = metrics.survival_curves(d, rows.exit, 1, **roles)
    deaths = np.sort(rows.exit[rows.died & (rows.exit > curve.times[0])])[:, None]
    at_risk = ((rows.entry.to_numpy() < deaths) & (deaths <= rows.exit.to_numpy())).sum(axis=1)
    due = [np.prod(1 - 1 / at_risk[deaths[:, 0] <= time]) for time in curve.times]
    assert_allclose(curve.observed, due)
    assert_allclose(curve.predicted, due, atol=0.04)
    lines = plot.survival(d, rows.exit, **roles).lines
    assert [np.interp(5, *line.get_data()) for line in lines[::2]] == pytest.approx(
        [0.3, 0.7, 0.93], abs=0.12
    )

    y = rng.normal(size=200).round(2)
    start, end = y - rng.choice([0, 0.5, 1], 200), y + rng.choice([0, 0.3], 200)
    start, end = np.where(start < y, np.floor(start), y), np.where(start < y, np.ceil(end), y)
    (curve,) = metrics.survival_curves(normals([0.0]), start, interval_end=end)
    assert_allclose(curve.predicted, stats.norm.sf(curve.times))
    ends, start, end = np.unique([start, end]), start[:, None], end[:, None]
    holds = (ends <= end) & ((start < ends) | (start == end) & (start == ends))
    masses = np.ones(len(ends))
    for _ in range(500):
        masses = masses * (holds / (holds @ masses)[:, None]).mean(axis=0)
    assert_allclose(curve.observed, [masses[ends > it].sum() for it in curve.times], atol=2e-3)
    with pytest.raises(ValueError, match="intervals"):
        metrics.concordance(normals([0.0]), start, interval_end=end)
    assert_allclose(plot.survival(normals([0, 1]), at=[1]).lines[1].get_ydata(), 0.5)
