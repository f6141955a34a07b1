"""Fits and scores the methods, skipping the fits that are already on file."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

from threadpoolctl import threadpool_limits

from .methods import METHODS, Method
from .results import KEY, Results
from .scores import Scores, score
from .tables import TABLES, Split


def evaluate(method: Method, split: Split, threads: int) -> tuple[Scores, float]:
    """The test scores, and the seconds that the fit took, imports left out."""
    fit = method.load()
    with threadpool_limits(threads):
        start = time.perf_counter()
        predict = fit(split.task, threads)
        seconds = time.perf_counter() - start
        return score(predict(split.test_x), split.test_y), seconds


@dataclass(frozen=True)
class Run:
    data: Path
    methods: Sequence[str]
    tables: Sequence[str]
    max_splits: int | None
    threads: int
    timed: bool

    def forget_mixden(self, results: Results) -> None:
        """Drops all splits of these tables, so that no mean mixes two versions of mixden."""
        for table in self.tables:
            TABLES[table].split(self.data, 0)  # A wrong folder must fail before anything is lost.
        for method, table in product(self.methods, self.tables):
            if not METHODS[method].is_peer:
                results.forget(method, table)

    def missing(self, results: Results) -> list[tuple[str, str, int]]:
        """The fits still to make, first splits first, so that a run cut short is still of use."""
        on_file = results.load()
        if self.timed:
            # Only the first split's time is reported, so only there is an untimed line not enough.
            on_file = on_file[(on_file["split"] > 0) | on_file["seconds"].notna()]
        done = set(on_file[KEY].itertuples(index=False, name=None))
        wanted = [
            (method, table, index)
            for table, method in product(self.tables, self.methods)
            for index in range(TABLES[table].n_splits)[: self.max_splits]
        ]
        return sorted((key for key in wanted if key not in done), key=lambda key: key[2])

    def complete(self, results: Results) -> None:
        for method, table, index in self.missing(results):
            split = TABLES[table].split(self.data, index)
            scores, seconds = evaluate(METHODS[method], split, self.threads)
            figures = {**asdict(scores), "seconds": seconds if self.timed else None}
            results.record(method, table, index, figures)
            nll = "" if scores.nll is None else f"NLL {scores.nll:.3f}"
            print(
                f"{table:10} {index:2} {method:12} {nll:12} "
                f"quantile score {scores.quantile_score:<10.4g} "
                f"coverage {scores.coverage:6.1%} {seconds:7.2f} s",
                flush=True,
            )
