"""A fit in three steps: a plan from every row, members on shards of the rows, and their merger."""

import json
import math
import pickle
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
import distributed
import numpy as np

from .. import _mixden
from .._estimator.estimator import Estimator
from .._estimator.options import to_json
from .._mixden import fold_name
from .._tables.cells import Column
from .._tables.rows import Rows, by_role, training_rows
from ._frames import check_names, no_rows

_Estimator = TypeVar("_Estimator", bound=Estimator)
_Piece = dict[str, Column]

_PARTITIONS_AT_ONCE = 4
"""How many the plan fetches together."""
_SHARD_BYTES = 1e9
"""The largest shard where there is no cluster, or its workers have no memory limit."""
_MEMORY_SHARE = 0.2
"""The share of a worker's memory that its running tasks may take.

Dask lets stored data fill 70% before it spills them, and kills a worker at 95%.
"""
_CELL_BYTES, _ROW_BYTES = 4, 80
"""What training takes besides the rows as they arrive: their encoding, and lists of them."""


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

    The schema and the target's kind come from every row. The rows are then dealt at random into
    shards, and each member of the ensemble is trained on one of them.

    Parameters
    ----------
    y, sample_weight, frequency, groups and the other roles
        As in the estimator's own `fit`, but names of columns in place of values for each row.
    n_shards
        Fewer give a better model, and take more of a worker's memory. The default is the fewest
        that suit the workers' memory limits, and at least 2.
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
    params["n_jobs"] = 1 if estimator.n_jobs is None else estimator.n_jobs
    options = to_json(estimator._MODEL, params, names)

    partitions = frame.to_delayed()
    scan = _Scan([dask.delayed(reader.read)(partition) for partition in partitions])
    plan = _mixden.Plan(options, scan, json.dumps(empty.roles))
    starts = plan.starts(n_shards or max(2, math.ceil(scan.bytes / _largest_shard())))

    found = json.loads(starts[0].describe())
    unused, seed = [name for name, _ in found["left_out"]], found["options"]["random_state"]
    deal = dask.delayed(reader.deal, nout=len(starts))
    dealt = [deal(it, len(starts), (seed, at), unused) for at, it in enumerate(partitions)]
    shards = zip(starts, zip(*dealt, strict=True), strict=True)
    trained = [dask.delayed(_train_shard)(start, options, *pieces) for start, pieces in shards]
    estimator._adopt(plan.merge(dask.compute(*trained)), names)
    return estimator


@dataclass(frozen=True)
class _Reader:
    """Turns partitions into the engine's columns, on the workers."""

    y: str | Sequence[str]
    given: Mapping[str, Any]
    time_column: Any
    categorical: Any

    def rows(self, partition: Any) -> tuple[Rows, list[str]]:
        return training_rows(partition, self.y, self.given, self.time_column, self.categorical)

    def read(self, partition: Any) -> _Piece:
        return self.rows(partition)[0].columns

    def deal(
        self, partition: Any, n_shards: int, seed: tuple[int, int], unused: Sequence[str]
    ) -> list[bytes]:
        """Random, equal shares of the rows, so that each shard is like the whole sorted table.

        Each is one block of memory, which the system gets back when Dask spills it.
        """
        rng = np.random.default_rng(seed)
        if self.given["frequency"] is None:
            shards = (rng.permutation(len(partition)) + seed[1]) % n_shards
            pieces = (self.read(partition.loc[shards == shard]) for shard in range(n_shards))
        else:
            pieces = self._deal_cases(partition, n_shards, rng)
        used = ({name: it for name, it in piece.items() if name not in unused} for piece in pieces)
        return [pickle.dumps(piece, pickle.HIGHEST_PROTOCOL) for piece in used]

    def _deal_cases(
        self, partition: Any, n_shards: int, rng: np.random.Generator
    ) -> Generator[_Piece, None, None]:
        """Deals each of a row's cases by itself, so that no shard lacks a common row."""
        name = self.given["frequency"]
        if name not in partition:
            name = {fold_name(str(it)): it for it in partition}[fold_name(name)]
        cases = np.asarray(partition[name].astype(float))
        # The plan has refused any bad frequency, unless its row is left out anyway.
        cases = np.where((cases > 0) & (cases < 2**53), cases, 0).astype(np.int64)
        for share in rng.multinomial(cases, np.full(n_shards, 1 / n_shards)).T:
            yield self.read(partition.assign(**{name: share}).loc[share > 0])


class _Scan:
    """The partitions in order, fetched a few at a time, and the bytes to train on those so far."""

    def __init__(self, pieces: Sequence[Any]) -> None:
        self._pieces, self.bytes = pieces, 0

    def __iter__(self) -> Iterator[_mixden.Table]:
        self.bytes = 0
        for start in range(0, len(self._pieces), _PARTITIONS_AT_ONCE):
            for piece in dask.compute(*self._pieces[start : start + _PARTITIONS_AT_ONCE]):
                table = _table(piece)
                self.bytes += sum(column.values.nbytes for column in piece.values())
                self.bytes += table.rows * (_CELL_BYTES * len(piece) + _ROW_BYTES)
                yield table


def _table(piece: _Piece) -> _mixden.Table:
    # An array that has crossed the network may start at any byte.
    columns = {
        name: column._replace(values=np.require(column.values, requirements="A"))
        for name, column in piece.items()
    }
    return Rows(columns, len(next(iter(piece.values())).values), ()).table()


@dataclass(frozen=True)
class _Shard:
    """Pickled pieces, as tables that can be scanned more than once."""

    pieces: Sequence[bytes]

    def __iter__(self) -> Iterator[_mixden.Table]:
        return (_table(pickle.loads(piece)) for piece in self.pieces)


def _train_shard(start: _mixden.Model, options: str, *pieces: bytes) -> _mixden.Model:
    return _mixden.train_shard(start, options, _Shard(pieces))


def _largest_shard() -> float:
    try:
        workers = distributed.get_client().scheduler_info()["workers"].values()
    except ValueError:
        return _SHARD_BYTES
    limits = [it["memory_limit"] / it["nthreads"] for it in workers if it["memory_limit"]]
    return _MEMORY_SHARE * min(limits) if limits else _SHARD_BYTES
