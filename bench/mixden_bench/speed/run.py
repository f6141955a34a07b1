"""Runs the parts of the speed benchmark, and times their work."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

from . import PARTS


@contextmanager
def one_core() -> Iterator[None]:
    """Confines every thread of this process, and those that it starts, to one core."""

    def confine(cores: set[int]) -> None:
        for thread in Path("/proc/self/task").iterdir():
            # The threads of a finished fit may be ending.
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), cores)

    allowed = os.sched_getaffinity(0)
    confine({max(allowed)})
    try:
        yield
    finally:
        confine(allowed)


def run(parts: Sequence[str], scale: float) -> None:
    for part in parts:
        print(resolve_name(f"{__package__}.{PARTS[part]}")(scale), end="\n\n", flush=True)
