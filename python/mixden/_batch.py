"""Rebuilds a pickled batch of distributions. Pickles name this module, so it stays here."""

from typing import Any

from ._mixden import Batch


def _restore(kind: Any, parts: Any, targets: Any, tails: Any = ()) -> Any:
    batch = Batch(*parts)
    return kind(batch.with_tails(tails) if any(tails) else batch, targets)
