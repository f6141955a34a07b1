"""Times the calls, each on as many rows as its budget allows, and lists them by cost."""

import os
import re
import resource
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import mixden

from ..markdown import table
from .calls import ONCE, QUERIES, TABLES, Call, Subject, uncovered
from .cases import CASES, MODELS

#: A call's usual size is the largest of these that keeps within its budget, or else the first.
QUERY_ROWS = 1, 10, 100, 1000
TABLE_ROWS = 30, 300
#: A call that takes this many budgets at its least size isn't tried on ten times the rows.
MOST_BUDGETS = 20


@dataclass(frozen=True)
class Timing:
    call: str
    case: str
    model: str
    rows: int
    seconds: float
    tenfold_seconds: float | None

    @property
    def seconds_a_row(self) -> float:
        if self.tenfold_seconds is None:
            return self.seconds / self.rows
        return self.tenfold_seconds / (10 * self.rows)

    def line(self) -> dict[str, str]:
        tenfold = "" if self.tenfold_seconds is None else f"{self.tenfold_seconds * 1e3:,.1f}"
        return {
            "Call": self.call,
            "Target": self.case,
            "Model": self.model,
            "µs a row": f"{self.seconds_a_row * 1e6:,.1f}",
            "Rows": f"{self.rows:,}",
            "ms": f"{self.seconds * 1e3:,.1f}",
            "ms for ten times the rows": tenfold,
        }


def _cpu_seconds() -> float:
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(it.ru_utime + it.ru_stime for it in used)


def _measure(
    call: Call, subject: Callable[[int], Subject], sizes: Sequence[int], budget: float
) -> tuple[int, float, float | None]:
    @cache
    def seconds(rows: int) -> float:
        ready, start = subject(rows), _cpu_seconds()
        call(ready)
        return _cpu_seconds() - start

    rows = sizes[0]
    while rows < sizes[-1] and seconds(rows) <= budget and seconds(10 * rows) <= budget:
        rows *= 10
    is_slow = seconds(rows) > MOST_BUDGETS * budget
    return rows, seconds(rows), None if is_slow else seconds(10 * rows)


def _timings(
    name: str, kind: str, path: Path, fit_rows: int, wanted: str, budget: float
) -> Iterator[Timing]:
    case = CASES[name]
    model, rows = case.model(kind, fit_rows, path), case.table(10 * QUERY_ROWS[-1], seed=1)

    @cache
    def subject(count: int) -> Subject:
        made = Subject(case, model, path, rows[:count])
        _ = made.file
        return made

    once = ONCE if name == next(iter(CASES)) else {}
    for calls, sizes in (QUERIES, QUERY_ROWS), (TABLES | once, TABLE_ROWS):
        for label in filter(re.compile(wanted).search, calls):
            try:
                yield Timing(label, name, kind, *_measure(calls[label], subject, sizes, budget))
            except ValueError:
                # The call doesn't suit this target. `run` names any that suited none.
                continue


def _by_cost(timings: Sequence[Timing]) -> list[Timing]:
    return sorted(timings, key=lambda it: -it.seconds_a_row)


def run(
    cases: Sequence[str],
    models: Sequence[str],
    calls: str,
    budget: float,
    fit_rows: int,
    folder: Path | None,
) -> None:
    warnings.simplefilter("ignore", mixden.HorizonWarning)
    warnings.simplefilter("ignore", mixden.ZeroProbabilityWarning)
    timings: list[Timing] = []
    with TemporaryDirectory() as scratch:
        os.makedirs(kept := folder or Path(scratch), exist_ok=True)
        for name in cases:
            for kind in models:
                if CASES[name].options.keys() <= MODELS[kind]().get_params().keys():
                    path = kept / f"{name}-{kind}-{fit_rows}.mixden"
                    start = _cpu_seconds()
                    own = _by_cost([*_timings(name, kind, path, fit_rows, calls, budget)])
                    worst = "; ".join(f"{it.call} {it.seconds_a_row * 1e6:,.0f}" for it in own[:9])
                    spent = f"{name}, {kind} took {_cpu_seconds() - start:.0f} s"
                    print(f"{spent}. In µs a row: {worst}", file=sys.stderr)
                    timings += own
    print(table([it.line() for it in _by_cost(timings)]))
    asked = filter(re.compile(calls).search, QUERIES | TABLES | ONCE)
    if refused := sorted(set(asked) - {it.call for it in timings}):
        print(f"\nSuited to none of these targets: {'; '.join(refused)}")
    if missing := uncovered():
        raise SystemExit(f"No call stands for {', '.join(missing)}")
