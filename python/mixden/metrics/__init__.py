"""Scores, calibration checks and backtests.

Most functions take a `Distribution` and the outcomes y; `evaluate`, `report`, `walk_forward` and
`permutation_importance` take an estimator and rows. Rows where y is missing are left out. `roles`
are `sample_weight`, `frequency`, `groups`, `right_censored`, `left_censored` and `event`, and with
a `Distribution` also `times`. A measure that can't allow for censored rows refuses them.
"""

from ._of_distributions import (
    Scorer,
    backtest,
    balance,
    cde_loss,
    compare,
    coverage,
    coverage_by,
    crps,
    energy_score,
    far_tails,
    interval_score,
    log_likelihood,
    pinball_loss,
    pit,
    pit_test,
    poisson_deviance,
)
from ._of_models import evaluate, permutation_importance, report, walk_forward
from ._results import (
    Backtest,
    Balance,
    Coverage,
    Estimate,
    Evaluation,
    Events,
    FarTail,
    Finding,
    Pit,
    Score,
    Slice,
)

__all__ = [
    "Backtest",
    "Balance",
    "Coverage",
    "Estimate",
    "Evaluation",
    "Events",
    "FarTail",
    "Finding",
    "Pit",
    "Score",
    "Scorer",
    "Slice",
    "backtest",
    "balance",
    "cde_loss",
    "compare",
    "coverage",
    "coverage_by",
    "crps",
    "energy_score",
    "evaluate",
    "far_tails",
    "interval_score",
    "log_likelihood",
    "permutation_importance",
    "pinball_loss",
    "pit",
    "pit_test",
    "poisson_deviance",
    "report",
    "walk_forward",
]
