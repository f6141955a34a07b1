"""Fits, predictions and searches on a real cluster of two worker processes."""

import json
import os
import pickle

import dask
import dask.dataframe as dd
import joblib
import mixden
import mixden.dask
import numpy as np
import pandas as pd
import pytest
from conftest import kmn, mdn
from distributed import Client, LocalCluster, WorkerPlugin
from scipy import stats
from sklearn.model_selection import GridSearchCV

ROWS = 3000
QUICK = {"n_members": 2}


@pytest.fixture(scope="module")
def cluster():
    size = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    with (
        LocalCluster(**size, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    with cluster.as_current(), dask.config.set(scheduler=cluster):
        yield cluster


@pytest.fixture
def no_cluster():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def table(rng):
    """y = 2x + 3 [York] + N(0, 0.5²), sorted so that no partition is like the whole."""
    x, town = np.sort(rng.normal(size=ROWS)), rng.choice(["Ely", "Hull", "York"], ROWS)
    y = 2 * x + 3 * (town == "York") + rng.normal(0, 0.5, ROWS)
    return pd.DataFrame({"x": x, "town": town, "y": y})


def spread(table):
    return dd.from_pandas(table, npartitions=6)


def section(model, first, stop):
    return model.summary().split(first, 1)[1].split(stop, 1)[0]


def test_a_cluster_gives_an_ordinary_model_near_the_truth(client, table, either, tmp_path):
    model = mixden.dask.fit(either(**QUICK), spread(table), "y")
    assert model.score(table, "y") > -np.log(0.5 * np.sqrt(2 * np.pi * np.e)) - 0.15
    assert model.summary_["rows"] == ROWS and len(model.learning_curves_) == 2
    assert model.summary_["validation"]["rows"] == pytest.approx(ROWS / 10, abs=2)
    model.save(tmp_path / "model")
    assert np.array_equal(mixden.load(tmp_path / "model").predict(table), model.predict(table))


def test_predictions_and_scores_by_partition_equal_those_at_once(client, table, rng):
    table["w"] = np.where(table.index < 500, 0, rng.random(ROWS) * table.index)
    model, frame = mdn().fit(table, "y", "w"), spread(table)
    means = mixden.dask.predict(model, frame).compute()
    assert means.index.equals(table.index)
    assert means["y"].to_numpy() == pytest.approx(model.predict(table), abs=1e-5)
    found = mixden.dask.predict_quantiles(model, frame, [0.05, 0.5]).compute()
    assert list(found) == ["q0.05", "q0.5"]
    assert list(mixden.dask.predict_quantiles(model, frame, [1e-5, 1]).columns) == [
        "q0.00001",
        "q1",
    ]
    assert found.to_numpy() == pytest.approx(model.predict_quantiles(table, [0.05, 0.5]), abs=1e-5)
    above = mixden.dask.predict(model, frame[frame.x > 0], {"above": lambda d: d.sf(2)}).compute()
    expected = model.predict_distribution(table[table.x > 0]).sf(2)
    assert above["above"].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert mixden.dask.score(model, frame, "y") == pytest.approx(model.score(table, "y"))


def test_two_fits_with_the_same_options_are_not_mixed_up(client, table):
    frame, shifts = spread(table), (0, 100)
    models = [mdn().fit(table.assign(y=table.y + shift), "y") for shift in shifts]
    lazy = [mixden.dask.predict(model, frame) for model in models]
    means = [it["y"].mean().compute() for it in lazy]
    assert means == pytest.approx([table.y.mean() + shift for shift in shifts], abs=1)


def test_amounts_that_became_text_are_numbers(client, table):
    rounded = table.assign(x=table.x.round(2))
    frames = spread(rounded), spread(rounded.assign(x=rounded.x.map("{:.2f}".format)))
    models = [mixden.dask.fit(mdn(n_members=2), frame, "y") for frame in frames]
    assert np.array_equal(*(model.predict(rounded) for model in models))


@pytest.mark.parametrize("kind", ["datetime64[s]", object])
def test_a_date_column_may_be_empty_in_the_first_partition(kind, client, table):
    days = pd.Series(pd.date_range("2020-01-01", periods=len(table)).date, table.index)
    late = table.assign(day=days.astype(kind).where(np.arange(len(table)) > len(table) / 2))
    with dask.config.set({"dataframe.convert-string": False}):
        model = mixden.dask.fit(mdn(n_members=2), spread(late), "y")
    assert "dates from 202" in model.summary()


def test_a_search_runs_on_the_workers(client, line):
    def search(n_jobs):
        scoring = {"score": lambda model, X, y: model.score(X, y), "pid": lambda *_: os.getpid()}
        grid = GridSearchCV(mdn(), {"n_centers": [1, 3]}, scoring=scoring, refit=False, cv=2)
        return grid.set_params(n_jobs=n_jobs).fit(*line).cv_results_

    with joblib.parallel_config(backend="dask", client=client):
        found = search(2)
    assert set(found["split0_test_pid"]) <= set(client.run(os.getpid).values())
    assert np.array_equal(found["mean_test_score"], search(None)["mean_test_score"])


def test_losing_a_worker_in_mid_fit_changes_nothing(client, table, tmp_path):
    marker = tmp_path / "lost"

    class DiesOnce(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and "train_shard" in str(key):
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    whole = mixden.dask.fit(mdn(**QUICK), spread(table), "y")
    before = set(client.run(os.getpid).values())
    client.register_plugin(DiesOnce(), name="dies-once")
    survivor = mixden.dask.fit(mdn(**QUICK), spread(table), "y")
    client.unregister_worker_plugin("dies-once")
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert pickle.dumps(survivor._model) == pickle.dumps(whole._model)


@pytest.mark.parametrize("odd", [0.0, -1.0, 2.5, 1e4])
def test_one_odd_row_counts_as_on_one_machine(no_cluster, table, rng, odd):
    table["y"] = rng.poisson(2, ROWS) if odd == 2.5 else rng.exponential(size=ROWS)
    table["y"] = table["y"].astype(float)
    table.loc[ROWS - 1, ["x", "y"]] = np.nan, odd
    table.loc[[900, 1700, 2900], "town"] = "Wells"
    table.loc[:600, "town"] = None
    brief = QUICK | {"n_training_epochs": 1}
    model, alone = mixden.dask.fit(kmn(**brief), spread(table), "y"), kmn(**brief).fit(table, "y")
    assert "4 levels, with gaps" in model.summary()
    assert section(model, "Rows", "Model") == section(alone, "Rows", "Model")
    assert np.isfinite(model.score(table, "y"))


def test_weights_and_censoring_reach_the_shards(no_cluster, rng):
    y = np.r_[rng.normal(5, 1, ROWS), rng.normal(-20, 1, ROWS)]
    table = pd.DataFrame({"x": rng.normal(size=len(y)), "y": np.minimum(y, 5.5), "cut": y > 5.5})
    table["w"] = np.repeat([1.0, 0.0], ROWS)
    model = mdn(**QUICK, n_centers=1, support="real")
    mixden.dask.fit(model, spread(table), "y", "w", right_censored="cut")
    assert model.summary_["without_weight"] == ROWS
    assert model.summary_["censored"] == table["cut"].sum()
    # Taking the cut values for exact would give 4.8.
    assert model.predict_quantiles(table[:50], [0.5]).mean() == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("effort", ["quick", None])
def test_one_shard_is_a_fit_on_one_machine(no_cluster, table, effort):
    table = table[::5]
    model = mixden.dask.fit(mdn(**QUICK, effort=effort), spread(table), "y", n_shards=1)
    alone = mdn(**QUICK, effort=effort).fit(table, "y")
    assert np.array_equal(model.predict(table), alone.predict(table))
    assert model.summary_ == alone.summary_


def test_shards_with_guides_of_their_own_merge_into_an_ordinary_model(
    no_cluster, table, either, tmp_path
):
    rows, new, path = table[::3], table[1::3], tmp_path / "model"
    model = mixden.dask.fit(either(n_members=3, effort=None), spread(rows), "y", n_shards=2)
    truth = stats.norm.logpdf(new.y, 2 * new.x + 3 * (new.town == "York"), 0.5).mean()
    assert model.score(new, "y") == pytest.approx(truth, abs=0.1)
    # Only a guide carries the line on past the last x, which is near 3.
    assert model.predict(pd.DataFrame({"x": [5], "town": "Ely"})) == pytest.approx(10, abs=1)
    assert model.member_spread(new).min() > 0 and model.member_spread(new).mean() < 0.25

    def guides(model):
        model.save(path)
        data = path.read_bytes()
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return [it["guidance"] for it in json.loads(header["__metadata__"]["mixden"])["stacks"]]

    first, second = guides(model)
    assert first["guide"] != second["guide"]
    assert np.array_equal(mixden.load(path).predict(new), model.predict(new))
    model.set_params(warm_start=True).fit(rows, "y")
    assert model.score(new, "y") == pytest.approx(truth, abs=0.1)
    kept = guides(model)
    assert len(kept) == 2 and model.options_["n_members"] == 3
    # A guide always stays if the rows are under half of its own.
    assert guides(model.fit(table[2::15], "y")) == kept
    assert model.score(new, "y") == pytest.approx(truth, abs=0.1)


def test_rows_of_zero_probability_are_numbered_across_partitions(no_cluster, table):
    model = mdn(support=(-50, 50), n_training_epochs=1).fit(table, "y")
    table.loc[[3, 2600], "y"] = 99
    with pytest.warns(mixden.ZeroProbabilityWarning, match=r"2 of the rows.*\[3, 2600\]"):
        assert mixden.dask.score(model, spread(table), "y") == -np.inf


def test_members_start_apart_and_share_out_the_shards(no_cluster, table):
    model = mdn(n_members=5, n_centers=1, n_training_epochs=1, learning_rate=1e-12)
    mixden.dask.fit(model, spread(table), ["x", "y"], n_shards=3)
    assert model.options_["n_members"] == 5 and "1 of 3 shards" in model.summary()
    means = np.asarray(model.predict_distribution(table[:1]).locs)[0, :, 0]
    assert len(means) == 5 and np.diff(np.sort(means)).min() > 1e-6


def test_shards_leave_room_for_the_work_on_their_rows(no_cluster, table, monkeypatch):
    # The rows arrive as 60 kB, and take 336 kB to train on.
    monkeypatch.setattr("mixden.dask._fit._SHARD_BYTES", 100_000)
    model = mixden.dask.fit(mdn(n_members=None, n_training_epochs=1), spread(table), "y")
    assert "1 of 4 shards" in model.summary()


def test_mistakes_are_named(no_cluster, table):
    frame = spread(table)
    with pytest.raises(TypeError, match="Dask DataFrame"):
        mixden.dask.fit(mdn(), table, "y")
    with pytest.raises(TypeError, match="y must name a column"):
        mixden.dask.fit(mdn(), frame, frame.y)
    with pytest.raises(ValueError, match="2 shards needs a member"):
        mixden.dask.fit(mdn(n_members=1), frame, "y")
    with pytest.raises(ValueError, match="no column named `town`"):
        mixden.dask.predict(mdn().fit(table, "y"), frame[["x"]])
    table.loc[2599, "y"] = np.inf
    with pytest.raises(ValueError, match="row 2600, column `y`"):
        mixden.dask.fit(mdn(**QUICK), spread(table), "y")


def test_a_tiny_frame_and_a_query_of_several_columns_are_refused_by_name(no_cluster, table):
    with pytest.raises(ValueError, match="has 10 in all; lower `n_shards`"):
        mixden.dask.fit(mdn(n_members=2), spread(table.head(10)), "y")
    model = mdn().fit(table, "y")
    with pytest.raises(ValueError, match="query `both` must give one value"):
        mixden.dask.predict(model, spread(table), {"both": lambda d: d.interval(0.9)})


def test_shards_share_each_targets_kind(no_cluster, rng):
    x = rng.normal(size=600)
    rows = pd.DataFrame({"x": x, "count": rng.poisson(1, 600), "amount": np.maximum(x, 0) ** 2})
    frame = dd.from_pandas(rows, npartitions=2)
    model = mixden.dask.fit(kmn(**QUICK), frame, ["count", "amount"], n_shards=2)
    count, amount = model.predict_distribution(rows[["x"]]).sample(5).T
    assert (count == count.round()).all()
    assert abs((amount == 0).mean() - (x <= 0).mean()) < 0.05
