"""Requests too large to serve are refused at once, and never abort the process."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import mdn

needs_a_cap = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")

CAPPED = """
import resource, sys
import numpy as np
from mixden import Distribution, MixtureDensityNetwork, _mixden

def mdn(**options):
    return MixtureDensityNetwork(n_training_epochs=1, hidden_sizes=[2], n_jobs=1, **options)

x = np.random.default_rng(0).normal(size=(200_000, 1))
model = mdn(n_centers=100).fit(x[:50], x[:50])
one, many = model.predict_distribution(x[:1]), model.predict_distribution(x[:1000])
joint = Distribution.normal([[1.0]], [[[0.0, 0.0]]], [[[1.0, 1.0]]])
joint.energy_score([0, 0])
wide = np.random.default_rng(1).normal(size=(600, 256))
of_wide = mdn(effort="quick", n_members=1, n_frequencies=0).fit(wide, wide[:, 0] + x[:600, 0])
many_zeros = np.zeros(30_000_000)
with open("/proc/self/statm") as file:
    cap = int(file.read().split()[0]) * resource.getpagesize() + 200_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for request in sys.argv[1:]:
    try:
        eval(request)
    except MemoryError as error:
        print(error)
of_wide.explain(wide[:1], background=wide[1:2], evaluations=250_000)
print(many.sample(1000).shape)
"""

TOO_LARGE = {
    "many.sample(100_000)": "sample",
    "many.quantiles(np.linspace(0, 1, 100_000))": "quantiles",
    "many.pdf_grid(x)": "pdf_grid",
    "one.cdf(many_zeros)": "copying an argument",
    "one[np.zeros(100_000, int)]": "selecting rows",
    "one.highest_density_region(np.zeros(500_000))": "the query",
    "one.density_rank(np.zeros(2_000_000))": "density_rank",
    "joint[np.zeros(500_000, int)].marginal(0).modes()": "the query",
    "joint.energy_score([0, 0], draws=10_000_000)": "drawing from a row",
    "joint.conditional({0: np.zeros(2_000_000)})": "conditional",
    "model.predict_distribution(x)": "predicting",
    "model.predict_distribution(np.broadcast_to(0.0, (10**8, 1)))": "holding the table's rows",
    "_mixden.Model((2**25).to_bytes(8, 'little') + b'{')": "the model",
    "mdn(n_members=256).fit(x, x)": "holding the table's rows",
    "many.sample_total(10**8)": "sample_total",
    "joint.entropy(draws=10**8)": "drawing from a row",
    "joint[np.zeros(700_000, int)].modes()": "the query",
    "model.explain(np.broadcast_to(0.0, (10**7, 1)), background=x[:1])": "explain",
    "mdn(effort='quick', n_members=1, n_centers=5000, covariance_type='diagonal')"
    ".fit(x[:600], wide[:, :6])": "training",
    "mdn(guide='exact').fit(x[:6000], np.sin(3 * x[:6000]))": "the guide",
    "mdn(effort='quick', covariance_type='full', n_centers=1).fit(x[:600], wide[:, :160])": (
        "training on so many targets"
    ),
}


@needs_a_cap
def test_results_and_rows_too_large_for_the_memory_are_refused():
    run = [sys.executable, "-c", CAPPED, *TOO_LARGE]
    # Each further arena would take 64 MB of the address space.
    env = os.environ | {"MALLOC_ARENA_MAX": "1", "RAYON_NUM_THREADS": "2"}
    *refusals, last = subprocess.check_output(run, text=True, env=env).splitlines()
    assert [line.split(" needs about ")[0] for line in refusals] == list(TOO_LARGE.values())
    assert last == "(1000, 1000)"


@needs_a_cap
def test_a_network_too_large_for_the_memory_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,3.5\n3,1\n")
    capped = ["sh", "-c", 'ulimit -v 2000000; exec "$0" "$@"', sys.executable, "-m", "mixden"]
    words = "fit t.csv --target y --n-members 1 --n-jobs 1 --hidden-sizes 8192,8192,8192"
    done = subprocess.run([*capped, *words.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "which the system won't give" in done.stderr


def test_levels_too_long_to_save_are_refused_by_the_fit(rng):
    levels = [f"{'a' * 1_000_000}{number}" for number in range(68)]
    table = pd.DataFrame({"x": pd.Categorical.from_codes(np.arange(204) % 68, levels)})
    with pytest.raises(ValueError, match="the model's header"):
        mdn().fit(table, rng.normal(size=204))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"effort": "thorough", "n_members": 256, "hidden_sizes": (1024, 1024)}, "of weights"),
        ({"monotone": {"x0": 10**30}}, "expected 1 or -1"),
        ({"support": [(-1, 1e16)] * 1000}, "an entry for each target"),
        ({"point_masses": list(range(1000))}, "at most 32"),
        ({"family": "poisson"}, "from 0 to 1e12"),
    ],
)
def test_absurd_values_of_an_option_are_refused_by_name(line, options, words):
    with pytest.raises(ValueError, match=words):
        mdn(**options).fit(line[0], np.arange(400) * 1e13)


def test_absurd_sizes_of_a_query_are_refused_by_name(line):
    model = mdn(n_training_epochs=1).fit(*line)
    for option in ["max_background", "evaluations"]:
        with pytest.raises(ValueError, match=option):
            model.explain(line[0][:1], **{option: 10**9})
    with pytest.raises(ValueError, match="sample_total would give 1000000000000 values"):
        model.predict_distribution(line[0]).sample_total(10**12)
