"""The options that both estimators take. The engine owns their meaning, defaults and checks."""

import json
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .. import _mixden
from .._tables.rows import column_name

OPTIONS: dict[str, dict[str, Any]] = {
    option["name"]: option for option in json.loads(_mixden.OPTIONS) if option["name"] != "model"
}

_Support = Literal["auto", "real", "positive"] | Sequence[float | None]
_Masses = Literal["auto"] | Sequence[float]
_Step = Literal["auto"] | float

_OWN_OPTIONS = {
    "time_column": "The name or position of the column of X that orders the rows. It isn't an "
    "input, and validation looks only forward.",
    "categorical": "The names or positions of numeric columns that hold codes of categories.",
    "warm_start": "Make `fit` train the fitted model further, in place of starting afresh.",
    "verbose": "Show the progress of fits and long queries, and summaries, on standard error.",
}


@dataclass(kw_only=True, repr=False, eq=False)
class Options:
    n_centers: int | None = None
    min_scale: float | None = None
    hidden_sizes: Sequence[int] | None = None
    hidden_nonlinearity: Literal["tanh", "relu", "elu", "silu", "identity"] | None = None
    weight_normalization: bool | None = None
    data_normalization: bool | None = None
    n_frequencies: int | None = None
    monotone: Mapping[str, int] | Mapping[int, int] | None = None
    recipe: Literal["auto", "classic"] | None = None
    effort: Literal["quick", "normal", "thorough"] | None = None
    guide: Literal["auto", "none", "linear", "kernel", "exact"] | None = None
    n_members: int | None = None
    n_training_epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    optimizer: Literal["adam", "muon"] | None = None
    early_stopping: bool | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    n_jobs: int | None = None
    x_noise_std: float | None = None
    y_noise_std: float | None = None
    dropout: float | None = None
    weight_decay: float | None = None
    l1_reg: float | None = None
    l2_reg: float | None = None
    entropy_reg_coef: float | None = None
    support: _Support | Sequence[_Support] | None = None
    point_masses: _Masses | Sequence[_Masses] | None = None
    resolution: _Step | Sequence[_Step] | None = None
    time_column: str | int | None = None
    categorical: Sequence[str | int] | None = None
    warm_start: bool = False
    verbose: bool | int = False


def document(model: str) -> str:
    """The section of a docstring that lists the options of a model."""
    helps = {name: it["help"] for name, it in OPTIONS.items() if it["only_for"] in (None, model)}
    entries = (
        f"{name}\n{textwrap.indent(textwrap.fill(text, 84), '    ')}\n"
        for name, text in (helps | _OWN_OPTIONS).items()
    )
    return "\nParameters\n----------\n" + "".join(entries)


def plain(name: str, value: Any) -> Any:
    """The value of an option as JSON can hold it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if name == "random_state" and isinstance(value, np.random.RandomState | np.random.Generator):
        return int.from_bytes(value.bytes(4), "little")
    if isinstance(value, list | tuple | range):
        if name == "support" and len(value) == 2:
            ends = zip(value, (-math.inf, math.inf), strict=True)
            value = [None if np.isscalar(it) and it == open_end else it for it, open_end in ends]
        return [plain(name, item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(name, item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"option `{name}`: can't be {value}")
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(f"option `{name}`: can't be a {type(value).__name__}")


def to_json(model: str, params: Mapping[str, Any], columns: Sequence[str]) -> str:
    if isinstance(directions := params.get("monotone"), Mapping):
        named = {column_name("monotone", key, columns): it for key, it in directions.items()}
        params = {**params, "monotone": named}
    options = {name: plain(name, value) for name, value in params.items() if name in OPTIONS}
    return json.dumps({"model": model, **options})
