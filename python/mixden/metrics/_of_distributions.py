"""Measures that take a `Distribution` and the outcomes, so they judge anyone's forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from .. import _mixden
from .._distribution.arguments import Floats, Rng, floats, seed, sides
from .._distribution.distribution import Distribution, Tail
from .._estimator.pipeline import predict_distribution
from .._tables.rows import Rows
from ._arguments import add_groups, names_in, to_json
from ._results import Backtest, Coverage, Estimate, Evaluation, Pit, Score, read_evaluation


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
    found = _measure(distribution, y, {"scores": score, "lags": lags}, roles, rival=rival)
    (compared,) = found.scores.values()
    return compared


def pit(distribution: Distribution, y: ArrayLike, rng: Rng = 0, **roles: Any) -> Floats:
    """Each row's cdf at y, drawn evenly from any jump; for several targets, the density rank."""
    observed = _outcomes(distribution, y, **roles)
    return _mixden.pit(distribution._engine, observed, seed(rng))


def pit_test(distribution: Distribution, y: ArrayLike, rng: Rng = 0, **roles: Any) -> Pit:
    """The Kolmogorov–Smirnov test that the PIT values are uniform."""
    return _measure(distribution, y, {"pit": True, "random_state": seed(rng)}, roles).pit[-1]


def coverage(
    distribution: Distribution, y: ArrayLike, level: float = 0.9, **roles: Any
) -> Coverage:
    """How often the central interval holds y; for several targets, the highest-density region."""
    return _measure(distribution, y, {"coverage": float(level)}, roles).coverage[0]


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
    found = _measure(distribution, y, {"coverage": float(level), "slices": slices}, roles, by=by)
    if len({it.column for it in found.slices}) != 1:
        raise ValueError("by must be one value a row; `evaluate` takes several columns")
    return {it.label: it.coverage[0] for it in found.slices}


def backtest(
    distribution: Distribution, y: ArrayLike, level: float = 0.01, tail: Tail = "lower"
) -> Backtest:
    """Backtests the value at risk and the expected shortfall. The rows must be in time order."""
    return _measure(distribution, y, {"var": float(level), "tail": tail}, {}).backtests[0]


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


def _score(name: str, distribution: Distribution, y: ArrayLike, roles: dict[str, Any]) -> Estimate:
    (score,) = _measure(distribution, y, {"scores": name}, roles).scores.values()
    return score.model


def _outcomes(
    distribution: Distribution,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    right_censored: ArrayLike | None = None,
    left_censored: ArrayLike | None = None,
) -> tuple[Floats, Floats | None, Floats | None]:
    if not isinstance(distribution, Distribution):
        found = type(distribution).__name__
        raise TypeError(f"expected a Distribution, as from predict_distribution(X), not {found}")
    weights = None if sample_weight is None else floats("sample_weight", sample_weight).ravel()
    return distribution._points(y)[0], weights, sides(right_censored, left_censored)


def _measure(
    distribution: Distribution,
    y: ArrayLike,
    options: Mapping[str, Any],
    roles: Mapping[str, Any],
    *,
    rival: Distribution | None = None,
    by: Any = None,
) -> Evaluation:
    """Measures only what `options` ask for, and raises if any of it is refused."""
    observed = _outcomes(distribution, y, **roles)
    if rival is not None:
        _outcomes(rival, y)
    if names_in(by):
        raise TypeError("by must hold a value for each row; only `evaluate` takes names")
    groups = Rows({}, len(observed[0]) // distribution.n_targets, ())
    nothing = {"scores": [], "pit": False, "coverage": []}
    asked = to_json({**nothing, **options, "by": add_groups(groups, by)})
    theirs = None if rival is None else rival._engine
    table = None if by is None else groups.table()
    text = _mixden.evaluate_distributions(distribution._engine, theirs, observed, table, asked)
    found = read_evaluation(text)
    for name, reason in found.refused.items():
        raise ValueError(f"{name} can't be measured, since {reason}")
    return found
