"""What a fitted estimator offers as grounds for trust: guaranteed sets, cautions and a report."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _mixden
from ._arguments import Floats
from ._fitted import Predictor
from ._report import Report
from ._results import Region
from ._tables import Rows


@dataclass
class Trial:
    """A model and rows with their targets, as the engine takes them."""

    model: _mixden.Model
    table: _mixden.Table
    roles: str
    n_jobs: int | None


class Trusted(Predictor):
    def conformalize(self, X: Any, y: Any, **roles: Any) -> Self:
        """Calibrates the intervals and regions on rows that the fit didn't see.

        They then hold a new row at least as often as asked, if it is exchangeable with these.
        `roles` are as in `score`: each row with some weight counts once, and censored rows are
        refused. The calibration is saved with the model, and a new fit drops it.
        """
        self._model = _mixden.conformalize(self._trial(self._observed(X, y, roles)))
        return self

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Each row's interval: (rows, 2), or (rows, targets, 2).

        It is conformal after `conformalize`, and unbounded if that had too few rows for the
        coverage. Otherwise it is the model's own central interval.
        """
        model = self._fitted()
        ends = self._in_chunks(X, lambda chunk: _mixden.intervals(model, chunk._engine, coverage))
        return ends.reshape(-1, *self._target_axis(), 2)

    def predict_region(self, X: Any, coverage: float = 0.9) -> list[Region]:
        """Each row's highest-density region of one target; conformal after `conformalize`."""
        return [
            Region(np.reshape(ends, (-1, 2)), threshold, held)
            for chunk in self.iter_distributions(X)
            for ends, threshold, held in _mixden.calibrated_regions(
                self._fitted(), chunk._engine, coverage
            )
        ]

    def region_threshold(self, X: Any, coverage: float = 0.9) -> Floats:
        """The density that bounds each row's region, for any number of targets."""
        predicted = self.predict_distribution(X)
        return np.array(_mixden.thresholds(self._fitted(), predicted._engine, coverage))

    def region_contains(self, X: Any, y: ArrayLike, coverage: float = 0.9) -> NDArray[np.bool_]:
        """Whether each row's region holds its y, for any number of targets."""
        predicted = self.predict_distribution(X)
        values, _ = predicted._points("y", y)
        return np.array(_mixden.inside(self._fitted(), predicted._engine, values, coverage), bool)

    def member_spread(self, X: Any) -> Floats:
        """How far the members' quantiles disagree, in the target's units: (rows[, targets])."""
        spread = _mixden.member_spread(self._fitted(), self._layout.inputs(X).table(), self.n_jobs)
        return spread.reshape(-1, *self._target_axis())

    def outside_training(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row has an input past its training range, a new level, or a new gap."""
        return np.array(_mixden.outside(self._fitted(), self._layout.inputs(X).table()), bool)

    def report(
        self, X: Any, y: Any, path: str | PathLike[str] | None = None, **roles: Any
    ) -> Report:
        """An HTML page on how far the model can be believed, from rows that the fit didn't see.

        It shows in a notebook, and is saved to `path` if that is given. `roles` are as in `score`.
        """
        report = Report(_mixden.report(self._trial(self._observed(X, y, roles))))
        if path is not None:
            report.save(path)
        return report

    def _target_axis(self) -> tuple[int, ...]:
        return (len(self.target_names_),) if len(self.target_names_) > 1 else ()

    def _observed(
        self, X: Any, y: Any, given: Mapping[str, Any], also: Collection[str] = ()
    ) -> Rows:
        """Rows with their targets, their time if X has it, and the columns named in `also`."""
        self._fitted()
        time = self._layout.roles["time"]
        present = self._layout.inputs(X, [*also, *filter(None, [time])]).columns
        rows = self._layout.observed(X, y, given, time if time in present else None)
        rows.columns = present | rows.columns
        return rows

    def _trial(self, rows: Rows) -> Trial:
        return Trial(self._fitted(), rows.table(), json.dumps(rows.roles), self.n_jobs)
