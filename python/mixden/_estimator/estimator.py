"""What both estimators do: fit, search, predict, score, calibrate, report and save."""

import itertools
import json
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, Literal, Self, TypedDict, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from .. import _mixden
from .._distribution.arguments import Floats, floats
from .._distribution.distribution import Distribution
from .._distribution.results import Region, regions
from .._tables.layout import Layout, validation_rows
from .._tables.rows import Rows, by_role, column_name, training_rows
from .._warnings import LeftOutWarning, warn
from . import explanation, options, search
from .explanation import Explanation, Statistic
from .progress import Progress, show_summary
from .report import Report
from .scoring import Part, mean_score

_FEW_CELLS = 1000


class LearningCurve(TypedDict):
    """One member's losses at some of its epochs."""

    epochs: Floats
    training: Floats
    validation: Floats
    best_epoch: int


class Estimator(options.Options, RegressorMixin, BaseEstimator):
    _MODEL: ClassVar[str]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        frequency: Any = None,
        groups: Any = None,
        right_censored: Any = None,
        left_censored: Any = None,
        event: Any = None,
        interval_end: Any = None,
        truncated_below: Any = None,
        truncated_above: Any = None,
        exposure: Any = None,
        offset: Any = None,
        eval_set: Sequence[Any] | None = None,
    ) -> Self:
        """Fits the model.

        Each argument from `y` to `offset` is one value a row, or the name of a column of X, which
        then isn't an input.

        Parameters
        ----------
        X
            An array, a list of rows, or a pandas, Polars or Arrow table.
        y
            One or several targets. Rows where one is missing are left out.
        sample_weight
            How much each row counts beside the others; 0 is the same as leaving it out.
        frequency
            How many cases each row stands for.
        groups
            Keeps an entity's rows on one side of every validation split.
        right_censored, left_censored
            1 where the true target is above (or at most) the recorded one, else 0.
        event
            The opposite of `right_censored`: 1 where the target was seen.
        interval_end
            The true target lies in (y, interval_end]. Equal ends are exact, and an end that is
            infinite or missing is open.
        truncated_below, truncated_above
            The row would not have been recorded with a target past this, as with a deductible or
            delayed entry. One number may stand for every row, and a missing one is no limit.
        exposure
            What the mean count is proportional to, such as years on cover. Rows with none, and a
            count of 0, are left out.
        offset
            A known part of a target on the real line, which is added to every prediction.
        eval_set
            `(X, y)` to validate on, in place of held-out rows. A third item is a dict with its
            other roles, named as above.
        """
        given = by_role(locals())
        earlier = getattr(self, "_model", None) if self.warm_start else None
        if earlier is None:
            rows, names = training_rows(X, y, given, self.time_column, self.categorical)
        else:
            names, time = self._layout.names, self.time_column
            time = None if time is None else column_name("time_column", time, names)
            rows = self._layout.observed(X, y, given, time, self.summary_["left_out"])
        self._adopt(_mixden.fit(self._job(rows, names, eval_set), earlier), names)
        return self

    def fit_by_cv(
        self,
        X: Any,
        y: Any,
        param_grid: search.Grid | Sequence[search.Grid] | None = None,
        *,
        cv: Any = 5,
        time_budget: float | None = None,
        drop_early: bool = True,
        sample_weight: Any = None,
        frequency: Any = None,
        groups: Any = None,
        right_censored: Any = None,
        left_censored: Any = None,
        event: Any = None,
        interval_end: Any = None,
        truncated_below: Any = None,
        truncated_above: Any = None,
        exposure: Any = None,
        offset: Any = None,
    ) -> Self:
        """Chooses options by cross-validated log-likelihood, then fits the best on all the rows.

        Sets `cv_results_`, `best_params_`, `best_score_` and `best_index_`.

        Parameters
        ----------
        param_grid
            Lists of values by option, or a list of such dicts. None tries a short default list.
        cv
            A number of folds, which respect `groups` and `time_column`; a scikit-learn splitter;
            or pairs of training and test positions.
        time_budget
            Seconds after which no further candidate is fitted. The final fit comes on top.
        drop_early
            Whether candidates that are clearly behind skip the remaining folds. With times or
            groups none does.
        """
        given = by_role(locals())
        rows, names = training_rows(X, y, given, self.time_column, self.categorical)
        grids, job = search.grids(param_grid), self._job(rows, names)
        target, group = rows.roles["targets"][0], rows.roles.get("group")
        labels = [rows.columns[it].values if it in rows.columns else None for it in (target, group)]
        folds = search.folds(cv, rows.count, *labels)
        model, best, trials = _mixden.tune(
            job, search.to_json(grids), folds, time_budget, drop_early
        )
        self._adopt(model, names)
        self.cv_results_ = search.results(json.loads(trials), grids)
        self.best_index_ = best
        self.best_params_: dict[str, Any] = self.cv_results_["params"][best]
        self.best_score_ = float(self.cv_results_["mean_test_score"][best])
        return self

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
            engine = model.predict_matrix(self._layout.names, X, self.n_jobs)
        else:
            table = self._layout.to_predict(X, known).table()
            engine = model.predict(table, 0, table.rows, self.n_jobs)
        return Distribution(engine, self.target_names_)

    def iter_distributions(
        self, X: Any, *, exposure: Any = None, offset: Any = None
    ) -> Iterator[Distribution]:
        """`predict_distribution` in chunks of rows, each of a few tens of megabytes at most."""
        model, targets = self._fitted(), self.target_names_
        table, size = self._layout.to_predict(X, by_role(locals())).table(), model.chunk_rows
        starts = range(0, max(table.rows, 1), size)
        return (
            Distribution(model.predict(table, at, at + size, self.n_jobs), targets) for at in starts
        )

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
        self._model = _mixden.conformalize(self._fitted(), self._held_out(X, y, roles), self.n_jobs)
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
        model, chunks = self._fitted(), self.iter_distributions(X, **by_role(locals()))
        found = (_mixden.calibrated_regions(model, chunk._engine, coverage) for chunk in chunks)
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
            model, self._layout.to_predict(X, known).table(), self.n_jobs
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
        return explanation.explain_rows(model, tables, self.n_jobs, asked)

    def outside_training(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row has an input past its training range, a new level, or a new gap."""
        return np.array(_mixden.outside(self._fitted(), self._layout.inputs(X).table()), bool)

    def report(
        self, X: Any, y: Any, path: str | PathLike[str] | None = None, **roles: Any
    ) -> Report:
        """An HTML page on how far the model can be believed, from rows that the fit didn't see.

        It shows in a notebook, and is saved to `path` if that is given. `roles` are as in `score`.
        """
        report = Report(_mixden.report(self._fitted(), self._held_out(X, y, roles), self.n_jobs))
        if path is not None:
            report.save(path)
        return report

    def summary(self) -> str:
        """What the fit found and chose, and why, as `mixden inspect` puts it."""
        return str(self._fitted())

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model, for `load` or the command. An earlier file is replaced only whole."""
        self._fitted().save(path)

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

    def _job(self, rows: Rows, names: list[str], eval_set: Any = None) -> "_mixden._Job":
        settings = options.to_json(self._MODEL, self.get_params(deep=False), names)
        if eval_set is not None:
            eval_set = validation_rows(type(self).__name__, rows, names, eval_set).table()
        return settings, rows.table(), eval_set, Progress() if self.verbose else None

    def _adopt(self, model: _mixden.Model, names: list[str] | None) -> None:
        """Takes on a model, and drops all that an earlier fit left."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        found = json.loads(model.describe())
        kinds = {column["name"]: column["kind"] for column in found["inputs"]}
        # A model that is loaded has no names, and has had its warnings.
        for name, reason in found["unread"] if names else ():
            warn(f"column `{name}` is left out: {reason}", LeftOutWarning)
        names = names or found["offered"]
        self._model = model
        self._layout = Layout(type(self).__name__, names, found["roles"], kinds)
        self.n_features_in_ = len(names)
        if self._layout.has_names:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.target_names_: list[str] = found["roles"]["targets"]
        self.options_ = {name: it for name, it in found["options"].items() if name != "model"}
        self.summary_: dict[str, Any] = found["summary"] | {"tails": found["tails"]}
        self.summary_["left_out"] = dict(found["left_out"])
        self.learning_curves_ = [
            LearningCurve(
                epochs=np.array(curve["epochs"], float),
                training=np.array(curve["training"], float),
                validation=np.array(curve["validation"], float),
                best_epoch=curve["best_epoch"],
            )
            for curve in found["curves"]
        ]
        if self.verbose:
            show_summary(self.summary())

    def _fitted(self) -> _mixden.Model:
        if not hasattr(self, "_model"):
            raise NotFittedError(f"this {type(self).__name__} isn't fitted yet; call fit first")
        return self._model

    def _held_out(self, X: Any, y: Any, given: Mapping[str, Any]) -> _mixden.Table:
        return self._layout.held_out(X, y, given).table()

    def _is_small_matrix(self, X: Any, known: Mapping[str, Any]) -> bool:
        """Whether X is a few rows that the engine can read as they are."""
        return (
            type(X) is np.ndarray
            and self._layout.known is None
            and all(it is None for it in known.values())
            and X.shape[1:] == (self.n_features_in_,)
            and 0 < X.size <= _FEW_CELLS
            and X.dtype == np.float64
            and X.flags.aligned
        )

    def _in_chunks(
        self, X: Any, query: Callable[[Distribution], Floats], known: Mapping[str, Any]
    ) -> Floats:
        if self.__sklearn_is_fitted__() and self._is_small_matrix(X, known):
            return query(self.predict_distribution(X))
        return np.concatenate([query(chunk) for chunk in self.iter_distributions(X, **known)])

    def _score_part(self, X: Any, y: Any, given: Mapping[str, Any]) -> Part:
        model = self._fitted()
        rows = self._layout.observed(X, y, given)
        return rows.count, model.score(rows.table(), self.n_jobs)

    def _target_axis(self) -> tuple[int, ...]:
        return (len(self.target_names_),) if len(self.target_names_) > 1 else ()


def checked(model: Any) -> Estimator:
    if not isinstance(model, Estimator):
        raise TypeError(f"expected a mixden estimator, not {type(model).__name__}")
    return model
