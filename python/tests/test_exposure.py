"""Count families, exposure and offset, from the fit to every kind of prediction."""

import io
import json
import pickle
import subprocess

import dask
import dask.dataframe as dd
import mixden
import mixden.dask
import numpy as np
import pandas as pd
import pytest
from conftest import command, kmn, mdn
from mixden import Distribution, metrics
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SIZE = 2.0


def rate(x):
    return np.exp(0.3 + 0.7 * x)


def simulate(rows, seed=0):
    """Negative binomial claims. Riskier policies are shorter, so exposure hides the risk."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, rows)
    years = rng.uniform(0.02, 3, rows) * np.exp(-0.7 * x)
    claims = rng.poisson(years * rate(x) * rng.gamma(SIZE, 1 / SIZE, rows))
    return pd.DataFrame({"x": x, "years": years, "claims": claims})


@pytest.fixture(scope="module")
def book():
    return simulate(2000)


@pytest.fixture(scope="module")
def model(book):
    return mdn(n_members=2).fit(book, "claims", exposure="years")


NEW = pd.DataFrame({"x": [-0.7, 0.0, 0.7], "years": [1.0, 0.5, 2.0]})


def test_hand_made_counts_are_scipys():
    counts, levels = np.arange(60.0), [0.01, 0.4, 0.999]
    for ours, theirs in (
        (Distribution.poisson([[1]], [[7.5]]), stats.poisson(7.5)),
        (Distribution.negative_binomial([[1]], [[7.5]], [[2.5]]), stats.nbinom(2.5, 0.25)),
    ):
        ours = pickle.loads(pickle.dumps(ours))
        assert_allclose(ours.pdf(counts), theirs.pmf(counts), rtol=1e-12)
        assert_allclose(ours.sf(counts), theirs.sf(counts), rtol=1e-11)
        assert_array_equal(ours.ppf(levels), theirs.ppf(levels))
        assert_allclose([ours.locs[0, 0], ours.scales[0, 0]], [theirs.mean(), theirs.std()])
        assert ours.support.tolist() == [0, np.inf] and ours.dofs is None
    assert ours.sizes.tolist() == [[2.5]]


def test_the_rate_and_the_dispersion_are_recovered(model, book):
    predicted, means = model.predict_distribution(NEW), NEW.years * rate(NEW.x)
    assert predicted.family == "negative_binomial"
    assert_allclose(predicted.mean(), means, rtol=0.1)
    assert_allclose(predicted.var(), means + means**2 / SIZE, rtol=0.25)
    assert_allclose(model.predict(book).sum(), book.claims.sum(), rtol=0.02)


def test_one_linear_poisson_component_is_a_glm(book):
    options = {"hidden_sizes": (), "n_frequencies": 0, "early_stopping": False, "weight_decay": 0}
    ours = mdn(family="poisson", n_centers=1, data_normalization=False, **options)
    ours.fit(book, "claims", exposure="years")
    glm = PoissonRegressor(alpha=0).fit(book[["x"]], book.claims / book.years, book.years)
    assert_allclose(ours.predict(NEW, exposure=1), glm.predict(NEW[["x"]]), rtol=0.01)


def test_the_mean_is_exactly_proportional_however_the_exposure_is_given(model):
    yearly, bare = model.predict(NEW, exposure=1), NEW[["x"]]
    for found in (
        model.predict(NEW),
        model.predict(bare, exposure=NEW.years.to_numpy()),
        model.predict(NEW.rename(columns={"years": "term"}), exposure="term"),
        model.predict(bare.to_numpy(), exposure=NEW.years),
        pickle.loads(pickle.dumps(model)).predict(NEW),
    ):
        assert_allclose(found, yearly * NEW.years, rtol=1e-13)
    for exposure in (1e-9, 1 / 365, 1e6, 0):
        assert_allclose(model.predict(NEW, exposure=exposure), yearly * exposure, rtol=1e-13)


@pytest.mark.parametrize(
    "predict",
    [
        lambda model, X, **known: model.predict_quantiles(X, [0.9], **known),
        lambda model, X, **known: model.predict_interval(X, **known),
        lambda model, X, **known: model.predict_region(X, **known)[2].intervals,
        lambda model, X, **known: model.region_threshold(X, **known),
        lambda model, X, **known: model.region_contains(X, [0, 9, 90], **known),
        lambda model, X, **known: model.member_spread(X, **known),
        lambda model, X, **known: next(model.iter_distributions(X, **known)).var(),
        lambda model, X, **known: mixden.predict_distribution(model, X, **known).var(),
        lambda model, X, **known: model.score(X, [0, 1, 2], **known),
    ],
)
def test_every_prediction_takes_the_exposure_and_needs_it(model, predict):
    assert_array_equal(predict(model, NEW, exposure=20), predict(model, NEW.assign(years=20.0)))
    with pytest.raises(ValueError, match="exposure="):
        predict(model, NEW[["x"]])


def test_a_bad_or_foreign_exposure_is_refused(model, book):
    for value, shown in ((-1, "-1"), (np.nan, "missing")):
        with pytest.raises(ValueError, match=f"row 2.*an exposure must be.*{shown}"):
            model.predict(NEW, exposure=[1, value, 1])
    with pytest.raises(ValueError, match="without an offset"):
        model.predict(NEW, offset=1)
    with pytest.raises(ValueError, match="without an exposure"):
        mdn(n_training_epochs=1).fit(book[["x"]].to_numpy(), book.claims).predict([[0]], exposure=1)


def test_rows_with_no_exposure_are_left_out_unless_they_have_a_claim(model, book):
    idle = pd.DataFrame({"x": [5.0, 6.0], "years": [0.0, np.nan], "claims": [0, np.nan]})
    longer = mdn(n_members=2).fit(pd.concat([book, idle]), "claims", exposure="years")
    assert longer.summary_["without_exposure"] == 1
    assert_array_equal(longer.predict(NEW), model.predict(NEW))
    assert longer.score(pd.concat([book, idle]), "claims") == model.score(book, "claims")
    with pytest.raises(ValueError, match="row 2001.*needs some exposure"):
        mdn().fit(pd.concat([book, idle.assign(claims=1)]), "claims", exposure="years")


@pytest.mark.parametrize(
    ("estimator", "roles", "names"),
    [
        (kmn(), {"exposure": "years"}, "exposure.*model = kmn"),
        (mdn(family="normal"), {"exposure": "years"}, "exposure.*family = normal"),
        (mdn(support="real"), {"exposure": "years"}, "exposure.*support"),
        (mdn(y_noise_std=0.1), {"exposure": "years"}, "exposure.*y_noise_std"),
        (mdn(family="poisson", point_masses=[0]), {}, "poisson.*point_masses"),
        (mdn(family="poisson", resolution=0), {}, "poisson.*resolution"),
        (mdn(family="poisson"), {"offset": "years"}, "poisson.*offset"),
        (mdn(support="positive"), {"offset": "years"}, "offset.*support"),
        (mdn(), {"exposure": "years", "offset": "x"}, "exposure.*offset"),
        (mdn(), {"exposure": "years", "y": "x"}, "row 1.*isn't a whole number"),
        (mdn(family="poisson"), {"y": ["claims", "x"]}, "poisson.*several targets"),
    ],
)
def test_what_does_not_combine_is_refused_by_name(book, estimator, roles, names):
    with pytest.raises(ValueError, match=names):
        estimator.fit(book, **{"y": "claims"} | roles)


def test_top_coded_counts_give_the_whole_rate(book):
    capped = book.assign(claims=book.claims.clip(upper=2), more=book.claims > 2)
    fitted = mdn(n_centers=1).fit(capped, "claims", exposure="years", right_censored="more")
    with pytest.warns(mixden.HorizonWarning):
        assert_allclose(fitted.predict(NEW, exposure=1), rate(NEW.x), rtol=0.12)


def test_counts_that_are_recorded_only_above_zero_give_the_whole_rate():
    seen = simulate(4000).query("claims > 0")
    fitted = mdn(n_centers=1).fit(seen, "claims", exposure="years", truncated_below=1)
    with pytest.warns(mixden.HorizonWarning):
        assert_allclose(fitted.predict(NEW, exposure=1), rate(NEW.x), rtol=0.15)


@pytest.mark.filterwarnings("ignore::mixden.HorizonWarning")
@pytest.mark.parametrize("limit", [1, 2])
def test_counts_that_lack_their_lowest_values_get_a_count_family(limit, rng):
    x = rng.uniform(-1, 1, (3000, 1))
    means = limit * np.exp(0.3 * x[:, 0])
    y = rng.poisson(means)
    fitted = mdn().fit(x[y >= limit], y[y >= limit], truncated_below=limit)
    predicted = fitted.predict_distribution(x)
    hidden = stats.poisson(means).cdf(limit - 1).mean()
    assert predicted.cdf(limit - 1).mean() == pytest.approx(hidden, abs=0.08)
    assert predicted.mean().mean() == pytest.approx(means.mean(), rel=0.15)


def test_truncated_counts_that_vary_less_than_a_poissons_get_none(rng):
    x, y = rng.uniform(-1, 1, (2000, 1)), rng.binomial(4, 0.6, 2000)
    fitted = mdn().fit(x[y > 0], y[y > 0], truncated_below=1)
    truth = stats.binom(4, 0.6)
    best = (truth.logpmf(y[y > 0]) - truth.logsf(0)).mean()
    assert fitted.score(x[y > 0], y[y > 0], truncated_below=1) > best - 0.03


def test_counts_that_are_known_only_in_bands_give_the_whole_rate(book):
    edges = np.array([-1, 0, 2, 5, 100])
    band = np.searchsorted(edges, book.claims)
    banded = book.assign(claims=np.maximum(edges[band - 1], 0), end=edges[band])
    fitted = mdn(n_centers=1).fit(banded, "claims", exposure="years", interval_end="end")
    assert_allclose(fitted.predict(NEW, exposure=1), rate(NEW.x), rtol=0.12)


def test_one_wild_count_leaves_the_other_rows_their_probabilities(rng):
    x, y = rng.uniform(-1, 1, (400, 1)), rng.poisson(2, 400)
    y[0] = 1_000_000
    predicted = mdn().fit(x, y, exposure=np.ones(400)).predict_distribution(x, exposure=1)
    counts = np.arange(8)
    assert_allclose(
        predicted.cdf_grid(counts).mean(axis=0), stats.poisson(2).cdf(counts), atol=0.05
    )


def test_a_monotone_input_and_an_explanation_keep_the_exposure(book):
    fitted = mdn(monotone={"x": 1}).fit(
        book.assign(noise=book.index % 7), "claims", exposure="years"
    )
    rows = pd.DataFrame({"x": np.linspace(-2, 2, 81), "noise": 3, "years": 2.0})
    means = fitted.predict(rows)
    assert (np.diff(means) >= 0).all()
    assert_allclose(means[[26, 40, 54]], 2 * rate(NEW.x), rtol=0.15)
    explained = fitted.explain(rows[::20], background=rows[::9])
    assert_allclose(explained.base + explained.values.sum(axis=1), means[::20])


def test_rare_counts_follow_an_input_whose_effect_jumps_value_by_value(rng):
    effects, X = rng.normal(0, 0.7, 30), rng.integers(0, 30, (30_000, 2))
    claims = rng.poisson(0.06 * np.exp(effects[X[:, 0]] + X[:, 1] / 30 - 0.5))
    fitted = mdn(n_training_epochs=6, batch_size=256).fit(X, claims, exposure=0.06)
    fitted = pickle.loads(pickle.dumps(fitted))
    each = np.column_stack([np.arange(30.0), np.full(30, 15)])
    found = np.log(fitted.predict(each, exposure=1))
    assert np.std(found - effects) < 0.25
    assert_allclose(np.log(fitted.predict(each + 1e-4, exposure=1)), found, atol=1e-2)
    assert "by value: x0\n" in fitted.summary()


def test_large_counts_stand_on_a_guide(rng):
    x, people = rng.uniform(-1, 1, (400, 1)), rng.uniform(1e5, 1e7, 400)
    fitted = mdn(effort="normal", n_training_epochs=100).fit(
        x, rng.poisson(people * rate(5 * x[:, 0])), exposure=people
    )
    predicted = fitted.predict_distribution(NEW[["x"]].to_numpy(), exposure=1e6)
    assert_allclose(predicted.mean(), 1e6 * rate(5 * NEW.x), rtol=0.01)
    assert (predicted.std() < 0.02 * predicted.mean()).all()


def test_the_deviance_is_scikit_learns_and_the_baseline_has_the_exposure_too(model, book):
    later = simulate(600, seed=1)
    predicted = model.predict_distribution(later)
    expected = mean_poisson_deviance(later.claims, predicted.mean(), sample_weight=later.years)
    found = metrics.poisson_deviance(predicted, later.claims, sample_weight=later.years)
    assert_allclose(found.value, expected, rtol=1e-12)
    score = metrics.evaluate(model, later, "claims").scores["poisson_deviance"]
    flat = later.years * book.claims.sum() / book.years.sum()
    assert_allclose(score.baseline.value, mean_poisson_deviance(later.claims, flat), rtol=0.02)
    with pytest.raises(ValueError, match="negative"):
        metrics.poisson_deviance(Distribution.normal([[1]], [[-1]], [[1]]), [0, 1])
    page = model.report(later, "claims").html
    assert "claims per years by predicted rate" in page and "claims per years by x" in page


def test_a_pipeline_a_search_and_a_cluster_keep_the_exposure(model, book):
    pipeline = make_pipeline(StandardScaler(), mdn())
    pipeline.fit(book[["x"]], book.claims, mixturedensitynetwork__exposure=book.years)
    assert_allclose(pipeline.predict(NEW[["x"]], exposure=1), rate(NEW.x), rtol=0.1)

    grid = {"family": ["poisson", "negative_binomial"]}
    searched = mdn(n_centers=1).fit_by_cv(book, "claims", grid, cv=2, exposure="years")
    assert searched.best_params_ == {"family": "negative_binomial"}

    frame = dd.from_pandas(book, npartitions=2)
    with dask.config.set(scheduler="synchronous"):
        parted = mixden.dask.fit(mdn(n_members=2), frame, "claims", exposure="years", n_shards=2)
        found = mixden.dask.predict(parted, frame, exposure=2.0).compute()
    assert_allclose(parted.predict(NEW, exposure=1), rate(NEW.x), rtol=0.12)
    assert_allclose(found.claims, parted.predict(book, exposure=2), rtol=1e-12)


def test_a_search_sets_a_count_family_against_a_grid_but_not_against_a_density(rng):
    X, grid = rng.normal(size=(500, 1)), {"family": ["poisson", "normal"]}
    regular = mdn().fit_by_cv(X, rng.binomial(10, 0.8, 500), grid, cv=2)
    assert regular.best_params_ == {"family": "normal"}
    with pytest.raises(ValueError, match="set `resolution` to 1"):
        mdn().fit_by_cv(X, rng.poisson(1e5, 500), grid, cv=2)


def test_an_offset_is_a_shift_of_everything(either, line, rng):
    (X, y), offset = line, 1e6 * rng.integers(0, 1000, 400)
    plain = either(support="real").fit(X, y + offset - offset)
    shifted = either().fit(X, y + offset, offset=offset)
    levels = [1e-4, 0.5, 0.99]
    found = shifted.predict_quantiles(X, levels, offset=offset) - offset[:, None]
    assert_allclose(found, plain.predict_quantiles(X, levels), atol=1e-3)
    assert_allclose(shifted.score(X, y + offset, offset=offset), plain.score(X, y), atol=1e-4)


def test_the_command_reads_the_exposure_by_its_name_or_by_a_flag(model, book, tmp_path):
    saved, rows, renamed = (tmp_path / name for name in ("m.mixden", "a.csv", "b.csv"))
    model.save(saved)
    book[:200].to_csv(rows, index=False)
    book[:200].rename(columns={"years": "term"}).to_csv(renamed, index=False)
    flag = ["--exposure", "term"]
    for arguments in ([rows], [renamed, *flag]):
        found = pd.read_csv(io.StringIO(command("predict", saved, *arguments)))
        assert_allclose(found["mean"], model.predict(book[:200]), rtol=1e-6)
    assert command("sample", saved, renamed, *flag) == command("sample", saved, rows)
    scores = json.loads(command("score", saved, renamed, *flag, "--json"))
    expected = mean_poisson_deviance(book.claims[:200], model.predict(book[:200]))
    assert_allclose(scores["poisson_deviance"], expected)
    with pytest.raises(subprocess.CalledProcessError):
        command("predict", saved, renamed)


def test_a_total_counts_each_case_of_a_row(tmp_path):
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 2], "cases": [700, 300, 4_500, 500]})
    model = mdn(family="poisson").fit(cells, "y", frequency="cases")
    model.save(tmp_path / "model.mixden")
    cells.to_csv(tmp_path / "cells.csv", index=False)
    d = model.predict_distribution(cells)
    totals = d.sample_total(400, rng=0, frequency=cells.cases)
    assert totals.mean() == pytest.approx(d.mean() @ cells.cases, rel=0.01)
    assert totals.var() == pytest.approx(d.var() @ cells.cases, rel=0.25)
    files = tmp_path / "model.mixden", tmp_path / "cells.csv"
    command("sample", *files, "--total", "--draws", "400", "--out", tmp_path / "totals.csv")
    assert_allclose(pd.read_csv(tmp_path / "totals.csv").y, totals)
    with pytest.raises(ValueError, match="frequency.*whole number"):
        d.sample_total(frequency=0.5)
