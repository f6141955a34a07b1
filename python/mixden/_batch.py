"""Rebuilds a pickled batch of distributions. Pickles name this module, so it stays here."""

from typing import Any

from ._mixden import Batch


def _restore(kind: Any, parts: Any, targets: Any) -> Any:
    return kind(Batch(*parts), targets)
