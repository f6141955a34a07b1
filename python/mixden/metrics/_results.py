"""The results of an evaluation. A list of any of them makes a pandas or Polars table."""

import json
from dataclasses import dataclass, field, replace
from functools import cache
from types import UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints


class Estimate(NamedTuple):
    """A weighted mean over rows."""

    value: float
    standard_error: float


class Score(NamedTuple):
    """One score, beside a baseline's on the same rows. Lower is better."""

    name: str
    model: Estimate
    baseline: Estimate | None
    gain: Estimate | None
    """The baseline's score less the model's, row by row. Above 0, the model is better."""
    p_value: float | None
    """The paired test that the true gain is 0."""


class Pit(NamedTuple):
    """How uniform the PIT values are. A `target` of None is all of several together."""

    target: str | None
    distance: float
    """The Kolmogorov–Smirnov distance from the uniform distribution."""
    p_value: float
    mean: Estimate
    histogram: list[float]
    """The share of the values in each of 20 equal bins."""
    curve: list[float]
    """The share of rows within the central set of probability 0.05, 0.1, … 0.95."""
    effective_rows: float


class Coverage(NamedTuple):
    """The record of the sets of one level. A `target` of None is the joint region of several."""

    target: str | None
    level: float
    conformal: bool
    observed: Estimate
    expected: float
    """The level, or more where an interval ends on a count or a point mass."""
    p_value: float
    width: Estimate | None


class Backtest(NamedTuple):
    """The record of one tail. A small p-value rejects the model."""

    level: float
    tail: Literal["lower", "upper"]
    rows: int
    breaches: int
    expected: float
    kupiec_p: float
    independence_p: float | None
    """None for a panel, whose rows share their times."""
    conditional_coverage_p: float | None
    observed_shortfall: Estimate
    """The mean outcome of the breaches."""
    expected_shortfall: Estimate
    """The mean of what the model expected of a breach in those periods."""
    shortfall_p: float
    depth_p: float


class Balance(NamedTuple):
    """The outcomes of one target, beside their predicted means."""

    target: str
    actual: float
    """The weighted sum of the outcomes."""
    expected: float
    """The weighted sum of the predicted means."""
    ratio: Estimate | None
    """Actual over expected; None unless the predicted means all have one sign."""
    gap: Estimate
    """The mean of an outcome less its predicted mean. Above 0, the predictions are too low."""
    p_value: float


class FarTail(NamedTuple):
    """The record of the outermost `level` of one tail."""

    target: str
    tail: Literal["lower", "upper"]
    level: float
    observed: float
    """The outcomes in it. A count, a point mass or a censored row can lie partly in it."""
    expected: float
    depth_ratio: float
    """Their total depth over what the model expects. Above 1, its tail is too light."""
    p_value: float


class Events(NamedTuple):
    """The share of rows whose outcome was seen before censoring, and the share to expect."""

    observed: float
    expected: float
    p_value: float


class Brier(NamedTuple):
    """The mean squared error of the predicted chance of surviving past one time."""

    at: float
    model: Estimate
    baseline: Estimate | None


class SurvivalCurve(NamedTuple):
    """The survival of one group of rows; with delayed entry, given survival to the first time."""

    rows: int
    times: list[float]
    predicted: list[float]
    observed: list[float]
    """Kaplan and Meier's estimate, or Turnbull's if some rows are intervals."""


class Slice(NamedTuple):
    """The results for one level, or one range, of a column."""

    column: str
    label: str
    rows: int
    scores: dict[str, Score]
    coverage: list[Coverage]
    balance: list[Balance]


class Finding(NamedTuple):
    """A question about the model, answered in plain words."""

    question: str
    grade: Literal["good", "fair", "poor"]
    answer: str
    details: list[str]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How predictions fared against what happened. It prints as a verdict and tables."""

    rows: int
    cases: int | None
    """The cases that the rows stand for, if they have frequencies."""
    without_target: int
    censored: int
    truncated: int
    outside: int
    """The rows with an input outside what training saw."""
    impossible: int
    impossible_rows: list[int]
    """The first rows that have zero probability, counted from 1."""
    against_rival: bool
    scores: dict[str, Score]
    pit: list[Pit]
    coverage: list[Coverage]
    balance: list[Balance]
    far_tails: list[FarTail]
    events: Events | None
    concordance: Estimate | None
    brier: list[Brier]
    survival_curves: list[SurvivalCurve]
    slices: list[Slice]
    backtests: list[Backtest]
    refused: dict[str, str]
    """What couldn't be measured, and why."""
    verdict: list[Finding]
    text: str = field(compare=False)

    def __repr__(self) -> str:
        return self.text


_fields = cache(get_type_hints)


def read(kind: Any, value: Any) -> Any:
    """A part of the engine's JSON as the type that is declared for it."""
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None or origin is Literal:
        return value
    if origin in (UnionType, Union):
        return read(arguments[0], value)
    if origin is list:
        return [read(arguments[0], item) for item in value]
    if origin is dict:
        # The engine lists records that have names.
        return {item["name"]: read(arguments[1], item) for item in value}
    if fields := _fields(kind):
        return kind(**{name: read(declared, value[name]) for name, declared in fields.items()})
    # JSON has no infinities, so they come as text.
    return kind(value)


def read_evaluation(text: str) -> Evaluation:
    found = json.loads(text)
    refused = {it["name"]: it["reason"] for it in found["refused"]}
    return replace(read(Evaluation, found | {"refused": []}), refused=refused)
