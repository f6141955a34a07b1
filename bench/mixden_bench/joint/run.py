"""Measures the parts that are asked for, and writes them into docs/joint.md."""

from collections.abc import Sequence
from pathlib import Path

from .. import CHECKOUT
from ..markdown import replace_block
from . import kinds, scores, truths

PAGE = CHECKOUT / "docs" / "joint.md"


def run(
    data: Path,
    parts: Sequence[str],
    scored: tuple[Sequence[str], Sequence[str]],
    n_seeds: int,
    save: bool,
) -> None:
    """`scored` are the methods and the tables of the scores."""
    measures = {
        "scores": lambda: scores.measure(data, *scored, save),
        "portfolios": lambda: truths.portfolios(n_seeds),
        "posterior": lambda: truths.posterior(n_seeds),
        "demand": lambda: truths.demand(n_seeds),
        "kinds": lambda: kinds.measure(data, n_seeds),
    }
    for part in parts:
        text = measures[part]()
        print(text, end="\n\n", flush=True)
        if save:
            PAGE.write_text(replace_block(PAGE.read_text(), part, text))
