"""Tables with one row for each combination of inputs and target, weighted by its cases."""

import dask
import dask.dataframe as dd
import mixden.dask
import numpy as np
import pandas as pd
import pytest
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
