"""Shows how far a fit or a long query has come."""

import sys
import time

_BAR_WIDTH = 30
_QUIET_SECONDS = 1.0


class Progress:
    """One line that is redrawn in a terminal or a notebook; a line for each tenth in a log."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._shown: object = None

    def __call__(self, stage: str, fraction: float) -> None:
        filled = int(fraction * _BAR_WIDTH)
        seconds = time.monotonic() - self._started
        line = f"{stage:<10} [{'#' * filled:<{_BAR_WIDTH}}] {fraction:4.0%} {seconds:4.0f} s"
        state = line if _redraws() else (stage, int(fraction * 10))
        if state != self._shown:
            self._shown = state
            print(f"\r{line}" if _redraws() else f"{line}\n", end="", file=sys.stderr, flush=True)


class QueryProgress(Progress):
    """Shows nothing of a query that ends within a second."""

    def __call__(self, stage: str, fraction: float) -> None:
        self._stage = stage
        if time.monotonic() - self._started >= _QUIET_SECONDS:
            super().__call__(stage, fraction)

    def close(self, is_done: bool) -> None:
        if self._shown is not None and is_done:
            self(self._stage, 1.0)
        if self._shown is not None and _redraws():
            print(file=sys.stderr)


def show_summary(summary: str) -> None:
    print(f"\n{summary}" if _redraws() else summary, end="", file=sys.stderr, flush=True)


def _redraws() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules
