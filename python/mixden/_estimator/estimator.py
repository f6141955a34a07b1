"""What a fitted estimator does with new rows: predict, score, calibrate, explain and report."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from typing import Any, Literal, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from .. import _mixden
from .._distribution.arguments import Floats, floats
from .._distribution.distribution import Distribution
from .._distribution.results import Region, regions
from .._tables.columns import FEW_CELLS
from .._tables.rows import by_role
from . import explanation
from .explanation import Explanation, Statistic
from .fitting import Fitting
from .progress import QueryProgress
from .report import Report
from .scoring import Part, mean_score

T = TypeVar("T")


class Estimator(RegressorMixin, Fitting):
    def predict_distribution(
        self, X: Any, *, exposure: Any = None, offset: Any = None
    ) -> Distribution:
        """The distribution of the targets for each row of X.

        A model that was fitted with an `exposure` or `offset` needs it here, and in every other
        prediction: one number, a value for each row, or the name of a column of X. Unless it is
        given, it is read from the column that had it in the fit.
        """
        model, known = self._fitted(), by_role(locals())
        if self._is_small_matrix(X, known):
            engine = model.predict_matrix(self._layout.names, X, self._running)
        else:
            table = self._layout.to_predict(X, known).table()
            engine = model.predict(table, 0, table.rows, self._running)
        return Distribution(engine, self.target_names_)

    def iter_distributions(
        self, X: Any, *, exposure: Any = None, offset: Any = None
    ) -> Iterator[Distribution]:
        """`predict_distribution` in chunks of rows, each of a few tens of megabytes at most."""
        return (chunk for chunk, _ in self._chunks(X, by_role(locals()), self._running))

    @overload
    def predict(
        self,
        X: Any,
        return_std: Literal[False] = False,
        *,
        exposure: Any = None,
        offset: Any = None,
    ) -> Floats: ...
    @overload
    def predict(
        self, X: Any, return_std: Literal[True], *, exposure: Any = None, offset: Any = None
    ) -> tuple[Floats, Floats]: ...
    def predict(
        self, X: Any, return_std: bool = False, *, exposure: Any = None, offset: Any = None
    ) -> Floats | tuple[Floats, Floats]:
        """The mean for each row of X: (rows,), or (rows, targets). With `return_std`, a pair of
        that and the standard deviation."""
        known = by_role(locals())
        if not return_std:
            return self._in_chunks(X, Distribution.mean, known)
        both = self._in_chunks(X, lambda chunk: np.stack([chunk.mean(), chunk.std()], -1), known)
        return both[..., 0].copy(), both[..., 1].copy()

    def predict_quantiles(
        self, X: Any, levels: Any, *, exposure: Any = None, offset: Any = None
    ) -> Floats:
        """The quantiles for each row of X, worked out in chunks: (rows, levels)."""
        return self._in_chunks(X, lambda chunk: chunk.quantiles(levels), by_role(locals()))

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        frequency: Any = None,
        right_censored: Any = None,
        left_censored: Any = None,
        event: Any = None,
        interval_end: Any = None,
        truncated_below: Any = None,
        truncated_above: Any = None,
        exposure: Any = None,
        offset: Any = None,
    ) -> float:
        """The mean log-likelihood; higher is better. The arguments are as in `fit`.

        A role's column in the fit is used unasked if X has it. Only weights and frequencies may
        be left out: `right_censored=False` says that no row is censored, and the same goes for
        `left_censored`, `interval_end` and the truncation limits.
        """
        given = by_role(locals())
        return mean_score([self._score_part(X, y, given)])

    def conformalize(self, X: Any, y: Any, **roles: Any) -> Self:
        """Calibrates the intervals and regions on rows that the fit didn't see.

        They then hold a new row at least as often as asked, if it is exchangeable with these.
        `roles` are as in `score`: each case with some weight counts once, and censored rows are
        refused. The calibration is saved with the model, and a new fit drops it.
        """
        self._model = _mixden.conformalize(
            self._fitted(), self._held_out(X, y, roles), self._running
        )
        return self

    def predict_interval(
        self, X: Any, coverage: ArrayLike = 0.9, *, exposure: Any = None, offset: Any = None
    ) -> Floats:
        """Each row's interval: (rows, 2), or (rows, targets, 2).

        A list of coverages adds an axis before the last, as in (rows, coverages, 2).

        It is conformal after `conformalize`, and unbounded if that had too few rows for the
        coverage. Otherwise it is the model's own central interval.
        """
        model, levels = self._fitted(), floats("coverage", coverage)
        if levels.ndim > 1 or levels.size == 0:
            raise ValueError("coverage must be one number, such as 0.9, or a list of them")

        def ends(chunk: Distribution) -> Floats:
            each = (_mixden.intervals(model, chunk._engine, level) for level in levels.flat)
            return np.stack([it.reshape(-1, 2) for it in each], axis=1)

        found = self._in_chunks(X, ends, by_role(locals()))
        return found.reshape(-1, *self._target_axis(), *levels.shape, 2)

    def predict_region(
        self, X: Any, coverage: float = 0.9, *, exposure: Any = None, offset: Any = None
    ) -> list[Region]:
        """Each row's highest-density region of one target; conformal after `conformalize`."""
        model, known = self._fitted(), by_role(locals())
        found = self._each_chunk(
            X, lambda chunk: _mixden.calibrated_regions(model, chunk._engine, coverage), known
        )
        return regions(itertools.chain.from_iterable(found))

    def region_threshold(
        self, X: Any, coverage: float = 0.9, *, exposure: Any = None, offset: Any = None
    ) -> Floats:
        """The density that bounds each row's region, for any number of targets."""
        predicted = self.predict_distribution(X, **by_role(locals()))
        return np.array(_mixden.thresholds(self._fitted(), predicted._engine, coverage))

    def region_contains(
        self,
        X: Any,
        y: ArrayLike,
        coverage: float = 0.9,
        *,
        exposure: Any = None,
        offset: Any = None,
    ) -> NDArray[np.bool_]:
        """Whether each row's region holds its y, for any number of targets."""
        predicted = self.predict_distribution(X, **by_role(locals()))
        values, _ = predicted._points(y)
        return np.array(_mixden.inside(self._fitted(), predicted._engine, values, coverage), bool)

    def member_spread(self, X: Any, *, exposure: Any = None, offset: Any = None) -> Floats:
        """How far the members' quantiles disagree, in the target's units: (rows[, targets])."""
        model, known = self._fitted(), by_role(locals())
        spread = _mixden.member_spread(
            model, self._layout.to_predict(X, known).table(), self._running
        )
        return spread.reshape(-1, *self._target_axis())

    def explain(
        self,
        X: Any,
        background: Any = None,
        statistic: Statistic = "mean",
        *,
        target: int | str | None = None,
        exposure: Any = None,
        offset: Any = None,
        **effort: Any,
    ) -> Explanation:
        """Each input's Shapley value in each row of X. They sum to its prediction less the base.

        Parameters
        ----------
        background
            The rows to compare with, such as the training rows. By default they are X's own or, if
            it has fewer than 20, one row of the training medians and commonest levels.
        statistic
            "mean", "std", "iqr", "restricted_mean", "median", or a quantile's level such as 0.9.
        target
            The name or position of one, if the model has several.
        exposure, offset
            As in `predict`. It gets a value too, like an input. A background that has no column for
            it takes the one number given, or else an exposure of 1 or an offset of 0.
        effort
            `max_background` (100 rows), `evaluations` (3,200 a row) and `random_state` (0).
        """
        model, layout, known = self._fitted(), self._layout, by_role(locals())
        others = None if background is None else explanation.unit_table(layout, background, known)
        tables = layout.to_predict(X, known).table(), others
        asked = explanation.to_json(statistic, explanation.target_name(layout, target), effort)
        return explanation.explain_rows(model, tables, self._running, asked)

    def outside_training(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row has an input past its training range, a new level, or a new gap."""
        return np.array(_mixden.outside(self._fitted(), self._layout.inputs(X).table()), bool)

    def report(
        self, X: Any, y: Any, path: str | PathLike[str] | None = None, **roles: Any
    ) -> Report:
        """An HTML page on how far the model can be believed, from rows that the fit didn't see.

        It shows in a notebook, and is saved to `path` if that is given. `roles` are as in `score`.
        """
        report = Report(_mixden.report(self._fitted(), self._held_out(X, y, roles), self._running))
        if path is not None:
            report.save(path)
        return report

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        # The score is a log-likelihood, so thresholds meant for R² don't apply.
        tags.regressor_tags.poor_score = True
        return tags

    def _held_out(self, X: Any, y: Any, given: Mapping[str, Any]) -> _mixden.Table:
        return self._layout.held_out(X, y, given).table()

    def _is_small_matrix(self, X: Any, known: Mapping[str, Any]) -> bool:
        """Whether X is a few rows that the engine can read as they are."""
        return (
            type(X) is np.ndarray
            and self._layout.known is None
            and all(it is None for it in known.values())
            and X.shape[1:] == (self.n_features_in_,)
            and 0 < X.size <= FEW_CELLS
            and X.dtype == np.float64
            and X.flags.aligned
        )

    def _in_chunks(
        self, X: Any, query: Callable[[Distribution], Floats], known: Mapping[str, Any]
    ) -> Floats:
        if self.__sklearn_is_fitted__() and self._is_small_matrix(X, known):
            return query(self.predict_distribution(X))
        return np.concatenate(self._each_chunk(X, query, known))

    def _chunks(
        self, X: Any, known: Mapping[str, Any], running: "_mixden._Running"
    ) -> Iterator[tuple[Distribution, float]]:
        """Each chunk's distributions, and the share of the rows up to its end."""
        model, targets = self._fitted(), self.target_names_
        table, size = self._layout.to_predict(X, known).table(), model.chunk_rows
        rows = max(table.rows, 1)
        return (
            (
                Distribution(model.predict(table, at, at + size, running), targets),
                (at + size) / rows,
            )
            for at in range(0, rows, size)
        )

    def _each_chunk(
        self, X: Any, query: Callable[[Distribution], T], known: Mapping[str, Any]
    ) -> list[T]:
        found, progress, done = [], QueryProgress(), 0.0
        try:
            for chunk, share in self._chunks(X, known, (self.n_jobs, None)):
                found.append(query(chunk))
                done = min(share, 1.0)
                if self.verbose:
                    progress("predicting", done)
        finally:
            progress.close(done == 1)
        return found

    def _score_part(self, X: Any, y: Any, given: Mapping[str, Any]) -> Part:
        model = self._fitted()
        rows = self._layout.observed(X, y, given)
        return rows.count, model.score(rows.table(), self._running)

    def _target_axis(self) -> tuple[int, ...]:
        return (len(self.target_names_),) if len(self.target_names_) > 1 else ()


def checked(model: Any) -> Estimator:
    if not isinstance(model, Estimator):
        raise TypeError(f"expected a mixden estimator, not {type(model).__name__}")
    return model
