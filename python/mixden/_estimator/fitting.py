"""How an estimator comes by its model and keeps it: fit, search, summarise and save."""

import json
import pickle
from collections.abc import Sequence
from os import PathLike
from typing import Any, ClassVar, Self, TypedDict

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .. import _mixden
from .._distribution.arguments import Floats
from .._tables.layout import Layout, validation_rows
from .._tables.rows import Rows, by_role, column_name, training_rows
from .._warnings import LeftOutWarning, warn
from . import options, search
from .progress import Progress, QueryProgress, show_summary


class LearningCurve(TypedDict):
    """One member's losses at some of its epochs."""

    epochs: Floats
    training: Floats
    validation: Floats
    best_epoch: int


class Fitting(options.Options, BaseEstimator):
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

    @property
    def _running(self) -> "_mixden._Running":
        return self.n_jobs, QueryProgress if self.verbose else None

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
