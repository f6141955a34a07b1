"""Fits mixden on the benchmark's splits, and keeps its scores beside the published ones."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .. import CHECKOUT
from .protocol import REFERENCE, Benchmark, score

#: A line for each method, size and table: the means over `splits` splits.
RESULTS = CHECKOUT / "bench" / "results" / "density" / "mixden.csv"
KEY = ["method", "rows", "table"]
ESTIMATORS = {"MDN": "MixtureDensityNetwork", "KMN": "KernelMixtureNetwork"}


@dataclass(frozen=True)
class Trial:
    model: str
    options: Mapping[str, Any]
    threads: int

    @property
    def label(self) -> str:
        options = (f"{name}={value}" for name, value in sorted(self.options.items()))
        return ", ".join([f"mixden {self.model}", *options])

    def _figures(self, benchmark: Benchmark, table: str, rows: int, index: int) -> dict[str, float]:
        import mixden

        split = benchmark.split(table, rows, index)
        options = {"random_state": 0, "n_jobs": self.threads, **self.options}
        start = time.process_time()
        model = getattr(mixden, ESTIMATORS[self.model])(**options).fit(split.task.x, split.task.y)
        seconds = time.process_time() - start
        cdf_grid = model.predict_distribution(split.test_x).cdf_grid
        return {**score(cdf_grid, split), "cpu_seconds": seconds}

    def run(
        self,
        benchmark: Benchmark,
        sizes: Sequence[int],
        tables: Sequence[str] | None,
        max_splits: int | None,
    ) -> pd.DataFrame:
        """Prints and returns a line for each size and table that has a published figure."""
        wanted = benchmark.published().query("method == @REFERENCE and rows in @sizes")
        if unknown := set(tables or []) - set(wanted["table"]):
            known = ", ".join(sorted(set(wanted["table"])))
            raise SystemExit(f"no figures for {', '.join(sorted(unknown))}; choose from {known}")
        lines = []
        for reference in wanted.sort_values(["rows", "table"]).to_dict("records"):
            rows, table = reference["rows"], reference["table"]
            if tables and table not in tables:
                continue
            splits = range(reference["splits"])[:max_splits]
            means = pd.DataFrame(
                [self._figures(benchmark, table, rows, at) for at in splits]
            ).mean()
            print(
                f"{rows:6} {table:16} CRPS {means['crps']:<10.5g}"
                f" over {REFERENCE}'s {means['crps'] / reference['crps']:.3f}"
                f"  log-likelihood {means['log_lik']:7.3f} {means['cpu_seconds']:7.2f} CPU s",
                flush=True,
            )
            key = {"method": self.label, "rows": rows, "table": table}
            lines.append({**key, **means.to_dict(), "splits": len(splits)})
        return pd.DataFrame(lines)


def record(lines: pd.DataFrame) -> None:
    """Stores the lines, in place of earlier ones with their keys."""
    if RESULTS.exists():
        lines = pd.concat([pd.read_csv(RESULTS), lines]).drop_duplicates(KEY, keep="last")
    RESULTS.parent.mkdir(exist_ok=True)
    lines.sort_values(KEY).to_csv(RESULTS, index=False, float_format="%.6g")
