"""A fit in three steps: the schema, the shards, and errands that the engine sends to those."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
import numpy as np

from .. import _mixden
from .._estimator.estimator import Estimator
from .._estimator.options import to_json
from .._estimator.progress import Progress
from .._tables.cells import Column
from .._tables.rows import Rows, by_role, training_rows
from ._frames import check_names, no_rows
from ._workers import Shards, Workers, computed

_Estimator = TypeVar("_Estimator", bound=Estimator)
_Observed = dict[str, Column]

_SAMPLE_ROWS: int | None = None
"""The most rows in a sample that comes to the client; `None` leaves it to the engine."""
_ROWS_FOR_A_WORKER = 10_000
"""Each worker gets a shard if there are so many rows for each."""


def fit(
    estimator: _Estimator,
    frame: Any,
    y: str | Sequence[str],
    sample_weight: str | None = None,
    *,
    frequency: str | None = None,
    groups: str | None = None,
    right_censored: str | bool | None = None,
    left_censored: str | bool | None = None,
    event: str | bool | None = None,
    interval_end: str | bool | None = None,
    truncated_below: str | float | None = None,
    truncated_above: str | float | None = None,
    exposure: str | float | None = None,
    offset: str | float | None = None,
    n_shards: int | None = None,
) -> _Estimator:
    """Fits `estimator` to a Dask DataFrame, and returns it as an ordinary fitted estimator.

    The rows are dealt at random into shards, and every member of the ensemble trains on each of
    them in turn. The client gets every row's targets and roles, but only a sample's inputs.

    Parameters
    ----------
    y, sample_weight, frequency, groups and the other roles
        As in the estimator's own `fit`, but names of columns in place of values for each row.
    n_shards
        More take less of a worker's memory. The default is the fewest that suit the workers'
        memory limits, and give each worker one. With 1, a single worker fits the whole frame.
    """
    given = by_role(locals())
    check_names(y, given)
    if estimator.warm_start:
        raise ValueError("warm_start isn't supported on a Dask DataFrame")
    if n_shards is not None and not (isinstance(n_shards, int | np.integer) and n_shards > 0):
        raise ValueError(f"n_shards must be a whole number, 1 or more, not {n_shards!r}")
    reader = _Reader(y, given, estimator.time_column, estimator.categorical)
    empty, names = reader.rows(no_rows(frame))
    params = estimator.get_params(deep=False)
    # Dask gives a task one core.
    n_jobs = params["n_jobs"] = 1 if estimator.n_jobs is None else estimator.n_jobs
    options = to_json(estimator._MODEL, params, names)
    tallies = _mixden.begin_tallies(options, json.dumps(empty.roles))
    if n_shards == 1:
        (whole,) = frame.repartition(npartitions=1).to_delayed()
        model = dask.delayed(reader.fit)(whole, options).compute()
    else:
        partitions, workers = frame.to_delayed(), Workers.current()
        for only_cases in [True, False] if frequency is not None else [False]:
            tallies = _relay(reader, tallies, partitions, only_cases, workers)
        plan = dask.delayed(_mixden.plan)(options, tallies).compute()
        del tallies
        progress = Progress() if estimator.verbose else None
        dealt = _deal(reader, plan, partitions, n_shards, workers, n_jobs)
        # An errand brings its rows' targets, which Dask would take for a mistake.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            model = _mixden.Plan(plan).fit(options, dealt, progress)
    estimator._adopt(model, names)
    return estimator


@dataclass(frozen=True)
class _Reader:
    """Hands partitions to the engine, on the workers."""

    y: str | Sequence[str]
    given: Mapping[str, Any]
    time_column: Any
    categorical: Any

    def rows(self, partition: Any) -> tuple[Rows, list[str]]:
        return training_rows(partition, self.y, self.given, self.time_column, self.categorical)

    def fit(self, whole: Any, options: str) -> _mixden.Model:
        return _mixden.fit((options, self.rows(whole)[0].table(), None, None), None)

    def tally(self, so_far: bytes, partition: Any, only_cases: bool) -> bytes:
        return _mixden.tally(so_far, self.rows(partition)[0].table(), only_cases)

    def deal(self, partition: Any, plan: bytes, index: int, n_shards: int) -> list[Any]:
        """A piece for each shard, and then what the client needs of the rows."""
        rows, engine = self.rows(partition)[0], _mixden.Plan(plan)
        pieces, prints = engine.deal(index, rows.table(), n_shards)
        # A view would keep the whole partition in memory.
        observed = {name: _copied(rows.columns[name]) for name in engine.observed()}
        return [*pieces, (observed, prints)]


def _relay(
    reader: _Reader, tallies: Any, partitions: Sequence[Any], only_cases: bool, workers: Workers
) -> Any:
    """Takes the tallies through the partitions, of which only a few are computed ahead."""
    for start in range(0, len(partitions), workers.threads):
        for partition in partitions[start : start + workers.threads]:
            tallies = dask.delayed(reader.tally)(tallies, partition, only_cases)
        (tallies,) = computed(tallies)
    return tallies


def _deal(
    reader: _Reader,
    plan: bytes,
    partitions: Sequence[Any],
    n_shards: int | None,
    workers: Workers,
    n_jobs: int,
) -> Any:
    """Makes the shards on the workers, and returns what `Plan.fit` needs to know of them."""
    engine = _mixden.Plan(plan)
    rows, size = engine.size()
    spread = min(workers.count, rows // _ROWS_FOR_A_WORKER)
    count = n_shards or max(2, spread, math.ceil(size / workers.largest_shard))
    engine.check(count)
    deal, shared = dask.delayed(reader.deal, nout=count + 1), dask.delayed(plan)
    dealt = [deal(partition, shared, at, count) for at, partition in enumerate(partitions)]
    *pieces, for_client = zip(*dealt, strict=True)
    made = computed(*(dask.delayed(_shard)(*own) for own in pieces), *for_client)
    observed, prints = zip(*dask.compute(*made[count:]), strict=True)
    shards = Shards(made[:count], n_jobs)
    return list(map(_table, observed)), prints, shards.ask, count, workers.threads, _SAMPLE_ROWS


def _shard(*pieces: bytes) -> bytes:
    """One block of memory, which the system gets back when Dask spills it."""
    return b"".join(pieces)


def _copied(column: Column) -> Column:
    return column._replace(values=np.array(column.values))


def _table(observed: _Observed) -> _mixden.Table:
    # An array that has crossed the network may start at any byte.
    columns = {name: _copied(column) for name, column in observed.items()}
    return Rows(columns, len(next(iter(observed.values())).values), ()).table()
