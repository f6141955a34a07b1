"""Adds any missing model to this folder, with what it predicts. It never replaces one.

These files stand for models that users have saved, and every later release must open them.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from mixden import KernelMixtureNetwork as Kmn
from mixden import MixtureDensityNetwork as Mdn

FOLDER = Path(__file__).parent
ROWS = 400
SMALL = {"n_members": 2, "hidden_sizes": [4], "n_centers": 2, "n_training_epochs": 6}
SMALL |= {"n_frequencies": 1, "batch_size": 32, "learning_rate": 0.05}

rng = np.random.default_rng(0)
x, noise, other = rng.normal(size=(3, ROWS))
town = rng.choice(["Ely", "Hull", "York"], ROWS)
signal = x + (town == "York") + noise / 2
PLAIN = pd.DataFrame({"x": x})
MIXED = PLAIN.assign(
    gappy=np.where(rng.random(ROWS) < 0.2, np.nan, other),
    town=np.where(rng.random(ROWS) < 0.1, None, town),
    lift=rng.choice(["no", "yes"], ROWS),
    sold=pd.to_datetime(1.6e9 + rng.integers(0, 10**8, ROWS), unit="s"),
    constant=1.0,
)
#: Ordinary rows, then gaps, then values that training never saw.
NEW = {
    "x": [-1.0, 0.5, 0.0, 9.0],
    "gappy": [0.3, -1.2, None, -40.0],
    "town": ["Ely", "York", None, "Wells"],
    "lift": ["no", "yes", None, "maybe"],
    "sold": ["2021-03-04T05:06:07", "2023-01-01", None, "2030-06-15T12:00:00"],
}
PAIR = np.c_[signal, np.exp(signal / 2 + other / 2)]
LIFE = np.exp(signal)
GRID = pd.DataFrame({"x": np.sign(x), "y": noise.round()}).value_counts().reset_index(name="n")
CLASSIC = {"recipe": "classic", "n_members": 1, "n_frequencies": 0}

#: For each name: the estimator, its options, the inputs, the targets and other roles.
MODELS = {
    "mdn-columns": (Mdn, {}, MIXED, signal, {"sample_weight": rng.random(ROWS)}),
    "mdn-classic": (Mdn, CLASSIC | {"weight_normalization": True}, PLAIN, signal, {}),
    "mdn-student": (Mdn, {"family": "student_t", "hidden_nonlinearity": "elu"}, PLAIN, signal, {}),
    "mdn-claims": (Mdn, {}, PLAIN, np.where(other > 0, 0, np.minimum(LIFE, 5)), {}),
    "mdn-counts": (Mdn, {"hidden_nonlinearity": "relu"}, PLAIN, rng.poisson(LIFE), {}),
    # Format 1 guessed that these, which it was given as weights, were frequencies.
    "mdn-cases": (Mdn, {}, GRID[["x"]], GRID.y, {"frequency": GRID.n}),
    "mdn-censored": (Mdn, {}, PLAIN, np.minimum(LIFE, 4), {"right_censored": LIFE > 4}),
    "mdn-full": (Mdn, {"covariance_type": "full"}, PLAIN, PAIR, {}),
    "mdn-isotropic": (Mdn, {"covariance_type": "isotropic"}, PLAIN, PAIR, {}),
    "mdn-laplace": (Mdn, {"family": "laplace", "data_normalization": False}, PLAIN, PAIR, {}),
    "mdn-calibrated": (Mdn, {"hidden_nonlinearity": "identity"}, PLAIN, signal, {}),
    "kmn-columns": (Kmn, {"n_centers": 5}, MIXED, signal, {}),
    "kmn-shares": (Kmn, {"n_centers": 5, "support": (0, 1)}, PLAIN, LIFE / (1 + LIFE), {}),
    "kmn-rounded": (Kmn, {"n_centers": 5}, PLAIN, np.round(2 * signal) / 2, {}),
    "kmn-pair": (Kmn, CLASSIC | {"n_centers": 5, "n_members": 2}, PLAIN, PAIR, {}),
}

for name, (kind, options, X, y, roles) in MODELS.items():
    path = FOLDER / f"{name}.mixden"
    if path.exists():
        continue
    model = kind(**SMALL | options).fit(X, y, **roles)
    rows = {column: cells for column, cells in NEW.items() if column in X}
    new, at = pd.DataFrame(rows), np.asarray(y[:4], float)
    if "calibrated" in name:
        model = model.conformalize(X[:40], y[:40] + other[:40])
    predicted = model.predict_distribution(new)
    expected = {"logpdf": predicted.logpdf(at)}
    if at.ndim == 1:
        expected |= {"cdf": predicted.cdf(at), "median": predicted.median()}
    if "calibrated" in name:
        expected["interval"] = model.predict_interval(new, coverage=0.8)
    flat = {query: values.ravel().tolist() for query, values in expected.items()}
    case = {"rows": rows, "y": at.ravel().tolist(), "expected": flat}
    model.save(path)
    path.with_suffix(".json").write_text(json.dumps(case, allow_nan=False) + "\n")
