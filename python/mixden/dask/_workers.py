"""Where Dask runs a fit's tasks: on a cluster, or else on this process's threads."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import distributed

from .. import _mixden

_SHARD_BYTES = 1e9
"""The largest shard where there is no cluster, or its workers have no memory limit."""
_MEMORY_SHARE = 0.1
"""The share of a thread's memory that a shard may take. An errand may make a copy of it.

Dask lets stored data fill 70% before it spills them, and kills a worker at 95%.
"""


@dataclass(frozen=True)
class Workers:
    """What the current scheduler has to work with."""

    count: int
    threads: int
    largest_shard: float

    @classmethod
    def current(cls) -> "Workers":
        cores = os.cpu_count() or 1
        try:
            client = distributed.get_client()
        except ValueError:
            return cls(1, cores, _SHARD_BYTES)
        # Only the first few workers are described.
        some, threads = client.scheduler_info()["workers"].values(), client.nthreads().values()
        limits = [it["memory_limit"] / it["nthreads"] for it in some if it["memory_limit"]]
        largest = _MEMORY_SHARE * min(limits) if limits else _SHARD_BYTES
        return cls(len(threads), max(sum(threads), cores), largest)


def computed(*lazy: Any) -> Any:
    """Computes these and leaves them where they are, to be made again if their worker is lost."""
    kept = dask.persist(*lazy)
    if futures := distributed.futures_of(kept):
        distributed.wait(futures)
    return kept


class Shards:
    """Runs the engine's errands where their shards lie, for any thread of the client."""

    def __init__(self, shards: Sequence[Any], n_jobs: int) -> None:
        self._shards = [(distributed.futures_of(it) or [it.compute()])[0] for it in shards]
        self._n_jobs = n_jobs

    def ask(self, index: int, errand: bytes) -> bytes:
        shard = self._shards[index]
        if isinstance(shard, bytes):
            return _serve(shard, errand, self._n_jobs)
        return bytes(shard.client.submit(_serve, shard, errand, self._n_jobs, pure=False).result())


def _serve(shard: bytes, errand: bytes, n_jobs: int) -> bytes:
    return _mixden.serve(shard, errand, n_jobs)
