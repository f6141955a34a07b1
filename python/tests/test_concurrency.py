"""Threads, forks, Ctrl-C and chunks."""

import _thread
import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import kmn, mdn
from mixden import Distribution, metrics
from mixden._estimator import progress
from numpy.testing import assert_array_equal


def test_one_model_serves_many_threads(line):
    model = mdn().fit(*line)
    batches = np.split(line[0], 40)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda X: model.predict_quantiles(X, [0.1, 0.9]), batches))
    assert_array_equal(np.concatenate(found), model.predict_quantiles(line[0], [0.1, 0.9]))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_fits_and_queries_work_after_a_fork(n_jobs, line):
    def work():
        model = mdn(n_members=2, n_jobs=n_jobs).fit(*line)
        # Enough rows for both the network and the query to use threads.
        return model.predict_distribution(np.tile(line[0], (10, 1))).median()

    expected = work()
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: assert_array_equal(work(), expected), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_ctrl_c_ends_a_fit_and_keeps_the_earlier_model(line):
    model = mdn().fit(*line)
    before = model.predict(line[0])
    model.set_params(n_training_epochs=100_000, early_stopping=False)
    # A process that was started in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer can only fire if the fit releases the GIL.
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        model.fit(*line)
    assert_array_equal(model.predict(line[0]), before)


def heavy_tailed_joint(rows):
    """Each row's cdf takes minutes."""
    factor = np.tril(np.ones((12, 12)))
    locs = np.linspace(-3, 0, 200 * 12).reshape(1, 200, 12)
    return Distribution.student_t(np.ones((rows, 200)), locs, factor[None, None], 3.0)


@pytest.mark.parametrize("n_jobs", [None, 1])
@pytest.mark.parametrize("work", ["one row", "rows", "metric", "explain", "shuffles", "conformal"])
def test_ctrl_c_ends_work_that_is_all_but_endless(work, n_jobs, line):
    X, y = line
    model = kmn(n_centers=400, n_training_epochs=1, n_jobs=n_jobs).fit(X, np.c_[y, X[:, 1]])
    before, many = model.predict(X), np.zeros((2_000_000, 2))
    endless = {
        "one row": lambda: heavy_tailed_joint(1).cdf(np.zeros(12)),
        "rows": lambda: model.predict_distribution(X).entropy(draws=2_000_000),
        "metric": lambda: metrics.cde_loss(heavy_tailed_joint(1), np.zeros((400_000, 12))),
        "explain": lambda: model.explain(many, X, target=0),
        "shuffles": lambda: metrics.permutation_importance(model, X, X, n_repeats=10**7),
        "conformal": lambda: model.conformalize(many, many),
    }
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        endless[work]()
    assert_array_equal(model.predict(X), before)


def test_long_queries_show_progress_under_verbose(line, capsys, monkeypatch):
    model = mdn().fit(*line).set_params(verbose=True)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 3600)
    model.predict(line[0])
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    model.predict(np.tile(line[0], (30, 1)))
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) > 1 and lines[-1].startswith("predicting") and "100%" in lines[-1]

    def stop(self, stage, fraction):
        raise LookupError(stage)

    predicted = model.predict_distribution(np.zeros((50_000, 2)))
    monkeypatch.setattr(progress.QueryProgress, "__call__", stop)
    with pytest.raises(LookupError, match="sampling"):
        predicted.sample_total(10**6)


def test_chunks_give_what_one_batch_gives(line, rng):
    model = kmn(n_centers=400, n_training_epochs=1).fit(*line)
    X, y = rng.normal(size=(4000, 2)), rng.normal(size=4000)
    whole = model.predict_distribution(X)
    assert len(list(model.iter_distributions(X))) > 1
    assert_array_equal(model.predict(X), whole.mean())
    assert model.score(X, y) == pytest.approx(whole.logpdf(y).mean(), rel=1e-12)
    assert model.predict(X[-1:]) == whole[-1].mean()
    assert whole.locs.strides[0] == 0
