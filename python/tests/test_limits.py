"""Requests too large to serve are refused before any training, and never abort the process."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import mdn


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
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
