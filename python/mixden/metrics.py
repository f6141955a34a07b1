"""Scores, calibration checks and backtests.

Most functions take a `Distribution` and the outcomes y; `evaluate`, `walk_forward` and
`permutation_importance` take an estimator and rows. Rows where y is missing are left out. `roles`
are `sample_weight`, `right_censored` and `left_censored`; a measure that can't allow for censored
rows refuses them.
"""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import _mixden
from ._arguments import Floats, Rng, seed
from ._distribution import Distribution, Tail
from ._evaluation import (
    Backtest,
    Coverage,
    Estimate,
    Evaluation,
    Events,
    Finding,
    Pit,
    Score,
    Slice,
    read,
)
from ._measuring import add_groups, measure, names_in, outcomes, to_json
from ._pipeline import predict_distribution
from ._tables import ROLES, training_rows
from ._training import Estimator

__all__ = [
    "Backtest",
    "Coverage",
    "Estimate",
    "Evaluation",
    "Events",
    "Finding",
    "Pit",
    "Score",
    "Scorer",
    "Slice",
    "backtest",
    "cde_loss",
    "compare",
    "coverage",
    "coverage_by",
    "crps",
    "energy_score",
    "evaluate",
    "interval_score",
    "log_likelihood",
    "permutation_importance",
    "pinball_loss",
    "pit",
    "pit_test",
    "walk_forward",
]


def _score(name: str, distribution: Distribution, y: ArrayLike, roles: dict[str, Any]) -> Estimate:
    (score,) = measure(distribution, y, {"scores": name}, roles).scores.values()
    return score.model


def log_likelihood(distribution: Distribution, y: ArrayLike, **roles: Any) -> Estimate:
    """The mean log-likelihood. Higher is better, unlike the other scores."""
    nll = _score("nll", distribution, y, roles)
    return nll._replace(value=-nll.value)


def crps(distribution: Distribution, y: ArrayLike, **roles: Any) -> Estimate:
    """The mean continuous ranked probability score, in the target's units."""
    return _score("crps", distribution, y, roles)


def pinball_loss(distribution: Distribution, y: ArrayLike, level: float, **roles: Any) -> Estimate:
    """The mean loss of the quantile at `level`."""
    return _score(f"pinball{level}", distribution, y, roles)


def interval_score(
    distribution: Distribution, y: ArrayLike, coverage: float = 0.9, **roles: Any
) -> Estimate:
    """The mean width of the central interval, plus 2 / (1 − coverage) times any miss."""
    return _score(f"interval{coverage}", distribution, y, roles)


def cde_loss(distribution: Distribution, y: ArrayLike, **roles: Any) -> Estimate:
    """The mean of ∫ p² − 2 p(y)."""
    return _score("cde_loss", distribution, y, roles)


def energy_score(distribution: Distribution, y: ArrayLike, **roles: Any) -> Estimate:
    """The mean energy score, which extends the CRPS to several targets."""
    return _score("energy", distribution, y, roles)


def compare(
    distribution: Distribution,
    rival: Distribution,
    y: ArrayLike,
    score: str = "nll",
    *,
    lags: int = 0,
    **roles: Any,
) -> Score:
    """A paired comparison; a gain above 0 favours the first. For a time series, give some `lags`.

    `score` is nll, crps, cde_loss, energy, or one with a level: pinball0.05, interval0.9.
    """
    found = measure(distribution, y, {"scores": score, "lags": lags}, roles, rival=rival)
    (compared,) = found.scores.values()
    return compared


def pit(distribution: Distribution, y: ArrayLike, rng: Rng = 0, **roles: Any) -> Floats:
    """Each row's cdf at y, drawn evenly from any jump; for several targets, the density rank."""
    observed = outcomes(distribution, y, **roles)
    return _mixden.pit(distribution._engine, observed, seed(rng))


def pit_test(distribution: Distribution, y: ArrayLike, rng: Rng = 0, **roles: Any) -> Pit:
    """The Kolmogorov–Smirnov test that the PIT values are uniform."""
    return measure(distribution, y, {"pit": True, "random_state": seed(rng)}, roles).pit[-1]


def coverage(
    distribution: Distribution, y: ArrayLike, level: float = 0.9, **roles: Any
) -> Coverage:
    """How often the central interval holds y; for several targets, the highest-density region."""
    return measure(distribution, y, {"coverage": float(level)}, roles).coverage[0]


def coverage_by(
    distribution: Distribution,
    y: ArrayLike,
    by: Any,
    level: float = 0.9,
    *,
    slices: int | None = None,
    **roles: Any,
) -> dict[str, Coverage]:
    """`coverage` for each level of `by`, which has a value a row, or each of its `slices`."""
    found = measure(distribution, y, {"coverage": float(level), "slices": slices}, roles, by=by)
    if len({it.column for it in found.slices}) != 1:
        raise ValueError("by must be one value a row; `evaluate` takes several columns")
    return {it.label: it.coverage[0] for it in found.slices}


def backtest(
    distribution: Distribution, y: ArrayLike, level: float = 0.01, tail: Tail = "lower"
) -> Backtest:
    """Backtests the value at risk and the expected shortfall. The rows must be in time order."""
    return measure(distribution, y, {"var": float(level), "tail": tail}, {}).backtests[0]


def _split(arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The roles, and the options."""
    roles = {name: it for name, it in arguments.items() if name in ROLES}
    return roles, {name: it for name, it in arguments.items() if name not in ROLES}


def _checked(model: Any) -> Estimator:
    if not isinstance(model, Estimator):
        raise TypeError(f"expected a mixden estimator, not {type(model).__name__}")
    return model


def evaluate(
    model: Estimator,
    X: Any,
    y: Any,
    *,
    against: Estimator | None = None,
    by: Any = None,
    **options: Any,
) -> Evaluation:
    """Everything that `mixden score` measures, beside a model that ignores X.

    Parameters
    ----------
    against
        A fitted rival, to stand in place of the model that ignores X.
    by
        Breaks the results down: a column's name, a tuple of names, or values for each row.
    options
        The `roles`, and any of `scores`, `pit`, `coverage`, `slices`, `var`, `tail`, `lags` and
        `random_state`.
    """
    roles, options = _split(options)
    rival = None if against is None else _checked(against)._fitted()
    rows = _checked(model)._observed(X, y, roles, names_in(by) or ())
    if against is not None:
        rows.columns = against._observed(X, y, {}, ()).columns | rows.columns
    asked = to_json(options | {"by": add_groups(rows, by)})
    return read(_mixden.evaluate(model._trial(rows), rival, asked))


def walk_forward(
    model: Estimator,
    X: Any,
    y: Any,
    *,
    folds: int | None = None,
    initial: float | None = None,
    by: str | tuple[str, ...] = (),
    **options: Any,
) -> Evaluation:
    """Refits as time advances, and evaluates all the forecasts; the first slices are the periods.

    `model` gives the options, among them `time_column`, and isn't changed. The share `initial`
    (0.5) of the rows is only trained on, and the rest is cut into `folds` (5) periods. `by` names
    columns of X, and `options` are as in `evaluate`.
    """
    roles, options = _split(options)
    if _checked(model).time_column is None:
        raise ValueError("a walk forward needs the estimator's time_column")
    if (names := names_in(by)) is None:
        raise TypeError("by must be the name of a column of X, or a tuple of names")
    rows, inputs = training_rows(X, y, roles, model.time_column, model.categorical)
    job, walk = model._job(rows, inputs, None), to_json({"folds": folds, "initial": initial})
    return read(_mixden.walk_forward(job, walk, to_json(options | {"by": names})))


def permutation_importance(model: Estimator, X: Any, y: Any, **options: Any) -> dict[str, Estimate]:
    """The log-likelihood that a row loses when each input is shuffled, the greatest first.

    `options` are the `roles`, `n_repeats` (3), `max_rows` (5,000) and `random_state` (0).
    """
    roles, options = _split(options)
    trial = _checked(model)._trial(model._observed(X, y, roles))
    return {it["name"]: it["loss"] for it in read(_mixden.importance(trial, to_json(options)))}


@dataclass(frozen=True)
class Scorer:
    """A scikit-learn scorer: `scoring=Scorer("crps")`. It is negated, so that higher is better.

    `name` is as in `compare`. It also serves pipelines that end in a mixden estimator.
    """

    name: str = "nll"

    def __post_init__(self) -> None:
        # A search would turn a misspelt name into a warning and scores of NaN.
        _score(self.name, Distribution.normal([[1.0]], [[0.0]], [[1.0]]), 0.0, {})

    def __call__(self, estimator: Any, X: Any, y: ArrayLike, sample_weight: Any = None) -> float:
        distribution = predict_distribution(estimator, X)
        return -_score(self.name, distribution, y, {"sample_weight": sample_weight}).value
