"""Measures the parts that are asked for, and writes them into docs/tails.md."""

from collections.abc import Sequence
from pathlib import Path

from .. import CHECKOUT
from ..markdown import replace_block
from . import coverage, laws, noise, totals

PAGE = CHECKOUT / "docs" / "tails.md"


def run(data: Path, parts: Sequence[str], methods: Sequence[str], n_seeds: int, save: bool) -> None:
    measures = {
        "laws": lambda: laws.measure(methods, n_seeds),
        "totals": lambda: totals.measure(data, n_seeds),
        "coverage": lambda: coverage.measure(data, n_seeds),
        "noise": lambda: noise.measure(n_seeds),
    }
    for part in parts:
        text = measures[part]()
        print(text, end="\n\n", flush=True)
        if save:
            PAGE.write_text(replace_block(PAGE.read_text(), part, text))
