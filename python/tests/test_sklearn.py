"""The estimators inside scikit-learn."""

import inspect
import json
import pickle

import mixden
import pytest
from conftest import kmn, mdn
from mixden import KernelMixtureNetwork, MixtureDensityNetwork, _mixden
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "training is stochastic, and repeating rows changes the batches and the held-out rows"
    ),
}


@pytest.mark.filterwarnings("ignore::mixden.ZeroProbabilityWarning")
@pytest.mark.parametrize(("make", "effort"), [(mdn, None), (kmn, None), (mdn, "quick")])
def test_scikit_learns_checks(make, effort):
    estimator = make(effort=effort, n_training_epochs=2, n_jobs=1)
    check_estimator(estimator, expected_failed_checks=EXPECTED_FAILURES, on_skip=None)


@pytest.mark.parametrize(
    ("kind", "model"), [(MixtureDensityNetwork, "mdn"), (KernelMixtureNetwork, "kmn")]
)
def test_options_are_those_of_the_engine(kind, model):
    options = [it for it in json.loads(_mixden.OPTIONS) if it["only_for"] in (None, model)]
    expected = {it["name"]: None for it in options if it["name"] != "model"}
    expected |= {"time_column": None, "categorical": None, "warm_start": False, "verbose": False}
    parameters = inspect.signature(kind).parameters
    assert {name: it.default for name, it in parameters.items()} == expected
    assert all(f"\n{name}\n" in kind.__doc__ for name in parameters)


def test_a_grid_search_over_a_pipeline_picks_the_better_model(line):
    X, y = line
    grid = {"mixturedensitynetwork__learning_rate": [1e-9, 0.02]}
    search = GridSearchCV(make_pipeline(StandardScaler(), mdn()), grid, cv=2).fit(X, y)
    assert search.best_index_ == 1
    assert_array_equal(mixden.predict_distribution(search, X).mean(), search.predict(X))


def test_cross_validation_scores_near_the_true_log_likelihood(line):
    X, y = line
    scores = cross_validate(mdn(n_training_epochs=40, n_centers=1), X, y, cv=4)["test_score"]
    # A spread that is half as wide again would lose 0.13.
    assert scores.mean() == pytest.approx(stats.norm.logpdf(y, 2 * X[:, 0], 0.5).mean(), abs=0.08)


def test_pickle_and_clone_give_the_same_model(either, mixed):
    model = either().fit(*mixed)
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(*mixed)):
        assert_array_equal(copy.predict(mixed[0]), model.predict(mixed[0]))


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("_networks", "MixtureDensityNetwork"),
        ("cde._networks", "KernelMixtureNetwork"),
        ("_mixden", "Model"),
        ("_tables", "Layout"),
        ("_distribution", "Distribution"),
        ("_batch", "_restore"),
    ],
)
def test_what_saved_pickles_name_stays_in_place(module, name):
    assert pickle.loads(f"cmixden.{module}\n{name}\n.".encode()).__name__ == name
