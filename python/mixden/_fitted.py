"""What a fitted estimator does: predict, score, describe itself and save."""

import json
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from . import _mixden
from ._arguments import Floats
from ._distribution import Distribution
from ._options import Options
from ._tables import Layout
from ._warnings import ZeroProbabilityWarning, warn

_ROWS_NAMED = 20
_FEW_CELLS = 1000


class ScoreSums(NamedTuple):
    """What some rows add to a score."""

    rows: int
    log_likelihood: float
    weight: float
    impossible: list[int]


def mean_score(parts: Sequence[ScoreSums]) -> float:
    """The mean log-likelihood of a table, from its parts in order."""
    weight = sum(part.weight for part in parts)
    if weight == 0:
        raise ValueError("no row has a target and a weight above zero")
    impossible: list[int] = []
    first_row = 0
    for part in parts:
        impossible += (first_row + row for row in part.impossible)
        first_row += part.rows
    if impossible:
        warn(
            f"the model gives zero probability to {len(impossible)} of the rows, the first at "
            f"positions {impossible[:_ROWS_NAMED]}; see the target in summary()",
            ZeroProbabilityWarning,
        )
    return sum(part.log_likelihood for part in parts) / weight


class Predictor(Options, RegressorMixin, BaseEstimator):
    _MODEL: ClassVar[str]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __dask_tokenize__(self) -> bytes:
        """Dask tells dataclasses apart by their fields alone, and would mix up two fits."""
        return pickle.dumps(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        # The score is a log-likelihood, so thresholds meant for R² don't apply.
        tags.regressor_tags.poor_score = True
        return tags

    def _adopt(self, model: _mixden.Model, names: list[str] | None) -> None:
        """Takes on a model, and drops all that an earlier fit left."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        found = json.loads(model.describe())
        kinds = {column["name"]: column["kind"] for column in found["inputs"]}
        names = names or found["offered"]
        self._model = model
        self._layout = Layout(type(self).__name__, names, found["roles"], kinds)
        self.n_features_in_ = len(names)
        if self._layout.has_names:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.target_names_: list[str] = found["roles"]["targets"]
        self.options_ = {name: it for name, it in found["options"].items() if name != "model"}
        self.summary_: dict[str, Any] = found["summary"] | {"left_out": dict(found["left_out"])}
        self.learning_curves_: list[dict[str, Any]] = [
            {
                name: np.array(it, float) if isinstance(it, list) else it
                for name, it in curve.items()
            }
            for curve in found["curves"]
        ]

    def _fitted(self) -> _mixden.Model:
        if not hasattr(self, "_model"):
            raise NotFittedError(f"this {type(self).__name__} isn't fitted yet; call fit first")
        return self._model

    def predict_distribution(self, X: Any) -> Distribution:
        """The distribution of the targets for each row of X."""
        model = self._fitted()
        if self._is_small_matrix(X):
            engine = model.predict_matrix(self._layout.names, X, self.n_jobs)
        else:
            table = self._layout.inputs(X).table()
            engine = model.predict(table, 0, table.rows, self.n_jobs)
        return Distribution(engine, self.target_names_)

    def _is_small_matrix(self, X: Any) -> bool:
        """Whether X is a few rows that the engine can read as they are."""
        return (
            type(X) is np.ndarray
            and X.shape[1:] == (self.n_features_in_,)
            and 0 < X.size <= _FEW_CELLS
            and X.dtype == np.float64
            and X.flags.aligned
        )

    def iter_distributions(self, X: Any) -> Iterator[Distribution]:
        """`predict_distribution` in chunks of rows, each of a few tens of megabytes at most."""
        model, targets = self._fitted(), self.target_names_
        table, size = self._layout.inputs(X).table(), model.chunk_rows
        starts = range(0, max(table.rows, 1), size)
        return (
            Distribution(model.predict(table, at, at + size, self.n_jobs), targets) for at in starts
        )

    def _in_chunks(self, X: Any, query: Callable[[Distribution], Floats]) -> Floats:
        if self.__sklearn_is_fitted__() and self._is_small_matrix(X):
            return query(self.predict_distribution(X))
        return np.concatenate([query(chunk) for chunk in self.iter_distributions(X)])

    def predict(self, X: Any) -> Floats:
        """The mean for each row of X: (rows,), or (rows, targets)."""
        return self._in_chunks(X, Distribution.mean)

    def predict_quantiles(self, X: Any, levels: Any) -> Floats:
        """The quantiles for each row of X, worked out in chunks: (rows, levels)."""
        return self._in_chunks(X, lambda chunk: chunk.quantiles(levels))

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        right_censored: Any = None,
        left_censored: Any = None,
    ) -> float:
        """The mean log-likelihood; higher is better. The arguments are as in `fit`.

        A weight or censoring column of the fit is used unasked if X has it.
        """
        censoring = {"right_censored": right_censored, "left_censored": left_censored}
        return mean_score([self._score_sums(X, y, {"sample_weight": sample_weight, **censoring})])

    def _score_sums(self, X: Any, y: Any, given: Mapping[str, Any]) -> ScoreSums:
        model = self._fitted()
        rows = self._layout.observed(X, y, given)
        sums = _mixden.score(model, rows.table(), json.dumps(rows.roles), self.n_jobs)
        return ScoreSums(rows.count, *sums)

    def summary(self) -> str:
        """What the fit found and chose, and why, as `mixden inspect` puts it."""
        return str(self._fitted())

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model, for `load` or the command. An earlier file is replaced only whole."""
        self._fitted().save(path)
