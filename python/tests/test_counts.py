"""Tables with one row for each combination of inputs and target, and its cases as the frequency."""

import json

import dask
import dask.dataframe as dd
import mixden.dask
import numpy as np
import pandas as pd
import pytest
from conftest import command
from mixden import MixtureDensityNetwork, metrics


def quick():
    return MixtureDensityNetwork(hidden_sizes=[16], n_training_epochs=20)


def policies(rng, rows, factor=1.0):
    risk = rng.integers(5, size=rows)
    return pd.DataFrame({"risk": risk, "claims": rng.poisson(factor * (0.05 + 0.1 * risk))})


def counted(cases):
    return cases.value_counts().reset_index(name="n")


def test_a_table_of_counts_is_fitted_like_its_cases(rng):
    cases = policies(rng, 8000)
    counts, means = counted(cases), cases.groupby("risk").claims.mean().reset_index()
    model = quick().fit(counts, "claims", frequency="n")
    assert model.predict(means) == pytest.approx(means.claims, abs=0.03)
    assert (model.summary_["rows"], model.summary_["cases"]) == (len(counts), 8000)

    with dask.config.set(scheduler="synchronous"):
        spread = mixden.dask.fit(
            quick(), dd.from_pandas(counts, npartitions=2), "claims", frequency="n"
        )
    assert spread.predict(means) == pytest.approx(means.claims, abs=0.03)


def test_it_is_scored_and_calibrated_like_its_cases(rng):
    model = quick().fit(counted(policies(rng, 8000)), "claims", frequency="n")
    cases = policies(rng, 8000, factor=1.6)
    counts = counted(cases)
    short, long = (metrics.evaluate(model, it, "claims") for it in (counts, cases))
    assert (short.rows, short.cases, short.verdict[1].answer) == (len(counts), 8000, "No.")
    assert short.scores["nll"].gain == pytest.approx(long.scores["nll"].gain)
    ends = [
        model.conformalize(it, "claims").predict_interval(counts, 0.8) for it in (counts, cases)
    ]
    assert np.array_equal(*ends)
    losses = [metrics.permutation_importance(model, it, "claims")["risk"] for it in (counts, cases)]
    assert losses[0] == pytest.approx(losses[1], rel=0.2)
    assert "backtest" in metrics.evaluate(model, counts, "claims", var=0.01).refused
    for name in "claims", "Claims":
        with pytest.raises(ValueError, match=f"`{name}` is a target"):
            metrics.evaluate(model, cases, "claims", by=name)


def test_a_long_table_of_counts_calibrates_in_any_order(rng):
    model = quick().fit(counted(policies(rng, 8000)), "claims", frequency="n")
    # Rows with no claim have 95% of the cases.
    counts = pd.DataFrame({"risk": 0, "claims": np.repeat([0, 5], 15_000)})
    counts["n"] = np.where(counts.claims, 100, 1900)
    for table in counts, counts[::-1]:
        model.conformalize(table, "claims")
        tops = [model.predict_interval(counts[:1], level).max() for level in (0.94, 0.96)]
        assert tops[0] < 5 <= tops[1]


def test_a_level_with_two_rows_and_many_cases_is_learnt(rng):
    shop = rng.integers(60, size=12_000)
    chance = np.where(shop % 2, 0.8, 0.2)
    cases = pd.DataFrame({"shop": shop.astype(str), "sold": 1 * (rng.random(len(shop)) < chance)})
    found = quick().fit(counted(cases), "sold", frequency="n").predict(cases)
    assert np.abs(found - chance).mean() < 0.05


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_fit_is_that_of_the_expanded_table(is_weighted, rng):
    table = pd.DataFrame({"x": rng.normal(size=60), "shop": [f"s{it % 30}" for it in range(60)]})
    table = table.assign(y=np.round(table.x + rng.normal(size=60), 1), w=rng.random(60))
    cases, weight = rng.integers(0, 9, 60), "w" if is_weighted else None
    expanded = table.loc[table.index.repeat(cases)]
    short, long = (
        quick().fit(table, "y", weight, frequency=cases),
        quick().fit(expanded, "y", weight),
    )
    assert np.array_equal(short.predict(table), long.predict(table))
    assert short.score(table, "y", frequency=cases) == pytest.approx(long.score(expanded, "y"))
    found, due = (
        metrics.evaluate(short, table, "y", frequency=cases),
        metrics.evaluate(long, expanded, "y"),
    )
    assert found.scores["crps"].gain == pytest.approx(due.scores["crps"].gain)
    assert found.coverage[1].p_value == pytest.approx(due.coverage[1].p_value)
    assert found.far_tails[0].p_value == pytest.approx(due.far_tails[0].p_value)
    assert found.balance[0].gap == pytest.approx(due.balance[0].gap, rel=0.1)
    grid = {"n_centers": [1, 2]}
    scores = [
        it.fit_by_cv(rows, "y", grid, cv=2, sample_weight=weight, frequency=n).best_score_
        for it, rows, n in ((short, table, cases), (long, expanded, None))
    ]
    assert scores[0] == scores[1]


def test_billions_of_cases_take_little_room_and_keep_their_errors():
    table = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [9e9, 1e9, 6e9, 4e9]})
    model = quick().set_params(n_members=1, n_training_epochs=3).fit(table, "y", frequency="n")
    assert model.summary_["cases"] == 2e10
    assert model.predict(table) == pytest.approx([0.1, 0.1, 0.4, 0.4], abs=0.01)
    error = metrics.evaluate(model, table, "y").balance[0].gap.standard_error
    assert error == pytest.approx(np.sqrt((0.09 + 0.24) / 2 / 2e10), rel=0.03)


def test_given_splits_take_a_rows_cases_with_it():
    table = pd.DataFrame({"x": 0, "y": [0, 1, 0, 1], "n": [900, 100, 500, 500]})
    model = quick().set_params(n_training_epochs=200, n_members=1)
    model.fit_by_cv(table, "y", {}, cv=[([0, 1], [2, 3])], frequency="n")
    assert model.best_score_ == pytest.approx(np.log([0.9, 0.1]).mean(), abs=0.1)


def test_summed_survey_weights_on_a_full_grid_stay_weights(rng):
    def survey():
        people = pd.DataFrame({"age": rng.integers(6, size=300), "y": rng.integers(3, size=300)})
        people["n"] = rng.integers(500, 1500, 300)
        return people.groupby(["age", "y"]).n.sum().reset_index()

    table = survey()
    model = quick().fit(table, "y", "n")
    scaled = quick().fit(table.assign(n=table.n / 1024), "y", "n")
    assert np.array_equal(model.predict(table), scaled.predict(table))
    found = [metrics.evaluate(model, survey(), "y") for _ in range(20)]
    assert all(it.cases is None and it.verdict[1].grade != "poor" for it in found)


def test_a_frequency_must_be_whole(line):
    with pytest.raises(ValueError, match="row 1, column `frequency`.*whole number.*0.5"):
        quick().fit(*line, frequency=np.full(400, 0.5))


def test_the_command_and_dask_score_cases_alike(rng, tmp_path):
    cases = policies(rng, 2000)
    counts, path, out = counted(cases), tmp_path / "counts.csv", tmp_path / "model"
    counts.to_csv(path, index=False)
    assert "for 2000 cases" in command(
        "fit", path, "-t", "claims", "--frequency", "n", "-o", out, "--n-training-epochs", 3
    )
    model = mixden.load(out)
    due = pytest.approx(model.score(cases, "claims"))
    assert -json.loads(command("score", out, path, "--json"))["nll"] == due
    frame = dd.from_pandas(counts.rename(columns={"n": "m"}), npartitions=2)
    with dask.config.set(scheduler="synchronous"):
        assert mixden.dask.score(model, frame, "claims", frequency="m") == due
