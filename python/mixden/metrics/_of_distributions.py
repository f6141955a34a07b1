"""Measures that take a `Distribution` and the outcomes, so they judge anyone's forecasts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from .. import _mixden
from .._distribution.arguments import Floats, Rng, floats, seed
from .._distribution.distribution import Distribution
from .._distribution.mixtures import Tail
from .._distribution.outcomes import outcomes
from .._estimator.estimator import Estimator
from .._estimator.pipeline import last_step
from .._tables.rows import ROLES, Rows
from ._arguments import NOTHING, add_groups, names_in, to_json
from ._of_models import evaluate
from ._results import (
    Backtest,
    Balance,
    Coverage,
    Estimate,
    Evaluation,
    FarTail,
    Pit,
    Score,
    Slice,
    SurvivalCurve,
    read_evaluation,
)

_ROUTED = [label for label in ROLES if label != "groups"]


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


def poisson_deviance(distribution: Distribution, y: ArrayLike, **roles: Any) -> Estimate:
    """The mean of 2 (y ln(y / m) − y + m), where m is the predicted mean. It judges that alone."""
    return _score("poisson_deviance", distribution, y, roles)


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

    `score` is nll, crps, cde_loss, energy, poisson_deviance, or one with a level: pinball0.05,
    interval0.9.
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
    return {it.label: it.coverage[0] for it in _slices(found)}


@overload
def balance(
    distribution: Distribution, y: ArrayLike, by: None = None, **options: Any
) -> Balance: ...
@overload
def balance(
    distribution: Distribution, y: ArrayLike, by: Any, **options: Any
) -> dict[str, Balance]: ...
def balance(
    distribution: Distribution, y: ArrayLike, by: Any = None, **options: Any
) -> Balance | dict[str, Balance]:
    """The sum of the outcomes against that of the predicted means, with its standard error.

    With `by`, which has a value a row, there is one for each of its levels or slices. `options`
    are the `roles`, `slices` and, for a time series, `lags`.
    """
    if _checked(distribution).n_targets > 1:
        raise ValueError("a balance is of one target; pass distribution.marginal(target)")
    asked = {name: options.pop(name, None) for name in ("slices", "lags")} | {"balance": True}
    found = _measure(distribution, y, asked, options, by=by)
    return found.balance[0] if by is None else {it.label: it.balance[0] for it in _slices(found)}


def far_tails(
    distribution: Distribution, y: ArrayLike, *, lags: int = 0, **roles: Any
) -> list[FarTail]:
    """How often and how far outcomes enter the outermost 1%, 0.1% and 0.01% on each side."""
    return _measure(distribution, y, {"far_tails": True, "lags": lags}, roles).far_tails


def concordance(distribution: Distribution, y: ArrayLike, **roles: Any) -> Estimate:
    """Harrell's share of pairs in which the row that lasts longer was predicted to; ½ is chance.

    Rows are ranked by their restricted means. Each event is paired only with the rows that were
    under observation then, which allows for censoring and for delayed entry.
    """
    found = _measure(distribution, y, {"concordance": True}, roles).concordance
    assert found is not None
    return found


@overload
def brier(distribution: Distribution, y: ArrayLike, at: float, **roles: Any) -> Estimate: ...
@overload
def brier(
    distribution: Distribution, y: ArrayLike, at: Sequence[float] | Floats, **roles: Any
) -> list[Estimate]: ...
def brier(
    distribution: Distribution, y: ArrayLike, at: Any, **roles: Any
) -> Estimate | list[Estimate]:
    """The Brier score of surviving past the time `at`, or past each of several. Lower is better.

    Rows whose fate is known are weighted for the censored ones. A row that entered late is scored
    on its survival given that entry.
    """
    if not np.isfinite(times := floats("at", at)).all():
        raise ValueError("at must be a finite time, or a list of them")
    scores = [it.model for it in _measure(distribution, y, {"brier": times}, roles).brier]
    return scores if times.ndim else scores[0]


def survival_curves(
    distribution: Distribution, y: ArrayLike, risk_groups: int = 3, **roles: Any
) -> list[SurvivalCurve]:
    """Predicted survival beside the rows' own, in groups from the highest predicted risk down."""
    return _measure(distribution, y, {"risk_groups": risk_groups}, roles).survival_curves


def _slices(found: Evaluation) -> list[Slice]:
    if len({it.column for it in found.slices}) != 1:
        raise ValueError("by must be one value a row; `evaluate` takes several columns")
    return found.slices


def backtest(
    distribution: Distribution,
    y: ArrayLike,
    level: float = 0.01,
    tail: Tail = "lower",
    **roles: Any,
) -> Backtest:
    """Backtests the value at risk and the expected shortfall. The rows must be in time order."""
    return _measure(distribution, y, {"var": float(level), "tail": tail}, roles).backtests[0]


@dataclass(frozen=True)
class Scorer:
    """A scikit-learn scorer: `scoring=Scorer("crps")`. It is negated, so that higher is better.

    `name` is as in `compare`. It also serves pipelines that end in a mixden estimator. It reads
    the roles as the estimator's `score` does, and under metadata
    routing it asks for them all.
    """

    name: str = "nll"
    _requests: tuple[tuple[str, Any], ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        # A search would turn a misspelt name into a warning and scores of NaN.
        _score(self.name, Distribution.normal([[1.0]], [[0.0]], [[1.0]]), 0.0, {})

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, **roles: Any
    ) -> float:
        roles["sample_weight"] = sample_weight
        if unknown := roles.keys() - ROLES.keys():
            raise TypeError(f"unknown argument `{min(unknown)}`; expected {', '.join(_ROUTED)}")
        step = last_step(estimator, X)
        if not isinstance(step.model, Estimator):
            predicted = step.model.predict_distribution(step.inputs)
            return -_score(self.name, predicted, y, roles).value
        roles = {label: step.find(it) for label, it in roles.items()}
        options = NOTHING | {"scores": self.name} | roles
        found = _measured(evaluate(step.model, step.inputs, step.find(y), **options))
        (score,) = found.scores.values()
        return -score.model.value

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """As for scikit-learn's scorers: False declines a role, and a name is its alias."""
        if unknown := requests.keys() - _ROUTED:
            raise TypeError(f"unknown argument `{min(unknown)}`; expected {', '.join(_ROUTED)}")
        object.__setattr__(self, "_requests", (*self._requests, *requests.items()))
        return self

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=repr(self))
        for label, alias in (dict.fromkeys(_ROUTED, True) | dict(self._requests)).items():
            request.score.add_request(param=label, alias=alias)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, scikit-learn asks this of each scorer in a dict."""
        return True


def _score(name: str, distribution: Distribution, y: ArrayLike, roles: dict[str, Any]) -> Estimate:
    (score,) = _measure(distribution, y, {"scores": name}, roles).scores.values()
    return score.model


def _measured(found: Evaluation) -> Evaluation:
    for name, reason in found.refused.items():
        raise ValueError(f"{name} can't be measured, since {reason}")
    return found


def _outcomes(distribution: Distribution, y: ArrayLike, **roles: Any) -> "_mixden._Outcomes":
    return outcomes(distribution, _checked(distribution)._points(y)[0], **roles)


def _checked(distribution: Any) -> Distribution:
    if not isinstance(distribution, Distribution):
        found = type(distribution).__name__
        raise TypeError(f"expected a Distribution, as from predict_distribution(X), not {found}")
    return distribution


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
        _outcomes(rival, y, **roles)
    if names_in(by):
        raise TypeError("by must hold a value for each row; only `evaluate` takes names")
    groups = Rows({}, len(observed[0]) // distribution.n_targets, ())
    asked = to_json({**NOTHING, **options, "by": add_groups(groups, by)})
    theirs = None if rival is None else rival._engine
    table = None if by is None else groups.table()
    text = _mixden.evaluate_distributions(distribution._engine, theirs, observed, table, asked)
    return _measured(read_evaluation(text))
