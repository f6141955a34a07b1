"""Fits, predictions and searches on a real cluster of two worker processes."""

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
    assert model.summary_["validation"]["rows"] == 2 * ROWS / 10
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
        begun = 0

        def transition(self, key, start, finish, **_):
            self.begun += finish == "executing" and "_serve" in str(key)
            if self.begun > 8:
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


def test_one_guide_learns_from_every_shard_though_the_client_sees_few_inputs(
    no_cluster, table, either, monkeypatch, tmp_path
):
    rows, new, path = table[::3], table[1::3], tmp_path / "model"
    monkeypatch.setattr("mixden.dask._fit._SAMPLE_ROWS", 200)
    model = mixden.dask.fit(either(n_members=3, effort=None), spread(rows), "y", n_shards=4)
    truth = stats.norm.logpdf(new.y, 2 * new.x + 3 * (new.town == "York"), 0.5).mean()
    assert model.score(new, "y") == pytest.approx(truth, abs=0.1)
    # Only a guide carries the line on past the last x, which is near 3.
    assert model.predict(pd.DataFrame({"x": [5], "town": "Ely"})) == pytest.approx(10, abs=1)
    assert model.member_spread(new).min() > 0 and model.member_spread(new).mean() < 0.25
    model.save(path)
    assert np.array_equal(mixden.load(path).predict(new), model.predict(new))
    model.set_params(warm_start=True).fit(rows, "y")
    assert model.score(new, "y") == pytest.approx(truth, abs=0.1)
    assert model.options_["n_members"] == 3


def test_the_inputs_stay_on_the_workers(client, monkeypatch):
    def partition(seed):
        return pd.DataFrame(np.random.default_rng(seed).normal(size=(10_000, 40))).add_prefix("x")

    frame = dd.from_map(partition, range(4))
    monkeypatch.setattr("mixden.dask._fit._SAMPLE_ROWS", 500)
    gather, received = client._gather, []

    async def counted(*args, **kwargs):
        found = await gather(*args, **kwargs)
        received.append(len(pickle.dumps(found)))
        return found

    monkeypatch.setattr(client, "_gather", counted)
    brief = {"n_training_epochs": 1, "n_frequencies": 0, "hidden_sizes": (4,), "n_centers": 1}
    mixden.dask.fit(mdn(**brief, early_stopping=False), frame, "x0")
    # At least the targets and the fingerprints, of a table of 13 MB.
    assert 16 * 40_000 < sum(received) < 3e6


def test_rows_of_zero_probability_are_numbered_across_partitions(no_cluster, table):
    model = mdn(support=(-50, 50), n_training_epochs=1).fit(table, "y")
    table.loc[[3, 2600], "y"] = 99
    with pytest.warns(mixden.ZeroProbabilityWarning, match=r"2 of the rows.*\[3, 2600\]"):
        assert mixden.dask.score(model, spread(table), "y") == -np.inf


def test_a_lone_member_learns_a_level_whose_rows_are_all_in_one_partition(no_cluster, table):
    table.loc[ROWS - 40 :, ["town", "y"]] = "Wells", -5.0
    table["y"] += np.sin(table.index) / 10
    model = mixden.dask.fit(mdn(n_training_epochs=30), spread(table), "y", n_shards=8)
    assert model.options_["n_members"] == 1
    assert np.median(model.predict_quantiles(table.tail(40), [0.5])) == pytest.approx(-5, abs=0.5)


def test_shards_leave_room_for_the_work_on_their_rows(no_cluster, table, monkeypatch):
    # The rows are encoded in 24 kB, and take 168 kB to work on.
    monkeypatch.setattr("mixden.dask._workers._SHARD_BYTES", 50_000)
    sizes = set()
    serve = mixden.dask._workers._serve

    def noted(shard, *rest):
        sizes.add(len(shard))
        return serve(shard, *rest)

    monkeypatch.setattr("mixden.dask._workers._serve", noted)
    mixden.dask.fit(mdn(n_training_epochs=1), spread(table), "y")
    assert sizes == {24_000 // 4}


def test_mistakes_are_named(no_cluster, table):
    frame = spread(table)
    with pytest.raises(TypeError, match="Dask DataFrame"):
        mixden.dask.fit(mdn(), table, "y")
    with pytest.raises(TypeError, match="y must name a column"):
        mixden.dask.fit(mdn(), frame, frame.y)
    with pytest.raises(ValueError, match="`n_shards` is 1000000000, above the limit"):
        mixden.dask.fit(mdn(), frame, "y", n_shards=10**9)
    lengths = iter(range(50, 99))
    changing = dd.from_map(lambda _: table.head(next(lengths)), range(2), meta=table)
    with pytest.raises(ValueError, match="other rows, or another order, when it was computed"):
        mixden.dask.fit(mdn(), changing, "y")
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
