"""The grid and folds of a search as the engine takes them, and its results as scikit-learn's."""

import itertools
import json
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import check_cv

from .._distribution.arguments import count
from .options import plain

Grid: TypeAlias = Mapping[str, Sequence[Any]]


def grids(param_grid: Grid | Sequence[Grid] | None) -> list[Grid] | None:
    if param_grid is None:
        return None
    listed = list(param_grid) if isinstance(param_grid, Sequence) else [param_grid]
    if not all(isinstance(grid, Mapping) for grid in listed):
        raise TypeError("param_grid must be a dict of lists of values, or a list of such dicts")
    if any("model" in grid for grid in listed):
        raise ValueError("param_grid can't change the model; search with each estimator")
    return listed


def to_json(listed: list[Grid] | None) -> str | None:
    def values(name: str, given: Any) -> Any:
        is_list = isinstance(given, list | tuple | range | np.ndarray)
        return [plain(name, value) for value in given] if is_list else None

    if listed is None:
        return None
    return json.dumps([{name: values(name, it) for name, it in grid.items()} for grid in listed])


def folds(cv: Any, rows: int, y: Any, groups: Any) -> int | list[tuple[list[int], list[int]]]:
    """A number of folds, or the splits of a scikit-learn splitter or of an iterable."""
    if isinstance(cv, Integral):
        return count("cv", cv)
    positions = np.arange(rows)
    splits = check_cv(cv).split(positions[:, None], y, groups)
    try:
        return [(positions[train].tolist(), positions[test].tolist()) for train, test in splits]
    except IndexError as error:
        raise ValueError(f"cv must give positions of the rows of X: {error}") from None


def results(trials: list[dict[str, Any]], listed: list[Grid] | None) -> dict[str, Any]:
    """`cv_results_`. A fold that a candidate skipped has the score NaN."""
    params = [trial["options"] for trial in trials]
    if listed is not None:
        # The user's own values, in the engine's order: the last option changes fastest.
        params = [
            dict(zip(grid, values, strict=True))
            for grid in listed
            for values in itertools.product(*grid.values())
        ]
    names = dict.fromkeys(name for candidate in params for name in candidate)
    splits = itertools.zip_longest(*(trial["fold_scores"] for trial in trials))
    return {
        "params": params,
        **{f"param_{name}": [candidate.get(name) for candidate in params] for name in names},
        **{f"split{at}_test_score": np.array(scores, float) for at, scores in enumerate(splits)},
        "mean_test_score": np.array([trial["mean"] for trial in trials], float),
        "std_test_score": np.array([trial["std"] for trial in trials], float),
        "behind_best": np.array([trial["behind"] for trial in trials], float),
        "rank_test_score": np.array([trial["rank"] for trial in trials]),
        "total_fit_time": np.array([trial["seconds"] for trial in trials], float),
    }
