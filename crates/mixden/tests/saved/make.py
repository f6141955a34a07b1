"""Adds any missing model of format 2, with what it predicts. It never replaces one.

These files stand for models that users have saved, and every later release must open them.
Those of format 1 were made in the same way, by the release that wrote that format.
"""

import json
import warnings
from pathlib import Path

import mixden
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
FORMAT_1 = {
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

#: A curve that only kernels can follow, with a trend and a long tail.
WAVY = np.sin(3 * x) + x + (town == "York") + rng.standard_t(4, ROWS) / 8
MANY = pd.DataFrame(
    {"x": rng.integers(-15, 15, 75 * ROWS) / 8, "gappy": rng.normal(size=75 * ROWS)}
)
RARE = rng.poisson(np.where(MANY.x % 0.25 == 0, 0.12, 0.01))
YEARS = PLAIN.assign(years=rng.uniform(0.1, 2, ROWS))
CLAIMS = rng.poisson(YEARS.years * np.exp(1 + x / 2 + other / 2))
CAPPED = np.where(other + x < -0.5, 0, np.minimum(LIFE, 5))
TEXT = PLAIN.assign(
    endless=np.where(rng.random(ROWS) < 0.2, np.sign(x) * np.inf, other),
    price=[f"{value:.2f}".replace(".", ",") for value in 5 + other],
    day=MIXED.sold.dt.strftime("%d/%m/%Y"),
)
NEW |= {
    "years": [1.0, 0.25, 2.0, 0.5],
    "endless": ["0.3", "inf", "-inf", None],
    "price": ["4,75", "6,5", None, "1,250"],
    "day": ["04/03/2021", "01/02/2023", None, "15/06/2030"],
}
SIX = WAVY[:, None] + other[:, None] + rng.normal(size=(ROWS, 6)) / 2
KINDS = np.c_[CAPPED, rng.poisson(LIFE / 4), np.round(4 * signal), other]
VISITS = {"interval_end": np.where(LIFE > 6, np.inf, np.ceil(LIFE + 0.1))}
ENTRY = {"truncated_below": LIFE * rng.uniform(0.2, 0.9, ROWS), "event": other < 1}
ENTRY |= {"truncated_above": LIFE + rng.uniform(5, 50, ROWS)}
HISTORY = PLAIN.assign(sold=MIXED.sold)

FORMAT_2 = {
    "mdn-guided": (Mdn, {}, MIXED, WAVY, {"sample_weight": rng.random(ROWS)}),
    "mdn-linear": (
        Mdn,
        {"guide": "linear", "categorical": ["lift"]},
        MIXED,
        signal,
        {"groups": rng.integers(40, size=ROWS)},
    ),
    "mdn-exact": (Mdn, {"guide": "exact", "effort": "thorough", "n_members": 3}, PLAIN, WAVY, {}),
    "mdn-quick": (Mdn, {"effort": "quick", "family": "student_t"}, TEXT, signal, {}),
    "mdn-timed": (Mdn, {"time_column": "sold"}, HISTORY, np.exp(WAVY), {}),
    "mdn-shares": (Mdn, {}, PLAIN, 1 / (1 + np.exp(-3 * signal)), {}),
    "mdn-cases": FORMAT_1["mdn-cases"],
    "mdn-calibrated": (Mdn, {}, PLAIN, WAVY, {}),
    "mdn-exposure": (Mdn, {}, YEARS, CLAIMS, {"exposure": "years"}),
    "mdn-poisson": (Mdn, {"family": "poisson"}, PLAIN, CLAIMS + 1, {"truncated_below": 1}),
    "mdn-rare": (Mdn, {"family": "negative_binomial"}, MANY, RARE, {}),
    "mdn-offset": (Mdn, {}, YEARS, WAVY + YEARS.years, {"offset": "years"}),
    "mdn-monotone": (
        Mdn,
        {"monotone": {"x": 1, "gappy": -1}},
        PLAIN.assign(gappy=other),
        CAPPED,
        {},
    ),
    "mdn-entry": (Mdn, {}, PLAIN, LIFE, ENTRY),
    "mdn-intervals": (Mdn, {}, PLAIN, np.floor(LIFE.clip(max=6)), VISITS),
    "mdn-full": (Mdn, {}, PLAIN, SIX[:, :2], {}),
    "mdn-shared": (Mdn, {"covariance_type": "shared", "family": "student_t"}, PLAIN, SIX, {}),
    "mdn-kinds": (Mdn, {}, PLAIN, KINDS, {}),
    "kmn-guided": (Kmn, {"n_centers": 5}, MIXED, np.exp(WAVY), {}),
    "kmn-framed": (Kmn, {"n_centers": 5}, PLAIN, SIX[:, :3], {}),
    "kmn-kinds": (Kmn, {"n_centers": 5}, PLAIN, KINDS, {}),
}


def add(path: Path, kind: type, options: dict, X: pd.DataFrame, y: np.ndarray, roles: dict) -> None:
    model = kind(**SMALL | options).fit(X, y, **roles)
    rows = {column: cells for column, cells in NEW.items() if column in X}
    new, at = pd.DataFrame(rows), np.asarray(y[:4], float)
    if "calibrated" in path.name:
        model = model.conformalize(X[:40], y[:40] + other[:40])
    predicted = model.predict_distribution(new)
    expected = {"logpdf": predicted.logpdf(at)}
    if at.ndim == 1:
        expected |= {"cdf": predicted.cdf(at), "median": predicted.median()}
        expected["far"] = predicted.quantiles([1e-4, 1 - 1e-4])
    if "calibrated" in path.name:
        expected["interval"] = model.predict_interval(new, coverage=0.8)
    flat = {query: values.ravel().tolist() for query, values in expected.items()}
    case = {"rows": rows, "y": at.ravel().tolist(), "expected": flat}
    path.with_suffix(".json").write_text(json.dumps(case, allow_nan=False) + "\n")
    model.save(path)


warnings.simplefilter("ignore", mixden.HorizonWarning)
for name, recipe in FORMAT_2.items():
    if not (path := FOLDER / "2" / f"{name}.mixden").exists():
        add(path, *recipe)
