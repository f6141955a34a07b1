"""How an estimator is fitted: at its options, further from where it stands, or by a search."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from . import _mixden, _options, _search
from ._progress import Progress
from ._tables import ROLES, Layout, Rows, column_name, training_rows
from ._trusted import Trusted


@dataclass
class _Job:
    options: str
    table: _mixden.Table
    roles: str
    validation: _mixden.Table | None
    progress: Callable[[str, float], None] | None


class Estimator(Trusted):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        right_censored: Any = None,
        left_censored: Any = None,
        eval_set: Sequence[Any] | None = None,
    ) -> Self:
        """Fits the model.

        Each of `y`, `sample_weight`, `groups` and the censoring flags is one value a row, or the
        name of a column of X, which then isn't an input.

        Parameters
        ----------
        X
            An array, a list of rows, or a pandas, Polars or Arrow table.
        y
            One or several targets. Rows where one is missing are left out.
        sample_weight
            How much each row counts; 0 is the same as leaving it out.
        groups
            Keeps an entity's rows on one side of every validation split.
        right_censored, left_censored
            1 where the true target is above (or at most) the recorded one, else 0.
        eval_set
            `(X, y)` to validate on, in place of held-out rows. A third item is a dict with its
            `sample_weight`, `right_censored` or `left_censored`.
        """
        given = dict(
            zip(ROLES, (sample_weight, groups, right_censored, left_censored), strict=True)
        )
        earlier = getattr(self, "_model", None) if self.warm_start else None
        if earlier is None:
            rows, names = training_rows(X, y, given, self.time_column, self.categorical)
        else:
            names, time = self._layout.names, self.time_column
            time = None if time is None else column_name("time_column", time, names)
            rows = self._layout.observed(X, y, given, time)
        job = self._job(rows, names, eval_set)
        self._finish(job, _mixden.fit(job, earlier), names)
        return self

    def fit_by_cv(
        self,
        X: Any,
        y: Any,
        param_grid: _search.Grid | Sequence[_search.Grid] | None = None,
        *,
        cv: Any = 5,
        time_budget: float | None = None,
        drop_early: bool = True,
        sample_weight: Any = None,
        groups: Any = None,
        right_censored: Any = None,
        left_censored: Any = None,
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
        given = dict(
            zip(ROLES, (sample_weight, groups, right_censored, left_censored), strict=True)
        )
        rows, names = training_rows(X, y, given, self.time_column, self.categorical)
        grids, job = _search.grids(param_grid), self._job(rows, names, None)
        target, group = rows.roles["targets"][0], rows.roles.get("group")
        labels = [rows.columns[it].values if it in rows.columns else None for it in (target, group)]
        folds = _search.folds(cv, rows.count, *labels)
        model, best, trials = _mixden.tune(
            job, _search.to_json(grids), folds, time_budget, drop_early
        )
        self._finish(job, model, names)
        self.cv_results_ = _search.results(json.loads(trials), grids)
        self.best_index_ = best
        self.best_params_: dict[str, Any] = self.cv_results_["params"][best]
        self.best_score_ = float(self.cv_results_["mean_test_score"][best])
        return self

    def _job(self, rows: Rows, names: list[str], eval_set: Sequence[Any] | None) -> _Job:
        return _Job(
            _options.to_json(self._MODEL, self.get_params(deep=False)),
            rows.table(),
            json.dumps(rows.roles),
            None if eval_set is None else self._validation(rows, names, eval_set),
            Progress() if self.verbose else None,
        )

    def _validation(self, training: Rows, names: list[str], eval_set: Any) -> _mixden.Table:
        """The rows of `eval_set`, with each column named as in training."""
        match eval_set:
            case (X, y):
                given: Mapping[str, Any] = {}
            case (X, y, Mapping() as given):
                pass
            case _:
                raise TypeError("eval_set must be (X, y), or (X, y, dict of weights and flags)")
        roles = training.roles
        reserved = {*roles["targets"], *(roles.get(role) for role in (*ROLES.values(), "time"))}
        kinds = {
            name: "categorical" if training.columns[name].kind == "levels" else "numeric"
            for name in names
            if name in training.columns and name not in reserved
        }
        rows = Layout(type(self).__name__, names, roles, kinds).observed(X, y, given)
        for label, role in ROLES.items():
            if role in rows.roles and role in roles:
                rows.columns[roles[role]] = rows.columns[rows.roles[role]]
            elif role in rows.roles:
                raise ValueError(f"eval_set has {label}, so the training rows need it too")
            elif role in roles and role.endswith("censored"):
                raise ValueError(f"give eval_set its own flags: (X, y, {{'{label}': flags}})")
        return rows.table()

    def _finish(self, job: _Job, model: _mixden.Model, names: list[str]) -> None:
        self._adopt(model, names)
        if isinstance(job.progress, Progress):
            job.progress.finish(self.summary())
